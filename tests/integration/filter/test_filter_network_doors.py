"""The doors of the filter seal, to another machine. Those to the lab itself are in ../proxy."""

import socket

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, assert_clean, run, targets
from harness.control import listed
from harness.doors import FETCH, Inside, accept, greet, read_to_end
from harness.wire import Wire

pytestmark = pytest.mark.filter_only


@pytest.fixture
def wire(lab):
    with lab.hosts.open("a") as hosts:
        hosts.write(f"{HOST6} db.test\n{HOST} db.test\n")
    return Wire(lab)


@pytest.mark.parametrize("value, host, port", [
    ("db.test:5432", "db.test", 5432),
    ("db.test:5430-5432", "db.test", 5432),
    (f"{HOST}:5432", HOST, 5432),
    (f"{HOST}:5432", f"::ffff:{HOST}", 5432),
    ("6000:db.test:5432", "127.0.0.1", 6000),
    ("6000:db.test:5432", "::1", 6000),
])
def test_a_forward_opens_its_service_and_no_other_port(jar, wire, value, host, port):
    """The service has only the second address of its name."""
    wire.tcp(HOST, 5432, greet("db"))
    other = wire.tcp(HOST, 5433)
    code = FETCH + f"print(fetch('{host}', {port}), fetch('{HOST}', 5433))"
    result = run(jar, code, "--forward", value).check(BLOCKED)
    assert (result.stdout, other.connections) == ("db ENETUNREACH\n", [])
    assert [port for _, _, port in targets(result)] == [5433]
    assert run(jar, code, "--attempts", "warn").out.split()[0] != "db"


def test_a_client_that_blocks_is_forwarded_too_and_keeps_its_flags(user_jar, wire):
    wire.tcp(HOST6, 5432, greet("db"))
    assert_clean(run(user_jar, """
        client = socket.socket()
        client.connect(("127.0.0.1", 6000))
        assert os.get_blocking(client.fileno()) and not client.get_inheritable()
        assert client.recv(2) == b"db"
    """, "--forward", "6000:db.test:5432"))


def test_a_forwarded_port_whose_service_is_down_or_unknown_refuses(user_jar, wire):
    result = run(user_jar, "print(connect('127.0.0.1', 6000), connect('127.0.0.1', 6001))",
                 "--forward", "6000:db.test:5432", "--forward", "6001:typo.test:5432")
    assert result.out == "ECONNREFUSED EHOSTUNREACH"


def test_allow_leads_there_through_the_proxy_alone(user_jar, wire):
    server = wire.tcp(HOST, 443, greet("web"))
    inside = Inside(user_jar, "--allow", "db.test")
    with pytest.raises(OSError, match="unreachable"):
        inside.connect(443, HOST)
    assert read_to_end(inside.tunnel("db.test:443")) == b"web"
    assert len(server.connections) == 1
    inside.finish().check(BLOCKED)


def test_jars_side_by_side_each_have_their_own_proxy(user_jar, wire):
    wire.tcp(HOST, 443)
    jars = [Inside(user_jar, "--allow", rule) for rule in ("db.test", "other.test")]
    assert [inside.status("CONNECT db.test:443 HTTP/1.1") for inside in jars] == [200, 403]
    assert [inside.finish().returncode for inside in jars] == [0, BLOCKED]


def test_a_blackhole_sends_nothing_and_counts_a_client_that_asks_again_once(user_jar, wire):
    server = wire.tcp(HOST, 80)
    result = run(user_jar, f"""
        client = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        print(*(errno.errorcode[client.connect_ex(("{HOST}", 80))] for _ in range(2)))
        assert not select.select([], [client], [], 0.1)[1]
    """, "--blackhole", HOST)
    assert (result.out, listed(result, "count")) == ("EINPROGRESS EALREADY", [(1,)])
    assert server.connections == []


def test_a_port_that_is_published_as_itself_is_reached_on_loopback(jar):
    inside = Inside(jar, "--publish", "8000")
    listener = inside.listen(8000, "0.0.0.0")
    with socket.create_connection(("127.0.0.1", 8000)) as client, accept(listener) as server:
        client.sendall(b"hi")
        assert server.recv(2) == b"hi"
    assert inside.finish().check().stderr == ""
