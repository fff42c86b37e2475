"""`belljar compare`, apart from what each framework adds."""

import json
import os
import re
import signal

import pytest

from harness import wait_until
from harness.frameworks import (FAIL, NEEDS_URL, PASS, Go, Mocha, Pytest, installed, paste, reach,
                                shell)
from harness.plugin import VIRTUALENV, make_virtualenv
from harness.processes import in_lab
from harness.toolchains import put_on_path

pytestmark = pytest.mark.both_seals

URL = {"DATABASE_URL": "db://db.test"}
INSIDE = shell('test "$BELLJAR"')
OUTSIDE = shell('test -z "$BELLJAR"')


def differences(jar, *args, **how):
    result = jar.run("compare", "--json", *args, **how)
    found = json.loads(result.stdout)
    assert list(found) == ["differences"]
    result.check(1 if found["differences"] else 0)
    return [tuple(each[key] for key in ("test", "outside", "inside"))
            for each in found["differences"]]


@pytest.mark.heavy
def test_new_skips_come_first(jar):
    suite = Pytest(jar).write(a={"mended": INSIDE, "broken": OUTSIDE, "same": FAIL},
                              b={"gated": NEEDS_URL})
    jar.write("tests/test_c.py", "import os\nif 'BELLJAR' not in os.environ:\n def test_gone(): 1")
    jar.write("tests/test_d.py", """
        import os, pytest
        os.getenv("DATABASE_URL") or pytest.skip(allow_module_level=True)
        def test_whole(): pass
    """)
    assert differences(jar, "--", *suite.command, "-x", env=URL) == [
        ("tests/test_b.py::test_gated", "passed", "skipped"),
        ("tests/test_d.py::test_whole", "passed", "skipped"),
        ("tests/test_c.py::test_gone", "passed", "absent"),
        ("tests/test_a.py::test_broken", "passed", "failed"),
        ("tests/test_a.py::test_mended", "failed", "passed"),
    ]


@pytest.mark.heavy
def test_it_announces_the_run_outside_and_reports_attempts(user_jar):
    suite = Pytest(user_jar).write(a={"calls": reach("api.test"), "marks": shell("echo >> mark")})
    result = user_jar.run("compare", "--", *suite.command).check()
    assert "outside the jar, with your network" in result.stderr.splitlines()[0]
    assert "api.test" in result.stderr and "no difference in 2 tests" in result.stderr
    assert result.stdout == "" and (user_jar.workspace / "mark").read_text() == "\n"


@pytest.mark.parametrize("script, found", [
    ("true", []), ("exit 3", []), ('test "$A"', [("passed", "failed")]),
    ('[ "$A" ] && exit 3; exit 4', [("failed", "failed")]),
])
def test_an_unknown_command_has_its_exit_statuses_compared(jar, script, found):
    command = "--", "sh", "-c", script
    assert [each[1:] for each in differences(jar, *command, env={"A": "1"})] == found
    said = jar.run("compare", *command).stderr
    assert "no test framework that belljar knows" in said and "only the exit statuses" in said


@pytest.mark.heavy
def test_output_that_goes_elsewhere_is_no_proof_of_sameness(user_jar):
    Pytest(user_jar).write(a={"gated": NEEDS_URL})
    said = user_jar.run("compare", "--", "sh", "-c", "python3 -m pytest > log", env=URL).stderr
    assert "pytest reported no test" in said and "no difference" not in said


@pytest.mark.heavy
def test_a_stage_has_its_folder_settings_and_lines(jar):
    Pytest(jar).write(a={"gated": NEEDS_URL, "set": shell('test "$MODE" -a -f made')},
                      b={"x": PASS})
    jar.write("belljar.ini", """
        [stage unit]
        dir = tests
        env = MODE=1
        run = touch made
        run = python3 -m pytest -p no:belljar test_a.py
        run = python3 -m pytest -p no:belljar -q
    """)
    listing = jar.run("compare", "--timeout", "1m", "unit", "--", "test_b.py", env=URL).check(1)
    assert "1 difference in 3 tests" in listing.stderr
    name, line = listing.stdout.splitlines()
    assert name == "test_a.py::test_gated: passed outside, skipped inside"
    assert "--stage unit" in line and "--timeout 1m" in line
    answer = paste(jar, line, env=URL).check().stderr
    assert "env = DATABASE_URL" in answer and "[stage unit]" in answer


def test_a_secret_option_is_not_repeated(user_jar):
    options = "--env", "API_TOKEN=made-up", "--env", "DB=db://a:made-up@b", "--env", "MODE=1"
    listing = user_jar.run("compare", *options, "--", "printenv", "BELLJAR").check(1).stdout
    assert "--env API_TOKEN --env DB --env MODE=1 --" in listing


@pytest.mark.heavy
@pytest.mark.namespaces_only("the plugin's binary would need --seal")
def test_the_plugin_starts_no_jar_for_the_run_outside(user_jar, once):
    Pytest(user_jar).write(a={"gated": NEEDS_URL})
    user_jar.write("pytest.ini", "[pytest]\nbelljar = true\naddopts = -n2")
    python = once("plugin", make_virtualenv) / VIRTUALENV / "bin/python"
    assert differences(user_jar, "--", python, "-m", "pytest", env=URL) == [
        ("tests/test_a.py::test_gated", "passed", "skipped")]


@pytest.mark.heavy
@pytest.mark.namespaces_only("the seal plays no part")
@pytest.mark.parametrize("tool, command", [
    (None, "npm test"), (None, "npm run -s check -- --slow 1"), ("pnpm", "pnpm test"),
    ("yarn1", "yarn test"), ("bun", "bun run test"), (None, "npm run plain"),
    ("pnpm", "pnpm plain"), ("yarn1", "yarn plain"), ("bun", "bun run plain"),
])
def test_a_framework_behind_a_package_script(user_jar, tool, command):
    jar = user_jar
    Mocha(jar).write(a={"gated": NEEDS_URL, "built": shell("test -f built")})
    if tool:
        put_on_path(jar, installed(tool) / "bin")
    jar.symlink("node_modules/.bin/mocha.js", installed("mocha") / "bin/mocha")
    jar.write("package.json", json.dumps({"scripts": {
        "test": "true && npm run --silent check", "precheck": "touch built",
        "check": "A=1 mocha.js --bail test/*.js", "postcheck": "rm built",
        "plain": "mocha.js test"}}))
    how = dict(env={**URL, "NPM_CONFIG_UPDATE_NOTIFIER": "false"}, timeout=300)
    listing = jar.run("compare", "--", *command.split(), **how).check(1)
    name, line = listing.stdout.splitlines()
    assert name == "test/a.test.js > group > gated: passed outside, skipped inside"
    assert "in 2 tests" in listing.stderr and (" -c " in line) != ("plain" in command)
    ran = paste(jar, line.replace("belljar why", "belljar"), **how).check().stdout
    assert "0 passing" in ran and "1 pending" in ran


@pytest.mark.heavy
@pytest.mark.namespaces_only("the seal plays no part")
def test_a_name_stays_text(user_jar):
    suite = Mocha(user_jar).write(a={"\x1b[2J\n::error::\0 \ud800 é": NEEDS_URL, "twin": PASS})
    user_jar.write("test/b.test.js",
                   "it('t', () => {}); it('t', () => process.env.DATABASE_URL.at())")
    assert [name for name, *_ in differences(user_jar, "--", *suite.command, env=URL)] == [
        "test/a.test.js > group > \x1b[2J\n::error::\\u0000 \\ud800 é", "test/b.test.js > t (2)"]
    listing = user_jar.run("compare", "--", *suite.command, env=URL).stdout
    assert "\x1b" not in listing and not re.search("^::", listing, re.M)
    line = listing.splitlines()[1].replace("belljar why", "belljar")
    assert "1 pending" in paste(user_jar, line).out


def test_a_server_that_is_left_outside_does_not_hold_it_up(user_jar):
    assert differences(user_jar, "--", "sh", "-c", '[ "$BELLJAR" ] || sleep 30 & true') == []
    for pid in wait_until(lambda: in_lab(user_jar.lab, "sleep")):
        os.kill(pid, signal.SIGKILL)


def test_a_signal_ends_the_run_outside_and_nothing_is_left(jar):
    jar.write(jar.elsewhere / "pytest", "#!/bin/sh\necho $PYTHONPATH > kit; exec sleep 60", 0o755)
    run = jar.start("compare", "--", jar.elsewhere / "pytest")
    wait_until(lambda: in_lab(jar.lab, "sleep"))
    kit = jar.workspace / (jar.workspace / "kit").read_text().strip()
    assert kit.is_dir()
    run.send_signal(signal.SIGTERM)
    assert "runs inside" not in run.finish().check(143).stderr
    assert not in_lab(jar.lab, "sleep") and not kit.exists()


def test_the_output_is_read_without_roots_rights(root_jar):
    script = """[ "$BELLJAR" ] && exit
        for p in $(cat /proc/$PPID/task/*/children); do [ $p = $$ ] || reader=$p; done
        seq 100000; grep -E '^(Uid|CapPrm|NoNewPrivs)' /proc/$reader/status > status"""
    root_jar.run("compare", "--", "sh", "-c", script).check()
    uid, capabilities, sealed = (root_jar.workspace / "status").read_text().splitlines()
    assert "0" not in uid.split() and int(capabilities.split()[1], 16) == 0 and "1" in sealed


@pytest.mark.parametrize("args", [(), ("a", "b"), ("--stage", "a", "b")])
def test_it_takes_one_command_or_one_stage(user_jar, args):
    said = user_jar.run("compare", *args).check(125).stderr
    assert "belljar compare -- pytest" in said and "outside" not in said


def test_a_tool_that_refuses_the_reporter_runs_without_it(user_jar):
    tool = user_jar.write("mocha", '#!/bin/sh\n[ $# = 0 ] && [ "$A" ]', 0o755)
    assert [each[1:] for each in differences(user_jar, "--", tool, env={"A": "1"})] == [
        ("passed", "failed")]
    assert "env = A\n" in user_jar.run("why", "--", tool, env={"A": "1"}).check().stderr


@pytest.mark.heavy
def test_names_that_hold_a_path_or_a_secret(user_jar):
    user_jar.write("tests/test_a.py", """
        import os, pytest
        @pytest.mark.parametrize("_", [__file__, os.getenv("DATABASE_URL", "none")])
        def test_it(_): pass
    """)
    env = {"DATABASE_URL": "db://a:made-up@db.test"}
    assert differences(user_jar, "--", *Pytest.command, env=env) == [
        ("tests/test_a.py::test_it[$DATABASE_URL]", "passed", "absent"),
        ("tests/test_a.py::test_it[none]", "absent", "passed")]
    result = user_jar.run("compare", "--", *Pytest.command, env=env)
    assert "made-up" not in result.stdout + result.stderr


@pytest.mark.heavy
@pytest.mark.namespaces_only("the seal plays no part")
def test_namesakes_may_end_in_any_order_or_lie_in_another_file(user_jar):
    suite = Mocha(user_jar).write(a={"gated": NEEDS_URL}, b={"gated": FAIL})
    user_jar.write("test/c.test.js", """const both = [it, it.skip];
        (process.env.BELLJAR ? both : both.reverse()).forEach((it) => it('t', () => {}));""")
    _, line = user_jar.run("compare", "--", *suite.command, env=URL).check(1).stdout.splitlines()
    assert "0 passing" in paste(user_jar, line.replace("belljar why", "belljar")).out


@pytest.mark.heavy
def test_a_test_that_anothers_crash_cut_off_is_explained_with_its_package(user_jar):
    Go(user_jar)
    user_jar.write("m_test.go", """package m
        import ("os"; "testing")
        func TestFirst(t *testing.T) { _ = os.Getenv("A")[0] }
        func TestSecond(t *testing.T) { t.Run("sub", func(t *testing.T) {}) }""")
    listing = user_jar.run("compare", "--", *Go.command, env={"A": "1"}, timeout=300).check(1)
    name, line, _, subtests_line, *_ = listing.stdout.splitlines()
    assert "TestSecond: passed outside, absent inside" in name and line == subtests_line
    assert "env = A\n" in paste(user_jar, line, env={"A": "1"}).check().stderr


def test_a_run_outside_that_times_out_compares_nothing(user_jar):
    user_jar.run("compare", "--timeout", "200ms", "--", "sleep", "9").check(124)
