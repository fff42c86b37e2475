"""belljar stage and belljar shell."""

import fcntl
import json
import os
import re
import signal
import struct
import subprocess
import termios
from xml.etree import ElementTree

import pytest

from harness import HOST, wait_until
from harness.processes import children, in_lab, state

pytestmark = pytest.mark.both_seals

AWAIT = "until test -e sync/{}; do sleep 0.01; done"
# No handler: Python would not run it for a signal that comes just as a sleep begins.
PATIENT = """
    import signal, sys
    ending = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, ending)
    with open("sync/" + sys.argv[1], "w") as seen:
        patience = 600
        while got := signal.sigtimedwait(ending, patience):
            print(signal.Signals(got.si_signo).name, file=seen)
            patience = 0.1
    sys.exit(7)
"""


def write(jar, **stages):
    """A stage for each keyword: its `run` line, and perhaps further keys."""
    text = "".join(f"[stage {name}]\nrun = {run}\n" for name, run in stages.items())
    jar.write("belljar.ini", f"[sandbox]\nwrite = {jar.live('sync')}\n{text}".encode())


def verdicts(result):
    return {stage["stage"]: stage["verdict"] for stage in result.record["stages"]}


def unread(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def await_files(jar, *names):
    wait_until(lambda: all((jar.workspace / "sync" / name).exists() for name in names))


def test_stages_run_once_each_after_what_they_need(jar):
    write(jar, a="echo a\nneeds = c", b="echo b\nneeds = a c", c="echo c", d="echo d")
    assert jar.run("stage", "b", "b").out.split() == ["c", "a", "b"]
    assert jar.run("stage", "--all").out.split() == ["c", "a", "b", "d"]


def test_arguments_go_only_to_the_stages_that_were_named(user_jar):
    write(user_jar, build="echo build", unit="echo unit\nneeds = build")
    assert user_jar.run("stage", "unit", "--", "-k", "x").out == "build\nunit -k x"


def test_results_reach_a_later_stage_only_through_write_and_keep(jar):
    write(
        jar,
        a="touch sync/written kept lost $TMPDIR/lost ~/lost\nkeep = kept",
        b="ls -d sync/written kept lost $TMPDIR/lost ~/lost 2>/dev/null || true\nneeds = a",
    )
    assert jar.run("stage", "b").out.split() == ["kept", "sync/written"]


def test_a_stage_has_its_own_settings_and_options_beat_them(user_jar):
    write(user_jar, a="echo ${A-none} ${B-none}\nenv = A=a B=a", b="echo ${A-none} ${B-none}")
    assert user_jar.run("stage", "--all", "--env", "B=b").out == "a b\nnone b"


def test_a_failure_stops_the_suite_unless_told_to_keep_going(user_jar):
    write(user_jar, a="exit 3", b="true\nneeds = a", c="exit 4", d="true")
    result = user_jar.run("stage", "--all", record=True).check(3)
    assert verdicts(result) == {"a": "failed"}
    assert [stage["stage"] for stage in result.record["skipped"]] == ["b", "c", "d"]
    result = user_jar.run("stage", "--all", "--keep-going", record=True).check(3)
    assert verdicts(result) == {"a": "failed", "c": "failed", "d": "passed"}
    assert result.record["skipped"] == [{"stage": "b", "reason": "needs a"}]
    assert (result.record["format"], result.record["exit_code"]) == (1, 3)


def test_the_status_is_that_of_the_first_failure_in_the_file_not_in_time(user_jar):
    write(user_jar, a=AWAIT.format("c") + "; exit 3", b="exit 4", c="touch sync/c")
    user_jar.run("stage", "--all", "--jobs", "2", "--keep-going").check(3)


def test_the_table_gives_verdict_time_and_findings(jar):
    write(
        jar, ok="true", net="getent hosts pkg.test; true", slow="sleep 60\ntimeout = 0.1s",
        dirt="touch f\nfail-on = dirty", leak="sleep 60 &\nfail-on = leak", bad="true\nread = /no",
        crash="sh -c 'kill -SEGV $$'",
    )
    result = jar.run("stage", "--all", "--keep-going").check(86)
    assert result.stdout == ""
    assert all(line.startswith("belljar: ") for line in result.stderr.splitlines())
    for row in [
        r"ok +passed +\d+\.\d\ds$", r"net +network-attempt .*pkg\.test", r"slow +timeout ",
        r"dirt +dirty .*1 changed path", r"leak +leak .*1 process", r"bad +error .*belljar.ini:\d+",
        r"crash +failed .*signal 11", r"1 passed, 6 failed in ",
    ]:
        assert re.search(f"^belljar: {row}", result.stderr, re.M), result.stderr


def test_a_quiet_suite_that_passes_says_nothing(user_jar):
    write(user_jar, a="true")
    assert user_jar.run("stage", "--all", "--quiet").check().stderr == ""


@pytest.mark.parametrize("args, words", [
    ([], "--all"), (["unti"], "'unit'"), (["--all", "unit"], "one or the other"),
    (["--all", "--jobs", "0"], "like --jobs 2"), (["--all", "--shard", "0/2"], "--shard 1/4"),
    (["--all", "--shard", "3/2"], "--shard 1/4"),
    (["--all", "--json"], "--record"), (["--all", "--junit", "belljar.ini/x"], "--junit"),
    (["--all", "--no-config"], "belljar init"), (["--all", "--config", "/dev/null"], "no stage"),
    (["--all", "--jobs", "2", "--shell-on-failure"], "--jobs"), (["--al"], "--all"),
])
def test_a_request_that_runs_nothing_is_an_error(user_jar, args, words):
    write(user_jar, unit="echo ran")
    result = user_jar.run("stage", *args, record=True).check(125)
    assert result.stdout == "" and words in result.stderr
    assert (result.record["exit_code"], result.record["stages"]) == (125, [])


def test_jobs_run_side_by_side_with_their_own_ports_and_files(jar):
    port = 8000 if jar.has_mounts else 0  # the filter seal shares the host's
    jar.write("serve.py", f"""
        import os, socket, sys, time
        server = socket.create_server(("127.0.0.1", {port}))
        for path in os.environ["TMPDIR"] + "/mine", "mine", "sync/" + sys.argv[1]:
            os.mkdir(path)
        while len(os.listdir("sync")) < 3:
            time.sleep(0.01)
    """)
    write(jar, **{name: f"python3 serve.py {name}" for name in "abc"})
    jar.run("stage", "--all", "--jobs", "3").check()


def test_no_more_stages_run_at_once_than_there_are_jobs(user_jar):
    run = "touch sync/{0}; sleep 0.05; ls sync | wc -l; rm sync/{0}"
    write(user_jar, **{name: run.format(name) for name in "abcdef"})
    assert max(map(int, user_jar.run("stage", "--all", "--jobs", "2").out.split())) <= 2


def taking_turns(jar):
    write(
        jar,
        a=f"echo a1; echo A1 >&2; touch sync/a; {AWAIT.format('b')}; echo a2; printf A2 >&2",
        b=f"{AWAIT.format('a')}; echo b1; echo B1 >/dev/stderr; echo b2; touch sync/b",
    )
    return "stage", "--all", "--jobs", "2", "--quiet"


def test_output_does_not_interleave_and_keeps_its_stream(jar):
    result = jar.run(*taking_turns(jar)).check()
    assert (result.stdout, result.stderr) == ("a1\na2\nb1\nb2\n", "A1\nA2\nB1\n")


def test_merged_output_keeps_its_order(user_jar):
    result = user_jar.run(*taking_turns(user_jar), stderr=subprocess.STDOUT)
    assert result.out.split() == ["a1", "A1", "a2", "A2", "b1", "B1", "b2"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_first_stage_prints_live(user_jar, jobs):
    write(user_jar, a="echo early; " + AWAIT.format("go"), b="true")
    process = user_jar.start("stage", "--all", "--jobs", jobs)
    assert process.readline() == "early"
    user_jar.write("sync/go")
    process.finish().check()


@pytest.mark.unsanitized
def test_output_that_waits_takes_no_memory(user_jar):
    write(user_jar, a=AWAIT.format("b"), b="head -c 64M /dev/zero; touch sync/b", c="sleep 60")
    process = user_jar.start("stage", "--all", "--jobs", "2", text=False)
    assert process.stdout.read(64 << 20) == bytes(64 << 20)
    with open(f"/proc/{process.pid}/status") as status:
        assert int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) < 8 << 10


def test_no_output_is_lost_when_the_disk_is_full(user_jar):
    small = user_jar.mkdir(user_jar.elsewhere / "small")
    user_jar.lab.mount("tmpfs", small, "tmpfs", data="size=64k,mode=1777")
    write(user_jar, a=AWAIT.format("b") + "; sleep 0.3", b="touch sync/b; seq 200000")
    result = user_jar.run("stage", "--all", "--jobs", "2", env={"TMPDIR": small})
    assert result.out.split() == [str(n) for n in range(1, 200001)]


def test_output_that_cannot_be_written_fails_the_suite(user_jar):
    write(user_jar, a="echo a", b="echo b")
    with open("/dev/full", "w") as full:
        result = user_jar.run("stage", "--all", "--jobs", "2", stdout=full).check(125)
    assert "No space left" in result.stderr


def test_a_reader_that_leaves_ends_the_suite(user_jar):
    write(user_jar, a="yes", b="sleep 60")
    process = user_jar.start("stage", "--all", "--jobs", "2")
    process.readline()
    process.stdout.close()
    assert process.wait(30) in (128 + signal.SIGTERM, 128 + signal.SIGPIPE)


def test_a_reader_that_stalls_does_not_hold_up_a_signal(user_jar):
    write(user_jar, a="yes", b="sleep 60")
    process = user_jar.start("stage", "--all", "--jobs", "2")
    room = fcntl.fcntl(process.stdout, fcntl.F_GETPIPE_SZ)
    wait_until(lambda: unread(process.stdout) > room // 2)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM


def patient_stages(jar, jobs):
    jar.write("patient.py", PATIENT)
    write(jar, **{name: f"python3 patient.py {name}" for name in "abc"})
    return ("stage", "--all", "--keep-going", "--jobs", jobs), "ab"[:jobs]


def signals_seen(jar):
    return {path.name: path.read_text().split() for path in (jar.workspace / "sync").iterdir()}


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_reaches_each_running_stage_once_and_starts_no_other(jar, jobs):
    args, running = patient_stages(jar, jobs)
    terminal = jar.terminal(*args)
    await_files(jar, *running)
    terminal.send("\x03")
    assert terminal.wait() == 7
    assert signals_seen(jar) == {name: ["SIGINT"] for name in running}
    assert re.search("a +interrupted", terminal.output) and re.search("c +skipped", terminal.output)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_lets_each_stage_clean_up(user_jar, jobs, send):
    args, running = patient_stages(user_jar, jobs)
    process = user_jar.start(*args, record=True)
    await_files(user_jar, *running)
    send(process.pid, signal.SIGTERM)
    assert verdicts(process.finish().check(7)) == {name: "interrupted" for name in running}
    assert signals_seen(user_jar) == {name: ["SIGTERM"] for name in running}


def test_belljar_dies_of_ctrl_c_if_the_stage_did(user_jar):
    write(user_jar, a=": > sync/a; exec sleep 600")
    terminal = user_jar.terminal("stage", "a")
    await_files(user_jar, "a")
    terminal.send("\x03")
    assert terminal.wait() == -signal.SIGINT


def test_an_interrupted_suite_never_passes(user_jar):
    write(user_jar, a="trap 'exit 0' TERM; echo up; sleep 60 & wait", b="true")
    process = user_jar.start("stage", "--all")
    process.readline()
    process.terminate()
    process.finish().check(128 + signal.SIGTERM)


def test_the_third_signal_kills_a_stage_that_will_not_end(user_jar):
    write(user_jar, a="trap 'echo no' TERM; echo up; while :; do sleep 0.01 || :; done")
    process = user_jar.start("stage", "a", record=True)
    for line in "up", "no", "no":
        assert process.readline() == line
        process.terminate()
    assert verdicts(process.finish().check(128 + signal.SIGKILL)) == {"a": "interrupted"}


def test_nothing_outlives_sigkill(jar):
    args, running = patient_stages(jar, 2)
    process = jar.start(*args)
    await_files(jar, *running)
    assert len(in_lab(jar.lab)) > 4
    process.kill()
    wait_until(lambda: not in_lab(jar.lab))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_z_stops_the_stages_and_fg_resumes_them(user_jar, jobs):
    user_jar.write("wait.py", """
        import os, time
        os.mkdir("sync/a")
        while not os.path.exists("sync/go"):
            time.sleep(0.01)
    """)
    write(user_jar, a="python3 wait.py", b="true")
    terminal = user_jar.outside.terminal("bash", "--norc", "-i")
    terminal.send(f"belljar stage --seal {user_jar.seal} --all --jobs {jobs}\n")
    await_files(user_jar, "a")
    [pid] = in_lab(user_jar.lab, "python")
    terminal.send("\x1a")
    terminal.expect("Stopped")
    wait_until(lambda: state(pid) == "T")
    user_jar.write("sync/go")
    terminal.send("fg; exit\n")
    terminal.expect("2 passed")
    assert terminal.wait() == 0


def test_one_job_has_the_terminal(user_jar):
    write(user_jar, a="test -t 1 && echo ready && read line && echo got $line")
    terminal = user_jar.terminal("stage", "a")
    terminal.expect(r"stage a \(1 of 1\)\nready")
    terminal.send("this\n")
    terminal.expect("got this")
    assert terminal.wait() == 0


def test_a_terminal_shows_progress(user_jar):
    write(user_jar, a=AWAIT.format("go"), b="true")
    terminal = user_jar.terminal("stage", "--all", "--jobs", "2", env={"TERM": "xterm"})
    terminal.expect(r"1 of 2 done; running a \d+s")
    user_jar.write("sync/go")
    assert terminal.wait() == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_github_gets_groups_and_a_summary(user_jar, jobs):
    write(user_jar, **{"a%0A|<b>": "printf one", "two": "echo two; exit 3"})
    summary = user_jar.write(user_jar.elsewhere / "summary", "earlier\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    result = user_jar.run("stage", "--all", "--jobs", jobs, env=env).check(3)
    assert result.stdout.split() == [
        "::group::a%250A|<b>", "one", "::endgroup::", "::group::two", "two", "::endgroup::",
    ]
    assert "::error title=belljar stage two::exit 3\n" in result.stderr
    text = summary.read_text()
    assert text.startswith("earlier\n")
    assert r"| a%0A\|\<b\> | passed |" in text and "| two | **failed** |" in text


@pytest.mark.parametrize("jobs", [1, 2])
def test_github_gets_one_annotation_for_each_failed_stage(user_jar, jobs):
    write(user_jar, cut="printf half >&2; exit 3", fine="true",
          net="curl -s http://api.test || true",
          warned="curl -s http://other.test || true\nattempts = warn")
    result = user_jar.run("stage", "--all", "--keep-going", "--jobs", jobs,
                          env={"GITHUB_ACTIONS": "true"}).check(3)
    found = re.findall(r"^::(\w+) title=(.*?)::(.*)", result.stderr, re.M)
    assert [(level, title) for level, title, _ in found] == [
        ("error", "belljar stage cut"), ("error", "belljar stage net"),
        ("warning", "belljar stage warned")]
    assert "api.test" in found[1][2] and "curl" in found[1][2]


def test_a_belljar_inside_a_jar_writes_no_workflow_command(user_jar):
    write(user_jar, inner="exit 3")
    result = user_jar.sh("belljar stage inner; echo $?; belljar -- curl -s api.test; echo $?",
                         env={"GITHUB_ACTIONS": "true"})
    assert result.out.split() == ["3", "86"]
    assert "api.test" in result.stderr and "::" not in result.stderr


def test_junit_has_a_case_for_each_stage_and_attempts_are_failures(jar):
    write(jar, **{
        "<é&>": "true",
        "net": f"curl -s http://{HOST}:81/; true",
        "later": "true\nneeds = net",
        "bad": "true\nread = /no",
        "dirt": "touch \"$(printf 'a\\033<\\377\\357\\277\\276')\"\nfail-on = dirty",
    })
    jar.run("stage", "--all", "--keep-going", "--junit", "report.xml").check(86)
    suite = ElementTree.parse(jar.workspace / "report.xml").find("testsuite")
    cases = {case.get("name"): list(case) for case in suite}
    assert {name: [child.tag for child in children] for name, children in cases.items()} == {
        "<é&>": [], "net": ["failure"], "later": ["skipped"], "bad": ["error"], "dirt": ["failure"],
    }
    assert cases["net"][0].get("type") == "network-attempt"
    assert f"tcp {HOST}:81" in cases["net"][0].text and "curl" in cases["net"][0].text
    assert [suite.get(n) for n in ("tests", "failures", "errors", "skipped")] == list("5211")
    top = ElementTree.parse(jar.workspace / "report.xml").getroot()
    assert set(top.attrib) == {"name", "time", "tests", "failures", "errors"}  # xunit's schema


def test_junit_shows_a_faulty_file_as_an_error(user_jar):
    user_jar.write("belljar.ini", "[stage a]\nrnu = true\n")
    user_jar.run("stage", "--all", "--junit", "report.xml").check(125)
    error = ElementTree.parse(user_jar.workspace / "report.xml").find(".//error")
    assert "belljar.ini:2" in error.get("message")


def test_each_entry_of_the_record_is_a_whole_record(user_jar):
    write(user_jar, a="touch f")
    [entry] = user_jar.run("stage", "a", record=True).check().record["stages"]
    single = user_jar.sh("touch f", record=True).record
    assert set(entry) == {"stage", *single}
    assert entry["changes"] == single["changes"] != []


def test_the_list_names_the_stages_and_runs_none(user_jar):
    write(user_jar, b="echo ran", a="echo ran\nneeds = b", c="echo ran")
    assert user_jar.run("stage", "--list").out == "b\na\nc"
    assert json.loads(user_jar.run("stage", "--list", "--json", "a").out) == ["b", "a"]


@pytest.mark.parametrize("count, parts", [
    (1, ["build a b c"]), (2, ["build a c", "build b"]), (4, ["build a", "build b", "c", "build"]),
])
def test_shards_cover_all_stages_and_repeat_only_what_is_needed(user_jar, count, parts):
    write(user_jar, build="echo build", a="echo a\nneeds = build", b="echo b\nneeds = build",
          c="echo c")
    for index, part in enumerate(parts, 1):
        for how in "--all", "--list":
            result = user_jar.run("stage", how, "--shard", f"{index}/{count}")
            assert result.out.split() == part.split()


def test_a_spare_shard_passes_with_empty_results(user_jar):
    write(user_jar, unit="exit 3")
    user_jar.run("stage", "--all", "--shard", "1/2").check(3)
    result = user_jar.run("stage", "--all", "--shard", "2/2", "--junit", "report.xml",
                          "--record", "record.json").check()
    assert "shard 2/2 has nothing to run" in result.stderr
    assert ElementTree.parse(user_jar.workspace / "report.xml").getroot().get("tests") == "0"
    user_jar.run("verify", "record.json").check()
    assert json.loads(user_jar.run("stage", "--list", "--json", "--shard", "2/2").out) == []


def test_many_stages_need_few_descriptors(user_jar):
    write(user_jar, first=AWAIT.format("last"), **{f"s{n}": f"echo {n}" for n in range(150)},
          last="touch sync/last")
    result = user_jar.run("stage", "--all", "--jobs", "4", prefix=["prlimit", "--nofile=128"])
    assert result.out.split() == [str(n) for n in range(150)]


def test_shell_opens_in_the_jar_of_a_stage(jar):
    write(jar, a="echo ran\nenv = MARK=a\ntimeout = 0.01s")
    script = "sleep 0.1; echo $BELLJAR ${MARK-none}; touch f; exit 3"
    assert jar.run("shell", "a", input=script).check(3).stdout == "1 a\n"
    assert jar.run("shell", input=script).check(3).stdout == "1 none\n"
    assert not (jar.workspace / "f").exists()


def test_shell_is_the_callers_own_and_interactive(jar):
    terminal = jar.terminal("shell", env={"SHELL": "/bin/bash"})
    terminal.send("echo ${BASH_VERSION:+bash}-$BELLJAR; exit 4\n")
    terminal.expect("bash-1")
    assert terminal.wait() == 4


def test_shell_on_failure_opens_in_the_very_jar_that_failed(jar):
    write(jar, a="true", b="echo evi >/tmp/f; echo dence >f; exit 3", c="echo next-$((1+1))")
    terminal = jar.terminal("stage", "--all", "--keep-going", "--shell-on-failure")
    terminal.expect("opening a shell")
    terminal.send("echo $(cat /tmp/f)$(cat f); exit 0\n")
    terminal.expect("evidence")
    terminal.expect("next-2")
    assert terminal.wait() == 3
    assert terminal.output.count("opening a shell") == 1


def test_a_shell_that_cannot_start_is_reported_and_the_status_stands(user_jar):
    terminal = user_jar.terminal("--shell-on-failure", "--", "sh", "-c", "echo up; read x; exit 3")
    terminal.expect("up")
    init = children(terminal.process.pid)[-1]
    user_jar.outside.run("prlimit", "--pid", init, "--nproc=1:1").check()
    terminal.send("\n")
    terminal.expect("cannot start a process")
    assert terminal.wait() == 3


def test_shell_on_failure_does_not_wait_without_a_terminal(user_jar):
    write(user_jar, a="exit 3")
    assert "terminal" in user_jar.run("stage", "a", "--shell-on-failure").check(3).stderr
