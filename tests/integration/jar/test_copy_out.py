"""`keep` and the write-back lose nothing: neither the command's work nor anybody else's."""

import os
import resource
import signal
import struct

import pytest

from harness import kernel, wait_until
from harness.hostile import small_disk
from harness.lab import is_real_root
from harness.trees import OVERLAY, commit_all, need_overlay, snapshot

pytestmark = pytest.mark.both_seals


def as_container_root(jar):
    jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    return jar


@pytest.fixture
def container(root_jar):
    return as_container_root(root_jar)


@pytest.fixture(params=[
    *(pytest.param(way, marks=OVERLAY.marks) for way in ["user-overlay", "root-overlay"]),
    "user-copy", "root-copy", "root-write",
])
def way(request, seal):
    """A jar, and the options that carry the folder `out` to the host."""
    caller, how = request.param.split("-")
    jar = request.getfixturevalue(f"{caller}_jar")
    jar.mkdir("out")
    if how == "write":
        return as_container_root(jar), ["--write", "out"]
    if how == "overlay":
        need_overlay()
    return jar, ["--keep", "out", "--workspace-mode", how]


def files(jar):
    found = snapshot(jar.workspace / "out").items()
    return {name: entry[4] for name, entry in found if entry[4] is not False}


def meanwhile(jar, options, script, on_host):
    """Runs `script` in the jar, then `on_host` outside, and only then lets the jar end."""
    run = jar.start(*options, "--", "sh", "-ec", f"cd out; {script}; echo up; read x", stdin=-1)
    assert run.readline() == "up"
    jar.outside.sh(on_host, cwd="out").check()
    return run.finish("\n")


@pytest.mark.parametrize("script, on_host, left", [
    ("touch a", "printf new > a", {"a": b"new"}),
    ("printf old > a", "printf new > b; mv b a", {"a": b"new"}),
    ("cp a b; mv b a", "rm a", {}),
    ("printf new > a", "printf new > a", {"a": b"new"}),
    ("printf jar > a", "touch a", {"a": b"jar"}),
])
def test_a_change_on_one_side_alone_stands(way, script, on_host, left):
    jar, options = way
    jar.write("out/a", "old")
    assert meanwhile(jar, options, script, on_host).check().stderr == ""
    assert files(jar) == left


@pytest.mark.parametrize("script, on_host, left", [
    ("printf jar > a", "printf new > a", {"a": b"new", "a.belljar-1": b"jar"}),
    ("printf jar > a; touch -d @1 a", "printf new > a; touch -d @1 a",
     {"a": b"new", "a.belljar-1": b"jar"}),
    ("printf jar > a", "rm a", {"a.belljar-1": b"jar"}),
    ("printf jar > b", "printf new > b; : > b.belljar-1",
     {"a": b"old", "b": b"new", "b.belljar-1": b"", "b.belljar-2": b"jar"}),
    ("ln -sf x a", "printf new > a", {"a": b"new", "a.belljar-1": "x"}),
    ("mkdir d; printf jar > d/f", "printf new > d",
     {"a": b"old", "d": b"new", "d.belljar-1/f": b"jar"}),
    ("printf jar > d", "mkdir d; printf new > d/f",
     {"a": b"old", "d/f": b"new", "d.belljar-1": b"jar"}),
])
def test_both_versions_survive_a_change_on_both_sides(way, script, on_host, left):
    jar, options = way
    jar.write("out/a", "old")
    assert ".belljar-" in meanwhile(jar, options, script, on_host).check(125).stderr
    assert files(jar) == left


@pytest.mark.unsanitized
def test_a_save_between_the_check_and_the_rename_survives(user_jar):
    path = user_jar.write("a", "old")
    log = user_jar.write(user_jar.elsewhere / "calls")
    delay = ["strace", "-f", "-o", log, "-e", "renameat2",
             "-e", "inject=renameat2:delay_enter=1s:when=1"]
    run = user_jar.start("--keep", "a", "--", "sh", "-c", "echo jar > a", prefix=delay)
    wait_until(lambda: '"a", RENAME_EXCHANGE' in log.read_text())
    path.write_text("saved")
    run.finish().check(125)
    assert {name: entry[4] for name, entry in snapshot(user_jar.workspace).items()} == {
        "a": b"saved", "a.belljar-1": b"jar\n"
    }


def test_a_tree_too_large_to_note_before_the_start_is_safe_too(user_jar):
    user_jar.lab.mount("tmpfs", user_jar.workspace, "tmpfs")
    user_jar.own(".")
    user_jar.outside.sh("mkdir out; cd out; seq 20000 | xargs touch").check()
    script = "for n in 1 9999 20000 500; do echo jar > $n; done"
    result = meanwhile(user_jar, ["--keep", "out"], script, "echo new | tee 1 9999 20000")
    assert result.check(125).stderr.count("changed both") == 3
    texts = [(user_jar.workspace / "out" / name).read_text() for name in ["1", "20000", "500"]]
    assert texts == ["new\n", "new\n", "jar\n"]


def test_parallel_stages_that_keep_one_file_lose_no_line(jar):
    jar.write("out/log", "old\n")
    meet = "touch sync/{0}; until [ -e sync/{1} ]; do sleep 0.01; done"
    jar.write("belljar.ini", f"[sandbox]\nkeep = out\nwrite = {jar.live('sync')}\n" + "".join(
        f"[stage {own}]\nrun = echo {own} >> out/log; {meet.format(own, other)}\n"
        for own, other in ["ab", "ba"]
    ))
    assert "log.belljar-1" in jar.run("stage", "--all", "--jobs", "2").check(125).stderr
    assert sorted(files(jar).values()) == [b"old\na\n", b"old\nb\n"]


def test_a_newer_file_is_not_deleted(container):
    for name in ["a", "b", "d/f"]:
        container.write(f"out/{name}", "old")
    result = meanwhile(container, ["--write", "out"], "rm -r a b d", "printf new | tee a d/g")
    assert "out/a" in result.check(125).stderr
    assert files(container) == {"a": b"new", "d/g": b"new"}


def test_a_write_back_carries_a_new_time_and_keep_does_not(container):
    path = container.write("out/stamp")
    os.utime(path, (1, 1))
    container.sh("touch -d @2 out/stamp", "--keep", "out").check()
    assert path.stat().st_mtime == 1
    container.sh("touch -d @2 out/stamp", "--write", "out").check()
    assert path.stat().st_mtime == 2


MOVES = {
    "mv z b": {"b/f": b"f", "m": b"m", "n": b"n"},
    "mv m t; mv n m; mv t n": {"z/f": b"f", "m": b"n", "n": b"m"},
    "mv n o; mv m n; echo >> o; :> m": {"z/f": b"f", "m": b"", "n": b"m", "o": b"n\n"},
    "mv m t; mkdir m; mv t m/m; mv z/f t; rmdir z; mv t z": {"z": b"f", "m/m": b"m", "n": b"n"},
}


def prepare_moves(jar):
    jar.outside.sh("rm -rf out/*").check()
    for name in ["z/f", "m", "n"]:
        jar.write(f"out/{name}", name[-1])


def assert_each_is_somewhere(jar):
    assert {text[:1] for text in files(jar).values()} >= {b"f", b"m", b"n"}


@pytest.mark.parametrize("script", MOVES)
def test_a_full_disk_at_any_point_loses_no_moved_file(container, script):
    for room in range(5):
        fill = small_disk(container, container.mkdir("out"))
        prepare_moves(container)
        fill()
        ballast = container.workspace / "out/ballast"
        os.truncate(ballast, ballast.stat().st_size - room * os.sysconf("SC_PAGE_SIZE"))
        result = container.sh(f"cd out; {script}", "--write", "out")
        ballast.unlink()
        assert_each_is_somewhere(container)
        assert room or "No space" in result.check(125).stderr
    result.check()
    assert files(container) == MOVES[script]


@pytest.mark.unsanitized
@pytest.mark.parametrize("script", MOVES)
@pytest.mark.parametrize("call", ["sendfile", "unlinkat"])
def test_a_kill_at_any_point_loses_no_moved_file(container, script, call):
    for nth in range(1, 20):
        prepare_moves(container)
        kill = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={nth}"]
        result = container.sh(f"cd out; {script}", "--write", "out", prefix=kill)
        assert_each_is_somewhere(container)
        if result.returncode != -signal.SIGKILL:
            break
    assert nth > 1 and files(container) == MOVES[script]


def test_a_file_that_is_a_mount_point_is_written_back(container, lab):
    lab.bind(container.write(container.elsewhere / "volume", "old"), container.write("out/f"))
    container.sh("printf newer > out/f", "--write", "out/f").check()
    assert files(container) == {"f": b"newer"}


def test_depth_needs_no_descriptors(way):
    jar, options = way
    how = {"before": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    deep = "d/" * 150
    script = f"mkdir -p out/{deep}; printf x > out/{deep}f"
    assert "d/f" in jar.sh(script, *options[2:], "--fail-on", "dirty", **how).check(87).stderr
    jar.sh(script, *options, **how).check()
    assert files(jar) == {f"{deep}f": b"x"}


def test_a_match_past_the_limit_of_depth_is_an_error(user_jar):
    deep = "d/" * 300
    result = user_jar.sh(f"mkdir -p {deep}; touch {deep}f", "--keep", "**/f").check(125)
    assert "256 folders" in result.stderr


def test_a_branch_named_index_is_a_change(jar, mode):
    jar.write("f")
    commit_all(jar)
    script = "git -c core.logAllRefUpdates=false branch index"
    result = jar.sh(script, *mode, "--fail-on", "dirty").check(87)
    assert ".git/refs/heads/index" in result.stderr


def test_holes_are_neither_read_nor_written(way):
    jar, options = way
    os.truncate(jar.write("out/disk", "head"), 1 << 40)
    jar.sh("touch out/disk", *options, "--fail-on", "dirty").check()
    jar.sh("printf x | dd of=out/disk bs=1 seek=512G conv=notrunc", *options).check()
    with open(jar.workspace / "out/disk", "rb") as disk:
        assert [os.pread(disk.fileno(), 4, at) for at in (0, 1 << 39)] == [b"head", b"x\0\0\0"]
        assert os.fstat(disk.fileno()).st_blocks < 4096


def test_a_cache_that_two_runs_write_is_no_conflict(way):
    jar, options = way
    script = "mkdir -p .pytest_cache; printf {} > .pytest_cache/ids"
    assert meanwhile(jar, options, script.format("jar"), script.format("new")).check().stderr == ""
    assert files(jar) == {".pytest_cache/ids": b"new"}


SECRETS = {"app/.env": b"TOKEN=made-up\n", "app/.npmrc": b"a=b\n//npm.test/:_authToken=made-up\n"}


@pytest.fixture
def withholding(way):
    jar, options = way
    jar.write("out/app/plain", "plain")
    commit_all(jar)
    for name, text in SECRETS.items():
        jar.write(f"out/{name}", text)
    assert "made-up" not in jar.sh("cat out/app/.env out/app/.npmrc", *options).stdout
    return way


def test_a_withheld_file_is_no_change(withholding):
    jar, options = withholding
    before = snapshot(jar.workspace)
    result = jar.sh("git status", *options, "--fail-on", "dirty", record=True).check()
    assert (result.stderr, result.record["changes"]) == ("", [])
    assert snapshot(jar.workspace) == before


@pytest.mark.parametrize("script", [
    "rm -r app", "rm -r app; mkdir app", "rm -r app; touch app", "mv app moved",
    "mv app/plain app/.env", "echo c=d >> app/.npmrc",
])
def test_a_withheld_file_survives_whatever_the_command_does(withholding, script):
    jar, options = withholding
    result = jar.sh(f"cd out; {script}", *options).check(125 if "touch" in script else 0)
    assert SECRETS.items() <= files(jar).items()
    assert b"plain" in files(jar).values() or "rm" in script
    assert ("did not show the real one" in result.stderr) == ("app/." in script)


@pytest.mark.parametrize("way", ["user-copy", "root-copy", "root-write"], indirect=True)
def test_a_default_acl_is_no_obstacle(way):
    jar, options = way
    named = 5555 if is_real_root() else jar.uid
    entries = [(1, 7, -1), (2, 7, named), (4, 5, -1), (0x10, 7, -1), (0x20, 5, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    for folder in [jar.workspace, jar.workspace / "out"]:
        os.setxattr(folder, "system.posix_acl_default", acl)
    jar.write("out/d/a", "old")
    jar.sh("cd out; printf new >> d/a; mkdir e; printf b > e/b", *options).check()
    assert files(jar) == {"d/a": b"oldnew", "e/b": b"b"}
    assert "system.posix_acl_access" in os.listxattr(jar.workspace / "out/e/b")


def test_a_folder_that_the_caller_cannot_read_is_not_empty_in_a_copy(user_jar, root_jar):
    user_jar.write("database/f").parent.chmod(0o700)
    root_jar.own(user_jar.workspace / "database", 5555)
    user_jar.outside.sh("! ls database").check()
    user_jar.sh("! ls database", "--workspace-mode", "copy", "--fail-on", "dirty").check()


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [["--fail-on", "dirty"], ["--write", "out"]])
def test_a_folder_that_cannot_be_listed_afterwards_is_an_error(container, options):
    container.write("out/old/f")
    folder = container.elsewhere / "calls"
    trace = ["strace", "-o", folder, "-y", "-e", "getdents64"]
    container.sh("mv out/old out/new", *options, prefix=trace)
    calls = [line for line in folder.read_text().splitlines() if line.startswith("getdents64")]
    firsts = [at for at, line in enumerate(calls) if "/new>" in line and not line.endswith("= 0")]
    # The filter seal looks through what it will write back once before.
    nth = 1 + firsts[not container.has_mounts and "--write" in options]
    container.outside.sh("test -e out/old || mv out/new out/old").check()
    failing = [*trace, "-e", f"inject=getdents64:error=EIO:when={nth}"]
    result = container.sh("mv out/old out/new", *options, prefix=failing)
    assert "cannot read" in result.check(125).stderr
    assert list(files(container)) == ["old/f"]


def test_a_folder_that_is_renamed_and_back_has_not_changed(way):
    jar, options = way
    jar.write("out/d/deep/f", "old")
    jar.symlink("out/d/link", "deep")
    jar.write("out/full/f")
    before = snapshot(jar.workspace)
    script = """import contextlib, os
os.rename("out/d", "out/e"); os.rename("out/e", "out/d")
with contextlib.suppress(OSError): os.rename("out/d", "out/full")"""
    assert jar.python(script, *options[2:], "--fail-on", "dirty").check().stderr == ""
    jar.python(script, *options).check()
    assert snapshot(jar.workspace) == before
