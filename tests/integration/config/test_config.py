"""belljar.ini: which file is read, whether it is believed, and what its lines mean."""

import os
import re

import pytest

from harness.paths import CHECKOUT

pytestmark = pytest.mark.sanitized

STRANGER = 4343
MARKED = "[sandbox]\nenv = MARK=set\n"


def mark(jar, *options, **how):
    return jar.sh("echo ${MARK-unset}", *options, **how)


def stage(jar, run, *args):
    jar.write("belljar.ini", f"[stage s]\nrun = {run}\n".encode())
    return jar.run("stage", "--quiet", "s", *args)


@pytest.mark.parametrize("name", ["belljar.ini", ".belljar.ini"])
def test_run_obeys_the_sandbox_section_from_a_subfolder(jar, name):
    jar.write(name, MARKED)
    jar.mkdir("a/b")
    assert mark(jar, cwd="a/b").out == "set"
    assert mark(jar, "--no-config", cwd="a/b").out == "unset"
    assert mark(jar, "--env", "MARK=option").out == "option"


def test_the_search_ends_at_the_top_of_the_project(user_jar):
    user_jar.write("belljar.ini", MARKED)
    user_jar.mkdir("inner/sub")
    assert mark(user_jar, cwd="inner/sub").out == "set"
    user_jar.outside.run("git", "init", "-q", "inner").check()
    assert mark(user_jar, cwd="inner/sub").out == "unset"


def test_the_search_does_not_climb_into_the_home(user_jar):
    user_jar.write(user_jar.home / "belljar.ini", MARKED)
    assert mark(user_jar, cwd=user_jar.mkdir(user_jar.home / "project")).out == "unset"


def test_two_files_in_one_folder_are_refused(user_jar):
    user_jar.write("belljar.ini", MARKED)
    user_jar.write(".belljar.ini", "")
    assert "--config" in mark(user_jar).check(125).stderr
    assert mark(user_jar, "--config", "belljar.ini").out == "set"


def test_paths_start_at_the_file_and_the_home(jar):
    jar.write(jar.home / "my data/f", "from the home")
    jar.write("belljar.ini", """
        [stage s]
        read = "~/my data"
        write = 'out put'
        run = cp ~/"my data/f" "out put"
    """)
    jar.run("stage", "s", cwd=jar.mkdir("sub")).check()
    assert (jar.workspace / "out put/f").read_text() == "from the home"


@pytest.mark.parametrize("planted", ["file", "link"])
def test_a_file_that_another_user_planted_is_refused(root_jar, planted):
    jar = root_jar
    shared = jar.mkdir("shared")
    shared.chmod(0o1777)
    path = shared / "belljar.ini"
    if planted == "file":
        jar.write(path, MARKED)
    else:
        jar.symlink(path, jar.write(jar.elsewhere / "roots.ini", MARKED))
    project = jar.mkdir("shared/project")
    assert mark(jar, cwd=project).out == "set"
    os.lchown(path, STRANGER, STRANGER)
    for cwd in project, shared:
        result = mark(jar, cwd=cwd).check(125)
        assert "another user" in result.stderr and f"--config {path}" in result.stderr
    shared.chmod(0o777)  # else fs.protected_symlinks may refuse the link to root too
    assert mark(jar, "--config", path, cwd=project).out == "set"


def test_root_obeys_the_file_of_a_checkout_that_another_user_owns(root_jar):
    root_jar.write("belljar.ini", MARKED)
    root_jar.own(".", STRANGER)
    assert mark(root_jar).out == "set"


def test_a_file_that_anybody_can_edit_is_refused_unless_the_whole_checkout_is_so(user_jar):
    user_jar.write("belljar.ini", MARKED, 0o666)
    assert "chmod" in mark(user_jar).check(125).stderr
    user_jar.workspace.chmod(0o777)
    assert mark(user_jar).out == "set"


def test_a_fifo_in_its_place_does_not_hang(user_jar):
    os.mkfifo(user_jar.workspace / "belljar.ini")
    assert "not a regular file" in mark(user_jar).check(125).stderr


def test_a_file_past_the_limit_is_refused(user_jar):
    path = user_jar.write("belljar.ini", MARKED.ljust(1 << 20, "#"))
    assert mark(user_jar).out == "set"
    os.truncate(path, 1 << 40)
    assert "1 MiB" in mark(user_jar).check(125).stderr
    assert "1 MiB" in mark(user_jar, "--config", "/dev/zero").check(125).stderr


def test_the_file_may_come_through_a_pipe(user_jar):
    result = user_jar.run("stage", "--config", "/dev/stdin", "s", input="[stage s]\nrun = pwd")
    assert result.out == str(user_jar.workspace)


def test_a_fault_anywhere_stops_everything_before_it_runs(user_jar):
    user_jar.write("belljar.ini", "[stage a]\nrun = echo ran\n[stage b]\nrun = true\ntimout = 1m\n")
    for args in ["stage", "a"], ["prepare"], ["shell"], ["--", "echo", "ran"]:
        result = user_jar.run(*args).check(125)
        assert result.stdout == ""
        assert "belljar.ini:5" in result.stderr and "'timeout'" in result.stderr


def test_the_manual_names_every_key_and_its_examples_are_valid(user_jar):
    page = (CHECKOUT / "man/belljar.ini.5.scd").read_text()
    user_jar.write("belljar.ini", "[sandbox]\nsomething-else-entirely = 1")
    keys = re.search("the keys are: (.*)", mark(user_jar).stderr)[1].split(", ")
    assert len(keys) > 2 and [key for key in keys if f"*{key}*" not in page] == []
    examples = re.findall(r"```\n(\[.*?)```", page, re.S)
    assert examples
    for text in *examples, (CHECKOUT / ".belljar.ini").read_text():
        user_jar.write("belljar.ini", text)
        assert user_jar.run("stage", "--list").out


@pytest.mark.parametrize("run, output, status", [
    ("echo a; echo b # c", "a b", 0),
    ("true; echo 'a ; b # c'", "a ; b # c", 0),
    ("echo a\nrun = exit 3\nrun = echo b", "a", 3),
    ("x=1; exit 0\nrun = echo ${x-fresh}", "fresh", 0),
    ("touch /tmp/f\nrun = ls /tmp/f", "/tmp/f", 0),
    ("echo a \\\n  b", "a b", 0),
    ("echo a\n  -b # c\n  | tr a x\n  && echo d", "x -b d", 0),
    ("\n  cd /usr\n  pwd", "/usr", 0),
    ("\n  echo a # it's\n  false && true\n  echo b", "a", 1),
    ("\n  echo a >&2 &\n  wait\n  (exit 4)\n  echo b", "", 4),
    ("\n  for i in 1 2\n  do\n    echo $i done\n  done\n  exit 5", "1 done 2 done", 5),
    ("\n  if false; then\n    echo a\n  else\n    echo fi\n  fi\n  false\n  echo b", "fi", 1),
    ("\n  case a in\n    a) echo a;;\n  esac\n  false\n  echo b", "a", 1),
    ("\n  f() {\n    echo a\n  }\n  f |\n  tr a b\n  false\n  f", "b", 1),
    ("\n  echo 'a\n  -b'\n  false\n  echo c", "a -b", 1),
    ("cat <<'END'\n  # it's\n  - if\n  END\n  false\n  echo b", "# it's - if", 1),
    ("echo $(echo a) for all\n  false\n  echo b", "a for all", 1),
    ("for i in 1; do\n  echo $(echo a) done\n  done\n  false\n  echo b", "a done", 1),
    ("""echo "$(echo a | sed 's/"//g')"\n  false\n  echo "it's" """, "a", 1),
    ("""echo "$(case a in a) echo "it's";; esac) if"\n  false\n  echo b""", "it's if", 1),
    ("n=2\n  echo $((1 << n)) $(( (1) << (n) ))\n  false\n  echo b", "4 4", 1),
    ("echo $(echo a)#'\n  b'\n  false\n  echo c", "a# b", 1),
    ("echo ${x:-a; if}\n  false\n  echo b", "a; if", 1),
    ("x=$(\n  # it's\n  echo a\n  )\n  echo $x\n  false\n  echo b", "a", 1),
    ("echo a\n  cat <<END\n  EOF\n  false", "", 125),
    ("echo a\n  if true; then\n  false", "", 125),
    ("case a in\n  a)\n    echo a\n    ;;\n  ;; it's b\n  b) ;;\n  esac\n  false", "a", 1),
    ("cat <<END\n  ; a\n  END\n  ; it's over\n  false\n  echo b", "; a", 1),
    ("\n  echo '\n  #a\n  ;b'\n  # it's over\n  false\n  echo c", "#a ;b", 1),
    ("A=1 printenv A", "1", 0),
    ("ls -d / 2>&1", "/", 0),
    ("no-such-program", "", 127),
])
def test_run_lines_belong_to_the_shell_and_stop_at_the_first_failure(user_jar, run, output, status):
    assert stage(user_jar, run).check(status).stdout.split() == output.split()


@pytest.mark.parametrize("run, output", [
    ("printf '<%s>'", "<a b><$x><>"),
    ("printf '<%s>' # comment", "<a b><$x><>"),
    ("printf '<%s>' $(echo c)", "<c><a b><$x><>"),
    ("printf '<%s>' \"$(echo c)\"", "<c><a b><$x><>"),
    ("printf '<%s>' 2>&1;", "<a b><$x><>"),
    ("printf $#\nrun = printf 1\nrun = printf '<%s>'", "01<a b><$x><>"),
    ("\n  printf 1\n  printf '<%s>'", "1<a b><$x><>"),
    ("printf '<%s>' \"$@\" | tr a z", "<z b><$x><>"),
    ("printf '$1<%s>'", "$1<a b>$1<$x>$1<>"),
])
def test_arguments_reach_the_last_line_unchanged(user_jar, run, output):
    assert stage(user_jar, run, "--", "a b", "$x", "").out == output


def test_a_plain_line_shows_its_program_as_the_command_line_would(jar):
    program = jar.write(jar.elsewhere / "tool", 'echo "$@"', 0o755)
    assert stage(jar, f"{program}  a=1", "--", "b c").out == "a=1 b c"


def test_arguments_that_fit_nowhere_are_refused(user_jar):
    result = stage(user_jar, "for i in 1; do echo ran; done", "--", "x").check(125)
    assert result.stdout == "" and '"$@"' in result.stderr
