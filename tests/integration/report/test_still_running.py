"""A timeout names the processes that it has met at work."""

import re

import pytest

pytestmark = pytest.mark.both_seals


def test_a_timeout_names_each_program_that_was_still_running(jar):
    script = "true & for n in $(seq 12); do sleep 99 & done; tail -f /dev/null; :"
    result = jar.sh(script, "--timeout", "2", "--quiet", record=True).check(124)
    assert re.sub(r"pid \d+", "pid N", result.stderr).splitlines()[1] == (
        "belljar: still running then: sh (pid N), sleep (pid N and 11 more), tail (pid N)")
    assert [each["program"] for each in result.record["running"]] == ["sh", *["sleep"] * 12, "tail"]


@pytest.mark.namespaces_only("it runs outside")
def test_prepare_names_them_too(user_jar):
    user_jar.write("belljar.ini", "[prepare]\nrun = sleep 99; :\ntimeout = 1")
    assert re.search(r"running then: .*sleep \(pid", user_jar.run("prepare").check(124).stderr)


def test_junit_names_them_too(user_jar):
    user_jar.write("belljar.ini", "[stage a]\nrun = sleep 99\ntimeout = 1")
    user_jar.run("stage", "a", "--junit", "junit.xml").check(124)
    assert "still running: sleep (pid" in (user_jar.workspace / "junit.xml").read_text()
