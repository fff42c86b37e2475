"""What the filter seal shares with the host and with other jars gives no way round it."""

import os
import subprocess

import pytest

from harness import HOST, kernel

pytestmark = pytest.mark.filter_only

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


@pytest.mark.parametrize("tmpdir", ["/tmp/", "/tmp/own"])
def test_a_suite_that_cleans_tmp_deletes_nothing_of_the_workspace(jar, tmpdir):
    source = jar.write("out/old", "old")
    jar.mkdir(tmpdir)
    jar.sh("find /tmp -type f -delete", "--write", "out", env={"TMPDIR": tmpdir}).check()
    assert source.read_text() == "old"


def test_tmp_is_closed_if_the_copy_has_no_other_place(user_jar, lab):
    jar = user_jar
    source = jar.write("out/old", "old")
    lab.bind("/var/tmp", "/var/tmp")
    lab.mount(None, "/var/tmp", flags=kernel.MS_BIND | kernel.MS_REMOUNT | kernel.MS_NOEXEC)
    result = jar.outside.run("/bin/sh", "-c", f"""cp {jar.binary} /dev/shm/belljar &&
        /dev/shm/belljar --seal filter --write out -- sh -c 'pwd; touch /tmp/new'""",
                             env={"TMPDIR": None}).check(1)
    assert result.stdout.startswith("/tmp/belljar-") and "/tmp is closed" in result.stderr
    assert (source.read_text(), os.listdir("/tmp")) == ("old", [])


def test_a_config_in_tmp_cannot_be_changed(jar):
    config = jar.write("/tmp/belljar.ini", "[sandbox]\n")
    jar.sh(f"echo 'write = /' >> {config}", "--config", config, "--workspace", ".").check(2)
    assert config.read_text() == "[sandbox]\n"


def test_explain_does_not_call_a_tool_in_the_shared_tmp_read_only(user_jar):
    tool = user_jar.write("/tmp/tools/tool", "#!/bin/sh\n", 0o755)
    lines = user_jar.run("explain", "--", tool).out.splitlines()
    assert [line.split()[0] for line in lines if f" {tool} " in line] == ["shared"]


def test_a_users_folder_with_such_a_name_is_not_swept(jar):
    note = jar.write(jar.temp / "belljar-20240229/note", "mine")
    note.parent.chmod(0o700)
    jar.sh("true").check()
    assert note.read_text() == "mine"


@pytest.mark.parametrize("way", ["mv /tmp/agent /tmp/own && touch /tmp/own",
                                 "ln /tmp/agent /tmp/own"], ids=["moved", "linked"])
def test_an_agent_in_tmp_is_not_reached_under_another_name(user_jar, lab, way):
    jar = user_jar
    agent = lab.unix("/tmp/agent")
    os.chown("/tmp/agent", jar.uid, jar.gid)
    jar.outside.run("python3", "-c", CONNECT, "/tmp/agent").check()
    jar.write("bind", """
        import os, socket, sys, time
        server = socket.socket(socket.AF_UNIX); server.bind(sys.argv[1]); server.listen()
        os.fork() or time.sleep(60)
    """)
    result = jar.sh(f"""
        {way}
        python3 bind own > /dev/null 2>&1 && python3 -c '{CONNECT}' /tmp/own""").check(1)
    assert "PermissionError" in result.stderr and len(agent.connections) <= 1


def test_an_agent_that_starts_during_the_run_is_not_reached(user_jar, lab):
    script = f"echo up; read line; python3 -c '{CONNECT}' /tmp/agent"
    run = user_jar.start("--", "sh", "-c", script, stdin=subprocess.PIPE)
    assert run.readline() == "up"
    lab.unix("/tmp/agent")
    assert "PermissionError" in run.finish("go\n").check(1).stderr
    user_jar.outside.run("python3", "-c", CONNECT, "/tmp/agent").check()


def test_a_connection_to_the_resolver_is_an_attempt_as_in_a_test_for_being_online(jar, lab):
    lab.resolv_conf.write_text(f"nameserver {HOST}\n")
    server = lab.tcp(HOST, 53)
    code = f"import socket; print(socket.socket().connect_ex(('{HOST}', 53)))"
    result = jar.python(code).check(86)
    assert (result.stdout, server.connections) == ("101\n", [])
    assert f"tcp  {HOST}:53" in result.stderr


def test_only_the_limits_of_the_jars_own_processes_can_be_set(user_jar):
    other = user_jar.outside.start("sleep", "600")
    assert user_jar.sh(f"""sleep 600 & prlimit --pid $! --nofile=9:9 && kill $! && echo own
        prlimit --pid {other.pid} --nofile=9:9""").check(1).stdout == "own\n"
    assert open(f"/proc/{other.pid}/limits").read() == open("/proc/self/limits").read()


def test_another_jars_proxy_is_no_door(user_jar, lab):
    lab.add_host("api.test", HOST)
    lab.http(HOST, 8080)
    other = user_jar.start("--allow", "api.test:8080", "--", "sh", "-c",
                           "echo $http_proxy; exec sleep 600")
    fetch = f"curl -sS -x {other.readline()} http://api.test:8080/"
    assert user_jar.outside.sh(fetch).out == "hello"
    user_jar.sh(fetch).check(7)


def test_an_inner_init_cannot_wave_a_change_of_a_real_file_through(user_jar):
    real = user_jar.write("real", "old")
    result = user_jar.python(f"""
        import ctypes, os, socket, struct
        channel = socket.socket(fileno=ctypes.CDLL(None).prctl(0x6a617201, 1, 0, 0, 0))
        full = socket.create_server(("127.0.0.1", 0), backlog=0)
        first, waiting = socket.create_connection(full.getsockname()), socket.socket()
        waiting.setblocking(False)
        waiting.connect_ex(full.getsockname())
        if not os.fork():
            os.chmod({str(real)!r}, 0o600, dir_fd=50)
            os._exit(0)
        call = channel.recv(4096)
        head = call[:-80].replace(struct.pack("I", 80), struct.pack("I", 16))
        socket.send_fds(channel, [head + struct.pack("qii", -2 ** 63, 50, 0)], [waiting.fileno()])
        os.wait()
    """).check()
    assert "Read-only file system" in result.stderr and real.stat().st_mode & 0o777 == 0o644


def test_what_passes_outside_and_needs_only_a_path_to_be_understood(jar):
    jar.write("f")
    assert jar.sh("""set -e; touch /dev/null; chmod 600 /proc/self/cwd/f; ls / | grep -x usr
        test "${DB#sqlite:///}" = "$PWD/t.db"; cd /; ls | grep -x etc""",
                  f"--env=DB=sqlite:///{jar.workspace}/t.db").out.split() == ["usr", "etc"]
