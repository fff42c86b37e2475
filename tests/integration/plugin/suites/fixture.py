"""What a user of the `belljar` fixture would write. test_plugin_fixture.py runs it."""

import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from pytest_belljar import BelljarError, Change

WEB_SERVER = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "8000"]


@pytest.fixture
def has_namespaces(belljar):
    return belljar.run(["true"]).record["seal"] == "namespaces"


def fetch(port, path):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as reply:
        return reply.read().decode()


def test_run_follows_subprocess(belljar):
    result = belljar.run(["sh", "-c", "cat; echo err >&2; exit 3"], input="ünï")
    assert isinstance(result, subprocess.CompletedProcess)
    assert (result.returncode, result.stdout, result.stderr) == (3, "ünï", "err\n")
    assert (result.attempts, result.changes, result.leaked) == ([], [], [])
    assert belljar.run("cat", input=b"\xff", text=False).stdout == b"\xff"
    assert belljar.run(r"printf '\377'", shell=True).stdout == r"\xff"
    assert belljar.run("echo a >&2", shell=True, stderr=subprocess.STDOUT).stdout == "a\n"
    assert belljar.run("kill -KILL $$", shell=True).returncode == -signal.SIGKILL
    assert belljar.run("exit 125", shell=True).returncode == 125
    assert belljar.run(["no-such-program"]).returncode == 127
    assert belljar.run(["cat"], input="x" * 3_000_000).stdout == "x" * 3_000_000


def test_check_raises_with_the_reason(belljar):
    belljar.run(["true"], check=True)
    with pytest.raises(subprocess.CalledProcessError, match="a.test") as caught:
        belljar.run("curl -s a.test; true", shell=True, check=True)
    assert caught.value.returncode == 86


@pytest.mark.parametrize("limit", [0.05, 0, "50ms", timedelta(seconds=0.05)])
def test_timeout_raises(belljar, limit):
    with pytest.raises(subprocess.TimeoutExpired):
        belljar.run(["sleep", "60"], timeout=limit)


def test_findings(belljar, tmp_path):
    (tmp_path / "old").touch()
    result = belljar.run("sleep 60 & curl -s 192.0.2.1:81; rm old; touch new", shell=True)
    [attempt] = result.attempts
    assert (attempt.protocol, attempt.host, attempt.port) == ("tcp", "192.0.2.1", 81)
    assert attempt.programs == ["sh", "curl"]
    assert set(result.changes) == {Change("new", "created"), Change("old", "deleted")}
    assert len(result.leaked) == 1
    assert os.listdir(tmp_path) == ["old"]


def test_every_setting_is_a_keyword(belljar, tmp_path, tmp_path_factory, monkeypatch,
                                    has_namespaces):
    other = tmp_path_factory.mktemp("other")
    (other / "f").write_text("shown")
    (tmp_path / "hidden").write_text("made up")
    monkeypatch.setenv("PASSED", "on")
    assert belljar.run(["cat", other / "f"]).returncode == 1
    assert belljar.run(["cat", other / "f"], read=other).stdout == "shown"
    assert belljar.run(["printenv", "PASSED"]).stdout == ""
    assert belljar.run(["printenv", "PASSED"], env=["PASSED"]).stdout == "on\n"
    assert belljar.run(["printenv", "A"], env={"A": "--b c=*"}).stdout == "--b c=*\n"
    belljar.run("touch out/f kept; test ! -s hidden", shell=True, check=True, write=["out"],
                keep="kept", hide="hidden", workspace_mode="copy", io_uring=False,
                tmpfs_size="64M" if has_namespaces else None)
    assert (tmp_path / "out/f").exists() and (tmp_path / "kept").exists()
    assert belljar.run(["touch", "f"], fail_on=["dirty", "leak"]).returncode == 87
    folder, _, rest = belljar.run(["pwd"], cwd="out").stdout.rpartition(str(tmp_path))
    assert (not folder, rest) == (has_namespaces, "/out\n")
    assert belljar.run(["cat", "f"], workspace=other).stdout == "shown"
    with open(other / "f") as file:
        code = f"import os; print(os.read({file.fileno()}, 9))"
        assert "shown" in belljar.run([sys.executable, "-c", code], keep_fd=file.fileno()).stdout


def test_it_reads_no_config_unless_told(belljar, tmp_path):
    (tmp_path / "belljar.ini").write_text("[sandbox]\nenv = A=ini\n")
    assert belljar.run(["printenv", "A"]).stdout == ""
    for config in True, tmp_path / "belljar.ini":
        assert belljar.run(["printenv", "A"], config=config).stdout == "ini\n"


@pytest.mark.parametrize("call", ["run", "start"])
@pytest.mark.parametrize("settings, error, message", [
    ({"read": "/nonexistent"}, BelljarError, "belljar: .*/nonexistent"),
    ({"timout": 1}, BelljarError, "belljar: .*timeout"),
    ({"publish": "x"}, BelljarError, "belljar: .*publish"),
    ({"read": 1.5}, TypeError, "read: expected"),
    ({"env": {"A=B": "c"}}, ValueError, "illegal"),
    ({"cwd": "/"}, ValueError, "outside the workspace"),
    ({"record": "r.json"}, TypeError, "record"),
])
def test_a_jar_that_cannot_start_raises(belljar, call, settings, error, message):
    before = os.listdir("/proc/self/fd")
    with pytest.raises(error, match=message):
        getattr(belljar, call)(["sleep", "60"], **settings)
    assert os.listdir("/proc/self/fd") == before


def test_any_thread_may_run_and_start(belljar):
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda n: belljar.run(["echo", str(n)]).stdout, range(24)))
        service = pool.submit(belljar.start, ["sleep", "60"]).result()
    assert outputs == [f"{n}\n" for n in range(24)]
    belljar.run(["true"])
    assert service.running  # though the thread that started it has ended
    assert service.stop().returncode == -signal.SIGTERM


def test_start_waits_for_a_published_port(belljar, tmp_path):
    (tmp_path / "page").write_text("served")
    with belljar.start(WEB_SERVER, publish="0:8000") as service:
        assert fetch(service.port, "page") == "served"
        assert service.ports == {8000: service.port}
    assert "GET /page" in service.result.stderr
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", service.port))


def test_a_service_that_never_listens_raises_with_its_output(belljar):
    with pytest.raises(BelljarError, match="(?s)status 3 before it listened on port 8000.*oops"):
        belljar.start("echo oops >&2; exit 3", shell=True, publish="0:8000")
    with pytest.raises(BelljarError, match="did not (start|listen on port 8000) within 0.2 s"):
        belljar.start(["sleep", "60"], publish="0:8000", wait_timeout=0.2)
    with pytest.raises(BelljarError, match="did not listen on port 8000 within 0.2 s"):
        belljar.start(["sleep", "60"]).wait_for_port(8000, 0.2)


def test_a_service_that_ignores_sigterm_is_killed_and_still_has_a_result(belljar):
    code = ("import signal, socket; signal.signal(15, signal.SIG_IGN); open('f', 'w');"
            "server = socket.create_server(('::1', 9), family=socket.AF_INET6); signal.pause()")
    service = belljar.start([sys.executable, "-c", code])
    service.wait_for_port(9)
    result = service.stop(grace=0.05)
    assert (result.returncode, result.changes) == (-signal.SIGKILL, [Change("f", "created")])


def test_forward_and_allow_open_doors(belljar, has_namespaces):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

        def greet():
            with server.accept()[0] as connection:
                connection.sendall(b"hello")

        threading.Thread(target=greet, daemon=True).start()
        client = ["bash", "-c", f"cat </dev/tcp/127.0.0.1/{port}"]
        if has_namespaces:  # else the loopback is this one
            assert belljar.run(client).stdout == ""
        assert belljar.run(client, forward=port).stdout == "hello"

    curl = ["curl", "-s", "http://allowed.test:8080/door"]
    assert belljar.run(curl, allow="allowed.test:8080", check=True).stdout == "hello\n"
    assert [a.protocol for a in belljar.run(curl, allow="other.test").attempts] == ["proxy"]


@pytest.fixture(scope="class")
def web(belljar_factory):
    with belljar_factory(publish="8001:8000") as belljar:
        yield belljar.start(WEB_SERVER)


class TestTeardown:
    services = []

    def test_a_service_is_forgotten(self, belljar, web):
        self.services += [belljar.start(["sleep", "60"]), web]

    def test_it_is_gone_and_the_wide_one_is_not(self, web):
        assert [service.running for service in self.services] == [False, True]
        assert web.port == 8001 and "Directory listing" in fetch(8001, "")


def test_the_wide_service_is_gone_with_its_scope():
    assert [service.running for service in TestTeardown.services] == [False, False]
