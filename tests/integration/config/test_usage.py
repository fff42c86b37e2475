"""Mistakes on the command line, and `belljar explain`."""

import json
import re

import pytest

from harness.toolchains import put_on_path
from harness.trees import snapshot

pytestmark = pytest.mark.sanitized


def refused(jar, *options, **how):
    """What belljar says when it must not start the command."""
    result = jar.run(*options, "--", "echo", "ran", **how).check(125)
    assert result.stdout == ""
    assert re.fullmatch(r"(belljar: .*\n)+", result.stderr)
    return result.stderr


def test_help_and_version_go_to_standard_output(user_jar):
    assert re.fullmatch(r"belljar \d+\.\d+\.\d+", user_jar.run("--version").out)
    assert "--workspace-mode" in user_jar.run("--help").out
    assert "--json" in user_jar.run("explain", "--help").out


@pytest.mark.parametrize("args", [[], ["--"], ["run"], ["--timeout"], ["--read", "/usr"]])
def test_a_missing_command_or_value_is_a_usage_error(user_jar, args):
    result = user_jar.run(*args).check(125)
    assert result.stderr.startswith("belljar: ")
    assert result.stdout == ""


@pytest.mark.parametrize("typo, meant", [
    ("--timout", "--timeout"), ("--wirte=x", "--write"), ("--keepfd", "--keep-fd"),
    ("--time", "--timeout"), ("--workspace_mode", "--workspace-mode"), ("-quiet", "--quiet"),
    ("--workspace-mode=ovelray", "overlay"), ("explian", "explain"),
])
def test_a_slip_suggests_the_nearest_word(user_jar, typo, meant):
    assert re.search(rf"{meant}\b", refused(user_jar, typo))


def test_a_command_without_the_dashes_is_shown_with_them(user_jar):
    assert "-- pytest" in user_jar.run("pytest", "-q").check(125).stderr


@pytest.mark.parametrize("args, output", [
    ("--config s.ini stage node", "staged"),
    ("--quiet --config=s.ini --jobs 2 stage node", "staged"),
    ("--list --config s.ini stage", "node"), ("--config s.ini stage node -- run", "staged run"),
    ("--env stage run echo stage", "stage"), ("--config stage -- echo ran", "ran"),
    ("--quiet echo stage", "stage"), ("--quiet -- stage", "program"),
])
def test_options_may_stand_before_the_subcommand(user_jar, args, output):
    user_jar.write("s.ini", "[stage node]\nrun = echo staged\n")
    user_jar.write("stage")
    put_on_path(user_jar, user_jar.write("bin/stage", "#!/bin/sh\necho program", 0o755).parent)
    assert user_jar.run(*args.split()).out == output


def test_an_option_before_a_subcommand_is_judged_by_that_subcommand(user_jar):
    assert "`belljar init` takes no --quiet" in user_jar.run("--quiet", "init").check(125).stderr


@pytest.mark.parametrize("option, value", [
    ("--timeout", "soon"), ("--timeout", "-1"), ("--timeout", "0"), ("--timeout", "9" * 30),
    ("--tmpfs-size", "big"), ("--tmpfs-size", "1"), ("--tmpfs-size", "1G,mode=0"),
    ("--keep-fd", "nine"), ("--keep-fd", "77"), ("--keep-fd", "9" * 30),
    ("--io-uring", "maybe"), ("--fail-on", "all"), ("--env", "=x"), ("--env", "A*B"),
    ("--read", "missing"), ("--read", "loop"), ("--read", "x" * 5000), ("--read", "file/below"),
    ("--write", "file/below"), ("--write", "/"), ("--hide", "."), ("--keep", "../*"),
    ("--workspace", "missing"), ("--workspace", "file"),
    ("--record", "file/r.json"), ("--record", "."),
], ids=lambda value: value[:16])
def test_a_bad_value_is_named_with_a_remedy(jar, option, value):
    jar.write("file")
    jar.symlink("loop", "loop")
    before = snapshot(jar.workspace)
    message = refused(jar, option, value)
    assert option in message
    assert len(message.splitlines()) >= 2
    assert snapshot(jar.workspace) == before


@pytest.mark.both_seals
def test_a_path_beyond_the_callers_rights_is_refused(user_jar):
    closed = user_jar.write(user_jar.elsewhere / "closed/f").parent
    closed.chmod(0)
    assert "Permission denied" in refused(user_jar, "--read", closed / "f")
    assert "Permission denied" in refused(user_jar, "--write", closed / "new")
    closed.chmod(0o700)


@pytest.mark.both_seals
def test_a_deleted_current_folder_is_refused(jar):
    prefix = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh"]
    assert "current folder" in refused(jar, cwd=jar.mkdir("gone"), prefix=prefix)


def test_a_message_cannot_steer_the_terminal(user_jar):
    for options in [["--read", "\x1b[2J\nx"], ["--\x1b[2J"]]:
        assert "\x1b" not in refused(user_jar, *options)


@pytest.mark.both_seals
def test_explain_shows_mounts_and_variable_names_and_runs_nothing(jar):
    jar.write(jar.elsewhere / "data")
    options = ["--env", "TOKEN", "--read", jar.elsewhere, "--write", "out"]
    for form in [[], ["--json"]]:
        text = jar.run("explain", *form, *options, env={"TOKEN": "made-up"}).out
        for word in ["TOKEN", "/usr", str(jar.elsewhere), f"{jar.workspace}/out", str(jar.home)]:
            assert word in text
        assert "made-up" not in text
    assert json.loads(text)
    assert snapshot(jar.workspace) == {}


def test_explain_lists_every_mount_and_variable_of_a_run(jar):
    words = set(jar.run("explain").out.split())
    mounts = jar.sh("findmnt -rno TARGET").out.split()
    names = jar.run("--", "env").out.splitlines()
    assert {path for path in mounts if path.count("/") == 1} - {"/"} <= words
    assert {name.split("=")[0] for name in names} <= words
