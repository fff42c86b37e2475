"""The jar starts as early as pytest allows, and a pytest that is too old is left alone.

$BELLJAR_TEST_OLD_PYTHON names an interpreter that has a real pytest before 7.
"""

import os

import pytest

from harness import HOST
from harness.paths import CHECKOUT

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

SOURCE = CHECKOUT / "src/pytest"
MAIN = ["-c", "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"]


@pytest.fixture
def server(lab):
    return lab.http(HOST, 80)


def give(project, swallow=True):
    project.write("test_a.py", "def test_a(): pass")
    project.write("plug.py", f"""
        import contextlib, urllib.request
        with contextlib.suppress({"OSError" if swallow else ""}):
            urllib.request.urlopen("http://{HOST}/").close()

        def pytest_addoption(parser): parser.addoption("--own")
    """)


@pytest.mark.parametrize("start", [["-m", "pytest"], MAIN], ids=["program", "main"])
@pytest.mark.parametrize("args, env", [
    ([], {"PYTEST_PLUGINS": "plug"}), (["-p", "belljar", "-p", "plug"], {}),
], ids=["variable", "option"])
def test_a_plugin_that_is_loaded_later_never_runs_outside(project, server, start, args, env):
    give(project)
    project.command = [project.python, *start]
    result = project.pytest("--belljar", *args, "--own", "value", env=env)
    result.assert_outcomes(passed=1, errors=1)
    assert result.ret == 86 and not server.requests
    assert "ran outside" not in "".join(result.outlines + result.errlines)


def test_the_report_owns_up_to_an_import_that_also_ran_outside(project, server):
    give(project)
    result = project.pytest("--belljar", "-p", "plug", "--junitxml=out.xml")
    assert result.ret == 86 and len(server.requests) == 1
    [text] = project.junit().values()
    for report in text, result.stdout.str(), result.stderr.str():
        assert "also ran outside" in report and "`belljar -- pytest`" in report

    result = project.pytest("-p", "plug", prefix=["belljar", "--"])
    assert result.ret == 86 and len(server.requests) == 1
    assert "ran outside" not in "".join(result.outlines + result.errlines)


def test_also_if_that_import_ends_pytest_or_its_host_is_ignored(user_project, server):
    give(user_project, swallow=False)
    user_project.pytest("--belljar", "-p", "plug").stderr.fnmatch_lines(
        ["belljar: *also ran outside*`belljar -- pytest`*"])
    give(user_project)
    result = user_project.pytest(f"--belljar-args=--ignore {HOST}", "-p", "plug")
    assert result.ret == 0
    result.stdout.fnmatch_lines([f"*{HOST}*also ran outside*"])


def test_reports_arrive_of_plugins_that_are_loaded_later(user_project):
    user_project.write("test_a.py", "import helper\ndef test_a(): pass")
    user_project.write("pytest.ini", "[pytest]\npythonpath = .\nrequired_plugins = pytest-cov\n")
    user_project.command = [user_project.python, *MAIN]
    result = user_project.pytest("-p", "belljar", "--belljar", "--cov", "helper", "--cov-report",
                                 "xml:c.xml", "test_a.py")
    assert result.ret == 0 and not result.stderr.str()
    assert "helper.py" in (user_project.path / "c.xml").read_text()


def test_the_value_of_a_later_plugins_option_is_not_shown_as_a_test(user_project):
    secret = user_project.write(user_project.jar.elsewhere / "secret", "made up")
    user_project.write("plug.py", "def pytest_addoption(parser): parser.addoption('--own')")
    user_project.write("test_a.py", f"def test_a(): open('{secret}').close()")
    for flag, outcome in ("--no-belljar", "passed"), ("--belljar", "failed"):
        result = user_project.pytest(flag, "--own", secret, env={"PYTEST_PLUGINS": "plug"})
        result.assert_outcomes(**{outcome: 1})


@pytest.fixture
def old(user_project):
    """Without a real one, the present pytest less what came with version 7."""
    python = os.environ.get("BELLJAR_TEST_OLD_PYTHON")
    if python:
        for file in (SOURCE / "pytest_belljar").glob("*.py"):
            user_project.write(f"pytest_belljar/{file.name}", file.read_bytes())
        user_project.command = [python, "-m", "pytest", "-p", "pytest_belljar.plugin"]
    else:
        user_project.command = [user_project.python, "-c", """if True:
            import _pytest.config, pytest, sys
            _pytest.config.get_config()  # imports pytest's own plugins
            del pytest.StashKey, pytest.Config, pytest.Parser, pytest.version_tuple
            sys.exit(pytest.main(["-p", "no:pytest_cov", *sys.argv[1:]]))"""]
    user_project.write("conftest.py", "open('conftest-ran', 'w').close()")
    user_project.write("test_a.py", """
        import pytest

        @pytest.mark.belljar_ignore("a.test")
        def test_a(): pass
    """)
    return user_project


def test_an_old_pytest_runs_as_without_the_plugin(old):
    old.pytest("--strict-markers").assert_outcomes(passed=1)
    old.pytest(prefix=["belljar", "--"]).assert_outcomes(passed=1)


@pytest.mark.parametrize("option", ["--belljar", "--belljar-baseline=x", "-obelljar=true"])
def test_an_old_pytest_that_is_asked_for_a_jar_runs_nothing(old, option):
    result = old.pytest(option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: *needs pytest 7*`belljar -- pytest*"])
    assert not (old.path / "conftest-ran").exists()
