"""`forward` and `publish`, and what they share with CONNECT: they behave as TCP would."""

import errno
import os
import re
import signal
import socket
import threading

import pytest

from harness import HOST, HOST6, wait_until
from harness.doors import (
    PATIENCE, PROXIED, Inside, accept, descriptors_of, init_of, listen_outside,
    proxy_process_of, read_exactly, read_head, read_to_end, reset,
)

pytestmark = pytest.mark.both_seals


def connect_outside(lab, port):
    return lab.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))


class Door:
    """One door of any kind; pair() gives a client and its server."""

    def __init__(self, jar, kind):
        self.lab, self.kind = jar.lab, kind
        self.is_proxied = (jar.seal, kind) in PROXIED
        value = {"allow": f"{HOST}:7000", "forward": f"6000:{HOST}:7000", "publish": "6000:7000"}
        self.inside = Inside(jar, f"--{kind}", value[kind])
        if kind == "publish":
            self.listener = self.inside.listen(7000)
        else:
            self.listener = listen_outside(self.lab, HOST, 7000)

    def pair(self):
        if self.kind == "publish":
            client = connect_outside(self.lab, 6000)
        elif self.kind == "forward":
            client = self.inside.connect(6000)
        else:
            client = self.inside.tunnel(f"{HOST}:7000")
        return client, self.lab.enter_context(accept(self.listener))


@pytest.fixture(params=["allow", "forward", "publish"])
def door(request, user_jar):
    return Door(user_jar, request.param)


def fill(connection):
    """Sends until nothing more is taken, and returns how much that was."""
    sent = 0
    connection.settimeout(0.2)
    with pytest.raises(TimeoutError):
        while sent < 1 << 30:
            sent += connection.send(bytes(1 << 20))
    connection.settimeout(PATIENCE)
    return sent


def test_a_half_close_is_passed_on_and_the_other_way_stays_open(door):
    for first, second in (door.pair(), reversed(door.pair())):
        first.sendall(b"question")
        first.shutdown(socket.SHUT_WR)
        assert read_to_end(second) == b"question"
        second.sendall(b"answer")
        second.close()
        assert read_to_end(first) == b"answer"


def test_a_reset_is_passed_on_after_the_last_words(door):
    for first, second in (door.pair(), reversed(door.pair())):
        second.sendall(b".")
        assert first.recv(1) == b"."
        first.sendall(b"last words")
        reset(first)
        assert read_exactly(second, 10) == b"last words"
        with pytest.raises(ConnectionResetError):
            second.recv(1)


def test_a_writer_learns_that_its_peer_is_gone(door):
    client, server = door.pair()
    fill(client)
    server.close()
    with pytest.raises(ConnectionError):
        client.sendall(bytes(64 << 20))


def test_a_reader_that_stalls_holds_up_its_writer_alone(door):
    client, server = door.pair()
    sent = fill(server)
    other_client, other_server = door.pair()
    other_client.sendall(b"a")
    client.sendall(b"b")
    assert (other_server.recv(1), server.recv(1)) == (b"a", b"b")
    server.close()
    assert len(read_to_end(client)) == sent


def test_bytes_arrive_whole_both_ways_at_once_and_are_counted(door):
    client, server = door.pair()
    up, down = os.urandom(9 << 20), os.urandom(5 << 20)
    for end, data in ((client, up), (server, down)):
        threading.Thread(target=end.sendall, args=[data]).start()
    assert read_exactly(server, len(up)) == up and read_exactly(client, len(down)) == down
    client.close()
    server.close()
    [use] = door.inside.finish().check().record["doors"]
    out_of_jar, into_jar = (down, up) if door.kind == "publish" else (up, down)
    assert (use["door"], use["connections"]) == (door.kind, 1)
    counts = (len(out_of_jar), len(into_jar)) if door.is_proxied else (None, None)
    assert (use["bytes_sent"], use["bytes_received"]) == counts


def test_what_was_sent_before_the_jar_ended_is_delivered(door):
    in_jar, outside = reversed(door.pair()) if door.kind == "publish" else door.pair()
    sent = fill(in_jar)
    in_jar.close()
    door.inside.release()
    assert len(read_to_end(outside)) == sent
    door.inside.finish().check()


def test_ended_connections_leave_no_descriptor(door):
    proc = (proxy_process_of if door.is_proxied else init_of)(door.inside.process)
    client, server = door.pair()
    idle = descriptors_of(proc) - 2 * door.is_proxied
    for ending in [socket.socket.close, reset] * 20:
        ending(client)
        server.close()
        client, server = door.pair()
    reset(server)
    wait_until(lambda: descriptors_of(proc) == idle)


def test_bytes_sent_right_behind_connect_are_not_lost(user_jar, lab):
    lab.tcp(HOST, 443)
    client = Inside(user_jar, "--allow", HOST).ask(f"CONNECT {HOST}:443 HTTP/1.1", body=b"eager")
    assert "content-length" not in read_head(client).fields
    assert read_exactly(client, 5) == b"eager"


@pytest.mark.parametrize("value, address", [
    ("80", "127.0.0.1"), ("80", "::1"), ("80:db.test:80", HOST), (f"80:[{HOST6}]:80", HOST6),
])
def test_forward_brings_one_service_to_both_loopback_addresses(jar, lab, value, address):
    lab.add_host("db.test")
    lab.http(address, 80)
    lab.http(address, 81)
    script = "curl -s 127.0.0.1 '[::1]'; curl -s localhost:81; echo $?"
    shared = jar.seal == "filter" and address in ("127.0.0.1", "::1")
    other = ["hello", "0"] if shared else ["7"]
    assert jar.sh(script, "--forward", value).out.split() == ["hello", "hello", *other]


@pytest.mark.namespaces_only("the client itself is refused")
def test_a_forward_to_nothing_resets_and_says_why(user_jar):
    result = user_jar.python("""
        import socket
        socket.create_connection(("localhost", 5432)).recv(1)
    """, "--forward", "5432", record=True).check(1)
    assert "ConnectionResetError" in result.stderr
    assert "localhost:5432 failed: Connection refused" in result.stderr
    assert result.record["attempts"] == []


def test_a_message_sent_as_the_commands_last_act_arrives(jar, lab):
    listener = listen_outside(lab, "127.0.0.1", 6000)
    for _ in range(10):
        jar.run("--forward", "6000", "--", "bash", "-c", "echo bye > /dev/tcp/::1/6000").check()
        assert read_to_end(accept(listener)) == b"bye\n"


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "0.0.0.0"])
def test_publish_chooses_a_free_port_and_makes_it_known(jar, lab, address):
    inside = Inside(jar, "--quiet", "--publish", "0:80")
    line = inside.process.stderr.readline()
    port = int(re.fullmatch(r"belljar: published port 80 at 127\.0\.0\.1:(\d+)\n", line)[1])
    with pytest.raises(ConnectionResetError):
        connect_outside(lab, port).recv(1)

    listener = inside.listen(80, address)
    connect_outside(lab, port).sendall(b"hi")
    assert read_exactly(accept(listener), 2) == b"hi"
    [use] = inside.finish().check().record["doors"]
    assert (use["port"], use["jar_port"], use["connections"], use["failures"]) == (port, 80, 1, 1)


def port_inside(jar):
    """Under the filter seal, to publish a port as itself takes no door."""
    return 8000 if jar.seal == "namespaces" else 8001


def test_a_published_port_is_on_loopback_only_and_ends_with_the_run(jar, lab):
    lab.add_address(HOST)
    for _ in range(2):
        inside = Inside(jar, "--publish", f"8000:{port_inside(jar)}")
        listener = inside.listen(port_inside(jar))
        client = connect_outside(lab, 8000)
        accept(listener).close()
        listener.close()
        assert read_to_end(client) == b""
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((HOST, 8000))
        assert inside.finish().check().stderr == ""
        with pytest.raises(ConnectionRefusedError):
            connect_outside(lab, 8000)


def test_a_busy_host_port_stops_the_run(jar, lab):
    lab.tcp("127.0.0.1", 8000)
    result = jar.sh("echo ran", "--publish", f"8000:{port_inside(jar)}", record=True).check(125)
    assert result.stdout == "" and f"--publish 0:{port_inside(jar)}" in result.stderr
    assert result.record["verdict"] == "error"


@pytest.mark.parametrize("options, words", [
    (["--forward", "db.test:5432:5432"], "PORT:HOST:PORT"),
    (["--publish", "0.0.0.0:80:80"], "HOSTPORT:PORT"),
    (["--allow", "https://ok.test/"], "not a URL"),
    (["--forward", "80", "--forward", "80:db.test:80"], "leads elsewhere"),
    (["--publish", "8000:1", "--publish", "8000:2"], "leads elsewhere"),
    (["--forward", "8000", "--publish", "8000"], "is forwarded"),
])
def test_a_door_that_makes_no_sense_is_refused(user_jar, options, words):
    result = user_jar.sh("echo ran", *options).check(125)
    assert result.stdout == "" and words in result.stderr


def test_the_doors_stay_open_for_the_clean_up_after_ctrl_c(jar, lab):
    lab.http("127.0.0.1", 8000)
    script = "trap 'curl -s localhost:8000; exit 7' INT; echo ready; while :; do sleep 1; done"
    terminal = jar.terminal("--forward", "8000", "--", "sh", "-c", script)
    terminal.expect("ready")
    terminal.send("\x03")
    terminal.expect("hello")
    assert terminal.wait() == 7


def test_the_doors_close_when_belljar_is_killed(jar, lab):
    inside = Inside(jar, "--publish", f"8000:{port_inside(jar)}")

    def is_refused():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 8000)) == errno.ECONNREFUSED

    assert not is_refused()
    inside.process.kill()
    wait_until(is_refused)


def test_a_proxy_that_died_fails_the_run(jar):
    inside = Inside(jar, "--forward=8000" if jar.seal == "namespaces" else "--allow=ok.test")
    os.kill(int(proxy_process_of(inside.process).name), signal.SIGKILL)
    assert "belljar-doors" in inside.finish().check(125).stderr


def test_the_doors_are_open_in_the_shell_after_a_failure(jar, lab):
    lab.http("127.0.0.1", 8000)
    script = "curl -s localhost:8000 > /dev/null; exit 3"
    jar.write("belljar.ini", f"[stage a]\nforward = 8000\nrun = {script}\n")
    terminal = jar.terminal("stage", "a", "--shell-on-failure")
    terminal.expect("opening a shell")
    terminal.send("curl -s localhost:8000; exit\n")
    terminal.expect("hello")
    assert terminal.wait() == 3
