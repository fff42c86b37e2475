"""A plugin that tries a test again does not wash its attempt away."""

import shutil

import pytest

from harness.paths import CHECKOUT

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

PLUGINS = CHECKOUT / "build-unpacked/usr/lib/python3/dist-packages"
SUITE = """
    import pytest
    from helper import reach

    tried = set()

    def first(name):
        return name not in tried and not tried.add(name)

    @pytest.fixture
    def up():
        if first("up"): reach("up.test")

    @pytest.fixture
    def down():
        yield
        if first("down"): reach("down.test")

    def test_once():
        if first("once"): reach("once.test")

    def test_always(): reach("always.test")

    def test_unswallowed():
        if first("raises"):
            reach("raises.test")
            raise OSError

    def test_then_skips():
        if not first("skips"): pytest.skip()
        reach("skips.test")

    def test_up(up): pass
    def test_down(down): pass
    def test_merely_flaky(): assert not first("flaky")
    def test_clean(): pass
"""
HOSTS = {
    "test_once": "once.test", "test_always": "always.test", "test_unswallowed": "raises.test",
    "test_then_skips": "skips.test", "test_up": "up.test", "test_down": "down.test",
}


@pytest.mark.parametrize("options", [
    "-p no:flaky --reruns 2", "-p no:flaky --reruns 2 -n1",
    "-p no:rerunfailures --force-flaky --max-runs 3",
    "-p no:rerunfailures --force-flaky --max-runs 3 --min-passes 2",
])
def test_a_test_that_attempted_in_any_try_fails(project, options):
    project.write("test_a.py", SUITE)
    if not PLUGINS.exists():
        pytest.skip("needs the plugins that `.ci/need unpack` fetches")
    plugins = project.jar.own(shutil.copytree(PLUGINS, project.path / ".plugins"))
    result = project.pytest(*options.split(), "--belljar", "--junitxml=out.xml",
                            env={"PYTHONPATH": plugins})
    assert result.ret == 86
    found = project.junit()
    assert set(found) == set(HOSTS)
    for name, host in HOSTS.items():
        assert host in found[name]
        result.stdout.re_match_lines([f"(FAILED|ERROR) test_a.py::{name}( |$)"])


def test_a_failure_that_a_plugin_takes_back_is_an_error_of_its_own(user_project):
    user_project.write("conftest.py", """
        import pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_logreport(report):
            if report.failed and report.nodeid == "test_a.py::test_a":
                report.outcome, report.longrepr = "passed", None
    """)
    user_project.write("test_a.py", "from helper import reach\ndef test_a(): reach('a.test')")
    user_project.pytest("--belljar", "--junitxml=out.xml").assert_outcomes(passed=1, errors=1)
    assert "a.test" in "".join(user_project.junit().values())
