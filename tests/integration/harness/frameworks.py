"""One made-up suite, written for each test framework, and the real tool that runs it.

    suite = FRAMEWORKS["go"](jar)
    suite.write(one={"quiet": PASS, "calls": reach("api.test")}, two={"gated": NEEDS_URL})
    jar.run("compare", "--", *suite.command)

A unit is a file, a package or a test program. A body is one of those below, or a list of them.
$BELLJAR_TOOLCHAINS names the folder that `.ci/toolchains` has filled.
"""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from .toolchains import install_rustup, put_on_path, require

STORE = Path(os.environ.get("BELLJAR_TOOLCHAINS", f"/var/tmp/belljar-toolchains-{os.getuid()}"))

PASS = ("sh", "true")
FAIL = ("sh", "false")
NEEDS_URL = ("skip_without", "DATABASE_URL")


def shell(script):
    """The test fails unless this passes."""
    return "sh", script


def reach(host):
    """The test looks the host up, and swallows the error."""
    return "reach", host


def installed(name):
    return STORE / name if (STORE / name / ".installed").exists() else pytest.skip(f"needs {name}")


class Suite:
    """A subclass has a line of its language for each kind of body, with %s for the argument."""

    has_units = True
    names_are_words = False

    def __init__(self, jar):
        self.jar = jar

    def code(self, body):
        steps = body if isinstance(body, list) else [body]
        return [getattr(self, kind) % json.dumps(argument) for kind, argument in steps]

    def write(self, on_import=None, **units):
        """`on_import` maps a unit to a body that runs when that is loaded."""
        for unit, tests in units.items():
            start = self.code(on_import[unit]) if unit in (on_import or {}) else []
            self.write_unit(unit, start, {name: self.code(body) for name, body in tests.items()})
        return self


class Pytest(Suite):
    command = ["python3", "-m", "pytest", "-p", "no:belljar", "tests"]
    sh = "subprocess.run(%s, shell=True, check=True)"
    reach = "with contextlib.suppress(OSError): socket.getaddrinfo(%s, 80)"
    skip_without = "if not os.environ.get(%s): pytest.skip()"

    def write_unit(self, unit, start, tests):
        lines = ["import contextlib, os, pytest, socket, subprocess", *start]
        for number, (name, code) in enumerate(tests.items()):
            if not name.isidentifier():
                lines += [f"@pytest.mark.parametrize('_', [0], ids=[{name!r}])"]
            lines += [f"def test_{name}():" if name.isidentifier() else f"def test_{number}(_):",
                      *(f"    {line}" for line in code)]
        self.jar.write(f"tests/test_{unit}.py", "\n".join(lines))


class Go(Suite):
    command = ["go", "test", "-vet=off", "./..."]
    sh = 'if exec.Command("sh", "-c", %s).Run() != nil { t.Fatal() }'
    reach = "net.LookupHost(%s)"
    skip_without = 'if os.Getenv(%s) == "" { t.Skip() }'
    head = """import ("net"; "os"; "os/exec"; "testing")
              var _, _, _ = net.LookupHost, os.Getenv, exec.Command"""

    def __init__(self, jar):
        super().__init__(jar)
        require("go", jar)
        jar.write("go.mod", "module example.test/m\ngo 1.16\n")

    def write_unit(self, unit, start, tests):
        lines = [f"package {unit}", self.head, "func init() {", *start, "}"]
        for number, (name, code) in enumerate(tests.items()):
            if not name.isidentifier():
                code = [f"t.Run({json.dumps(name)}, func(t *testing.T) {{", *code, "})"]
                name = number
            lines += [f"func Test_{name}(t *testing.T) {{", *code, "}"]
        self.jar.write(f"{unit}/{unit}_test.go", "\n".join(lines))


class Cargo(Suite):
    """A test cannot skip itself, but the compiler can leave it out."""

    command = ["cargo", "test", "--offline"]
    names_are_words = True
    sh = 'assert!(std::process::Command::new("sh").args(["-c", %s]).status().unwrap().success());'
    reach = "let _ = std::net::ToSocketAddrs::to_socket_addrs(&(%s, 80));"
    skip_without = "// skip without %s"

    def __init__(self, jar):
        super().__init__(jar)
        install_rustup(jar)
        jar.write("Cargo.toml", '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
                                '[lib]\ndoctest = false\ntest = false\n[profile.dev]\ndebug = 0\n')
        jar.write("src/lib.rs")

    def write_unit(self, unit, start, tests):
        lines = ['extern "C" fn start() {', *start, "}",
                 '#[used] #[link_section = ".init_array"] static START: extern "C" fn() = start;']
        for name, code in tests.items():
            if code[0].startswith("// skip"):
                lines += ["#[cfg_attr(not(url), ignore)]"]
                self.jar.write("build.rs", """fn main() {
                    println!("cargo:rerun-if-env-changed=DATABASE_URL");
                    if std::env::var("DATABASE_URL").is_ok() { println!("cargo:rustc-cfg=url") }
                }""")
            lines += [f"#[test] fn {name}() {{", *code, "}"]
        self.jar.write(f"tests/{unit}.rs", "\n".join(lines))


class Nextest(Cargo):
    command = ["cargo", "nextest", "run", "--offline"]

    def __init__(self, jar):
        super().__init__(jar)
        put_on_path(jar, installed("nextest") / "bin")


class Node(Suite):
    command = ["node", "--test"]
    head = "const { describe, it } = require('node:test');"
    sh = "require('child_process').execSync(%s);"
    reach = "await require('dns').promises.lookup(%s).catch(() => {});"
    skip_without = "// skip without %s"

    def __init__(self, jar):
        super().__init__(jar)
        require("node", jar)
        jar.write("package.json", "{}")

    def write_unit(self, unit, start, tests):
        lines = [self.head, "describe('group', () => {"]
        for line in start:  # it cannot wait here
            host = re.search('".*"', line)[0]
            lines.insert(1, f"require('child_process').spawnSync('getent', ['hosts', {host}]);")
        for name, code in tests.items():
            call = "(process.env.DATABASE_URL ? it : it.skip)" if "// skip" in code[0] else "it"
            lines += [f"{call}({json.dumps(name)}, async () => {{", *code, "});"]
        self.jar.write(f"test/{unit}.test.js", "\n".join([*lines, "});"]))


class NewNode(Node):
    def __init__(self, jar):
        put_on_path(jar, installed("node") / "bin")
        super().__init__(jar)


class Jest(Node):
    tool, head = "jest", ""
    command = ["jest", "--runInBand"]

    def __init__(self, jar):
        super().__init__(jar)
        put_on_path(jar, installed(self.tool) / "bin")


class Vitest(Jest):
    tool = "vitest"
    command = ["vitest", "run", "--globals"]


class OldVitest(Vitest):
    tool = "vitest1"


class Mocha(Jest):
    tool = "mocha"
    command = ["mocha", "--timeout", "60000"]


class CTest(Suite):
    command = ["ctest", "--test-dir", "b"]
    has_units = False
    sh, skip_without = "sh -c %s || exit 1", "printenv %s || exit 77"
    reach = "getent ahostsv4 %s || :"

    def code(self, body):
        steps = body if isinstance(body, list) else [body]
        return [getattr(self, kind) % shlex.quote(argument) for kind, argument in steps]

    def write(self, **units):
        tests = [(name, self.jar.write(f"{unit}-{number}.sh", "\n".join(self.code(body))))
                 for unit, bodies in units.items()
                 for number, (name, body) in enumerate(bodies.items())]
        self.configure(tests)
        return self

    def configure(self, tests):
        require("cmake", self.jar)
        self.jar.write("CMakeLists.txt", "\n".join([
            "cmake_minimum_required(VERSION 3.19)", "project(m NONE)", "enable_testing()",
            *(f"add_test(NAME [=[{name}]=] COMMAND sh {script})\n"
              f"set_tests_properties([=[{name}]=] PROPERTIES SKIP_RETURN_CODE 77)"
              for name, script in tests)]))
        self.jar.outside.run("cmake", "-B", "b", "-G", "Ninja").check()


class Meson(CTest):
    command = ["meson", "test", "-C", "b", "--no-rebuild"]

    def configure(self, tests):
        def quoted(text):
            return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

        self.jar.write("meson.build", "\n".join(["project('m')", *(
            f"test({quoted(name)}, find_program('sh'), args: '{script}', suite: 's{number % 2}')"
            for number, (name, script) in enumerate(tests))]))
        self.jar.outside.run("meson", "setup", "b").check()


class NewMeson(Meson):
    def __init__(self, jar):
        super().__init__(jar)
        put_on_path(jar, installed("meson") / "bin")


FRAMEWORKS = {
    "pytest": Pytest, "go": Go, "cargo": Cargo, "nextest": Nextest, "node": Node,
    "new-node": NewNode, "jest": Jest, "vitest": Vitest, "old-vitest": OldVitest, "mocha": Mocha,
    "ctest": CTest, "meson": Meson, "new-meson": NewMeson,
}


def paste(jar, line, **how):
    """Runs a line that belljar has printed, as a user would."""
    return jar.outside.run("bash", "-c", line, **{"timeout": 600, **how})


def blamed(result):
    """By host: the test, or else the candidates or the reason, of each entry in the record."""
    found = {}
    for attempt in result.record["attempts"]:
        name = attempt["test"] or attempt["candidates"] or attempt["unblamed"]
        found.setdefault(attempt["host"], []).append(name)
    return {host: sorted(names, key=str) for host, names in found.items()}


def repeats(result):
    return re.findall(r"^belljar: +to repeat it: (.*)$", result.stderr, re.M)
