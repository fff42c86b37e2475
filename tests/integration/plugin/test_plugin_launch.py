"""pytest --belljar is the same pytest, in a jar."""

import json
import shutil
import subprocess

import pytest

from harness import HOST
from harness.paths import CHECKOUT

SOURCE = CHECKOUT / "src/pytest"

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

SEALED = "import os\ndef test_sealed(): assert os.environ['BELLJAR'] == '1'"
STARTS = [["-m", "pytest"], ["-c", "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"]]


def is_shown(project, path):
    """Python for the jar. Under the filter seal, a file that cannot be read still exists."""
    if project.jar.seal == "filter":
        return f"os.system('cat {path}') == 0"
    return f"os.path.exists('{path}')"


def test_it_changes_nothing_until_it_is_asked(project, lab):
    server = lab.http(HOST)
    project.write("conftest.py", "open('conftest-ran', 'w').close()")
    project.write("test_a.py", f"""
        import os, pytest, urllib.request

        @pytest.mark.belljar_ignore("other.test")
        def test_network(): urllib.request.urlopen("{server.url}").close()
        def test_secret(): assert os.environ["PYTEST_API_TOKEN"]
        def test_home(): open(os.path.expanduser("~/secret")).close()
    """)
    project.write(project.jar.home / "secret", "made up")
    env = {"PYTEST_API_TOKEN": "made up", "PYTHONPATH": project.jar.home, "BELLJAR": "1"}

    project.pytest("--belljar", env=env).assert_outcomes(failed=3)
    assert not server.requests and not (project.path / "conftest-ran").exists()

    plain = project.pytest("--strict-markers", env=env)
    plain.assert_outcomes(passed=3)
    plain.stdout.no_fnmatch_line("belljar*")
    assert server.requests and (project.path / "conftest-ran").exists()


def test_the_config_asks_for_it_and_the_flag_overrules(user_project):
    user_project.write("pytest.ini", "[pytest]\nbelljar = true\n")
    user_project.write("belljar.ini", "[sandbox]\nenv = FROM_INI=yes\n")
    user_project.write("sub/test_a.py", "import os\ndef test_a(): os.environ['FROM_INI']")
    user_project.pytest(cwd="sub").assert_outcomes(passed=1)
    user_project.pytest("--no-belljar", cwd="sub").assert_outcomes(failed=1)


# Lets a pytest before 8.2 read @FILE as the later ones do.
ARGUMENT_FILES = """
    import argparse, sys, pytest
    def start(self, *args, plain=argparse.ArgumentParser.__init__, **how):
        plain(self, *args, **{**how, "fromfile_prefix_chars": "@"})
    if pytest.version_tuple < (8, 2):
        argparse.ArgumentParser.__init__ = start
    sys.exit(pytest.console_main())
"""


@pytest.mark.parametrize("given, listed", [("--belljar", "-q"), ("-q", "--belljar")])
def test_files_of_arguments_outside_the_workspace_are_read(user_project, given, listed):
    project, outside = user_project, user_project.jar.elsewhere
    project.command = [project.python, project.write("bin/pytest", ARGUMENT_FILES)]
    project.write("test_a.py", f"{SEALED} and not {is_shown(project, outside / 'secret')}")
    project.write("test_b.py", "def test_unlisted(): assert False")
    project.write(outside / "secret", "made up")
    project.write(outside / "args.txt", f"{listed}\n@{outside}/more args\n")
    project.write(outside / "more args", "test_a.py\r\n--junitxml=out.xml\r\n")
    project.pytest(given, f"@../{outside.name}/args.txt").assert_outcomes(passed=1)
    assert project.junit() == {}


def test_reports_arrive_and_nothing_else(project):
    project.write("test_a.py", """
        import logging, helper
        def test_a():
            logging.warning("logged")
            open("litter", "w").close()
    """)
    outside = project.jar.elsewhere
    result = project.pytest(
        "--belljar", "--junitxml=new/o[u]t*.xml", f"--log-file={outside}/log", "--cov=helper",
        "--cov-report=xml", f"--cov-report=html:{outside}/html")

    assert result.ret == 0
    assert project.junit("new/o[u]t*.xml") == {}
    assert "logged" in (outside / "log").read_text()
    assert "helper.py" in (outside / "html/index.html").read_text()
    assert "helper.py" in (project.path / "coverage.xml").read_text()
    assert (project.path / ".coverage").stat().st_uid == project.jar.uid
    assert not (project.path / "litter").exists()


def test_coverage_run_measures_the_tests_in_the_jar(user_project):
    user_project.write("test_a.py", SEALED)
    coverage = [user_project.python, "-m", "coverage"]
    outside = user_project.jar.outside
    outside.run(*coverage, "run", "--source=.", "-m", "pytest", "--belljar").check()
    report = json.loads(outside.run(*coverage, "json", "-qo", "-").out)
    assert report["files"]["test_a.py"]["missing_lines"] == []


def test_coverage_adds_up_over_runs_and_is_reported_outside(user_project):
    user_project.write("code_a.py", "def one():\n    pass\ndef two():\n    pass\n")
    user_project.write("test_a.py", """
        import code_a
        def test_one(): code_a.one()
        def test_two(): code_a.two()
    """)
    for name in "one", "two":
        result = user_project.pytest("--belljar", "--cov=code_a", "--cov-append", "-k", name)
    result.stdout.fnmatch_lines(["code_a.py * 100%"])
    report = user_project.jar.outside.run(user_project.python, "-m", "coverage", "json", "-qo", "-")
    assert {name: file["missing_lines"] for name, file in json.loads(report.out)["files"].items()
            } == {"code_a.py": []}


def test_last_failed_is_remembered_and_can_be_cleared(project):
    project.write("test_a.py", """
        from helper import reach
        def test_good(): pass
        def test_bad(): reach("a.test")
    """)
    project.pytest("--belljar").assert_outcomes(passed=1, failed=1)
    project.pytest("--belljar", "--lf").assert_outcomes(failed=1)
    project.pytest("--belljar", "--cache-clear", "-k", "good")
    assert not (project.path / ".pytest_cache/v/cache/lastfailed").exists()


def test_pdb_and_colour_work_on_a_terminal(project):
    project.write("test_a.py", "import os\ndef test_a(): assert not os.environ['BELLJAR']")
    terminal = project.jar.outside.terminal(*project.command, "--belljar", "--pdb",
                                            env={"TERM": "xterm"})
    terminal.expect(r"\(Pdb\)")
    terminal.send("p 6 * 7, os.getuid()\n")
    uid = 1000 if project.jar.seal == "namespaces" else project.jar.uid or "(0|65534)"
    terminal.expect(rf"\(42, {uid}\)")
    terminal.send("c\n")
    assert terminal.wait() == 1
    assert "\x1b[31m" in terminal.output


@pytest.mark.parametrize("start", STARTS, ids=["program", "main"])
def test_ctrl_c_sums_up_and_keeps_the_report(project, start):
    project.write("test_a.py", """
        import time
        def test_done(): pass
        def test_slow():
            print("sleeping", flush=True)
            for _ in range(6000):  # one long sleep could miss a signal that comes as it begins
                time.sleep(0.01)
    """)
    terminal = project.jar.outside.terminal(project.python, *start, "--belljar", "-s",
                                            "--junitxml=out.xml")
    terminal.expect("sleeping")
    terminal.send("\x03")
    assert terminal.wait() == pytest.ExitCode.INTERRUPTED
    assert "1 passed" in terminal.output
    assert "test_done" in (project.path / "out.xml").read_text()


def test_pytest_main_returns_the_status_and_imports_nothing_outside(user_project):
    user_project.write("conftest.py", """
        open("conftest-ran", "w").close()
        def pytest_addoption(parser): parser.addoption("--own", action="store_true")
    """)
    user_project.write("test_a.py", "from helper import reach\ndef test_a(): reach('a.test')")
    result = user_project.jar.outside.run(user_project.python, "-c", """if True:
        import pytest
        print("returned", int(pytest.main(["--belljar", "--own"])))
        print("refused", int(pytest.main(["--belljar"], plugins=[object()])))
    """)
    assert result.out.endswith("returned 86\nrefused 4")
    assert "cannot follow it into a jar" in result.stderr
    assert not (user_project.path / "conftest-ran").exists()


def test_code_outside_the_workspace_is_importable(project):
    jar = project.jar
    jar.write(jar.elsewhere / "lib/by_path.py")
    jar.write(jar.elsewhere / "editable/by_pth.py")
    jar.write(jar.elsewhere / "secret", "made up")
    site = jar.outside.run(project.python, "-c", "import site; print(site.USER_SITE)").out
    jar.write(f"{site}/in_user_site.py")
    jar.write(f"{site}/editable.pth", f"{jar.elsewhere}/editable\n")
    project.write("test_a.py", f"""
        import os, by_path, by_pth, in_user_site
        def test_a(): assert not {is_shown(project, jar.elsewhere / "secret")}
    """)
    env = {"PYTHONPATH": jar.elsewhere / "lib", "PYTEST_ADDOPTS": "--belljar"}
    project.pytest(env=env).assert_outcomes(passed=1)


@pytest.mark.parametrize("start", ["sub", "../home"])
def test_the_workspace_is_the_project_wherever_pytest_starts(project, start):
    project.write("sub/test_a.py", "import helper\ndef test_a(): open(helper.__file__, 'a')")
    result = project.pytest("--belljar", "../../work/sub" if start == "sub" else "../work/sub",
                            "--junitxml=out.xml", cwd=start)
    result.assert_outcomes(passed=1)
    assert project.junit(f"{start}/out.xml") == {}


@pytest.mark.parametrize("start", STARTS, ids=["program", "main"])
@pytest.mark.parametrize("cwd", [".", "../elsewhere"])
def test_any_path_into_the_workspace_leads_to_the_jars(user_project, start, cwd):
    """An editor passes absolute ones."""
    project = user_project
    project.command = [project.python, *start]
    project.write("test_a.py", """
        import helper
        def test_a(): open(__file__, "a"), open(helper.__file__, "a")
        def test_unasked(): assert False
    """)
    top = project.path if cwd == "." else "../work"
    result = project.pytest("--belljar", f"{top}/test_a.py::test_a", f"--junitxml={top}/out.xml",
                            "--cov=helper", f"--cov-report=xml:{top}/c.xml", cwd=cwd,
                            env={"COVERAGE_FILE": project.path / ".coverage"})
    result.assert_outcomes(passed=1)
    assert project.junit() == {} and "helper.py" in (project.path / "c.xml").read_text()


def test_a_belljar_ini_below_the_root_folder_holds(user_project):
    user_project.write("conftest.py", "import pytest\n@pytest.fixture\ndef above(): pass")
    user_project.write("sub/belljar.ini", "[sandbox]\nhide = .env\n")
    user_project.write("sub/.env", "made up")
    user_project.write("sub/test_a.py", "def test_a(above): assert not open('.env').read()")
    user_project.pytest("--belljar", cwd="sub").assert_outcomes(passed=1)
    user_project.pytest(cwd="sub").assert_outcomes(failed=1)


def test_a_stray_pytest_ini_in_the_home_does_not_show_the_home(user_project):
    home = user_project.jar.home
    user_project.write(home / "pytest.ini", "[pytest]\n")
    user_project.write(home / "secret", "made up")
    user_project.write(home / "code/test_a.py", f"def test_a(): open('{home}/secret')")
    user_project.pytest("--belljar", cwd=home / "code").assert_outcomes(failed=1)
    user_project.pytest(cwd=home / "code").assert_outcomes(passed=1)


@pytest.mark.parametrize("args, env, message", [
    ([], {"PATH": "/nonexistent"}, "*not on PATH*meson install*PYTEST_BELLJAR_BINARY*"),
    (["--belljar-args=--timeout soon"], {}, "*belljar: *not a duration*"),
    (["--belljar-args='"], {}, "*--belljar-args: No closing quotation"),
    (["--cov"], {"COVERAGE_FILE": "../elsewhere/data"}, "*outside the workspace*--write=*"),
])
def test_without_a_jar_no_test_runs(user_project, args, env, message):
    user_project.write("conftest.py", "open('conftest-ran', 'w').close()")
    result = user_project.pytest("--belljar", *args, env=env)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])
    assert not (user_project.path / "conftest-ran").exists()


@pytest.mark.namespaces_only("it is about the package")
def test_meson_installs_it_where_pytest_finds_it(user_jar, lab):
    """The plugin's own meson.build, in a project of its own so that no C has to be built."""
    top = lab.root / "meson"
    shutil.copytree(SOURCE, top / "plugin")
    shutil.copy(SOURCE.parents[1] / "meson_options.txt", top)
    (top / "meson.build").write_text("project('plugin', version: '9.9')\nsubdir('plugin')\n")
    for argv in ["setup", f"--prefix={user_jar.home}/.local", "build"], ["install", "-C", "build"]:
        subprocess.run(["meson", *argv], cwd=top, env=user_jar.env, check=True)

    user_jar.write("test_a.py", SEALED)
    output = user_jar.outside.run("/usr/bin/python3", "-m", "pytest", "--belljar").out
    assert "belljar-9.9" in output and "1 passed" in output


@pytest.mark.namespaces_only("it is about the package")
def test_the_package_has_the_version_of_the_program(user_project):
    code = "import importlib.metadata as m; print(m.version('pytest-belljar'))"
    version = user_project.jar.outside.run(user_project.python, "-c", code).out
    assert version in user_project.jar.run("--version").out.split()
