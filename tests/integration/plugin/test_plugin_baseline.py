"""A baseline lets known offenders pass, and only shrinks."""

import json

import pytest

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

SUITE = """
    import pytest
    from helper import reach
    reach("import.test")

    @pytest.fixture(scope="session")
    def wide(): reach("wide.test")

    def test_old(): reach("old.test")
    def test_address(): reach("2001:db8::1")
    def test_first_user(wide): pass
    def test_second_user(wide): pass
"""
KNOWN = {
    "fixture wide of test_a.py": ["wide.test"],
    "import of test_a.py": ["import.test"],
    "test_a.py::test_address": ["[2001:db8::1]"],
    "test_a.py::test_old": ["old.test"],
}


def give(project, offenders):
    project.write("test_a.py", SUITE)
    project.write("known.json", json.dumps({"format": 1, "offenders": offenders}))


def offenders(project):
    return json.loads((project.path / "known.json").read_text())["offenders"]


@pytest.mark.parametrize("how", [[], ["-n2"]], ids=["serial", "xdist"])
def test_one_flag_writes_it_and_then_only_new_offenders_fail(project, how):
    project.write("test_a.py", SUITE)
    assert project.pytest("--belljar-write-baseline=known.json", *how).ret == 0
    assert offenders(project) == KNOWN

    changed = SUITE.replace('reach("2001:db8::1")', "pass") + """
    def test_new(): reach("old.test")
    """
    project.write("test_a.py", changed)
    result = project.pytest("--belljar-baseline=known.json", *how)
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines([
        "no longer offending*", "  test_a.py::test_address: [[]2001:db8::1]",
        "pass --belljar-prune-baseline*", "FAILED test_a.py::test_new*",
    ])
    assert offenders(project) == KNOWN


def test_a_part_of_the_suite_passes_and_calls_nothing_stale(user_project):
    give(user_project, KNOWN)
    user_project.write("pytest.ini", "[pytest]\npythonpath = .\nbelljar_baseline = known.json\n")
    for selection in ["-k", "second"], ["test_a.py::test_old"]:
        result = user_project.pytest("--belljar", *selection)
        assert result.ret == 0
        result.stdout.no_fnmatch_line("no longer*")


def test_pruning_removes_what_is_clean_or_gone_and_adds_nothing(user_project):
    kept = {**KNOWN, "test_a.py::test_address": ["*"]}
    del kept["test_a.py::test_old"]
    gone = ["test_a.py::test_deleted", "gone.py::test", "fixture gone", "collection",
            "test_a.py::test_first_user"]
    give(user_project, {**kept, **dict.fromkeys(gone, ["a.test"])})
    result = user_project.pytest("--belljar-baseline=known.json", "--belljar-prune-baseline")
    result.assert_outcomes(passed=3, failed=1)
    assert offenders(user_project) == kept


def test_writing_it_for_a_part_keeps_the_rest(user_project):
    give(user_project, {**KNOWN, "test_a.py::test_old": ["other.test"]})
    assert user_project.pytest("--belljar-write-baseline=known.json", "-k", "old").ret == 0
    assert offenders(user_project) == KNOWN


def test_waivers_no_overrules_it(user_project):
    give(user_project, KNOWN)
    result = user_project.pytest("--belljar-baseline=known.json", "--belljar-args=--waivers no")
    result.assert_outcomes(passed=1, failed=2, errors=2)


@pytest.mark.parametrize("text, flag, cause", [
    (None, "--belljar-baseline", "No such file"),
    ("def precious(): pass", "--belljar-write-baseline", "line 1"),
    ('{"format": 1, "offenders": {"a": "a.test"}}', "--belljar-baseline", "no list of hosts"),
    ('{"format": 1, "offenders": {\n<<<<<<< HEAD\n', "--belljar-baseline", "line 2, '<<<<<<< "),
])
def test_a_bad_file_is_refused_and_left_alone(user_project, text, flag, cause):
    if text:
        user_project.write("known.json", text)
    result = user_project.pytest(f"{flag}=known.json")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"ERROR: *known.json*{cause}*--belljar-write-baseline=*"])
    path = user_project.path / "known.json"
    assert (path.read_text() if path.exists() else None) == text


def test_a_green_run_sums_up_a_long_baseline(user_project):
    user_project.write("test_a.py", """
        import pytest
        from helper import reach

        @pytest.mark.parametrize("n", range(60))
        def test_old(n):
            if n < 40:
                reach(f"h{n % 10}.test")
    """)
    known = {f"test_a.py::test_old[{n}]": [f"h{n % 10}.test"] for n in range(60)}
    user_project.write("known.json", json.dumps({"format": 1, "offenders": known}))
    result = user_project.jar.run("--", *user_project.command, "--belljar-baseline=known.json")
    assert result.check().stderr.splitlines() == [
        "belljar: 40 non-loopback network attempts blocked and waived, in 40 tests; "
        "--record FILE lists them",
        "belljar:   for h0.test, h1.test, h2.test and 7 more"]
    assert result.stdout.count("test_old[") == 5 and "and 15 more, which -v lists" in result.stdout
