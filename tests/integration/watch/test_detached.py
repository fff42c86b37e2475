"""A runner of belljar-control(7) that is detached needs no open connection."""

import pytest

from harness.control import listed, run

pytestmark = pytest.mark.both_seals


def test_its_label_and_patterns_hold_between_connections(jar):
    result = run(jar, """
        def look_up(host):
            subprocess.run(["getent", "ahostsv4", host])

        def resumed():
            control = Control(greet=False)
            look_up("before-resume.test")
            assert control(f"resume {os.getpid()}")["ok"]
            return control

        def close(control):
            control.socket.shutdown(socket.SHUT_WR)
            assert not control.replies.read()

        control = Control()
        assert control("detach") == {"ok": True, "runner": os.getpid()}
        control("test one"), control("waive waived.test")
        close(control)
        look_up("waived.test")

        control = resumed()
        assert control.take("host") == [("waived.test",), ("before-resume.test",)]
        assert control("leave")["ok"]
        close(control)
        look_up("after.test")
        assert not Control(greet=False)(f"resume {os.getpid()}")["ok"]
    """)
    assert listed(result, "host", "test", "waived") == [
        ("waived.test", "one", True), ("before-resume.test", "one", False),
        ("after.test", None, False)]


def test_it_ends_with_its_process(user_jar):
    run(user_jar, """
        child = os.fork()
        if not child:
            os._exit(Control()("detach")["runner"] != os.getpid())
        assert os.wait()[1] == 0
        Control()
        assert not Control(greet=False)(f"resume {child}")["ok"]
    """, status=0)


def test_resume_needs_a_detached_runner_and_comes_first(user_jar):
    run(user_jar, """
        control, me = Control(), os.getpid()
        for request in f"resume {me}", "resume", "resume x", "resume -1", "detach 1", "leave 1":
            assert not Control(greet=False)(request)["ok"]
        control("detach")
        assert "first request" in Control()(f"resume {me}")["error"]
    """, status=0)
