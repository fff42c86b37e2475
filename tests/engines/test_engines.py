"""Under each engine, the remedy that belljar prints is enough, and no part of it is needless."""

import json

import pytest

from engines import CALLERS
from remedies import Setup

SUITE = {"test_suite.py": """
import os, socket, subprocess

def test_the_user():
    assert os.getuid() == 1000 and not os.access("/etc/shadow", os.R_OK)

def test_a_server_under_the_hosts_own_name():
    with socket.create_server((socket.gethostname(), 0)) as server:
        socket.create_connection((socket.getfqdn(), server.getsockname()[1])).close()

def test_files(tmp_path):
    os.rename("data", "moved")
    os.rename("moved/old", tmp_path / "old")
    os.mkdir("out/private", 0o700)
    subprocess.run("umask 077; echo new > out/private/new", shell=True, check=True)
""", "data/old": "old"}
CARELESS = "import socket; socket.socket().connect_ex(('192.0.2.1', 80))"


def diagnose(setup):
    """The lines for the one step that fails."""
    steps = json.loads(setup.run("doctor", "--json").check(1).stdout)["steps"]
    [failed] = [step for step in steps if step["status"] == "failed"]
    return "\n".join(failed["details"] + failed["remedy"])


def cure(container):
    return Setup(container).mended(Setup(container).run("run", "--", "true").check(125).stderr)


def assert_proved(setup):
    assert "the seal holds" in setup.run("selftest", "--timeout", "10m").out


@pytest.fixture(params=CALLERS)
def container(request, make_container):
    return make_container(*CALLERS[request.param], SUITE)


def test_the_remedy_works_as_printed(container, record_property):
    refusal = Setup(container).run("run", "--", "true").check(125).stderr
    assert refusal.replace("belljar: ", "").strip() == diagnose(Setup(container))
    setup = Setup(container).mended(refusal)
    record_property(container.engine.version, " ".join(setup.parts))
    assert_proved(setup)

    suite = setup.run("run", "--write", "out", "--keep", "junit.xml", "--",
                      "python3", "-m", "pytest", "-q", "--junitxml", "junit.xml")
    assert "3 passed" in suite.out
    left = container.engine.machine.sh('cd "$1"; find -type f', container.workspace).out
    assert set(left.split()) == {
        "./test_suite.py", "./data/old", "./junit.xml", "./out/private/new"}
    assert "192.0.2.1:80" in setup.run("run", "--", "python3", "-c", CARELESS).check(86).stderr


def test_each_part_of_the_remedy_is_needed(container):
    setup = cure(container)
    assert setup.parts
    for part in setup.parts:
        less = setup.without(part)
        if part.endswith("SETFCAP"):
            message = less.run("selftest").check(1).stderr
        else:
            message = diagnose(less)
        assert set(less.mended(message).parts) == set(setup.parts), message


def test_root_without_setfcap_is_told_what_the_selftest_lacks(make_container):
    setup = cure(make_container(0, "SETFCAP", SUITE))
    for part in setup.parts:
        setup = setup.without(part) if part.endswith("SETFCAP") else setup
    setup = setup._replace(container=setup.container._replace(dropped="SETFCAP"))
    setup.run("run", "--", "true").check()
    message = setup.run("selftest").check(1).stderr
    assert "takes CAP_SETFCAP" in message and "AppArmor" not in message
    assert_proved(setup.mended(message))


@pytest.mark.parametrize("engine", ["podman", "podman-rootless"], indirect=True)
def test_a_default_podman_container_stays_as_it_is(container):
    if container.uid == 0 and container.dropped:
        assert all(part.startswith("--cap-add") for part in cure(container).container.changes)
    else:
        assert cure(container).parts == ("--proc host",)


@pytest.mark.parametrize("engine", ["podman", "podman-rootless", "docker", "docker-apparmor"],
                         indirect=True)
def test_the_larger_remedy_keeps_a_fresh_proc(make_container):
    container = make_container(0, None, SUITE)
    unmask = diagnose(Setup(container)).partition("uncover it: add ")[2].partition(" to the")[0]
    changes = (*cure(container).container.changes, unmask)
    assert_proved(Setup(container._replace(changes=changes)))


@pytest.mark.parametrize("engine", ["podman", "podman-rootless"], indirect=True)
def test_a_large_write_path_takes_no_memory(make_container):
    setup = cure(make_container(0, None, SUITE))
    options = " ".join(setup.options)
    assert setup.container.sh(f"""
        mkdir target; head -c 600M /dev/zero > target/old
        belljar {options} --tmpfs-size 8M --write target -- mv target/old target/new
        stat -c '%n %s' target/*; ls -A /var/tmp
    """).out == f"target/new {600 << 20}"
