"""What the command sent through a door before it exited arrives, or the run says so."""

import contextlib
import socket
import time

import pytest

from harness import HOST, processes, wait_until
from harness.doors import PATIENCE, PROXIED, accept, listen_outside, read_to_end, reset

SIZE = 40 << 20
# Each makes `peer` in the jar.
DOORS = {
    "forward": (f"6000:{HOST}:7000", "peer = socket.create_connection(('localhost', 6000))"),
    "allow": (f"{HOST}:7000", f"""
peer = socket.create_connection(os.environ["http_proxy"].rpartition("/")[2].split(":"))
peer.sendall(b"CONNECT {HOST}:7000 HTTP/1.1\\r\\n\\r\\n")
peer.recv(1000)"""),
    "publish": ("6000:7000", """
listener = socket.create_server(("127.0.0.1", 7000))
print("listening", flush=True)
peer = listener.accept()[0]"""),
}
# It fills every buffer on the way, so that the kernel cannot finish the job alone.
SEND = """
sent = 0
peer.settimeout(0.2)
with contextlib.suppress(TimeoutError):
    while sent < 1 << 30:
        sent += peer.send(bytes(1 << 20))
print(sent, flush=True)
"""


@pytest.fixture
def out(seal):
    """A door that leads out through the proxy, which the filter seal's `forward` does not."""
    return "forward" if seal == "namespaces" else "allow"


def send_and_exit(jar, door, *options):
    """Returns the run, the end outside, and how many bytes were sent."""
    value, connect = DOORS[door]
    listener = None if door == "publish" else listen_outside(jar.lab, HOST, 7000)
    code = f"import contextlib, os, socket\n{connect}{SEND}"
    run = jar.start(f"--{door}", value, *options, "--", "python3", "-c", code, record=True)
    if listener:
        outside = accept(listener)
    else:
        assert run.readline() == "listening"
        outside = socket.create_connection(("127.0.0.1", 6000), PATIENCE)
    jar.lab.enter_context(outside)
    sent = int(run.readline())
    # init tells the proxy of the jar's end before it exits.
    wait_until(lambda: processes.live_children(run.pid) == ["belljar-doors"])
    return run, outside, sent


@pytest.mark.parametrize("seal, door", PROXIED, indirect=["seal"])
def test_all_arrives_at_a_receiver_that_starts_late(jar, door):
    run, outside, sent = send_and_exit(jar, door)
    time.sleep(2.3)
    assert len(read_to_end(outside)) == sent
    result = run.finish().check()
    assert (result.stderr, result.record["doors"][0]["bytes_lost"]) == ("", 0)


@pytest.mark.parametrize("seal, door", PROXIED, indirect=["seal"])
def test_all_arrives_at_a_receiver_that_answers_the_dead_sender(user_jar, door):
    run, outside, sent = send_and_exit(user_jar, door)
    received = 0
    while received < sent:
        # The proxy hangs up once this socket holds the rest, as the sender's kernel would.
        with contextlib.suppress(ConnectionError):
            outside.sendall(b"ok")
        chunk = outside.recv(1 << 16)
        assert chunk
        received += len(chunk)
        time.sleep(0.02 if sent - received < 1 << 20 else 0)
    assert run.finish().check().stderr == ""


@pytest.mark.parametrize("seal, door", PROXIED, indirect=["seal"])
def test_the_timeout_ends_the_delivery_and_the_loss_is_told(user_jar, door):
    run, outside, _ = send_and_exit(user_jar, door, "--timeout", "1500ms")
    result = run.finish().check(124)
    assert "never reached" in result.stderr and result.record["doors"][0]["bytes_lost"] > 0
    with pytest.raises(ConnectionResetError):
        read_to_end(outside)


@pytest.mark.both_seals
def test_a_signal_ends_the_delivery(jar, out):
    run, _, _ = send_and_exit(jar, out, "--timeout", "10m")
    run.terminate()
    assert "never reached" in run.finish().check(143).stderr


@pytest.mark.both_seals
def test_a_receiver_that_hangs_up_is_told_of(user_jar, out):
    run, outside, _ = send_and_exit(user_jar, out)
    reset(outside)
    assert f"never reached {HOST}:7000" in run.finish().check().stderr


def test_a_helper_that_waits_for_a_door_finishes(user_jar, lab):
    listener = listen_outside(lab, "127.0.0.1", 6000)
    script = f"head -c {SIZE} /dev/zero > /dev/tcp/127.0.0.1/6000 &"
    run = user_jar.start("--forward", "6000", "--", "bash", "-c", script)
    outside = lab.enter_context(accept(listener))
    time.sleep(1)
    assert len(read_to_end(outside)) == SIZE
    assert run.finish().check().stderr == ""


@pytest.mark.heavy
def test_a_receiver_that_never_reads_fails_the_run_and_cannot_hold_it_open(user_jar, out):
    run, outside, _ = send_and_exit(user_jar, out)
    result = run.finish().check(125)
    assert "never reached" in result.stderr and "--timeout" in result.stderr
    with pytest.raises(ConnectionResetError):
        read_to_end(outside)
