"""The proxy as an HTTP intermediary (RFC 9110 and 9112), with the test at both ends."""

import os
import resource
import socket
import threading

import pytest

from harness import HOST, OTHER_HOST, wait_until
from harness.doors import (
    Inside, accept, attempts_of, head, listen_outside, read_exactly, read_head, read_response,
    read_to_end, reset,
)

pytestmark = [pytest.mark.sanitized, pytest.mark.both_seals]

GET = "GET http://ok.test/ HTTP/1.1"
POST = "POST http://ok.test/ HTTP/1.1"
CHUNKED = "Transfer-Encoding: chunked"
OK = head("HTTP/1.1 200 OK", "Content-Length: 2") + b"ok"


@pytest.fixture
def origin(lab):
    lab.add_host("ok.test", HOST)
    return listen_outside(lab, HOST, 80)


@pytest.fixture
def inside(user_jar, origin):
    return Inside(user_jar, "--allow", "*.ok.test", "--allow", "ok.test")


def exchange(inside, origin, *lines):
    """Sends a request; gives the client, the server, and the head that the server got."""
    client = inside.ask(*lines)
    server = accept(origin)
    return client, server, read_head(server)


def test_every_request_on_a_kept_connection_is_checked(inside, origin):
    client, server, _ = exchange(inside, origin, GET)
    server.sendall(OK)
    assert read_response(client).body == b"ok"
    client.sendall(head("GET http://ok.test/2 HTTP/1.1") + head("GET http://no.test/ HTTP/1.1"))
    assert read_head(server).line == "GET /2 HTTP/1.1"
    server.sendall(OK)
    assert [read_response(client).status for _ in range(2)] == [200, 403]
    assert read_to_end(server) == b"" and read_to_end(client) == b""
    assert attempts_of(inside.finish()) == [("proxy", "no.test", 80)]


def test_a_kept_connection_follows_its_requests_to_another_host(inside, origin, lab):
    lab.add_host("b.ok.test", OTHER_HOST)
    lab.http(OTHER_HOST, 80, body=b"other")
    client, server, _ = exchange(inside, origin, GET)
    server.sendall(OK)
    client.sendall(head("GET http://b.ok.test/ HTTP/1.1"))
    assert [read_response(client).body for _ in range(2)] == [b"ok", b"other"]
    assert read_to_end(server) == b""


def test_a_server_that_closes_between_requests_is_dialled_again(inside, origin):
    client, server, _ = exchange(inside, origin, GET)
    server.sendall(OK)
    assert read_response(client).body == b"ok"
    server.shutdown(socket.SHUT_WR)
    assert read_to_end(server) == b""
    client.sendall(head(GET))
    assert read_head(accept(origin)).line == "GET / HTTP/1.1"


def test_fields_for_one_hop_stay_behind_and_host_follows_the_url(inside, origin):
    client, server, request = exchange(
        inside, origin, "GET http://OK.test?a=%2f HTTP/1.1", "Host: no.test", "X-Kept:  a b ",
        "Connection: x-hop, keep-alive", "X-Hop: 1", "Proxy-Authorization: Basic eDp5",
        "Proxy-Connection: keep-alive", "TE: trailers", "Upgrade: h2c", "Authorization: Bearer x",
    )
    assert request == ("GET /?a=%2f HTTP/1.1", {
        "host": "ok.test", "x-kept": "a b", "authorization": "Bearer x", "via": "1.1 belljar",
    })
    server.sendall(head("HTTP/1.0 204 Fine", "Keep-Alive: timeout=5", "X-Kept : 1"))
    assert read_head(client) == ("HTTP/1.1 204 Fine", {"x-kept": "1", "via": "1.0 belljar"})


@pytest.mark.parametrize("framing", ["length", "chunks"])
def test_a_body_is_never_taken_for_a_request(inside, origin, framing):
    body = head("GET http://no.test/ HTTP/1.1") + os.urandom(3 << 20)
    field = f"Content-Length: {len(body)}"
    if framing == "chunks":
        field, body = CHUNKED, b"1;a=b\r\n.\r\n%x\r\n%s\r\n0\r\nSum: 1\r\n\r\n" % (len(body), body)
    name = field.split(":")[0]
    client, server, request = exchange(inside, origin, POST, field, f"Connection: {name}")
    assert name.lower() in request.fields

    threading.Thread(target=client.sendall, args=[body + head(GET)]).start()
    assert read_exactly(server, len(body)) == body
    threading.Thread(target=server.sendall, args=[head("HTTP/1.1 200 OK", field) + body]).start()
    assert name.lower() in read_head(client).fields
    assert read_exactly(client, len(body)) == body
    assert read_head(server).line == "GET / HTTP/1.1"
    inside.finish().check(0)


def test_responses_without_a_body_keep_the_connection(inside, origin):
    client, server, _ = exchange(inside, origin, "HEAD http://ok.test/ HTTP/1.1")
    for status in (200, 304, 204):
        server.sendall(head(f"HTTP/1.1 {status} X", "Content-Length: 9"))
        assert read_head(client).line == f"HTTP/1.1 {status} X"
        client.sendall(head(GET))
        assert read_head(server).line == "GET / HTTP/1.1"


def test_100_continue_is_relayed(inside, origin):
    client, server, request = exchange(
        inside, origin, POST, "Expect: 100-continue", "Content-Length: 4"
    )
    assert request.fields["expect"] == "100-continue"
    server.sendall(head("HTTP/1.1 100 Continue"))
    assert read_head(client).line == "HTTP/1.1 100 Continue"
    client.sendall(b"body")
    assert read_exactly(server, 4) == b"body"
    server.sendall(OK)
    assert read_response(client).body == b"ok"


def test_an_answer_before_the_end_of_the_body_ends_the_connection(inside, origin):
    client, server, _ = exchange(inside, origin, POST, "Content-Length: 1000")
    server.sendall(head("HTTP/1.1 413 Too Large", "Content-Length: 0"))
    response = read_response(client)
    assert (response.status, response.fields["connection"]) == (413, "close")
    assert read_to_end(client) == b""


def test_a_refused_upload_still_gets_its_403(inside):
    client = inside.ask("PUT http://no.test/ HTTP/1.1", f"Content-Length: {32 << 20}")
    client.sendall(bytes(32 << 20))
    assert read_response(client).status == 403


def test_an_old_client_gets_one_response_and_no_chunks(inside, origin):
    client, server, request = exchange(
        inside, origin, "GET http://ok.test/ HTTP/1.0", "Connection: keep-alive"
    )
    assert request.line == "GET / HTTP/1.0"
    server.sendall(head("HTTP/1.1 103 Early Hints") + OK)
    assert read_response(client).body == b"ok" and read_to_end(client) == b""


def test_a_body_that_ends_with_the_connection_tells_a_close_from_a_reset(inside, origin):
    client, server, _ = exchange(inside, origin, GET)
    server.sendall(head("HTTP/1.1 200 OK") + b"all")
    server.close()
    assert read_head(client).fields["connection"] == "close" and read_to_end(client) == b"all"

    client, server, _ = exchange(inside, origin, GET)
    server.sendall(head("HTTP/1.1 200 OK"))
    read_head(client)
    reset(server)
    with pytest.raises(ConnectionResetError):
        read_to_end(client)


def test_a_client_that_has_closed_its_side_still_gets_the_response(inside, origin):
    client, server, _ = exchange(inside, origin, GET)
    client.shutdown(socket.SHUT_WR)
    assert read_to_end(server) == b""
    server.sendall(OK)
    assert read_response(client).body == b"ok"


def test_an_upgrade_becomes_a_tunnel(inside, origin):
    fields = ["Connection: Upgrade", "Upgrade: websocket"]
    client, server, request = exchange(inside, origin, GET, *fields)
    assert (request.fields["connection"], request.fields["upgrade"]) == ("upgrade", "websocket")
    server.sendall(head("HTTP/1.1 101 Switching", *fields) + b"first")
    assert read_head(client).fields["upgrade"] == "websocket"
    client.sendall(b"\0frame")
    assert (read_exactly(client, 5), read_exactly(server, 6)) == (b"first", b"\0frame")


def test_options_follows_its_special_rules(inside, origin):
    line = "OPTIONS http://ok.test HTTP/1.1"
    request = exchange(inside, origin, line, "Max-Forwards: 3")[2]
    assert (request.line, request.fields["max-forwards"]) == ("OPTIONS * HTTP/1.1", "2")
    assert inside.status(line, "Max-Forwards: 0") == 200


def test_a_request_may_come_byte_by_byte(inside, origin):
    client = inside.connect()
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in b"\r\nPURGE http://ok.test/ HTTP/1.1\nHost: b\n\n":
        client.send(bytes([byte]))
    assert read_head(accept(origin)).line == "PURGE / HTTP/1.1"


def test_bad_requests_get_a_reason_and_reach_nobody(inside, origin):
    for status, request in [
        (400, head("GET / HTTP/1.1", "Host: ok.test")),
        (400, head("CONNECT ok.test HTTP/1.1")),
        (400, head("GET http://ok.test%00.no.test/ HTTP/1.1")),
        (400, head(POST, CHUNKED, "Content-Length: 1")),
        (400, head(GET, "A: b", " folded")),
        (400, f"{GET}\r\n\r\n".encode()),
        (400, head(GET, "Host: ok.test/a")),
        (400, head(POST, "Transfer-Encoding: gzip")),
        (501, head(POST, "Transfer-Encoding: gzip , chunked")),
        (501, head(POST, "Transfer-Encoding: unknown", CHUNKED)),
        (400, b"\x16\x03\x01\x02\x00"),
        (431, head(GET, "A: " + "b" * 65536)),
        (431, b"GET http://ok.test/" + b"a" * 70000),
        (431, head(GET, *["A: b"] * 257)),
        (501, head("GET https://ok.test/ HTTP/1.1")),
        (501, head("TRACE http://ok.test/ HTTP/1.1")),
        (505, head("PRI * HTTP/2.0")),
    ]:
        client = inside.connect()
        client.sendall(request)
        response = read_response(client)
        assert (response.status, response.body[:9]) == (status, b"belljar: "), request[:50]
        assert read_to_end(client) == b""
    assert exchange(inside, origin, GET, "A: " + "b" * 65000)[2].line == "GET / HTTP/1.1"
    assert inside.finish().check(0).record["doors"][0]["connections"] == 1


def test_a_malformed_chunk_goes_no_further(inside, origin):
    client, server, _ = exchange(inside, origin, POST, CHUNKED)
    client.sendall(b"1\r\na\r\n1;\nb\r\n0\r\n\r\n")
    assert read_response(client).status == 400
    assert read_to_end(server) == b"1\r\na\r\n1;"


def test_bad_responses_give_502(inside, origin):
    for response in [
        b"",
        head("SSH-2.0-OpenSSH"),
        head("HTTP/1.1 200 OK", "Content-Length: 1", "Content-Length: 2"),
        head("HTTP/1.1 101 Unasked"),
        head("HTTP/1.1 200 OK", "A: " + "b" * 65536),
    ]:
        client, server, _ = exchange(inside, origin, GET)
        server.sendall(response)
        server.close()
        assert read_response(client).status == 502, response[:50]


@pytest.mark.heavy
def test_time_limits_end_in_408_and_504_but_spare_a_quiet_tunnel(inside, origin, lab):
    lab.add_host("silent.ok.test", OTHER_HOST)
    silent = listen_outside(lab, OTHER_HOST, 80, backlog=0)
    lab.enter_context(socket.create_connection(silent.getsockname()))  # fills its queue
    lab.resolv_conf.write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    lab.udp("127.0.0.1", 53, lambda question: None)

    tunnel, far_end = inside.tunnel("ok.test:80"), accept(origin)
    patient, slow_server, _ = exchange(inside, origin, GET)
    stalled = inside.connect()
    stalled.sendall(b"GET http://ok.test/ HT")
    no_answer = inside.ask("CONNECT silent.ok.test:80 HTTP/1.1")
    no_dns = inside.ask("CONNECT unknown.ok.test:80 HTTP/1.1")

    assert [read_response(at).status for at in (stalled, no_answer)] == [408, 504]
    assert b"no answer from DNS" in read_response(no_dns).body
    tunnel.sendall(b"still here")
    slow_server.sendall(OK)
    assert read_exactly(far_end, 10) == b"still here" and read_response(patient).body == b"ok"
    inside.finish().check(0)


def test_past_the_limit_on_connections_a_client_gets_503_at_once(user_jar, lab):
    lab.add_host("ok.test", HOST)
    lab.http(HOST, 80)
    inside = Inside(
        user_jar, "--allow", "ok.test",
        before=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (90, 104)),
    )
    tunnels = [inside.tunnel("ok.test:80") for _ in range(20)]
    response = read_response(inside.connect())
    assert response.status == 503 and b"20 connections" in response.body
    tunnels.pop().close()
    wait_until(lambda: inside.status(GET) == 200)
