"""The `belljar` fixture. Its tests are suites/fixture.py, run here by each caller."""

from pathlib import Path

import pytest

from harness import HOST

SUITE = Path(__file__).with_name("suites") / "fixture.py"


@pytest.mark.parametrize("nested", [False, True], ids=["alone", "nested"])
def test_the_fixture_suite_passes(project, lab, nested):
    lab.add_host("allowed.test", HOST)
    server = lab.http(HOST, 8080)
    project.write("test_fixture.py", SUITE.read_bytes())
    jar = ["--belljar-args=--allow allowed.test:8080"] if nested else []
    result = project.pytest("-Werror", f"--basetemp={project.path}/tmp", *jar)

    assert result.ret == 0  # so an inner jar's attempts were not the outer one's
    assert set(result.parseoutcomes()) == {"passed"}
    assert [request.path for request in server.requests] == ["/door"]


def test_it_finds_the_belljar_around_it_that_is_not_on_path(project):
    project.write("test_a.py", "def test_a(belljar): belljar.run(['true'], check=True)")
    result = project.pytest(prefix=[project.jar.binary, "--"], env={"PATH": "/usr/bin:/bin"})
    result.assert_outcomes(passed=1)


def test_a_missing_binary_says_how_to_get_it(user_project):
    user_project.write("test_a.py", "def test_a(belljar): pass\ndef test_b(): pass")
    result = user_project.pytest(env={"PATH": "/nonexistent"})
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*BelljarError: *not on PATH*meson install*"])
