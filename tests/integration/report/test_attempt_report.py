"""What belljar says and does about attempts."""

import re
import shlex

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, probe, run, targets

pytestmark = pytest.mark.both_seals

TWO = f"""
    for _ in range(3):
        subprocess.run(["getent", "hosts", "api.test"])
    connect("{HOST}", 5432)
"""


def test_the_report_is_grouped_counted_and_ends_in_a_line_to_paste(jar):
    report = re.sub(r"pid \d+", "pid N", run(jar, TWO).check(BLOCKED).stderr)
    assert report.splitlines() == [
        "belljar: 2 non-loopback network attempts blocked (the command itself exited 0)",
        "belljar:   dns  api.test         x3  python3 > getent (pid N)",
        "belljar:   tcp  192.0.2.10:5432      python3 (pid N)",
        "belljar: mock them, or pass --allow api.test to reach one, "
        "--ignore api.test to tolerate it",
    ]


@pytest.mark.parametrize("how, address, port", [
    ("connect", HOST, 443), ("connect", HOST6, 5432), ("sendto", HOST6, 53),
    pytest.param("ping", HOST6, 0, marks=pytest.mark.namespaces_only("the host may forbid ping")),
])
def test_the_suggested_ignore_works(user_jar, how, address, port):
    argv = ("--", probe(user_jar), how, address, port)
    words = shlex.split(user_jar.run(*argv).check(BLOCKED).stderr.splitlines()[-1])
    assert user_jar.run("--ignore", words[words.index("--ignore") + 1], *argv).check().stderr == ""


def test_ignored_attempts_are_blocked_and_recorded(jar):
    result = run(jar, TWO, "--ignore", "*.TEST", "--ignore", "192.0.2.0/24:5432").check()
    assert [a["ignored"] for a in result.record["attempts"]] == [True, True]
    assert (result.stderr, result.record["verdict"]) == ("", "passed")


def test_ignore_covers_only_what_it_names(jar):
    result = run(jar, TWO, "--ignore", "api.test", "--ignore", f"{HOST}:5433").check(BLOCKED)
    assert [a["ignored"] for a in result.record["attempts"]] == [True, False]
    assert "1 non-loopback network attempt blocked" in result.stderr
    assert "api.test" not in result.stderr


def test_warn_lists_attempts_and_keeps_the_commands_status(jar):
    result = run(jar, TWO + "    sys.exit(3)", "--attempts", "warn").check(3)
    assert "2 non-loopback network attempts" in result.stderr
    assert result.record["verdict"] == "failed"


@pytest.mark.parametrize("attempt", [
    "look_up('api.test')",
    f"connect('{HOST}', 80)",
    f"with contextlib.suppress(OSError): socket.socket(type=2).sendto(b'', ('{HOST}', 9))",
])
def test_stop_ends_the_run_at_the_first_attempt_that_is_not_ignored(jar, attempt):
    result = run(jar, f"""
        look_up("fine.test")
        print("went on", flush=True)
        {attempt}
        time.sleep(600)
    """, "--attempts", "stop", "--ignore", "fine.test").check(BLOCKED)
    assert result.stdout == "went on\n"
    assert len(targets(result)) == 2
    assert "(the command was stopped there)" in result.stderr


def test_quiet_keeps_only_a_report_that_decides_the_status(user_jar):
    assert "api.test" in run(user_jar, TWO, "--quiet").check(BLOCKED).stderr
    assert run(user_jar, TWO, "--quiet", "--attempts", "warn").check().stderr == ""


@pytest.mark.parametrize("mode, level", [("fail", "error"), ("warn", "warning")])
def test_github_actions_gets_one_annotation(user_jar, mode, level):
    result = run(user_jar, TWO, "--attempts", mode, env={"GITHUB_ACTIONS": "true"})
    [annotation] = [line for line in result.stderr.splitlines() if line.startswith("::")]
    assert annotation.startswith(f"::{level} ") and "api.test" in annotation
    assert "\n::" not in run(user_jar, TWO, "--attempts", mode).stderr


def test_control_characters_never_reach_the_terminal(user_jar):
    result = run(user_jar, r"""
        with open("/proc/self/comm", "wb") as title:
            title.write(b"\x1b[2J\n\xff")
        ask(query(b"\x1b]0;x\x07\r\n::error::%0a\x9b\xff\0.\"", b"test"))
    """, env={"GITHUB_ACTIONS": "true"}).check(BLOCKED)
    *report, annotation = result.stderr.removesuffix("\n").split("\n")
    assert all(line.startswith("belljar: ") and line.isprintable() for line in report)
    assert annotation.isprintable() and annotation.count("%0A") == len(report) - 1
    assert "--attempts warn" in report[-1]
    assert targets(result) == [
        ("dns", '\x1b]0;x\x07\r\n::error::%0a\\x9b\\xff\\x00\\x2e".test', None)
    ]


def test_a_long_report_is_cut_short(user_jar):
    result = run(user_jar, "for i in range(50): look_up(f'h{i}.test')").check(BLOCKED)
    lines = result.stderr.splitlines()
    assert "50 non-loopback" in lines[0] and "and 30 more" in lines[-2] and len(lines) == 23
    assert len(targets(result)) == 50


def test_a_client_that_went_around_the_proxy_is_offered_forward(user_jar):
    result = run(user_jar, "socket.socket().connect_ex(('api.test', 8443))",
                 "--allow", "api.test:8443").check(BLOCKED)
    assert "python3 went around the proxy" in result.stderr
    assert result.stderr.endswith("--forward api.test:8443\n")


def test_a_host_that_is_not_allowed_gets_its_advice_beside_that(user_jar):
    result = user_jar.sh(
        "curl -s --noproxy '*' https://api.test; curl -s https://other.test", "--allow", "api.test"
    ).check(BLOCKED)
    assert "curl went around the proxy" in result.stderr
    assert "--allow other.test" in result.stderr and "--allow api.test" not in result.stderr
