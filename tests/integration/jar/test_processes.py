"""belljar as a wrapper: statuses, signals, descriptors, and that nothing outlives it."""

import os
import select
import signal
import subprocess
import time

import pytest

from harness import processes, wait_until
from harness.hostile import alone
from harness.trees import snapshot

pytestmark = pytest.mark.both_seals

COUNT_SIGNALS = r"""
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    static void note(int number) { dprintf(1, "got %d\n", number); }
    int main(int argc, char **argv) {
        char byte;
        signal(atoi(argv[1]), note);
        dprintf(1, "ready\n");
        return read(0, &byte, 1) < 0 ? 1 : 7;
    }"""


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 3", 3), ("exit 125", 125), ("exit 255", 255),
    ("kill -SEGV $$", 139), ("kill -KILL $$", 137), ("kill -INT $$", 130), ("kill -PIPE $$", 141),
])
def test_the_status_is_the_commands(jar, script, status):
    jar.sh(script).check(status)


def test_a_command_that_cannot_start_gives_126_or_127(jar):
    jar.write("plain", "#!/bin/sh\n")
    jar.write("orphan", "#!/no/such/interpreter\n", 0o755)
    for command, status in [("missing", 127), ("./missing", 127), ("./plain", 126), ("/usr", 126)]:
        assert command.lstrip("./") in jar.run("--", command).check(status).stderr
    assert jar.run("--", "./orphan").returncode in (126, 127)


def test_a_script_without_a_first_line_runs_as_in_a_shell(jar):
    folder = jar.write("bin/script", "echo $# $*", 0o755).parent
    assert jar.run("--", "bin/script").out == "0"
    assert jar.run("--", "script", "a", "b", env={"PATH": folder}).out == "2 a b"


def test_arguments_arrive_unchanged(jar):
    words = ["", "--help", "--", "a b", "\udcff\n", "x" * 100_000]
    for start in [["--"], ["run"], ["run", "--quiet", "--"]]:
        assert jar.run(*start, "printf", "%s|", *words).stdout == "|".join(words) + "|"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1", "USR2"])
def test_a_signal_to_belljar_reaches_the_command_once(jar, name):
    number = signal.Signals[f"SIG{name}"].value
    run = jar.start("--", jar.compile(COUNT_SIGNALS), number, stdin=subprocess.PIPE)
    assert run.readline() == "ready"
    run.send_signal(number)
    assert run.readline() == f"got {number}"
    assert run.finish("").check(7).stdout == ""


def test_sigterm_lets_the_commands_trap_run(jar):
    run = jar.start("--", "sh", "-c", "trap 'echo cleaned; exit 9' TERM; sleep 600 & echo up; wait")
    assert run.readline() == "up"
    run.terminate()
    assert run.finish().check(9).stdout == "cleaned\n"


def test_a_signal_that_kills_the_command_gives_128_plus_its_number(jar):
    run = jar.start("--", "sh", "-c", "echo up; exec sleep 600", record=True)
    assert run.readline() == "up"
    run.terminate()
    record = run.finish().check(143).record
    assert (record["verdict"], record["status"]) == ("interrupted", {"signal": "SIGTERM"})


@pytest.mark.namespaces_only("only pid 1 is spared every signal")
def test_the_command_cannot_end_init(jar):
    assert jar.sh("for s in TERM INT KILL STOP SEGV; do kill -$s 1; done; echo up").out == "up"


def test_the_command_cannot_signal_the_callers_process_group(jar):
    caller = ["sh", "-c", 'trap "echo caller hit" TERM; "$@"; echo "status $?"', "sh"]
    assert "caller hit" in jar.outside.sh("kill 0", prefix=caller).out
    assert jar.sh("kill 0", prefix=caller).out == "status 143"


def test_a_signal_to_the_callers_group_reaches_the_commands_children(jar):
    jar.write("child", "trap 'echo cleaned; exit' TERM; sleep 600 & echo up; wait")
    run = jar.start("--", "sh", "-c", "trap : TERM; sh child; :")
    assert run.readline() == "up"
    os.killpg(run.pid, signal.SIGTERM)
    assert run.finish().stdout == "cleaned\n"


@pytest.mark.parametrize("nest", [[], ["--", "belljar"]], ids=["plain", "nested"])
def test_ctrl_c_reaches_the_command_once(jar, nest):
    terminal = jar.terminal(*nest, "--", jar.compile(COUNT_SIGNALS), signal.SIGINT.value)
    terminal.expect("ready")
    terminal.send("\x03")
    terminal.expect("got 2")
    terminal.send("\n")
    assert terminal.wait() == 7
    assert terminal.output.count("got") == 1


def test_ctrl_c_that_kills_the_command_kills_belljar_too(jar):
    """A shell leaves a loop only if its child died of the signal."""
    terminal = jar.terminal("--", "sh", "-c", "echo ready; exec sleep 600")
    terminal.expect("ready")
    terminal.send("\x03")
    assert terminal.wait() == -signal.SIGINT


def test_ctrl_z_stops_the_job_and_fg_resumes_it(jar):
    shell = jar.outside.terminal("bash", "--norc", "-i", env={"PS1": "prompt> ", "TERM": "dumb"})
    jar.write("job", "echo started; read line; echo read-$line; exit 5")
    shell.expect("prompt> ")
    shell.send(f"{jar.belljar} -- sh job\n")
    shell.expect("started")
    shell.send("\x1a")
    shell.expect("Stopped(.|\n)*prompt> ")
    wait_until(lambda: [processes.state(p) for p in processes.in_lab(jar.lab)].count("T") >= 2)
    shell.send("fg\n")
    shell.expect("sh job\n")
    shell.send("word\n")
    shell.expect("read-word(.|\n)*prompt> ")
    shell.send("exit $?\n")
    assert shell.wait() == 5


def test_the_caller_gets_its_terminal_back_from_a_killed_shell(jar):
    script = f"{jar.belljar} -- bash --norc -ic 'kill -9 $$'; echo asking; read a; echo got-$a"
    terminal = jar.outside.terminal("sh", "-c", script)
    terminal.expect("asking")
    terminal.send("word\n")
    terminal.expect("got-word")


def test_an_interactive_shell_inside_has_job_control(jar):
    shell = jar.terminal("--env=PS1=inside> ", "--env=TERM=dumb", "--", "bash", "--norc", "-i")
    shell.expect("inside> ")
    shell.send("sh -c 'echo st''arted; exec sleep 600'\n")
    shell.expect("started")
    shell.send("\x03")
    shell.expect("inside> ")
    shell.send("exit $?\n")
    assert shell.wait() == 130
    assert "no job control" not in shell.output


def test_the_command_has_the_terminal_and_its_size(jar):
    script = """test -t 0 -a -t 1 -a -t 2 && tty && echo to-tty > /dev/tty || exit
        trap 'stty size; exit' WINCH; sleep 600 & echo ready; wait"""
    terminal = jar.terminal("--", "sh", "-c", script)
    terminal.expect("to-tty\nready")
    terminal.resize(31, 97)
    terminal.expect("31 97")


def test_a_hangup_ends_the_jar(jar):
    terminal = jar.terminal("--", "sh", "-c", "echo ready; exec sleep 600")
    terminal.expect("ready")
    with open(os.devnull) as null:
        os.dup2(null.fileno(), terminal.master, inheritable=False)
    assert terminal.process.wait(30) == 128 + signal.SIGHUP


def test_under_nohup_the_command_reads_the_terminal_and_outlives_it(jar):
    command = "read a; echo got-$a; read b; sleep 0.2; exit 7"
    script = f"trap '' HUP; {jar.belljar} -- sh -c '{command}'; exit $?"
    terminal = jar.outside.terminal("sh", "-c", script)
    terminal.send("word\n")
    terminal.expect("got-word")
    os.killpg(terminal.process.pid, signal.SIGHUP)
    with open(os.devnull) as null:
        os.dup2(null.fileno(), terminal.master, inheritable=False)
    assert terminal.process.wait(30) == 7


def test_input_and_output_are_live_and_whole(jar):
    run = jar.start("--", "sh", "-c", "read a; echo got $a; cat", stdin=subprocess.PIPE)
    os.write(run.stdin.fileno(), b"one\n")
    assert run.readline() == "got one"
    assert run.finish("x" * 5_000_000).out == "x" * 5_000_000


@pytest.mark.parametrize("source", ["cat f |", "< f"])
def test_input_that_the_command_does_not_read_is_left(jar, source):
    jar.write("f", "one\ntwo\n")
    script = f"{source} sh -c \"{jar.belljar} -- sh -c 'read a'; cat\""
    assert jar.outside.sh(script).out == "two"


def test_a_closed_reader_gives_the_command_sigpipe(jar):
    script = f"{{ {jar.belljar} -- yes; echo $? >&2; }} | head -1"
    assert jar.outside.sh(script).check().stderr == "141\n"


@pytest.mark.parametrize("redirect", ["2>&1 | cat >> log", ">> log 2>&1", ">> log 2>> log"])
def test_standard_streams_can_be_reopened(jar, redirect):
    log = jar.write("log", "", 0o600)
    script = "echo w; echo x >> /dev/stdout; echo y >> /dev/stderr; echo z >&2"
    jar.outside.sh(f"{jar.belljar} -- sh -c '{script}' {redirect}").check()
    assert sorted(log.read_text().split()) == list("wxyz")
    assert (log.stat().st_uid, log.stat().st_mode & 0o777) == (jar.uid, 0o600)


def test_two_streams_into_one_file_keep_their_order(jar):
    script = "for i in $(seq 500); do echo $i; echo $i >&2; done"
    jar.outside.sh(f"{jar.belljar} -- sh -c '{script}' > log 2>&1").check()
    assert (jar.workspace / "log").read_text() == jar.outside.sh(f"exec 2>&1; {script}").stdout


def test_output_lost_to_a_full_disk_is_no_pass(jar, lab):
    lab.mount("tmpfs", jar.elsewhere, "tmpfs", data="size=4k")
    script = f"{jar.belljar} -- head -c 100000 /dev/zero > {jar.elsewhere}/f"
    assert "No space" in (result := jar.outside.sh(script)).stderr
    assert result.returncode != 0


def test_each_stream_can_be_reopened_by_itself(jar):
    script = "echo x > /dev/stdout; echo y > /dev/stderr"
    piped = jar.sh(f"cat /dev/stdin; {script}", input="in\n").check()
    assert (piped.stdout, piped.stderr) == ("in\nx\n", "y\n")
    jar.outside.sh(f"{jar.belljar} -- sh -c '{script}' > out 2> err").check()
    assert [(jar.workspace / name).read_text() for name in ["out", "err"]] == ["x\n", "y\n"]


def test_a_private_file_as_standard_input_can_be_reopened(jar):
    private = jar.write(jar.elsewhere / "in", "read", 0o600)
    assert jar.outside.sh(f"{jar.belljar} -- cat /dev/stdin < {private}").out == "read"


def test_a_reader_sees_the_end_once_the_command_closes_its_pipe(jar):
    kept, writer = os.pipe()
    script = f"exec >&- {writer}>&-; read line"
    run = jar.start("--keep-fd", writer, "--", "bash", "-c", script, pass_fds=[writer], stdin=-1)
    os.close(writer)
    for pipe in [kept, run.stdout]:
        assert select.select([pipe], [], [], 30)[0]
    os.close(kept)
    run.finish("\n").check()


def test_a_users_terminal_can_be_reopened(user_jar):
    terminal = user_jar.terminal("--", "sh", "-c", "echo x > /dev/stdout; echo y > /dev/stderr")
    assert (terminal.wait(), terminal.output) == (0, "x\ny\n")


def test_a_background_child_does_not_change_the_status(jar):
    jar.sh("(sleep 1; exit 0) & exit 4").check(4)


def test_a_daemon_dies_with_the_run(jar):
    jar.sh("setsid sleep 600 & exit 0").check()
    assert processes.in_lab(jar.lab) == []


@alone
def test_orphans_are_reaped(jar):
    script = """
        for i in $(seq 200); do (true &); done
        for i in $(seq 300); do set -- /proc/[0-9]*; [ $# = $MOST ] && exit; sleep 0.1; done
        exit 1"""
    # Without a pid namespace, the test and the supervisor are listed too.
    jar.sh(script, "--env", f"MOST={2 if jar.has_mounts else 4}").check()


def test_sigkill_at_any_moment_leaves_nothing(jar, lab):
    jar.write("f")
    before = snapshot(lab.root), jar.outside.sh("cat /proc/self/mounts").out
    for step in range(40):
        run = jar.start("--", "sh", "-c", "touch new; setsid sleep 600 & sleep 600", record=True)
        time.sleep(step / 2000)
        run.kill()
        run.finish()  # returns only once no process holds the pipes
    wait_until(lambda: not processes.in_lab(lab))
    if not jar.has_mounts:
        jar.sh("true").check()  # it removes the last one's folder
    after = snapshot(lab.root), jar.outside.sh("cat /proc/self/mounts").out
    assert (list(after[0]), after[1]) == (list(before[0]), before[1])


def test_other_descriptors_are_closed_unless_kept(jar):
    jar.write("f", "through nine")
    how = {"prefix": ["bash", "-c", 'exec "$@" 3<f 9<f 200<f', "bash"]}
    assert jar.sh("ls /proc/$$/fd; :", **how).out.split() == ["0", "1", "2"]
    assert jar.sh("ls /proc/$$/fd; cat <&9", "--keep-fd", "9", **how).out.split() == (
        ["0", "1", "2", "9", "through", "nine"]
    )


def test_inits_descriptors_and_memory_are_out_of_reach(jar):
    jar.sh("ls /proc/$$/fd /proc/$$/root/usr && : < /proc/$$/environ").check()
    jar.sh("cd /proc/$PPID && { ls -L fd/0 || ls root/usr || cat environ || exit 3; }").check(3)


def test_time_shows_the_commands_cpu_time(jar):
    run = jar.start("--", "python3", "-c", "import time\nwhile time.process_time() < 0.3: pass")
    _, status, usage = os.wait4(run.pid, 0)
    run.returncode = status
    assert status == 0
    assert usage.ru_utime + usage.ru_stime >= 0.29


def test_a_timeout_gives_124(jar):
    result = jar.sh("exec sleep 600", "--timeout", "100ms", record=True).check(124)
    assert result.record["verdict"] == "timeout"
    assert "--timeout" in result.stderr
    jar.sh("exit 3", "--timeout", "10m").check(3)


def test_a_timeout_sends_term_and_is_never_a_pass(jar):
    script = "trap 'echo term; exit 0' TERM; sleep 600 & wait"
    assert jar.sh(script, "--timeout", "2s").check(124).stdout == "term\n"


def test_a_timeout_ends_a_command_that_is_stopped_or_cannot_write(jar):
    jar.sh("kill -STOP $$", "--timeout", "200ms").check(124)
    assert jar.start("--timeout", "200ms", "--", "yes").wait(30) == 124


@pytest.mark.heavy
def test_a_timeout_kills_what_ignores_term(user_jar):
    result = user_jar.sh("trap '' TERM; sleep 600", "--timeout", "2s", record=True).check(124)
    assert result.record["status"] == {"signal": "SIGKILL"}


def test_many_runs_at_once_all_pass(jar):
    script = f"seq 300 | xargs -P 16 -I{{}} sh -c '{jar.belljar} -- true; echo $?' | uniq -c"
    assert jar.outside.sh(script, timeout=300).out == "300 0"


def test_jars_nest_four_deep(jar):
    jar.write("level", f"""
        if [ "${{BELLJAR:-0}}" = 4 ]; then id -u; cat old; touch f && echo $BELLJAR; exit; fi
        {jar.belljar} -- sh level && test ! -e f
    """)
    jar.write("old", "seen\n")
    assert jar.outside.run("sh", "level").out.split() == [str(jar.inner_uid), "seen", "4"]


def test_statuses_and_writes_pass_through_nested_jars(jar):
    nest = ["--write", "out", "--", "belljar"] * 3
    jar.run(*nest, "--write", "out", "--", "sh", "-c", "touch out/f; kill -SEGV $$").check(139)
    assert (jar.workspace / "out/f").exists()


def test_a_timeout_holds_when_a_named_pipe_is_not_read(jar):
    os.mkfifo(jar.elsewhere / "fifo")
    with open(jar.elsewhere / "fifo", "r+b", buffering=0) as fifo:
        assert jar.start("--timeout", "200ms", "--", "yes", stdout=fifo).wait(30) == 124
