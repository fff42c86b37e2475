"""A failure shows the project's code that made the attempt, and --pdb stops there."""

import re

import pytest

from harness import HOST, HOST6

pytestmark = pytest.mark.both_seals

CLIENT = """\
    import asyncio, contextlib, multiprocessing, os, socket, subprocess, threading, urllib.request

    def fetch(secret_local):
        with contextlib.suppress(OSError):
            {call}

    async def later():
        await asyncio.open_connection("api.test", 80)
"""
TEST = """\
    import client, subprocess

    def test_it():
        subprocess.run(["true"])
        client.fetch("marker")
        subprocess.run(["true"])
"""
CALLS = {
    "name": 'socket.create_connection(("API.test.", 80))',
    "address": f'socket.socket().connect(("{HOST}", 80))',
    "ipv6": f'socket.socket(socket.AF_INET6).connect(("{HOST6.upper()}", 80))',
    "datagram": f'socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("{HOST}", 9))',
    "reverse": f'socket.gethostbyaddr("{HOST}")',
    "library": 'urllib.request.urlopen("http://api.test/")',
    "child": 'subprocess.run(["getent", "hosts", "api.test"])',
    "grandchild": 'subprocess.run("true; getent hosts api.test; true", shell=True)',
    "system": 'os.system("getent hosts api.test")',
}


def frames(text):
    return re.findall(r"^(?:E +)?(\S+:\d+: in \S+)$", text, re.M)


def write(project, call):
    project.write("client.py", CLIENT.format(call=call))
    project.write("test_it.py", TEST)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_traceback_has_the_projects_frames_alone(user_project, call):
    write(user_project, call)
    user_project.pytest("--belljar", "--junitxml=out.xml").assert_outcomes(failed=1)
    text = user_project.junit()["test_it"]
    assert frames(text)[:2] == ["test_it.py:5: in test_it", "client.py:5: in fetch"]
    assert set(frames(text)) == set(frames(text)[:2]) and f"    {call}\n" in text


def test_a_look_up_that_asyncio_makes_in_a_thread(user_project):
    write(user_project, "asyncio.run(later())")
    shown = frames(user_project.pytest("--belljar", "-rN").stdout.str())
    assert shown.count("client.py:8: in later") == 1


def test_a_request_that_the_proxy_refuses(user_project):
    write(user_project, CALLS["library"])
    result = user_project.pytest("--belljar-args=--allow other.test")
    assert "proxy api.test:80" in result.stdout.str()
    assert "client.py:5: in fetch" in frames(result.stdout.str())


def test_a_process_that_no_hook_saw_is_given_no_other_place(user_project):
    user_project.write("test_it.py", """
        import ctypes, subprocess

        def test_it():
            subprocess.run(["true"])
            ctypes.CDLL(None).system(b"getent hosts api.test")
    """)
    result = user_project.pytest("--belljar")
    result.assert_outcomes(failed=1)
    assert not frames(result.stdout.str())


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_an_import_shows_its_line_too(user_project, workers):
    user_project.write("test_it.py", "import helper\nhelper.reach('api.test')\ndef test_it(): pass")
    result = user_project.pytest("--belljar", *workers)
    assert frames(result.stdout.str())[:2] == ["test_it.py:2: in <module>", "helper.py:6: in reach"]


@pytest.mark.parametrize("call", ["name", "grandchild"])
def test_pdb_stops_there(project, call):
    write(project, CALLS[call])
    output = project.pytest("--belljar", "--pdb", input="p secret_local\nup\nc\n").stdout.str()
    assert re.search(r"> \S*client.py\(5\)fetch\(\)", output) and "'marker'" in output
    assert re.search(r"> \S*test_it.py\(5\)test_it\(\)", output)


def test_without_pdb_no_variable_is_kept_alive(user_project):
    user_project.write("test_it.py", """
        import subprocess, weakref

        class Thing: pass

        def start():
            thing = Thing()
            subprocess.run(["true"])
            return weakref.ref(thing)

        def test_it():
            assert start()() is None
    """)
    user_project.pytest("--belljar").assert_outcomes(passed=1)


def test_a_look_up_that_sends_nothing_is_no_place_and_a_fork_is_one(user_project):
    user_project.write("test_it.py", f"""\
        import helper, multiprocessing, socket
        def test_it():
            socket.getaddrinfo("{HOST}", 80)
            helper.reach("{HOST}")
            child = multiprocessing.get_context("fork").Process(None, helper.reach, "", ["a.test"])
            child.start()
            child.join()
    """)
    shown = frames(user_project.pytest("--belljar", "-rN").stdout.str())
    assert [each for each in shown if "test_it" in each] == [
        "test_it.py:4: in test_it", "test_it.py:6: in test_it"]
