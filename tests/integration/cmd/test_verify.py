"""`belljar verify`: real records are accepted, and doctored ones are not."""

import json

import pytest

pytestmark = pytest.mark.sanitized

STAGES = """
    [stage a]
    run = true
    [stage b]
    run = exit ${B:-0}
    [stage c]
    needs = b
    run = true
"""


def verify(jar, record):
    return jar.run("verify", "-", input=record if isinstance(record, str) else json.dumps(record))


def rejection(jar, record):
    result = verify(jar, record).check(1)
    assert result.stdout == ""
    assert result.stderr.startswith("belljar: the record is rejected: ")
    return result.stderr


@pytest.mark.both_seals
@pytest.mark.parametrize("script, options, verdict, status", [
    ("true", [], "passed", 0),
    ("exit 3", [], "failed", 3),
    ("exit 125", [], "failed", 125),
    ("kill -SEGV $$", [], "failed", 139),
    ("kill -40 $$", [], "failed", 168),
    ("getent hosts a.test; exit 0", [], "network-attempt", 86),
    ("getent hosts a.test; sleep 60", ["--attempts", "stop"], "network-attempt", 86),
    ("getent hosts a.test; exit 0", ["--attempts", "warn"], "passed", 0),
    ("getent hosts a.test; exit 0", ["--ignore", "a.test"], "passed", 0),
    ("touch f", ["--fail-on", "dirty"], "dirty", 87),
    ("touch f 'é \n\"'", ["--fail-on", "dirty", "--keep", "*"], "passed", 0),
    ("sleep 60 & exit 0", ["--fail-on", "leak"], "leak", 87),
    ("sleep 60", ["--timeout", "0.2s"], "timeout", 124),
    ("true", ["--read", "/no/such/folder"], "error", 125),
    ("true", ["--no-such-option"], "error", 125),
])
def test_every_kind_of_run_is_worked_out_again(user_jar, script, options, verdict, status):
    record = user_jar.sh(script, *options, record=True).check(status).record
    result = verify(user_jar, record).check(0 if verdict == "passed" else 1)
    assert result.stdout.startswith(f"run: {verdict} (exit status {status})")

    lie = {"verdict": "failed", "exit_code": 1} if status == 0 else {"verdict": "passed",
                                                                     "exit_code": 0}
    for claims in [lie, *({key: value} for key, value in lie.items())]:
        assert "contradicts itself" in rejection(user_jar, {**record, **claims})


@pytest.mark.parametrize("keep, status", [("*.xml", 0), ("old.xml", 87), ("new.xml", 87)])
def test_a_deletion_that_keep_may_excuse(user_jar, keep, status):
    user_jar.write("old.xml")
    run = user_jar.sh("mv old.xml new.xml", "--keep", keep, "--fail-on", "dirty", record=True)
    assert f"(exit status {status})" in verify(user_jar, run.check(status).record).stdout


@pytest.mark.both_seals
def test_an_interrupted_run_and_a_missing_command(user_jar):
    run = user_jar.start("--", "sh", "-c", "echo up; exec sleep 60", record=True)
    assert run.readline() == "up"
    run.terminate()
    assert "interrupted (exit status 143)" in verify(user_jar, run.finish().record).check(1).stdout
    record = user_jar.run("--", "no-such-program", record=True).record
    assert "failed (exit status 127)" in verify(user_jar, record).check(1).stdout


def test_a_run_record_must_be_whole(user_jar):
    record = user_jar.sh("true", record=True).record
    # The first release wrote none of these.
    del record["attempts_unlisted_excused"], record["seal"], record["running"]
    del record["env_missed"]
    verify(user_jar, record).check()
    for key in record:
        without = {k: v for k, v in record.items() if k != key}
        assert f'incomplete: "{key}" is missing' in rejection(user_jar, without)
    assert "incomplete" in rejection(user_jar, json.dumps(record)[:-1])
    assert "incomplete" in rejection(user_jar, "")


@pytest.mark.parametrize("edit, complaint", [
    ({"attempts_unlisted": 1}, "give network-attempt and 86"),
    ({"timed_out": True}, "give timeout and 124"),
    ({"status": {"exit": 1}}, "give failed and 1"),
    ({"status": None}, "give error and 125"),
    ({"status": {"exit": 0, "signal": "SIGKILL"}}, "contradicts itself"),
    ({"status": {"signal": "SIGNAL"}}, "malformed"),
    ({"status": {"exit": 256}}, "malformed"),
    ({"changes": [{"path": "f", "kind": "created"}]}, "contradicts itself"),
    ({"changes": [{"path": "f", "kind": "created"}], "kept": ["g"]}, "not among the changes"),
    ({"changes": [{"path": "f", "kind": "x"}], "changes_not_kept": 1}, "malformed"),
    ({"watched": "nothing"}, "malformed"),
    ({"attempts": [{"protocol": "x", "host": "a", "count": 1, "ignored": True, "waived": False}]},
     "malformed"),
    ({"watched": None}, "contradicts itself"),
    ({"attempts": [7]}, "malformed"),
    ({"exit_code": "0"}, "malformed"),
    ({"rules": {"attempts": "never", "fail_on": []}}, "malformed"),
    ({"format": 2, "status": "of another shape"}, "newer"),
    ({"format": 1.5}, "malformed"),
])
def test_an_edited_run_record(user_jar, edit, complaint):
    record = user_jar.sh("true", record=True).record
    assert complaint in rejection(user_jar, {**record, **edit})


def test_new_fields_and_another_layout_are_fine_but_a_second_verdict_is_not(user_jar):
    record = user_jar.sh("true", record=True).record
    verify(user_jar, json.dumps({**record, "later": {"a": [1e9, "\U0001f514"]}}, indent=2)).check()
    assert "twice" in rejection(user_jar, json.dumps(record)[:-1] + ', "verdict": "failed"}')


@pytest.mark.both_seals
def test_stage_records(user_jar):
    user_jar.write("belljar.ini", STAGES)
    passed = user_jar.run("stage", "--all", record=True).check().record
    failed = user_jar.run("stage", "--all", "--env", "B=4", record=True).check(4).record
    assert verify(user_jar, passed).out.startswith("stages: passed")
    assert "stages: failed (exit status 4)" in verify(user_jar, failed).check(1).stdout

    assert "its stages give 4" in rejection(user_jar, {**failed, "exit_code": 0})
    kept = [stage for stage in failed["stages"] if stage["stage"] != "b"]
    assert "skipped" in rejection(user_jar, {**failed, "exit_code": 0, "stages": kept})
    assert "no stage ran" in rejection(user_jar, {**passed, "stages": []})
    assert "but has stages" in rejection(user_jar, {**passed, "spare_shard": True})
    passed["stages"][0].update(stage="\x1b[2J", attempts_unlisted=3)
    assert "stage \\x1b[2J: contradicts itself" in rejection(user_jar, passed)


def test_an_edited_selftest_record(user_jar):
    record = user_jar.run("selftest", record=True).check().record
    first, *rest = record["checks"]

    def complaint(*checks, **edits):
        return rejection(user_jar, {**record, "checks": checks, **edits})

    assert f"the check {first['name']} is missing" in complaint(*rest)
    assert "twice" in complaint(first, first, *rest)
    assert "newer" in complaint(first, {**first, "name": "later"}, *rest)
    assert "newer" in complaint(first, *rest, format=2)
    for edit in [{"jar": "absent"}, {"jar": None}, {"control": None}, {"result": "skipped"}]:
        assert f"the check {first['name']} says" in complaint({**first, **edit}, *rest)

    leaky = [{**check, "jar": "reached", "result": "skipped"} if check["name"] == "tcp6" else
             {**check, "result": "skipped"} if "6" in check["name"] else check for check in rest]
    no_ipv6 = {**record["conditions"], "ipv6": False}
    assert "the check tcp6 says" in complaint(first, *leaky, conditions=no_ipv6)

    honest = [{**first, "jar": "absent", "result": "failed"}, *rest]
    assert "it says passed and 0" in complaint(*honest)
    assert "it says passed and 0" in complaint(first, *rest, error={"message": "no jar"})
    result = verify(user_jar, {**record, "checks": honest, "verdict": "failed", "exit_code": 1})
    assert result.check(1).stdout.startswith("selftest: failed")


@pytest.mark.parametrize("text", ["[]", "null", "{}", "{} {}", "\0", "<xml/>", "[" * 100])
def test_what_is_no_record(user_jar, text):
    rejection(user_jar, text)


@pytest.mark.parametrize("words", [[], ["a", "b"], ["missing"], ["."], ["/dev/zero"]])
def test_no_file_to_read_is_a_usage_error(user_jar, words):
    assert len(user_jar.run("verify", *words).check(125).stderr.splitlines()) == 2
