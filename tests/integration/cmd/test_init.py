"""belljar init, and whole projects on their way from it through prepare to their stages."""

import glob
import json
import os

import pytest

from harness.registry import Registry
from harness.toolchains import install_rustup, maven_project, put_on_path, require

PATIENT = {"timeout": 300}
NODE_TEST = '{"scripts": {"test": "node test.js"}}'
C_TEST = '#include <stdio.h>\nint main(void) { puts("c ran"); return 3 * !!fopen("../fail", "r"); }'


def script(test):
    return json.dumps({"scripts": {"test": test}})


def init(jar, files):
    for path, content in files.items():
        jar.write(path, content)
    jar.run("init").check()
    return (jar.workspace / "belljar.ini").read_text()


@pytest.mark.parametrize("files, stages, line", [
    ({"Cargo.toml": "", "Cargo.lock": ""}, "cargo", "cargo fetch --locked"),
    ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo", "cargo test --workspace"),
    ({"package.json": NODE_TEST, "package-lock.json": ""}, "node", "npm ci"),
    ({"package.json": NODE_TEST, "pnpm-lock.yaml": ""}, "node", "pnpm test"),
    ({"package.json": NODE_TEST, "bun.lock": "", "yarn.lock": ""}, "node", "bun run test"),
    ({"package.json": NODE_TEST, "bun.lockb": ""}, "node", "bun install --frozen-lockfile"),
    ({"package.json": "{}", "bun.lock": ""}, "node", "run = bun test"),
    ({"package.json": NODE_TEST, "deno.lock": ""}, "node", "deno task test"),
    ({"package.json": NODE_TEST, "npm-shrinkwrap.json": ""}, "node", "npm ci"),
    ({"pyproject.toml": "", "uv.lock": ""}, "python", "uv sync"),
    ({"pyproject.toml": "[project.optional-dependencies]\ntest = []"}, "python", "-e '.[test]'"),
    ({"pyproject.toml": "[project]\ndependencies = []"}, "python", "run = python3 -m pytest"),
    ({"pom.xml": "", "mvnw": ""}, "maven", "./mvnw -B --offline test"),
    ({"Makefile": "check: all"}, "make", "make check"),
    ({"Makefile": "test:", "go.mod": ""}, "go", "go mod download"),
    ({"a b/go.mod": "", "A_b/go.mod": "", "vendor/go.mod": ""}, "go-a-b go-a-b-2", "dir = 'a b'"),
    ({"it's $x/Cargo.toml": ""}, "cargo-it-s--x", "cache = 'it'\\''s $x/target'"),
])
def test_init_knows_the_kinds_of_project(user_jar, files, stages, line):
    assert line in init(user_jar, files)
    assert user_jar.run("stage", "--list").out.split() == stages.split()
    for stage in stages.split():
        user_jar.run("explain", stage).check()


@pytest.mark.parametrize("files, stages, line", [
    ({"services/api/go.mod": "", "packages/web/package.json": NODE_TEST, "crates/x/Cargo.toml": "",
      "package.json": "{}"},
     "cargo-crates-x go-services-api node-packages-web", "cache = crates/x/target"),
    ({"a/b/c/d/pom.xml": ""}, "maven-a-b-c-d", "[prepare maven-a-b-c-d]\ndir = a/b/c/d\n"),
    ({"rust/Cargo.toml": "[workspace]", "rust/crates/x/Cargo.toml": ""},
     "cargo-rust", "--workspace"),
    ({"Cargo.toml": '[package]\nexclude = ["b"]\n[workspace]\nmembers = ["a"]\nexclude = ["./c/"]',
      "a/Cargo.toml": "", "b/Cargo.toml": "", "c/Cargo.toml": "", "own/Cargo.toml": "[workspace]"},
     "cargo cargo-c cargo-own", ""),
    ({"Cargo.toml": "", "tools/x/Cargo.toml": "", "fuzz/Cargo.toml": ""},
     "cargo cargo-tools-x", ""),
    ({"go.work": "use (\n./a\n// ./b\n)", "a/go.mod": "", "a/a_test.go": "", "b/go.mod": "",
      "b/b_test.go": ""}, "go go-b", "GOWORK=off go test"),
    ({"go.mod": "", "tools/go.mod": "", "sdk/go.mod": "", "sdk/x/x_test.go": ""},
     "go go-sdk", "cache = ~/.cache/go-build"),
    ({"api/go.mod": "", "tools/go.mod": "", "tools/tools.go": ""}, "go-api", ""),
    ({"pnpm-workspace.yaml": "packages:\r\n  - 'apps/*'\r\n  - '!apps/b'", "package.json": "{}",
      "apps/a/package.json": NODE_TEST, "apps/b/package.json": NODE_TEST,
      "e2e/package.json": NODE_TEST}, "node node-apps-b node-e2e", "run = pnpm -r test"),
    ({"package.json": '{"workspaces": ["a"], "directories": {"test": "t"}}',
      "a/package.json": NODE_TEST}, "node", "npm test --workspaces"),
    ({"package.json": '{"workspaces": {"packages": ["a"]}}', "a/package.json": script("vitest")},
     "node", "env = CI=true"),
    ({"package.json": NODE_TEST, "part/package.json": "\ufeff" + NODE_TEST,
      "tests/e2e/package.json": NODE_TEST, "tests/e2e/yarn.lock": ""},
     "node node-part node-tests-e2e", "yarn test"),
    ({"packages/build/package.json": NODE_TEST, "docs/package.json": NODE_TEST},
     "node-packages-build", ""),
    ({"package.json": script("tsc && vitest -c vitest.runner.ts")}, "node", "npm test -- --run\n"),
    ({"package.json": script("vitest && tsc")}, "node", "env = CI=true"),
    ({"package.json": script("vitest run")}, "node", "npm test --\n"),
    ({"package.json": script("jest --ci")}, "node", "cache = ~/.cache/jest"),
    ({"pyproject.toml": "[tool.ruff]", "services/a/pyproject.toml": "", "b/setup.py": ""},
     "python-b python-services-a", ""),
    ({"pyproject.toml": "", "src/pkg/tests/test_a.py": ""}, "python", ""),
    ({"pyproject.toml": '[tool.uv.workspace]\nmembers = ["a"]', "uv.lock": "",
      "a/pyproject.toml": "", "b/pyproject.toml": ""}, "python python-b", "--all-packages"),
    ({"settings.gradle.kts": "", "gradlew": "", "app/build.gradle.kts": ""},
     "gradle", "./gradlew --no-daemon --offline"),
    ({"go.mod": "", ".gitignore": "out", "out/Cargo.toml": "", "a/testdata/b/Cargo.toml": "",
      "tests/case/Cargo.toml": "", "a/node_modules/b/Cargo.toml": "", "a/b/test_c.py": ""},
     "go", ""),
    ({"a,b/Cargo.toml": "", "c #d/Cargo.toml": ""}, "cargo-a-b cargo-c--d", ""),
])
def test_init_finds_the_projects_of_a_monorepo(user_jar, files, stages, line):
    test_init_knows_the_kinds_of_project(user_jar, files, stages, line)


@pytest.mark.parametrize("files, caches", [({}, 1), ({"web/package.json": NODE_TEST}, 0)])
def test_the_cache_of_a_lone_project_serves_every_command(user_jar, files, caches):
    init(user_jar, {"Cargo.toml": "", **files})
    assert [user_jar.run("explain", *stage).out.count("stored in")
            for stage in ([], ["cargo"])] == [caches, 1]


@pytest.mark.parametrize("files, ignores", [
    ({"package.json": NODE_TEST}, False),
    ({"package.json": '{"scripts": {"test": "x"}, "devDependencies": {"puppeteer": ""}}'}, True),
    ({"pnpm-workspace.yaml": "packages: [apps/*]", "apps/e2e/package.json": '{"playwright": ""}'},
     True),
    ({"pytest.ini": "", "requirements-dev.txt": "pytest-playwright"}, True),
])
def test_only_a_suite_that_drives_chromium_may_call_google(user_jar, files, ignores):
    init(user_jar, files)
    stage = user_jar.run("stage", "--list").out
    user_jar.run("shell", stage, "--", "sh", "-c", "getent hosts accounts.google.com; true").check(
        0 if ignores else 86)


@pytest.mark.parametrize("files", [
    {}, {"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'},
])
def test_a_project_without_tests_gets_a_valid_file_that_does_not_pass(user_jar, files):
    init(user_jar, files)
    user_jar.run("--", "true").check()
    assert "no stage" in user_jar.run("stage", "--all").check(125).stderr


@pytest.mark.parametrize("name", ["belljar.ini", ".belljar.ini"])
def test_init_overwrites_nothing(user_jar, name):
    path = user_jar.write(name, "mine")
    assert name in user_jar.run("init").check(125).stderr
    assert path.read_text() == "mine" and os.listdir(user_jar.workspace) == [name]


def test_init_writes_through_no_link(user_jar):
    user_jar.symlink("belljar.ini", user_jar.elsewhere / "victim")
    user_jar.run("init").check(125)
    assert not (user_jar.elsewhere / "victim").exists()


def test_the_file_is_obeyed_whatever_the_umask(user_jar):
    user_jar.write("go.mod")
    user_jar.run("init", umask=0).check()
    assert user_jar.run("stage", "--list").out == "go"


@pytest.mark.both_seals
@pytest.mark.heavy
@pytest.mark.parametrize("tool, files", [
    ("meson", {"t.c": C_TEST, "meson.build": """
        project('t', 'c')
        test('t', executable('t', 't.c'))
    """}),
    ("cmake", {"t.c": C_TEST, "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(t C)
        enable_testing()
        add_executable(t t.c)
        add_test(NAME t COMMAND t)
    """}),
    ("go", {"go.mod": "module t\n", "t_test.go": """
        package t
        import ("os"; "testing")
        func TestT(t *testing.T) { if _, err := os.Stat("fail"); err == nil { t.Fail() } }
    """}),
    ("go", {"go.work": "go 1.18\nuse (\n./a\n./lib/b\n)\n", "a/go.mod": "module a\n",
            "a/a.go": "package a", "lib/b/go.mod": "module b\n", "lib/b/t_test.go": """
        package b
        import ("os"; "testing")
        func TestT(t *testing.T) { if _, err := os.Stat("../../fail"); err == nil { t.Fail() } }
    """}),
])
def test_the_file_from_init_runs_the_tests_and_sees_them_fail(user_jar, tool, files):
    require(tool, user_jar)
    init(user_jar, files)
    user_jar.run("prepare", **PATIENT).check()
    user_jar.run("stage", "--all", **PATIENT).check()
    user_jar.write("fail")
    [stage] = user_jar.run("stage", "--all", record=True, **PATIENT).record["stages"]
    assert stage["verdict"] == "failed"


@pytest.mark.both_seals
@pytest.mark.heavy
def test_maven_fetches_all_that_its_tests_need_but_runs_none_outside(user_jar):
    require("mvn", user_jar)
    user_jar.env["MAVEN_OPTS"] = f"-Duser.home={user_jar.home}"
    init(user_jar, maven_project(user_jar))
    assert "java ran" not in user_jar.run("prepare", **PATIENT).out
    assert "java ran" in user_jar.run("stage", "--all", **PATIENT).out


DATABASE_TEST = """
    import subprocess
    import answer

    def test_postgresql(tmp_path):
        data = tmp_path / "data"
        subprocess.run(["initdb", "-N", data], check=True)
        subprocess.run(["pg_ctl", "-w", "-D", data, "-l", tmp_path / "log", "start"], check=True)
        query = ["psql", "-h", "localhost", "-Atc", "select 6 * 7", "postgres"]
        assert int(subprocess.check_output(query)) == answer.ANSWER
        subprocess.run(["pg_ctl", "-w", "-D", data, "-m", "immediate", "stop"], check=True)
"""


def sample_project(jar, registry):
    registry.add_crate("answer", "pub const ANSWER: u32 = 42;")
    registry.add_node_package("answer", "module.exports = 42;")
    registry.add_wheel("answer", {"answer.py": "ANSWER = 42"})
    registry.add_pytest()
    jar.env["PIP_INDEX_URL"] = f"{registry.url}/simple"
    jar.env["PIP_TRUSTED_HOST"] = "registry.test"
    jar.env["NPM_CONFIG_REGISTRY"] = f"{registry.url}/npm"
    return {
        ".cargo/config.toml": f'[registries.lab]\nindex = "sparse+{registry.url}/crates/"\n',
        "Cargo.toml": """
            [package]
            name = "sample"
            version = "0.1.0"
            edition = "2021"
            [lib]
            doctest = false
            [dependencies]
            answer = { version = "1", registry = "lab" }
        """,
        "src/lib.rs": "#[test] fn rust_ran() { assert_eq!(answer::ANSWER, 42); }",
        "web/package.json": json.dumps({**json.loads(NODE_TEST), "dependencies": {"answer": "1"}}),
        "web/test.js": 'console.log("node ran", require("answer"));',
        "requirements.txt": "answer\n",
        # Only a jar with mounts has a /run/postgresql for everybody.
        "tests/test_database.py": DATABASE_TEST if jar.has_mounts else DATABASE_TEST.replace(
            '"start"', '"-o-k/tmp", "start"'),
    }


@pytest.mark.both_seals
@pytest.mark.heavy
def test_a_project_in_three_languages_goes_from_init_to_its_stages(jar, lab):
    initdb = glob.glob("/usr/lib/postgresql/*/bin/initdb") or [require("initdb", jar)]
    require("npm", jar)
    if not jar.has_mounts:  # initdb wants one, outside as well
        lab.add_account("tester", jar.inner_uid, jar.gid, jar.home)
    install_rustup(jar)
    put_on_path(jar, os.path.dirname(initdb[-1]))
    registry = Registry(lab)
    init(jar, sample_project(jar, registry))

    unprepared = jar.run("stage", "--all", "--keep-going", "--jobs", "3", record=True, **PATIENT)
    assert [stage["verdict"] for stage in unprepared.record["stages"]] == ["failed"] * 3
    jar.run("prepare", **PATIENT).check()
    fetches = len(registry.server.connections)

    for compiles in True, False:
        result = jar.run("stage", "--all", "--jobs", "3", **PATIENT).check()
        for sign in "test rust_ran ... ok", "node ran 42", "= 1 passed":
            assert sign in result.stdout
        assert ("Compiling" in result.stderr) == compiles
    assert len(registry.server.connections) == fetches
