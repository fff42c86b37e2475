"""A rename that works outside works inside: of an old folder, and from one mount to another."""

import errno
import os

import pytest

from harness import kernel
from harness.hostile import Stall
from harness.trees import commit_all, need_overlay, snapshot

pytestmark = pytest.mark.both_seals

OWN_TMP = pytest.mark.namespaces_only("it takes a /tmp of the jar's own")
PR_SET_NO_NEW_PRIVS = 38
LISTING = "find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -printf '%s %T@\\n' | sort"
EXCHANGE = f"""
    import ctypes
    assert ctypes.CDLL(None).renameat2(-100, b"a", -100, b"b", {1 << 1}) == 0
"""


@pytest.fixture(params=[0, 1, 2], ids=["plain", "nested", "two-deep"])
def nesting(request):
    """Options that put further jars inside the first."""
    return ["--", "belljar"] * request.param


def plant(jar):
    jar.write("old/file", "content", 0o640)
    jar.write("old/deep/er/file", "more")
    jar.write("old/fixed/file").parent.chmod(0o555)
    jar.symlink("old/link", "nowhere")
    os.mkfifo(jar.workspace / "old/fifo")
    jar.own("old")
    jar.mkdir("empty")
    jar.write("full/file")
    jar.lab.callback(jar.outside.sh, "chmod -R u+rwX .")


def error_of(runner, statement, *options):
    code = f"import os\ntry:\n {statement}\n print(0)\nexcept OSError as e:\n print(e.errno)"
    return int(runner.python(code, *options).out)


@pytest.mark.parametrize("source, target", [
    ("old", "new"), ("old/", "empty/"), ("old/deep", "full/../moved"), ("$PWD/old", "$PWD/full/in"),
    ("old/fixed", "old/renamed"),
])
def test_an_old_folder_is_renamed_as_outside(jar, mode, source, target):
    plant(jar)
    script = f"python3 -c 'import os, sys; os.rename(*sys.argv[1:])' {source} {target}; {LISTING}"
    inside = jar.sh(script, *mode)
    assert (inside.out, "Error" in inside.stderr) == (jar.outside.sh(script).out, False)


def test_git_mv_works_at_every_depth(jar, nesting):
    jar.write("old/a/f", "x")
    commit_all(jar)
    before = snapshot(jar.workspace)
    assert jar.sh("git mv old new && git status -s", *nesting).out == "R  old/a/f -> new/a/f"
    assert snapshot(jar.workspace) == before


@pytest.mark.parametrize("source, target, code", [
    ("old", "full", errno.ENOTEMPTY), ("old", "old/deep/in", errno.EINVAL),
    ("old", "full/file", errno.ENOTDIR), ("old", "no/where", errno.ENOENT),
    pytest.param("/tmp/missing", "new", errno.ENOENT, marks=OWN_TMP),
    pytest.param("old/file/", "/tmp/new", errno.ENOTDIR, marks=OWN_TMP),
    pytest.param("old/file", "/tmp", errno.EROFS, marks=OWN_TMP),
])
def test_a_rename_that_must_fail_changes_nothing(jar, source, target, code):
    plant(jar)
    statement = f"os.rename({source!r}, {target!r})"
    assert error_of(jar, statement, "--fail-on", "dirty") == code


def test_two_old_folders_can_be_exchanged(jar):
    jar.write("a/1")
    jar.write("b/2")
    assert jar.python(EXCHANGE + "    import os; print(os.listdir('a'), os.listdir('b'))").out == (
        "['2'] ['1']"
    )


def test_a_rename_follows_descriptors_and_absolute_links(jar, nesting):
    jar.write("top/old/f")
    jar.symlink("link", jar.workspace / "top")
    code = """
        import os
        os.rename("old", "link/new", src_dir_fd=os.open("top", os.O_RDONLY))
        print(os.listdir("top"), os.listdir("top/new"))
    """
    assert jar.python(code, *nesting).out == "['new'] ['f']"


def test_a_nested_jars_rename_stays_in_that_jar(jar):
    jar.write("out/old/f")
    jar.symlink("link", jar.workspace / "out")
    code = 'import os; os.rename("link/old", "link/new"); print(*os.listdir("out"))'
    script = f"belljar --quiet -- python3 -c '{code}'; ls out"
    assert jar.sh(script, "--write", "out").out == "new\nold"
    assert os.listdir(jar.workspace / "out") == ["old"]


def test_a_temporary_file_replaces_one_in_the_workspace(jar, mode, nesting):
    jar.write("out", "old")
    code = """
        import os, tempfile
        fd, name = tempfile.mkstemp()
        os.write(fd, b"before ")
        twin = os.dup(fd)
        os.chmod(name, 0o440)
        os.replace(name, "out")
        os.write(fd, b"after ")
        os.write(twin, b"again")
        print(open("out").read(), oct(os.stat("out").st_mode), os.path.exists(name),
              os.get_inheritable(fd), os.path.samestat(os.fstat(fd), os.stat("out")))
    """
    assert jar.python(code, *mode, *nesting).out == "before after again 0o100440 False False True"


@pytest.mark.parametrize("place", [
    pytest.param("/var/tmp", marks=OWN_TMP), "$TMPDIR", "$HOME", "$PWD/out",
])
def test_a_tree_goes_to_another_mount_and_back(jar, place):
    plant(jar)
    rename = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'"
    script = f"""set -e; echo x > old/closed; chmod 200 old/closed
        (cd old; {LISTING}) > /tmp/before
        {rename} old {place}/away; test ! -e old; {rename} {place}/away back; cd back
        {LISTING} | diff /tmp/before -; ls -A {place} | grep -c 'away\\|^\\.belljar' || :"""
    assert jar.sh(script, "--write", "out").out == "0"


@pytest.mark.namespaces_only("it has no mounts to cross")
def test_a_file_that_another_process_writes_is_not_copied_behind_its_back(jar):
    script = """exec 3> /tmp/log
        python3 -c 'import os; os.rename("/tmp/log", "log")' 3>&- 2>&1 | tail -1; ls . /tmp"""
    assert jar.sh(script).out.startswith(f"OSError: [Errno {errno.EXDEV}]")


@pytest.mark.namespaces_only("it has no mounts to cross")
def test_other_file_systems_stay_other(jar):
    jar.write("f")
    for target in ["/dev/shm/f", "/run/lock/f"]:
        assert error_of(jar, f"os.rename('f', {target!r})") == errno.EXDEV
    code = "import os; os.rename('f', '/tmp/f')"
    script = f'mount -t tmpfs none /tmp && python3 -c "{code}"'
    assert f"Errno {errno.EXDEV}" in jar.run("--", "unshare", "-Urm", "sh", "-c", script).stderr


def test_a_rename_moves_nothing_that_is_read_only_or_hidden(jar):
    shown = jar.write(jar.elsewhere / "f")
    jar.write("folder/secret", "made up")
    code = error_of(jar, f"os.rename('{shown}', 'f')", "--read", jar.elsewhere)
    assert errno.errorcode[code] == jar.read_only
    script = "python3 -c 'import os; os.rename(\"folder\", \"new\")'; cat */secret; ls */"
    assert jar.sh(script, "--hide", "folder/secret").out == "secret"


@pytest.mark.namespaces_only("it has no mounts to cross")
def test_a_folder_that_does_not_fit_stays_whole(jar):
    need_overlay()
    for name in "abc":
        jar.write(f"old/{name}", bytes(1 << 20))
    options = ["--tmpfs-size", "2M", "--fail-on", "dirty"]
    assert error_of(jar, "os.rename('old', 'new')", *options) == errno.ENOSPC


def test_a_renamed_folder_is_kept(jar, mode):
    jar.write("old/f", "x")
    jar.python("import os; os.rename('old', 'new')", "--keep", "new", *mode).check()
    assert (jar.workspace / "new/f").read_text() == "x"


@pytest.mark.namespaces_only("the filter seal does not start there")
def test_a_host_with_a_listener_of_its_own_gets_a_copy(jar, lab):
    jar.write("old/f")
    stall = Stall(lab, "acct")

    def before():
        kernel.prctl(PR_SET_NO_NEW_PRIVS, 1)
        stall()

    result = jar.python("import os; os.rename('old', 'new')", before=before, record=True).check()
    assert result.record["workspace_mode"] == "copy"
    assert all("listener" in sentence for sentence in result.record["fallbacks"][:2])
    assert len(result.record["fallbacks"]) >= 2
