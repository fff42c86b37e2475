"""Multicast that could not have left the host is no attempt, and the jar's members hear it."""

import pytest

from harness import HOST
from harness.attempts import BLOCKED, assert_clean, run, targets

pytestmark = pytest.mark.both_seals

GROUP4, GROUP6 = "233.252.0.1", "ff0e::db8:0:1"
IP, IPV6 = "sender.setsockopt(socket.IPPROTO_IP, ", "sender.setsockopt(socket.IPPROTO_IPV6, "
BIND_TO_LO = "sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b'lo')"

LOCAL = {
    "ttl 0": (GROUP4, IP + "socket.IP_MULTICAST_TTL, 0)"),
    "lo's address": (GROUP4, IP + "socket.IP_MULTICAST_IF, socket.inet_aton('127.0.0.1'))"),
    "lo's index": (GROUP4, IP + "socket.IP_MULTICAST_IF, bytes(8) + struct.pack('i', 1))"),
    "bound to loopback": (GROUP4, "sender.bind((socket.gethostname(), 0))"),
    "bound to lo": (GROUP4, BIND_TO_LO),
    "no hops": (GROUP6, IPV6 + "socket.IPV6_MULTICAST_HOPS, 0)"),
    "lo's index, IPv6": (GROUP6, IPV6 + "socket.IPV6_MULTICAST_IF, 1)"),
    "bound to lo, IPv6": (GROUP6, BIND_TO_LO),
    "scope lo": ("ff02::db8:0:1", "target += (0, 1)"),
    "interface-local": ("ff01::db8:0:1", ""),
}


def send(jar, group, preparation, how="sender.sendto(b'heard', target)"):
    return run(jar, f"""
        family = socket.AF_INET6 if ":" in "{group}" else socket.AF_INET
        member, sender = (socket.socket(family, socket.SOCK_DGRAM) for _ in "ms")
        member.bind(("", 5000))
        join = (41, socket.IPV6_JOIN_GROUP) if ":" in "{group}" else (0, socket.IP_ADD_MEMBERSHIP)
        member.setsockopt(*join, socket.inet_pton(family, "{group}") + bytes(4))
        member.settimeout(10)
        target = ("{group}", 5000)
        {preparation}
        {how}
        print(member.recv(9).decode())
    """)


@pytest.mark.namespaces_only("all multicast is an attempt")
@pytest.mark.parametrize("case", LOCAL)
def test_local_multicast_is_heard(jar, case):
    result = send(jar, *LOCAL[case])
    assert_clean(result)
    assert result.stdout == "heard\n"


@pytest.mark.namespaces_only("all multicast is an attempt")
@pytest.mark.parametrize("case", ["ttl 0", "lo's address", "lo's index", "lo's index, IPv6"])
def test_so_it_is_from_a_connected_socket(user_jar, case):
    assert_clean(send(user_jar, *LOCAL[case], "sender.connect(target); sender.send(b'heard')"))


@pytest.mark.parametrize("group", [GROUP4, GROUP6, "ff02::db8:0:1"])
def test_multicast_that_would_have_left_is_an_attempt(jar, group):
    result = send(jar, group, "").check(BLOCKED)
    assert "PermissionError" in result.stderr
    assert targets(result) == [("udp", group, 5000)]


@pytest.mark.parametrize("use", [
    IP + "socket.IP_MULTICAST_IF, socket.inet_aton(outward))",
    "sender.bind((outward, 0))",
    f"sender.connect(('{HOST}', 9))",
])
def test_multicast_from_the_outward_address_is_an_attempt(jar, use):
    probe = (f"probe = socket.socket(type=socket.SOCK_DGRAM); probe.connect(('{HOST}', 9)); "
             "outward = probe.getsockname()[0]; ")
    assert targets(send(jar, GROUP4, probe + use).check(BLOCKED)) == [("udp", GROUP4, 5000)]
