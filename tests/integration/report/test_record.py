"""The run record, and what belljar finds after a run: changes, leaks, and files to keep."""

import json
import os
import stat

import pytest

from harness.trees import OVERLAY, commit_all, need_overlay, snapshot

pytestmark = pytest.mark.both_seals

LEAK = "sleep 600 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done; echo $!"


def changes(result):
    return {change["path"]: change["kind"] for change in result.record["changes"]}


def test_a_passing_run_has_every_field(jar):
    record = jar.run("--", "sleep", "0.1", record=True).check().record
    expected = {
        "format": 1, "command": ["sleep", "0.1"], "verdict": "passed", "exit_code": 0,
        "status": {"exit": 0}, "attempts": [], "attempts_unlisted": 0, "changes": [], "leaked": [],
        "seal": jar.seal,
    }
    assert {name: record[name] for name in expected} == expected
    assert record["seconds"] >= 0.1
    assert sorted(record["env"]) == sorted(
        line.split("=")[0] for line in jar.run("--", "env").out.splitlines()
    )


@pytest.mark.parametrize("args, verdict, code, status", [
    (["--", "false"], "failed", 1, {"exit": 1}),
    (["--", "sh", "-c", "exit 125"], "failed", 125, {"exit": 125}),
    (["--", "sh", "-c", "kill -SEGV $$"], "failed", 139, {"signal": "SIGSEGV"}),
    (["--read", "missing", "--", "true"], "error", 125, None),
    (["--timeout", "soon", "--", "true"], "error", 125, None),
    (["--no-such-option", "--", "true"], "error", 125, None),
])
def test_there_is_a_record_however_the_run_ends(jar, args, verdict, code, status):
    record = jar.run(*args, record=True).check(code).record
    assert (record["verdict"], record["exit_code"], record["status"]) == (verdict, code, status)


def test_a_missing_command_is_recorded(jar):
    assert jar.run("--", "missing", record=True).check(127).record["exit_code"] == 127


def test_the_record_holds_no_value_and_no_childs_argument(jar):
    jar.write("script", LEAK.replace("600", "600 0.31415"))
    result = jar.run("--env", "A=made-up", "--", "sh", "script", record=True).check()
    assert result.record["leaked"]
    assert "made-up" not in json.dumps(result.record)
    assert "0.31415" not in json.dumps(result.record["leaked"])


def test_any_text_stays_text_in_the_record(jar):
    name = 'a"\\\n\x1bé'
    result = jar.run("--", "touch", name, "\udcff", record=True).check()
    assert result.record["command"][1] == name
    assert changes(result) == {name: "created", "\\xff": "created"}


def test_the_record_appears_only_when_it_is_whole(jar):
    path = jar.write(jar.elsewhere / "r.json", "old")
    run = jar.start("--record", path, "--", "sh", "-c", "echo up; read line", stdin=-1)
    assert run.readline() == "up"
    assert snapshot(jar.elsewhere) == {}
    run.finish("\n").check()
    assert json.loads(path.read_text())["verdict"] == "passed"
    assert list(snapshot(jar.elsewhere)) == ["r.json"]


@pytest.mark.parametrize("words", [
    ["--record", "new/r.json", "--", "sh", "-c", "echo up; read line"],
    ["stage", "--record", "new/r.json", "--junit", "other/deep/r.xml", "a"],
])
def test_no_earlier_result_stands_for_a_run_that_was_killed(jar, words):
    jar.write("belljar.ini", "[stage a]\nrun = echo up; read line\n")
    paths = [jar.workspace / word for word in words if "/r." in word]
    jar.run(*words, input="\n").check()
    assert all(path.exists() for path in paths)
    jar.run("verify", paths[0]).check()
    run = jar.start(*words, stdin=-1)
    assert run.readline() == "up"
    run.kill()
    run.finish()
    assert not any(path.exists() for path in paths)
    assert jar.run("verify", paths[0]).returncode != 0


def test_a_record_that_is_a_mount_point_is_emptied_and_written(jar, lab):
    path = jar.write(jar.elsewhere / "r.json")
    lab.bind(jar.write(jar.elsewhere / "volume", "old" * 9999), path)
    jar.run("--record", path, "--", "true").check()
    assert json.loads(path.read_text())["verdict"] == "passed"


def test_the_command_cannot_redirect_the_record(jar):
    victim = jar.write(jar.elsewhere / "r.json", "safe")
    jar.mkdir("out/sub")
    script = f"ln -s {victim} out/sub/r.json; mv out/sub out/moved; ln -s {jar.elsewhere} out/sub"
    jar.sh(script, "--write", "out", "--record", "out/sub/r.json")
    assert victim.read_text() == "safe"


def test_the_record_may_go_to_a_stream(jar):
    assert json.loads(jar.run("--record", "/dev/stdout", "--", "true").out)["verdict"] == "passed"


def test_changes_are_listed(jar, mode):
    for name in ["edit", "same-size", "gone", "mode", "moved", "d/gone", "again/old", "untouched"]:
        jar.write(name, "old")
    script = """echo longer > edit; printf new > same-size; rm gone; chmod +x mode; mv moved there
        rm -r d again; mkdir -p again new/deep; touch new/deep/f brief; rm brief; ln -s x link"""
    found = changes(jar.sh(script, *mode, record=True).check())
    for folder in ["d", "again", "new", "new/deep"]:
        found.pop(folder, None)
    found.pop("d/gone", None)  # may be implied by its folder
    assert found == {
        "edit": "modified", "same-size": "modified", "mode": "modified", "gone": "deleted",
        "moved": "deleted", "again/old": "deleted", "there": "created", "new/deep/f": "created",
        "link": "created",
    }


@pytest.mark.namespaces_only("it has no overlay")
def test_both_modes_list_the_same_changes(jar):
    need_overlay()
    jar.write("d/e/f")
    jar.write("g")
    script = "rm -r d g; mkdir -p g/h empty; touch g/h/i"
    overlay, copy = (
        changes(jar.sh(script, "--workspace-mode", mode, record=True))
        for mode in ["overlay", "copy"]
    )
    assert overlay == copy
    assert "deleted" in (overlay.get("d"), overlay.get("d/e/f"))


def test_a_file_with_its_old_content_is_not_dirty(jar, mode):
    jar.write("f", "same")
    commit_all(jar)
    script = "cat f; touch f; : >> f; printf same > f; touch /tmp/f ~/f out/f; git status -s"
    jar.sh(script, *mode, "--write", "out", "--fail-on", "dirty").check(0)


def test_fail_on_dirty_names_the_file(jar, mode):
    jar.sh("touch stray", *mode).check(0)
    result = jar.sh("touch stray", *mode, "--fail-on", "dirty", record=True).check(87)
    assert result.record["verdict"] == "dirty"
    assert "stray" in result.stderr


def test_a_kept_file_is_not_dirt(jar):
    jar.sh("touch report.xml", "--keep", "*.xml", "--fail-on", "dirty").check(0)


def test_leaked_processes_are_recorded(jar):
    result = jar.sh(LEAK, record=True)
    assert result.record["leaked"] == [{"pid": int(result.out), "program": "sleep"}]
    assert result.record["verdict"] == "passed"


def test_fail_on_leak_names_the_program(jar):
    result = jar.sh(LEAK, "--fail-on", "leak", record=True).check(87)
    assert result.record["verdict"] == "leak"
    assert "sleep" in result.stderr


def test_a_child_that_has_ended_is_no_leak(jar):
    code = "import os; os.fork() and os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)"
    jar.python(code, "--fail-on", "leak").check(0)


def test_a_failure_or_a_timeout_outranks_a_finding(jar):
    options = ["--fail-on", "dirty", "--fail-on", "leak"]
    jar.sh(f"touch f; {LEAK}; exit 3", *options).check(3)
    jar.sh("touch f; sleep 600", *options, "--timeout", "300ms").check(124)


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("mode", [OVERLAY, "copy", "empty"])
def test_keep_copies_matches_out_whether_the_run_passes_or_fails(jar, mode, status):
    jar.write("old.xml", "old")
    script = f"""mkdir -p cov/html deep/er
        echo new | tee old.xml a.xml cov/html/i deep/er/b.log c.txt
        chmod 750 a.xml; exit {status}"""
    options = ["--keep", "*.xml", "--keep", "cov", "--keep", "**/*.log", "--workspace-mode", mode]
    jar.sh(script, *options).check(status)
    after = snapshot(jar.workspace)
    assert {name for name, entry in after.items() if entry[4] == b"new\n"} == (
        {"old.xml", "a.xml", "cov/html/i", "deep/er/b.log"}
    )
    assert "c.txt" not in after
    assert after["a.xml"][0] & 0o777 == 0o750
    assert {entry[1:3] for entry in after.values()} == {(jar.uid, jar.gid)}


def test_keep_works_after_a_timeout_or_a_signal(jar):
    jar.sh("touch a; sleep 600", "--keep", "a", "--timeout", "2s").check(124)
    run = jar.start("--keep", "b", "--", "sh", "-c", "touch b; echo up; exec sleep 600")
    assert run.readline() == "up"
    run.terminate()
    run.finish().check(143)
    assert sorted(snapshot(jar.workspace)) == ["a", "b"]


def test_keep_starts_from_the_current_folder(jar):
    jar.write("sub/f")
    commit_all(jar)
    jar.sh("touch r.xml ../r.xml", "--keep", "*.xml", cwd="sub").check()
    assert list(jar.workspace.rglob("*.xml")) == [jar.workspace / "sub/r.xml"]


def test_keep_deletes_nothing_and_spares_what_is_hidden(jar, mode):
    jar.write("out/a", "old")
    jar.write("out/.env", "made up")
    before = snapshot(jar.workspace / "out")
    jar.sh("rm out/a", "--keep", "out", "--hide", "out/.env", *mode).check()
    assert snapshot(jar.workspace / "out") == before


def test_keep_reads_through_no_link_that_the_command_made(jar, mode):
    secret = jar.write(jar.home / "private/key", "made up")
    script = f"ln -s {secret} a; ln -s {secret.parent} b; mkfifo c"
    jar.sh(script, "--keep", "*", "--keep", "b/key", *mode)
    assert b"made up" not in [entry[4] for entry in snapshot(jar.workspace).values()]


def test_keep_writes_through_no_link_of_the_host(jar, mode):
    victim = jar.write(jar.elsewhere / "f", "safe")
    jar.symlink("folder", jar.elsewhere)
    jar.symlink("file", victim)
    os.link(victim, jar.workspace / "hard")
    jar.sh("rm folder file; mkdir folder; echo x | tee folder/f file hard", "--keep", "*", *mode)
    assert victim.read_text() == "safe"


def test_keep_drops_set_id_bits(jar):
    jar.sh("cp /bin/sh s && chmod 6755 s && test -u s", "--keep", "s").check()
    assert stat.S_IMODE((jar.workspace / "s").stat().st_mode) == 0o755


def test_keep_takes_a_file_that_the_command_made_unreadable(jar, mode):
    jar.sh("mkdir d; echo x > d/f; chmod 0 d/f d", "--keep", "d", *mode).check()
    for path in ["d", "d/f"]:
        (jar.workspace / path).chmod(0o700)
    assert (jar.workspace / "d/f").read_text() == "x\n"


@pytest.mark.parametrize("argument", ["junit.xml", "--junitxml=junit.xml"])
def test_a_discarded_report_gets_a_hint(jar, argument):
    command = ["--", "sh", "-c", "echo x > junit.xml", "sh", argument]
    assert "--keep junit.xml" in jar.run(*command).check().stderr
    assert jar.run("--quiet", *command).check().stderr == ""
    assert jar.run("--keep", "junit.xml", *command).check().stderr == ""


def test_a_full_disk_fails_keep_and_spares_the_old_file(jar, lab):
    lab.mount("tmpfs", jar.workspace, "tmpfs", data="size=64k")
    old = jar.write(jar.own(".") / "f", "old")
    assert "No space" in jar.sh("head -c 1M /dev/zero > f", "--keep", "f").check(125).stderr
    assert list(snapshot(jar.workspace)) == ["f"]
    assert old.read_text() == "old"


def test_every_one_of_very_many_changes_is_listed_or_counted(user_jar):
    record = user_jar.python("for n in range(30000): open(str(n), 'w')", record=True).check().record
    assert len(record["changes"]) + record["changes_unlisted"] == 30000


def test_a_very_deep_tree_is_dirt_like_any_other(user_jar):
    code = "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')\nopen('f', 'w')"
    user_jar.python(code, "--fail-on", "dirty").check(87)
