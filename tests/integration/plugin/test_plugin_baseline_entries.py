"""A baseline's entries hold wherever pytest starts, however they are spelled, and however many."""

import json
import os
from pathlib import Path

import pytest

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

# Written by version 0.1.0 for two_folders(), from the top.
RELEASED = (Path(__file__).with_name("suites") / "baseline-0.1.0.json").read_bytes()
KNOWN = json.loads(RELEASED)["offenders"]

REACH = """
    import contextlib, socket
    import pytest

    def reach(host):
        with contextlib.suppress(OSError):
            socket.create_connection((host, 443)).close()
"""


def two_folders(project):
    """`a` has a configuration of its own, and so is pytest's root folder for its tests."""
    project.write("pytest.ini", "[pytest]\n")
    project.write("a/pyproject.toml", "[tool.pytest.ini_options]\n")
    for name in "ab":
        project.write(f"{name}/conftest.py", REACH + f"""
    @pytest.fixture(scope="session")
    def wide_{name}(): reach("wide.test")
    """)
        project.write(f"{name}/test_{name}.py", REACH + f"""
    reach("import.test")

    @pytest.mark.parametrize("host", ["{name}.test", "2001:db8::1"])
    def test_it(wide_{name}, host): reach(host)
    """)
    project.write("conftest.py", REACH + "\n    reach('start.test')")


def offenders(project, name="known.json"):
    return json.loads((project.path / name).read_text())["offenders"]


def give(project, known, **more):
    project.write("known.json", json.dumps({"format": 1, "offenders": known, **more}))


@pytest.mark.parametrize("name", ["known.json", "ci/known.json"])
def test_the_released_plugins_file_opens_whole(project, name):
    two_folders(project)
    project.write(name, RELEASED)
    result = project.pytest(f"--belljar-baseline={name}", "--belljar-prune-baseline")
    result.assert_outcomes(passed=4)
    assert (project.path / name).read_bytes() == RELEASED
    assert project.pytest(f"--belljar-write-baseline={name}").ret == 0
    assert offenders(project, name) == KNOWN


@pytest.mark.parametrize("cwd, args, repository", [
    (".", ["a"], False), (".", ["--rootdir=b", "b", "-n1"], False), ("a", [], False),
    ("a", [], True), ("b", [], False), (".", ["-c", "a/pyproject.toml", "b"], False),
])
def test_a_part_passes_and_keeps_the_entries_of_the_rest(user_project, cwd, args, repository):
    two_folders(user_project)
    if repository:
        user_project.jar.outside.run("git", "init", "-q").check()
    path = user_project.write("known.json", RELEASED)
    for flags in ([f"--belljar-baseline={path}", "--belljar-prune-baseline"],
                  [f"--belljar-write-baseline={path}"]):
        result = user_project.pytest(*flags, *args, cwd=cwd)
        result.assert_outcomes(passed=2)
        assert result.ret == 0 and offenders(user_project) == KNOWN


def test_parts_add_up_to_the_whole_and_each_prunes_its_own(project):
    two_folders(project)
    for part in "ab":
        assert project.pytest(part, "--belljar-write-baseline=known.json").ret == 0
    assert offenders(project) == KNOWN

    gone = {"a/test_gone.py::test": ["x.test"], "fixture gone of a": ["x.test"]}
    others = {"b/test_gone.py::test": ["x.test"], "fixture gone": ["x.test"]}
    give(project, {**KNOWN, **gone, **others}, root=".")
    project.pytest("--belljar-baseline=../known.json", "--belljar-prune-baseline", cwd="a")
    assert offenders(project) == {**KNOWN, **others}


def test_what_the_jar_hides_is_not_gone(user_project):
    two_folders(user_project)
    user_project.write("known.json", RELEASED)
    result = user_project.pytest("--belljar-write-baseline=known.json", "--belljar-args=--hide b")
    result.assert_outcomes(passed=2)
    assert offenders(user_project) == KNOWN


def test_a_file_without_a_root_that_fits_two_folders_is_not_changed(user_project):
    two_folders(user_project)
    user_project.write("test_a.py", "def test_top(): pass")
    known = {"test_a.py::test_top": ["a.test"]}
    give(user_project, known)
    result = user_project.pytest("a", "--belljar-write-baseline=known.json")
    result.stderr.fnmatch_lines(['ERROR: *put "root": "a" or "root": "." *'])
    assert offenders(user_project) == known

    give(user_project, known, root=".", note="mine")
    assert user_project.pytest("a", "--belljar-write-baseline=known.json").ret == 0
    assert known.items() < offenders(user_project).items()
    assert json.loads((user_project.path / "known.json").read_text())["note"] == "mine"


def test_node_ids_of_files_outside_the_root_folder_keep_their_meaning(user_project):
    user_project.write("ci/pytest.ini", "[pytest]\n")
    user_project.write("tests/test_a.py", REACH + "\n    def test_it(): reach('a.test')")
    give(user_project, {"test_a.py::test_it": ["a.test"]})
    assert user_project.pytest("-c", "ci/pytest.ini", "tests", "--belljar-baseline=known.json",
                               "--belljar-prune-baseline").ret == 0
    assert offenders(user_project) == {"test_a.py::test_it": ["a.test"]}


SPELLINGS = [
    *(("api.test", each) for each in ["API.Test", "api.test.", "api.test:443", "API.TEST.:443"]),
    *(("2001:db8::1", each) for each in ["2001:DB8:0::1", "[2001:db8::0001]:443", "2001:db8::/32"]),
    *(("192.0.2.1", each) for each in ["192.0.2.1:443", "::ffff:192.0.2.1", "192.0.2.0/24:443"]),
    ("a.cdn.test", "*.CDN.test."),
]


def test_other_spellings_of_a_host_are_live(user_project):
    user_project.write("test_a.py", REACH + "".join(
        f"\n    def test_{n}(): reach('{host}')" for n, (host, _) in enumerate(SPELLINGS)))
    known = {f"test_a.py::test_{n}": [entry] for n, (_, entry) in enumerate(SPELLINGS)}
    for flags in (["--belljar-baseline=known.json", "--belljar-prune-baseline"],
                  ["--belljar-write-baseline=known.json"]):
        give(user_project, {owner: [*hosts, "Dead.Test:443"] for owner, hosts in known.items()})
        assert user_project.pytest(*flags).ret == 0
        assert offenders(user_project) == known


def test_a_name_of_the_hosts_file_is_live(user_project, lab):
    lab.add_host("db.test", "192.0.2.1")
    user_project.write("test_a.py", REACH + """
    def test_a(): reach("db.test")

    import pytest
    @pytest.mark.belljar_ignore("db.test")
    def test_marked(): reach("db.test")""")
    known = {"test_a.py::test_a": ["db.test"]}
    user_project.write("known.json", json.dumps({"format": 1, "offenders": known}))
    result = user_project.pytest("--belljar-baseline=known.json", "--belljar-prune-baseline")
    assert (result.ret, offenders(user_project)) == (0, known)


@pytest.mark.parametrize("around", [False, True], ids=["flag", "around"])
def test_a_file_outside_the_workspace_names_the_real_root(user_project, around):
    user_project.write("test_a.py", REACH + "\n    def test_a(): reach('a.test')")
    file = user_project.write(user_project.jar.elsewhere / "known.json")
    prefix = ["belljar", "--write", file, "--"] if around else []
    assert user_project.pytest(f"--belljar-write-baseline={file}", prefix=prefix).ret == 0
    known = json.loads(file.read_text())
    assert known["offenders"] == {"test_a.py::test_a": ["a.test"]}
    assert file.parent.joinpath(known["root"]).resolve() == user_project.path
    assert user_project.pytest(f"--belljar-baseline={file}", prefix=prefix).ret == 0


def test_an_entry_with_a_port_excuses_no_other(user_project):
    user_project.write("test_a.py", REACH + "\n    def test_a(): reach('192.0.2.1')")
    give(user_project, {"test_a.py::test_a": ["192.0.2.1:80", "192.0.2.0/24:80"]})
    user_project.pytest("--belljar-baseline=known.json").assert_outcomes(failed=1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_key_twice_counts_twice_however_the_file_was_saved(user_project, encoding):
    user_project.write("test_a.py", REACH + "\n    def test_a(): reach('a.test'), reach('b.test')")
    user_project.write("known.json", """{"format": 1, "offenders": {
        "test_a.py::test_a": ["a.test", "dead.test"],
        "test_a.py::test_a": [" b.test "]
    }}""".replace("\n", "\r\n").encode(encoding))
    assert user_project.pytest("--belljar-baseline=known.json", "--belljar-prune-baseline").ret == 0
    assert offenders(user_project) == {"test_a.py::test_a": ["a.test", "b.test"]}


@pytest.mark.unsanitized
@pytest.mark.parametrize("prefix", [[], ["belljar", "--"]], ids=["flag", "around"])
def test_a_huge_file_is_refused_unread(user_project, prefix):
    os.truncate(user_project.write("known.json"), 3 << 30)
    limit = ["prlimit", f"--as={1 << 30}"]
    result = user_project.pytest("--belljar-baseline=known.json", prefix=[*limit, *prefix])
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: *known.json is larger than the limit of 64 MB*"])


@pytest.mark.namespaces_only("the list is the same under both seals, and this takes long")
def test_more_attempts_than_a_record_holds_make_a_whole_baseline(user_project):
    user_project.write("test_a.py", REACH + """
    @pytest.mark.parametrize("n", range(100))
    def test_many(n):
        for host in range(10): reach(f"h{host}.test")

    def test_hosts():
        for host in range(11000): reach(f"h{host}.test")
    """)
    assert user_project.pytest("-q", "--belljar-write-baseline=known.json", timeout=300).ret == 0
    assert sum(map(len, offenders(user_project).values())) == 12000
    result = user_project.pytest("-q", "--belljar-baseline=known.json", timeout=300)
    assert result.ret == 0
    result.stdout.no_fnmatch_line("no longer*")
