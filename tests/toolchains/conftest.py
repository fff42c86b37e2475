"""The real tools, which `./dev test --toolchains` installs and $BELLJAR_TOOLCHAINS names.

Each test fills a made-up home with a tool outside the jar, from a registry in the lab. The same
tool must then work in the jar. Run these apart from the integration tests, whose harness they use.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "tests/integration"))

from harness import Jar, Lab  # noqa: E402
from harness.lab import is_real_root, isolate  # noqa: E402
from harness.registry import Registry  # noqa: E402

BINARY = Path(os.environ.get("BELLJAR_BINARY", CHECKOUT / "build/src/belljar"))
CONTAINER_ROOT = ["setpriv", "--bounding-set", "-sys_admin"]
# They keep the tools from calling their makers outside the jar, which passes none of them on.
QUIET = {"NPM_CONFIG_UPDATE_NOTIFIER": "false", "YARN_ENABLE_TELEMETRY": "0"} | dict.fromkeys([
    "DENO_NO_UPDATE_CHECK", "DOTNET_CLI_TELEMETRY_OPTOUT", "MISE_OFFLINE", "PROTO_OFFLINE",
    "PIP_DISABLE_PIP_VERSION_CHECK", "TURBO_NO_UPDATE_NOTIFIER", "TURBO_TELEMETRY_DISABLED",
], "1")


class ToolJar(Jar):
    prefix = ()

    def start(self, *args, **how):
        return super().start(*args, prefix=self.prefix, **how)

    def use(self, *names):
        """Puts installed tools on PATH, and returns the folder of the last."""
        for name in names:
            folder = Path(os.environ["BELLJAR_TOOLCHAINS"], name)
            assert folder.is_dir(), f"{folder} is missing: run `./dev test --toolchains`"
            self.env["PATH"] = f"{folder}/bin:{self.env['PATH']}"
        return folder

    def prepare(self, script, **how):
        return self.outside.sh(script, timeout=600, **how).out

    def same(self, script, **how):
        """The output of a script that passes and prints the same outside and in the jar."""
        outside = self.prepare(script, **how)
        assert self.sh(script, timeout=600, **how).out == outside
        return outside


def pytest_configure():
    os.umask(0o022)
    isolate()


@pytest.fixture
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(params=["root", "user", "container", "root-filter", "user-filter"])
def jar(request, lab):
    caller, _, seal = request.param.partition("-")
    if caller != "user" and not is_real_root():
        pytest.skip("needs pytest to run as root")
    tools = lab.root / "tools"
    tools.mkdir()
    shutil.copy(BINARY, tools / "belljar")
    jar = ToolJar(lab, tools, "user" if caller == "user" else "root", seal or "namespaces")
    if request.param == "container":
        jar.prefix = CONTAINER_ROOT
    # Java and others take the home from the account.
    lab.cover("/etc/passwd", f"tester:x:{jar.uid}:{jar.gid}::{jar.home}:/bin/sh\n")
    lab.mount("tmpfs", "/usr/local/share", "tmpfs", data="mode=755")  # root's home, to Yarn 1
    jar.env.update(QUIET, USER="tester")
    return jar


@pytest.fixture(params=["plain", "xdg"])
def xdg(request, jar):
    """The caller has no XDG variables, or has them all lead out of the home."""
    for kind in ["CACHE", "CONFIG", "DATA", "STATE"] if request.param == "xdg" else []:
        jar.env[f"XDG_{kind}_HOME"] = str(jar.mkdir(jar.elsewhere / kind.lower()))


@pytest.fixture
def registry(lab):
    registry = Registry(lab)
    registry.add_crate("answer", "pub const ANSWER: u32 = 42;")
    registry.add_node_package("answer", "module.exports = 42;")
    registry.add_wheel("answer", {"answer.py": "ANSWER = 42"})
    return registry
