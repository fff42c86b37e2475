"""The throwaway workspace, in each of its modes."""

import os

import pytest

from harness import kernel
from harness.trees import GIT, commit_all, need_overlay, snapshot

pytestmark = pytest.mark.both_seals


def test_the_workspace_has_its_path_modes_and_times(jar, mode):
    jar.write("a/run", "#!/bin/sh\n", 0o751)
    jar.write("a/closed/fixed", "x", 0o400).parent.chmod(0o500)
    jar.lab.callback((jar.workspace / "a/closed").chmod, 0o700)
    jar.symlink("a/dangling", "nowhere")
    os.mkfifo(jar.workspace / "a/fifo")
    jar.own("a")
    jar.workspace.chmod(0o750)
    for index, path in enumerate([*jar.workspace.rglob("*"), jar.workspace]):
        os.utime(path, ns=(0, 10**18 + index), follow_symlinks=False)
    script = "pwd; find . -printf '%p %y %m %T@ %l\\n' | sort; find . ! -user $(id -u); a/run"
    assert jar.unmoved(jar.sh(script, *mode).out) == jar.outside.sh(script).out


def test_the_hosts_tree_does_not_change(jar, mode):
    for name in ["edit", "remove", "move", "mode", "d/f"]:
        jar.write(name, "old")
    before = snapshot(jar.workspace)
    script = "echo new > edit; rm -r remove d; mv move moved; chmod 0 mode; mkdir n; ls; cat edit"
    assert jar.sh(script, *mode).out.split() == ["edit", "mode", "moved", "n", "new"]
    assert snapshot(jar.workspace) == before


def test_a_copy_keeps_hard_links_and_holes(jar):
    os.link(jar.write("a", "x"), jar.workspace / "b")
    os.truncate(jar.write("sparse"), 1 << 32)
    options = ["--workspace-mode", "copy", *(["--tmpfs-size", "8M"] if jar.has_mounts else [])]
    script = "echo y >> a; cat b; stat -c '%s %b' sparse"
    assert jar.sh(script, *options).out == f"xy\n{1 << 32} 0"


@pytest.mark.namespaces_only("it has no tmpfs")
def test_a_copy_that_does_not_fit_names_the_setting(jar):
    jar.write("large", b"x" * (3 << 20))
    result = jar.sh("echo ran", "--workspace-mode", "copy", "--tmpfs-size", "2M").check(125)
    assert "--tmpfs-size" in result.stderr
    assert result.stdout == ""


def test_a_copy_takes_a_tree_deeper_than_a_path_can_name(jar):
    descend = "import os\nfor _ in range(100): {}; os.chdir('d' * 100)\n"
    jar.outside.python(descend.format("os.mkdir('d' * 100)") + "open('f', 'w')").check()
    jar.python(descend.format("pass") + "open('f')", "--workspace-mode", "copy").check()


def test_an_empty_workspace_shows_nothing(jar):
    jar.write("sub/f")
    seen = jar.sh("ls -A; touch new; pwd", "--workspace-mode", "empty").out
    assert jar.unmoved(seen) == str(jar.workspace)
    assert sorted(snapshot(jar.workspace)) == ["sub", "sub/f"]


@pytest.mark.namespaces_only("it takes a mount")
def test_auto_overlays_a_plain_tree(jar):
    need_overlay()
    assert jar.sh("stat -fc %T .").out == "overlayfs"


def test_the_workspace_may_lie_under_tmp_or_the_home(jar, lab, mode):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    for parent in ["/tmp/deep", jar.home]:
        jar.write(f"{parent}/beside")
        project = jar.write(f"{parent}/project/f").parent
        script = "ls && touch new ../new && test ! -e ../beside && mktemp > /dev/null"
        assert jar.sh(script, *mode, cwd=project).out == "f"


def test_a_copy_can_rename_an_old_folder(jar):
    jar.write("old/f")
    commit_all(jar)
    script = "git mv old new && python3 -c 'import os; os.rename(\"new\", \"newer\")' && ls newer"
    assert jar.sh(script, "--workspace-mode", "copy").out == "f"


def test_a_mount_in_the_workspace_keeps_its_content(jar, lab):
    lab.mount("tmpfs", jar.mkdir("deep/cache"), "tmpfs")
    cached = jar.write("deep/cache/f", "content")
    assert jar.sh("cat deep/cache/f && echo new > deep/cache/f").out == "content"
    assert cached.read_text() == "content"
    forced = jar.sh("cat deep/cache/f", "--workspace-mode", "overlay")
    assert forced.stdout == "content" or "--workspace-mode" in forced.check(125).stderr


def test_a_file_mounted_in_the_workspace_keeps_its_content(jar, lab):
    lab.bind(jar.write(jar.elsewhere / "f", "mounted"), jar.write("f", "under"))
    assert jar.sh("cat f").out == "mounted"


@pytest.mark.parametrize("flags", [kernel.MS_RDONLY, kernel.MS_NOSUID | kernel.MS_NODEV])
def test_the_hosts_mount_flags_do_not_matter(jar, lab, flags, mode):
    jar.write("f", "old")
    lab.bind(jar.workspace, jar.workspace)
    lab.mount(None, jar.workspace, flags=kernel.MS_REMOUNT | kernel.MS_BIND | flags)
    assert jar.sh("echo new >> f; cat f", *mode).out == "oldnew"


def test_a_folder_made_again_is_empty(jar, mode):
    kept = jar.write("build/a")
    assert jar.sh("rm -r build && mkdir build && ls -A build", *mode).out == ""
    assert kept.exists()


def test_git_commits_in_a_linked_worktree(jar, mode):
    main = jar.write(jar.home / "main/README").parent
    commit_all(jar, main)
    linked = jar.elsewhere / "linked"
    jar.outside.sh(f"{GIT} worktree add -q {linked}", cwd=main).check()
    before = snapshot(main)
    script = "touch n && git add n && git commit -qm x && git rev-list --count HEAD"
    assert jar.sh(script, *mode, cwd=linked).out == "2"
    assert snapshot(main) == before


def test_the_workspace_is_the_top_of_the_repository(jar):
    jar.write("README", "top")
    jar.write("sub/f")
    commit_all(jar)
    seen = jar.sh("git status --short && cat ../README && echo && pwd", cwd="sub").out
    assert jar.unmoved(seen) == f"top\n{jar.workspace}/sub"


def test_without_a_repository_the_workspace_is_the_current_folder(jar):
    jar.write("README")
    jar.mkdir("sub")
    jar.sh("cat ../README", cwd="sub").check(1)
    jar.sh("cat ../README", "--workspace", "..", cwd="sub").check(0)


def test_root_works_in_a_checkout_of_another_user(root_jar, mode):
    root_jar.write("private", "x", 0o600)
    commit_all(root_jar)
    root_jar.own(".", 5555).chmod(0o700)
    root_jar.sh("git status && touch f && echo y >> private", *mode).check()
    root_jar.sh("touch out/f", "--write", "out", *mode).check()
    assert (root_jar.workspace / "out/f").stat().st_uid in (0, 5555)


def test_a_user_works_in_a_checkout_of_another_user(user_jar, root_jar):
    root_jar.write("sub/f", "x")
    script = "echo y >> sub/f && touch g && cat sub/f"
    assert user_jar.sh(script, cwd=root_jar.workspace).out == "xy"


@pytest.mark.parametrize("pointer, text", [
    (".git", "gitdir: {private}\n"),
    (".git", "gitdir: {private}/worktrees/x\n"),
    (".git/commondir", "{private}\n"),
    (".venv/pyvenv.cfg", "home = {private}\n"),
    (".venv/pyvenv.cfg", "home = {private}/bin\n"),
])
def test_a_workspace_file_cannot_point_a_private_folder_in(jar, pointer, text):
    private = jar.home / "private"
    secret = jar.write(private / "key", "made up")
    jar.write(private / "bin/tool")
    jar.write(private / "worktrees/x/commondir", "../..\n")
    jar.write(private / "worktrees/x/gitdir", "/somewhere/else/.git\n")
    jar.write(pointer, text.format(private=private))
    jar.symlink(".venv/bin/python", secret)
    jar.symlink("link", private)
    path = f"{jar.workspace}/.venv/bin:{jar.env['PATH']}"
    jar.outside.run("cat", secret).check()
    result = jar.sh(f"cat {secret} link/key .venv/bin/python", env={"PATH": path})
    assert result.check(1).stdout == ""


def test_the_workspace_is_never_the_root_or_the_home_unasked(jar):
    jar.write(jar.home / "f", "found")
    for folder in ["/", jar.home]:
        result = jar.sh("echo ran", cwd=folder).check(125)
        assert "--workspace" in result.stderr
        assert result.stdout == ""
    assert jar.sh("cat f && touch g", "--workspace", jar.home, cwd=jar.home).out == "found"
    assert list(snapshot(jar.home)) == ["f"]


def test_a_copy_leaves_out_what_the_caller_cannot_read(user_jar, root_jar):
    user_jar.write("f", "x")
    user_jar.write("database/f").parent.chmod(0o700)
    user_jar.write("key", "made up", 0o600)
    for name in ["database", "key"]:
        root_jar.own(user_jar.workspace / name, 5555)
    options = ["--workspace-mode", "copy", "--fail-on", "dirty"]
    assert user_jar.sh("cat f key; :", *options).out == "x"


def test_a_checkout_that_a_group_shares_is_writable(jar, root_jar):
    for path in [jar.write("f"), jar.workspace]:
        os.chown(path, -1, 5555)
    jar.workspace.chmod(0o2775)
    jar.sh("echo y >> f && mkdir d && touch d/g").check()


def test_a_checkout_made_under_umask_077_works(jar):
    jar.write("a/f", "x", 0o600)
    for folder in [jar.workspace / "a", jar.workspace, jar.workspace.parent]:
        folder.chmod(0o700)
    jar.before = lambda: os.umask(0o077)
    assert jar.sh("cat a/f && touch a/g b/c/h", "--keep", "a/g", "--write", "b/c").out == "x"


def test_a_program_built_in_a_noexec_checkout_runs(jar, lab):
    lab.mount("tmpfs", jar.workspace, "tmpfs", kernel.MS_NOEXEC)
    jar.own(".")
    jar.outside.sh("cp /bin/true outside && ./outside").check(126)
    jar.sh("cp /bin/true inside && ./inside").check(0)


def test_git_works_in_a_submodule_and_in_a_bare_repositorys_worktree(jar):
    origin = jar.write(jar.elsewhere / "origin/f").parent
    commit_all(jar, origin)
    jar.outside.sh(f"""
        git clone -q {origin} top
        git -C top -c protocol.file.allow=always submodule add {origin} sub
        git clone -q --bare {origin} ~/bare && git -C ~/bare worktree add {jar.workspace}/linked
    """).check()
    for folder in ["top/sub", "linked"]:
        jar.sh("touch n && git add n && git commit -m x", cwd=folder).check()


@pytest.mark.parametrize("link", [".venv", "node_modules/.bin"])
def test_a_link_on_path_in_the_workspace_cannot_point_a_private_folder_in(jar, link):
    secret = jar.write(jar.home / ".ssh/key", "made up", 0o600)
    path = f"{jar.symlink(link, secret.parent)}:{jar.env['PATH']}"
    assert jar.outside.sh(f"cat {link}/key").out == "made up"
    assert jar.sh(f"cat {link}/key {secret}", env={"PATH": path}).check(1).stdout == ""


def test_the_workspace_is_no_home_that_home_does_not_name(root_jar, lab):
    lab.mount("tmpfs", "/home", "tmpfs")
    home = root_jar.write("/home/ann/.profile").parent
    for env in [{}, {"HOME": None}]:
        assert "--workspace" in root_jar.sh("true", cwd=home, env=env).check(125).stderr
    root_jar.sh("true", cwd=root_jar.mkdir("/home/app")).check()
