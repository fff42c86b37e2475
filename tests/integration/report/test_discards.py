"""A run names what it throws away, if anybody would miss it, and a `keep` that has no use."""

import os
import shlex

import pytest

from harness.trees import GIT, commit_all

pytestmark = pytest.mark.both_seals

REPORT = "echo '<testsuites/>' >"


@pytest.fixture
def repo(jar):
    jar.write(".gitignore", "build/\n*.xml\n*.log\n")
    jar.write("snap/a.snap", "old")
    commit_all(jar)
    return jar


def flags(result):
    [line] = result.check().stderr.splitlines()
    return shlex.split(line.partition("pass ")[2])


def status(jar):
    return jar.outside.sh("git status --porcelain -uall").out


@pytest.mark.parametrize("script, advice", [
    ("echo new > snap/a.snap", "--keep snap/a.snap"),
    ("echo new > snap/b.snap; mkdir build; touch build/o x.log", "--keep snap/b.snap"),
    ("rm -r snap", "--write ."),
    ("chmod +x snap/a.snap", "--keep snap/a.snap"),
    ("mkdir -p a/b; cd a/b; seq 20 | xargs touch", "--keep a/b"),
    ("seq 20 | xargs touch", "--keep ."),
    ("touch 'a [b]*' a,b '~'", r"--keep './a \[b]\*' --keep ./a,b --keep './~'"),
])
def test_the_advice_keeps_what_git_would_have_shown(repo, mode, script, advice):
    words = flags(repo.sh(script, *mode))
    assert words == shlex.split(advice) and status(repo) == ""
    shown = repo.sh(f"({script}); git status --porcelain -uall", *mode).out
    assert repo.sh(script, *mode, *words).check().stderr == ""
    assert status(repo) == shown


def test_caches_and_ignored_files_are_not_named(repo, mode):
    repo.write("untracked")
    script = """mkdir -p build a/__pycache__ .pytest_cache/v empty .tool
        echo '*' > .tool/.gitignore
        touch build/o a/__pycache__/a.pyc .pytest_cache/v/x .tool/x x.log snap/a.snap
        rm untracked; git branch new; git status"""
    assert repo.sh(script, *mode).check().stderr == ""


RULES = """\ufeff/top\r\n# note\n\\#hash\n*.o\n!keep.o\nspace  \nonly/\na/**/z\n**/any/x\nin/**
!in/back\nmid/dle\n[ab]?.c\nshut/\n!shut/open\n"""
PATHS = """top s/top #hash x.o s/keep.o space only s/only/f a/z a/b/c/z b/a/z any/x s/any/x in/f
in/back in/d/back mid/dle s/mid/dle a1.c c1.c shut/open s/x.o s/here here private global""".split()


@pytest.mark.parametrize("where", ["default", "named"])
def test_ignored_means_what_it_means_to_git(user_jar, where):
    jar = user_jar
    jar.write(".gitignore", RULES.encode())
    jar.write("s/.gitignore", "!x.o\nhere\n")
    commit_all(jar)
    jar.write(".git/info/exclude", "private\n")
    jar.write(jar.home / (".config/git/ignore" if where == "default" else "rules"), "global\n")
    if where == "named":
        jar.write(jar.home / ".gitconfig", "[core]\nexcludesFile = ~/rules\n")
    script = 'mkdir -p "$(dirname "$F")"; touch "$F"'
    named = {path for path in PATHS if jar.sh(script, "--env", f"F={path}").check().stderr}
    for path in PATHS:
        jar.write(path)
    assert named == {line[3:] for line in status(jar).splitlines()}
    assert 0 < len(named) < len(PATHS)


def test_a_tracked_file_is_named_though_a_rule_matches_it(repo):
    repo.write("build/tracked", "old")
    repo.outside.sh(f"git add -f build && {GIT} commit -qm second").check()
    assert flags(repo.sh("echo new | tee build/tracked build/other")) == ["--keep", "build/tracked"]


def test_the_rules_above_the_workspace_and_in_a_submodule_count(repo):
    repo.write("sub/inner/x.log", "old")
    commit_all(repo, "sub/inner")
    result = repo.sh("echo new | tee x.log inner/x.log", "--workspace", ".", cwd="sub")
    assert flags(result) == ["--keep", "inner/x.log"]


def test_no_program_of_the_repository_runs(repo):
    hook = repo.write("hook", f"#!/bin/sh\ntouch {repo.elsewhere}/ran\n", 0o755)
    repo.outside.run("git", "config", "core.fsmonitor", hook).check()
    assert flags(repo.sh("echo new > snap/a.snap"))
    assert os.listdir(repo.elsewhere) == []
    status(repo)
    assert os.listdir(repo.elsewhere) == ["ran"]


def test_without_a_repository_edits_and_snapshots_are_named(jar):
    jar.write("source", "old")
    made = "source a.o a.snap a-1.0-SNAPSHOT.jar libsnappy.a t/golden/a t/__snapshots__/a.ambr"
    result = jar.sh(f"mkdir -p t/golden t/__snapshots__; echo new | tee {made}")
    assert flags(result)[1::2] == ["a.snap", "source", "t/__snapshots__/a.ambr", "t/golden/a"]


def test_a_copy_of_a_checkout_goes_by_its_gitignore(jar, mode):
    jar.write(".gitignore", "*.o\n")
    assert flags(jar.sh("touch a.o expected.txt", *mode)) == ["--keep", "expected.txt"]


def test_all_that_is_made_in_a_shell_is_named(jar):
    assert jar.run("shell", input="echo new > notes\n").stderr.endswith("pass --keep notes\n")


def test_an_edit_in_the_shell_after_a_failure_is_named(jar):
    terminal = jar.terminal("--shell-on-failure", "--", "false")
    terminal.expect("opening a shell")
    terminal.send("sleep 0.05; echo new > notes; exit\n")
    terminal.expect("belljar shell --keep notes")


@pytest.mark.parametrize("name, text, made, advice", [
    ("pytest.ini", "[pytest]\naddopts = --junitxml=r.xml\n", "r.xml", "r.xml"),
    ("setup.cfg", "[tool:pytest]\r\naddopts=--html build/r.htm\r\n", "build/r.htm", "build/r.htm"),
    ("pyproject.toml", 'addopts = ["--cov-report", "html:build"]', "build/index.html", "build"),
    ("tox.ini", "[pytest]\nlog_file = run.log\n", "run.log", "run.log"),
])
def test_an_ignored_report_that_pytests_settings_name(repo, name, text, made, advice):
    script = f"mkdir -p build; echo x > {made}"
    assert repo.sh(script).check().stderr == ""
    repo.write(name, text)
    assert flags(repo.sh(script)) == ["--keep", advice]


def test_an_ignored_report_that_nothing_names(repo):
    script = f"mkdir build; {REPORT} build/junit.xml; {REPORT} build/TEST-a.xml; echo x > o.xml"
    assert flags(repo.sh(script)) == ["--keep", "build/junit.xml"]


@pytest.mark.namespaces_only("the filter seal shares /tmp")
@pytest.mark.parametrize("options", [[], ["--write", "."]])
@pytest.mark.parametrize("path, folder", [("/tmp/r.xml", "/tmp"), ("/tmp/d/r.xml", "/tmp/d")])
def test_a_report_bound_for_tmp(jar, options, path, folder):
    jar.lab.mount("tmpfs", "/tmp", "tmpfs")
    command = ["--", "sh", "-c", f"mkdir -p {folder}; echo x | tee /tmp/scratch > {path}", "sh",
               f"--junitxml={path}"]
    result = jar.run(*options, *command)
    assert result.stderr.startswith(f"belljar: {path} was") and flags(result) == ["--write", folder]
    assert jar.run(*options, *flags(result), *command).check().stderr == ""
    assert os.path.exists(path)


def test_the_advice_is_never_to_open_the_home(jar):
    said = jar.run("--", "sh", "-c", 'echo x > "$0"', jar.home / "r.xml").check().stderr
    assert "r.xml" in said and "--write" not in said


def test_a_keep_that_matches_nothing_is_named(jar, mode):
    jar.write("deep/unchanged.txt")
    globs = ["**/*.txt", "made", "typo", "typo", "././rare"]
    options = [word for glob in globs for word in ("--keep", glob)]
    [line] = jar.sh("touch made", *mode, *options).check().stderr.splitlines()
    assert "matches keep typo;" in line


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_keep_that_no_stage_matches_is_named_once(jar, jobs):
    jar.write("belljar.ini", """
        [sandbox]
        keep = made typo
        [stage a]
        run = true
        [stage b]
        run = touch made
        [stage unchosen]
        keep = other
        run = true
    """)
    said = jar.run("stage", "--jobs", jobs, "a", "b").check().stderr
    assert said.count("matches keep") == said.count("matches keep typo;") == 1
