"""Real suites and servers give the same result in the jar as for an ordinary user outside it.

With BELLJAR_FULL_SUITES set, CPython's and Go's suites run whole.
"""

import glob
import os
import platform
import re
import shutil
import socket

import pytest

from harness import Jar
from harness.toolchains import add_pytest, install_pyenv, install_rustup, put_on_path, require

pytestmark = [pytest.mark.both_seals, pytest.mark.heavy]

FULL = bool(os.environ.get("BELLJAR_FULL_SUITES"))
PATIENT = {"timeout": 900}

# What the kernel forces; belljar(7) lists each.
CPYTHON_DIFFERENCES = {"test.test_os.ChownFileTests.test_chown_without_permission"}


@pytest.fixture
def control(lab, tools):
    """An ordinary user with an account, outside the jar."""
    user = Jar(lab, tools, "control")
    lab.add_account("tester", user.uid, user.gid, user.home)
    user.env["USER"] = "tester"
    return user.outside


def differences(pattern, inside, outside):
    """The tests whose result differs. `pattern` has the groups `name` and `result`."""
    inner, outer = (
        {match["name"]: match["result"] for match in re.finditer(pattern, run.stdout, re.M)}
        for run in (inside, outside)
    )
    assert len(outer) >= 20, outside.stdout + outside.stderr
    return {
        name: (inner.get(name), outer.get(name))
        for name in inner.keys() | outer.keys() if inner.get(name) != outer.get(name)
    }


def test_cpython(jar, control):
    if control.python("import test.test_os").returncode:
        pytest.skip("needs CPython's test suite")
    command = "python3 -m test -v test_os test_posix test_shutil test_pty test_httpservers".split()
    if not FULL:
        for group in "PosixTester ChownFileTests TestMove PtyTest SimpleHTTPServerTestCase".split():
            command += ["-m", group]
    inside, outside = jar.run("--", *command, **PATIENT), control.run(*command, **PATIENT)
    pattern = r"^\w+ \((?P<name>[\w.]+)\)(?s:.*?)\b(?P<result>ok$|skipped|FAIL$|ERROR$|expected)"
    assert differences(pattern, inside, outside).keys() <= CPYTHON_DIFFERENCES
    assert inside.returncode in (0, 2), inside.stderr  # 2: some test failed


def test_go_standard_library(jar, control):
    require("go", jar)
    command = ["go", "test", "-short", "-v", "-vet=off", "os", "os/exec", "os/user"]
    if not FULL:
        command[-3:] = ["os/exec", "os/user", "-run", "Look|Current|Group|Echo|Pipes|Exit|Stdin"]
    inside, outside = jar.run("--", *command, **PATIENT), control.run(*command, **PATIENT)
    assert differences(r"--- (?P<result>\w+): (?P<name>\S+)", inside, outside) == {}
    assert inside.returncode == outside.returncode


def go_module(jar):
    require("go", jar)
    jar.write("go.mod", "module example.test/m\ngo 1.16\n")
    jar.write("m_test.go", """
        package m
        import ("os"; "testing")
        func TestJar(t *testing.T) { t.Log("uid", os.Getuid(), "depth", os.Getenv("BELLJAR")) }
    """)


def test_go_test_exec_gives_each_program_a_jar(jar):
    go_module(jar)
    script = f"go test -v -vet=off -exec '{jar.belljar} --'"
    uid = 1000 if jar.has_mounts else jar.uid  # the program lies in a private folder
    assert f"uid {uid} depth 1" in jar.outside.sh(script, **PATIENT).out


def test_a_go_result_cached_outside_is_run_again_inside(jar):
    go_module(jar)
    script = "go test -v -vet=off ."
    assert "(cached)" in jar.outside.sh(f"{script} && {script}", **PATIENT).out
    inside = jar.sh(script, **PATIENT).out
    assert f"uid {jar.inner_uid} depth 1" in inside
    assert "(cached)" not in inside


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_32_bit_go_test_serves_itself_and_its_attempts_are_seen(jar, once):
    require("go", jar)
    jar.write("go.mod", "module m\ngo 1.16\n")
    jar.write("m_test.go", """
        package m
        import ("net"; "net/http"; "net/http/httptest"; "testing")
        func TestServes(t *testing.T) {
            if _, err := http.Get(httptest.NewServer(nil).URL); err != nil { t.Fatal(err) }
        }
        func TestSwallows(t *testing.T) { net.Dial("tcp", "192.0.2.1:80") }
    """)

    def build(folder):  # all of the library has to be compiled, which is faster unoptimized
        jar.outside.sh("GOARCH=386 go test -vet=off -gcflags='all=-N -l -dwarf=false' -c -o t",
                       **PATIENT).check()
        shutil.copy(jar.workspace / "t", folder)

    program = shutil.copy(once("go-386", build) / "t", jar.tools / "go-386.test")
    jar.run("--", program, "-test.run=Serves").check()
    assert "192.0.2.1:80" in jar.run("--", program, "-test.run=Swallows").check(86).stderr


@pytest.mark.namespaces_only("it knows the jar by pid 1")
def test_meson_test_wrapper_gives_each_program_a_jar(jar):
    require("meson", jar)
    jar.write("t.c", "#include <unistd.h>\nint main(void) { return getppid() != 1; }\n")
    jar.write("meson.build", "project('p', 'c')\ntest('t', executable('t', 't.c'))\n")
    jar.outside.sh("meson setup build && ! meson test -C build", **PATIENT).check()
    jar.outside.sh("meson test -C build --wrapper 'belljar --'", **PATIENT).check()


def test_cargo_through_rustup(jar):
    install_rustup(jar)
    jar.write(jar.home / ".cargo/credentials.toml", '[registry]\ntoken = "made-up"\n')
    jar.write("Cargo.toml", '[package]\nname = "c"\nversion = "0.1.0"\n[lib]\ndoctest = false\n')
    jar.write("src/lib.rs", """
        #[test]
        fn no_token() {
            let home = std::env::var("HOME").unwrap();
            let token = std::fs::read(home + "/.cargo/credentials.toml");
            assert!(token.unwrap_or_default().is_empty());
        }
    """)
    assert "1 passed" in jar.run("--", "cargo", "test", **PATIENT).out
    assert jar.sh("rustc -V").out == jar.outside.sh("rustc -V").out
    assert "1 failed" in jar.outside.run("cargo", "test", **PATIENT).check(101).stdout


def test_npm_test(jar):
    require("npm", jar)
    jar.write("package.json", '{"name": "p", "version": "1.0.0", "scripts": {"test": "node t.js"}}')
    jar.write("t.js", """
        const http = require("http");
        const server = http.createServer((_, reply) => reply.end("served")).listen(0, () =>
            http.get(`http://localhost:${server.address().port}`, {agent: false}, reply =>
                reply.on("end", () => server.close()).pipe(process.stdout)));
    """)
    assert jar.run("--", "npm", "test").out.endswith("served")


def test_pytest_and_pip_from_a_virtualenv_made_by_pyenv(jar):
    prefix = install_pyenv(jar)
    jar.outside.run("python3", "-m", "venv", "--without-pip", ".venv").check()
    add_pytest(jar, ".venv")
    put_on_path(jar, jar.workspace / ".venv/bin")
    jar.write("test_it.py", f"""
        import sys
        def test_it(tmp_path):
            assert sys.base_prefix == {str(prefix)!r}
    """)
    for runner in [jar, jar.outside]:
        assert "1 passed" in runner.sh("python -m pytest -q").out
    assert "pytest" in jar.sh("python -m pip list").out


@pytest.mark.namespaces_only("Java takes the host's name and the home from the system's files")
def test_java_finds_the_local_host(jar):
    require("javac", jar)
    jar.write("Host.java", """
        class Host {
            public static void main(String[] args) throws Exception {
                System.out.println(java.net.InetAddress.getLocalHost().getCanonicalHostName());
                System.out.println(System.getProperty("user.home"));
            }
        }
    """)
    assert jar.run("--", "java", "Host.java", **PATIENT).out.split() == ["belljar", str(jar.home)]


@pytest.mark.namespaces_only("only a jar with mounts has a /run/postgresql for everybody")
def test_postgresql_starts_with_its_defaults(jar):
    folders = glob.glob("/usr/lib/postgresql/*/bin/initdb") or [require("initdb", jar)]
    put_on_path(jar, os.path.dirname(folders[-1]))
    script = """export PGDATA=data; initdb -N >&2 && pg_ctl -w -l log start >&2 &&
        psql -Atc 'show server_encoding' postgres && psql -h localhost -Atc 'select 1' postgres &&
        pg_ctl -w stop >&2"""
    assert jar.sh(script, **PATIENT).out.split() == ["UTF8", "1"]


@pytest.mark.namespaces_only("the filter seal shares the host's ports")
def test_redis_starts_though_the_host_has_its_port(jar):
    require("redis-server", jar)
    script = """redis-server >&2 &
        for i in $(seq 300); do redis-cli ping >&2 && break; sleep 0.1; done
        redis-cli set a b && redis-cli save && redis-cli get a && redis-cli shutdown && wait $!"""
    with socket.create_server(("127.0.0.1", 6379)):
        assert jar.sh(script).out.split() == ["OK", "OK", "b"]


def test_chromium_loads_a_local_page_with_its_own_sandbox_on(jar):
    require("chromium", jar)
    jar.write("index.html", "<body><script>document.body.append(6 * 7)</script>")
    jar.write("browse.py", """
        import http.server, subprocess, sys, threading
        server = http.server.ThreadingHTTPServer(("", 8000), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sys.exit(subprocess.call(["chromium", *sys.argv[1:], "http://localhost:8000/"]))
    """)
    # Chromium looks up its maker's hosts at every start, which belljar rightly reports.
    quiet = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", quiet, "--dump-dom"]
    assert "42" in jar.run("--", "python3", "browse.py", *flags, **PATIENT).out


@pytest.mark.parametrize("options", [[], ["--write", "cache"]])
def test_a_go_cache_in_the_workspace_or_written_holds_no_result(jar, options):
    go_module(jar)
    jar.env["GOCACHE"] = str(jar.workspace / "cache")
    script = "go test -v -vet=off ."
    assert "(cached)" in jar.outside.sh(f"{script} && {script}", **PATIENT).out
    assert "(cached)" not in jar.sh(script, *options, **PATIENT).out
