"""Each attempt fails the test that made it, and no other."""

import json

import pytest

pytestmark = pytest.mark.both_seals

CLIENTS = """
    import asyncio, contextlib, socket, subprocess, threading, unittest, urllib.request
    import psycopg2, pytest
    from helper import reach

    def test_before(): pass

    def test_urllib():
        with contextlib.suppress(OSError):
            urllib.request.urlopen("http://urllib.test/")

    def test_thread():
        thread = threading.Thread(target=reach, args=["192.0.2.1"])
        thread.start()
        thread.join()

    def test_asyncio():
        with contextlib.suppress(OSError):
            asyncio.run(asyncio.open_connection("2001:db8::2", 443))

    def test_curl():
        subprocess.run(["/bin/sh", "-c", "/usr/bin/curl -s http://curl.test/; :"], env={})

    def test_c_extension():
        with contextlib.suppress(psycopg2.OperationalError):
            psycopg2.connect(host="192.0.2.3", user="tester")

    def test_datagram():
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(b"x", ("192.0.2.4", 8125))

    def test_unswallowed():
        socket.create_connection(("192.0.2.5", 80))

    def test_skipped():
        reach("skip.test")
        pytest.skip("offline")

    @pytest.mark.xfail
    def test_xfail():
        socket.getaddrinfo("xfail.test", 80)

    class Case(unittest.TestCase):
        def test_unittest(self):
            reach("unittest.test")

    def test_loopback():
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
"""


def in_shell(project, script):
    """A prefix that makes pytest the arguments of a script in a jar."""
    venv = project.python.parents[1]
    return ["env", f"VIRTUAL_ENV={venv}", "belljar", "--", "sh", "-c", script, "-"]


def assert_blamed(found, expected):
    assert set(found) == set(expected)
    for name, text in expected.items():
        assert text in found[name]


def test_every_kind_of_client_fails_its_own_test(project):
    project.write("test_a.py", CLIENTS)
    result = project.pytest("--belljar", "--junitxml=out.xml", "--belljar-args=--record r.json")

    assert result.ret == 86
    result.assert_outcomes(passed=2, failed=10)
    found = project.junit()
    assert_blamed(found, {
        "test_urllib": "dns urllib.test", "test_thread": "tcp 192.0.2.1:80",
        "test_asyncio": "tcp [2001:db8::2]:443", "test_curl": " > sh > curl (pid ",
        "test_c_extension": "tcp 192.0.2.3:5432", "test_datagram": "udp 192.0.2.4:8125",
        "test_unswallowed": "tcp 192.0.2.5:80", "test_skipped": "dns skip.test",
        "test_xfail": "dns xfail.test", "test_unittest": "dns unittest.test",
    })
    assert "Network is unreachable" in found["test_unswallowed"]
    result.stdout.fnmatch_lines([
        "*_ test_curl _*", "non-loopback network attempt: dns curl.test*> sh > curl (pid *)",
        '*belljar_ignore("curl.test")',
    ])
    attempts = json.loads((project.path / "r.json").read_text())["attempts"]
    assert {a["host"]: a["test"] for a in attempts}["curl.test"] == "test_a.py::test_curl"


def test_the_plugin_finds_the_jar_that_it_is_in(project):
    project.write("test_a.py", "from helper import reach\ndef test_a(): reach('a.test')")
    prefix = ["belljar", "--"]
    project.pytest(prefix=prefix).assert_outcomes(failed=1)

    unasked = project.pytest("--no-belljar", prefix=prefix)
    unasked.assert_outcomes(passed=1)
    assert unasked.ret == 86


def test_an_earlier_run_in_the_same_jar_is_not_reported_again(user_project):
    user_project.write("test_a.py", "def test_a(): pass")
    result = user_project.pytest(prefix=in_shell(user_project, 'getent hosts a.test; "$@"'))
    result.assert_outcomes(passed=1)
    assert result.ret == 86


def test_fixtures_and_imports_are_reported_as_such(project):
    project.write("conftest.py", """
        import pytest
        from helper import reach
        reach("conftest.test")

        @pytest.fixture(scope="session")
        def wide():
            reach("wide-up.test")
            yield
            reach("wide-down.test")
    """)
    project.write("test_a.py", """
        import pytest
        from helper import reach
        reach("import.test")

        @pytest.fixture
        def up(): reach("up.test")

        @pytest.fixture
        def down():
            yield
            reach("down.test")

        @pytest.fixture(scope="module")
        def module():
            yield
            reach("module-down.test")

        def test_up(up): pass
        def test_down(down): pass
        def test_first_user(wide): pass
        def test_second_user(wide): pass
        def test_last_of_module(module): pass
    """)
    project.write("test_b.py", "def test_last_of_all(): pass")
    result = project.pytest("--belljar", "--junitxml=out.xml")

    result.assert_outcomes(passed=4, errors=7)
    assert_blamed(project.junit(), {
        "test_up": "failed on setup with \"non-loopback network attempt: dns up.test",
        "test_down": "failed on teardown with \"non-loopback network attempt: dns down.test",
        "test_first_user": "in fixture wide",
        "test_last_of_module": "in fixture module of test_a.py",
        "fixture wide": "wide-down.test",
        "import of test_a.py": "import.test",
        "start-up (conftest.py and plugins)": "conftest.test",
    })


def test_an_attempt_at_import_fails_a_run_whose_tests_pass(user_project):
    user_project.write("test_a.py", "import helper\nhelper.reach('a.test')\ndef test_a(): pass")
    result = user_project.pytest(prefix=in_shell(user_project, '"$@"; echo status $?'))
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["made during: import of test_a.py", "status 1"])


def test_what_an_earlier_test_left_running_fails_no_later_test(project):
    project.write("test_a.py", """
        import subprocess, threading
        import pytest
        from helper import reach

        go, left = threading.Event(), {}

        def waiting(host):
            return subprocess.Popen(["sh", "-c", f"read x; curl -s {host}"], stdin=subprocess.PIPE)

        @pytest.fixture(scope="module")
        def server(): return waiting("server.test")

        def test_leaves():
            left["process"] = waiting("process.test")
            left["thread"] = threading.Thread(target=lambda: go.wait() and reach("thread.test"))
            left["thread"].start()

        def test_starts_the_server(server): pass

        def test_innocent():
            go.set()
            left["thread"].join()
            left["process"].communicate(b"\\n")

        def test_uses_the_server(server):
            server.communicate(b"\\n")
    """)
    project.pytest("--belljar", "--junitxml=out.xml").assert_outcomes(passed=3, failed=1, errors=1)
    found = project.junit()
    assert_blamed(found, {
        "test_uses_the_server": "server.test",
        "untraced attempt on process.test": "  test_a.py::test_leaves\n  test_a.py::test_innocent",
    })
    assert "thread.test" in found["untraced attempt on process.test"]


def test_a_pool_that_an_earlier_test_started_works_for_the_present_one(user_project):
    user_project.write("test_a.py", """
        import concurrent.futures, sys, threading, time
        from helper import reach

        pool, go, left = concurrent.futures.ThreadPoolExecutor(1), threading.Event(), []

        def test_starts_it():
            worker = pool.submit(threading.get_ident).result()
            while sys._current_frames()[worker].f_code.co_name != "_worker":
                time.sleep(0.01)

        def test_uses_it(): pool.submit(reach, "pool.test").result()

        def test_leaves_work():
            begun = threading.Event()
            left.append(pool.submit(lambda: begun.set() or go.wait() and reach("late.test")))
            begun.wait()

        def test_innocent():
            go.set()
            left[0].result()
    """)
    user_project.pytest("--belljar", "--junitxml=out.xml")
    assert_blamed(user_project.junit(), {
        "test_uses_it": "pool.test", "untraced attempt on late.test": "test_leaves_work",
    })


def test_so_does_an_idle_thread_of_multiprocessing(user_project):
    user_project.write("test_a.py", """
        import multiprocessing.pool, sys, threading, time
        from helper import reach

        pools = []

        def test_starts_it():
            pools.append(multiprocessing.pool.ThreadPool(1))
            worker = pools[0].apply(threading.get_ident)
            while sys._current_frames()[worker].f_code.co_name != "worker":
                time.sleep(0.01)

        def test_uses_it(): pools[0].apply(reach, ["pool.test"])
    """)
    user_project.pytest("--belljar", "--junitxml=out.xml")
    assert_blamed(user_project.junit(), {"test_uses_it": "pool.test"})


def test_xdist_blames_the_right_worker_or_lists_candidates(project):
    project.write("test_a.py", """
        import os, subprocess, time
        import pytest
        from helper import reach
        reach("import.test")

        def meet(me, other):
            open(f"/tmp/{me}", "w").close()
            deadline = time.monotonic() + 30
            while not os.path.exists(f"/tmp/{other}"):
                assert time.monotonic() < deadline
                time.sleep(0.01)

        @pytest.mark.xdist_group("a")
        def test_guilty():
            meet("a1", "b1")
            subprocess.run(["curl", "-s", "guilty.test"])
            meet("a2", "b2")

        @pytest.mark.xdist_group("b")
        def test_beside_it():
            meet("b1", "a1")
            meet("b2", "a2")

        @pytest.mark.xdist_group("a")
        def test_daemon():
            meet("a3", "b3")
            # An orphan without an environment: nothing leads back to this worker.
            script = "exec 3<&0; (read x <&3; exec /usr/bin/curl -s daemon.test) &"
            shell = subprocess.Popen(["/bin/sh", "-c", script], env={}, stdin=-1, stdout=-1)
            shell.wait()
            shell.communicate(b"\\n")
            meet("a4", "b4")

        @pytest.mark.xdist_group("b")
        def test_beside_the_daemon():
            meet("b3", "a3")
            meet("b4", "a4")
    """)
    result = project.pytest("--belljar", "-n2", "--dist=loadgroup", "--junitxml=out.xml")
    result.assert_outcomes(passed=3, failed=1, errors=2)
    assert_blamed(project.junit(), {
        "test_guilty@a": "guilty.test",
        "import of test_a.py": "import.test",
        "untraced attempt on daemon.test":
            "  test_a.py::test_beside_the_daemon\n  test_a.py::test_daemon",
    })


MARKED = """
    import pytest
    from helper import reach

    @pytest.mark.belljar_ignore("probe.test", "*.cdn.test", "192.0.2.0/24:80", reason="on purpose")
    def test_marked():
        for host in "PROBE.test", "a.cdn.test", "192.0.2.9":
            reach(host)
"""


def test_the_marker_waives_its_hosts_for_its_test_only(project):
    project.write("test_a.py", MARKED + """
    def test_unmarked(): reach("probe.test")

    @pytest.mark.belljar_ignore("probe.test")
    def test_other_host(): reach("other.test")

    @pytest.mark.belljar_ignore("http://probe.test/")
    def test_bad_pattern(): pass

    @pytest.mark.belljar_ignore
    def test_no_pattern(): pass

    @pytest.mark.belljar_ignore("a.test\\nwaive *")
    def test_two_lines(): pass
    """)
    project.pytest("--belljar", "--strict-markers", "--junitxml=out.xml")
    assert_blamed(project.junit(), {
        "test_unmarked": "probe.test", "test_other_host": "other.test",
        "test_bad_pattern": "belljar_ignore('http://probe.test/'): ",
        "test_no_pattern": "takes host patterns", "test_two_lines": "takes host patterns",
    })


def test_a_waived_attempt_passes_the_run_but_stays_in_the_record(user_project):
    user_project.write("test_a.py", MARKED)
    assert user_project.pytest("--belljar-args=--record r.json --attempts stop").ret == 0
    attempts = json.loads((user_project.path / "r.json").read_text())["attempts"]
    assert [(a["test"], a["waived"]) for a in attempts] == [("test_a.py::test_marked", True)] * 3


def test_waivers_no_overrules_the_marker(user_project):
    user_project.write("test_a.py", MARKED)
    user_project.write("belljar.ini", "[sandbox]\nwaivers = no\n")
    result = user_project.pytest("--belljar")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*`waivers no`*"])
    assert result.ret == 86


def test_ignore_and_warn_fail_no_test(user_project):
    user_project.write("test_a.py", "from helper import reach\ndef test_a(): reach('a.test')")
    for setting in "ignore = a.test", "attempts = warn":
        user_project.write("belljar.ini", f"[sandbox]\n{setting}\n")
        assert user_project.pytest("--belljar").ret == 0


def test_odd_names_mocks_and_an_inner_pytest_do_not_confuse_it(user_project):
    user_project.write("pytest.ini", """
        [pytest]
        pythonpath = .
        disable_test_id_escaping_and_forfeit_all_rights_to_community_support = true
    """)
    user_project.write("inner.py", "from helper import reach\ndef test_inner(): reach('in.test')")
    user_project.write("test_a.py", """
        import socket, subprocess, sys
        from unittest import mock
        import pytest
        from helper import reach

        @pytest.mark.parametrize("name", ["a\\nwaive *", "\\N{SNOWMAN}" * 5000])
        def test_name(name): reach("name.test")

        def test_mocks(monkeypatch):
            for name in "socket.socket", "json.loads", "threading.enumerate":
                monkeypatch.setattr(name, mock.Mock(side_effect=AssertionError))

        def test_many():
            for port in range(1, 401):
                socket.socket().connect_ex(("192.0.2.1", port))

        def test_outer():
            subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)
    """)
    result = user_project.pytest("--belljar", "--junitxml=out.xml")
    result.assert_outcomes(passed=1, failed=4)
    found = user_project.junit()
    assert "and 380 more" in found["test_many"]
    assert "in.test" in found["test_outer"] and "CalledProcessError" not in found["test_outer"]
