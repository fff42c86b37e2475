"""Kernels without nftables, IPv6 or sock_diag: the seal is the same, and belljar says the rest."""

import errno
import socket

from harness import HOST, HOST6
from harness.attempts import BLOCKED, assert_clean, run, targets, without, without_nftables

NETLINK_SOCK_DIAG = 4


def test_without_nftables_addresses_are_blocked_counted_and_only_warn(jar, lab):
    servers = [lab.tcp(HOST, 8080), lab.tcp(HOST6, 8080)]
    code = f"""
        server = socket.create_server(("::", 8080), family=socket.AF_INET6, dualstack_ipv6=True)
        print(connect("{HOST}", 8080), connect("{HOST6}", 8080))
    """
    result = run(jar, code, **without_nftables(jar)).check()
    assert result.stdout == "ENETUNREACH ENETUNREACH\n"
    assert [server.connections for server in servers] == [[], []]
    assert (result.record["watched"], result.record["attempts"]) == ("names", [])
    assert result.record["attempts_unrouted"] >= 2
    assert "nftables" in result.stderr and "found no route" in result.stderr

    watched = run(jar, code).check(BLOCKED).record
    assert (watched["watched"], watched["attempts_unrouted"]) == ("all", 0)


def test_without_nftables_look_ups_still_fail_the_run(jar):
    result = run(jar, "look_up('api.test')", **without_nftables(jar)).check(BLOCKED)
    assert [(a["host"], a["programs"]) for a in result.record["attempts"]] == [
        ("api.test", ["python3"])
    ]
    assert "non-loopback network attempt" in result.stderr.splitlines()[0]


def test_without_nftables_even_a_clean_run_says_so(jar):
    result = run(jar, "look_up('localhost')", **without_nftables(jar)).check()
    assert "nftables" in result.stderr and "found no route" not in result.stderr
    assert run(jar, "", "--quiet", **without_nftables(jar)).check().stderr == ""


def test_a_shortage_is_an_error_and_no_reason_to_watch_less(jar):
    result = run(jar, "print('ran')", **without_nftables(jar, errno.ENOMEM)).check(125)
    assert result.stdout == "" and "packet filter" in result.stderr


def test_without_ipv6_ipv4_is_watched_as_ever(jar):
    how = without(jar, socket.AF_INET6, -1, errno.EAFNOSUPPORT)
    assert_clean(run(jar, """
        server = socket.create_server(("localhost", 8080))
        socket.create_connection(("localhost", 8080))
    """, **how))
    result = run(jar, f"connect('{HOST}', 80); look_up('api.test')", **how).check(BLOCKED)
    assert targets(result) == [("tcp", HOST, 80), ("dns", "api.test", None)]


def test_without_sock_diag_senders_are_still_named(jar):
    result = run(jar, f"""
        print(connect("{HOST}", 1), connect("{HOST6}", 2), connect("::ffff:{HOST}", 3))
        look_up("api.test")
    """, **without(jar, socket.AF_NETLINK, NETLINK_SOCK_DIAG, errno.EPROTONOSUPPORT))
    assert result.check(BLOCKED).stdout.split() == ["ENETUNREACH"] * 3
    assert [a["programs"] for a in result.record["attempts"]] == [["python3"]] * 4
