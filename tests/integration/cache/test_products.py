"""A tool that goes by times must not reuse what it built from a source that the host lacks."""

import time

import pytest

pytestmark = pytest.mark.both_seals

# What make does for a rule.
BUILD = "{ test -e out/app && ! test source -nt out/app; } || { cp source out/app; echo built; }"


@pytest.fixture(params=["overlay", "copy"])
def options(request, jar):
    jar.write("source", "old")
    jar.write("log", "old")
    jar.write(".gitignore", "log")
    return ["--cache", "out", "--workspace-mode", request.param if jar.has_mounts else "copy"]


def build(jar, options):
    return jar.sh(f"{BUILD}; cat out/app", *options).out.split()


def test_what_is_up_to_date_is_reused(jar, options):
    jar.sh(f"echo new >>log; touch new; : >>source; {BUILD}", *options).check()
    assert [build(jar, options) for _ in range(2)] == [["old"], ["old"]]


@pytest.mark.parametrize("ended", [True, False], ids=["after", "beside"])
def test_an_edit_that_a_run_has_missed_is_built(jar, options, ended):
    script = "cp source ~; echo up; read x; cp ~/source out/app; echo up; read x || :"
    run = jar.start(*options, "--", "sh", "-c", script, stdin=-1)
    assert run.readline() == "up"
    time.sleep(0.02)  # the clock of files ticks slowly
    jar.write("source", "new")
    time.sleep(0.02)
    print(file=run.stdin, flush=True)
    assert run.readline() == "up"
    if ended:
        run.finish("").check()
    assert build(jar, options) == ["built", "new"]


@pytest.mark.parametrize("undo", ["", "; sleep 0.02; printf old >source"], ids=["left", "undone"])
def test_an_edit_that_is_thrown_away_leaves_no_product(jar, options, undo):
    assert jar.sh(f"sleep 0.02; printf fix >source; {BUILD}{undo}", *options).out == "built"
    assert [build(jar, options) for _ in range(2)] == [["built", "old"], ["old"]]


def test_nor_does_one_in_a_shell_that_is_still_open(jar, options):
    shell = jar.start("shell", *options, stdin=-1)
    print(f"printf fix >source; {BUILD}", file=shell.stdin, flush=True)
    assert shell.readline() == "built"
    assert build(jar, options) == ["built", "old"]


def test_the_products_keep_their_order(jar, options):
    jar.sh("cd out; sleep 0.02; touch b; sleep 0.05; touch a", *options).check()
    jar.sh("test out/a -nt out/b", *options).check()
