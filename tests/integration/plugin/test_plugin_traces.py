"""A test finds nothing of the plugin's in its process, and others find nothing in `ps`."""

import pytest

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

SECRET = "made-up-s3cret"


@pytest.mark.parametrize("how", [{"prefix": ["belljar", "--"]}, {}], ids=["around", "flag"])
def test_no_socket_descriptor_thread_or_child_is_ours(project, how):
    project.write("test_a.py", """
        import psutil, pytest
        from helper import reach

        def count(when):
            me = psutil.Process()
            assert not getattr(me, "net_connections", me.connections)("all")
            print("\\ncounted", when, me.num_fds(), me.num_threads(), len(me.children()))

        count("import")

        @pytest.fixture(scope="module")
        def wide():
            count("set-up")
            yield
            count("teardown")

        def test_offends(): reach("a.test")
        def test_counts(wide): count("call")
        def test_bare(): count("bare call")
        def test_last(): pass
    """)
    results = [project.pytest("-s"), project.pytest("-s", "--belljar", **how)]
    plain, sealed = ([line for line in each.outlines if "counted " in line] for each in results)
    assert len(plain) == 5 and sealed == plain
    results[1].assert_outcomes(passed=3, failed=1)


def test_nor_does_a_hook_around_the_teardown_find_a_socket(user_project):
    user_project.write("conftest.py", """
        import psutil

        def pytest_runtest_teardown():
            me = psutil.Process()
            assert not getattr(me, "net_connections", me.connections)("all")
    """)
    user_project.write("test_a.py", "def test_a(): pass\ndef test_b(): pass")
    user_project.pytest("--belljar").assert_outcomes(passed=2)


def test_a_test_that_leaves_no_descriptor_free_is_still_judged(user_project):
    user_project.write("test_a.py", """
        import resource, socket
        import pytest
        from helper import reach

        @pytest.fixture
        def restored():
            limits = resource.getrlimit(resource.RLIMIT_NOFILE)
            yield limits[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

        @pytest.mark.parametrize("host", ["127.0.0.1", "192.0.2.1"])
        def test_starves(restored, host):
            reach(host)
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, restored))

        def test_after(): pass
    """)
    user_project.pytest("--belljar", "-s", "--junitxml=out.xml").assert_outcomes(passed=3, errors=1)
    assert list(user_project.junit()) == ["test_starves[192.0.2.1]"]


def test_the_values_of_the_fixtures_variables_are_in_no_command_line(project):
    project.write("test_a.py", f"""
        import psutil, pytest

        def test_start(belljar):
            with belljar.start(["sleep", "60"], env={{"TOKEN": "{SECRET}"}}):
                lines = str([each.cmdline() for each in psutil.Process().children(recursive=True)])
            assert "'run'" in lines and "{SECRET}" not in lines

        def test_run(belljar_factory):
            belljar = belljar_factory(env=["A={SECRET}"])
            seen = belljar.run("cat /proc/1/cmdline; echo; printenv A B", shell=True,
                               env={{"B": "{SECRET}"}}).stdout.splitlines()
            assert "{SECRET}" not in seen[0] and seen[1:] == ["{SECRET}"] * 2

        def test_a_value_cannot_become_an_option(belljar):
            with pytest.raises(ValueError, match="null byte"):
                belljar.run(["true"], env={{"A": "b\\0--attempts=warn"}})
    """)
    project.pytest().assert_outcomes(passed=3)


@pytest.mark.parametrize("start", [
    ["-m", "pytest", "-s"],
    ["-c", "import os, pytest; pytest.main(['-s', '-k', 'not k' + os.environ['KEY']])"],
], ids=["program", "main"])
def test_nor_are_the_options_that_the_plugin_passes_on(project, start):
    project.write("test_a.py", """
        import os
        def test_a(): print("\\nhas", os.environ["TOKEN"], flush=True), os.read(0, 1)
    """)
    env = {"PYTEST_ADDOPTS": f"--belljar-args='--env TOKEN={SECRET}'", "KEY": SECRET}
    process = project.jar.outside.start(project.python, *start, env=env, stdin=-1)
    assert f"has {SECRET}" in (process.readline() for _ in range(50))
    listing = project.jar.outside.run("ps", "-ww", "-o", "args", "-s", process.pid).out
    assert "belljar run" in listing and SECRET not in listing
    assert "1 passed" in process.finish(".").out
