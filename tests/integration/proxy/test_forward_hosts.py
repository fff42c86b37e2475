"""`forward HOST:PORT`: that name and port work inside, and nothing else of that host does."""

import errno
import signal
import socket
import time

import pytest

from harness import HOST, HOST6, wait_until
from harness.attempts import BLOCKED, assert_clean, run, targets, without, without_nftables
from harness.doors import FETCH, greet
from harness.hostile import EQUALS, Refusal, policy
from harness.lab import OTHER_HOST

pytestmark = pytest.mark.both_seals


@pytest.fixture
def db(lab):
    lab.add_host("db", HOST)
    return lab.tcp(HOST, 5432, greet("db"))


def own_address(jar):
    """For a server in the jar, on a port that a service has too."""
    return "0.0.0.0" if jar.seal == "namespaces" else "127.0.0.1"


def test_a_name_and_its_port_lead_to_the_service(jar, db):
    code = FETCH + "print(fetch('db', 5432), fetch('DB.', 5432))"
    run(jar, code).check(BLOCKED)
    result = run(jar, code, "--forward", "db:5432")
    assert_clean(result)
    assert result.stdout == "db db\n" and len(db.connections) == 2
    [door] = result.record["doors"]
    assert [door[key] for key in ("door", "host", "port", "jar_port", "connections")] == [
        "forward", "db", 5432, 5432, 2,
    ]


@pytest.mark.namespaces_only("a name has the families of its real addresses")
def test_both_families_work_and_the_resolver_agrees_with_the_hosts_file(user_jar, db):
    assert_clean(run(user_jar, FETCH + """
for family, kind, size in (socket.AF_INET, 1, 4), (socket.AF_INET6, 28, 16):
    address = socket.getaddrinfo("db", 5432, family)[0][4][0]
    assert socket.inet_ntop(family, ask(query(b"db", kind=kind))[-size:]) == address
    assert fetch(address, 5432) == "db"
    assert socket.gethostbyaddr(address)[0] == "db"
""", "--forward", "other.test:1", "--forward", "", "--forward", "db:5432"))


@pytest.mark.namespaces_only("the ports are the host's")
def test_services_share_a_port_with_each_other_and_with_the_jar(jar, lab, db):
    lab.add_host("replica.test", OTHER_HOST)
    lab.tcp(OTHER_HOST, 5432, greet("replica"))
    lab.tcp(OTHER_HOST, 6379, greet("cache"))
    result = run(jar, FETCH + """
serve("::", 5432, "own", dualstack_ipv6=True)
print(*(fetch(host, 5432) for host in ("db", "replica.test", "localhost")))
print(fetch("replica.test", 6379))
""", "--forward", "db:5432", "--forward", "replica.test:5432", "--forward", "replica.test:6379")
    assert_clean(result)
    assert result.stdout == "db replica own\ncache\n"


@pytest.mark.parametrize("address", [HOST, HOST6, "127.0.0.2"])
def test_an_address_can_be_forwarded(user_jar, lab, address):
    lab.tcp(address, 5432, greet("db"))
    value = f"[{address}]:5432" if ":" in address else f"{address}:5432"
    assert run(user_jar, FETCH + f"print(fetch('{address}', 5432))", "--forward", value).out == "db"


@pytest.mark.namespaces_only("all of loopback is the host's")
@pytest.mark.parametrize("ports", ["5432", "5432-5433"])
@pytest.mark.parametrize("written, address", [("127.0.0.1", "127.0.0.1"), ("[::1]", "::1")])
def test_one_address_of_localhost_does_not_open_the_other(user_jar, lab, written, address, ports):
    for each in "127.0.0.1", "::1":
        lab.tcp(each, 5432, greet(each))
    code = FETCH + "print(*{fetch(each, 5432) for each in ('127.0.0.1', '::1')})"
    assert run(user_jar, code, "--forward", f"{written}:{ports}").out == address


def test_a_range_of_a_host_is_reached_and_no_port_beside_it(jar, lab):
    lab.add_host("docker-1", HOST)
    for port in 39999, 40000, 40002, 40003:
        lab.tcp(HOST, port, greet(str(port)))
    options = "--forward", "docker-1:40000-40002"
    result = run(jar, FETCH + f"""
serve("{own_address(jar)}", 40000, "own")
print(*(fetch("docker-1", port) for port in range(39999, 40004)), fetch("localhost", 40002))
""", *options).check(BLOCKED)
    assert result.stdout == "ENETUNREACH 40000 ECONNREFUSED 40002 ENETUNREACH ECONNREFUSED\n"
    assert set(targets(result)) == {("tcp", "docker-1", 39999), ("tcp", "docker-1", 40003)}
    assert "docker-1:40000-40002 to the same" in jar.run("explain", *options).out
    if jar.seal == "namespaces":
        assert "modprobe" in jar.sh("true", *options, **without_nftables(jar)).check(125).stderr


@pytest.mark.parametrize("name", ["localhost", "db.localhost"])
def test_localhost_and_a_port_is_that_port(user_jar, lab, name):
    lab.tcp("127.0.0.1", 5432, greet("db"))
    options = ["--forward", f"{name}:5432", "--forward", "5432"]
    assert run(user_jar, FETCH + "print(fetch('localhost', 5432))", *options).out == "db"


def test_all_else_about_the_name_is_an_attempt(jar, lab, db):
    other, datagrams = lab.tcp(HOST, 22), lab.udp(HOST, 5432)
    result = run(jar, FETCH + f"""
serve("{own_address(jar)}", 22, "own")
print(connect("db", 22), connect("{HOST}", 5432), connect("127.0.0.1", 5432))
with contextlib.suppress(OSError):
    socket.socket(type=socket.SOCK_DGRAM).sendto(b".", ("db", 5432))
look_up("sub.db")
""", "--forward", "db:5432").check(BLOCKED)
    others = {("tcp", "db", 22), ("udp", "db", 5432), ("dns", "sub.db", None)}
    if jar.seal == "namespaces":
        assert result.stdout == "ENETUNREACH ENETUNREACH ECONNREFUSED\n"
        assert (set(targets(result)), db.connections) == ({*others, ("tcp", HOST, 5432)}, [])
    else:  # the name has its real address
        assert result.stdout == "ENETUNREACH connected ECONNREFUSED\n"
        assert set(targets(result)) == others
    assert (other.connections, datagrams.datagrams) == ([], [])
    assert "--forward db:22 " in result.stderr


@pytest.mark.namespaces_only("the ports are the host's")
def test_a_service_that_is_down_refuses_as_it_would_outside(jar, lab):
    lab.add_host("db", HOST)
    result = run(jar, FETCH + """
serve("0.0.0.0", 5432, "own")
sys.exit(connect("db", 5432))
""", "--forward", "db:5432").check(1)
    assert result.stderr.startswith("ECONNREFUSED\n")
    assert "1 connection to db:5432 failed: Connection refused" in result.stderr


def test_allow_still_lets_nothing_go_around_the_proxy(user_jar, lab):
    lab.add_host("web.test", HOST)
    allowed, forwarded, neither = (lab.http(HOST, port) for port in (80, 8080, 8081))
    result = user_jar.sh("""
        curl -s web.test web.test:8080
        curl -s --noproxy '*' web.test:8080 web.test
        curl -sf web.test:8081
    """, "--allow", "web.test", "--forward", "web.test:8080", record=True).check(BLOCKED)
    assert result.stdout == "hello\n" * 3
    assert [len(server.requests) for server in (allowed, forwarded, neither)] == [1, 2, 0]
    assert set(targets(result)) == {("tcp", "web.test", 80), ("proxy", "web.test", 8081)}
    doors = {(door["door"], door["port"], door["connections"]) for door in result.record["doors"]}
    assert doors == {("allow", 80, 1), ("forward", 8080, 2)}


def test_a_forwarded_name_does_not_go_through_the_company_proxy(user_jar, lab):
    lab.add_host("web.test", HOST)
    lab.http(HOST, 8080)
    company = lab.http(OTHER_HOST, 3128)
    result = user_jar.sh("curl -s web.test:8080", "--allow", "a.test", "--forward", "web.test:8080",
                         env={"http_proxy": f"http://{OTHER_HOST}:3128"})
    assert (result.out, company.requests) == ("hello", [])


def test_a_name_that_does_not_resolve_stops_the_run(jar, db):
    result = jar.sh("echo ran", "--forward", "db:5432", "--forward", "typo:5432", record=True)
    assert result.check(125).stdout == ""
    assert "cannot forward typo: its name does not resolve" in result.stderr
    assert "getent hosts typo" in result.stderr and "typo" in str(result.record["error"])


def test_a_silent_resolver_holds_up_neither_a_signal_nor_the_timeout(user_jar, lab):
    resolver = lab.udp("127.0.0.1", 53, lambda _: None)
    lab.resolv_conf.write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    process = user_jar.start("--forward", "db.test:1", "--", "echo", "ran")
    wait_until(lambda: resolver.datagrams)
    process.send_signal(signal.SIGTERM)
    result = process.finish()
    assert result.stdout == "" and "resolve" not in result.stderr
    assert result.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    user_jar.run("--timeout", "0.3", "--forward", "db.test:1", "--", "true").check(124)


@pytest.mark.namespaces_only("the filter seal looks it up once")
def test_the_name_is_looked_up_for_each_connection(user_jar, lab, db):
    lab.tcp(OTHER_HOST, 5432, greet("moved"))
    process = user_jar.start("--forward", "db:5432", "--", "python3", "-uc", FETCH + """
print(fetch("db", 5432)), input(), print(fetch("db", 5432))""", stdin=-1)
    assert process.readline() == "db"
    lab.hosts.write_text(f"{OTHER_HOST} db\n")
    assert process.finish("\n").out == "moved"


def test_look_ups_go_on_whether_the_jar_or_the_proxy_was_ready_first(user_jar, db):
    """With the supervisor stopped now and then, both come to wait for it at once."""
    script = "read -r text < /dev/tcp/db/5432; echo $text"
    for round_ in range(60):
        process = user_jar.start("--forward", "db:5432", "--", "bash", "-c", script)
        time.sleep(round_ % 20 / 4000)
        for _ in range(8):
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.004)
            process.send_signal(signal.SIGCONT)
            time.sleep(0.0003)
        assert process.finish().out == "db"


def test_a_nested_jar_reaches_only_what_the_outer_one_does(jar, db):
    inner = ["belljar", "--forward", "db:5432", "--", "python3", "-c",
             FETCH + "print(fetch('db', 5432))"]
    assert jar.run("--forward", "db:5432", "--", *inner).out == "db"
    cause = "does not resolve" if jar.seal == "namespaces" else f"{HOST}:5432"  # by the hosts file
    assert cause in jar.run("--", *inner).check(BLOCKED).stderr
    assert len(db.connections) == 1


def test_the_shell_after_a_failure_has_the_name(jar, lab):
    lab.add_host("web.test", HOST)
    lab.http(HOST, 80)
    jar.write("belljar.ini", "[stage a]\nforward = web.test:80\nrun = exit 3\n")
    terminal = jar.terminal("stage", "a", "--shell-on-failure")
    terminal.expect("opening a shell")
    terminal.send("curl -s web.test; exit\n")
    terminal.expect("hello")
    assert terminal.wait() == 3


@pytest.mark.namespaces_only("the filter seal uses no nftables")
def test_without_nftables_the_name_works_and_no_other_port_does(jar, lab, db):
    other = lab.tcp(HOST, 22)
    result = run(jar, FETCH + """
for family in socket.AF_INET, socket.AF_INET6:
    address = socket.getaddrinfo("db", 0, family)[0][4][0]
    print(fetch(address, 5432), fetch(address, 22))
""", "--forward", "db:5432", **without_nftables(jar)).check()
    assert result.stdout == "db ECONNREFUSED\n" * 2 and other.connections == []
    assert any("accepts even while" in text for text in result.record["fallbacks"])


@pytest.mark.namespaces_only("the filter seal uses no nftables")
def test_a_kernel_that_cannot_divert_keeps_the_name_and_its_attempts(jar, lab, db):
    other = lab.tcp(HOST, 22)
    how = {"before": policy(Refusal("setsockopt", errno.ENOPROTOOPT, 2, EQUALS, socket.SO_MARK))}
    result = run(jar, FETCH + """
for family in socket.AF_INET, socket.AF_INET6:
    address = socket.getaddrinfo("db", 0, family)[0][4][0]
    print(fetch(address, 5432), fetch(address, 22))
""", "--forward", "db:5432", **how).check(BLOCKED)
    assert result.stdout == "db ENETUNREACH\n" * 2 and other.connections == []
    assert set(targets(result)) == {("tcp", "db", 22)}
    assert any("accepts even while" in text for text in result.record["fallbacks"])
    assert "modprobe" in jar.sh("true", "--forward", "1-2", **how).check(125).stderr


def test_without_ipv6_the_name_works(jar, db):
    how = without(jar, socket.AF_INET6, -1, errno.EAFNOSUPPORT)
    result = run(jar, FETCH + "print(fetch('db', 5432))", "--forward", "db:5432", **how)
    assert result.out == "db" and not any("accepts" in text for text in result.record["fallbacks"])


@pytest.mark.parametrize("options, advice", [
    (["--forward", "5432:db:5433"], "--forward db:5433 "),
    ([], "--forward db:PORT "),
])
def test_a_look_up_of_a_service_is_offered_a_forward(user_jar, options, advice):
    assert advice in run(user_jar, "look_up('db')", *options).check(BLOCKED).stderr


def test_the_advice_for_an_address_works_as_printed(user_jar, db):
    code = FETCH + f"print(fetch('{HOST}', 5432))"
    words = run(user_jar, code).check(BLOCKED).stderr.split()
    at = words.index("--forward")
    assert run(user_jar, code, *words[at:at + 2]).out == "db"


@pytest.mark.parametrize("value, cause", [
    ("5433:5432", "5433:localhost:5432"),
    ("db", "postgres:5432"),
    ("db:0", "from 1 to 65535"),
    ("db:2-1", "FIRST-LAST"),
    ("1:db:1-2", "PORT:HOST:PORT"),
    ("*.test:80", "HOST:PORT"),
    ("belljar:80", "write 80:belljar:80"),
    ("127.0.86.53:53", "cannot lead out"),
    ("224.0.0.1:80", "cannot lead out"),
    ("[fe80::1]:80", "cannot lead out"),
])
def test_what_cannot_be_forwarded_is_refused(user_jar, value, cause):
    assert cause in user_jar.sh("true", "--forward", value).check(125).stderr


def test_the_most_names_all_work_and_one_more_is_refused(user_jar, lab):
    names = [f"db{number}.test" for number in range(256)]
    for name in names:
        lab.add_host(name, HOST)
    lab.tcp(HOST, 5432, greet("db"))
    options = [f"--forward={name}:5432" for name in names]
    code = FETCH + f"print(*set(fetch(name, 5432) for name in {names}))"
    assert run(user_jar, code, *options).out == "db"
    assert "at most 256" in user_jar.sh("true", *options, "--forward=a.test:1").check(125).stderr
