"""A blackhole swallows packets: nothing fails, nothing answers, and nothing leaves."""

import shlex

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, probe, run, targets, without_nftables
from harness.lab import OTHER_HOST, OTHER_HOST6

pytestmark = pytest.mark.both_seals


def wait_for(address, port=80, seconds=0.2):
    return f"""
        try:
            socket.create_connection(("{address}", {port}), {seconds})
        except OSError as error:
            print(errno.errorcode.get(error.errno, error))
    """


@pytest.mark.parametrize("address, pattern", [(HOST, HOST), (HOST6, "2001:db8::/32")])
def test_a_connect_times_out_and_a_datagram_is_lost(jar, lab, address, pattern):
    tcp, udp = lab.tcp(address, 80), lab.udp(address, 80)
    own = 80 if jar.seal == "namespaces" else 81  # the filter seal shares the ports
    result = run(jar, f"""
        decoy = socket.create_server(("::", {own}), family=socket.AF_INET6, dualstack_ipv6=True)
        ear = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        ear.bind(("::", {own}))
        sender = socket.socket(socket.AF_INET6 if ":" in "{address}" else 2, socket.SOCK_DGRAM)
        sender.connect(("{address}", 80))
        assert sender.send(b"lost") + sender.send(bytes(9000)) == 9004
        {wait_for(address)}
        assert select.select([decoy, ear, sender], [], [], 0)[0] == []
    """, "--blackhole", pattern, "--attempts", "stop").check()
    assert (result.stdout, result.stderr) == ("timed out\n", "")
    assert sorted((a["protocol"], a["count"], a["ignored"]) for a in result.record["attempts"]) == [
        ("tcp", 1, True), ("udp", 2, True)
    ]
    assert (tcp.connections, udp.datagrams) == ([], [])


def test_a_repeated_syn_is_neither_answered_nor_counted(user_jar):
    result = run(user_jar, wait_for(HOST, seconds=1.3), "--blackhole", HOST).check()
    assert (result.stdout, result.record["attempts"][0]["count"]) == ("timed out\n", 1)


@pytest.mark.parametrize("address", [HOST, HOST6])
def test_a_ping_gets_no_answer(user_jar, address):
    result = user_jar.run("--blackhole", address, "--", "ping", "-nc1", "-W0.2", address).check(1)
    assert "1 packets transmitted, 0 received, 100% packet loss" in result.stdout


@pytest.mark.parametrize("pattern, inside, outside", [
    ("192.0.2.0/28", (HOST, 80), (OTHER_HOST, 80)),
    (f"{HOST}:80", (HOST, 80), (HOST, 81)),
    ("[2001:db8::]/123:80", (HOST6, 80), (OTHER_HOST6, 80)),
    ("0.0.0.0/0", (f"::ffff:{HOST}", 80), (HOST6, 80)),
    ("::/0", (HOST6, 80), (HOST, 80)),
])
def test_it_covers_only_what_it_names(user_jar, pattern, inside, outside):
    code = "".join(wait_for(*target) for target in [inside, ("localhost", 80), outside])
    result = run(user_jar, code, "--blackhole", pattern).check(BLOCKED)
    assert result.stdout.splitlines() == ["timed out", "ECONNREFUSED", "ENETUNREACH"]
    assert [a["ignored"] for a in result.record["attempts"]] == [True, False]


def test_there_can_be_hundreds(user_jar):
    options = [f"--blackhole=[2001:db8::{i:x}]:9" for i in range(400, 0, -1)]
    result = user_jar.run(*options, "--", probe(user_jar), "sendto", HOST6, 9, record=True)
    assert (result.out, targets(result)) == ("sent", [("udp", HOST6, 9)])


@pytest.mark.parametrize("address, tolerated", [(HOST, "TimeoutError"), (HOST6, "OSError")])
def test_the_report_offers_it(user_jar, address, tolerated):
    code = f"""
        with contextlib.suppress({tolerated}):
            socket.create_connection(("{address}", 80), 0.1)
    """
    words = shlex.split(run(user_jar, code).check(BLOCKED).stderr.splitlines()[-2])
    run(user_jar, code, *words[words.index("--blackhole"):]).check()


def test_it_is_not_offered_for_a_name(user_jar):
    result = run(user_jar, "look_up('api.test'); sys.exit(1)").check(BLOCKED)
    assert "blackhole" not in result.stderr


@pytest.mark.parametrize("pattern, cause", [
    ("api.test", "use ignore"), ("*.test", "use ignore"), ("127.0.0.2:9", "loopback"),
    ("::1", "loopback"), ("192.0.2.1/24", "192.0.2.0/24"),
])
def test_what_cannot_swallow_is_refused(user_jar, pattern, cause):
    assert cause in user_jar.sh("true", "--blackhole", pattern).check(125).stderr


@pytest.mark.namespaces_only("the filter seal uses no nftables")
def test_without_nftables_the_run_says_that_it_cannot_work(user_jar):
    result = run(user_jar, wait_for(HOST), "--blackhole", HOST, **without_nftables(user_jar))
    assert result.out == "ENETUNREACH" and "a blackhole refuses at once" in result.stderr
