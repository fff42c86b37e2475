"""The `belljar` fixture. Its tests are suites/fixture.py, run here by each caller."""

from pathlib import Path

import pytest

from harness import HOST

pytestmark = pytest.mark.both_seals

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
    result = project.pytest(prefix=[project.jar.binary, "--seal", project.jar.seal, "--"],
                            env={"PATH": "/usr/bin:/bin"})
    result.assert_outcomes(passed=1)


@pytest.mark.parametrize("prefix", [[], ["belljar", "--"]], ids=["alone", "nested"])
def test_it_does_not_take_another_server_on_the_port_for_the_services(user_project, prefix):
    user_project.write("test_a.py", """
        import pytest, socket
        from pytest_belljar import BelljarError

        def test_a(belljar):
            with socket.create_server(("127.0.0.1", 8000)), pytest.raises(BelljarError) as caught:
                belljar.start(["sleep", "60"]).wait_for_port(8000, 0.2)
            caught.match("did not listen")
    """)
    user_project.pytest(prefix=prefix).assert_outcomes(passed=1)


def test_a_missing_binary_says_how_to_get_it(user_project):
    user_project.write("test_a.py", "def test_a(belljar): pass\ndef test_b(): pass")
    result = user_project.pytest(env={"PATH": "/nonexistent"})
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*BelljarError: *not on PATH*meson install*"])
