"""Jars in a jar of the filter seal: each has its own attempts, and none can allow more."""

import json

import pytest

from harness import HOST
from harness.attempts import BLOCKED, PRELUDE, assert_clean, probe, targets
from harness.doors import FETCH, greet

pytestmark = pytest.mark.filter_only

depths = pytest.mark.parametrize("between", [[], ["belljar", "--"]], ids=["two", "three"])


def nested(jar, outer, between, inner, code):
    """Returns the outermost result, and the innermost record."""
    script = 'belljar --record $TMPDIR/record "$@" >&2; cat $TMPDIR/record'
    result = jar.run(*outer, "--", *between, "sh", "-c", script, "-", *inner, "--", "python3", "-c",
                     PRELUDE + FETCH + code, record=True)
    return result, json.loads(result.stdout)


def hosts(record):
    return sorted((a["protocol"], a["host"]) for a in record["attempts"])


@depths
def test_an_attempt_belongs_to_the_innermost_jar_alone(jar, lab, between):
    server, resolver = lab.tcp(HOST, 80), lab.udp("127.0.0.1", 53)
    result, inner = nested(jar, [], between, [], f"""
connect("{HOST}", 80), look_up("api.test"), ask(query(b"raw", b"test"))
with socket.socket(type=socket.SOCK_DGRAM) as sender:
    sender.connect(("{HOST}", 9))
    sender.send(b"x")
""")
    assert (result.check().record["attempts"], inner["seal"]) == ([], "filter")
    assert hosts(inner) == [("dns", "api.test"), ("dns", "raw.test"), ("tcp", HOST), ("udp", HOST)]
    assert {tuple(a["programs"]) for a in inner["attempts"]} == {("python3",)}
    assert (server.connections, resolver.datagrams) == ([], [])


def test_jars_side_by_side_and_their_orphans_keep_their_attempts_apart(user_jar):
    result = user_jar.sh(f"""
        for port in 1 2 3; do
            belljar --record $port.json -- sh -c \\
                "(setsid {probe(user_jar)} threads {HOST} $port 400 &) | cat" > /dev/null 2>&1 &
        done
        {probe(user_jar)} connect {HOST} 4 100 > /dev/null
        wait
    """, "--keep", "*.json", record=True).check(BLOCKED)
    assert [(a["port"], a["count"]) for a in result.record["attempts"]] == [(4, 100)]
    for port in 1, 2, 3:
        record = json.loads((user_jar.workspace / f"{port}.json").read_text())
        assert [(a["port"], a["count"]) for a in record["attempts"]] == [(port, 400)]


@depths
@pytest.mark.parametrize("door, target", [
    (f"--forward={HOST}:80", (HOST, 80)), (f"--forward=6000:{HOST}:80", ("127.0.0.1", 6000)),
], ids=["host", "port"])
def test_a_forward_works_only_if_every_jar_has_it(jar, lab, between, door, target):
    server = lab.tcp(HOST, 80, greet("served"))
    code, opening = f"print(fetch(*{target}))", f"--forward={HOST}:80"
    result, inner = nested(jar, [], between and ["belljar", opening, "--"], [door], code)
    assert targets(result.check(BLOCKED)) == [("tcp", HOST, 80)] and inner["attempts"] == []
    assert server.connections == []

    result, _ = nested(jar, [opening], between and ["belljar", opening, "--"], [door], code)
    assert (result.check().stderr, len(server.connections)) == ("served\n", 1)


@depths
def test_an_outer_forward_is_closed_to_a_jar_without_it(user_jar, lab, between):
    server, door = lab.tcp(HOST, 80), f"--forward={HOST}:80"
    result, inner = nested(user_jar, [door], between and ["belljar", door, "--"], [],
                           f"connect('{HOST}', 80)")
    assert (result.check().record["attempts"], hosts(inner)) == ([], [("tcp", HOST)])
    assert server.connections == []


@pytest.mark.parametrize("outer", [[], [f"--forward={HOST}:81"]], ids=["plain", "with a forward"])
def test_an_inner_blackhole_swallows_without_the_outer_jars_leave(user_jar, lab, outer):
    server = lab.tcp(HOST, 80)
    result, inner = nested(user_jar, outer, [], ["--blackhole", HOST], f"""
import signal
signal.signal(signal.SIGALRM, lambda *_: sys.exit("still waiting"))
signal.setitimer(signal.ITIMER_REAL, 0.5)
connect("{HOST}", 80)
""")
    assert result.check().stderr.startswith("still waiting\n")
    assert (result.record["attempts"], server.connections) == ([], [])


def test_an_inner_jar_cannot_open_a_socket_that_the_outer_one_closes(user_jar, lab):
    name = user_jar.elsewhere / "agent"
    agent = lab.unix(name)
    code = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex('{name}'))"
    inner = ["belljar", "--write", name, "--", "python3", "-c", code]
    assert user_jar.run("--", *inner).stdout != "0\n" and agent.connections == []
    assert user_jar.run("--write", name, "--", *inner).out == "0"


def test_nor_does_it_reach_the_servers_of_the_jar_around_it(user_jar, lab):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    assert_clean(user_jar.python("""
        import os, socket, subprocess, sys
        client = "import socket, sys; sys.exit(socket.socket(1).connect_ex(%r) != 0)"
        for name in "/tmp/own", "\\0own", os.environ["TMPDIR"] + "/own":
            server = socket.socket(socket.AF_UNIX)
            server.bind(name), server.listen()
            command = [sys.executable, "-c", client % name]
            assert subprocess.call(command) == 0
            assert subprocess.call(["belljar", "--", *command]) == 1, name
    """, record=True))


@depths
def test_each_jar_has_its_own_control_socket(user_jar, between):
    result, inner = nested(user_jar, ["--waivers", "no"], between, [], """
control = socket.socket(socket.AF_UNIX)
control.connect("/run/belljar/control")
control.sendall(b"waive api.test\\n")
assert json.loads(control.recv(99))["ok"]
look_up("api.test")
""")
    assert result.check().record["attempts"] == []
    assert [a["waived"] for a in inner["attempts"]] == [True]
