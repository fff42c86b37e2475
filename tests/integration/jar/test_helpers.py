"""The processes that outlive the command: one that works finishes, and one that idles is named."""

import os
import signal
import socket
import time

import pytest

from harness import processes
from harness.hostile import FRESH_PROC

pytestmark = pytest.mark.both_seals

LINES = "".join(f"{number}\n" for number in range(1, 20001))  # between one pipeful and two
SPIN = "while :; do :; done"
WORK = "python3 -c 'import time\nwhile time.process_time() < 0.4: pass\nprint(\"done\")'"
# Its helper speaks once the command is gone, and never ends.
ENDLESS = f"trap '' INT; echo > >(while kill -0 $$ 2> /dev/null; do :; done; echo alone; {SPIN})"
# Runs a program as a container's default policy would.
WITHOUT_GETFD = """
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
               prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }) ||
               execv(argv[1], argv + 1);
    }"""
PROC = pytest.mark.parametrize("proc", [FRESH_PROC, "host"])


def bash(script, *options):
    return (*options, "--", "bash", "-c", script)


def leaked(result):
    return [leak["program"] for leak in result.record["leaked"]]


def read_slowly(fd):
    """Takes nothing for longer than any idle process is spared."""
    time.sleep(1.2)
    with open(fd, "rb") as file:
        return file.read().decode()


@PROC
def test_a_pipeline_behind_the_command_finishes(jar, proc):
    result = jar.run(*bash("seq 1500000 > >(sort -n | tail -1)", "--proc", proc))
    assert (result.out, result.stderr) == ("1500000", "")


@pytest.mark.parametrize("helper", [
    "sleep 0.7; cat",
    "while read line; do sleep 0.15; echo $line; done",
    "python3 -uc 'import sys, time\nfor line in sys.stdin: time.sleep(0.15); print(end=line)'",
], ids=["late", "slow", "buffering"])
def test_a_filter_may_pause(user_jar, helper):
    result = user_jar.run(*bash(f"seq 4 > >({helper})"))
    assert (result.out.split(), result.stderr) == (list("1234"), "")


@pytest.mark.parametrize("kind", ["pipe", "socket", "fifo"])
def test_tee_waits_for_a_slow_reader(jar, kind):
    lines = LINES
    if kind == "pipe":
        reader, writer = os.pipe()
    elif kind == "socket":
        ends = socket.socketpair()
        ends[1].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 30000)
        reader, writer = (end.detach() for end in ends)
    else:  # root's relay is one more pipe to fill
        lines *= 2 if jar.is_root else 1
        os.mkfifo(jar.elsewhere / "fifo")
        reader = os.open(jar.elsewhere / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        writer = os.open(jar.elsewhere / "fifo", os.O_WRONLY)
        os.set_blocking(reader, True)
    jar.write("lines", lines := lines[:180000])
    run = jar.start(*bash("exec > >(tee /tmp/log); cat lines"), stdout=writer)
    os.close(writer)
    assert read_slowly(reader) == lines
    assert run.finish().check().stderr == ""


def test_pipes_are_judged_in_a_container_too(jar):
    how = {"prefix": [jar.compile(WITHOUT_GETFD)]}
    assert jar.run(*bash("echo late > >(sleep 0.7; cat)"), **how).out == "late"
    run = jar.start(*bash("seq 20000 &"), **how)
    assert read_slowly(os.dup(run.stdout.fileno())) == LINES
    assert run.finish().check().stderr == ""


def test_a_helper_finishes_beside_a_daemon_that_holds_its_input(jar):
    reader, writer = os.pipe()
    script = "exec > >(tee /tmp/log); sleep 600 & seq 20000"
    run = jar.start(*bash(script), stdout=writer, record=True)
    os.close(writer)
    assert read_slowly(reader) == LINES
    assert "sleep" in leaked(run.finish().check())


def test_a_filter_is_as_slow_over_its_last_line_as_over_the_others(user_jar):
    result = user_jar.run(*bash("seq 2 > >(while read line; do sleep 0.8; echo $line; done)"))
    assert (result.out.split(), result.stderr) == (["1", "2"], "")


@PROC
@pytest.mark.parametrize("helper", ["sort", "sed s/x/y/ | cat"])
def test_what_a_helper_holds_back_for_a_daemons_sake_is_not_lost(jar, proc, helper):
    result = jar.run(*bash(f"exec > >({helper}); sleep 600 & seq 3", "--proc", proc), record=True)
    assert (result.out.split(), leaked(result)) == (list("123"), ["sleep"])


def test_a_job_in_the_background_finishes_and_its_file_is_kept(jar):
    result = jar.sh(f"{WORK} > out 2>&1 &", "--keep", "out").check()
    assert ((jar.workspace / "out").read_text(), result.stderr) == ("done\n", "")


def test_work_on_a_second_thread_counts(user_jar):
    user_jar.write("job.py", """
        import threading, time
        def work():
            while time.process_time() < 0.4: pass
            print("done")
        threading.Thread(target=work).start()
    """)
    assert user_jar.sh("python3 job.py &").out == "done"


@PROC
@pytest.mark.parametrize("daemon, name", [
    ("sleep 600", "sleep"),
    ("python3 -c 'import time\nwhile True: time.sleep(0.01)'", "python3"),
], ids=["asleep", "polling"])
def test_an_idle_process_is_killed_and_named(jar, proc, daemon, name):
    """Were it waited for, the timeout would fail the run."""
    result = jar.sh(f"{daemon} &", "--proc", proc, "--timeout", "20s", record=True).check()
    assert leaked(result) == [name] and processes.in_lab(jar.lab) == []
    [line] = result.stderr.splitlines()
    assert f"killed 1 process that the command left running ({name})" in line


@pytest.mark.parametrize("stdin", ["PIPE", "DEVNULL"])
def test_a_server_that_keeps_logging_is_neither_a_filter_nor_at_work(jar, stdin):
    jar.write("server.py", """
        import socket, sys, time
        listener = socket.create_server(("127.0.0.1", 0))
        print("up", flush=True)
        while True:
            print("alive", file=sys.stderr)
            time.sleep(0.04)
    """)
    result = jar.python(f"""
        from subprocess import *
        Popen(["python3", "server.py"], stdin={stdin}, stdout=PIPE).stdout.readline()
    """, "--timeout", "20s", record=True).check()
    assert leaked(result) == ["python3"] and result.stderr.count("alive") < 125


def test_quiet_leaves_the_names_out(user_jar):
    assert user_jar.sh("sleep 600 &", "--quiet").check().stderr == ""


def test_an_idle_process_does_not_run_into_the_timeout(user_jar):
    user_jar.sh("sleep 600 & sleep 0.5", "--timeout", "1200ms", "--fail-on", "leak").check(87)


@pytest.mark.parametrize("script", [f"{SPIN} &", f"echo > >({SPIN})"], ids=["job", "filter"])
def test_the_timeout_ends_the_wait_and_the_run_does_not_pass(jar, script):
    result = jar.run(*bash(script, "--timeout", "1s"), record=True).check(124)
    assert leaked(result) == ["bash"] and "still working" in result.stderr


def test_a_failed_command_keeps_its_status(user_jar):
    user_jar.sh(f"{SPIN} & exit 3", "--timeout", "1s").check(3)


@PROC
def test_a_signal_ends_the_wait(jar, proc):
    run = jar.start(*bash(ENDLESS, "--proc", proc, "--timeout", "10m"))
    assert run.readline() == "alone"
    run.terminate()
    assert "(bash)" in run.finish().check(143).stderr
    assert processes.in_lab(jar.lab) == []


def test_ctrl_c_ends_the_wait(user_jar):
    terminal = user_jar.terminal(*bash(ENDLESS, "--timeout", "10m"))
    terminal.expect("alone")
    terminal.send("\x03")
    assert terminal.wait() == -signal.SIGINT


def test_with_fail_on_leak_a_busy_daemon_is_a_leak_and_a_filter_is_none(jar):
    options = ["--fail-on", "leak", "--timeout", "10m"]
    jar.sh(f"{SPIN} &", *options).check(87)
    assert jar.run(*bash("echo late > >(sleep 1.3; cat)", *options)).out == "late"


def test_output_left_in_roots_relay_is_no_pass(root_jar):
    os.mkfifo(root_jar.elsewhere / "fifo")
    with open(root_jar.elsewhere / "fifo", "r+b", buffering=0) as fifo:
        result = root_jar.run("--timeout", "1s", "--", "seq", "20000", stdout=fifo).check(124)
    assert "output is lost" in result.stderr


@pytest.mark.namespaces_only("it takes half a minute, and no seal has a part in it")
@pytest.mark.heavy
def test_without_a_timeout_endless_work_does_not_hold_the_run_for_ever(user_jar):
    reader, unread = os.pipe()
    runs = [
        user_jar.start(*bash(f"{SPIN} &")),
        user_jar.start(*bash("while :; do echo; sleep 0.02; done &")),
        user_jar.start(*bash("yes &"), stdout=unread),
        user_jar.start(*bash("yes > /dev/null 2>&1 &", "--timeout", "10m")),
    ]
    piped = user_jar.start(*bash("exec > >(cat); sleep 0.5; seq 5000"), stdout=unread)
    for run in runs:
        assert "left running" in run.finish().check().stderr
    assert "--timeout" in piped.finish().check(125).stderr
    os.close(reader)
    os.close(unread)
