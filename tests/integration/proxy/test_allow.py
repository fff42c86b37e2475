"""`allow`: which requests pass the proxy, and what the others lead to."""

import json
import re
import select
import socket
import struct
import threading

import pytest

from harness import HOST, HOST6, OTHER_HOST
from harness.doors import Inside, attempts_of, proxy_process_of, read_response

pytestmark = pytest.mark.both_seals

# For bash.
PROXY_AS_FILE = "/dev/tcp/$(echo ${http_proxy##*/} | tr : /)"


@pytest.fixture
def site(lab):
    for name in ("ok.test", "a.ok.test", "notok.test", "other.test"):
        lab.add_host(name, HOST)
    return lab.http(HOST, 80)


def serve_dns(lab, address_for):
    """Answers each A question with address_for(name)."""

    def answer(question):
        end = question.index(b"\0", 12) + 5
        labels, at = [], 12
        while question[at]:
            labels.append(question[at + 1:at + 1 + question[at]].decode())
            at += 1 + question[at]
        address = address_for(".".join(labels)) if question[end - 3] == 1 else ""
        if address is None:
            return None
        record = address and b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 0, 4)
        counts = struct.pack("!HHHHH", 0x8180, 1, bool(address), 0, 0)
        body = record + socket.inet_aton(address) if address else b""
        return question[:2] + counts + question[12:end] + body

    return lab.udp("127.0.0.1", 53, answer)


def test_an_allowed_host_is_served_and_another_is_refused_and_reported(jar, site):
    script = "curl -s http://ok.test/; curl -s -w '%{http_code}' http://other.test/; exit 0"
    assert jar.outside.sh(script).out == "hello\nhello\n200"
    site.requests.clear()

    result = jar.sh(script, "--allow", "ok.test", record=True).check(86)
    assert result.stdout == (
        "hello\n"
        "belljar: other.test:80 is not allowed; pass --allow 'other.test:80' to reach it\n403"
    )
    assert [request.headers["Host"] for request in site.requests] == ["ok.test"]
    assert attempts_of(result) == [("proxy", "other.test", 80)]
    assert result.record["attempts"][0]["programs"] == ["sh", "curl"]
    assert "other.test" in result.stderr


def test_without_allow_there_is_no_proxy(jar):
    address = "0100007F" if jar.seal == "namespaces" else "......7F"
    listeners = f"grep -c ' {address}:.* 0A ' /proc/net/tcp; env | grep -ci 'http.*_proxy'; exit 0"
    assert jar.sh(listeners).out.split() == ["0", "0"]
    assert jar.sh(listeners, "--allow", "ok.test").out.split() == ["1", "4"]


def test_a_wildcard_opens_subdomains_on_its_port_only(user_jar, lab, site):
    lab.http(HOST, 8080)
    inside = Inside(user_jar, "--allow", "*.ok.test:8080")
    targets = ["a.ok.test:8080", "ok.test:8080", "notok.test:8080", "a.ok.test:80"]
    assert [inside.status(f"CONNECT {to} HTTP/1.1") for to in targets] == [200, 403, 403, 403]
    assert len(inside.finish().check(86).record["attempts"]) == 3


def test_a_rule_without_a_port_opens_80_and_443(user_jar, lab, site):
    lab.tcp(HOST, 443)
    lab.tcp(HOST, 22)
    inside = Inside(user_jar, "--allow", "ok.test")
    statuses = [inside.status(f"CONNECT ok.test:{port} HTTP/1.1") for port in (80, 443, 22)]
    assert statuses == [200, 200, 403]


def test_addresses_and_ranges_open_no_names(user_jar, lab, site):
    lab.http(HOST6, 80)
    lab.http("192.0.2.200", 80)
    inside = Inside(user_jar, "--allow", "192.0.2.0/25", "--allow", f"[{HOST6}]")
    hosts = [HOST, f"[{HOST6}]", "192.0.2.200", "ok.test"]
    assert [inside.status(f"GET http://{at}/ HTTP/1.1") for at in hosts] == [200, 200, 403, 403]


@pytest.mark.parametrize("plain, spellings", [
    ("ok.test", ["OK.Test", "ok.test.", "%6fk.test", "ok.test:080", "ok.test:", "x.test@ok.test"]),
    (HOST, ["3221225994", "0xc0.0.2.0xA", "0300.0.2.012", "192.0.522", "[::ffff:c000:20a]"]),
])
def test_odd_spellings_get_the_verdict_of_the_plain_one(user_jar, site, plain, spellings):
    for rule, status in ((plain, 200), ("x.test", 403)):
        inside = Inside(user_jar, "--allow", rule)
        for spelling in spellings:
            assert inside.status(f"GET http://{spelling}/ HTTP/1.1") == status, spelling
        result = inside.finish()
    assert attempts_of(result) == [("proxy", plain, 80)]
    assert [request.headers["Host"].split(":")[0] for request in site.requests] == (
        [plain] * len(spellings)
    )


@pytest.mark.parametrize("address", ["127.0.0.1", "127.9.9.9", "0.0.0.0", "::1", "::ffff:7f00:1"])
def test_a_name_for_a_local_address_needs_a_rule_for_that_address(user_jar, lab, address):
    lab.add_host("sly.test", address)
    server = lab.http("::", 8080)
    rules = ["--allow", "sly.test:8080", "--allow", "0.0.0.0/0:8080", "--allow", "[::]/0:8080"]

    inside = Inside(user_jar, *rules)
    response = read_response(inside.ask("GET http://sly.test:8080/ HTTP/1.1"))
    assert response.status == 403 and not server.connections
    result = inside.finish().check(86)
    assert attempts_of(result) == [("proxy", "sly.test", 8080)]

    remedy = response.body.decode().split("'")[1]
    assert remedy in result.stderr
    inside = Inside(user_jar, *rules, "--allow", remedy)
    assert inside.status("GET http://sly.test:8080/ HTTP/1.1") == 200


@pytest.mark.namespaces_only("all of loopback is the host's")
def test_the_hosts_loopback_stays_shut_to_a_client_that_asks_the_proxy(jar, lab):
    server = lab.http("::", 8080)
    inside = Inside(jar, "--allow", "0.0.0.0/0:8080", "--allow", "localhost:8080")
    for host in ("127.0.0.1", "localhost", "a.localhost", "[::1]", "0.0.0.0", "0x7f.1", "[::]"):
        status = 403 if host == "localhost" else 502  # the rule for the name opens no local address
        assert inside.status(f"CONNECT {host}:8080 HTTP/1.1") == status, host
    assert not server.connections
    inside = Inside(jar, "--allow", "127.0.0.1:8080")
    assert inside.status("GET http://127.0.0.1:8080/ HTTP/1.1") == 200


def test_a_name_is_resolved_once_and_a_refused_one_never(user_jar, lab, site):
    local = lab.http("127.0.0.1", 80)
    answers = iter([HOST, "127.0.0.1"])
    dns = serve_dns(lab, lambda name: next(answers))
    inside = Inside(user_jar, "--allow", "fickle.test")
    assert inside.status("GET http://fickle.test/ HTTP/1.1") == 200
    assert inside.status("GET http://fickle.test/ HTTP/1.1") == 403
    assert inside.status("GET http://made-up-secret.test/ HTTP/1.1") == 403
    assert len(site.requests) == 1 and not local.connections
    assert not any(b"secret" in question for question in dns.datagrams)


def test_a_slow_look_up_and_a_stalled_client_delay_nobody_else(user_jar, lab, site):
    asked, go_on = threading.Event(), threading.Event()
    lab.resolv_conf.write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    serve_dns(lab, lambda name: asked.set() or go_on.wait(30) and HOST)
    inside = Inside(user_jar, "--allow", "*.test")
    inside.connect().sendall(b"GET http://ok.test/ HT")
    slow = [inside.ask(f"GET http://slow{n % 20}.test/ HTTP/1.1") for n in range(40)]
    assert asked.wait(30)

    assert inside.status("GET http://ok.test/ HTTP/1.1") == 200
    assert len(site.requests) == 1
    go_on.set()
    assert {read_response(client).status for client in slow} == {200}


def test_an_unreachable_host_gives_502_and_is_no_attempt(user_jar, lab, site):
    inside = Inside(user_jar, "--allow", "*.test:81", "--allow", "192.0.2.99:81")
    for host, cause in [
        ("ok.test", b"Connection refused"),
        ("192.0.2.99", b"Network (is )?unreachable"),  # musl has no "is"
        ("unknown.test", b"name resolution"),
    ]:
        response = read_response(inside.ask(f"CONNECT {host}:81 HTTP/1.1"))
        assert response.status == 502 and re.search(cause, response.body)
    result = inside.finish().check(0)
    assert result.record["attempts"] == []
    assert [door["failures"] for door in result.record["doors"]] == [1, 1, 1]


def test_a_failed_run_says_why_a_door_led_nowhere(user_jar, site):
    result = user_jar.sh("curl -sf https://ok.test/", "--allow", "ok.test")
    assert "ok.test:443 failed: Connection refused" in result.stderr


def test_each_address_of_a_name_is_tried(user_jar, lab):
    lab.add_host("both.test", HOST6, OTHER_HOST, HOST)
    with socket.create_server((OTHER_HOST, 80), backlog=0) as silent:
        with socket.create_connection(silent.getsockname()):  # its queue is full from now on
            lab.http(HOST, 80)
            inside = Inside(user_jar, "--allow", "both.test")
            assert inside.status("GET http://both.test/ HTTP/1.1") == 200


@pytest.mark.parametrize("host, protocol", [("ok.test", "tcp"), (HOST, "tcp")])
def test_there_is_no_way_around_the_proxy(jar, site, host, protocol):
    script = f"curl -s --noproxy '*' http://{host}/"
    assert jar.outside.sh(script).out == "hello"
    site.connections.clear()
    result = jar.sh(script, "--allow", "ok.test:80", "--allow", HOST, record=True).check(86)
    assert not site.connections
    if jar.seal == "filter":  # the hosts file has given the client the real address
        host = HOST
    assert [attempt[:2] for attempt in attempts_of(result)] == [(protocol, host)]
    assert "went around the proxy" in result.stderr and f"--forward {host}:80" in result.stderr


def test_a_refusal_counts_even_if_the_client_does_not_wait_for_it(jar):
    fire = rf"printf 'CONNECT no.test:443 HTTP/1.1\r\n\r\n' > {PROXY_AS_FILE}"
    for _ in range(15):
        result = jar.run("--allow", "ok.test", "--", "bash", "-c", fire, record=True).check(86)
        assert attempts_of(result) == [("proxy", "no.test", 443)]


def test_a_request_that_could_not_be_served_anyway_is_still_an_attempt(user_jar):
    inside = Inside(user_jar, "--allow", "ok.test")
    for url in ("ftp://no.test/", "https://no.test/", "gopher://no.test/"):
        assert inside.status(f"GET {url} HTTP/1.1") == 403
    assert inside.status("PUT http://no.test/ HTTP/1.1", "Content-Length: many") == 403
    assert [port for _, _, port in attempts_of(inside.finish().check(86))] == [21, 443, None, 80]


def test_past_the_limit_on_look_ups_a_client_gets_503_at_once(user_jar, lab):
    lab.resolv_conf.write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    lab.udp("127.0.0.1", 53, lambda question: None)
    inside = Inside(user_jar, "--allow", "*.test")
    clients = [inside.ask(f"CONNECT n{number}.test:80 HTTP/1.1") for number in range(257)]
    [turned_away] = select.select(clients, [], [], 30)[0]
    assert read_response(turned_away).status == 503
    for client in clients:
        client.close()
    inside.finish().check()


def test_refusals_obey_ignore_and_attempts(user_jar):
    script = "curl -s http://no.test/ > /dev/null"
    user_jar.sh(script, "--allow", "ok.test", "--ignore", "no.test").check(0)
    user_jar.sh(script, "--allow", "ok.test", "--attempts", "warn").check(0)
    user_jar.sh(f"{script}; sleep 600", "--allow", "ok.test", "--attempts", "stop").check(86)


def test_a_crowd_of_refusals_is_counted_exactly(user_jar):
    inside = Inside(user_jar, "--allow", "ok.test")
    clients = [inside.ask("CONNECT no.test:443 HTTP/1.1") for _ in range(300)]
    assert {read_response(client).status for client in clients} == {403}
    assert sum(attempt["count"] for attempt in inside.finish().record["attempts"]) == 300


@pytest.mark.heavy
def test_the_proxy_is_there_for_the_commands_first_act(jar, site):
    first_act = (
        f"exec 3<> {PROXY_AS_FILE} && "
        r"printf 'CONNECT ok.test:80 HTTP/1.1\r\n\r\n' >&3 && read -r _ code _ <&3 && echo $code"
    )
    script = 'for _ in $(seq 200); do belljar --seal $1 --allow ok.test -- bash -c "$0"; done'
    assert jar.outside.run("sh", "-c", script, first_act, jar.seal).out.split() == ["200"] * 200


def test_the_commands_own_server_is_reached_by_every_loopback_name(jar):
    result = jar.python("""
        import http.server, socket, subprocess, threading, urllib.request

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b"proxied" if "Via" in self.headers else b"direct")

        class Server(http.server.HTTPServer):
            address_family = socket.AF_INET6

        threading.Thread(target=Server(("::", 8000), Handler).serve_forever, daemon=True).start()
        for host in ("localhost", "127.0.0.1", "[::1]", "app.localhost", "belljar", "127.0.0.2"):
            url = f"http://{host}:8000/"
            assert subprocess.check_output(["curl", "-sg", url]) == b"direct", host
            assert urllib.request.urlopen(url).status == 200, host
    """, "--allow", "ok.test", record=True).check()
    assert result.record["attempts"] == [] and result.record["doors"] == []


OWN_HOSTS = [
    "[::1]", "127.0.0.2", "localhost", "a.localhost", "localhost.localdomain", "ip6-localhost",
    "belljar", "BellJar.", "0.0.0.0", "[::]", "[::ffff:127.0.0.1]", "[fd62:656c:6c6a::1]",
]


@pytest.mark.namespaces_only("all of loopback is the host's")
@pytest.mark.parametrize("env", [{}, {"all_proxy": f"{OTHER_HOST}:3128"}], ids=["alone", "chained"])
def test_a_request_for_the_jar_itself_stays_inside_and_is_no_attempt(jar, lab, env):
    outside, company = lab.http("::", 8000), lab.tcp(OTHER_HOST, 3128)
    inside = Inside(jar, "--allow", "ok.test", env=env)
    for host in OWN_HOSTS:
        assert inside.status(f"CONNECT {host}:8000 HTTP/1.1") == 502, host
        response = read_response(inside.ask(f"GET http://{host}:8000/ HTTP/1.1"))
        assert response.status == 502 and b"refused in the jar" in response.body, host

    listener = inside.listen(8000, "::")
    for host in OWN_HOSTS:
        with inside.tunnel(f"{host}:8000") as client, listener.accept()[0] as server:
            client.sendall(b".")
            assert server.recv(1) == b".", host
    result = inside.finish().check()
    assert (result.record["attempts"], result.stderr) == ([], "")
    assert not outside.connections and not company.connections


def test_the_record_counts_traffic_and_holds_none_of_it(user_jar, lab, site):
    lab.tcp(HOST, 443)
    inside = Inside(user_jar, "--allow", "ok.test", "--allow", "unused.test")
    for _ in range(2):
        with inside.tunnel("ok.test:443") as client:
            client.sendall(b"private")
            assert client.recv(7, socket.MSG_WAITALL) == b"private"
    assert inside.status("GET http://ok.test/private HTTP/1.1", "X-Key: private") == 200
    record = inside.finish().check().record
    assert record["doors"][0] == {
        "door": "allow", "host": "ok.test", "port": 443, "jar_port": None, "connections": 2,
        "failures": 0, "last_failure": None, "bytes_sent": 14, "bytes_received": 14,
        "bytes_lost": 0,
    }
    assert [(door["port"], door["connections"]) for door in record["doors"][1:]] == [(80, 1)]
    assert "private" not in json.dumps(record)


def test_the_record_lists_1024_destinations(user_jar):
    inside = Inside(user_jar, "--allow", "[2001:db8::]/32")
    for number in range(1030):
        assert inside.status(f"CONNECT [2001:db8::{number}]:80 HTTP/1.1") == 502
    record = inside.finish().check().record
    assert (len(record["doors"]), record["doors_unlisted"]) == (1024, 6)


def test_requests_are_read_without_roots_rights(root_jar):
    inside = Inside(root_jar, "--allow", "ok.test")
    lines = (proxy_process_of(inside.process) / "status").read_text().splitlines()
    status = {name: value.split() for name, value in (line.split(":", 1) for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"] and status["Groups"] == []
    assert int(status["CapPrm"][0], 16) == 0 and status["NoNewPrivs"] == ["1"]


def test_explain_lists_the_doors(user_jar):
    text = user_jar.run(
        "explain", "--allow", "*.OK.test", "--forward", "1:db.test:2", "--publish", "0:3"
    ).out
    assert "allow *.ok.test on ports 80 and 443" in text
    assert "forward port 1 to db.test:2" in text and "publish port 3 at a free port" in text
