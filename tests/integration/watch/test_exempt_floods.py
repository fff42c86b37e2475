"""No number of ignored or waived attempts fails a run, or hides one that is neither."""

import json
import textwrap

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, run, total
from harness.control import CLIENT
from harness.floods import FLOOD, SEND, flood, offenders
from harness.lab import OTHER_HOST

pytestmark = pytest.mark.both_seals

# The pattern; one of many attempts that it covers; and some that it just misses.
FLOODS = {
    "datagrams": (
        "192.0.2.0/28:9", f"send(('{HOST}', 9))",
        [f"send(('{HOST}', 10))", f"send(('{OTHER_HOST}', 9))", f"send(('{HOST6}', 9))"],
    ),
    "many hosts": (
        "[2001:db8::]/100:9", "send((f'2001:db8::{i:x}', 9))",
        ["send(('2001:db8::1000:0', 9))", f"send(('{HOST6}', 10))"],
    ),
    "connects": (HOST, f"abandon(('{HOST}', 80))", [f"abandon(('{OTHER_HOST}', 80))"]),
    "questions": (
        "*.cdn.test", "send(RESOLVER, query(b'h%d' % i, b'CDN', b'test'))",
        ["send(RESOLVER, query(b'cdn', b'test'))", "send(RESOLVER, query(b'a', b'cdn', b'tess'))"],
    ),
    "one name": (
        "api.test", "send(RESOLVER, query(b'api', b'test'))",
        ["send(RESOLVER, query(b'a', b'api', b'test'))", "send(RESOLVER, query(*[b'a'] * 30))"],
    ),
}


@pytest.mark.parametrize("kind", FLOODS)
def test_an_ignored_flood_hides_no_offender(user_jar, kind):
    pattern, each, others = FLOODS[kind]
    result = flood(user_jar, each, others, "--ignore", pattern).check(BLOCKED)
    assert len(offenders(result)) == len(others)
    assert f"{len(others)} non-loopback" in result.stderr


@pytest.mark.parametrize("kind", ["datagrams", "questions"])
def test_a_waived_flood_hides_no_offender(user_jar, kind):
    pattern, each, others = FLOODS[kind]
    assert len(offenders(flood(user_jar, each, others, waiver=pattern))) == len(others)


@pytest.mark.parametrize("kind, options, waiver", [
    ("datagrams", ["--blackhole", HOST], None),
    ("questions", ["--ignore", "*.test"], None),
    ("many hosts", [], "*"),
    ("one name", [], "*"),
])
def test_an_excused_flood_neither_stops_nor_fails_the_run(jar, kind, options, waiver):
    result = flood(jar, FLOODS[kind][1], [], "--attempts", "stop", *options, waiver=waiver).check()
    jar.run("verify", "-", input=json.dumps(result.record)).check()


def test_a_waiver_without_a_label_covers_a_sender_that_is_gone(user_jar):
    result = run(user_jar, CLIENT + textwrap.dedent(f"""
        control = Control()
        control("waive {HOST}")
        for _ in range(300):
            with contextlib.suppress(PermissionError):
                socket.socket(type=socket.SOCK_DGRAM).sendto(b"", ("{HOST}", 9))
    """)).check()
    assert total(result) == 300


def test_the_first_waiver_counts_no_earlier_attempt_again(user_jar):
    result = run(user_jar, CLIENT + SEND + textwrap.dedent(f"""
        control = Control()
        for i in range({FLOOD}):
            send(("{HOST}", 9))
        send(RESOLVER, query(b"api", b"test"))
        control("waive *")
        send(("{HOST}", 10))
    """)).check(BLOCKED)
    assert (total(result), result.record["attempts_unlisted_excused"]) == (FLOOD + 2, 0)


def test_a_waiver_that_has_ended_excuses_no_flood(user_jar):
    result = run(user_jar, CLIENT + SEND + textwrap.dedent(f"""
        control = Control()
        control("waive *")
        control("test next")
        for i in range({FLOOD}):
            send(("{HOST}", 9))
    """)).check(BLOCKED)
    assert (total(result), result.record["attempts_unlisted_excused"]) == (FLOOD, 0)


@pytest.mark.namespaces_only("the list is the same under both seals, and this takes long")
@pytest.mark.heavy
@pytest.mark.parametrize("excuse", ["ignore", "waive", "waive-attempt"])
def test_12000_tests_are_all_listed_for_the_framework(user_jar, excuse):
    options = ["--ignore", "api.test"] if excuse == "ignore" else []
    result = run(user_jar, CLIENT + textwrap.dedent(f"""
        control = Control()
        for i in range(12000):
            control(f"test tests/test_old.py::test_{{i}}")
            if "{excuse}" == "waive":
                control("waive api.test")
            ask(query(b"api", b"test"))
            assert control.take("id") == [(i,)]
            if "{excuse}" == "waive-attempt":
                assert control(f"waive-attempt {{i}}")["ok"]
        assert [a["test"] for a in control("list 11999")["attempts"]] == [
            "tests/test_old.py::test_11999"]
        control("test the last")
        look_up("offender.test")
    """), *options).check(BLOCKED)
    assert result.record["status"] == {"exit": 0}, result.stderr
    assert [(a["host"], a["test"]) for a in offenders(result)] == [("offender.test", "the last")]
    assert len(result.record["attempts"]) == 10000
    assert (result.record["attempts_unlisted"], total(result)) == (0, 12001)


@pytest.mark.namespaces_only("the list is the same under both seals, and this takes long")
@pytest.mark.heavy
def test_one_test_can_waive_20000_hosts(user_jar):
    result = run(user_jar, CLIENT + textwrap.dedent("""
        control = Control()
        control("test many")
        for start in range(0, 20000, 500):
            control.socket.sendall(b"".join(b"waive h%d.test\\n" % (start + i) for i in range(500)))
            assert all(control.reply()["ok"] for _ in range(500))
        for i in range(20000):
            ask(query(b"h%d" % i, b"test"))
    """), "--attempts", "stop").check()
    assert total(result) == 20000
