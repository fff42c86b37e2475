"""`--seal auto` in containers that are given nothing for belljar's sake."""

import collections
import itertools
import json
import re

import pytest

from engines import CALLERS, USER_ID
from suites import REPORT, SUITES
from world import HOST, NAME, RESOLVER

in_plain_docker = pytest.mark.parametrize("engine", ["docker"], indirect=True)
as_root_and_user = pytest.mark.parametrize("uid", [0, USER_ID], ids=["root", "user"])
NETWORKS = {"bridge": (), "user-defined": ("--network=services",)}
outside = {}  # each suite's results without a jar

SMALL = {"test_small.py": """
import os, socket, subprocess
from pathlib import Path

import pytest

def test_the_rights():
    assert "CapPrm:\\t0000000000000000" in Path("/proc/self/status").read_text()
    for path in "/etc/shadow", f"/proc/{os.getppid()}/environ":
        pytest.raises(PermissionError, open, path)

def test_a_server_under_the_hosts_own_name():
    with socket.create_server((socket.gethostname(), 0)) as server:
        socket.create_connection((socket.gethostname(), server.getsockname()[1]), 30).close()
    assert socket.getfqdn()

def test_files(tmp_path):
    os.rename("data", "moved")
    os.rename("moved/old", tmp_path / "old")
    subprocess.run("umask 077; echo new > out/new; echo new > ~/new", shell=True, check=True)
""", "data/old": "old"}
CARELESS = f"""
import contextlib, socket
for host in "{NAME}", "{HOST}":
    with contextlib.suppress(OSError):
        socket.create_connection((host, 80), 30)
"""
FETCH = f"import urllib.request as r; print(r.urlopen('http://{NAME}/', timeout=30).read())"


def jar(container, *words):
    """Runs `belljar --seal auto`, and adds the record to the result."""
    result = container.run("belljar", "--seal", "auto", "--record", "record.json", *words)
    result.record = json.loads(take(container, "record.json"))
    return result


def take(container, name):
    path = f"{container.workspace}/{name}"
    return container.engine.machine.sh('cat "$1"; rm "$1"', path).out


def files(container):
    return set(container.engine.machine.sh('cd "$1"; find -type f', container.workspace)
               .out.splitlines())


def assert_both_named(result, program):
    assert result.check(86).record["seal"] == "filter"
    assert result.record["status"] == {"exit": 0}
    attempts = result.record["attempts"]
    assert {(each["protocol"], each["host"], each["port"]) for each in attempts} == {
        ("dns", NAME, None), ("tcp", HOST, 80)}
    assert all(re.match(program, each["programs"][-1]) for each in attempts), attempts
    assert NAME in result.stderr and f"{HOST}:80" in result.stderr


@pytest.mark.parametrize("engine, caller", [
    *itertools.product(["podman", "podman-rootless", "docker"], CALLERS),
    ("docker-apparmor", "root"), ("docker-apparmor", "user"),
], indirect=["engine"])
def test_the_first_remedy_needs_no_change_to_the_container(make_container, caller):
    container = make_container(*CALLERS[caller], SMALL)
    refusal = container.run("belljar", "--", "true").check(125).stderr
    assert "pass --seal auto" in refusal.splitlines()[1]
    assert "belljar runs here" in container.run("belljar", "doctor", "--seal", "auto").out
    selftest = container.run("belljar", "selftest", "--seal", "auto", "--timeout", "10m")
    assert "the seal holds" in selftest.out

    suite = jar(container, "--write", "out", "--keep", "junit.xml", "--",
                "python3", "-m", "pytest", "-q", "--junitxml", "junit.xml")
    assert "3 passed" in suite.out
    assert files(container) == {"./test_small.py", "./data/old", "./junit.xml", "./out/new"}
    assert_both_named(jar(container, "--", "python3", "-c", CARELESS), "python3")


@pytest.mark.parametrize("engine", ["runc"], indirect=True)
@as_root_and_user
def test_a_read_only_root_is_told_what_it_lacks(make_container, uid):
    refusal = jar(make_container(uid, None, {}), "--", "true").check(125).stderr
    assert "set TMPDIR to a writable folder" in refusal


@in_plain_docker
@as_root_and_user
@pytest.mark.parametrize("network", NETWORKS)
def test_the_doors_lead_through_dockers_resolver(make_container, uid, network):
    container = make_container(uid, None, {})._replace(changes=NETWORKS[network])
    resolver = "127.0.0.11" if container.changes else RESOLVER
    assert f"nameserver {resolver}" in container.run("cat", "/etc/resolv.conf").out
    for door in ("--allow", NAME), ("--forward", f"{NAME}:80"):
        assert jar(container, *door, "--", "python3", "-c", FETCH).out == "b'hello'"


@in_plain_docker
@as_root_and_user
def test_a_cache_lasts_until_it_is_cleaned(make_container, uid):
    container = make_container(uid, None, {"target/runs": "the host's\n"})
    result = container.sh("""set -e
        count() {
            belljar --seal auto --cache target -- sh -c 'echo >>target/runs; wc -l <target/runs'
        }
        count; count; belljar clean; count; cat target/runs""")
    assert result.out.splitlines() == ["1", "2", "1", "the host's"]


@in_plain_docker
@as_root_and_user
def test_trials_name_a_test_and_a_path(make_container, uid):
    container = make_container(uid, None, {
        "test_it.py": f"def test_idle(): pass\ndef test_calls(): exec({CARELESS!r})"})
    record = jar(container, "--blame", "--", "python3", "-m", "pytest", "-p", "no:belljar").record
    assert [each["test"] for each in record["attempts"]] == ["test_it.py::test_calls"] * 2
    result = container.sh("""set -e
        echo > ~/.netrc; echo 'cat ~/.netrc' > probe
        belljar why --seal auto -- sh probe 2>&1 || true""")
    assert "it asked for ~/.netrc" in result.out


@pytest.fixture(params=SUITES)
def suite(request):
    return SUITES[request.param]


def fill(make_container, uid, suite):
    container = make_container(uid, None, {})
    container._replace(changes=("--volume=/srv/suites/npm:/npm:ro",)).sh(suite.fill).check()
    return container


@in_plain_docker
@as_root_and_user
def test_a_real_suite_passes_as_it_does_outside(make_container, uid, suite, record_property):
    container = fill(make_container, uid, suite)
    world = container.engine.world

    def read(result):
        result.check()
        return suite.parse(take(container, REPORT) if REPORT in suite.command else result.stdout)

    packets, before = world.packets(), files(container)
    result = jar(container, "--keep", f"././{REPORT}", *suite.options, "--", *suite.command.split())
    inside = read(result)
    assert result.record["seal"] == "filter"
    assert (world.packets(), files(container)) == (packets, before)

    # Root's jar has no privilege, so it runs the tests that a user does.
    if suite.command not in outside:
        container.engine.give(container.workspace, USER_ID)
        outside[suite.command] = read(container._replace(uid=USER_ID).run(*suite.command.split()))
    record_property("inside", dict(collections.Counter(inside.values())))
    assert "passed" in inside.values()
    assert inside == outside[suite.command] | dict.fromkeys(suite.skipped_inside, "skipped")


@in_plain_docker
@as_root_and_user
def test_a_swallowed_attempt_is_named_and_goes_nowhere(make_container, uid, suite):
    fill(make_container, uid, suite)
    container = make_container(uid, None, suite.careless)
    world, command = container.engine.world, suite.careless_command.split()
    container = container._replace(changes=NETWORKS["bridge" if uid else "user-defined"])

    packets = world.packets()
    assert_both_named(jar(container, "--", *command), suite.program)
    assert world.packets() == packets
    container.run(*command).check()
    assert world.packets() > packets
