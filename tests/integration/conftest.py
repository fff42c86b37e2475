"""Fixtures. Every test runs in a lab of its own, whether it asks for it or not.

    def test_the_home_is_hidden(jar):           # runs twice: as root and as an ordinary user
        jar.write(jar.home / "secret", "made up")
        assert jar.outside.sh("cat ~/secret").out == "made up"
        jar.sh("cat ~/secret").check(1)

harness/jar.py and harness/lab.py show the rest. $BELLJAR_BINARY names the binary to test.
"""

import os
import shutil
import signal

import pytest

from harness import Jar, Lab
from harness.lab import is_real_root, isolate, scratch_folder
from harness.paths import BINARY
from harness.trees import need_overlay


def pytest_configure(config):
    os.umask(0o022)
    # Under nohup or a script's `&` these are ignored, and every jar would inherit that.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    try:
        isolate()
    except OSError as error:
        raise pytest.UsageError(f"cannot make the lab's namespaces: {error}") from error


@pytest.fixture(scope="session")
def tools():
    """A folder with a copy of the binary, as the ordinary user may not reach the checkout."""
    if not BINARY.exists():
        pytest.fail(f"{BINARY} is missing: build it, or set BELLJAR_BINARY", pytrace=False)
    folder = scratch_folder()
    shutil.copyfile(BINARY, folder / "belljar")
    (folder / "belljar").chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def lab():
    with Lab() as lab:
        yield lab


def make_jar(lab, tools, caller):
    if caller == "root" and not is_real_root():
        pytest.skip("needs pytest to run as root")
    return Jar(lab, tools, caller)


@pytest.fixture(params=["root", "user"])
def jar(request, lab, tools):
    """Each kind of caller in turn."""
    return make_jar(lab, tools, request.param)


@pytest.fixture
def root_jar(lab, tools):
    """Real root alone: all capabilities, and no user namespace."""
    return make_jar(lab, tools, "root")


@pytest.fixture
def user_jar(lab, tools):
    """An ordinary user alone; also for what cannot depend on the caller, such as a usage error."""
    return make_jar(lab, tools, "user")


@pytest.fixture(params=["overlay", "copy"])
def mode(request):
    """The options for each way to show a workspace."""
    if request.param == "overlay":
        need_overlay()
    return ["--workspace-mode", request.param]
