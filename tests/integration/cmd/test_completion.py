"""The completion scripts, in real shells, against what the binary itself says."""

import re

import pytest

from harness.paths import CHECKOUT
from harness.toolchains import require

CONFIG = "[stage unit]\nrun = true\n[stage lint]\nrun = true\n[stage '$(>ran)']\nrun = true\n"


def script_for(shell):
    return (CHECKOUT / f"src/completion/belljar.{shell}").read_text()


def offered_by_bash(jar, *words):
    jar.write("bash", script_for("bash"))
    script = """source ./bash; COMP_WORDS=(belljar "$@") COMP_CWORD=$#
        _belljar; printf '%s\\n' "${COMPREPLY[@]}\""""
    return jar.outside.run("bash", "-c", script, "bash", *words).out.split()


def offered_by_zsh(jar, *words):
    """The names in what the script hands to zsh's own functions."""
    jar.write("zsh", script_for("zsh"))
    script = """_describe() { print -rl -- ${(P)2} }; _arguments() { print -rl -- $@ }
        words=(belljar "$@") CURRENT=$(($# + 1)); source ./zsh"""
    specs = jar.outside.run(require("zsh"), "-fc", script, "zsh", *words).out
    return re.findall(r"^\*?([a-z-]+)", specs, re.M)


@pytest.mark.parametrize("offered", [offered_by_bash, offered_by_zsh])
def test_both_scripts_know_each_subcommand_and_its_options(user_jar, offered):
    names = offered(user_jar, "")
    overview = user_jar.run("--help").out
    assert {"run", "stage", "verify"} <= set(names)
    assert set(re.findall(r"^  ([a-z]+)  ", overview, re.M)) | {"run"} == set(names)
    for name in names:
        options = set(re.findall(r"^  (--[a-z-]+)", user_jar.run(name, "--help").out, re.M))
        assert set(offered(user_jar, name, "--")) == options


def start_bash(jar):
    jar.write("bash", script_for("bash"))
    return jar.outside.terminal("bash", "--norc", "-i"), "source ./bash"


def start_zsh(jar):
    jar.write("functions/_belljar", script_for("zsh"))
    setup = "fpath=($PWD/functions $fpath); autoload compinit; compinit -uD"
    return jar.outside.terminal(require("zsh"), "-f", "-i"), setup


@pytest.mark.parametrize("start", [start_bash, start_zsh])
def test_the_tab_key_completes(user_jar, start):
    user_jar.write("belljar.ini", CONFIG)
    user_jar.write("other.ini", "[stage elsewhere]\nrun = true\n")
    user_jar.mkdir("data")
    terminal, setup = start(user_jar)
    terminal.send(f"{setup}; show() {{ shift; echo \"<\"\"<$*>>\"; }}; echo set-$((1+1))\n")
    terminal.expect("set-2")
    for typed, completed in [
        ("sta", "stage"),
        ("stage --keep-g", "stage --keep-going"),
        ("stage --jobs 2 un", "stage --jobs 2 unit"),
        ("stage --allow a.test:80 unit li", "stage --allow a.test:80 unit lint"),
        ("shell --config other.ini el", "shell --config other.ini elsewhere"),
        ("--workspace-mode ov", "--workspace-mode overlay"),
        ("run --attempts=wa", "run --attempts=warn"),
        ("explain --read da", "explain --read data"),
        ("--env LAN", "--env LANG"),
        ("--quiet -- prlimi", "--quiet -- prlimit"),
        ("run prlimi", "run prlimit"),
        ("run cat oth", "run cat other.ini"),
        ("verify oth", "verify other.ini"),
    ]:
        terminal.send(f"belljar {typed}\t\x01show \n")
        assert terminal.expect("<<(.*)>>")[1].rstrip("/") == completed
    assert not (user_jar.workspace / "ran").exists()
