"""Other people's suites, from the image that .ci/engines makes, and a careless test for each.

With BELLJAR_SUITES=wide, CPython and Go run many more of their tests.
"""

import json
import os
import re
from typing import Callable, NamedTuple
from xml.etree import ElementTree

from world import HOST, NAME

WIDE = os.environ.get("BELLJAR_SUITES") == "wide"
REPORT = "report.xml"

MODULES = "httplib httpservers selectors tempfile shutil pathlib glob fcntl pty"
MORE_MODULES = """
    socket ssl asyncio subprocess os posix multiprocessing_fork venv signal logging urllib
    urllib2_localnet ftplib imaplib poplib smtplib xmlrpc wsgiref mmap tarfile zipfile sqlite3
    threading fileio io select poll epoll resource pwd grp uuid site compileall mailbox
"""
PACKAGES = "net os/exec"
MORE_PACKAGES = """
    net/http net/http/httptest net/http/httputil net/rpc net/smtp crypto/tls log/syslog os
    os/signal os/user path/filepath io/fs syscall
"""
LEFT_OUT = ["TestPreparedMessage", "TestCmdGoNoHTTPServer"]  # with Debian's Go they fail outside


class Suite(NamedTuple):
    fill: str  # a script that fills the workspace
    command: str
    parse: Callable  # from the output, or from REPORT if the command names it, to {test: result}
    careless: dict  # files with a test that passes, whatever becomes of its two connections
    careless_command: str
    program: str  # a pattern for the name of the process that runs that test
    options: tuple = ()  # belljar's
    skipped_inside: tuple = ()


def parse_junit(text):
    return {
        f"{case.get('classname', '')} {case.get('name')}".strip():
            "failed" if {"failure", "error"} & (tags := {each.tag for each in case})
            else "skipped" if "skipped" in tags else "passed"
        for case in ElementTree.fromstring(text).iter("testcase")}


def parse_go(text):
    results = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    return {f"{event['Package']} {event['Test']}": results[event["Action"]]
            for event in map(json.loads, text.splitlines())
            if "Test" in event and event["Action"] in results}


def parse_cargo(text):
    """The output does not name the test binaries, so they are numbered."""
    results = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
    return {f"{number} {name}": results[result]
            for number, part in enumerate(text.split("\nrunning "))
            for name, result in re.findall(r"^test (.*) \.\.\. (\w+)", part, re.M)}


CPYTHON = Suite(
    fill=":",
    # vsock would lead out of the machine, and new kernels have no UDP-Lite.
    command=f"python3 -m test -j2 -W --timeout 600 --junit-xml {REPORT} -i *VSOCK* -i *UDPLITE* "
            + " ".join(f"test_{name}" for name in (MODULES + MORE_MODULES * WIDE).split()),
    parse=parse_junit,
    careless={"test_careless.py": f"""
import contextlib, socket, unittest

class Careless(unittest.TestCase):
    def test_it(self):
        for host in "{NAME}", "{HOST}":
            with contextlib.suppress(OSError):
                socket.create_connection((host, 80), 30).close()
"""},
    careless_command="python3 -m test --testdir . test_careless",
    program="python3",
)

GO = Suite(
    # The standard library's tests need the defaults of their own version.
    fill="cp -RL /usr/share/gocode/src/github.com/gorilla/websocket/. .; go mod edit -go=1.24",
    command=f"go test -json -short -vet=off -skip ^({'|'.join(LEFT_OUT)})$ "
            f". {PACKAGES} {MORE_PACKAGES * WIDE}",
    parse=parse_go,
    careless={"careless_test.go": f"""
package websocket

import "testing"

func TestCareless(t *testing.T) {{
    DefaultDialer.Dial("ws://{NAME}/", nil)
    DefaultDialer.Dial("ws://{HOST}/", nil)
}}
"""},
    careless_command="env CGO_ENABLED=0 go test -vet=off -run Careless .",
    program=r"websocket\.test",
    options=("--ignore", "dns-should-not-resolve.golang"),  # net/http really looks that up
    skipped_inside=("net TestMultiPathTCP",),
)

CARGO = Suite(
    fill="""
        cp -RL /usr/share/cargo/registry/tempfile-*/. .
        mkdir .cargo
        printf '%s\\n' 'source.crates-io.replace-with = "debian"' \\
            'source.debian.directory = "/usr/share/cargo/registry"' >.cargo/config.toml
        printf '%s\\n' '[[test]]' 'name = "careless"' >>Cargo.toml
        touch tests/careless.rs
    """,
    command="cargo test --no-fail-fast",
    parse=parse_cargo,
    careless={"tests/careless.rs": f"""
#[test]
fn careless() {{
    let _ = std::net::TcpStream::connect("{NAME}:80");
    let _ = std::net::TcpStream::connect("{HOST}:80");
}}
"""},
    careless_command="cargo test --test careless",
    program="careless",
)

VITEST = Suite(
    fill="""
        cp -R /npm/node_modules .
        cp -R node_modules/zod/. .
        echo 'export default {ssr: {resolve: {conditions: ["@zod/source"]}}}' >vitest.config.js
        grep -rl '"recheck"' src | xargs rm
    """,
    command=f"node_modules/.bin/vitest run --reporter junit --outputFile {REPORT} "
            + ("src" if WIDE else "src/v4/mini"),
    parse=parse_junit,
    careless={"careless.test.js": f"""
import {{ test }} from "vitest";

test("careless", async () => {{
  await fetch("http://{NAME}/").catch(() => {{}});
  await fetch("http://{HOST}/").catch(() => {{}});
}});
"""},
    careless_command="node_modules/.bin/vitest run careless",
    program="node",
)

SUITES = {"cpython": CPYTHON, "go": GO, "cargo": CARGO, "vitest": VITEST}
