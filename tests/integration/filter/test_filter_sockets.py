"""Under the filter seal the command sees the host's Unix sockets, and reaches only its own."""

import os
import socket
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.filter_only

REACH = """
import errno, os, socket, subprocess, sys

def reach(name, kind=socket.SOCK_STREAM):
    client = socket.socket(socket.AF_UNIX, kind)
    try:
        client.sendto(b"x", name) if kind == socket.SOCK_DGRAM else client.connect(name)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "reached"

def serve(name, kind=socket.SOCK_STREAM):
    server = socket.socket(socket.AF_UNIX, kind)
    server.bind(name)
    if kind != socket.SOCK_DGRAM:
        server.listen()
    return server

"""
REFUSED = ("EACCES", "EPERM")  # by init, or by a recent Landlock


@pytest.fixture(autouse=True)
def shared_folders(lab):
    for folder in "/tmp", "/run":
        lab.mount("tmpfs", folder, "tmpfs")


def outcome(runner, code, *options):
    return runner.python(REACH + textwrap.dedent(code), *options).out


def place(jar, where):
    folder = {"tmp": Path("/tmp"), "run": Path("/run"), "home": jar.home,
              "workspace": jar.workspace, "elsewhere": jar.elsewhere}.get(where)
    return str(folder / "agent") if folder else "\0made-up-agent"


@pytest.mark.parametrize("where", ["tmp", "run", "home", "workspace", "elsewhere", "abstract"])
def test_an_agent_of_the_hosts_is_not_reached(jar, lab, where):
    name = place(jar, where)
    agent = lab.unix(name)
    assert outcome(jar, f"print(reach({name!r}))") in REFUSED
    assert agent.connections == []
    assert outcome(jar.outside, f"print(reach({name!r}))") == "reached"


@pytest.mark.parametrize("where", ["tmp", "run", "abstract"])
def test_nor_is_a_socket_for_datagrams(user_jar, lab, where):
    name = place(user_jar, where)
    log = lab.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    log.bind(name)
    if where != "abstract":
        os.chmod(name, 0o777)
    code = f"print(reach({name!r}, socket.SOCK_DGRAM))"
    assert outcome(user_jar, code) in REFUSED
    assert outcome(user_jar.outside, code) == "reached"


@pytest.mark.parametrize("way", [
    "os.symlink('/tmp/agent', 'link'); name = 'link'",
    "os.chdir('/tmp'); name = 'agent'",
    "name = '/proc/self/fd/%d' % os.open('/tmp/agent', os.O_PATH)",
    "name = '/proc/self/fd/%d/agent' % os.open('/tmp', os.O_PATH)",
    "own = serve('agent'); name = '/tmp/agent'",
], ids=["link", "relative", "descriptor", "folder", "namesake"])
def test_nor_is_an_agent_by_another_path(user_jar, lab, way):
    agent = lab.unix("/tmp/agent")
    assert outcome(user_jar, f"{way}; print(reach(name))") == "EACCES"
    assert agent.connections == []
    assert outcome(user_jar.outside, f"{way}; print(reach(name))") == "reached"


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM", "SOCK_SEQPACKET"])
def test_the_tests_own_sockets_are_reached(jar, kind):
    assert outcome(jar, f"""
        tmp = "/proc/self/fd/%d" % os.open("/tmp", os.O_PATH)
        names = ["here", "/tmp/own", "/tmp/with a space", os.environ["TMPDIR"] + "/own", "\\0own",
                 tmp + "/by-descriptor", os.path.relpath(os.environ["HOME"]) + "/own"]
        servers = [serve(name, socket.{kind}) for name in names]
        print(*{{reach(name, socket.{kind}) for name in names}})
    """) == "reached"


def test_so_is_the_server_of_another_of_its_processes(jar):
    assert outcome(jar, """
        ready, tell = os.pipe()
        if not (child := os.fork()):
            os.chdir("/tmp")
            servers = serve("own"), serve("\\0own")
            os.write(tell, b".")
            os._exit(not all([server.accept() for server in servers]))
        os.read(ready, 1)
        print(reach("/tmp/own"), reach("\\0own"))
        os.kill(child, 9), os.wait()
    """) == "reached reached"


def test_what_is_absent_or_stale_fails_as_it_does_outside(user_jar):
    code = """
        name = f"/tmp/stale-{os.getpid()}"
        serve(name).close()
        print(*map(reach, [name, "/tmp/absent", "/etc/passwd/x", "\\0absent"]))
    """
    expected = "ECONNREFUSED ENOENT ENOTDIR ECONNREFUSED"
    assert outcome(user_jar, code) == outcome(user_jar.outside, code) == expected


def test_a_socket_that_a_setting_names_is_reached(jar, lab):
    name = place(jar, "elsewhere")
    lab.unix(name)
    assert outcome(jar, f"print(reach({name!r}))", "--write", name) == "reached"


def test_descriptors_pass_between_its_processes(user_jar):
    assert outcome(user_jar, """
        left, right = socket.socketpair()
        socket.send_fds(left, [b"."], [1])
        os.write(socket.recv_fds(right, 1, 1)[1][0], b"passed")
    """) == "passed"
