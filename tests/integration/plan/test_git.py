"""git works in the jar as it does outside, without its tokens."""

import pytest

from harness.trees import GIT, commit_all, snapshot

pytestmark = pytest.mark.both_seals

SECRET = "made-up-s3cret"
LOCAL_GIT = f"{GIT} -c protocol.file.allow=always"


@pytest.fixture
def checkout(jar):
    """Holds `file`, and the submodule `deps/a/b/c/lib`. `elsewhere/tree` is a linked worktree."""
    lib = jar.write(jar.elsewhere / "lib/code", "code\n").parent
    commit_all(jar, lib)
    jar.write("file", "one\n")
    commit_all(jar)
    jar.outside.sh(f"""
        set -e
        {LOCAL_GIT} submodule -q add {lib} deps/a/b/c/lib && {GIT} commit -qm second
        git worktree add -q {jar.elsewhere}/tree
        for top in . deps/a/b/c/lib {jar.elsewhere}/tree; do
            (cd $top; git ls-files -z | xargs -0 touch -d 2020-01-01; git status -s)
        done
    """).check()
    return jar


def test_tokens_are_gone_and_remotes_stay(checkout, mode):
    jar = checkout
    jar.write(".git/extra", f'[url "https://{SECRET}@git.test/"]\r\n\tinsteadOf = short:\r\n')
    jar.outside.sh(f"""
        set -e
        git remote add origin https://me:{SECRET}@git.test/a.git
        git remote add other ssh://git@git.test/b.git
        git config http.https://git.test/.extraheader 'AUTHORIZATION: basic {SECRET}'
        git config credential.helper '!f() {{ printf "%s" {SECRET}; }}; f'
        git config credential.https://b.test.helper 'store --file=.git/store'
        echo https://me:{SECRET}@b.test > .git/store
        git config alias.odd ' a "b" ; \\c # d'
        git config 'includeIf.gitdir:/.path' extra
        printf '# url = https://{SECRET}@git.test/old\\n' >> .git/config
        git -C deps/a/b/c/lib config http.extraHeader 'Private: {SECRET}'
        git config extensions.worktreeConfig true
        git -C {jar.elsewhere}/tree config --worktree github.token {SECRET}
        GIT_REFLOG_ACTION='pull https://{SECRET}@git.test/a' {GIT} commit -qm x --allow-empty
        echo "0 branch of https://{SECRET}@git.test/a" > .git/FETCH_HEAD
        git init -q --bare mirror.git && git -C mirror.git remote add o https://{SECRET}@git.test/
    """).check()
    before = snapshot(jar.workspace)
    jar.env["TOP"] = jar.workspace
    search = f"grep -rls {SECRET} $TOP; true"
    assert len(jar.outside.sh(search).out.split()) == 9
    search = f"grep -rls {SECRET} $TOP {jar.workspace} | sort -u"
    mode = [*mode, "--env", "TOP"]
    script = "git remote get-url origin; git remote get-url other; git config alias.odd"
    for cwd in (jar.workspace, jar.elsewhere / "tree"):
        assert jar.sh(search, *mode, cwd=cwd).out == ""
        assert jar.sh(script, *mode, cwd=cwd).out.split("\n") == [
            "https://git.test/a.git", "ssh://git@git.test/b.git", ' a "b" ; \\c # d']
    assert jar.sh(search, *mode, cwd="deps/a/b/c/lib").out == ""
    jar.sh("git config a.b c && git reflog && git status", *mode).check()
    assert snapshot(jar.workspace) == before
    assert jar.sh(search, "--env", "TOP", "--write", ".").out == ""
    found = jar.sh(search, "--env", "TOP", "--read", ".git/config").out
    assert set(jar.unmoved(found).split()) == {str(jar.workspace / ".git/config")}


@pytest.mark.parametrize("how", [["--workspace-mode", "auto"], ["--workspace-mode", "copy"],
                                 ["--write", "."]])
def test_a_clean_tree_is_clean(checkout, how):
    jar = checkout
    # diff-files lists what git would have to hash again.
    script = "git diff-index --quiet HEAD && git diff-files --name-only"
    for cwd in (jar.workspace, jar.elsewhere / "tree", "deps/a/b/c/lib"):
        assert jar.sh(script, *how, cwd=cwd).out == ""
    assert jar.sh(f"cd deps/a/b/c/lib && {script}", *how).out == ""
    assert jar.sh("echo two > file; git status -s", *how).out == "M file"


def test_a_tests_own_repository_is_untouched(checkout):
    script = "git init -q /tmp/own && git -C /tmp/own config core.checkStat"
    checkout.sh(script).check(1)


def test_a_kept_config_is_the_real_one(jar):
    commit_all(jar, jar.write("file").parent)
    before = (jar.workspace / ".git/config").read_text()
    jar.sh("git config a.b c", "--keep", ".git").check()
    assert (jar.workspace / ".git/config").read_text() == before + "[a]\n\tb = c\n"


@pytest.mark.parametrize("arguments", ["-a", "file"])
def test_a_hook_sees_what_is_being_committed(checkout, arguments):
    jar, seen = checkout, checkout.elsewhere / "seen"
    jar.write(".git/hooks/pre-commit",
              f"#!/bin/sh\n{jar.belljar} -- git diff --cached --name-only > {seen}\n", 0o755)
    for top in (jar.workspace, jar.elsewhere / "tree"):
        jar.write(top / "file", "changed\n")
        jar.outside.sh(f"{GIT} commit -qm next {arguments}", cwd=top).check()
        assert seen.read_text() == "file\n"


def test_a_repository_that_the_jar_lacks_is_not_named(jar):
    commit_all(jar, jar.write(jar.elsewhere / "file").parent)
    env = {"GIT_DIR": jar.elsewhere / ".git", "GIT_WORK_TREE": jar.workspace}
    assert jar.sh("env | grep ^GIT_; true", env=env).out == ""


def test_copies_of_a_config_lose_their_tokens(jar):
    commit_all(jar, jar.write("file").parent)
    for name in ("config.bak", "config~", "old-config"):
        jar.write(f".git/{name}", f"[http]\nextraHeader = X: {SECRET}\n")
    jar.write(".git/.config.swp", f"b0VIM\0{SECRET}".encode())
    search = f"grep -rl {SECRET} .git | wc -l"
    assert (jar.outside.sh(search).out, jar.sh(search).out) == ("4", "0")


@pytest.mark.parametrize("setup", ["printf own > .git/info/exclude", "rm .git/info/exclude"])
def test_git_passes_over_what_is_withheld(jar, setup):
    commit_all(jar, jar.write("file").parent)
    jar.outside.sh(setup).check()
    names = [".env", "a [b]*/.env", "pip.conf"]
    for name in names:
        jar.write(name, f"password = {SECRET}\n")
    jar.sh(f"""set -e; echo 1 > new; {GIT} stash -qu; test ! -e new; git stash pop -q
               git add -A; {GIT} commit -qm more""", "--write", ".").check()
    assert jar.outside.sh("git ls-files").out.split() == ["file", "new"]
    assert jar.outside.sh("git ls-files -o --exclude-standard").out.split("\n") == names


@pytest.mark.namespaces_only("a copy has no stand-in for it")
def test_a_stand_in_that_was_committed_anyway_shows_no_secret(jar):
    commit_all(jar, jar.write("file").parent)
    jar.write(".env", f"A={SECRET}\n")
    jar.sh(f"git add -f .env && {GIT} commit -qm more", "--write", ".").check()
    assert jar.sh(f"git ls-files .env; ! grep -s {SECRET} .env").out == ".env"
