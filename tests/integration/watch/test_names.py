"""The resolver inside the jar, and all that is no attempt."""

import errno
import shutil
import socket

import pytest

from harness import HOST, HOST6
from harness.attempts import BLOCKED, assert_clean, own_name, probe, run, targets, total
from harness.hostile import EQUALS, Refusal, policy
from harness.servers import name_server

pytestmark = [pytest.mark.sanitized, pytest.mark.both_seals]


def test_a_swallowed_look_up_names_host_and_program(jar, lab):
    lab.udp("127.0.0.1", 53, name_server("pkg.test", HOST))
    if jar.seal == "namespaces":  # the filter seal shows that file
        lab.add_host("pkg.test")
    assert "pkg.test" in jar.outside.sh("getent hosts pkg.test").out
    result = jar.sh("getent hosts pkg.test; exit 0", record=True).check(BLOCKED)
    [attempt] = result.record["attempts"]
    assert targets(result) == [("dns", "pkg.test", None)]
    assert (attempt["count"], attempt["programs"]) == (1, ["sh", "getent"])
    assert result.stdout == ""
    assert "pkg.test" in result.stderr and "getent" in result.stderr


@pytest.mark.parametrize("options", ["", "use-vc", "single-request-reopen"])
def test_a_and_aaaa_count_as_one_look_up(jar, options):
    result = run(jar, """
        for name in "api.test", "API.Test", "api.test.":
            try:
                socket.getaddrinfo(name, 443)
            except socket.gaierror as error:
                assert error.errno == socket.EAI_NONAME
    """, "--env", f"RES_OPTIONS={options}").check(BLOCKED)
    assert result.record["status"] == {"exit": 0}
    assert [(a["host"], a["count"], a["programs"]) for a in result.record["attempts"]] == [
        ("api.test", 3, ["python3"])
    ]


def test_a_question_that_nobody_waits_for_is_listed(jar):
    result = run(jar, """
        socket.socket(type=socket.SOCK_DGRAM).sendto(query(b"udp", b"test"), RESOLVER)
        message = query(b"tcp", b"test")
        socket.create_connection(RESOLVER).sendall(struct.pack("!H", len(message)) + message)
        os._exit(0)
    """).check(BLOCKED)
    assert sorted(targets(result)) == [("dns", "tcp.test", None), ("dns", "udp.test", None)]


def test_a_reverse_look_up_of_a_foreign_address_is_an_attempt(jar):
    result = run(jar, f"socket.getfqdn('{HOST}')").check(BLOCKED)
    assert targets(result) == [("dns", "10.2.0.192.in-addr.arpa", None)]
    assert result.stderr.endswith(f"mock it, or pass --ignore {HOST} to tolerate it\n")


def test_a_flood_of_questions_is_counted_exactly(user_jar):
    result = run(user_jar, """
        client = socket.socket(type=socket.SOCK_DGRAM)
        for i in range(30000):
            client.sendto(query(b"h%d" % i, b"test"), RESOLVER)
    """).check(BLOCKED)
    assert total(result) == 30000 and len(result.record["attempts"]) <= 10000


@pytest.mark.parametrize("options", [[], ["--ignore", "*.cdn.test"]])
def test_garbage_and_idle_clients_do_not_stall_the_resolver(user_jar, options):
    result = run(user_jar, """
        import random
        random.seed(1)
        idle = [socket.create_connection(RESOLVER) for _ in range(100)]
        for client in idle:
            with contextlib.suppress(OSError):
                client.sendall(b"\\xff\\xff" + random.randbytes(50))
        deaf = socket.create_connection(RESOLVER)
        deaf.setblocking(False)
        own = query(b"localhost")
        with contextlib.suppress(BlockingIOError):
            for _ in range(10000):
                deaf.sendall((struct.pack("!H", len(own)) + own) * 100)
        client = socket.socket(type=socket.SOCK_DGRAM)
        for _ in range(1000):
            client.sendto(random.randbytes(random.randrange(12)), RESOLVER)
            client.sendto(own[:12] + b"\\xc0\\x0c" + random.randbytes(40), RESOLVER)
            assert ask(own).endswith(bytes([127, 0, 0, 1]))
        look_up("after.test")
    """, *options).check(BLOCKED)
    assert result.record["status"] == {"exit": 0}, result.stderr
    assert (targets(result), total(result)) == ([("dns", "after.test", None)], 1)


@pytest.mark.namespaces_only("init answers on port 53 of all loopback addresses")
@pytest.mark.parametrize("reuse", [0, 1])
def test_the_command_can_run_its_own_dns_server(jar, reuse):
    result = run(jar, f"""
        def bound(address, kind):
            server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, {reuse})
            server.bind((address, 53))
            return server

        for address in "0.0.0.0", "::", "127.0.0.1", "127.0.0.53", "::1":
            udp, tcp = bound(address, socket.SOCK_DGRAM), bound(address, socket.SOCK_STREAM)
            with udp, tcp:
                tcp.listen()
                assert ask(query(b"udp", b"test"))[3] & 15 == 3
                subprocess.run(["getent", "hosts", "tcp.test"], env={{"RES_OPTIONS": "use-vc"}})
                assert socket.gethostbyname("app.localhost") == "127.0.0.1"
                assert select.select([udp, tcp], [], [], 0)[0] == []

                socket.socket(udp.family, udp.type).sendto(b"own", (address, 53))
                assert udp.recv(512) == b"own"
                assert connect(address, 53) == "connected"
                ask(query(b"localhost"))  # by now the stub has closed its end of getent's stream
    """).check(BLOCKED)
    assert result.record["status"] == {"exit": 0}, result.stderr
    assert [(a["host"], a["count"], a["programs"][-1]) for a in result.record["attempts"]] == [
        ("udp.test", 5, "python3"), ("tcp.test", 5, "getent")
    ]


@pytest.mark.namespaces_only("init answers on port 53 of all loopback addresses")
def test_where_connections_cannot_be_diverted_the_resolver_holds_tcp_alone(user_jar):
    user_jar.before = policy(Refusal("setsockopt", errno.EPERM, 2, EQUALS, socket.IP_TRANSPARENT))
    result = run(user_jar, """
        socket.socket(type=socket.SOCK_DGRAM).bind(("", 53))
        look_up("tcp.test")
        socket.create_server(("", 53))
    """, "--env", "RES_OPTIONS=use-vc").check(BLOCKED)
    assert "Address already in use" in result.stderr
    assert targets(result) == [("dns", "tcp.test", None)]


@pytest.mark.parametrize("address, pattern", [
    (HOST, "192.0.2.0/24"), (HOST, f"{HOST}:443"), (HOST6, "2001:db8::/32"),
    (f"::ffff:{HOST}", HOST),
])
@pytest.mark.parametrize("option", ["--ignore", "--blackhole"])
def test_a_reverse_look_up_is_ignored_with_its_address(user_jar, option, address, pattern):
    code = f"socket.getnameinfo(('{address}', 0), 0)"
    [attempt] = run(user_jar, code, option, pattern).check().record["attempts"]
    assert attempt["ignored"] and attempt["host"].endswith(".arpa")
    run(user_jar, code, option, "192.0.2.128/25", option, "2001:db8:1::/48").check(BLOCKED)


HARMLESS = {
    "own names": """
        for name in "localhost", "app.localhost", "a.b.LOCALHOST", "belljar", socket.gethostname():
            for family in socket.AF_INET, socket.AF_INET6, socket.AF_UNSPEC:
                for *_, address in socket.getaddrinfo(name, 0, family, flags=socket.AI_ADDRCONFIG):
                    assert connect(address[0], 9) == "ECONNREFUSED"
    """,
    "loopback's other names": """
        for name in ("localhost.localdomain", "localhost4", "localhost4.localdomain4", "localhost6",
                     "localhost6.localdomain6", "ip6-localhost", "ip6-loopback"):
            assert socket.getaddrinfo(name, 0, socket.AF_INET)[0][4][0] == "127.0.0.1"
            assert socket.getaddrinfo(name, 0, socket.AF_INET6)[0][4][0] == "::1"
            assert ask(query(*name.encode().split(b"."))).endswith(bytes([127, 0, 0, 1]))
        look_up("ip6-allnodes")
    """,
    "own names, asked of the resolver": """
        assert ask(query(b"belljar")).endswith(socket.inet_aton(socket.gethostbyname("belljar")))
        assert ask(query(b"localhost", kind=28)).endswith(bytes(15) + b"\\1")
        assert ask(query(b"localhost", kind=15))[3] & 15 == 0
    """,
    "reverse": """
        for name in "localhost", socket.gethostname():
            for *_, address in socket.getaddrinfo(name, 0):
                assert socket.gethostbyaddr(address[0])[0] == name
        for address in "127.9.9.9", "::ffff:127.0.0.1", "0.0.0.0", "::":
            socket.getnameinfo((address, 0), 0)
    """,
    "invalid": "assert not look_up('nowhere.invalid') and not look_up('invalid')",
    "loopback": """
        for address in "127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::":
            assert connect(address, 9) == "ECONNREFUSED"
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            socket.socket(family, socket.SOCK_DGRAM).sendto(b"x", (address, 9))
    """,
    "route probe": f"""
        for family, address in (socket.AF_INET, "{HOST}"), (socket.AF_INET6, "{HOST6}"):
            probe = socket.socket(family, socket.SOCK_DGRAM)
            probe.connect((address, 53))
            assert connect(probe.getsockname()[0], 9) == "ECONNREFUSED"
    """,
    "http.server": """
        import http.server, urllib.request
        assert socket.getfqdn() == socket.gethostname()
        http.server.BaseHTTPRequestHandler.log_message = lambda *args: None
        server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urllib.request.urlopen(f"http://localhost:{server.server_port}/").read()
    """,
    "asyncio": """
        import asyncio
        asyncio.run(asyncio.to_thread(time.sleep, 0))
    """,
    "netlink": 'assert (1, "lo") in socket.if_nameindex()',
}


@pytest.mark.parametrize("case", HARMLESS)
def test_no_false_alarm(jar, case):
    assert_clean(run(jar, HARMLESS[case]))


@pytest.mark.namespaces_only("the host name and the interfaces are the host's")
def test_the_jars_own_name_and_interface_raise_none_either(jar):
    assert_clean(run(jar, """
        assert socket.getfqdn() == "belljar"
        assert socket.if_nameindex() == [(1, "lo")]
        assert os.listdir("/sys/class/net") == ["lo"]
        for *_, address in socket.getaddrinfo("belljar", 0):
            assert socket.gethostbyaddr(address[0])[0] == "belljar"
    """))


def test_the_kernels_multicast_reports_are_no_attempts(user_jar):
    assert_clean(run(user_jar, """
        v4, v6 = (socket.socket(f, socket.SOCK_DGRAM) for f in (socket.AF_INET, socket.AF_INET6))
        v4.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                      socket.inet_aton("233.252.0.1") + bytes(4))
        v6.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP,
                      socket.inet_pton(socket.AF_INET6, "ff0e::db8:0:1") + bytes(4))
        time.sleep(2)
        v4.close()
        v6.close()
        time.sleep(0.1)
    """))


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_ping_to_loopback_is_no_attempt(jar, address):
    result = jar.run("--", probe(jar), "ping", address, 0, record=True)
    assert_clean(result)
    assert result.stdout == "sent\n"


def need(program):
    if not shutil.which(program, path="/usr/local/bin:/usr/bin:/bin"):
        pytest.skip(f"needs {program}")


@pytest.mark.heavy
def test_java_finds_the_local_host(user_jar):
    need("javac")
    user_jar.write("Host.java", """
        class Host {
            public static void main(String[] args) throws Exception {
                System.out.println(java.net.InetAddress.getLocalHost().getCanonicalHostName());
            }
        }
    """)
    result = user_jar.run("--", "java", "Host.java", record=True)
    assert_clean(result)
    assert result.stdout == own_name(user_jar) + "\n"


@pytest.mark.heavy
def test_npm_test_makes_no_attempt(user_jar):
    need("npm")
    user_jar.write("package.json", '{"scripts": {"test": "echo tested"}}')
    result = user_jar.sh("npm --registry http://registry.test test", record=True)
    assert_clean(result)
    assert "tested" in result.stdout


@pytest.mark.heavy
def test_pip_list_makes_no_attempt(user_jar):
    need("pip3")
    assert_clean(user_jar.sh("pip3 list --index-url https://index.test", record=True))
