"""A monorepo goes from `init` to its stages: it fetches, passes, stays warm, and can still fail."""

import json
from pathlib import Path

import pytest

from harness.toolchains import GO_SWALLOWS, install_rustup

LOOKS_UP = "require('dns').lookup('api.test', () => {})"


def init_and_prepare(jar, *stages):
    for step in "init", "prepare":
        jar.run(step, timeout=600).check()
    assert jar.run("stage", "--list").out.split() == list(stages)


def run_all(jar, status=0):
    result = jar.run("stage", "--all", timeout=600).check(status)
    return result.stdout + result.stderr


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn1", "yarn4", "bun"])
def test_a_workspace_of_node(jar, registry, tool):
    """One member has no tests, and the other finds its dependency."""
    url = f"{registry.url}/npm/"
    if tool != "npm":
        jar.use(tool)
    jar.write("js/.npmrc", f"registry={url}\n")
    members = {} if tool == "pnpm" else {"workspaces": ["packages/*"]}
    jar.write("js/package.json", json.dumps({"name": "top", "private": True, **members}))
    if tool == "pnpm":
        jar.write("js/pnpm-workspace.yaml", "packages: [packages/*]\n")
    if tool == "yarn4":
        jar.write("js/.yarnrc.yml", f"npmRegistryServer: {url}\nnpmMinimalAgeGate: 0\n"
                  "unsafeHttpWhitelist: [registry.test]\n")
    jar.write("js/packages/a/package.json", '{"name": "a", "version": "1.0.0"}')
    jar.write("js/packages/web/t.js", "console.log('answer', require('answer'))")
    jar.write("js/packages/web/package.json", json.dumps({
        "name": "web", "version": "1.0.0",
        "scripts": {"test": "node t.js"}, "dependencies": {"answer": "1.0.0"},
    }))
    jar.prepare(f"{tool.rstrip('14')} install && rm -rf node_modules packages/*/node_modules .pnp*",
                cwd="js")
    init_and_prepare(jar, "node-js")
    assert "answer 42" in run_all(jar)
    jar.write("js/packages/web/t.js", "process.exit(1)")
    run_all(jar, 1)


def test_jest_keeps_what_it_has_compiled(jar):
    jar.use("jest")
    jar.write("package.json", '{"scripts": {"test": "jest"}}')
    jar.write("a.test.js", f"test('a', () => {{ {LOOKS_UP} }})")
    jar.run("init").check()
    for _ in range(2):
        assert "1 passed" in run_all(jar, 86)
    [cache] = json.loads(jar.run("explain", "--json", "node").out)["caches"]
    assert list(Path(cache["stored_in"]).glob("jest-transform-cache-*/*/atest_*"))


def test_a_workspace_of_cargo(jar, registry):
    install_rustup(jar)
    jar.write(".cargo/config.toml", f"""
        source.crates-io.replace-with = "lab"
        source.lab.registry = "sparse+{registry.url}/crates/"
    """)
    jar.write("rust/Cargo.toml", '[workspace]\nmembers = ["crates/*"]\nresolver = "2"')
    for name in "xy":
        jar.write(f"rust/crates/{name}/Cargo.toml", f"""
            package = {{ name = "{name}", version = "1.0.0", edition = "2021" }}
            dependencies.answer = "1"
        """)
        jar.write(f"rust/crates/{name}/src/lib.rs", "#[test] fn t() { dbg!(answer::ANSWER); }")
    init_and_prepare(jar, "cargo-rust")
    assert "Compiling answer" in run_all(jar)
    assert "Compiling" not in run_all(jar)
    jar.write("rust/crates/y/src/lib.rs", "#[test] fn t() { panic!() }")
    assert run_all(jar, 101).count("Compiling") == 1
    assert not (jar.workspace / "rust/target").exists()


def test_a_workspace_of_go(jar):
    jar.use("go")
    jar.write("go.work", "go 1.22\nuse ./services/api\nuse ./lib\n")
    for folder in "services/api", "lib":
        jar.write(f"{folder}/go.mod", f"module example.test/{folder}\ngo 1.22\n")
        jar.write(f"{folder}/m.go", "package m")
    jar.write("services/api/m_test.go", GO_SWALLOWS)
    init_and_prepare(jar, "go")
    for _ in range(2):
        assert "example.test/lib" in run_all(jar, 86)


def test_a_build_of_gradle(jar, registry):
    """JUnit is needed to compile the tests, and Hamcrest only to run them."""
    jar.use("jvm")
    for name in "junit4", "hamcrest":
        registry.files[f"/maven/t/{name}/1/{name}-1.jar"] = Path(
            f"/usr/share/java/{name}.jar").read_bytes()
    jar.write("jvm/settings.gradle", "include 'app'")
    jar.write("jvm/app/build.gradle", f"""
        plugins {{ id "java" }}
        repositories {{ maven {{
            url = "{registry.url}/maven"
            allowInsecureProtocol = true
            metadataSources {{ artifact() }}
        }} }}
        dependencies {{ testImplementation "t:junit4:1"; testRuntimeOnly "t:hamcrest:1" }}
    """)
    jar.write("jvm/app/src/test/java/OneTest.java", """public class OneTest {
        @org.junit.Test public void one() {
            try { java.net.InetAddress.getByName("api.test"); } catch (Exception e) {}
        } }""")
    init_and_prepare(jar, "gradle-jvm")
    assert not (jar.workspace / "jvm/app/build/test-results").exists()
    jar.prepare("echo 'class Edit {}' >>jvm/app/src/test/java/OneTest.java")
    assert ":app:compileTestJava\n" in run_all(jar, 86)
    assert ":app:compileTestJava FROM-CACHE" in run_all(jar, 86)
