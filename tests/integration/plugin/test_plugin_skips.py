"""A skip that a withheld variable may have caused does not pass in silence."""

import pytest

pytestmark = pytest.mark.both_seals

URL = {"DATABASE_URL": "db://made-up-value@db.test", "OTHER": "1"}
HEAD = "import os, pytest, settings, subprocess\n"
ASKS = {
    "mark": '@pytest.mark.skipif(not os.getenv("DATABASE_URL"), reason="")\ndef test_it(): 1 / 0',
    "text": '@pytest.mark.skipif("\'DATABASE_URL\' not in os.environ")\ndef test_it(): 1 / 0',
    "body": 'def test_it(): os.environb.get(b"DATABASE_URL") or pytest.skip()',
    "module": 'os.environ.get("DATABASE_URL") or pytest.skip(allow_module_level=True)',
    "library": 'def test_it(): settings.read("DATABASE_URL") or pytest.skip()',
    "reason": 'def test_it(): pytest.skip("set DATABASE_URL or NOT_SET")',
}


def run(project, code, *options, args=(), env=URL):
    project.write("lib/site-packages/settings.py", """
        import os
        os.getenv("OTHER")
        def read(name): return os.getenv(name)
    """)
    project.write("test_it.py", HEAD + code)
    project.write("test_other.py", "def test_other(): pass")
    return project.jar.run(*options, "--", *project.command, "-o", "pythonpath=lib/site-packages",
                           *args, env=env, record=True).check()


@pytest.mark.parametrize("code", ASKS.values(), ids=ASKS)
def test_it_is_said_with_the_setting(user_project, code):
    result = run(user_project, code)
    assert "1 test was skipped, and the suite asked for DATABASE_URL, which" in result.stderr
    assert "pass --env DATABASE_URL;" in result.stderr
    assert result.record["env_missed"] == ["DATABASE_URL"]
    assert "made-up-value" not in result.stdout + result.stderr + str(result.record)


def test_under_xdist_each_skip_counts_once(project):
    assert "1 test was skipped" in run(project, ASKS["body"], args=["-n2"]).stderr


def test_a_jar_that_pytest_starts_says_it_too(user_project):
    user_project.write("test_it.py", "import os, pytest\n" + ASKS["mark"])
    assert "--env DATABASE_URL" in user_project.pytest("--belljar", env=URL).stderr.str()


@pytest.mark.parametrize("code, options, env", [
    (ASKS["body"], [], {}),
    (ASKS["body"], ["--env", "DATABASE_URL="], URL),
    ('def test_it(): os.getenv("DATABASE_URL")', [], URL),
    ('def test_it(): os.getenv("DATABASE_URL") or pytest.xfail()', [], URL),
    ('def test_it(monkeypatch): monkeypatch.setenv("DATABASE_URL", "x"); pytest.skip()', [], URL),
], ids=["unset outside too", "set on purpose", "no skip", "xfail", "only set"])
def test_nothing_is_said_otherwise(user_project, code, options, env):
    assert run(user_project, code, *options, env=env).stderr == ""


def test_neither_the_name_nor_the_value_enters_the_jar(user_project):
    run(user_project, ASKS["body"] + """
def test_looks():
    seen = subprocess.run("env; cat /proc/self/environ", shell=True, capture_output=True).stdout
    assert b"PATH" in seen and b"made-up" not in seen and b"OTHER" not in seen
""")
