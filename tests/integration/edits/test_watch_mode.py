"""--watch runs again after an edit, and after nothing else."""

import errno
import os
import select
import signal
import termios
import time

import pytest

from harness import processes, wait_until
from harness.hostile import Refusal, policy
from harness.lab import TIMEOUT
from harness.trees import commit_all

pytestmark = pytest.mark.both_seals

SILENCE = 0.6  # longer than a look at the files and the wait for a burst's end together
NO_WATCHES = Refusal("inotify_add_watch", errno.ENOSPC)


class Watch:
    """Standard error comes with the output."""

    def __init__(self, jar, *args, **how):
        self.process = jar.start(*args, stderr=-2, **how)

    def line(self, timeout=TIMEOUT):
        ready = select.select([self.process.stdout], [], [], timeout)[0]
        return self.process.readline() if ready else None

    def run(self):
        """All lines up to the end of the next run."""
        lines = []
        while not lines or "waiting for an edit" not in lines[-1]:
            lines.append(self.line())
            assert lines[-1] is not None and len(lines) < 99 and self.process.poll() is None, lines
        return lines

    def output(self):
        return [line for line in self.run() if not line.startswith("belljar: ")]

    def is_idle(self):
        return self.line(SILENCE) is None


@pytest.fixture(params=["inotify", "polling"])
def watch(request, user_jar):
    def start(script, *options, **how):
        before = policy(NO_WATCHES) if request.param == "polling" else None
        return Watch(user_jar, "--watch", *options, "--", "sh", "-c", script, before=before, **how)

    user_jar.write("src/a", "1\n")
    return start


def test_each_edit_gets_a_fresh_jar_and_its_verdict(jar):
    jar.write("status", "0")
    watch = Watch(jar, "--watch", "--", "sh", "-c", "mkdir ~/made && exit $(cat status)")
    assert watch.run() == ["belljar: passed; waiting for an edit (Ctrl-C ends)"]
    jar.write("status", "3")
    assert watch.run() == ["belljar: status changed; running again",
                           "belljar: failed with 3; waiting for an edit (Ctrl-C ends)"]
    assert watch.is_idle()


@pytest.mark.namespaces_only("the seal has no part in it")
def test_every_way_to_edit_is_noticed_once(user_jar, watch):
    user_jar.write(user_jar.elsewhere / "tree/deep/c", "moved\n")
    watch = watch("cat $(find src -type f -o -type l | sort); test ! -x src/a || echo runs")
    assert watch.output() == ["1"]
    for edit, output in [
        ("echo 2 >src/a", "2"),
        ("echo 3 >src/a.tmp; mv src/a.tmp src/a", "3"),
        ("mv src/a src/a~; echo 4 >src/a; rm src/a~", "4"),
        ("mkdir -p src/b/c; echo new >src/b/c/d", "4 new"),
        ("echo newer >src/b/c/d", "4 newer"),
        ("mv src/b src/e", "4 newer"),
        ("echo newest >src/e/c/d", "4 newest"),
        ("mv src/e ../elsewhere", "4"),
        ("mv ../elsewhere/tree src", "4 moved"),
        ("echo again >src/tree/deep/c", "4 again"),
        ("rm -r src/tree", "4"),
        ("ln -s a src/link", "4 4"),
        ("chmod +x src/a", "4 4 runs"),
    ]:
        user_jar.outside.sh(edit).check()
        assert watch.output() == output.split(), edit
    user_jar.outside.sh("echo gone >../elsewhere/e/c/d").check()
    assert watch.is_idle()


@pytest.mark.namespaces_only("the seal has no part in it")
def test_what_git_ignores_is_skipped_unless_it_is_tracked(user_jar, watch):
    user_jar.write("out/tracked")
    commit_all(user_jar)
    user_jar.write(".gitignore", "out/\n*.log\nlater\n")
    user_jar.write("src/.gitignore", "gen\n")
    user_jar.write(".git/info/exclude", "notes\n")
    user_jar.mkdir("later")
    watch = watch("echo ran")
    watch.run()
    user_jar.outside.sh("""
        mkdir src/gen src/__pycache__ empty; git status; git branch b; cat src/a
        touch out/new src/x.log src/gen/f notes later/f src/.a.swp src/a~ src/__pycache__/a.pyc
    """).check()
    assert watch.is_idle()
    for path in "out/tracked", ".gitignore", "later/f":
        user_jar.write(path, "edited")
        assert watch.output() == ["ran"], path


@pytest.mark.namespaces_only("the seal has no part in it")
def test_no_repository_can_ignore_the_whole_workspace_or_its_config(user_jar, watch):
    user_jar.write(".gitignore", "*")
    user_jar.outside.sh("git init -q").check()
    user_jar.write("src/.gitignore", "belljar.ini")
    user_jar.write("src/belljar.ini")
    watch = watch("cat a; printenv A", cwd="src")
    assert watch.output() == ["1"]
    user_jar.write("src/a", "2\n")
    assert watch.output() == ["2"]
    user_jar.write("src/belljar.ini", "[sandbox]\nenv = A=3")
    assert watch.output() == ["2", "3"]


@pytest.mark.namespaces_only("the seal has no part in it")
@pytest.mark.parametrize("top", [".", "src"])
def test_it_follows_a_folder_that_is_made_anew(user_jar, watch, top):
    user_jar.write(f"{top}/belljar.ini")
    watch = watch("cat a", cwd="src")
    assert watch.output() == ["1"]
    user_jar.outside.sh("cp -a src ../elsewhere/new; echo 2 >../elsewhere/new/a;"
                        "mv src ../elsewhere/old; mv ../elsewhere/new src").check()
    wait_until(lambda: watch.output() == ["2"])
    user_jar.write("src/a", "3\n")
    wait_until(lambda: watch.output() == ["3"])


def test_the_runs_own_output_starts_no_run(user_jar, watch):
    watch = watch("date +%N | tee report.txt out/a/f target/f >/dev/null; mkdir -p out/$(date +%N)",
                  "--keep", "*.txt", "--write", "out", "--write", "out/a", "--cache", "target",
                  "--record", "new/record.json")
    for edit in "src/a", "out/a/f", "report.txt":
        assert "passed" in watch.run()[-1]
        assert watch.is_idle()
        user_jar.write(edit, "by hand")
    watch.run()


def test_with_the_whole_workspace_written_edits_count_between_runs(user_jar, watch):
    watch = watch("cat src/a; date +%N >stamp", "--write", ".")
    assert "only an edit between runs" in watch.run()[0]
    assert watch.is_idle()
    user_jar.write("src/a", "2\n")
    assert watch.output() == ["2"]


@pytest.mark.namespaces_only("the seal has no part in it")
@pytest.mark.parametrize("redirection", [">log", "| tee log >/dev/null"])
@pytest.mark.parametrize("refusals", [[], [NO_WATCHES]], ids=["inotify", "polling"])
def test_a_log_of_the_output_starts_no_run(user_jar, redirection, refusals):
    log = user_jar.write("log")
    user_jar.outside.start("sh", "-c", f"belljar --watch -- echo ran 2>&1 {redirection} 2>&1",
                           before=policy(*refusals))
    wait_until(lambda: "waiting" in log.read_text())
    time.sleep(SILENCE)
    assert log.read_text().count("ran\n") == 1


@pytest.mark.namespaces_only("the seal has no part in it")
def test_a_burst_of_saves_gives_one_run(user_jar):
    watch = Watch(user_jar, "--watch", "--", "sh", "-c", "ls | wc -l")
    assert watch.output() == ["0"]
    for number in range(200):
        user_jar.write(str(number))
    assert watch.output()[-1] == "200"
    assert watch.is_idle()


@pytest.mark.namespaces_only("the seal has no part in it")
def test_an_edit_is_not_lost_among_more_events_than_the_kernel_holds(user_jar):
    user_jar.write(".gitignore", "*.o")
    watch = Watch(user_jar, "--watch", "--", "sh", "-c", "cat new/f")
    watch.run()
    noise = [user_jar.write(f"{name}.o") for name in "ab"]
    watch.process.send_signal(signal.SIGSTOP)
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        for number in range(min(int(limit.read()) + 9, 1 << 20)):
            os.utime(noise[number % 2])
    user_jar.write("new/f", "1\n")
    watch.process.send_signal(signal.SIGCONT)
    assert watch.output() == ["1"]
    user_jar.write("new/f", "2\n")
    assert watch.output() == ["2"]


@pytest.mark.parametrize("trap", ["", "trap '' TERM;"], ids=["polite", "deaf"])
@pytest.mark.parametrize("form", ["run", "stage"])
def test_a_run_that_is_out_of_date_is_cancelled_whole(jar, trap, form):
    script = f"{trap} cat f; if grep -q 1 f; then sleep 99 & sleep 99; fi"
    jar.write("f", "1\n")
    jar.write("belljar.ini", f"[stage a]\nrun = {script}\n[stage b]\nrun = echo second")
    words = ["--all", "--keep-going"] if form == "stage" else ["--", "sh", "-c", script]
    watch = Watch(jar, form, "--watch", *words)
    wait_until(lambda: watch.line() == "1")
    jar.write("f", "2\n")
    lines = watch.run()
    assert lines[0] == "belljar: f changed; running again" and "passed" in lines[-1]
    assert lines.count("second") == (form == "stage")
    assert processes.in_lab(jar.lab, "sleep") == []


def test_stages_follow_their_config_even_through_a_mistake(jar):
    jar.write("belljar.ini", "[stage a]\nrun = echo old")
    watch = Watch(jar, "stage", "--watch", "--all", "--jobs", "2", "--junit", "junit.xml")
    assert watch.output() == ["old"]
    jar.write("belljar.ini", "[stage a]\nrum = echo new")
    assert "did you mean 'run'?" in "".join(watch.run())
    jar.write("belljar.ini", "[stage a]\nrun = echo new | tee made\nkeep = made")
    assert watch.output() == ["new"]
    assert watch.is_idle()


@pytest.mark.namespaces_only("the seal has no part in it")
@pytest.mark.parametrize("refusal, knob", [
    (NO_WATCHES, "max_user_watches"),
    (Refusal("inotify_init1", errno.EMFILE), "max_user_instances"),
])
def test_the_limit_is_named_once(user_jar, refusal, knob):
    watch = Watch(user_jar, "--watch", "--", "true", before=policy(refusal))
    assert f"fs.inotify.{knob}" in watch.run()[0]
    user_jar.write("f")
    assert len(watch.run()) == 2


@pytest.mark.namespaces_only("the seal has no part in it")
def test_reaching_the_real_limit_later_loses_no_edit_and_frees_the_watches(user_jar):
    """The limit is that of a user namespace of the test's own."""
    limited = ["unshare", "-Uc", "--keep-caps", "sh", "-c",
               'echo 9 >/proc/sys/user/max_inotify_watches; exec "$@"', "sh"]
    watch = Watch(user_jar, "--watch", "--", "sh", "-c", "cat 29/f", prefix=limited)
    watch.run()
    user_jar.outside.sh("mkdir $(seq 29); echo 1 >29/f").check()
    assert watch.output()[-1] == "1"
    user_jar.write("29/f", "2\n")
    assert watch.output() == ["2"]
    fds = f"/proc/{watch.process.pid}/fd"
    assert not any("inotify" in os.readlink(f"{fds}/{fd}") for fd in os.listdir(fds))


@pytest.mark.parametrize("script, sign", [
    ("true", "waiting"), ("echo up; sleep 99", "up"),
    ("trap '' INT; stty raw isig; echo up; sleep 99", "up"),
], ids=["idle", "running", "deaf"])
def test_ctrl_c_ends_it_and_leaves_nothing(jar, script, sign):
    terminal = jar.terminal("--watch", "--", "sh", "-c", script)
    terminal.expect(sign)
    terminal.send("\x03")
    terminal.process.wait(TIMEOUT)
    assert termios.tcgetattr(terminal.master)[3] & termios.ICANON
    assert terminal.wait() == -signal.SIGINT
    assert processes.in_lab(jar.lab) == [] and os.listdir(jar.temp) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_it_with_its_run(user_jar, number):
    watch = Watch(user_jar, "--watch", "--", "sh", "-c", "echo up; exec sleep 99")
    assert watch.line() == "up"
    watch.process.send_signal(number)
    watch.process.finish().check(-number)
    wait_until(lambda: not processes.in_lab(user_jar.lab))


def test_it_ends_with_the_reader_of_its_output(user_jar):
    assert user_jar.outside.sh(f"{user_jar.belljar} --watch -- echo ran | head -n1").out == "ran"


@pytest.mark.namespaces_only("it is refused before there is a seal")
@pytest.mark.parametrize("args, message", [
    (["--watch"], "no command"), (["stage", "--watch"], "no stage to run"),
    (["stage", "--watch", "b"], "no stage 'b'"), (["stage", "--watch", "--list"], "runs nothing"),
    (["--watch", "--shell-on-failure", "--", "true"], "leave out one"),
    (["--watch", "--config", "/dev/stdin", "--", "true"], "is a pipe"),
    (["--watch", "--read", "missing", "--", "true"], "cannot show"),
    (["shell", "--watch"], "takes no --watch"),
])
def test_a_mistake_in_the_request_ends_it_at_once(user_jar, args, message):
    user_jar.write("belljar.ini", "[stage a]\nrun = true")
    assert message in user_jar.run(*args, input="").check(125).stderr
