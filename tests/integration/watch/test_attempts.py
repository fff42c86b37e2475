"""Every packet for a foreign address is blocked, answered at once, and named."""

import subprocess

import pytest

from harness import HOST, HOST6, wait_until
from harness.attempts import BLOCKED, probe, run, targets, total
from harness.processes import init_stopped

pytestmark = pytest.mark.both_seals

both_families = pytest.mark.parametrize("address", [HOST, HOST6])


@both_families
@pytest.mark.parametrize("how, error", [
    ("connect", "ENETUNREACH"), ("abandon", "EINPROGRESS"), ("fast-open", "ENETUNREACH"),
])
def test_tcp_is_blocked_and_listed(jar, lab, address, how, error):
    server = lab.tcp(address)
    argv = (probe(jar), how, address, server.port)
    result = jar.run("--", *argv, record=True).check(BLOCKED)
    assert result.stdout == ("ENETUNREACH" if jar.seal == "filter" else error) + "\n"
    assert targets(result) == [("tcp", address, server.port)]
    assert (total(result), result.record["verdict"]) == (1, "network-attempt")
    assert server.connections == []

    jar.outside.run(*argv).check()
    wait_until(lambda: server.connections)


@both_families
@pytest.mark.parametrize(
    "how", ["sendto", "sendmsg", "sendmmsg", "send", "write", "writev", "sendfile"]
)
def test_udp_is_blocked_and_listed(jar, lab, address, how):
    server = lab.udp(address)
    argv = (probe(jar), how, address, server.port)
    result = jar.run("--", *argv, record=True).check(BLOCKED)
    sinks = jar.seal == "filter" and how in ("send", "write", "writev", "sendfile")
    assert result.stdout == ("sent\n" if sinks else "EPERM\n")
    assert targets(result) == [("udp", address, server.port)]
    assert server.datagrams == []

    assert jar.outside.run(*argv).out == "sent"
    wait_until(lambda: server.datagrams)


@pytest.mark.parametrize("address, error", [(HOST, "EPERM"), (HOST6, "ENETUNREACH")])
def test_ping_is_blocked_and_listed(jar, address, error):
    result = jar.run("--", probe(jar), "ping", address, 0, record=True).check(BLOCKED)
    assert result.stdout == ("EPERM" if jar.seal == "filter" else error) + "\n"
    assert targets(result) == [("icmp", address, None)]


def test_a_mapped_address_is_listed_as_ipv4(jar):
    result = run(jar, f"print(connect('::ffff:{HOST}', 80))").check(BLOCKED)
    assert result.stdout == "ENETUNREACH\n"
    assert targets(result) == [("tcp", HOST, 80)]
    assert result.record["attempts"][0]["programs"] == ["python3"]


@both_families
def test_a_wildcard_server_inside_does_not_get_foreign_connections(jar, address):
    result = run(jar, f"""
        server = socket.create_server(("::", 8080), family=socket.AF_INET6, dualstack_ipv6=True)
        server.setblocking(False)
        print(connect("{address}", 8080))
        with contextlib.suppress(BlockingIOError):
            print(server.accept())
        print(connect("127.0.0.1", 8080))
    """).check(BLOCKED)
    assert result.stdout == "ENETUNREACH\nconnected\n"
    assert targets(result) == [("tcp", address, 8080)]


def test_a_socket_bound_to_the_interface_is_named_too(jar):
    result = run(jar, f"""
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        print(errno.errorcode[client.connect_ex(("{HOST}", 80))])
    """).check(BLOCKED)
    assert result.stdout == "ENETUNREACH\n"
    assert result.record["attempts"][0]["programs"] == ["python3"]


def test_a_connect_from_a_borrowed_address_is_ended_too(jar):
    result = run(jar, f"""
        client = socket.socket(socket.AF_INET6)
        client.setsockopt(socket.IPPROTO_IP, 15, 1)  # IP_FREEBIND
        client.bind(("2001:db8::5", 0))
        print(errno.errorcode[client.connect_ex(("{HOST6}", 80))])
    """).check(BLOCKED)
    assert (result.stdout, total(result)) == ("ENETUNREACH\n", 1)


@pytest.mark.namespaces_only("the send fails, and ping waits for a message of ICMP")
@both_families
def test_the_ping_program_hears_why(jar, address):
    result = jar.run("--", "ping", "-nc1", address, record=True).check(BLOCKED)
    assert "unreachable" in result.stdout.lower()
    assert result.record["attempts"][0]["programs"] == ["ping"]


def test_a_failing_command_still_gives_86(jar):
    result = run(jar, f"connect('{HOST}', 80); sys.exit(3)").check(BLOCKED)
    assert result.record["status"] == {"exit": 3}
    assert "(the command itself exited 3)" in result.stderr


def test_the_last_instant_before_exit_is_never_missed(jar):
    for how in ["sendto", "abandon"] * 15:
        jar.run("--", probe(jar), how, HOST, 9).check(BLOCKED)


def test_the_chain_of_programs_is_named_without_arguments(jar):
    jar.write("a-script-with-a-long-name", f"""\
        #!/bin/sh
        env -i timeout 60 {probe(jar)} connect {HOST} 80 1 made-up-secret
        true
    """, 0o755)
    result = jar.run("--", "./a-script-with-a-long-name", record=True).check(BLOCKED)
    [attempt] = result.record["attempts"]
    assert attempt["programs"] == ["a-script-with-a-long-name", "timeout", probe(jar).name]
    assert "made-up-secret" not in result.stderr + str(result.record)


def test_arguments_in_a_process_title_are_left_out(jar):
    result = run(jar, f"""
        with open("/proc/self/comm", "w") as title:
            title.write("npm run secret")
        connect("{HOST}", 80)
    """).check(BLOCKED)
    assert result.record["attempts"][0]["programs"] == ["npm"]


SENDERS = {
    "thread": "thread = threading.Thread(target=reach); thread.start(); thread.join()",
    "child": "os.wait() if os.fork() else reach()",
    "undumpable": "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); reach()",
    "many descriptors": "held = [os.dup(0) for _ in range(900)]; reach()",
    "a gap among them": "held = [os.dup(0) for _ in range(900)]; os.close(400); reach()",
    "older than a crowd": """
        crowd = [subprocess.Popen(["sleep", "60"]) for _ in range(20)]
        reach()
        [(sleeper.kill(), sleeper.wait()) for sleeper in crowd]
    """,
    "child with its parent's socket": """
        client = socket.socket()
        connect = lambda *target: client.connect_ex(target)
        os.wait() if os.fork() else reach()
    """,
    "first thread gone": """
        def later():
            while open("/proc/self/stat").read().split()[2] != "Z":
                time.sleep(0.001)
            reach()
            os._exit(0)
        import ctypes
        threading.Thread(target=later).start()
        ctypes.CDLL(None).pthread_exit(None)
    """,
}


@pytest.mark.parametrize("sender", SENDERS)
@pytest.mark.parametrize("proc", ["fresh", "host"])
def test_a_waiting_sender_is_always_named(jar, sender, proc):
    if jar.seal == "filter" and proc == "fresh":
        proc = ""  # which it refuses, though it is the default
    result = run(jar, f"""
        def reach():
            print(os.getpid(), flush=True)
            connect("{HOST}", 80)
            look_up("api.test")
        {SENDERS[sender]}
    """, "--proc", proc).check(BLOCKED)
    assert [a["pid"] for a in result.record["attempts"]] == [int(result.stdout)] * 2
    assert all(set(a["programs"]) == {"python3"} for a in result.record["attempts"])


@both_families
@pytest.mark.parametrize("protocol", ["udp", "icmp"])
def test_a_datagram_is_named_while_its_socket_lives(jar, address, protocol):
    result = run(jar, f"""
        v6, ping = {":" in address}, {protocol == "icmp"}
        sender = socket.socket(
            socket.AF_INET6 if v6 else socket.AF_INET, socket.SOCK_DGRAM, ping * (58 if v6 else 1))
        with contextlib.suppress(PermissionError):
            sender.sendto(bytes([128 if v6 else 8]) + bytes(7), ("{address}", 9))
        with socket.socket(socket.AF_UNIX) as control:  # its answer comes after the look-up
            control.connect("/run/belljar/control")
            control.sendall(b"hello\\n")
            control.recv(1)
    """).check(BLOCKED)
    [attempt] = result.record["attempts"]
    assert (attempt["protocol"], attempt["programs"]) == (protocol, ["python3"])


def test_connects_from_eight_threads_are_all_named(user_jar):
    result = user_jar.run("--", probe(user_jar), "threads", HOST, 80, 4000, record=True)
    [attempt] = result.check(BLOCKED).record["attempts"]
    assert result.stdout == "ENETUNREACH\n"
    assert (attempt["count"], attempt["programs"]) == (4000, [probe(user_jar).name])


def test_hundreds_of_connects_at_once_are_all_named_and_ended(user_jar):
    result = run(user_jar, f"""
        import select
        kind = socket.SOCK_STREAM | socket.SOCK_NONBLOCK
        clients = [socket.socket(type=kind) for _ in range(300)]
        codes = [client.connect_ex(("{HOST}", 80)) for client in clients]
        for client, code in zip(clients, codes):
            select.select([], [client], [])
            later = client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            assert errno.ENETUNREACH in (code, later)
    """).check(BLOCKED)
    assert result.record["status"] == {"exit": 0}, result.stderr
    assert [(a["count"], a["programs"]) for a in result.record["attempts"]] == [(300, ["python3"])]


@pytest.mark.parametrize("how", ["sendto", "sendto-spread"])
def test_a_flood_is_counted_exactly_and_hides_no_connect(user_jar, how):
    program = probe(user_jar)
    result = user_jar.sh(
        f"{program} {how} {HOST6} 9 200000; {program} connect {HOST} 80", record=True
    ).check(BLOCKED)
    assert result.stdout == "EPERM\nENETUNREACH\n"
    assert total(result) == 200001
    assert len(result.record["attempts"]) <= 5001
    assert [a["programs"][-1] for a in result.record["attempts"] if a["protocol"] == "tcp"] == [
        program.name
    ]
    assert len(result.stderr.splitlines()) < 30


@pytest.mark.namespaces_only("the calls wait for the watcher")
def test_the_seal_and_the_total_hold_while_the_watcher_is_frozen(user_jar, lab):
    server, program = lab.udp(), probe(user_jar)
    process = user_jar.start("--timeout", "30s", "--", "sh", "-c", f"""
        echo up; read go
        {program} connect {HOST} 80 >/dev/null &
        {program} sendto {HOST} {server.port} 50000 >/dev/null
        until [ "$(awk '$4 == "02" {{ print $7 }}' /proc/net/tcp)" -gt 0 ]; do sleep 0.05; done
        echo the SYN was repeated
        wait
    """, stdin=subprocess.PIPE, record=True)
    assert process.readline() == "up"
    with init_stopped(process):
        print(file=process.stdin, flush=True)
        assert process.readline() == "the SYN was repeated"
    result = process.finish().check(BLOCKED)
    assert total(result) == 50001 and result.record["attempts_unlisted"] > 0
    assert server.datagrams == []


def test_nested_jars_each_report_their_own(jar):
    program = probe(jar)
    result = jar.sh(f"""
        {program} connect {HOST} 1 >/dev/null
        belljar --record $TMPDIR/inner -- {program} connect {HOST} 2 >/dev/null 2>&1
        echo $?; cat $TMPDIR/inner
    """, record=True).check(BLOCKED)
    assert targets(result) == [("tcp", HOST, 1)]
    assert result.stdout.startswith("86\n")
    assert result.stdout.count('"port"') == 1 and '"port":2,' in result.stdout.replace(" ", "")
