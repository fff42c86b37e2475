"""Under the filter seal the jar has the host's interfaces, and no packet may use them."""

import errno
import os
import platform
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import HOST, HOST6, wait_until
from harness.attempts import (
    BLOCKED, PRELUDE, assert_clean, make_network_a_containers, probe, run, targets, total,
)
from harness.doors import Inside
from harness.paths import PROBES
from harness.processes import children, init_stopped, state
from harness.wire import NAME, NEAR, NEAR6, Wire

pytestmark = pytest.mark.filter_only

GROUP = "233.252.0.1"
# argv[1] chooses between socketcall() and the calls that have numbers of their own.
CALLS_32 = r"""
    #include <arpa/inet.h>
    #include <stdio.h>
    #include <stdlib.h>
    static struct sockaddr_in to = { AF_INET };
    static unsigned int part[2], header[7], words[6];
    static struct ip_mreqn group;
    static int multiplexed;
    static int call(int number, int within, long a, long b, long c, long d, long e) {
        words[0] = a, words[1] = b, words[2] = c, words[3] = d, words[4] = e;
        if (multiplexed)
            number = 102, a = within, b = (long)words;
        __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                         : "memory", "r8", "r9", "r10", "r11");
        return number;
    }
    int main(int argc, char **argv) {
        if (argc < 2)
            return call(20, 0, 0, 0, 0, 0, 0) < 0;
        multiplexed = atoi(argv[1]);
        to.sin_port = htons(9), to.sin_addr.s_addr = inet_addr(argv[2]);
        group.imr_multiaddr.s_addr = inet_addr(argv[3]);
        part[0] = (long)"x", part[1] = 1;
        header[0] = (long)&to, header[1] = sizeof(to), header[2] = (long)part, header[3] = 1;
        int tcp = call(359, 1, AF_INET, SOCK_STREAM, 0, 0, 0);
        int udp = call(359, 1, AF_INET, SOCK_DGRAM, 0, 0, 0);
        printf("%d ", call(362, 3, tcp, (long)&to, sizeof(to), 0, 0) == 0);
        printf("%d ", call(370, 16, udp, (long)header, 0, 0, 0) == 1);
        printf("%d\n", call(366, 14, udp, SOL_IP, IP_ADD_MEMBERSHIP, (long)&group, sizeof(group)));
        fflush(stdout);
        return system("cat /proc/net/igmp");
    }"""


@pytest.fixture
def wire(lab):
    make_network_a_containers(lab)
    return Wire(lab)


def unusual(jar):
    return jar.compile(PROBES / "unusual-send.c", "-static", "-pthread")


def received(server):
    """All that was on its way to a server of datagrams: one more follows it, and is answered."""
    family = socket.AF_INET6 if ":" in server.address else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as client:
        client.settimeout(40)
        client.sendto(b"last", (server.address, server.port))
        client.recv(4)
    return [data for data in server.datagrams if data != b"last"]


@pytest.mark.parametrize("address", [HOST, HOST6, f"::ffff:{HOST}"])
def test_no_call_of_a_static_program_reaches_another_machine(jar, wire, address):
    plain = address.removeprefix("::ffff:")
    tcp, udp = wire.tcp(plain, 9), wire.udp(plain, 9)
    streams = ["connect", "fast-open"]
    datagrams = ["sendto", "sendmsg", "sendmmsg", "send", "write", "writev", "sendfile"]
    script = "".join(f"{probe(jar)} {how} {address} 9\n" for how in streams + datagrams)
    result = jar.sh(script, record=True).check(BLOCKED)
    assert {(a["protocol"], a["host"], a["port"]) for a in result.record["attempts"]} == {
        ("tcp", plain, 9), ("udp", plain, 9)}
    assert total(result) == len(streams + datagrams)
    assert {a["programs"][-1] for a in result.record["attempts"]} == {probe(jar).name}
    assert (received(udp), tcp.connections) == ([], [])

    jar.outside.sh(script).check()
    wait_until(lambda: (len(tcp.connections), len(received(udp))) == (2, len(datagrams)))


@pytest.mark.parametrize("address", [HOST, HOST6])
def test_nor_does_a_ping(user_jar, wire, address):
    argv = probe(user_jar), "ping", address, 0
    result = user_jar.run("--", *argv, record=True).check(BLOCKED)
    assert (result.stdout, targets(result)) == ("EPERM\n", [("icmp", address, None)])
    assert user_jar.outside.run(*argv).out == "sent"


@pytest.mark.parametrize("how", ["no-family", "batch", f"by-{NAME}", "undumpable"])
def test_nor_does_an_unusual_send(jar, wire, how):
    server = wire.udp(HOST, 9)
    result = jar.run("--", unusual(jar), how, HOST, 9, record=True).check(BLOCKED)
    assert (result.stdout, targets(result)) == ("EPERM\n", [("udp", HOST, 9)])
    assert result.record["attempts"][0]["programs"] == [unusual(jar).name]
    assert received(server) == []
    jar.outside.run(unusual(jar), how, HOST, 9).check()
    assert received(server) == [b"x"]


def test_a_process_that_is_not_dumpable_keeps_its_loopback(jar):
    assert jar.run("--", unusual(jar), "undumpable", "127.0.0.1", 9).out == "sent"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize("multiplexed", [0, 1], ids=["own numbers", "socketcall"])
def test_the_32_bit_abi_is_sealed_too(user_jar, wire, multiplexed):
    program = user_jar.compile(CALLS_32, "-no-pie", "-static")
    if user_jar.outside.run(program).returncode:
        pytest.skip("the kernel runs no 32-bit code")
    tcp, udp = wire.tcp(HOST, 9), wire.udp(HOST, 9)
    joined = socket.inet_aton(GROUP)[::-1].hex().upper()
    result = user_jar.run("--", program, multiplexed, HOST, GROUP, record=True).check(BLOCKED)
    assert result.stdout.startswith("0 0 0\n") and joined not in result.stdout
    assert targets(result) == [("tcp", HOST, 9), ("udp", HOST, 9)]
    assert (received(udp), tcp.connections) == ([], [])
    output = user_jar.outside.run(program, multiplexed, HOST, GROUP).out
    assert output.startswith("1 1 0\n") and joined in output


# Each would choose a packet's way, whatever its address says.
STEERING = f"""
def outcome(call, *args):
    try:
        call(*args)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "done"

def udp(family=socket.AF_INET):
    return socket.socket(family, socket.SOCK_DGRAM)

def by(name):
    index = socket.if_nametoindex(name)
    v4, v6, ip, ipv6 = ("127.0.0.1", 9), ("::1", 9), socket.IPPROTO_IP, socket.IPPROTO_IPV6
    return [
        outcome(udp().sendmsg, [b"x"], [(ip, 8, struct.pack("i8x", index))], 0, v4),  # IP_PKTINFO
        outcome(udp(socket.AF_INET6).sendmsg, [b"x"],
                [(ipv6, socket.IPV6_PKTINFO, struct.pack("16xi", index))], 0, v6),
        outcome(udp().setsockopt, socket.SOL_SOCKET, socket.SO_BINDTODEVICE, name.encode()),
        outcome(socket.socket().setsockopt, socket.SOL_SOCKET, 62, index),  # SO_BINDTOIFINDEX
    ]

record_route = bytes([7, 7, 4, 0, 0, 0, 0, 0])
print(*by("lo"))
print(*by("{NAME}"),
      outcome(udp().setsockopt, socket.IPPROTO_IP, socket.IP_OPTIONS, record_route),
      outcome(udp().sendmsg, [b"x"], [(socket.IPPROTO_IP, socket.IP_RETOPTS, record_route)], 0,
              ("127.0.0.1", 9)))
"""


def test_no_option_or_control_message_names_another_interface(user_jar, wire):
    assert run(user_jar, STEERING).out.split() == ["done"] * 4 + ["EPERM"] * 6
    assert "EPERM" not in user_jar.outside.python(PRELUDE + STEERING).out


def test_the_network_hears_of_no_new_member_of_a_group(user_jar, wire):
    code = f"""
        import socket
        member = socket.socket(type=socket.SOCK_DGRAM)
        member.setsockopt(0, socket.IP_ADD_MEMBERSHIP, socket.inet_aton("{GROUP}") + bytes(4))
        print(socket.inet_aton("{GROUP}")[::-1].hex().upper() in open("/proc/net/igmp").read())
    """
    assert (user_jar.outside.python(code).out, user_jar.python(code).out) == ("True", "False")


@pytest.mark.parametrize("arguments, error", [
    ("AF_INET, SOCK_STREAM, IPPROTO_SCTP", "EPROTONOSUPPORT"),
    ("AF_INET6, SOCK_SEQPACKET", "EPROTONOSUPPORT"),
    ("AF_INET, SOCK_STREAM, 262", "EPROTONOSUPPORT"),  # MPTCP
    ("AF_INET, SOCK_RAW, IPPROTO_UDP", "EPERM"),
    ("AF_PACKET, SOCK_RAW", "EPERM"),
    ("AF_VSOCK, SOCK_STREAM", "EAFNOSUPPORT"),
    ("AF_TIPC, SOCK_RDM", "EAFNOSUPPORT"),
])
def test_a_kind_of_socket_that_is_not_watched_cannot_be_made(jar, arguments, error):
    """Only root has a control on every kernel: the others depend on modules."""
    code = f"""
        from socket import *
        import errno
        try:
            socket({arguments})
        except OSError as error:
            print(errno.errorcode[error.errno])
    """
    assert jar.python(code).out == error
    if jar.is_root and error == "EPERM":
        assert jar.outside.python(code).out == ""


def test_nor_can_a_pair_of_them(user_jar):
    code = "from socket import *; socketpair(); print('made'); socketpair(AF_TIPC, SOCK_RDM)"
    result = user_jar.python(code).check(1)
    assert result.stdout == "made\n" and f"Errno {errno.EAFNOSUPPORT}" in result.stderr


@pytest.mark.parametrize("family, address", [(socket.AF_INET, HOST), (socket.AF_INET6, HOST6)])
def test_a_socket_of_the_jars_reaches_nothing_even_unwatched(jar, wire, family, address):
    """As if init had been misled about the address."""
    server = wire.tcp(address)
    client = Inside(jar).socket(family)
    client.settimeout(0.3)
    assert client.connect_ex((address, server.port)) != 0
    socket.create_connection((address, server.port), 40).close()
    assert len(wait_until(lambda: server.connections)) == 1


def test_a_thread_that_changes_the_address_meanwhile_reaches_nothing(user_jar, wire):
    tcp, udp = wire.tcp(HOST, 9), wire.udp(HOST, 9)
    argv = unusual(user_jar), "wavering", HOST, 9
    assert user_jar.run("--attempts", "warn", "--", *argv).out == "sent"
    assert (received(udp), tcp.connections) == ([], [])
    user_jar.outside.run(*argv).check()
    wait_until(lambda: udp.datagrams)


SERVE = """
    import socket, sys
    server = socket.create_server(("::", 8000), family=socket.AF_INET6, dualstack_ipv6=True)
    print("listening", flush=True)
    sys.stdin.read()
"""


def reaches(address):
    try:
        socket.create_connection((address, 8000), 40).close()
    except ConnectionRefusedError:
        return False
    return True


@pytest.mark.parametrize("doors", [[], ["--forward", f"9000:{HOST}:80"], ["--allow", HOST]])
def test_no_other_machine_reaches_a_server_on_all_addresses(jar, wire, doors):
    command = ["python3", "-c", SERVE.replace("\n    ", "\n")]
    for start, reached in ((lambda **how: jar.start(*doors, "--", *command, **how), False),
                           (lambda **how: jar.outside.start(*command, **how), True)):
        process = start(stdin=subprocess.PIPE)
        assert process.readline() == "listening"
        assert [wire.there(reaches, address) for address in (NEAR, NEAR6)] == [reached] * 2
        assert reaches("127.0.0.1") and reaches("::1")
        process.finish("").check()


@pytest.fixture
def own_name(lab, wire):
    """As in a container, the host name has the address of its interface."""
    lab.hosts.write_text(f"127.0.0.1 localhost\n{NEAR} {socket.gethostname()}\n"
                         f"{NEAR6} {socket.gethostname()}\n")


def test_a_test_reaches_its_own_server_at_the_host_names_address(jar, own_name):
    assert_clean(run(jar, f"""
        own = socket.gethostbyname(socket.gethostname())
        assert own == "{NEAR}"
        socket.setdefaulttimeout(10)
        for bound in own, "":
            with socket.create_server((bound, 0)) as server:
                client = socket.create_connection((socket.gethostname(), server.getsockname()[1]))
                server.accept()[0].send(b"tcp")
                assert client.recv(3) == b"tcp"
            server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in "sc")
            server.bind((bound, 0))
            client.sendto(b"udp", (own, server.getsockname()[1]))
            server.sendto(*server.recvfrom(3))
            assert client.recv(3) == b"udp"
        assert connect(own, 9) == "ECONNREFUSED"
    """))


def test_but_not_a_server_of_the_hosts_there(jar, lab, own_name):
    server = lab.tcp("0.0.0.0")
    code = f"print(connect('{NEAR}', {server.port}))"
    result = run(jar, code).check(BLOCKED)
    assert (result.stdout, server.connections) == ("ENETUNREACH\n", [])
    assert jar.outside.python(PRELUDE + code).out == "connected"


def test_calls_fail_once_init_is_dead(user_jar, wire):
    tcp, udp = wire.tcp(HOST, 9), wire.udp(HOST, 9)
    process = user_jar.start("--", "python3", "-uc", f"""if True:
        import errno, os, socket
        tcp, udp = socket.socket(), socket.socket(type=socket.SOCK_DGRAM)
        if os.fork():
            os.wait()
        os.setsid()  # the command's group ends with init
        print("ready"), input()
        for call in (lambda: tcp.connect(("{HOST}", 9)), lambda: udp.sendto(b"x", ("{HOST}", 9)),
                     socket.socket):
            try:
                print(call())
            except OSError as error:
                print(errno.errorcode[error.errno])
    """, stdin=subprocess.PIPE)
    assert process.readline() == "ready"
    [init] = children(process.pid)
    process.send_signal(signal.SIGSTOP)  # or it would end the command first
    wait_until(lambda: state(process.pid) == "T")
    os.kill(init, signal.SIGKILL)
    wait_until(lambda: state(init) == "Z")
    print(file=process.stdin, flush=True)
    assert [process.readline() for _ in range(3)] == ["ENOSYS"] * 3
    process.send_signal(signal.SIGCONT)
    process.finish().check(125)
    assert (received(udp), tcp.connections) == ([], [])


def test_a_route_probe_sends_nothing_and_its_socket_can_be_used_again(user_jar, wire):
    assert_clean(run(user_jar, f"""
        server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in "sc")
        server.bind(("127.0.0.1", 0))
        client.connect(("{HOST}", 9))
        client.connect(server.getsockname())
        client.send(b"own")
        assert server.recv(3) == b"own"
    """))


def test_a_flood_on_a_connected_socket_is_counted_while_init_is_stopped(user_jar, wire):
    server = wire.udp(HOST, 9)
    process = user_jar.start("--ignore", f"{HOST}:10", "--", "python3", "-uc", f"""if True:
        import socket
        senders = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
        for port, sender in enumerate(senders, 9):
            sender.connect(("{HOST}", port))
        print("ready"), input()
        for _ in range(30000):
            senders[1].send(b"x")
        senders[0].send(b"x")
        print("sent")
    """, stdin=subprocess.PIPE, record=True)
    assert process.readline() == "ready"
    with init_stopped(process):
        print(file=process.stdin, flush=True)
        assert process.readline() == "sent"
    attempts = process.finish().check(BLOCKED).record["attempts"]
    assert sorted((a["port"], a["count"], a["ignored"]) for a in attempts) == [
        (9, 1, False), (10, 30000, True)]
    assert received(server) == []


def test_init_keeps_nothing_of_thousands_of_closed_sockets(user_jar):
    process = user_jar.start("--", "python3", "-uc", PRELUDE + f"""if True:
        for i in range(1500):
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.connect(("{HOST}", 9))
                sender.send(b"x")
            ask(query(b"api", b"test"))
        print("sent"), input()
    """, stdin=subprocess.PIPE, record=True)
    assert process.readline() == "sent"
    [init] = children(process.pid)
    assert Path(f"/proc/{init}/fd").stat().st_size < 200  # always 0 before Linux 6.2
    assert [a["count"] for a in process.finish("\n").record["attempts"]] == [1500, 1500]
