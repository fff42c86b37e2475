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
