"""No call changes a file of the host's, though no read-only mount stands in its way."""

import os
import stat

import pytest

from harness import kernel
from harness.hostile import older_landlock
from harness.jar import NOBODY
from harness.trees import snapshot

pytestmark = pytest.mark.filter_only

CAP_SETUID = 7
# Each call gets a folder of its own, with the file `f`. It prints those that went through.
CALLS = """
    import ctypes, fcntl, os, struct, sys
    def read(name="f"):
        return os.open(name, os.O_RDONLY)
    def through_proc():
        os.chmod(f"/proc/self/fd/{os.open('f', os.O_PATH)}", 0o600)
    def through_link():
        os.symlink(os.path.abspath("f"), own + "/link")
        os.chmod(own + "/link", 0o600)
    def openat2():
        how = struct.pack("3Q", os.O_TRUNC, 0, 0)
        if ctypes.CDLL(None).syscall(437, -100, b"f", how, len(how)) < 0:
            raise OSError()
    def no_dump():
        fd = read()
        [flags] = struct.unpack("i", fcntl.ioctl(fd, 0x80086601, bytes(4)))
        fcntl.ioctl(fd, 0x40086602, struct.pack("i", flags | 0x40))
    own = os.environ["TMPDIR"]
    calls = dict(
        write=lambda: os.open("f", os.O_WRONLY),
        create=lambda: os.open("g", os.O_CREAT),
        open_truncate=lambda: os.open("f", os.O_RDONLY | os.O_TRUNC),
        open_for_ioctl=lambda: os.open("f", os.O_ACCMODE | os.O_TRUNC),
        openat2=openat2,
        truncate=lambda: os.truncate("f", 0),
        chmod=lambda: os.chmod("f", 0o600),
        chmod_folder=lambda: os.chmod(".", 0o700),
        fchmod=lambda: os.chmod(read(), 0o600),
        fchmodat=lambda: os.chmod("f", 0o600, dir_fd=read(".")),
        through_proc=through_proc,
        through_link=through_link,
        chown=lambda: os.chown("f", -1, os.getgid()),
        fchown=lambda: os.chown(read(), -1, os.getgid()),
        lchown=lambda: os.lchown("f", -1, os.getgid()),
        utime=lambda: os.utime("f", (1, 1)),
        futime=lambda: os.utime(read()),
        setxattr=lambda: os.setxattr("f", "user.new", b""),
        fsetxattr=lambda: os.setxattr(read(), "user.new", b""),
        removexattr=lambda: os.removexattr("f", "user.old"),
        flags=no_dump,
        link=lambda: os.link("f", "g"),
        link_out=lambda: os.link("f", own + "/hard"),
        symlink=lambda: os.symlink("f", "g"),
        rename=lambda: os.rename("f", "g"),
        rename_out=lambda: os.rename("f", own + "/moved"),
        unlink=lambda: os.unlink("f"),
        mkdir=lambda: os.mkdir("g"),
        mkfifo=lambda: os.mkfifo("g"),
    )
    for name, call in calls.items():
        if "TOP" not in globals():
            print(name)
            continue
        os.chdir(f"{TOP}/{name}")
        try:
            call()
            print(name)
        except OSError:
            pass
"""


@pytest.fixture(params=["root", "uid 0", "user"])
def caller(request, seal):
    """With "uid 0", root cannot become another user, and so the command owns root's files."""
    jar = request.getfixturevalue("user_jar" if request.param == "user" else "root_jar")
    if request.param == "uid 0":
        jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, CAP_SETUID)
        jar.inner_uid = 0
    assert jar.sh("id -u").out == str(jar.inner_uid)
    return jar


def plant(jar, top):
    names = jar.outside.python(CALLS).out.split()
    for name in names:
        os.setxattr(jar.write(top / name / "f", "old"), "user.old", b"")
    return names


def state(top):
    return snapshot(top), {path: path.lstat().st_ctime_ns for path in top.rglob("*")}


def passed(runner, top, *options, **how):
    return runner.python(f"    TOP = {str(top)!r}{CALLS}", *options, **how).out.split()


@pytest.mark.parametrize("place", ["workspace", "home", "elsewhere"])
def test_no_call_changes_the_host(caller, place):
    top = getattr(caller, place) / "files"
    names = plant(caller, top)
    before = state(top)
    assert passed(caller, top, "--read", caller.elsewhere) == []
    assert state(top) == before
    assert passed(caller.outside, top) == names


@pytest.mark.unsanitized
def test_none_does_under_the_oldest_landlock(caller):
    plant(caller, caller.workspace)
    before = state(caller.workspace)
    assert passed(caller, caller.workspace, env=older_landlock(caller, 2)) == []
    assert state(caller.workspace) == before


@pytest.mark.parametrize("version", [None, pytest.param(2, marks=pytest.mark.unsanitized)])
def test_each_works_in_the_copy_and_in_a_write_path(caller, version):
    env = version and older_landlock(caller, version)
    names = plant(caller, caller.workspace)
    plant(caller, caller.elsewhere)
    in_copy = caller.python(f"    import os; TOP = os.getcwd(){CALLS}", env=env).out.split()
    in_place = passed(caller, caller.elsewhere, "--write", caller.elsewhere, env=env)
    # POSIX leaves open what these do, and they may be refused everywhere.
    wanted = set(names) - {"open_truncate", "open_for_ioctl", "openat2"}
    assert wanted <= set(in_place)
    assert wanted - set(in_copy) == {"removexattr"}  # a copy has no attributes


def test_what_only_root_may_read_is_closed(caller, lab):
    lab.cover("/etc/shadow", "made up").chmod(0o600)
    assert open("/etc/shadow").read() == "made up"
    if caller.is_root:
        assert caller.sh("cat /etc/shadow").check(1).stdout == ""
    assert caller.sh("grep -c ^root: /etc/passwd").out == "1"


def test_uid_0_cannot_open_a_setting_of_the_kernel_for_writing(root_jar):
    root_jar.home.chmod(0o700)
    shown = root_jar.write(root_jar.home / "f")
    script = "id -u; true >> /proc/sys/net/ipv4/ip_default_ttl"  # of the lab's own network
    root_jar.outside.sh(script).check()
    result = root_jar.sh(script, "--read", shown).check(2)
    assert result.stdout == "0\n" and f"only root can use {shown}" in result.stderr


def test_root_runs_as_nobody_unless_a_shown_path_needs_more(root_jar):
    private = root_jar.write(root_jar.elsewhere / "private", "text", 0o600)
    root_jar.write(".env", "text", 0o600)
    assert root_jar.sh("cat .env; id -u", "--read", ".env").out == f"text{NOBODY}"
    result = root_jar.sh(f"cat {private}; id -u", "--read", private, record=True)
    assert result.out == "text0" and "keeps uid 0" in str(result.record["fallbacks"])


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "$OUT"])
@pytest.mark.parametrize("script", [
    "cp /bin/true s; chmod 4755 s",
    "cp /bin/true s; chmod 2755 s",
    "python3 -c 'import os; os.open(\"s\", os.O_CREAT, 0o6755)'",
    "python3 -c 'import os; os.mknod(\"s\", 0o106755)'",
])
def test_uid_0_leaves_no_set_id_file(root_jar, folder, script):
    def set_id():
        paths = [f"{top}/s" for top in ("/tmp", "/dev/shm", root_jar.elsewhere)]
        return any(os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID)
                   for path in paths if os.path.exists(path))

    root_jar.env["OUT"] = root_jar.elsewhere
    script = f"cd {folder} && rm -f s && id -u; {script}; true"
    assert root_jar.sh(script, "--env", "OUT", "--write", root_jar.elsewhere).out == "0"
    assert not set_id()
    root_jar.outside.sh(script).check()
    assert set_id()


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_a_scratch_folder_is_the_hosts_but_tmpdir_is_fresh(jar, folder):
    jar.write(f"{folder}/old", "old")
    script = f'cat {folder}/old; touch {folder}/new; ls -A "$TMPDIR"; mktemp > /dev/null'
    assert jar.sh(script).out == "old"
    assert sorted(os.listdir(folder)) == ["new", "old"]


@pytest.mark.parametrize("what", ["workspace", "home", "--read", "--hide"])
def test_tmp_is_closed_if_it_holds_something_to_protect(jar, what):
    folder = jar.write("/tmp/folder/f", "old").parent
    jar.write("/tmp/beside", "made up")
    options = [what, folder] if what.startswith("-") else []
    how = {"workspace": {"cwd": folder}, "home": {"env": {"HOME": folder}}}.get(what, {})
    before = snapshot("/tmp")
    script = "mktemp > /dev/null || exit; cat /tmp/beside; echo > /tmp/folder/f; touch /tmp/new"
    result = jar.sh(script, *options, **how).check(1)
    assert result.stdout == "" and "/tmp is closed to the command" in result.stderr
    assert snapshot("/tmp") == before


def test_a_file_that_a_cache_must_not_show_is_not_copied_from_it(jar):
    tool = jar.write(jar.home / ".dotnet/dotnet", "#!/bin/sh\n", 0o755)
    for name in ".git/config", "own/hidden":
        jar.write(tool.parent / name, "[http]\nextraHeader = X: made-up\n")
    jar.env["PATH"] += f":{tool.parent}"
    script = "grep -Rls made-up ~/.dotnet | wc -l"
    assert jar.outside.sh(script).out == "2"
    assert jar.sh(f"dotnet && {script}", "--hide", tool.parent / "own").out == "0"
