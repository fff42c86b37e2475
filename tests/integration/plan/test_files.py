"""What the command sees of the host's files, and the settings that change it."""

import os
import stat

import pytest

from harness import kernel
from harness.trees import OVERLAY, snapshot

pytestmark = pytest.mark.both_seals

ERRNO_OF_WRITING = """
    import errno
    try:
        open({path!r}, "w")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
CONNECT = "import socket; socket.socket(socket.AF_UNIX).connect({path!r})"
ODD_NAMES = ["a b", "a,b:c", "a\\b", "a\nb", "-x", "é\udcff", "'\"$(x)*[", "x" * 255]


def errno_of_writing(runner, path, *options):
    return runner.python(ERRNO_OF_WRITING.format(path=str(path)), *options).out


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_the_root_holds_only_the_allowlist(jar):
    allowed = """bin dev etc gnu home lib lib32 lib64 libx32 media mnt nix opt proc run sbin snap
        srv sys tmp usr var"""
    assert set(jar.sh("ls -A /").out.split()) <= set(allowed.split())


@pytest.mark.parametrize("folder", ["/", "/usr", "/etc", "/dev", "/var", "/sys"])
def test_the_system_is_read_only(jar, folder):
    assert errno_of_writing(jar, f"{folder}/new") in {"EROFS", "EACCES"}
    if jar.has_mounts:
        assert jar.sh(f"findmnt -no OPTIONS -T {folder}").out.splitlines()[-1].startswith("ro,")


def test_nothing_beside_the_workspace_shows(jar):
    for path in [jar.home / ".ssh/id", jar.home / ".netrc", jar.elsewhere / "f"]:
        jar.write(path, "made up")
        jar.outside.run("cat", path).check()
        assert jar.not_shown in jar.sh(f"cat {path}").check(1).stderr


def test_the_home_is_fresh_and_writable(jar):
    script = 'touch ~/new ~/.cache/a "$XDG_RUNTIME_DIR/b" && stat -fc %T ~'
    assert jar.sh(script).out == "tmpfs" or not jar.has_mounts
    assert snapshot(jar.home) == {}
    jar.sh("test -e ~/new").check(1)


@pytest.mark.parametrize("home", ["/", "", "relative", "/dev/null", "/tmp", "/usr/missing", "/a:b"])
def test_a_home_path_that_cannot_serve_is_replaced(jar, home):
    assert jar.unmoved(jar.sh("touch ~/f && echo ~", env={"HOME": home}).out) == "/home/belljar"
    if jar.has_mounts:
        assert jar.sh("getent passwd 1000 | cut -d: -f6", env={"HOME": home}).out == "/home/belljar"


def test_a_home_inside_the_workspace_stays_hidden(jar):
    secret = jar.write("home/diary", "made up")
    jar.run("--", "cat", secret).check(0)
    jar.run("--", "cat", secret, env={"HOME": secret.parent}).check(1)


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_scratch_folders_are_open_to_all(jar):
    assert jar.sh("stat -c %a /tmp /var/tmp /dev/shm; touch /run/f").out.split() == ["1777"] * 3


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_two_runs_share_no_scratch_folder(jar):
    name = jar.lab.root.name
    paths = [f"{folder}/{name}.new" for folder in ["/tmp", "/var/tmp", "/dev/shm", "/run"]]
    script = f"mkdir {' '.join(paths)} && echo made && read line"
    runs = [jar.start("--", "sh", "-c", script, stdin=-1) for _ in range(2)]
    assert [run.readline() for run in runs] == ["made"] * 2
    assert not any(map(os.path.exists, paths))
    for run in runs:
        run.finish("\n").check()


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_dev_is_minimal_and_works(jar):
    assert jar.sh("ls /dev").out.split() == (
        "fd full log null ptmx pts random shm stderr stdin stdout tty urandom zero".split()
    )
    assert jar.sh("echo x > /dev/null && head -c3 /dev/zero | wc -c; ls /dev/pts").out == "3\nptmx"


def test_semaphores_and_terminals_can_be_made(jar):
    jar.python("import multiprocessing; multiprocessing.Semaphore()").check()
    name = jar.sh("script -qec tty /dev/null").out
    assert name == "/dev/pts/0" if jar.has_mounts else name.startswith("/dev/pts/")


@pytest.mark.namespaces_only("it takes generated files in /etc")
def test_the_hosts_resolv_conf_may_be_a_link_into_run(jar, lab):
    etc = jar.elsewhere / "etc"
    etc.mkdir()
    for name in ["passwd", "group", "hosts", "nsswitch.conf"]:
        (etc / name).write_bytes(open(f"/etc/{name}", "rb").read())
    (etc / "resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
    lab.bind(etc, "/etc")
    assert "nameserver 127." in jar.sh("cat /etc/resolv.conf && getent hosts localhost").out


@pytest.mark.parametrize("place", ["tmp", "run", "home", "workspace"])
def test_no_unix_socket_of_the_host_is_reached(jar, lab, place):
    if place in ("tmp", "run"):
        lab.mount("tmpfs", f"/{place}", "tmpfs")
    path = f"/{place}/s" if place in ("tmp", "run") else str(getattr(jar, place) / "s")
    lab.unix(path)
    jar.outside.python(CONNECT.format(path=path)).check()
    for mode in jar.modes:
        jar.python(CONNECT.format(path=path), "--workspace-mode", mode).check(1)


def test_no_abstract_socket_of_the_host_is_reached(jar, lab):
    lab.unix("\0made-up")
    jar.outside.python(CONNECT.format(path="\0made-up")).check(0)
    jar.python(CONNECT.format(path="\0made-up")).check(1)


def test_read_opens_the_sockets_in_a_folder(jar, lab):
    lab.unix(jar.elsewhere / "s")
    jar.python(CONNECT.format(path=str(jar.elsewhere / "s")), "--read", jar.elsewhere).check()


def test_read_shows_a_private_folder_or_one_file(jar):
    secret = jar.write(jar.home / "data/f", "shown", 0o600)
    jar.write(jar.home / "data/g")
    secret.parent.chmod(0o700)
    assert jar.sh("cat ~/data/f; ls ~/data", "--read", "~/data").out == "shownf\ng"
    assert jar.sh("cat ~/data/f; ls ~/data", "--read", secret).out == "shownf"
    assert errno_of_writing(jar, secret, "--read", secret.parent) == jar.read_only


def test_a_mount_below_a_shown_folder_is_read_only_too(jar, lab):
    below = jar.mkdir(jar.elsewhere / "below")
    lab.mount("tmpfs", below, "tmpfs", kernel.MS_NOSUID | kernel.MS_NODEV | kernel.MS_NOEXEC)
    jar.write(below / "f", "there")
    assert errno_of_writing(jar.outside, below / "new") == ""
    assert jar.run("--read", jar.elsewhere, "--", "cat", below / "f").out == "there"
    assert errno_of_writing(jar, below / "f", "--read", jar.elsewhere) == jar.read_only


@pytest.mark.namespaces_only("Landlock forbids every mount")
def test_a_read_only_path_cannot_be_remounted_from_a_new_namespace(jar):
    script = f"mount -o remount,bind,rw {jar.elsewhere} || umount {jar.elsewhere} || exit 3"
    jar.run("--read", jar.elsewhere, "--", "unshare", "-Urm", "sh", "-c", script).check(3)


def test_no_mount_reaches_a_host_whose_mounts_are_shared(jar, lab):
    lab.mount(None, "/", flags=kernel.MS_REC | kernel.MS_SHARED)
    before = jar.outside.sh("cat /proc/self/mounts").out
    run = jar.start("--write", "out", "--", "sh", "-c", "echo up; read line; ls out", stdin=-1)
    assert run.readline() == "up"
    assert jar.outside.sh("cat /proc/self/mounts").out == before
    run.finish("\n").check()


def test_write_lasts_and_belongs_to_the_caller(jar):
    jar.write("old/gone")
    jar.sh("echo new > a/b/f; rm old/gone; touch lost", "--write", "a/b", "--write", "old").check()
    assert sorted(snapshot(jar.workspace)) == ["a", "a/b", "a/b/f", "old"]
    assert {entry[1:3] for entry in snapshot(jar.workspace).values()} == {(jar.uid, jar.gid)}
    assert (jar.workspace / "a/b/f").read_text() == "new\n"


def test_write_shows_one_file_or_a_folder_elsewhere(jar):
    log = jar.write(jar.home / "log", "1\n")
    script = f"echo 2 >> ~/log; touch {jar.elsewhere}/f"
    jar.sh(script, "--write", log, "--write", jar.elsewhere).check()
    assert log.read_text() == "1\n2\n"
    assert (jar.elsewhere / "f").exists()


def test_write_dot_and_read_dot_show_the_real_tree(jar):
    assert errno_of_writing(jar, "f", "--read", ".") == jar.read_only
    assert errno_of_writing(jar, "f", "--write", ".") == ""
    assert (jar.workspace / "f").exists()


def test_the_innermost_setting_wins(jar):
    jar.write("out/fixed/f")
    options = ["--read", "out/fixed", "--write", "out/fixed/open", "--write", "out"]
    assert errno_of_writing(jar, "out/fixed/f", *options) == jar.read_only
    assert errno_of_writing(jar, "out/fixed/open/f", *options) == ""


@pytest.mark.parametrize("path", ["link", "link/new", "../home"])
def test_a_relative_write_may_not_leave_the_workspace(jar, path):
    jar.symlink("link", jar.home)
    assert "workspace" in jar.sh("touch ~/ran", "--write", path).check(125).stderr
    assert snapshot(jar.home) == {}


@pytest.mark.parametrize("script", [
    "cp /bin/sh out/s; chmod 4755 out/s",
    "cp /bin/sh out/s; chmod 2755 out/s",
    "python3 -c 'import os; os.open(\"out/s\", os.O_CREAT, 0o6755)'",
    "python3 -c 'import os; os.mknod(\"out/s\", 0o106755)'",
    "cp /bin/sh /tmp/s; chmod 4755 /tmp/s; cp -p /tmp/s out/s",
])
def test_root_leaves_no_set_id_file_through_write(root_jar, script):
    def set_id_bits():
        modes = [entry[0] for entry in snapshot(root_jar.workspace).values()]
        return any(mode & (stat.S_ISUID | stat.S_ISGID) for mode in modes)

    root_jar.sh(f"{script}; touch out/ran", "--write", "out").check()
    assert (root_jar.workspace / "out/ran").exists()
    assert not set_id_bits()
    root_jar.lab.mount("tmpfs", "/tmp", "tmpfs")
    root_jar.outside.sh(f"rm -f out/s; {script}").check()
    assert set_id_bits()


@pytest.mark.parametrize("setting", ["--write", "--keep"])
def test_root_leaves_no_file_capability(root_jar, setting):
    code = """if 1:
        import os, struct
        os.makedirs("out", exist_ok=True)
        open("out/s", "w").close()
        os.setxattr("out/s", "security.capability", struct.pack("<5I", 0x2000001, 128, 0, 0, 0))
    """
    root_jar.run(setting, "out", "--", "unshare", "-Ur", "python3", "-c", code)
    assert os.listxattr(root_jar.workspace / "out/s") == []
    root_jar.outside.run("python3", "-c", code).check()
    assert os.listxattr(root_jar.workspace / "out/s") == ["security.capability"]


@pytest.mark.parametrize("mode", [OVERLAY, "copy"])
def test_hide_covers_files_and_folders(jar, mode):
    jar.write("diary", "made up")
    jar.write("keys/k", "made up")
    script = "cat diary keys/k 2>/dev/null; ls -A keys; grep -r made . ; exit 0"
    assert jar.sh(script, "--workspace-mode", mode).out.count("made up") == 4
    options = ["--hide", "diary", "--hide", "keys", "--hide", "missing", "--workspace-mode", mode]
    assert jar.sh(script, *options).out == ""


def test_a_cover_follows_its_folder_below_a_write_path(jar):
    jar.write("keys/k", "made up")
    assert jar.sh("mv keys moved && wc -c <moved/k", "--write", ".", "--hide", "keys/k").out == "0"
    # A copy has no real file to move.
    assert (jar.workspace / ("moved/k" if jar.has_mounts else "keys/k")).read_text() == "made up"


def test_hide_covers_the_system_and_what_read_shows(jar):
    jar.write(jar.elsewhere / "private/f", "made up")
    options = ["--read", jar.elsewhere, "--hide", jar.elsewhere / "private", "--hide", "/usr/share"]
    script = f"find /usr/share {jar.elsewhere} {jar.elsewhere}/private -type f"
    assert jar.sh(script, *options).check(0 if jar.has_mounts else 1).stdout == ""


@pytest.mark.namespaces_only("Landlock forbids every mount")
def test_a_cover_cannot_be_lifted_from_a_new_namespace(jar):
    jar.write("keys/k", "made up")
    script = "umount keys; mount --bind . /tmp; cat keys/k /tmp/keys/k; exit 3"
    result = jar.run("--hide", "keys", "--", "unshare", "-Urm", "sh", "-c", script).check(3)
    assert result.stdout == ""


@pytest.mark.parametrize("name", ODD_NAMES, ids=lambda name: ascii(name[:8]))
def test_any_legal_name_works(jar, name):
    workspace = jar.write(f"{name}/{name}", "1").parent
    shown = jar.write(jar.elsewhere / name / "f", "2").parent
    script = 'cat -- "$1" "$2/f" && touch -- "$3/f" "$1" && pwd'
    written = jar.home / name
    for mode in jar.modes:
        result = jar.run(
            "--workspace-mode", mode, f"--read={shown}", f"--write={written}", "--",
            "sh", "-c", script, "sh", name, shown, written, cwd=workspace,
        )
        assert jar.unmoved(result.out) == f"12{workspace}"
    assert (written / "f").exists()


def test_a_path_is_shown_by_the_links_that_name_it(jar):
    jar.write(jar.elsewhere / "real/data/f", "found")
    jar.symlink(jar.elsewhere / "hop", "real/../real")
    link = jar.symlink(jar.home / "link", jar.elsewhere / "hop/data")
    assert jar.sh("cat ~/link/f", "--read", link).out == "found"


def test_a_home_and_a_workspace_behind_links_work(jar):
    home = jar.symlink(jar.elsewhere / "home", jar.home)
    work = jar.symlink(jar.elsewhere / "work", jar.workspace)
    jar.write("f", "found")
    jar.write(jar.home / "secret")
    script = f"cat {work}/f; test ! -e ~/secret && touch ~/new"
    assert jar.sh(script, cwd=work, env={"HOME": home, "PWD": work}).out == "found"


@pytest.mark.namespaces_only("it has no tmpfs")
def test_tmpfs_size_is_one_total(jar):
    def fill(*folders):
        script = " && ".join(f"head -c 3M /dev/zero > {folder}/f" for folder in folders)
        return jar.sh(script, "--tmpfs-size", "8M")

    fill("/tmp", "~").check()
    assert "No space" in fill("/tmp", "~", ".").check(1).stderr
    assert "No space" in fill("/var/tmp", "/dev/shm", "/run").check(1).stderr


@pytest.mark.namespaces_only("it has no tmpfs")
def test_tmpfs_size_is_half_of_the_memory_by_default(jar):
    blocks, size = map(int, jar.sh("stat -fc '%b %S' /tmp").out.split())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert blocks * size == pytest.approx(memory / 2, rel=0.01)


@pytest.mark.namespaces_only("it takes generated files in /etc")
def test_the_jar_starts_with_an_empty_etc(jar, lab):
    lab.mount("tmpfs", "/etc", "tmpfs", data="mode=755")
    assert jar.sh("id -un && getent hosts localhost > /dev/null").out == "belljar"


def test_a_folder_as_standard_input_opens_no_way_out(jar):
    jar.write(jar.home / "secret", "made up")
    how = {"prefix": ["sh", "-c", 'exec "$@" < ~', "sh"]}
    assert jar.outside.sh("cat /dev/stdin/secret", **how).out == "made up"
    assert jar.sh("cat /dev/stdin/secret", **how).stdout == ""


def test_read_of_the_whole_host_gives_root_no_more_than_any_user(root_jar):
    root_jar.sh("test -d /srv && ! test -r /etc/shadow", "--read", "/").check()


def test_hide_refuses_a_wildcard_that_would_cover_nothing(jar):
    jar.write(".env.local", "made up")
    result = jar.sh("cat .env.local", "--hide", ".env*").check(125)
    assert (result.stdout, "wildcard" in result.stderr) == ("", True)
