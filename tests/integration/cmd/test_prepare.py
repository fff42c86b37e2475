"""belljar prepare, the one step outside the jar."""

import signal

import pytest

from harness import wait_until
from harness.processes import in_lab


@pytest.mark.both_seals
def test_prepare_fetches_what_a_stage_then_finds_but_could_not_fetch(jar, lab):
    server = lab.http(body=b"fetched")
    jar.write("belljar.ini", f"""
        [prepare]
        run = curl -sf -H "X-Token: $TOKEN" -o dependency {server.url}
        [stage use]
        run = cat dependency
        [stage fetch]
        run = curl -sf {server.url}
    """)
    jar.run("stage", "use").check(1)
    jar.run("stage", "fetch").check(86)
    assert server.requests == []

    result = jar.run("prepare", env={"TOKEN": "made-up"}, cwd=jar.mkdir("sub")).check()
    assert "outside the jar" in result.stderr
    assert [request.headers["X-Token"] for request in server.requests] == ["made-up"]
    assert jar.run("stage", "use").out == "fetched"


def test_prepare_stops_at_the_first_failure_and_names_its_line(user_jar):
    user_jar.write("belljar.ini", "[prepare]\nrun = echo a\nrun = exit 3\nrun = echo b\n")
    result = user_jar.run("prepare").check(3)
    assert result.stdout == "a\n" and "belljar.ini:3" in result.stderr


def test_prepare_has_its_own_variables_and_not_those_of_the_sandbox(user_jar):
    user_jar.write("belljar.ini", "[sandbox]\nenv=A=1\n[prepare]\nenv=B=2\nrun = echo ${A-0} $B")
    assert user_jar.run("prepare").out == "0 2"


def test_names_choose_the_sections_that_those_stages_need(user_jar):
    user_jar.write("belljar.ini", "[prepare]\nrun = echo all\n" + "".join(
        f"[prepare {name}]\nrun = echo {name}\n[stage {name}]\nrun = true\nneeds = {needs}\n"
        for name, needs in [("a", ""), ("b", "a"), ("c", "")]
    ))
    assert user_jar.run("prepare").out.split() == ["all", "a", "b", "c"]
    assert user_jar.run("prepare", "b").out.split() == ["all", "a", "b"]
    assert user_jar.run("prepare", "nothing").check(125).stdout == ""


def test_nothing_to_prepare_passes_but_no_file_does_not(user_jar):
    assert "belljar init" in user_jar.run("prepare").check(125).stderr
    user_jar.write("belljar.ini", "[stage a]\nrun = true\n")
    assert "nothing to prepare" in user_jar.run("prepare").check().stderr


def test_a_timeout_ends_all_that_prepare_started(user_jar):
    user_jar.write("belljar.ini", "[prepare]\ntimeout = 0.2s\nrun = sleep 60 & sleep 60\n")
    assert "out of time" in user_jar.run("prepare").check(124).stderr
    wait_until(lambda: not in_lab(user_jar.lab))


def test_a_signal_is_passed_on_and_no_further_line_runs(user_jar):
    user_jar.write("belljar.ini", """
        [prepare]
        run = trap 'echo cleaned; exit 0' TERM; (echo up; exec sleep 60) & wait
        run = echo next
    """)
    process = user_jar.start("prepare")
    process.readline()
    process.terminate()
    assert process.finish().check(128 + signal.SIGTERM).stdout == "cleaned\n"
