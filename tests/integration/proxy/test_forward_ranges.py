"""`forward FIRST-LAST`: where the jar has no server, a port of its loopback is the host's."""

import errno
import os
import signal
import socket

import pytest

from harness import HOST, wait_until
from harness.attempts import BLOCKED, assert_clean, run, without, without_nftables
from harness.doors import (
    FETCH, Inside, accept, greet, listen_outside, proxy_process_of, read_to_end,
)

pytestmark = pytest.mark.both_seals

EPHEMERAL = ("--forward", "32768-60999")


@pytest.mark.namespaces_only("all of loopback is the host's")
@pytest.mark.parametrize("outside", ["127.0.0.1", "::1"])
def test_the_ports_of_the_range_and_no_others_lead_outside(jar, lab, outside):
    for port in range(39999, 40004):
        lab.tcp(outside, port, greet(str(port)))
    result = run(jar, FETCH + """
for address in "127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0":
    assert [fetch(address, port) for port in range(39999, 40004)] == [
        "ECONNREFUSED", "40000", "40001", "40002", "ECONNREFUSED"]
""", "--forward", "40000-40002")
    assert_clean(result)
    doors = {door["port"]: door["connections"] for door in result.record["doors"]}
    assert doors == {40000: 4, 40001: 4, 40002: 4}


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_a_range_opens_only_tcp_and_only_localhost(jar, lab):
    servers = [lab.tcp(address, 40000) for address in (HOST, "127.0.0.2", "127.0.0.1")]
    datagrams = lab.udp("127.0.0.1", 40000)
    result = run(jar, f"""
        socket.socket(type=socket.SOCK_DGRAM).sendto(b".", ("127.0.0.1", 40000))
        print(connect("127.0.0.2", 40000), connect("{HOST}", 40000))
    """, *EPHEMERAL).check(BLOCKED)
    assert result.stdout == "ECONNREFUSED ENETUNREACH\n"
    assert [server.connections for server in servers] + [datagrams.datagrams] == [[]] * 4


def test_a_service_may_start_after_the_jar(jar, lab):
    inside = Inside(jar, *EPHEMERAL)
    with pytest.raises(ConnectionRefusedError):
        inside.connect(40000)
    server = lab.tcp("127.0.0.1", 40000, greet("late"))
    assert read_to_end(inside.connect(40000)) == b"late"
    [door] = inside.finish().check().record["doors"]
    assert len(server.connections) == 1
    counts = (1, 0) if jar.seal == "namespaces" else (0, None)  # it only watches
    assert (door["connections"], door["failures"]) == counts


@pytest.mark.namespaces_only("all of loopback is the host's")
@pytest.mark.parametrize("own", ["127.0.0.1", "0.0.0.0", "::1", "::"])
def test_the_jars_own_server_comes_first_at_either_address(jar, lab, own):
    servers = [lab.tcp(address, 40000, greet("host")) for address in ("127.0.0.1", "::1")]
    result = run(jar, FETCH + f"""
print(fetch("localhost", 40000))
server = serve("{own}", 40000, "own")
print(*sorted(fetch(address, 40000) for address in ("127.0.0.1", "::1")))
server.shutdown(socket.SHUT_RDWR)
print(fetch("localhost", 40000))
""", *EPHEMERAL)
    assert result.out.split() == ["host", "ECONNREFUSED", "own", "host"]
    assert sum(len(server.connections) for server in servers) == 2


@pytest.mark.namespaces_only("all of loopback is the host's")
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_jars_own_server_is_not_hidden_by_a_connection_in_time_wait(user_jar, lab, address):
    lab.tcp(address, 40000, greet("host"))
    result = run(user_jar, FETCH + f"""
def fetch_from_one_port():
    with socket.create_connection(("{address}", 40000), 40, ("{address}", 2000)) as client:
        return client.makefile().read()
print(fetch_from_one_port())
serve("{address}", 40000, "own")
time.sleep(0.1)
print(fetch_from_one_port())
""", *EPHEMERAL)
    assert result.out.split() == ["host", "own"]


def test_a_suite_can_wait_for_its_own_server_on_a_free_port(jar):
    assert_clean(run(jar, FETCH + """
for _ in range(200):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Outside too, a client may be given the very port, and connect to itself.
    with socket.socket() as client:
        client.bind(("127.0.0.2", 0))
        assert client.connect_ex(("127.0.0.1", port)) == errno.ECONNREFUSED
    server = serve("127.0.0.1", port, "own")
    assert fetch("127.0.0.1", port) == "own"
    server.shutdown(socket.SHUT_RDWR)
""", *EPHEMERAL))


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_a_client_is_not_given_the_port_of_its_service(user_jar, lab):
    """IP_LOCAL_PORT_RANGE leaves the kernel no other, where it would be one in thousands."""
    lab.tcp("127.0.0.1", 40000, lambda connection: connection.recv(1))
    result = run(user_jar, """
        with socket.socket() as first:
            first.bind(("127.0.0.1", 1000))
            first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            first.connect(("127.0.0.1", 40000))
        time.sleep(0.1)
        for port in 40000, 40002:
            client = socket.socket()
            try:
                client.setsockopt(socket.IPPROTO_IP, 51, struct.pack("I", port << 16 | port))
            except OSError:
                sys.exit(77)
            print(errno.errorcode.get(client.connect_ex(("127.0.0.1", 40000)), "connected"))
    """, *EPHEMERAL)
    if result.returncode == 77:
        pytest.skip("needs IP_LOCAL_PORT_RANGE, of Linux 6.3")
    assert result.out.split() == ["EADDRNOTAVAIL", "connected"]


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_a_published_port_does_not_lead_out_and_in_again(jar, lab):
    inside = Inside(jar, *EPHEMERAL, "--publish", "40000")
    with socket.create_connection(("127.0.0.1", 40000)) as client, \
            pytest.raises(ConnectionResetError):
        client.recv(1)
    [door] = inside.finish().check().record["doors"]
    assert (door["door"], door["connections"], door["failures"]) == ("publish", 0, 1)


def test_other_doors_keep_their_ports_within_a_range(user_jar, lab):
    lab.add_host("web.test", HOST)
    lab.http(HOST, 80, b"web ")
    lab.http("127.0.0.1", 80, b"host ")
    lab.http("127.0.0.1", 81, b"hidden ")
    result = user_jar.sh("curl -s web.test localhost localhost:81", "--forward", "1-65535",
                         "--forward", "70-90", "--allow", "web.test", "--forward", "81:web.test:80")
    assert result.out == "web host web"


def test_a_slow_service_gets_one_connection_though_the_client_knocks_again(user_jar, lab):
    listener = listen_outside(lab, "127.0.0.1", 40000, backlog=0)
    inside = Inside(user_jar, *EPHEMERAL)
    with socket.create_connection(("127.0.0.1", 40000)):  # fills the backlog
        client = inside.socket()
        client.settimeout(1.5)  # the SYN is repeated after a second
        with pytest.raises(TimeoutError):
            client.connect(("127.0.0.1", 40000))
        accept(listener).close()
    client.settimeout(40)
    client.sendall(b"hello")
    assert accept(listener).recv(5) == b"hello"
    inside.finish().check()
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_crowd_is_paired_with_the_right_services(jar, lab):
    for port in range(40000, 40004):
        lab.tcp("127.0.0.1", port, greet(str(port)))
    assert_clean(run(jar, """
        clients = [(socket.socket(), 40000 + number % 4) for number in range(400)]
        for client, port in clients:
            client.setblocking(False)
            client.connect_ex(("127.0.0.1", port))
        for client, port in clients:
            client.settimeout(40)
            assert client.recv(5) == str(port).encode()
    """, *EPHEMERAL))


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_no_knock_is_lost_while_the_proxy_is_busy(user_jar, lab):
    """A lost one would cost its client a second. These clients close, and so never knock again."""
    server = lab.tcp("127.0.0.1", 40000)
    process = user_jar.start(*EPHEMERAL, "--", "python3", "-uc", """
import socket, time
print("ready"), input()
for port in range(2000, 2400):
    with socket.socket() as client:
        client.bind(("127.0.0.1", port))
        client.setblocking(False)
        client.connect_ex(("127.0.0.1", 40000))
    time.sleep(0.001)
print("knocked"), input()
""", stdin=-1)
    assert process.readline() == "ready"
    proxy = int(proxy_process_of(process).name)
    os.kill(proxy, signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    assert process.readline() == "knocked"
    os.kill(proxy, signal.SIGCONT)
    wait_until(lambda: len(server.connections) == 400)
    process.finish("\n").check()


def test_what_a_client_sent_before_it_exited_arrives(jar, lab):
    got = []
    lab.tcp("127.0.0.1", 40000, lambda connection: got.append(read_to_end(connection)))
    jar.run(*EPHEMERAL, "--", "bash", "-c", "echo bye > /dev/tcp/127.0.0.1/40000").check()
    assert wait_until(lambda: got) == [b"bye\n"]


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_a_nested_range_reaches_only_what_the_outer_one_does(jar, lab):
    for port in 40000, 40001:
        lab.tcp("127.0.0.1", port, greet("host"))
    code = FETCH + "print(fetch('localhost', 40000), fetch('localhost', 40001))"
    result = jar.run("--forward", "39000-40000", "--", "belljar", *EPHEMERAL, "--", "python3",
                     "-c", code)
    assert result.out == "host ECONNREFUSED"


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_a_kernel_that_cannot_serve_a_range_starts_nothing(jar):
    result = jar.sh("echo ran", *EPHEMERAL, **without_nftables(jar)).check(125)
    assert result.stdout == "" and "cannot forward the range 32768-60999" in result.stderr
    assert "modprobe" in result.stderr


def test_without_ipv6_a_range_works(jar, lab):
    lab.tcp("127.0.0.1", 40000, greet("host"))
    how = without(jar, socket.AF_INET6, -1, errno.EAFNOSUPPORT)
    assert run(jar, FETCH + "print(fetch('localhost', 40000))", *EPHEMERAL, **how).out == "host"


@pytest.mark.parametrize("value", ["2-1", "0-5", "1-65536", "1-", "-5", "1-2-3", "1-2:db:1"])
def test_a_malformed_range_is_refused(user_jar, value):
    assert "FIRST-LAST" in user_jar.sh("true", f"--forward={value}").check(125).stderr
