"""Neither the run's folder nor a process stays, though no namespace takes them along."""

import os
import signal
import subprocess

import pytest

from harness import kernel, wait_until
from harness.hostile import alone, await_orphans, others, small_disk
from harness.processes import children

pytestmark = pytest.mark.filter_only

DAEMONS = "setsid sleep 600 & (setsid sleep 600 &); sleep 600 &"


def start(jar, script="", *options):
    run = jar.start(*options, "--", "sh", "-c", f"{script}\necho up; read x; cat f",
                    stdin=subprocess.PIPE)
    assert run.readline() == "up"
    return run


@pytest.mark.parametrize("script, options, status", [
    ("mkdir -p a/b ~/c; touch a/b/f; chmod 0 a/b a ~/c ~ .. .", [], 0),
    ("mkdir -p $(printf 'd/%.0s' $(seq 200)); mkfifo p; exit 3", [], 3),
    ("cd /; rm -r $OLDPWD ~ $TMPDIR", [], 0),
    ("sleep 600", ["--timeout", "200ms"], 124),
], ids=["closed", "deep", "deleted", "timeout"])
def test_the_folder_goes_whatever_the_command_did(jar, script, options, status):
    jar.sh(script, *options).check(status)
    assert os.listdir(jar.temp) == []


def test_no_link_is_followed_as_it_goes(jar):
    kept = jar.write(jar.elsewhere / "d/f")
    jar.sh(f"ln -s {kept.parent} link", "--read", jar.elsewhere).check()
    assert kept.exists() and os.listdir(jar.temp) == []


def test_only_the_jars_user_can_enter_it(jar):
    jar.write("f")
    run = start(jar)
    [folder] = jar.temp.iterdir()
    assert (folder.stat().st_mode & 0o7777, folder.stat().st_uid) == (0o1700, jar.inner_uid)
    run.finish("\n").check()


def test_it_has_the_same_name_each_time_unless_that_is_taken(jar):
    first = jar.sh("pwd").out
    assert jar.sh("pwd").out == first
    name = jar.temp / os.path.relpath(first, jar.temp).split("/")[0]
    for squat in (lambda: jar.symlink(name, jar.elsewhere)), lambda: jar.mkdir(name):
        name.unlink(missing_ok=True)
        squat()
        assert jar.sh("pwd").out != first
        assert (list(jar.temp.iterdir()), os.listdir(name)) == ([name], [])


@pytest.mark.unsanitized
def test_it_gets_that_name_although_another_run_sweeps_it_at_birth(jar):
    first = jar.sh("pwd").out
    slow_lock = ["strace", "-o", os.devnull, "-e", "inject=flock:delay_enter=1000000:when=1"]
    run = jar.start("--", "pwd", prefix=slow_lock)
    wait_until(lambda: os.listdir(jar.temp) or run.poll() is not None)
    jar.sh("true", cwd=jar.mkdir(jar.elsewhere / "other")).check()
    assert run.finish().out == first


def test_one_jar_cannot_read_the_folder_of_another(jar):
    jar.write("f", "made up")
    run = start(jar)
    [copy] = jar.temp.rglob("f")
    assert jar.outside.sh(f"cat {copy}").out == "made up"
    assert jar.sh(f"cat {copy}").check(1).stdout == ""
    run.finish("\n").check()


@alone
def test_the_next_run_sweeps_a_killed_runs_folder_but_no_other(jar):
    jar.write("f", "whole")
    bystanders = {jar.mkdir(jar.temp / name) for name in ("belljar-notes", "belljar-0123abcd")}
    killed = start(jar, "touch lost")
    os.killpg(killed.pid, signal.SIGKILL)
    killed.finish()
    await_orphans()
    assert len(list(jar.temp.rglob("lost"))) == 1
    live = start(jar)
    assert list(jar.temp.rglob("lost")) == []
    jar.sh("true").check()
    assert live.finish("\n").out == "whole"
    assert set(jar.temp.iterdir()) == bystanders


@pytest.mark.parametrize("tmpdir", ["missing", "in the workspace", "noexec", "a:b"])
def test_a_tmpdir_that_cannot_serve_is_passed_over(user_jar, lab, tmpdir):
    jar = user_jar
    place = (jar.workspace if "workspace" in tmpdir else jar.elsewhere) / tmpdir.replace(" ", "-")
    if tmpdir != "missing":
        jar.mkdir(place)
    if tmpdir == "noexec":
        lab.mount("tmpfs", place, "tmpfs", kernel.MS_NOEXEC)
    assert jar.sh("cp /bin/pwd . && ./pwd", env={"TMPDIR": place}).out.startswith(
        f"{os.path.realpath('/var/tmp')}/belljar-")


def test_a_full_disk_names_tmpdir(jar):
    small_disk(jar, jar.temp)
    message = jar.sh("cat /dev/zero > f").check(1).stderr
    assert "TMPDIR" in message and "tmpfs-size" not in message
    jar.write("large", bytes(range(256)) * 8192)
    result = jar.sh("echo ran").check(125)
    assert "TMPDIR" in result.stderr and "tmpfs-size" not in result.stderr
    assert (result.stdout, os.listdir(jar.temp)) == ("", [])


@alone
def test_no_process_is_left_when_init_is_killed(jar):
    run = start(jar, DAEMONS)
    os.kill(children(run.pid)[0], signal.SIGKILL)
    assert "lost the jar's init" in run.finish().check(125).stderr
    assert (others(), os.listdir(jar.temp)) == ({}, [])


@alone
def test_a_child_that_belljar_inherited_outlives_a_killed_init(jar):
    prefix = ["sh", "-c", 'sleep 600 > /dev/null 2>&1 & exec "$@"', "sh"]
    run = jar.start("--", "sh", "-c", "echo $PPID; exec sleep 600", prefix=prefix)
    init = int(run.readline())
    bystander = children(run.pid)[0]
    os.kill(init, signal.SIGKILL)
    run.finish().check(125)
    assert list(others()) == [bystander]
