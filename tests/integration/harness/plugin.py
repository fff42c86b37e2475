"""Running pytest, with the plugin installed by pip, as one of the harness's callers.

Results are pytester's RunResult. Its fixture does not serve: it cannot change the caller.
$BELLJAR_TEST_PYTHON names another interpreter that has pytest, pip and setuptools.
"""

import errno
import os
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from . import kernel
from .hostile import HAS_BIT, Refusal, policy
from .paths import CHECKOUT

SOURCE = CHECKOUT / "src/pytest"
PYTHON = os.environ.get("BELLJAR_TEST_PYTHON", "/usr/bin/python3")
VIRTUALENV = "plugin-venv"

# reach() swallows the error, as careless code does.
HELPER = """
    import socket

    def reach(host):
        try:
            socket.create_connection((host, 80)).close()
        except OSError:
            pass
"""
# The plugin and the tests start belljar in many ways. This gives them all the option.
WITH_SEAL_AUTO = """\
    #!/bin/sh
    case $1 in run | explain) subcommand=$1; shift; esac
    exec {binary} ${{subcommand-}} --seal auto "$@"
"""


def refuse_namespaces():
    """A `before` with what matters of a default container's policy."""
    return policy(Refusal("clone", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWUSER),
                  Refusal("clone3", errno.ENOSYS), Refusal("unshare", errno.EPERM),
                  Refusal("pidfd_getfd", errno.EPERM))


def make_virtualenv(parent):
    """Installs the plugin, offline, into a new virtualenv below `parent`."""
    venv = parent / VIRTUALENV
    source = shutil.copytree(SOURCE, parent / "plugin-source",
                             ignore=shutil.ignore_patterns("build", "*.egg-info", "__pycache__"))
    env = {"PATH": "/usr/bin:/bin", "HOME": str(source)}
    for argv in (
        [PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", venv],
        [venv / "bin/python", "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation",
         "--no-deps", "--ignore-installed", source],
        # Leaves pytest's compiled form of the plugin, as a first run by its owner would.
        [venv / "bin/python", "-m", "pytest", "--help"],
    ):
        subprocess.run(argv, check=True, env=env, cwd=source, stdout=subprocess.DEVNULL)
    shutil.rmtree(source)
    return venv


class Project:
    """The workspace of a harness Jar, as a Python project."""

    def __init__(self, jar, venv):
        self.jar, self.write, self.path = jar, jar.write, jar.workspace
        self.python = venv / "bin/python"
        self.command = [self.python, "-m", "pytest"]
        self.write("pytest.ini", "[pytest]\npythonpath = .\n")
        self.write("helper.py", HELPER)
        if jar.seal == "filter":
            script = WITH_SEAL_AUTO.format(binary=jar.binary)
            wrapper = self.write(jar.lab.root / "bin/belljar", script, 0o755)
            jar.env["PATH"] = f"{wrapper.parent}:{jar.env['PATH']}"
            jar.before = refuse_namespaces()

    def pytest(self, *args, prefix=(), **how):
        done = self.jar.outside.run(*prefix, *self.command, *args, **how)
        print(done.stdout, done.stderr, sep="\n")
        return pytest.RunResult(done.returncode, done.stdout.splitlines(),
                                done.stderr.splitlines(), 0)

    def junit(self, name="out.xml"):
        """The text of each failure or error in a JUnit file, by the test's name."""
        cases = ElementTree.parse(self.path / name).iter("testcase")
        return {case.get("name"): f"{problem.get('message')}\n{problem.text}"
                for case in cases for problem in case if problem.tag in ("failure", "error")}
