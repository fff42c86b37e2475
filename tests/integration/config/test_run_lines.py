"""The lines of `run` mean what they mean to `sh -e`, or the message names the line."""

import shutil
import signal
import textwrap

import pytest

pytestmark = pytest.mark.sanitized


def write_run(jar, script, section="stage s", indent="    ", newline="\n"):
    """The script starts on line 3 of the file."""
    body = textwrap.indent(script, indent)
    jar.write("belljar.ini", f"[{section}]\nrun =\n{body}\n".replace("\n", newline).encode())


def stage(jar, script, *args, **how):
    write_run(jar, script)
    return jar.run("stage", "--quiet", "s", *args, **how)


@pytest.fixture(params=["sh", "bash"])
def shell_jar(request, user_jar, lab):
    """On many hosts /bin/sh is bash."""
    if request.param == "bash":
        lab.bind(shutil.which("bash"), "/bin/sh")
    return user_jar


@pytest.mark.parametrize("section", ["stage s", "prepare"])
@pytest.mark.parametrize("run", [
    "false ; echo on",
    "for i in 1 2; do test $i = 2; done",
    "if true; then false; echo on; fi",
    "false; true\nrun = echo on",
    "true\nrun = false; echo on",
    "false && true\n  echo on",
    "\n  ! true\n  # a comment\n\n  echo on",
    "\n  f() {\n    false\n    echo on\n  }\n  f",
    "\n  cat <<E >/dev/null && false && true\n  text\n  E\n  echo on",
    "\n  false &&\n    true\n  echo on",
    "\n  false\n    && true\n  echo on",
])
def test_a_failure_stops_the_lines(jar, section, run):
    jar.write("belljar.ini", f"[{section}]\nrun = {run}\n".encode())
    assert jar.run(*section.split()).check(1).stdout == ""


SCRIPTS = {
    "case arms": """\
for word in -a --all done esac -z; do
    case $word in
    -a) echo short ;;
    --all | -A)
        echo long
        ;;
    done) echo keyword;;
    (esac) echo other ;;
    -*) echo rest
    esac
done""",
    "two here-documents": "cat <<A; cat <<'B'\n-a $((1 + 1))\nA\n| b $x\nB\necho c",
    "here-documents in a pipe": "true && cat <<A | cat - /dev/fd/3 3<<B\na\nA\nb\nB\necho c",
    "odd delimiters": "cat <<'THE END'\nTHE\nTHE END\ncat <<1\n- a\n1\ncat <<\\.\n; b\n.",
    "quoted here-document": "cat <<'E'\n\na  \n\n\n  # b \\\n; c\n\u00a0d\u00a0e\nf\\ \n\nE",
    "keys in a here-document": "cat <<E\n[stage x]\nrun = a\ntimeout=1s\nhide: b\nE",
    "a delimiter as text": "cat <<E\n  E\nstill text\nE",
    "tabs": "cat <<-E\n\ta\n\tE\necho b",
    "here-document in a substitution": 'x="$(cat <<E\n\n-a\nE\n)"\necho "$x"',
    "single quotes": "printf %s 'a \n\n-b\\\n# c\n;d\ntimeout = 1\n'",
    "double quotes": 'true && printf %s "a\n\n&& b \\\nc"\necho d',
    "backquotes": "x=`echo a\necho b`\necho $x",
    "a comment's backslash": "echo 'a\nb' # c \\\necho d",
    "variables with a key's name": "timeout=5\nenv=prod\necho $timeout\nenv=$env printenv env",
    "a variable for a trap": "trap 'echo $keep' EXIT\nkeep=1",
    "set +e": "set +e\nfalse && true\necho $?\nfalse\necho $?",
    "tested failures": "false || echo a\nif false && true; then :; fi\nwhile false; do :; done",
    "keywords as words": "echo if case {\necho ${x:-'}'} done\necho $(( (1) << 2 ))",
    "a subshell in case": "case a in\na) (echo a\necho b) ;;\nesac",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_runs_as_written(shell_jar, script):
    expected = shell_jar.outside.run("/bin/sh", "-ec", script).check().stdout
    assert expected and stage(shell_jar, script).check().stdout == expected


@pytest.mark.parametrize("indent, newline", [("\t", "\n"), ("  ", "\r\n"), ("\u00a0" * 2, "\n")])
def test_the_files_own_layout_is_no_part_of_the_text(user_jar, indent, newline):
    write_run(user_jar, "cat <<E\na\n\n b\nE\necho\u00a0c \\ \nd", indent=indent, newline=newline)
    assert user_jar.run("stage", "s").out == "a\n\n b\nc d"


@pytest.mark.parametrize("script, output", [
    ("if true; then\n  cat <<E\n  a\n  E\nfi\ncat <<E\nb\nE", "  a\nb\n"),
    ("for i in 1; do\n  echo a # b\n    # c\n    -d\n    | tr a x\ndone", "x -d\n"),
    ("cat <<E\na\nE\n| tr a x", "x\n"),
    ("; it's a note\necho a\n; and another\necho b", "a\nb\n"),
])
def test_what_the_file_allows_beyond_the_shell(shell_jar, script, output):
    assert stage(shell_jar, script).check().stdout == output


@pytest.mark.parametrize("script, line, cause", [
    ("echo a\necho b\ntimeout=1s", 5, "a key"),
    ("echo a\nTimeout=1s # short\nhide=.env", 4, "a key"),
    ("echo a\ntimeout = 1s\necho b", 4, "a key"),
    ("cat <<E\n\nE\nhide: .env", 6, "a key"),
    ("echo a \\\n  b\nfi\necho c", 5, "syntax error"),
    ("echo a\nif true; then\n  echo b", 4, "ends inside"),
    ("echo a\n\necho it's\necho b", 5, "ends inside"),
    ("echo a\ncat <<A <<B\nA", 4, "ends inside"),
    ("echo a\necho b |", 4, "ends inside"),
])
def test_a_fault_names_its_line_and_nothing_runs(shell_jar, script, line, cause):
    for section in "stage s", "prepare":
        write_run(shell_jar, script, section)
        result = shell_jar.run(*section.split()).check(125)
        assert result.stdout == ""
        assert f"belljar.ini:{line}: " in result.stderr and cause in result.stderr


def test_a_fault_in_a_later_section_stops_the_earlier_ones(user_jar):
    user_jar.write("belljar.ini", "".join(
        f"[{kind} a]\nrun = echo ran\n[{kind} b]\nrun = echo a\n  fi\n"
        for kind in ("stage", "prepare")
    ))
    assert user_jar.run("stage", "--all").check(125).stdout == ""
    assert user_jar.run("prepare").check(125).stdout == ""


@pytest.mark.parametrize("key", ["timeout=0.1s", "timeout: 0.1s", "# note\n  timeout = 0.1s"])
def test_an_indented_key_below_one_line_is_a_key(user_jar, key):
    user_jar.write("belljar.ini", f"[stage s]\nrun = sleep '60' # it's long\n  {key}\n".encode())
    user_jar.run("stage", "s").check(124)


@pytest.mark.parametrize("script, output", [
    ("echo a\nprintf '<%s>' '#' b\\; # $1\n# the end", "a\n<#><b;><x y>"),
    ("python3 - <<E\nimport sys; print(sys.argv[1:])  # note\nE", "['x y']\n"),
    ("python3 -c '\nimport sys\nprint(sys.argv[1:])\n'", "['x y']\n"),
    ("printf '<%s>' \\$1 \"\\$@\"\n  -v", "<$1><$@><-v><x y>"),
    ('for word in "${@}"; do\n  echo "$word"\ndone', "x y\n"),
    ("echo `echo $1`\necho b", "x y\nb\n"),
])
def test_arguments_find_their_place(shell_jar, script, output):
    assert stage(shell_jar, script, "--", "x y").check().stdout == output


@pytest.mark.parametrize("words", ["", "'(a; b)' 2>&1", "$(echo a | cat)", "\n  -v # a; b"])
def test_a_lone_call_takes_the_place_of_its_shell(user_jar, words):
    user_jar.write("parent", "#!/bin/sh\necho $PPID\n", 0o755)
    assert stage(user_jar, f"./parent 'a' {words}").out == "1"
    assert stage(user_jar, f"./parent 'a'; ./parent {words}\necho b").out.split()[2] == "b"


def test_checking_executes_nothing(shell_jar):
    script = "set +n\n}; touch a; {\ntouch b && echo $(touch c) `touch d`\n-x # $1"
    write_run(shell_jar, script)
    shell_jar.run("explain", "s", "--", "x").check()
    assert [path.name for path in shell_jar.workspace.iterdir()] == ["belljar.ini"]


def test_only_a_script_that_is_about_to_run_needs_the_shell(user_jar, lab):
    user_jar.write("belljar.ini", "[stage a]\nrun = ls -d /\n[stage b]\nrun = ls && ls\n  ls\n")
    lab.bind(user_jar.write(user_jar.elsewhere / "broken"), "/bin/sh")
    assert user_jar.run("--", "ls", "-d", "/").out == user_jar.run("stage", "a").out == "/"
    assert "belljar.ini:4: cannot have /bin/sh" in user_jar.run("stage", "b").check(125).stderr


def test_the_check_works_where_the_caller_ignores_its_children(user_jar):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert stage(user_jar, "echo a\necho b", before=ignore).out == "a\nb"
