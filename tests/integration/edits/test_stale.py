"""A jar that outlives an edit on the host says so."""

import time

import pytest

from harness import processes

pytestmark = pytest.mark.both_seals

NOTICE = "changed on the host"
SILENCE = 1  # longer than belljar waits before it looks, and before it speaks
WAITS = ["--", "sh", "-c", "echo up; read line"]


def finish(terminal):
    time.sleep(SILENCE)
    terminal.send("\n")
    assert terminal.wait() == 0
    return terminal.output


@pytest.mark.parametrize("delay", [0, SILENCE], ids=["at-once", "later"])
def test_it_is_said_once_with_what_to_do(jar, delay):
    jar.write("src/a", "1")
    terminal = jar.terminal(*WAITS)
    terminal.expect("up")
    time.sleep(delay + 0.02)
    jar.write("src/a", "2")
    terminal.expect(f"src/a {NOTICE}.*pass --watch.*--write \\. "
                    + ("to share" if jar.has_mounts else "may give a copy"))
    jar.write("src/b")
    assert finish(terminal).count(NOTICE) == 1
    assert processes.in_lab(jar.lab) == []


def test_parallel_stages_say_it_once_between_them(user_jar):
    user_jar.write("belljar.ini", "[stage a]\nrun = echo up; sleep 99\n[stage b]\nrun = sleep 99")
    terminal = user_jar.terminal("stage", "--all", "--jobs", "2")
    terminal.expect("up")
    time.sleep(0.02)
    user_jar.write("f")
    terminal.expect(NOTICE)
    terminal.send("\x03")
    terminal.wait()
    assert terminal.output.count(NOTICE) == 1


def test_ignored_files_and_the_runs_own_output_are_no_edits(user_jar):
    user_jar.write(".gitignore", "*.o")
    line = f"{user_jar.belljar} --write out -- sh -c 'touch out/f; echo up; read line' | tee log"
    terminal = user_jar.outside.terminal("sh", "-c", line)
    terminal.expect("up")
    user_jar.write("a.o")
    assert NOTICE not in finish(terminal)


@pytest.mark.parametrize("has_git", [False, True])
def test_a_written_workspace_is_stale_only_where_it_is_a_copy(user_jar, has_git):
    user_jar.outside.sh("git init -q" if has_git else "true").check()
    is_copy = has_git and not user_jar.has_mounts
    terminal = user_jar.terminal("--write", ".", *WAITS)
    terminal.expect("up")
    time.sleep(0.02)
    user_jar.write("f")
    if is_copy:
        terminal.expect(NOTICE)
    assert (NOTICE in finish(terminal)) == is_copy


def test_what_is_written_back_is_no_edit(user_jar):
    user_jar.outside.sh("git init -q").check()
    terminal = user_jar.terminal("--write", ".", "--", "sh", "-c", "touch $(seq 500); read line")
    assert NOTICE not in finish(terminal)


def test_nothing_is_said_without_a_terminal(user_jar):
    run = user_jar.start(*WAITS, stdin=-1)
    assert run.readline() == "up"
    user_jar.write("f")
    time.sleep(SILENCE)
    assert run.finish("\n").check().stderr == ""


@pytest.mark.parametrize("options, says", [([], True), (["--write", "."], False)])
def test_a_shell_says_first_that_edits_are_thrown_away(jar, options, says):
    result = jar.run("shell", *options, input="echo typed >&2").check()
    assert result.stderr.splitlines() == says * [
        "belljar: edits in this shell are thrown away when it ends; "
        "to keep them all, pass --write ."] + ["typed"]
