"""`dir`: where the commands of a stage or of [prepare] start."""

import json

import pytest


@pytest.mark.both_seals
def test_commands_start_there_and_other_paths_start_at_the_file(jar):
    jar.write("my app/run", '#!/bin/sh\ncat here ../top >made; echo "${PWD##*/}"', 0o755)
    jar.write("my app/here", "1")
    jar.write("top", "2")
    jar.write("belljar.ini", "[stage a]\nDir = my app  # note\nrun = ./run\nkeep = 'my app/made'")
    assert jar.run("stage", "a", cwd=jar.mkdir("other")).out == "my app"
    assert (jar.workspace / "my app/made").read_text() == "12"
    assert jar.run("shell", "a", "--", "cat", "here").out == "1"
    assert json.loads(jar.run("explain", "--json", "a").out)["cwd"].endswith("/my app")


def test_each_prepare_starts_in_its_own(user_jar):
    user_jar.write("belljar.ini", """
        [prepare a]
        dir = a
        run = mkdir ../b; echo $PWD
        [prepare b]
        dir = b/
        run = pwd
        [prepare]
        run = pwd
        [stage a]
        run = true
        [stage b]
        run = true
    """)
    folders = [user_jar.mkdir("a"), user_jar.workspace / "b", user_jar.workspace]
    assert user_jar.run("prepare").out.split() == list(map(str, folders))


def test_advice_and_trials_fit_a_stage_with_a_dir(user_jar):
    user_jar.write("a/.env", "A=1")
    user_jar.write("belljar.ini", "[stage a]\ndir = a\nrun = cat .env")
    assert "--read a/.env" in user_jar.run("stage", "a").check(1).stderr
    result = user_jar.run("why", "a").check()
    assert "read = a/.env" in result.stdout + result.stderr


@pytest.mark.parametrize("lines, message", [
    ("dir = missing", "belljar.ini:3: dir missing: cannot start in"),
    ("dir = belljar.ini", "Not a directory"), ("dir = ..", "outside the workspace"),
    ("dir = a\\b", "backslash"), ("dir = a\ndir = b", "another value at belljar.ini:3"),
    ("[sandbox]\ndir = a", "no meaning in [sandbox]"), ("  dir=a", "a key stands among"),
])
def test_a_bad_one_is_refused(user_jar, lines, message):
    user_jar.write("belljar.ini", f"[stage a]\nrun = echo ran\n{lines}")
    result = user_jar.run("stage", "a").check(125)
    assert message in result.stderr and not result.stdout


def test_a_script_may_still_have_variables_named_like_the_newer_keys(user_jar):
    user_jar.write("belljar.ini", """
        [stage a]
        env = A=1
            cache=2
        run = true
            dir=3
            echo $A $cache $dir
    """)
    assert user_jar.run("stage", "a").out == "1 2 3"
