"""The command works in a copy at another path, and finds its way there as it does outside."""

import os

import pytest

from harness.toolchains import put_on_path
from harness.trees import GIT, commit_all, snapshot

pytestmark = pytest.mark.filter_only

FINDER = """
    import importlib.util, sys
    MAPPING = {{"mine": "{top}/src/mine.py"}}
    class Finder:
        def find_spec(name, path=None, target=None):
            if name in MAPPING:
                return importlib.util.spec_from_file_location(name, MAPPING[name])
    def install():
        sys.meta_path.append(Finder)
"""
EDIT = "echo 'print(\"new\")' > src/mine.py"


def make_virtualenv(jar, place):
    """Returns its folder of packages."""
    jar.outside.run("/usr/bin/python3", "-m", "venv", "--without-pip", place).check()
    return next((jar.workspace / place).resolve().glob("lib/*/site-packages"))


def test_arguments_and_variables_that_name_the_workspace_lead_to_the_copy(jar):
    path = jar.write("f", "old")
    script = 'echo new > f; cat "$1" "${2#*=}" "$FILE" "${LIST#*:}"'
    options = ["--env", f"FILE={path}", "--env", f"LIST=/usr:{path}"]
    result = jar.run(*options, "--", "sh", "-c", script, "sh", path, f"--file={path}")
    assert result.out.split() == ["new"] * 4


def test_an_absolute_link_leads_to_the_copy_and_is_no_change(jar):
    jar.symlink("link", jar.write("d/f", "old"))
    jar.symlink("system", "/etc/passwd")
    assert jar.sh("echo new > link; cat d/f; readlink system").out == "new\n/etc/passwd"
    before = snapshot(jar.workspace)
    for options in ["--fail-on", "dirty"], ["--keep", "*"], ["--write", ".", "--hide", "d/f"]:
        assert jar.sh("true", *options).check().stderr == ""
    assert snapshot(jar.workspace) == before


def test_a_virtualenv_in_the_workspace_is_the_copys(jar):
    site = make_virtualenv(jar, ".venv")
    jar.write(site / "mine.py", "print('old')")
    jar.write(".venv/bin/tool", f"#!{jar.workspace}/.venv/bin/python\nimport mine", 0o755)
    script = f"""echo 'print("new")' > {site.relative_to(jar.workspace)}/mine.py
        .venv/bin/tool; . .venv/bin/activate; tool; test "$VIRTUAL_ENV" = "$PWD/.venv" """
    assert jar.sh(script).out == "new\nnew"
    before = snapshot(jar.workspace)
    assert jar.sh("true", "--fail-on", "dirty", "--keep", ".venv").check().stderr == ""
    assert snapshot(jar.workspace) == before


@pytest.mark.parametrize("place", [".venv", "../home/envs/project"])
@pytest.mark.parametrize("kind", ["path file", "finder"])
def test_an_editable_install_imports_from_the_copy(jar, place, kind):
    site = make_virtualenv(jar, place)
    jar.write("src/mine.py", "print('old')")
    if kind == "finder":
        jar.write(site / "__editable___mine_finder.py", FINDER.format(top=jar.workspace))
        line = "import __editable___mine_finder; __editable___mine_finder.install()"
    else:
        line = jar.workspace / "src"
    jar.write(site / "__editable__.mine.pth", f"{line}\n")
    put_on_path(jar, site.parents[2] / "bin")
    assert jar.outside.sh("python -Bc 'import mine'").out == "old"
    assert jar.sh(f"{EDIT}; python -c 'import mine'").out == "new"


def test_node_modules_lead_to_the_copy(jar):
    package = jar.write("packages/mine/run", "#!/bin/sh\necho old\n", 0o755).parent
    jar.symlink("node_modules/mine", package)
    jar.symlink("node_modules/.bin/linked", "../mine/run")
    jar.write("node_modules/.bin/shim", f'#!/bin/sh\nexec "{package}/run"\n', 0o755)
    put_on_path(jar, jar.workspace / "node_modules/.bin")
    assert jar.sh("sed -i s/old/new/ packages/mine/run; linked; shim").out == "new\nnew"


def test_gradle_is_told_the_home_that_passwd_does_not_name(jar):
    jar.write("build.gradle")
    jar.sh('test "$GRADLE_USER_HOME" = ~/.gradle && test -e ~/.gradle/init.gradle').check()


@pytest.mark.parametrize("setting", ["--keep", "--write"])
def test_what_is_carried_out_names_the_real_workspace(jar, setting):
    script = """mkdir -p out; echo "<file>$PWD/a.py</file> ~$HOME" > out/report
        chmod 444 out/report; touch -d @1 out/report; printf 'a\\0b' > out/binary"""
    jar.sh(script, setting, "out").check()
    report = jar.workspace / "out/report"
    assert report.read_text() == f"<file>{jar.workspace}/a.py</file> ~{jar.home}\n"
    assert (report.stat().st_mode & 0o777, report.stat().st_mtime) == (0o444, 1)
    assert (jar.workspace / "out/binary").read_bytes() == b"a\0b"


def test_a_virtualenv_and_a_link_that_one_run_writes_serve_outside_and_the_next_run(jar):
    script = "/usr/bin/python3 -m venv --without-pip out/venv && ln -s $PWD/out/venv out/link"
    jar.sh(script, "--write", "out").check()
    assert os.readlink(jar.workspace / "out/link") == f"{jar.workspace}/out/venv"
    check = '. out/link/bin/activate; test "$VIRTUAL_ENV" = "$PWD/out/venv"'
    jar.outside.sh(check).check()
    jar.sh(check).check()
    jar.sh(check, "--write", "out").check()


def test_a_write_path_goes_along_with_the_folder_above_it(jar):
    jar.write("a/out/old", "old")
    jar.sh("mv a b; echo new > b/out/new", "--write", "a/out").check()
    assert sorted(snapshot(jar.workspace)) == ["a", "a/out", "a/out/new", "a/out/old"]


def test_a_write_path_that_is_deleted_and_made_again_is_written_back(jar):
    jar.write("out/old")
    jar.sh("rm -r out; mkdir new; touch new/f; mv new out", "--write", "out").check()
    assert os.listdir(jar.workspace / "out") == ["f"]


@pytest.mark.parametrize("script", [
    "mv out earlier; mkdir out; echo new > out/f", "rm -r out; echo new > out",
])
def test_nothing_is_lost_where_a_write_path_gives_way_to_another(jar, script):
    jar.write("out/old", "old")
    before = snapshot(jar.workspace)
    message = jar.sh(script, "--write", "out").check(125).stderr
    assert snapshot(jar.workspace) == before
    jar.sh("true").check()
    [kept] = jar.temp.iterdir()
    assert str(kept) in message and b"new\n" in [entry[4] for entry in snapshot(kept).values()]


def test_a_file_in_the_home_that_the_command_replaces_is_not_lost(jar):
    log = jar.write(jar.home / "log", "old\n")
    message = jar.sh("sed -i s/old/new/ ~/log", "--write", log).check(125).stderr
    [kept] = jar.temp.iterdir()
    assert str(kept) in message and (kept / log.relative_to("/")).read_text() == "new\n"


def test_git_takes_no_protected_file_for_a_change(jar):
    jar.write("belljar.ini", "# original\n")
    jar.write("tools/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    jar.write("data", "shown")
    commit_all(jar)
    jar.outside.sh("git config core.hooksPath tools/hooks").check()
    script = f"echo 1 > new; git add -A; {GIT} commit -qm more"
    assert jar.sh(script, "--write", ".", "--read", "data").check().stderr == ""
    assert jar.outside.sh("git show --format= --name-only; git status -s").out == "new"


@pytest.mark.parametrize("script, name", [
    ("echo x >> belljar.ini", "belljar.ini"),
    ("sed -i s/old/new/ shown", "shown"),
    ("echo x > new; mv -f new hidden", "hidden"),
    ("touch .git/hooks/a .git/hooks/b", ".git/hooks"),
])
def test_a_write_to_a_protected_file_of_the_copy_is_thrown_away_and_named(jar, script, name):
    for each in "belljar.ini", "shown", "hidden":
        jar.write(each, "# old\n")
    commit_all(jar)
    before = snapshot(jar.workspace)
    result = jar.sh(script, "--write", ".", "--read", "shown", "--hide", "hidden").check()
    [line] = result.stderr.splitlines()
    assert f"wrote to {jar.workspace / name} was thrown away" in line
    assert snapshot(jar.workspace) == before
