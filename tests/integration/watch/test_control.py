"""The control socket of belljar-control(7)."""

import pytest

from harness import HOST
from harness.control import listed, run

pytestmark = [pytest.mark.sanitized, pytest.mark.both_seals]


def test_hello_tells_the_settings(jar):
    run(jar, """
        assert Control()("hello") == {
            "ok": True, "protocol": 1, "attempts": "warn", "waivers": False, "watched": "all"}
    """, "--attempts", "warn", "--waivers", "no", status=0)


def test_each_attempt_keeps_its_test_in_record_and_report(jar):
    result = run(jar, """
        look_up("early.test")
        control = Control()
        for label in "a.py::one", "a.py::two[é x]":
            control("test " + label)
            look_up("api.test")
            look_up("api.test")
            assert control.take("host", "count", "test") == [("api.test", 2, label)]
            look_up("api.test")
            assert control.take("count") == [(1,)]
            assert control.take() == []
        control("test")
        look_up("late.test")
        assert [a["id"] for a in control("list 1")["attempts"]] == [1, 2, 3]
    """)
    assert listed(result, "host", "count", "test") == [
        ("early.test", 1, None), ("api.test", 3, "a.py::one"),
        ("api.test", 3, "a.py::two[é x]"), ("late.test", 1, None),
    ]
    assert "in a.py::one\n" in result.stderr and "in a.py::two[é x]\n" in result.stderr


def test_a_datagram_never_slips_into_the_next_test(user_jar):
    result = run(user_jar, f"""
        control = Control()
        for port in range(1, 501):
            control(f"test {{port}}")
            with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.sendto(b"", ("{HOST}", port))
    """)
    assert listed(result, "port", "test") == [(port, str(port)) for port in range(1, 501)]


def test_the_worker_whose_child_made_the_attempt_gets_it(jar):
    run(jar, """
        control = Control()
        control("test controller")
        innocent = worker("innocent")
        guilty = worker("guilty", lambda: os.system("env -i getent hosts api.test"))
        assert guilty() == [["api.test", "guilty", []]]
        assert innocent() == [] and control.take() == []
    """)


@pytest.mark.parametrize("launcher, expected", [
    ("env", [[["api.test", "guilty", []]], []]),
    ("env -i", [[["api.test", None, ["other", "guilty"]]]] * 2),
])
def test_a_daemon_is_traced_by_its_environment_or_else_blames_nobody(jar, launcher, expected):
    result = run(jar, f"""
        def start_daemon():
            daemon = subprocess.Popen(
                "{launcher} setsid -f sh -c 'read go; getent hosts api.test'",
                shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            daemon.wait()
            daemon.communicate(b"go\\n")
        other, guilty = worker("other"), worker("guilty", start_daemon)
        assert [guilty(), other()] == {expected!r}
    """)
    assert ("in one of other, guilty" in result.stderr) == (launcher == "env -i")


def test_a_process_that_is_older_than_the_runner_is_not_its_business(jar):
    run(jar, """
        runner = worker("innocent")
        look_up("api.test")
        assert runner() == []
    """)


def test_a_process_left_by_an_earlier_test_says_so(jar):
    run(jar, """
        control = Control()
        control("test first")
        left = subprocess.Popen(
            "read go; getent hosts left.test", shell=True, stdin=subprocess.PIPE)
        control("test second")
        control("test third")
        left.communicate(b"go\\n")
        os.system("getent hosts own.test")
        assert control.take("host", "started_in") == [("left.test", "first"), ("own.test", None)]
    """)


@pytest.mark.parametrize("mode", ["fail", "stop"])
def test_a_waived_attempt_is_blocked_and_kept_but_fails_nothing(jar, mode):
    result = run(jar, f"""
        control = Control()
        control("test probing")
        assert control("waive *.test")["ok"] and control("waive 192.0.2.0/24:80")["ok"]
        assert not look_up("api.test") and connect("{HOST}", 80) == "ENETUNREACH"
    """, "--attempts", mode, status=0)
    assert listed(result, "waived", "ignored", "test") == [(True, False, "probing")] * 2
    assert "api.test" in result.stderr and "in probing" in result.stderr


def test_a_waiver_ends_with_its_test_and_serves_no_other_worker(jar):
    result = run(jar, """
        other = worker("other", lambda: look_up("api.test"))
        control = Control()
        control("test first")
        control("waive *")
        look_up("api.test")
        other()
        control("test second")
        look_up("api.test")
    """)
    assert listed(result, "test", "waived") == [
        ("first", True), ("other", False), ("second", False),
    ]


def test_an_entry_can_be_waived_afterwards_but_not_its_repeats(jar):
    result = run(jar, """
        control = Control()
        look_up("api.test")
        assert control("waive-attempt %d" % control.take("id")[0])["ok"]
        look_up("api.test")
    """)
    assert listed(result, "count", "waived") == [(1, True), (1, False)]


def test_waivers_no_refuses_both_kinds(jar):
    result = run(jar, """
        control = Control()
        assert "waivers no" in control("waive *")["error"]
        look_up("api.test")
        assert "waivers no" in control("waive-attempt 0")["error"]
    """, "--waivers", "no")
    assert listed(result, "waived") == [(False,)]


def test_malformed_requests_are_refused_and_change_nothing(user_jar):
    result = run(user_jar, r"""
        control = Control()
        control("test kept")
        for request in ("", " ", "erase 0", "TAKE", "take 1", "waive", "waive a b", "list -1",
                        "waive-attempt 0", "test a\0b", "test " + "x" * 4091,
                        "test " + "x" * 10**6):
            reply = control(request)
            assert reply["ok"] is False and reply["error"], request
        look_up("api.test")
    """)
    assert listed(result, "test", "waived") == [("kept", False)]


def test_no_client_can_stall_the_others(user_jar):
    run(user_jar, """
        control, deaf, halting = Control(), Control(), Control()
        halting.socket.sendall(b"tes")
        deaf.socket.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            for _ in range(10000):
                deaf.socket.sendall(b"hello\\n" * 1000)
        crowd = [Control(greet=False) for _ in range(510)]
        assert "too many" in crowd[-1].reply()["error"]
        assert crowd[-2]("hello")["ok"] and control("hello")["ok"]
    """, status=0)


def test_thousands_of_offending_tests_all_fit(user_jar):
    result = run(user_jar, f"""
        control = Control()
        for i in range(6000):
            control(f"test tests/integration/test_an_old_module.py::TestOld::test_number_{{i}}")
            connect("{HOST}", 443)
        for request in (lambda: "take"), (lambda: f"list {{len(seen)}}"):
            seen, more = [], True
            while more:
                reply = control(request())
                seen += [a["id"] for a in reply["attempts"]]
                more = reply["more"]
            assert seen == list(range(6000))
    """)
    assert (len(result.record["attempts"]), result.record["attempts_unlisted"]) == (6000, 0)
    assert "and 5995 more tests" in result.stderr
