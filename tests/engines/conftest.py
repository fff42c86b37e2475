"""The machines and engines of `./dev test --engines`. Each starts when a test first needs it."""

import contextlib
import functools
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "tests/integration"))

import machines  # noqa: E402
from engines import BELLJAR, Container, Docker, PlainDocker, Podman, Runc  # noqa: E402

BINARY = Path(os.environ.get("BELLJAR_BINARY", CHECKOUT / "build/src/belljar"))
ENGINES = {
    "podman": ("machine", Podman),
    "podman-rootless": ("machine", lambda machine: Podman(machine, user="ci")),
    "runc": ("machine", Runc),
    "docker": ("machine_with_cgroups", PlainDocker),
    "docker-apparmor": ("guest", Docker),
    "podman-apparmor": ("guest", Podman),
}
_numbers = itertools.count()


def start(kind, folder):
    with contextlib.closing(kind(folder)) as machine:
        machine.write(BELLJAR, BINARY.read_bytes(), mode="755")
        yield machine
    # pytest would keep the images for three more runs. The log stays.
    rest = set(folder.iterdir()) - {folder / "log"}
    subprocess.run(["rm", "-rf", "--one-file-system", *rest], check=True)


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    yield from start(machines.in_namespaces, tmp_path_factory.mktemp("machine"))


@pytest.fixture(scope="session")
def machine_with_cgroups(tmp_path_factory):
    yield from start(machines.in_a_cgroup, tmp_path_factory.mktemp("cgroups"))


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    yield from start(machines.under_qemu, tmp_path_factory.mktemp("guest"))


@functools.cache
def set_up(kind, machine):
    return kind(machine)


@pytest.fixture(params=ENGINES)
def engine(request):
    place, kind = ENGINES[request.param]
    return set_up(kind, request.getfixturevalue(place))


@pytest.fixture
def make_container(engine):
    """make_container(uid, dropped, files) has those files in a workspace that `uid` owns."""
    folder = f"/srv/work/{next(_numbers)}"

    def make(uid, dropped, files):
        engine.machine.run("mkdir", "-p", folder).check()
        for name, content in files.items():
            engine.machine.write(f"{folder}/{name}", content)
        engine.give(folder, uid)
        return Container(engine, uid, dropped, folder)

    yield make
    engine.machine.run("rm", "-rf", folder).check()


def pytest_terminal_summary(terminalreporter):
    """Lists what each container had to be given, and how the suites' tests ended."""
    for report in terminalreporter.stats.get("passed", []):
        for name, value in report.user_properties:
            terminalreporter.line(f"{report.nodeid.partition('[')[2][:-1]:36} {name}: {value}")
