"""Root as a container has it: without CAP_SYS_ADMIN, or on a file system without id-mapping.

Whether an overlay can be id-mapped depends on the kernel; ramfs never can.
"""

import os
import stat

import pytest

from harness import kernel
from harness.trees import commit_all, snapshot


@pytest.fixture(params=["no-sys-admin", "overlay", "ramfs"])
def container(request, root_jar, lab):
    top = root_jar.workspace.parent
    if request.param == "no-sys-admin":
        root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
        root_jar.outside.sh("unshare -m true").check(1)
    elif request.param == "ramfs":
        lab.mount("ramfs", top, "ramfs")
        for folder in [root_jar.home, root_jar.workspace, root_jar.elsewhere]:
            root_jar.mkdir(folder)
    else:
        upper, work = (root_jar.mkdir(lab.root / name) for name in ["upper", "work"])
        lab.mount("overlay", top, "overlay", data=f"lowerdir={top},upperdir={upper},workdir={work}")
    return root_jar


def test_the_command_is_not_root(container):
    assert container.sh("id -u; test ! -r /etc/shadow").out == "1000"


def test_the_workspace_is_writable_and_thrown_away(container):
    container.write("sub/private", "x", 0o600).parent.chmod(0o700)
    commit_all(container)
    before = snapshot(container.workspace)
    result = container.sh("git status -s && echo y >> sub/private && cat sub/private", record=True)
    assert (result.out, result.stderr.count("\n")) == ("xy", 1)
    assert "--keep sub/private" in result.stderr
    assert snapshot(container.workspace) == before


@pytest.mark.parametrize("container", ["no-sys-admin", "ramfs"], indirect=True)
def test_the_record_tells_of_the_fallback(container):
    record = container.run("--", "true", record=True).check().record
    assert record["workspace_mode"] == "copy"
    assert record["fallbacks"]


@pytest.mark.parametrize("status", [0, 3])
def test_a_write_path_is_written_back(container, status):
    for name in ["edit", "gone", "same", "folder/gone", "becomes-folder", "becomes-file/f"]:
        container.write(f"out/{name}", "old")
    same = (container.workspace / "out/same").stat()
    script = f"""cd out; echo new > edit; rm -r gone folder becomes-*; mkdir -p a/b becomes-folder
        echo new > a/b/f; chmod 751 a/b/f; touch becomes-file ../lost; ln -s /etc link
        touch -d @1000 edit; exit {status}"""
    container.sh(script, "--write", "out").check(status)
    after = snapshot(container.workspace / "out")
    assert {name: entry[4] for name, entry in after.items()} == {
        "edit": b"new\n", "same": b"old", "a": False, "a/b": False, "a/b/f": b"new\n",
        "becomes-folder": False, "becomes-file": b"", "link": "/etc",
    }
    assert {entry[1:3] for entry in after.values()} == {(0, 0)}
    assert (after["a/b/f"][0] & 0o7777, after["edit"][3]) == (0o751, 1000 * 10**9)
    assert (container.workspace / "out/same").stat().st_ctime_ns == same.st_ctime_ns
    assert not (container.workspace / "lost").exists()


def test_one_file_or_a_new_folder_is_written_back(container):
    log = container.write(container.home / "log", "1\n")
    container.sh("echo 2 >> ~/log; touch new/f", "--write", log, "--write", "new").check()
    assert log.read_text() == "1\n2\n"
    assert (container.workspace / "new/f").exists()


def test_writing_back_follows_no_link(container):
    victim = container.write(container.elsewhere / "f", "safe")
    container.symlink("out/link", container.elsewhere)
    container.symlink("out/file", victim)
    script = "cd out; rm link file; mkdir link; echo x > link/f; echo x > file"
    container.sh(script, "--write", "out").check()
    assert victim.read_text() == "safe"
    assert (container.workspace / "out/link/f").read_text() == "x\n"


def test_writing_back_spares_what_a_cover_hid(container):
    secret = container.write("out/.env", "made up")
    assert container.sh("cat out/.env; :", "--write", "out", "--hide", "out/.env").out == ""
    assert secret.read_text() == "made up"


def test_writing_back_spares_what_the_host_made_meanwhile(container):
    container.write("out/old")
    run = container.start("--write", "out", "--", "sh", "-c", "echo up; read x; :> out/a", stdin=-1)
    assert run.readline() == "up"
    container.write("out/meanwhile")
    run.finish("\n").check()
    assert sorted(os.listdir(container.workspace / "out")) == ["a", "meanwhile", "old"]


def test_no_set_id_file_is_written_back(container):
    container.sh("cp /bin/sh out/s; chmod 6755 out/s; :", "--write", "out").check()
    assert not (container.workspace / "out/s").stat().st_mode & (stat.S_ISUID | stat.S_ISGID)


def test_a_toolchain_in_a_private_home_is_readable(container):
    cargo = container.home / ".cargo"
    container.write(cargo / "bin/cargo", "#!/bin/sh\ncat ~/.cargo/registry/f", 0o755)
    container.write(cargo / "registry/f", "cached")
    container.home.chmod(0o700)
    path = f"{cargo}/bin:{container.env['PATH']}"
    assert container.run("--", "cargo", env={"PATH": path}).out == "cached"


def test_keep_and_nesting_work(container):
    container.run("--keep", "f", "--", "belljar", "--keep", "f", "--", "touch", "f").check()
    assert (container.workspace / "f").stat().st_uid == 0


def test_host_root_with_no_other_id_is_refused(root_jar):
    result = root_jar.sh("echo ran", prefix=["unshare", "-Ur"]).check(125)
    assert "root" in result.stderr
    assert result.stdout == ""


def test_the_root_of_a_rootless_container_is_an_ordinary_caller(user_jar):
    user_jar.sh("test $(id -u) = 1000 && touch out/f", "--write", "out",
                prefix=["unshare", "-Ur"]).check()
    assert (user_jar.workspace / "out/f").stat().st_uid == user_jar.uid
