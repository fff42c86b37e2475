"""`write .` does not open the files that decide what later runs outside the jar."""

import os
import select
import signal

import pytest

from harness.lab import TIMEOUT
from harness.trees import GIT, commit_all, snapshot

pytestmark = pytest.mark.both_seals

CONTAINER = ["setpriv", "--bounding-set", "-sys_admin"]


@pytest.fixture(params=["root", "user", "container root"])
def caller(request, seal):
    """A checkout, and the function that runs a script there with `write .`."""
    jar = request.getfixturevalue("user_jar" if request.param == "user" else "root_jar")
    prefix = CONTAINER if request.param == "container root" else ()
    commit_all(jar, jar.write("file", "one\n").parent)
    return jar, lambda script, *more: jar.sh(script, "--write", ".", *more, prefix=prefix)


def test_those_that_exist_do_not_change(caller):
    jar, run = caller
    commit_all(jar, jar.write("sub/file").parent)
    jar.outside.sh("git config core.hooksPath tools/hooks; git config include.path ../more").check()
    jar.symlink("sub/.git/hooks/pre-push", "../../script")
    targets = ["belljar.ini", "sub/.belljar.ini", "more", "tools/hooks/pre-commit", "sub/script"]
    for name in targets:
        jar.write(name, "# original\n")
    before = snapshot(jar.workspace)
    targets += [".git/config", ".git/hooks/pre-commit", "sub/.git/config", "tools/hooks/new"]
    run(f"for f in {' '.join(targets)}; do echo x >> $f; rm -f $f; done; git config a.b c; true"
        ).check()
    after = snapshot(jar.workspace)
    assert {name: entry[-1] for name, entry in after.items()} == {
        name: entry[-1] for name, entry in before.items()}


def test_new_ones_are_set_aside(caller):
    jar, run = caller
    jar.outside.sh("rm -r .git/hooks").check()
    names = ["belljar.ini", "a/b/.belljar.ini", ".git/hooks/pre-commit", ".git/commondir",
             "new/.git/hooks/post-checkout"]
    result = run(f"""
        mkdir -p a/b .git/hooks && git init -q new && git -C new config core.fsmonitor program &&
        for f in {' '.join(names)}; do echo x > $f; done
    """).check()
    for name in [*names, "new/.git/config"]:
        assert not (jar.workspace / name).exists()
        assert (jar.workspace / f"{name}.from-jar").exists()
        assert f"--write {name}\n" in result.stderr


def test_a_repository_put_in_anothers_place_is_new(user_jar):
    commit_all(user_jar, user_jar.write("file").parent)
    user_jar.sh("mv .git old && cp -r old .git && echo x > .git/hooks/pre-commit &&"
                "git config core.pager program", "--write", ".").check()
    assert not (user_jar.workspace / ".git/hooks/pre-commit").exists()
    user_jar.outside.sh("git config core.pager").check(1)


def test_a_write_that_names_one_opens_it(caller):
    jar, run = caller
    result = run("echo x > .git/hooks/pre-commit && git config a.b c && echo '#' > belljar.ini",
                 "--write", ".git/hooks", "--write", ".git/config", "--write", "belljar.ini")
    assert result.check().stderr == ""
    assert jar.outside.sh("cat .git/hooks/pre-commit belljar.ini; git config a.b").out == "x\n#\nc"
    assert "checkStat" not in (jar.workspace / ".git/config").read_text()
    run("echo y > .git/hooks/pre-push", "--write", ".git/hooks/pre-push").check()
    assert (jar.workspace / ".git/hooks/pre-push").read_text() == "y\n"


def test_ordinary_work_lasts_in_silence(caller):
    jar, run = caller
    result = run(f"echo two > file && {GIT} commit -qam second && git clone -q . copy && "
                 "git worktree add -q tree")
    assert result.check().stderr == ""
    for folder in (".", "copy", "tree"):
        assert jar.outside.sh("git log -1 --format=%s", cwd=folder).out == "second"


def test_what_the_user_saves_meanwhile_stays(user_jar):
    commit_all(user_jar, user_jar.write("belljar.ini", "# first\n").parent)
    process = user_jar.start("--write", ".", "--", "sh", "-c", "echo up; read line", stdin=-1)
    process.readline()
    user_jar.outside.sh("echo '# second' > new && mv new belljar.ini && git config alias.a b &&"
                        "echo x > .git/hooks/pre-commit").check()
    assert process.finish("\n").check().stderr == ""
    assert not list(user_jar.workspace.rglob("*.from-jar"))


def test_hooks_that_the_users_own_config_moves(user_jar):
    commit_all(user_jar, user_jar.write("file").parent)
    user_jar.write(user_jar.home / ".gitconfig", "[core]\nhooksPath = .githooks\n")
    user_jar.sh("mkdir .githooks && echo x > .githooks/pre-commit", "--write", ".").check()
    assert os.listdir(user_jar.workspace / ".githooks") == ["pre-commit.from-jar"]


def test_a_new_repository_keeps_its_ordinary_settings(caller):
    jar, run = caller
    result = run("git init -q new && cd new && git remote add o /a && git config gc.auto 0 &&"
                 "git remote set-url --push o /b && git config commit.gpgSign false")
    assert result.check().stderr == ""
    assert jar.outside.sh("git remote get-url --push o", cwd="new").out == "/b"


def test_a_git_that_cannot_change_its_config_gets_advice(jar):
    commit_all(jar, jar.write("file").parent)
    script = f"git status && {GIT} commit -qm more --allow-empty && exit 3"
    assert jar.sh(script, "--write", ".").check(3).stderr == ""
    path = ".git/config" if jar.has_mounts else jar.workspace / ".git/config"
    assert f"--write {path}\n" in jar.sh("git remote add o /a", "--write", ".").stderr
    jar.sh("git remote add o /a", "--write", ".", "--write", ".git/config").check()


def test_a_config_of_another_name_does_not_change(caller):
    jar, run = caller
    config = jar.write("ci.ini", "# original\n")
    run("echo x >> ci.ini; true", "--config", config).check()
    assert config.read_text() == "# original\n"


def test_a_new_worktree_keeps_the_projects_own_config(caller):
    jar, run = caller
    jar.write("belljar.ini", "# original\n")
    jar.outside.sh(f"git add -A && {GIT} commit -qm second").check()
    run("git worktree add -q same && git worktree add -q other && echo '#' >> other/belljar.ini"
        ).check()
    assert jar.outside.sh("git status -s", cwd="same").out == ""
    assert not (jar.workspace / "other/belljar.ini").exists()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_new_one_does_not_outlast_a_killed_belljar(jar, kill):
    script = "echo x > belljar.ini; echo up; sleep 60"
    process = jar.start("--write", ".", "--", "sh", "-c", script)
    process.readline()
    kill(process.pid, signal.SIGKILL)
    assert "--write belljar.ini" in process.finish().stderr
    assert os.listdir(jar.workspace) == ["belljar.ini.from-jar"]


@pytest.mark.namespaces_only("the commit succeeds in a copy, and the lost entry is named")
def test_the_advice_names_a_reflog_that_holds_a_token(user_jar):
    commit_all(user_jar, user_jar.write("file").parent)
    commit = f"{GIT} commit -q --allow-empty -m"
    user_jar.outside.sh(f"{commit} 'pull https://made-up@git.test/a'").check()
    advice = user_jar.sh(f"{commit} next", "--write", ".").check(128).stderr.split(", pass")[-1]
    user_jar.sh(f"{commit} next", "--write", ".", *advice.split()).check()


def test_nothing_holds_the_commands_output_open(user_jar):
    process = user_jar.start("--write", ".", "--", "sh", "-c", "exec >&-; read line", stdin=-1)
    assert select.select([process.stdout], [], [], TIMEOUT)[0] and process.readline() == ""
    process.finish("\n").check()
