"""`proc host`: the jar shares the host's pids, and nothing more than that."""

import ctypes
import errno
import os
import signal
import subprocess

import pytest

from harness import kernel
from harness.hostile import CLONE_NEWPID, Refusal, alone, await_orphans, others, policy
from harness.kernel import call_numbers

HOST_PROC = ["--proc", "host"]
DAEMONS = "setsid sleep 600 & (setsid sleep 600 &); sleep 600 &"
NO_SCOPE = "cannot scope signals"


def landlock_version():
    return ctypes.CDLL(None).syscall(call_numbers()["landlock_create_ruleset"], None, 0, 1)


def sibling(jar, inside):
    """The pid of a process with a secret, an open file and the ids that the command will have."""
    jar.write(jar.elsewhere / "file", "made up")
    script = "echo $$; exec sleep 600"
    how = {"env": {"TOKEN": "made up"}, "stdin": open(jar.elsewhere / "file")}
    with how["stdin"]:
        process = (jar.start(*HOST_PROC, "--env", "TOKEN", "--", "sh", "-c", script, **how)
                   if inside else jar.outside.start("sh", "-c", script, **how))
    return int(process.readline())


@pytest.mark.both_seals
@alone
def test_pids_agree_with_proc_and_with_the_host(jar):
    run = jar.start(*HOST_PROC, "--", "sh", "-c", "echo $$; cat /proc/$$/comm; read x",
                    stdin=subprocess.PIPE)
    pid = int(run.readline())
    assert others()[pid] == run.readline() == "sh"
    run.finish("\n").check()


@pytest.mark.both_seals
@pytest.mark.parametrize("inside", [False, True], ids=["on-the-host", "in-another-jar"])
@alone
def test_another_process_is_listed_but_cannot_be_looked_into(jar, inside):
    pid = sibling(jar, inside)
    script = f"""cd /proc/{pid} && test -r cmdline || exit
        for file in environ mem maps fd/0 cwd/. root/. exe ns/net ns/mnt; do
            true < $file && echo $file
        done 2> /dev/null; :"""
    assert len(jar.outside.sh(script).out.split()) >= 8  # Yama may keep `mem` even from a sibling
    assert jar.sh(script, *HOST_PROC).out == ""


@pytest.mark.both_seals
@alone
def test_no_process_leads_to_the_real_workspace_or_home(jar):
    sibling(jar, inside=False)
    secret = jar.write(jar.home / "secret", "made up")
    script = f"""for p in /proc/[0-9]*; do
            cat $p/root{secret}; true > $p/cwd/$0; ls $p/fd/*/
        done 2> /dev/null; :"""
    assert jar.run(*HOST_PROC, "--", "sh", "-c", script, "escaped").out == ""
    assert not (jar.workspace / "escaped").exists()
    control = f"cat /proc/{sibling(jar, inside=False)}/root{secret}"
    assert jar.outside.sh(control).out == "made up"


@pytest.mark.both_seals
@alone
def test_the_hosts_settings_cannot_be_written(root_jar):
    script = "find /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness -writable"
    assert len(root_jar.outside.sh(script).out.split()) == 2
    assert root_jar.sh(script, *HOST_PROC).out == ""


@alone
def test_the_network_in_proc_is_the_jars(jar, lab):
    lab.add_address("192.0.2.77")
    assert "192.0.2.77" in jar.outside.sh("cat /proc/net/fib_trie").out
    assert "192.0.2.77" not in jar.sh("cat /proc/net/fib_trie", *HOST_PROC).out


@pytest.mark.both_seals
@pytest.mark.parametrize("script, options, status", [
    ("exit 3", [], 3),
    ("kill -KILL $$", [], 137),
    ("wait", ["--timeout", "300ms"], 124),
    ("getent hosts api.test; wait", ["--attempts", "stop"], 86),
], ids=["exit", "crash", "timeout", "attempt"])
@alone
def test_leftovers_die_and_bystanders_live(jar, script, options, status):
    bystander = sibling(jar, inside=False)
    jar.sh(f"{DAEMONS} {script}", *HOST_PROC, *options).check(status)
    assert list(others()) == [bystander]


@pytest.mark.both_seals
@alone
def test_leftovers_that_are_still_forking_die(jar):
    chain = "chain() { [ $1 = 0 ] || { sleep 600 & chain $(($1 - 1)) & }; }; chain 300"
    jar.sh(chain, *HOST_PROC).check()
    assert others() == {}


@pytest.mark.both_seals
@alone
def test_leftovers_that_proc_does_not_list_die(jar, lab):
    """With hidepid, a process that cannot be dumped, such as ssh-agent, is hidden from its user."""
    lab.mount("proc", "/proc", "proc", data=f"hidepid=invisible,gid={os.getegid()}")
    code = """
        import ctypes, os, time
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
        os.fork() or time.sleep(600)
    """
    jar.python(code, *HOST_PROC).check()
    assert others() == {}


@pytest.mark.both_seals
@alone
def test_only_the_commands_own_processes_are_leaks(jar):
    sibling(jar, inside=False)
    script = "sleep 600 & echo $!; until grep -q sleep /proc/$!/comm; do :; done"
    result = jar.sh(script, *HOST_PROC, "--fail-on", "leak", record=True).check(87)
    assert result.record["leaked"] == [{"pid": int(result.stdout), "program": "sleep"}]


@pytest.mark.both_seals
@alone
def test_leftovers_die_when_belljar_is_killed(jar):
    run = jar.start(*HOST_PROC, "--", "sh", "-c", f"{DAEMONS} echo up; wait")
    assert run.readline() == "up"
    run.kill()
    run.finish().check(-signal.SIGKILL)
    await_orphans()


@pytest.mark.both_seals
@alone
def test_the_commands_group_dies_when_belljars_whole_group_is_killed(jar):
    run = jar.start(*HOST_PROC, "--", "sh", "-c", "sleep 600 & echo up; exec sleep 600")
    assert run.readline() == "up"
    os.killpg(run.pid, signal.SIGKILL)
    run.finish().check(-signal.SIGKILL)
    await_orphans()


@pytest.mark.both_seals
@pytest.mark.heavy
@alone
def test_leftovers_die_at_a_timeout_even_if_init_was_stopped(user_jar):
    run = user_jar.start(*HOST_PROC, "--timeout", "3s", "--", "sh", "-c",
                         f"{DAEMONS} echo $PPID; wait")
    os.kill(int(run.readline()), signal.SIGSTOP)
    run.finish().check(124)
    assert others() == {}


@pytest.mark.both_seals
@alone
def test_signals_stay_inside_or_the_record_says_that_they_do_not(jar):
    script = f"kill -0 {sibling(jar, inside=True)}"
    jar.outside.sh(script).check()
    result = jar.sh(script, *HOST_PROC, record=True)
    assert (result.returncode == 0) == (NO_SCOPE in str(result.record["fallbacks"]))
    assert (result.returncode != 0) == (landlock_version() >= 6)


@alone
def test_without_landlock_the_run_goes_on_and_the_record_says_what_is_weaker(jar):
    before = policy(Refusal("landlock_create_ruleset", errno.ENOSYS))
    result = jar.sh("sleep 600 & kill $!", *HOST_PROC, record=True, before=before).check()
    assert NO_SCOPE in str(result.record["fallbacks"])


@pytest.mark.parametrize("inner", ["host", "fresh"])
@alone
def test_jars_nest(jar, inner):
    script = f"{DAEMONS} touch f; echo $BELLJAR; kill $!"
    nested = ["belljar", "--proc", inner, "--", "sh", "-c", script]
    assert jar.run(*HOST_PROC, "--", *nested).out == "2"
    assert others() == {}


@alone
def test_a_proc_of_another_pid_namespace_is_refused(jar):
    """Its pids would name other processes than the ones that belljar signals."""
    def enter():
        kernel.unshare(CLONE_NEWPID)

    prefix = ["sh", "-c", '"$@"; exit', "sh"]
    result = jar.sh("sleep 600 & echo ran", *HOST_PROC, before=enter, prefix=prefix)
    assert result.check(125).stdout == "" and "/proc" in result.stderr
    assert jar.sh("cat /proc/$$/comm; :", before=enter, prefix=prefix).out == "sh"
