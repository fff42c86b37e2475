"""Calls that work outside, and that a namespace or the filter would break if init did not help."""

import errno
import stat

import pytest

from harness.hostile import need_no_jar

pytestmark = pytest.mark.both_seals

SET_ID = stat.S_ISUID | stat.S_ISGID
CHANGES = """
    import os, sys
    def attempt(change):
        try:
            change()
            return 0
        except OSError as error:
            return error.errno
    os.chdir(sys.argv[1] if sys.argv[1:] else os.environ["PLACE"])
    os.mkdir("d")
    fd = os.open("f", os.O_CREAT | os.O_WRONLY)
    print(*map(attempt, [
        lambda: os.chmod("d", 0o2775),
        lambda: os.chmod(fd, 0o2644),
        lambda: os.chmod("f", 0o2640, dir_fd=os.open(".", os.O_RDONLY), follow_symlinks=False),
        lambda: os.setxattr("f", "user.a", b"1"),
        lambda: os.setxattr(fd, "user.b", b""),
        lambda: os.setxattr(os.path.abspath("f"), "user.a", b"2", os.XATTR_CREATE),
    ]), oct(os.stat("d").st_mode), oct(os.stat("f").st_mode), sorted(os.listxattr("f")))
"""
WORKS = f"0 0 0 0 0 {errno.EEXIST} 0o42775 0o102640 ['user.a', 'user.b']"


def has_user_attributes(jar):
    code = "import os; os.mkdir('/tmp/probe'); os.setxattr('/tmp/probe', 'user.a', b'')"
    return jar.python(code).returncode == 0


@pytest.mark.parametrize("place", ["/tmp", "."])
def test_set_id_bits_and_attributes_work_outside_a_write_path(jar, mode, place):
    if not has_user_attributes(jar):
        pytest.skip("this kernel's tmpfs has no user attributes")
    assert jar.python(CHANGES, "--write", "out", "--env", f"PLACE={place}", *mode).out == WORKS


@pytest.mark.namespaces_only("it has no mounts to tell apart; filter/ has the set-id tests")
def test_they_are_refused_in_roots_write_path_whatever_leads_there(root_jar):
    root_jar.symlink("link", root_jar.mkdir("out"))
    refusals = f"{errno.EPERM} " * 3 + f"{errno.ENOTSUP} " * 3
    assert root_jar.python(CHANGES, "--write", "out", "--env", "PLACE=link").out == (
        refusals + "0o40755 0o100755 []"
    )


@pytest.mark.namespaces_only("it has no mounts to tell apart; filter/ has the set-id tests")
def test_a_set_id_program_cannot_be_moved_into_roots_write_path(root_jar):
    script = """cp /bin/true /tmp/a && chmod 6755 /tmp/a && stat -c %a /tmp/a && cp -p /tmp/a /tmp/b
        python3 -c 'import os; os.rename("/tmp/a", "out/a")'; mv /tmp/b out; :"""
    assert root_jar.sh(script, "--write", "out").out == "6755"
    assert [path.stat().st_mode & SET_ID for path in root_jar.workspace.glob("out/*")] == [0]


@pytest.mark.namespaces_only("it has no mounts to tell apart; filter/ has the set-id tests")
@pytest.mark.parametrize("first, second", [
    ("chmod 4755 /tmp/f", "unshare -Urm mount -t tmpfs none /tmp"),
    ("unshare -Urm mount -t tmpfs none /tmp", "chmod 4755 /tmp/f"),
])
def test_root_with_write_gets_set_id_programs_or_mounts_but_not_both(root_jar, first, second):
    script = f"touch /tmp/f; {first} || exit 3; {second} || exit 4"
    root_jar.sh(script).check(0)
    root_jar.sh(script, "--write", "out").check(4)


def test_every_group_of_the_commands_can_own_a_file(root_jar):
    code = """
        import os
        open("f", "w")
        for group in [os.getgid(), *os.getgroups()]:
            os.chown("f", -1, group)
    """
    root_jar.own(".", 4242)
    root_jar.own(root_jar.temp, 4242)
    user = ["setpriv", "--reuid=4242", "--regid=4242", "--groups=4242,4243"]
    root_jar.python(code, prefix=user).check()
    root_jar.outside.python(code, prefix=user).check()


@pytest.mark.parametrize("wrapper", ["", "belljar --"])
def test_an_interactive_shell_hands_the_terminal_back(jar, wrapper):
    need_no_jar()
    script = f"{wrapper} dash -ic '/bin/true; exit 0'; echo status $?; read line; echo got $line"
    terminal = jar.terminal("--", "sh", "-c", script)
    terminal.expect("status 0\n")
    terminal.send("text\n")
    assert terminal.wait() == 0
    assert terminal.output == "status 0\ntext\ngot text\n"


@pytest.mark.parametrize("shell", ["/bin/dash", "/bin/bash"])
def test_belljar_shell_exits_as_its_shell_does(jar, shell):
    terminal = jar.terminal("shell", env={"SHELL": shell})
    terminal.send("/bin/true; exit 0\n")
    assert terminal.wait() == 0
