"""A list that is written in another format's way works, or the message names line and cause."""

import json
import re
import shlex

import pytest

pytestmark = pytest.mark.sanitized


@pytest.fixture
def project(user_jar):
    for name in ".env", "a", "b", "conf/key", "my notes.txt", "test/t":
        user_jar.write(name, "made up")
    return user_jar


def with_file(jar, text, script="true"):
    jar.write("belljar.ini", f"[sandbox]\n{text}\n".encode())
    return jar.sh(script)


def names(jar):
    return {path.name for path in jar.workspace.iterdir()} - {"belljar.ini"}


@pytest.mark.parametrize("key", ["hide", "keep", "write", "read"])
@pytest.mark.parametrize("value, cause", [
    ("a,b", "comma"),
    ("x,y", "comma"),
    ("./a,./b", "comma"),
    ("'a','b'", "comma"),
    ("{a,b}", "braces"),
    ("r.{xml,json}", "braces"),
    ('[".env"]', "brackets"),
    ("[ .env ]", "brackets"),
    ("- .env", "dashes"),
    (".env; note", "comment"),
    (".env# note", "comment"),
    ("a;b", "parts no list"),
    (r"conf\key", "backslash"),
    (r"'conf\key'", "backslash"),
    (r"conf\\key", "backslash"),
    (r".\.env", "backslash"),
    ("/.env", "leading /"),
    ("/conf/key", "leading /"),
    ('"a b"', "several"),
    ('"a, b"', "several"),
    ('".env .env.local"', "several"),
    ("my notes.txt", "quotes"),
    ("~somebody/x", "your own home"),
    ("a hide: .env", "key"),
    ("a hide=.env", "key"),
])
def test_a_slip_in_a_path_names_its_line_and_cause(project, key, value, cause):
    before = names(project)
    result = with_file(project, f"{key} = {value}", "echo ran").check(125)
    assert result.stdout == "" and names(project) == before
    assert f"belljar.ini:2: {key}" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("text, cause", [
    ('hide = "a missing"', "several"),
    ('hide = "./a ./missing"', "several"),
    ("hide = a:b", "punctuation"),
    ("hide = `.env`", "punctuation"),
    ("hide = .[e]nv", "wildcard"),
    ('keep = "*.xml *.log"', "several"),
    (r"keep = out\*.xml", "backslash"),
    (r"write = out\bin", "backslash"),
    ("write = build-*", "wildcard"),
    ("env = A,B", "comma"),
    ('env = ["A"]', "brackets"),
    ("env = A; note", "comment"),
    ("env = A=1; note", "comment"),
    ("env = A: 1", "key"),
    ("fail-on = dirty,leak", "comma"),
    ('ignore = ["a.test"]', "brackets"),
    ("forward = 5432; note", "comment"),
    (r"env = DIR=out\bin", "backslash"),
    ("env =\n  A\n  hide=.env", "key"),
    ("env = A\n  hide:.env", "key"),
    ("keep = a\n  hdie: .env", "key"),
])
def test_typos_of_one_key(project, text, cause):
    stderr = with_file(project, text).check(125).stderr
    assert f"belljar.ini:{len(text.splitlines()) + 1}: " in stderr and cause in stderr


@pytest.mark.parametrize("above", ["env = A", "env =\n  A", "keep = a\n  b", "timeout = 1m"])
@pytest.mark.parametrize("key", ["hide: b", "hide = b", "Hide :b", "hide:\n    b"])
def test_a_key_indented_under_another_is_a_key(project, above, key):
    assert with_file(project, f"{above}\n  {key}", "cat a b").out == "made up"


@pytest.mark.parametrize("option, value, cause", [
    ("--hide", "a,b", "comma"),
    ("--hide", "./a,b", "comma"),
    ("--hide", "a b", "several"),
    ("--hide", "/.env", "leading /"),
    ("--hide", '[".env"]', "brackets"),
    ("--hide", "$HOME/x", "variable"),
    ("--hide", r"conf\key", "backslash"),
    ("--keep", "x.xml,y.xml", "comma"),
    ("--write", r"out\bin", "backslash"),
    ("--write", "x;y", "parts no list"),
    ("--env", "A,B", "comma"),
])
def test_the_same_typos_in_options(project, option, value, cause):
    stderr = project.sh("true", option, value).check(125).stderr
    assert option in stderr and cause in stderr


ODD_NAMES = ["a,b", "[x]", ".env;", "x#y", "a b", r"conf\key", "hide:", "-"]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_file_that_has_such_a_name_is_hidden(jar, name):
    jar.write(name, "made up")
    script = f"cat {shlex.quote('./' + name)}"
    assert jar.sh(script).out == "made up"
    assert jar.sh(script, f"--hide={name}").out == ""
    assert with_file(jar, f"hide = '{name}'", script).out == ""
    assert with_file(jar, "hide = " + re.sub(r"([ \\])", r"\\\1", name), script).out == ""


@pytest.mark.parametrize("name", ["x,y", "a b", "x;y"])
@pytest.mark.parametrize("key", ["hide", "keep", "write"])
def test_the_spelling_that_the_message_offers_is_accepted(project, key, name):
    stderr = project.sh("true", f"--{key}", name).check(125).stderr
    offered = re.search("its name, write (.*)", stderr)[1]
    script = f"mkdir -p '{name}'; touch '{name}/f'"
    project.run("explain", f"--{key}", *shlex.split(offered)).check()
    with_file(project, f"{key} = {offered}", script).check()
    assert (project.workspace / name / "f").exists() == (key != "hide")


@pytest.mark.parametrize("text", [
    'hide = missing "test data" /etc/missing app/[id] ~/.missing',
    r"keep = \*.xml *.[ch] [Rr]eport[0-9] 'x,y' 'test results' my\ report.xml",
    'write = "test output" "x;y" src/C#/bin build#2',
    "env = A=1,2 'LUA_PATH=?.lua;;' CLASSPATH=a;b LIST=[1] 'DIR=a\\b' timeout=5",
])
def test_what_is_only_absent_or_unusual_stays_legal(project, text):
    with_file(project, text).check()


def test_a_new_file_in_a_folder_with_an_odd_name_is_no_slip(project):
    folder = project.mkdir("v1.2 a,b")
    project.sh("cd v1*; touch x.xml", "--keep", folder / "x.xml").check()
    project.sh("cd v1*; touch y.xml", "--keep", "v1.2 a,b/y.xml").check()
    assert sorted(path.name for path in folder.iterdir()) == ["x.xml", "y.xml"]


def test_a_keep_of_two_new_files_in_one_word_is_an_error_after_the_run(project):
    stderr = with_file(project, 'keep = "x y"', "mkdir x; touch x/f y").check(125).stderr
    assert "belljar.ini:2: keep 'x y'" in stderr and "one name" in stderr
    with_file(project, 'keep = "x y"', "touch x").check()
    with_file(project, 'keep = "x y"', "touch x y 'x y'").check()


def test_explain_marks_a_read_that_may_be_absent(project):
    absent = json.loads(project.run("explain", "--json", "--read", ".env.local").out)["absent"]
    assert absent == [f"read {project.workspace / '.env.local'}"]


def test_explain_marks_the_paths_that_are_absent(project):
    project.write("belljar.ini", "[sandbox]\nhide = .env .evn\nwrite = conf out\nkeep = c* *.xml\n")
    absent = [f"{key} {project.workspace / name}"
              for key, name in [("write", "out"), ("hide", ".evn"), ("keep", "*.xml")]]
    assert json.loads(project.run("explain", "--json").out)["absent"] == absent
    assert "\n  ".join(["absent", *absent]) in project.run("explain").out
