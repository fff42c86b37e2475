"""--blame, apart from what each framework adds."""

import json
import re
import signal
import xml.etree.ElementTree as ElementTree

import pytest

from harness import HOST, wait_until
from harness.frameworks import (PASS, Cargo, CTest, Go, Jest, Mocha, Nextest, Node, Pytest, blamed,
                                paste, reach, repeats, shell)
from harness.plugin import VIRTUALENV, make_virtualenv
from harness.processes import in_lab

pytestmark = [pytest.mark.both_seals, pytest.mark.heavy]

CONTAINER_ROOT = ["setpriv", "--bounding-set", "-sys_admin"]
only_once = pytest.mark.namespaces_only("the seal plays no part")


def blame(jar, command, *options, **how):
    return jar.run("--blame", *options, "--", *command, record=True, timeout=600, **how).check(86)


def go_test(jar, code):
    Go(jar)
    jar.write("m_test.go", f'package m\nimport ("fmt"; "net"; "testing"; "time")\n'
                           f"var _, _ = fmt.Sprint, time.Sleep\n{code}")
    return Go.command


def test_parallel_tests_and_subtests(jar):
    command = go_test(jar, "".join(f"""
        func Test{number}(t *testing.T) {{
            t.Parallel(); time.Sleep(5 * time.Millisecond)
            if {number} % 15 == 7 {{ net.Dial("tcp", "{HOST}:80") }}
        }}""" for number in range(40)) + """
        func TestTable(t *testing.T) {
            net.LookupHost("parent.test")
            for _, name := range []string{"a", "b/c d", "e"} {
                name := name
                t.Run(name, func(t *testing.T) {
                    t.Parallel()
                    t.Run("quiet", func(t *testing.T) {})
                    t.Run("deep", func(t *testing.T) {
                        if len(name) > 1 { net.LookupHost("sub.test") }
                    })
                })
            }
        }""")
    assert blamed(blame(jar, command)) == {
        HOST: [f"example.test/m Test{number}" for number in (22, 37, 7)],
        "parent.test": ["example.test/m TestTable"],
        "sub.test": ["example.test/m TestTable/b/c_d/deep"],
    }


@only_once
def test_one_offender_among_1000_takes_few_trials(user_jar):
    command = go_test(user_jar, "".join(f"""
        func Test{number}(t *testing.T) {{ if {number} == 617 {{ net.LookupHost("a.test") }} }}"""
                                        for number in range(1000)))
    assert blamed(blame(user_jar, command, "--max-trials", 30)) == {
        "a.test": ["example.test/m Test617"]}


@only_once
@pytest.mark.parametrize("kind, hook", [(Jest, "beforeAll"), (Mocha, "before")])
@pytest.mark.parametrize("handler", [".catch(() => {})", ""], ids=["swallows", "fails"])
def test_a_hook_is_shared_set_up(user_jar, kind, hook, handler):
    suite = kind(user_jar).write(a={"first": PASS})
    user_jar.write("test/b.test.js", f"""
        it('outside', () => {{}});
        describe('db', () => {{
            {hook}(() => require('dns').promises.lookup('db.test'){handler});
            it('one', () => {{}}); it('two', () => {{}}); it('three', () => {{}});
        }});""")
    assert blamed(blame(user_jar, suite.command)) == {
        "db.test": ["set-up shared by tests of test/b.test.js"]}


@only_once
def test_what_comes_before_every_file_belongs_to_none(user_jar):
    suite = Pytest(user_jar).write(a={"one": PASS}, b={"two": reach("a.test")}, c={"three": PASS})
    user_jar.write("tests/conftest.py", "import os; os.system('getent ahostsv4 a.test')")
    assert blamed(blame(user_jar, suite.command)) == {
        "a.test": ["set-up shared by all tests", "tests/test_b.py::test_two"]}


@only_once
def test_a_test_that_calls_out_only_after_another_is_not_singled_out(user_jar):
    suite = Pytest(user_jar).write(a={
        "arms": shell("touch armed"), "idle": PASS,
        "fires": shell("! test -f armed || getent ahostsv4 a.test; true")})
    assert blamed(blame(user_jar, suite.command)) == {
        "a.test": [["tests/test_a.py::test_arms", "tests/test_a.py::test_fires"]]}


@only_once
def test_tests_that_cannot_be_told_apart_are_candidates(user_jar):
    suite = Jest(user_jar).write(a={"Case": PASS, "case": reach("a.test")})
    [names] = blamed(blame(user_jar, suite.command))["a.test"]
    assert sorted(name[-4:] for name in names) == ["Case", "case"]


@only_once
def test_a_fixture_of_ctest_is_told_from_its_users(user_jar):
    suite = CTest(user_jar).write(a={"user": reach("b.test"), "setup": reach("a.test")})
    with open(user_jar.workspace / "b/CTestTestfile.cmake", "a") as file:
        file.write("set_tests_properties(user PROPERTIES FIXTURES_REQUIRED f)\n"
                   "set_tests_properties(setup PROPERTIES FIXTURES_SETUP f)\n")
    assert blamed(blame(user_jar, suite.command)) == {"a.test": ["setup"], "b.test": ["user"]}


@only_once
def test_a_subtest_of_node_goes_by_its_test(user_jar):
    suite = Node(user_jar)
    user_jar.write("a.test.js", """
        require('node:test')('top', (t) =>
            t.test('sub', () => require('dns').promises.lookup('a.test').catch(() => {})));""")
    assert blamed(blame(user_jar, suite.command)) == {"a.test": ["a.test.js > top"]}


@only_once
def test_a_doc_test_and_a_build_script(user_jar):
    Cargo(user_jar)
    lookup = 'let _ = std::net::ToSocketAddrs::to_socket_addrs(&("%s", 80));'
    user_jar.write("Cargo.toml", '[package]\nname = "m-n"\nversion = "0.1.0"\n')
    user_jar.write("build.rs", "fn main() { %s }" % lookup % "build.test")
    user_jar.write("src/lib.rs", "/// ```\n/// %s\n/// ```\npub fn a() {}" % lookup % "doc.test"
                   + "\n" * 7 + "/// ```\n/// 1;\n/// ```\npub fn b() {}")
    assert blamed(blame(user_jar, Cargo.command)) == {
        "build.test": ["set-up shared by all tests"],
        "doc.test": ["m-n::doc/m_n src/lib.rs - a (line 1)"]}


def test_an_attempt_that_does_not_repeat_and_trials_that_change_nothing(jar):
    once = shell("echo run >> out/log; echo run >> kept; [ $(wc -l < out/log) != 1 ] "
                 "|| getent ahostsv4 once.test; true")
    suite = CTest(jar).write(a={"once": once, "always": reach("a.test")})
    result = blame(jar, suite.command, "--write", "b/out", "--keep", "b/kept")
    assert blamed(result) == {"once.test": ["the attempt did not repeat"], "a.test": ["always"]}
    assert "no test is named: the attempt did not repeat" in result.stderr
    assert {(jar.workspace / name).read_text() for name in ("b/out/log", "b/kept")} == {"run\n"}


@only_once
def test_a_mark_that_the_first_run_left_hides_nothing(user_jar):
    def daily(mark):
        return shell(f"test -f {mark} || getent ahostsv4 {mark[-1]}.test; touch {mark}")

    suite = CTest(user_jar).write(a={"home": daily("~/a"), "build": daily("b"), "idle": PASS})
    assert blamed(blame(user_jar, suite.command)) == {"a.test": ["home"], "b.test": ["build"]}


@pytest.mark.parametrize("way", ["plain", "copy", "container"])
def test_the_trials_reuse_the_first_runs_build(root_jar, way):
    jar = root_jar
    suite = Cargo(jar).write(a={"calls": reach("a.test"), "idle": PASS}, b={"calm": PASS})
    server = jar.lab.unix(jar.mkdir(jar.elsewhere / "count") / "socket")
    jar.write("build.rs", f"""fn main() {{ println!("cargo:rerun-if-changed=build.rs");
        std::os::unix::net::UnixStream::connect("{jar.elsewhere}/count/socket").unwrap(); }}""")
    (jar.elsewhere / "count/socket").chmod(0o777)
    result = blame(jar, suite.command, "--read", jar.elsewhere / "count",
                   *["--workspace-mode", "copy"] * (way == "copy"),
                   prefix=CONTAINER_ROOT * (way == "container"))
    assert blamed(result) == {"a.test": ["m::a calls"]}
    assert len(server.connections) == 1 and not (jar.workspace / "target").exists()


def test_the_doors_are_shut_in_the_trials(jar):
    server = jar.lab.http()
    suite = CTest(jar).write(a={"allowed": shell(f"curl -sf {server.url}"),
                                "refused": shell("curl -s http://a.test/; true")})
    result = blame(jar, suite.command, "--allow", f"{HOST}:{server.port}")
    assert blamed(result) == {"a.test": ["refused"]} and len(server.connections) == 1


def test_a_stage_has_the_name_in_every_report(jar):
    name = "a <b> & %0A"
    CTest(jar).write(a={name: reach("a.test"), "idle": PASS})
    jar.write("belljar.ini", "[stage unit]\ndir = b\nrun = ctest -j2\n[stage other]\nrun = true\n")
    result = jar.run("stage", "--all", "--blame", "--jobs", 2, "--junit", "out.xml", record=True,
                     env={"GITHUB_ACTIONS": "true"}).check(86)
    [attempt] = result.record["stages"][0]["attempts"]
    assert (attempt["test"], attempt["repeat"][:3]) == (name, ["ctest", "-j2", "-R"])
    [annotation] = re.findall("^::error.*", result.stderr, re.M)
    assert annotation.endswith("in a <b> & %250A")
    [failure] = ElementTree.parse(jar.workspace / "out.xml").iter("failure")
    assert failure.text.endswith(f"in {name}")
    [line] = repeats(result)
    assert "out of 1\n" in paste(jar, line).check(86).stdout
    jar.write("record.json", json.dumps(result.record))
    assert "contradicts" not in jar.run("verify", "record.json").check(1).stdout


@only_once
def test_the_counts_add_up_to_those_of_the_run(user_jar):
    suite = CTest(user_jar).write(a={"twice": [reach("a.test")] * 2, "once": reach("a.test")})
    result = blame(user_jar, suite.command, env={"GITHUB_ACTIONS": "true"})
    assert {each["test"]: each["count"] for each in result.record["attempts"]} == {
        "twice": 2, "once": 1}
    assert "in twice" in re.search("^::error.*", result.stderr, re.M)[0]
    assert blamed(blame(user_jar, suite.command, "--attempts", "stop")) == {"a.test": ["twice"]}


@only_once
def test_what_the_plugin_has_named_needs_no_trial(user_jar, once):
    Pytest(user_jar).write(a={"calls": reach("a.test"), "idle": PASS})
    python = once("plugin", make_virtualenv) / VIRTUALENV / "bin/python"
    assert "--blame" not in user_jar.run("--", python, "-m", "pytest").check(86).stderr
    result = blame(user_jar, [python, "-m", "pytest", "tests"])
    assert "again" not in result.stderr
    assert repeats(result) == [f"belljar -- {python} -m pytest tests/test_a.py::test_calls"]


def test_it_is_offered_for_a_known_framework_alone(user_jar):
    suite = CTest(user_jar).write(a={"calls": reach("a.test")})
    assert "run again with --blame" in user_jar.run("--", *suite.command).check(86).stderr
    assert "again with --blame" not in blame(user_jar, suite.command).stderr
    assert "--blame" not in user_jar.sh("getent hosts a.test").check(86).stderr
    result = blame(user_jar, ["getent", "hosts", "a.test"])
    assert "no framework that belljar knows" in result.stderr
    assert blamed(result) == {"a.test": [None]}
    assert user_jar.run("--blame", "--", "ctest", "--version").check().stderr == ""


@only_once
def test_the_cap_keeps_what_was_found(user_jar):
    suite = CTest(user_jar).write(a={f"t{number}": reach(f"{number}.test") for number in range(9)})
    names = sum(blamed(blame(user_jar, suite.command, "--max-trials", 12)).values(), [])
    assert "t0" in names and "the search gave up; raise --max-trials" in names


def test_a_long_search_shows_progress_and_ctrl_c_keeps_the_record(user_jar):
    hangs = shell("getent ahostsv4 a.test; ! test -f out/mark || sleep 60; touch out/mark")
    suite = CTest(user_jar).write(a={"hangs": hangs})
    terminal = user_jar.terminal("--blame", "--write", "b/out", "--record", "r.json", "--",
                                 *suite.command, env={"TERM": "xterm"})
    terminal.expect(r"0 runs done in \d+s; 0 named so far")
    wait_until(lambda: in_lab(user_jar.lab, "sleep"))
    terminal.send("\x03")
    assert terminal.wait() == 86 and "the search was cut short" in terminal.output
    record = json.loads((user_jar.workspace / "r.json").read_text())
    assert record["attempts"][0]["test"] is None
    wait_until(lambda: not in_lab(user_jar.lab, "sleep"))


@only_once
def test_a_log_gets_lines_of_progress_too(user_jar):
    hangs = shell("getent ahostsv4 a.test; ! test -f out/mark || sleep 60; touch out/mark")
    suite = CTest(user_jar).write(a={"hangs": hangs})
    run = user_jar.start("--blame", "--write", "b/out", "--", *suite.command)
    assert any("runs done in 15s" in line for line in run.stderr)
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 86


@pytest.mark.parametrize("options, message", [
    (["--max-trials", "9"], "add --blame"), (["--blame", "--max-trials", "0"], "--max-trials 0"),
    (["--blame", "--shell-on-failure"], "one or the other"),
])
def test_options_that_do_not_fit_are_refused(user_jar, options, message):
    assert message in user_jar.run(*options, "--", "true").check(125).stderr


@only_once
def test_subtests_with_slashes_in_their_names(user_jar):
    command = go_test(user_jar, """
        func TestRoutes(t *testing.T) {
            for _, name := range []string{"GET /a/b", "GET /a", "/users", "/idle"} {
                calls := name == "GET /a/b" || name == "/users"
                t.Run(name, func(t *testing.T) { if calls { net.LookupHost("a.test") } })
            }
        }
        func BenchmarkIt(b *testing.B) { net.LookupHost("b.test") }
        func TestMain(m *testing.M) { m.Run(); net.LookupHost("c.test") }""")
    found = blamed(blame(user_jar, [*command, "-bench=.", "-benchtime=1x", "-coverprofile=c"]))
    assert [name.split()[1] for name in found["a.test"]] == ["TestRoutes//users",
                                                             "TestRoutes/GET_/a/b"]
    assert "start-up" not in found["b.test"][0] and "start-up" in found["c.test"][0]


@only_once
def test_another_step_of_a_script_is_no_test(user_jar):
    Mocha(user_jar).write(a={"idle": PASS, "calls": reach("a.test")})
    user_jar.write(".mocharc.json", '{"grep": "slow", "invert": true}')
    user_jar.write("package.json", json.dumps({"scripts": {
        "pretest": "getent ahostsv4 pre.test; true", "test": "mocha",
        "posttest": "getent ahostsv4 post.test; true"}}))
    step = ["a step of the command other than the tests"]
    assert blamed(blame(user_jar, ["npm", "test"])) == {
        "pre.test": step, "post.test": step, "a.test": ["test/a.test.js > group > calls"]}


@only_once
def test_a_selection_that_is_overruled_blames_nobody(user_jar):
    suite = Pytest(user_jar).write(a={"idle": PASS, "calls": reach("a.test")})
    user_jar.write("tests/conftest.py", "def pytest_configure(config): config.option.deselect = []")
    [name] = blamed(blame(user_jar, suite.command))["a.test"]
    assert "did not repeat with any test alone" in name


@only_once
@pytest.mark.parametrize("args", [["-c", "config/pytest.ini"], ["-n1", "--dist", "loadgroup"]])
def test_a_node_id_that_is_no_argument(user_jar, args):
    user_jar.write("config/pytest.ini", "[pytest]")
    user_jar.write("tests/test_a.py", """
        import os, pytest
        @pytest.mark.xdist_group("net")
        def test_it(): os.system("getent ahostsv4 a.test")
    """)
    assert blamed(blame(user_jar, Pytest.command + args))["a.test"] == ["tests/test_a.py::test_it"]


@only_once
@pytest.mark.parametrize("kind", [Cargo, Nextest])
def test_a_workspace_keeps_its_features(user_jar, kind):
    suite = kind(user_jar)
    calls = 'let _ = std::net::ToSocketAddrs::to_socket_addrs(&("%s", 80));'
    user_jar.write(".cargo/config.toml", "[term]\nverbose = true\n")
    user_jar.write("Cargo.toml", '[workspace]\nmembers = ["app", "net"]\n')
    for name, more, code in [
        ("app", '[dependencies]\nnet = { path = "../net", features = ["on"] }',
         "#[test] fn same() { %s }" % calls % "same.test"),
        ("net", "[features]\non = []",
         '#[test] fn same() {} #[cfg(feature="on")] #[test] fn gated() { %s }' % calls % "a.test"),
    ]:
        user_jar.write(f"{name}/Cargo.toml",
                       f'[package]\nname = "{name}"\nversion = "0.1.0"\n{more}')
        user_jar.write(f"{name}/src/lib.rs", code)
    assert blamed(blame(user_jar, suite.command)) == {
        "a.test": ["net gated"], "same.test": ["app same"]}


@only_once
def test_a_port_that_differs_in_each_run(user_jar):
    calls = shell(f"bash -c ': < /dev/tcp/{HOST}/$((32768 + RANDOM))'; true")
    suite = CTest(user_jar).write(a={"idle": PASS, "calls": calls})
    assert blamed(blame(user_jar, suite.command)) == {HOST: ["calls"]}


@only_once
def test_attempts_beyond_those_of_the_named_tests_stay_apart(user_jar):
    once = shell("test -f out/mark || getent ahostsv4 a.test; touch out/mark")
    suite = CTest(user_jar).write(a={"once": once, "always": reach("a.test")})
    named, rest = blamed(blame(user_jar, suite.command, "--write", "b/out"))["a.test"]
    assert named == "always" and "the rest did not repeat" in rest
