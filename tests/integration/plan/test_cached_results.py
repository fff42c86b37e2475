"""No result that a build tool has cached stands in for a test. tests/toolchains has more tools."""

import pytest

from harness.toolchains import GO_SWALLOWS, assert_runs_again, require
from harness.trees import snapshot

pytestmark = pytest.mark.both_seals


@pytest.mark.heavy
@pytest.mark.parametrize("cache, flags, options", [
    ("_output/local/go/cache", "", []),
    (".cache", "export GOFLAGS = -mod=mod", []),
    ("../elsewhere/cache", "export GOFLAGS = -mod=mod", ["--write", "{elsewhere}"]),
])
def test_a_go_cache_that_a_makefile_sets_gives_packages_but_no_result(jar, cache, flags, options):
    require("go", jar)
    jar.write("go.mod", "module m\ngo 1.16\n")
    jar.write("m.go", "package m")
    jar.write("m_test.go", GO_SWALLOWS)
    jar.write("Makefile", f"export GOCACHE = $(CURDIR)/{cache}\n{flags}\n"
              "test:\n\tgo build $(GOFLAGS) && go test -x -vet=off .\n")
    options = [word.format(elsewhere=jar.elsewhere) for word in options]
    steps = assert_runs_again(jar, "make test", "(cached)", *options).splitlines()
    compiled = [step for step in steps if "/compile " in step]
    # To Go, a copy at another path is another package.
    assert [step for step in compiled if jar.has_mounts or " -std " in step] == []


@pytest.mark.parametrize("marker, variable", [
    ("turbo.json", "TURBO_FORCE"), ("web/turbo.jsonc", "TURBO_FORCE"),
    ("apps/web/nx.json", "NX_SKIP_NX_CACHE"),
])
def test_only_a_project_that_uses_a_tool_gets_its_variables(jar, marker, variable):
    jar.run("--", "printenv", variable).check(1)
    jar.write(marker, "{}")
    assert jar.run("--", "printenv", variable).out == "true"
    assert jar.run("--env", f"{variable}=false", "--", "printenv", variable).out == "false"


def test_a_tool_is_noticed_where_the_command_starts_however_deep(jar):
    jar.write("a/b/c/d/e/turbo.json", "{}")
    deep = jar.mkdir("a/b/c/d/e/f")
    jar.run("--workspace", jar.workspace, "--", "printenv", "TURBO_FORCE", cwd=deep).check()


@pytest.mark.parametrize("options", [[], ["--workspace-mode", "copy"], ["--write", "."]])
def test_stored_results_are_left_out_and_stay_as_they_are(jar, options):
    results = jar.write("a/.wireit/test/fingerprint").parents[1]
    before = snapshot(results)
    script = "! test -e a/.wireit/test && mkdir -p a/.wireit/new"
    assert jar.sh(script, *options).check().stderr == ""
    assert snapshot(results) == before


@pytest.mark.heavy
@pytest.mark.parametrize("cache, line, env", [
    ("~/.cache/go-build", "", {}),
    ("~/.cache", "", {"GOCACHE": "{home}/other", "XDG_CACHE_HOME": "{home}/xdg"}),
    ("out", "export GOCACHE=$PWD/out/go;", {}),
])
def test_a_cache_gives_go_its_packages_but_no_result(user_jar, cache, line, env):
    """GOFLAGS outranks the jar's own -count=1."""
    jar = user_jar
    require("go", jar)
    jar.write("go.mod", "module m\ngo 1.16\n")
    jar.write("m_test.go", GO_SWALLOWS)
    host = [jar.mkdir(jar.home / name) for name in (".cache/go-build", "other")]
    jar.env.update({name: value.format(home=jar.home) for name, value in env.items()})
    for is_cold in True, False, False:
        result = jar.sh(f"{line} GOFLAGS=-vet=off go test -x .", "--cache", cache, timeout=600)
        assert ("/compile " in result.check(86).stderr) == is_cold
    assert [snapshot(folder) for folder in host] == [{}, {}]


@pytest.mark.heavy
def test_go_replays_no_result_that_a_parallel_run_stores(user_jar):
    jar = user_jar
    require("go", jar)
    jar.write("go.mod", "module m\ngo 1.16\n")
    # A look-up would read GODEBUG, which differs in each jar.
    dials = GO_SWALLOWS.replace('LookupHost("api.test")', 'Dial("tcp", "192.0.2.1:80")')
    jar.write("m_test.go", dials)
    options = ["--cache", "~/.cache/go-build", "--env", "GOFLAGS=-vet=off"]
    later = jar.start(*options, "--", "sh", "-c", "echo up; read x; go test .", stdin=-1)
    assert later.readline() == "up"
    jar.sh("go test .", *options, timeout=600).check(86)
    later.finish("\n", timeout=600).check(86)


@pytest.mark.parametrize("marker, cache, results", [
    ("dune-project", "_build", "_build/.actions"),
    ("lage.config.js", "node_modules/.cache", "node_modules/.cache/lage"),
    ("moon.yml", ".moon", ".moon/cache"),
])
def test_results_in_a_cache_do_not_last(jar, marker, cache, results):
    jar.write(marker)
    script = f"mkdir -p {results} && mkdir {results}/passed && echo >>{cache}/n && wc -l <{cache}/n"
    assert [jar.sh(script, "--cache", cache).out for _ in range(2)] == ["1", "2"]


def test_a_run_cannot_take_gradles_script_from_the_next(jar):
    jar.write("build.gradle")
    for _ in range(2):
        script = "cd ~/.gradle; grep -q upToDateWhen init.gradle && echo >init.gradle"
        jar.sh(script, "--cache", "~/.gradle").check()
