"""Chaining through the proxy that the caller's environment names, and so through an outer jar's."""

import base64
import json

import pytest

from harness import HOST, OTHER_HOST
from harness.doors import (
    Inside, accept, attempts_of, head, listen_outside, read_exactly, read_head, read_response,
    read_to_end,
)

pytestmark = pytest.mark.both_seals

PASSWORD = "made-up"
URL = f"http://ann:{PASSWORD}%40@proxy.test:3128/"
CREDENTIALS = base64.b64encode(f"ann:{PASSWORD}@".encode()).decode()
VARIABLES = {"http_proxy": URL, "HTTPS_PROXY": URL}


@pytest.fixture
def company(lab):
    lab.add_host("proxy.test", OTHER_HOST)
    return listen_outside(lab, OTHER_HOST, 3128)


def test_a_tunnel_is_chained_with_the_name_unresolved(jar, company):
    inside = Inside(jar, "--allow", "far.test", env=VARIABLES)
    client = inside.ask("CONNECT FAR.test.:443 HTTP/1.1", body=b"eager")
    server = accept(company)
    line, fields = read_head(server)
    assert line == "CONNECT far.test:443 HTTP/1.1"
    assert fields["proxy-authorization"] == f"Basic {CREDENTIALS}"
    server.sendall(head("HTTP/1.0 200 Fine", "Content-Length: 3") + b"banner")
    assert read_head(client).line.startswith("HTTP/1.1 200 ")
    assert (read_exactly(client, 6), read_exactly(server, 5)) == (b"banner", b"eager")


def test_plain_requests_are_chained_and_still_checked(user_jar, company):
    inside = Inside(user_jar, "--allow", "far.test", env=VARIABLES)
    client = inside.ask("GET http://far.test/a HTTP/1.1", "Proxy-Authorization: Basic eDp5")
    client.sendall(head("GET http://no.test/ HTTP/1.1"))
    server = accept(company)
    line, fields = read_head(server)
    assert line == "GET http://far.test/a HTTP/1.1"
    assert fields["proxy-authorization"] == f"Basic {CREDENTIALS}"
    server.sendall(head("HTTP/1.1 204 Fine"))
    assert [read_response(client).status for _ in range(2)] == [204, 403]
    assert read_to_end(server) == b""


@pytest.mark.parametrize("line, theirs, ours", [
    ("CONNECT far.test:443 HTTP/1.1", 403, 403),
    ("CONNECT far.test:443 HTTP/1.1", 407, 502),
    ("CONNECT far.test:443 HTTP/1.1", 500, 502),
    ("GET http://far.test/ HTTP/1.1", 407, 502),
])
def test_its_refusal_is_no_attempt_and_its_page_stays_out(user_jar, company, line, theirs, ours):
    inside = Inside(user_jar, "--allow", "far.test", env=VARIABLES)
    client = inside.ask(line)
    with accept(company) as server:
        echo = read_head(server).fields["proxy-authorization"]
        server.sendall(head(f"HTTP/1.1 {theirs} {echo}") + echo.encode())
    reply = read_to_end(client).decode()
    assert reply.startswith(f"HTTP/1.1 {ours} ") and f"answered {theirs}" in reply
    assert CREDENTIALS not in reply
    inside.finish().check(0)


def test_no_proxy_is_obeyed_and_such_a_host_never_sees_the_password(user_jar, lab, company):
    lab.add_host("a.near.test", HOST)
    site = lab.http(HOST, 80)
    inside = Inside(user_jar, "--allow", "*.test", env={**VARIABLES, "NO_PROXY": "x, near.test"})
    assert inside.status("GET http://a.near.test/ HTTP/1.1") == 200
    assert "Proxy-Authorization" not in site.requests[0].headers
    inside.ask("GET http://notnear.test/ HTTP/1.1")
    assert read_head(accept(company)).line == "GET http://notnear.test/ HTTP/1.1"


def test_the_password_enters_neither_the_jar_nor_the_record(jar):
    script = "curl -si http://far.test/ https://far.test/; env; cat /proc/*/environ; exit 1"
    assert PASSWORD in jar.outside.sh("env", env=VARIABLES).out
    result = jar.sh(script, "--allow", "far.test", env=VARIABLES, record=True).check(1)
    assert "cannot reach the caller's proxy" in result.stdout
    explained = jar.run("explain", "--allow", "far.test", env=VARIABLES).out
    assert "proxy.test:3128" in explained
    everything = result.stdout + result.stderr + json.dumps(result.record) + explained
    assert PASSWORD not in everything and CREDENTIALS not in everything


def test_passing_the_proxy_variables_on_keeps_ours(user_jar):
    options = ["--allow", "far.test", "--env", "http_proxy", "--env", "HTTP*"]
    output = user_jar.sh("echo $http_proxy $HTTPS_PROXY", *options, env=VARIABLES).out
    ours = "http://127.0.0.1:" if user_jar.seal == "namespaces" else "http://127."
    assert output.count(ours) == 2


@pytest.mark.parametrize("url", [f"socks5://ann:{PASSWORD}@proxy.test", f"ann:{PASSWORD}"])
def test_a_proxy_that_cannot_be_used_stops_the_run(user_jar, url):
    result = user_jar.sh("echo ran", "--allow", "far.test", env={"https_proxy": url}).check(125)
    assert result.stdout == "" and "https_proxy" in result.stderr
    assert PASSWORD not in result.stderr
    assert user_jar.sh("echo ran", env={"https_proxy": url}).out == "ran"


@pytest.mark.parametrize("how", ["--no-proxytunnel", "--proxytunnel"])
def test_a_nested_jar_can_narrow_the_list_but_not_widen_it(jar, lab, how):
    for name in ("both.test", "outer.test", "inner.test"):
        lab.add_host(name, HOST)
    site = lab.http(HOST, 80)
    result = jar.run(
        "--allow", "both.test", "--allow", "outer.test", "--",
        "belljar", "--allow", "both.test", "--allow", "inner.test", "--",
        "curl", "-s", how, "http://{both,outer,inner}.test/", record=True,
    ).check(86)
    assert [request.headers["Host"] for request in site.requests] == ["both.test"]
    assert attempts_of(result) == [("proxy", "inner.test", 80)]
    assert "outer.test" in result.stderr
