"""The harness itself: the other tests prove nothing unless these hold."""

import os
import socket

import pytest

from harness import HOST, HOST6, kernel


def test_the_lab_has_only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


@pytest.mark.parametrize("address", [HOST, HOST6])
def test_the_caller_reaches_a_test_host_by_name(jar, lab, address):
    lab.add_host("api.test", address)
    server = lab.http(address)
    assert jar.outside.run("curl", "-sS", f"http://api.test:{server.port}/x").out == "hello"
    assert [request.path for request in server.requests] == ["/x"]


def test_only_the_root_caller_has_capabilities(jar):
    assert jar.outside.sh("id -u").out == str(jar.uid)
    assert (jar.uid == 0) == jar.is_root
    effective = jar.outside.sh("grep CapEff /proc/self/status").out.split()[1]
    assert bool(int(effective, 16)) == jar.is_root


def test_starting_the_callers_program_leaves_the_test_its_own_ids(jar):
    def identity():
        return os.getresuid(), os.getresgid(), os.getgroups(), kernel.capabilities()

    before = identity()
    ids = jar.outside.sh("grep ^[UG]id: /proc/self/status").out.split()
    assert ids == ["Uid:", *[str(jar.uid)] * 4, "Gid:", *[str(jar.gid)] * 4]
    with pytest.raises(FileNotFoundError):
        jar.outside.run("/no/such/program")
    assert identity() == before


def test_the_caller_owns_its_files_and_streams(jar):
    jar.write("a/b", "one\n")
    assert jar.outside.sh("echo two >> a/b && touch a/c ~/d && cat a/b > /dev/stdout").out == (
        "one\ntwo"
    )


def test_a_probe_runs_on_a_controlling_terminal(jar):
    probe = jar.compile('#include <fcntl.h>\nint main(void) { return open("/dev/tty", 0) < 0; }')
    assert jar.outside.terminal(probe).wait() == 0
    jar.outside.run(probe).check(1)


def test_the_lab_has_its_own_accounts(jar, lab):
    lab.add_account("tester", 4321, 4321, "/home/tester")
    for database, last in ("passwd", "nobody"), ("group", "nogroup"):
        names = jar.outside.sh(f"getent {database} | cut -d: -f1").out.split()
        assert set(names) - {"tty"} == {"root", "daemon", last, "tester"}
