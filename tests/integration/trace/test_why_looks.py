"""`belljar why` looks at what the command has asked for in vain."""

import os
import re
import shlex

import pytest

from harness.frameworks import NEEDS_URL, PASS, Pytest, shell

pytestmark = pytest.mark.both_seals

ONE_TEST = [*Pytest.command[:-1], "tests/test_a.py::test_it"]
URL = {"DATABASE_URL": "db://db.test"}


def why(jar, code, *options, **how):
    """The command does not name what it needs."""
    jar.write("probe.py", "import errno, os, socket\n" + code)
    return jar.run("why", *options, "--", "python3", "-S", "probe.py", **how)


def lines(result):
    return re.findall(r"^belljar:   (\w+ = .*)$", result.stderr, re.M)


def borne_out(jar, result, *options, **how):
    flags = shlex.split(re.findall(r"or pass: (.*)", result.stderr)[-1])
    flags = [word.replace("~", str(jar.home)) for word in flags]
    jar.run(*options, *flags, "--", "python3", "-S", "probe.py", **how).check()
    return lines(result)


def test_a_sibling_of_the_workspace(jar):
    wanted = jar.write("../sibling/f")
    jar.write("../sibling/other")
    result = why(jar, 'open("../sibling/f")').check()
    assert borne_out(jar, result) == [f"read = {wanted.resolve()}"]


def test_a_folder_in_var(root_jar, lab):
    lab.mount("tmpfs", "/var/opt", "tmpfs")
    for number in range(20):
        root_jar.write(f"/var/opt/app/data/{number}")
    result = why(root_jar, 'for n in range(20): open(f"/var/opt/app/data/{n}")').check()
    assert borne_out(root_jar, result) == ["read = /var/opt/app/data"]


def test_a_path_that_leads_to_another(jar):
    second = jar.write(jar.lab.root / "second/f")
    first = jar.write(jar.elsewhere / "pointer", str(second))
    result = why(jar, f"open(open({str(first)!r}).read())").check()
    assert sorted(borne_out(jar, result)) == sorted([f"read = {first}", f"read = {second}"])


def test_a_folder_to_make_a_file_in(jar):
    folder = jar.mkdir(jar.elsewhere / "logs")
    result = why(jar, f"open('{folder}/new', 'w')").check(0 if jar.has_mounts else 1)
    assert not any(folder.iterdir())
    assert borne_out(jar, result) == [f"write = {folder}"]


def test_a_static_program_in_a_thread(jar):
    wanted = jar.write(jar.elsewhere / "f")
    program = jar.compile("""
        #include <fcntl.h>
        #include <pthread.h>
        static void *look(void *p) { return open("../elsewhere/f", 0) < 0 ? p : 0; }
        int main(void) { pthread_t t; void *r; pthread_create(&t, 0, look, &t);
                         pthread_join(t, &r); return r != 0; }""", "-static", "-pthread")
    assert lines(jar.run("why", "--", program).check()) == [f"read = {wanted}"]


def test_a_socket_is_named_and_not_reached(jar):
    path = jar.elsewhere / "db.sock"
    server = jar.lab.unix(path)
    path.chmod(0o777)
    result = why(jar, f"socket.socket(socket.AF_UNIX).connect('{path}')").check(1)
    assert not server.connections and "the host's socket" in result.stderr
    assert borne_out(jar, result) == [f"read = {path}"]


@pytest.mark.parametrize("path", [".aws/credentials", ".netrc", "../elsewhere/.env"])
def test_a_credential_file_is_named_and_not_shown(jar, path):
    real = jar.write(jar.home / path, "TOKEN=made-up").resolve()
    result = why(jar, f"open(os.path.expanduser('~/{path}'))").check(1)
    assert "may hold credentials" in result.stderr and "made-up" not in result.stderr
    assert lines(result) == [f"read = {str(real).replace(str(jar.home), '~')}"]


@pytest.mark.namespaces_only("its loopback is the host's")
@pytest.mark.parametrize("address, timeout", [("127.0.0.1", None), ("127.0.0.1", 5), ("::1", 5)])
def test_a_port_is_offered_and_not_opened(jar, address, timeout):
    server, unasked = jar.lab.tcp(address), jar.lab.tcp(address)
    result = why(jar, f"""
own = socket.create_server(("127.0.0.1", 0))
socket.create_connection(own.getsockname(), 5)
socket.socket().connect_ex(("127.0.0.1", 9))
socket.create_connection(({address!r}, {server.port}), {timeout})
""").check(1)
    assert not server.connections and str(unasked.port) not in result.stderr
    assert borne_out(jar, result) == [f"forward = {server.port}"]


@pytest.mark.namespaces_only("its loopback is the host's")
def test_a_port_that_a_variable_names(user_jar):
    server = user_jar.lab.tcp("127.0.0.1")
    env = {"DB_PORT": server.port, "OTHER": 1}
    code = 'socket.create_connection(("localhost", int(os.environ["DB_PORT"])))'
    result = why(user_jar, code, env=env).check(1)
    assert borne_out(user_jar, result, env=env) == ["env = DB_PORT", f"forward = {server.port}"]


def refused(call):
    return f"try: {call}\nexcept PermissionError: pass\nelse: exit(1)"


@pytest.mark.namespaces_only("it differs in other ways")
@pytest.mark.parametrize("code, words", [
    (refused('open("/usr/made-up", "w")'), "EROFS"),
    (refused('os.chown(".", 0, 0)'), "EINVAL"),
    (refused('socket.socket().bind(("127.0.0.1", 80))'), "below 1024"),
    ('assert os.stat("/usr/bin").st_uid == 0', "belong to nobody"),
    (f"assert socket.gethostname() == {os.uname().nodename!r}", "host name"),
    ("assert os.getuid() != 1000", "user id"),
], ids=lambda text: text[-9:])
def test_a_difference_of_the_jar_is_proved_by_undoing_it(user_jar, code, words):
    result = why(user_jar, code)
    user_jar.outside.run("python3", "probe.py").check()
    [named] = re.findall("a difference of the jar undone: (.*)", result.check().stderr)
    assert words in named and not lines(result)


def test_the_umask(user_jar):
    result = why(user_jar, "assert os.umask(0) == 0o027", before=lambda: os.umask(0o027)).check()
    assert "the umask in the jar is 022" in result.stderr


@pytest.mark.namespaces_only("it differs in other ways")
@pytest.mark.parametrize("code, words", [
    ('open("/tmp/a", "w"); os.link("/tmp/a", "b")', "hard link"),
    ("assert len(socket.if_nameindex()) > 9", "interface is lo"),
    ('os.chroot("/")', "root's capabilities"),
])
def test_a_difference_that_cannot_be_undone_is_named(root_jar, code, words):
    assert words in why(root_jar, code).check(1).stderr


def test_a_failure_of_the_commands_own_gets_no_cause(jar):
    jar.write(jar.home / ".netrc")
    said = why(jar, 'os.getuid(); os.uname(); open("/no/such")').check(1).stderr
    assert "fails either way" in said and "cause" not in said and " = " not in said


def test_the_clues_of_a_command_that_hangs(user_jar):
    wanted = user_jar.write(user_jar.elsewhere / "f")
    code = "import time\ntry: open('../elsewhere/f')\nexcept OSError: time.sleep(60)"
    result = why(user_jar, code, "--timeout", "1s")
    assert lines(result.check()) == [f"read = {wanted}"]


# Skips


@pytest.mark.heavy
def test_a_skip_among_tests_that_pass(jar):
    suite = Pytest(jar).write(a={"gated": NEEDS_URL, "fine": PASS})
    result = jar.run("why", "--", *suite.command, env=URL, timeout=300).check()
    assert lines(result) == ["env = DATABASE_URL"]
    assert "test_gated is skipped in the normal jar, but can be passed" in result.stderr


@pytest.mark.heavy
@pytest.mark.namespaces_only("its loopback is the host's")
@pytest.mark.parametrize("first", [[], [NEEDS_URL]], ids=["port", "variable and port"])
def test_a_skip_for_want_of_a_server(user_jar, first):
    server = user_jar.lab.tcp("127.0.0.1")
    suite = Pytest(user_jar)
    suite.connect = "socket.socket().connect_ex(('127.0.0.1', %s)) and pytest." + (
        "fail()" if first else "skip()")
    suite.write(a={"it": [*first, ("connect", server.port)]})
    result = user_jar.run("why", "--", *ONE_TEST, env=URL, timeout=300).check(0 if first else 1)
    assert f"--forward {server.port}" in result.stderr and not server.connections
    assert ("--env DATABASE_URL --forward" in result.stderr) == bool(first)


@pytest.mark.heavy
def test_a_test_that_is_skipped_anywhere_is_not_said_to_pass(user_jar):
    Pytest(user_jar).write(a={"it": NEEDS_URL})
    said = user_jar.run("why", "--", *ONE_TEST, timeout=300).check(1).stderr
    assert "skips 1 test either way" in said and "already passes" not in said


@pytest.mark.heavy
def test_a_skip_unless_root(root_jar):
    root_jar.write("tests/test_a.py",
                   "import os, pytest\ndef test_it(): os.getuid() and pytest.skip()")
    assert "user id" in root_jar.run("why", "--", *ONE_TEST, timeout=300).check().stderr


@pytest.mark.heavy
def test_a_test_that_fails_only_outside(user_jar):
    Pytest(user_jar).write(a={"it": shell('test -z "$HARM"')})
    result = user_jar.run("why", "--", *ONE_TEST, env={"HARM": "1"}, timeout=300).check()
    assert lines(result) == ["env = HARM"]
    assert "passed in the normal jar, but can be failed" in result.stderr
    assert "needs nothing more" in user_jar.run("why", "--", *ONE_TEST, timeout=300).check().stderr


@pytest.mark.heavy
def test_belljars_own_files_are_no_cause_and_no_test_is_no_pass(jar):
    Pytest(jar).write(a={"it": shell("false")})
    assert "cause" not in jar.run("why", "--", *ONE_TEST, timeout=300).check(1).stderr
    said = jar.run("why", "--", *Pytest.command, "--collect-only", timeout=300).check(1).stderr
    assert "runs no test either way" in said
