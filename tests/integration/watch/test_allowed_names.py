"""To look up a name that `allow` lists is no attempt. To connect around the proxy is."""

import shutil

import pytest

from harness import HOST
from harness.attempts import BLOCKED, assert_clean, run, targets
from harness.servers import name_server

pytestmark = pytest.mark.both_seals


def test_ruby_looks_the_host_up_and_then_uses_the_proxy(jar, lab):
    if not shutil.which("ruby", path=jar.env["PATH"]):
        pytest.skip("needs ruby")
    lab.add_host("api.test", HOST)
    lab.http(HOST, 80)
    code = "print Net::HTTP.get(URI('http://api.test/'))"
    result = jar.run("--allow", "api.test", "--", "ruby", "-rnet/http", "-e", code, record=True)
    assert_clean(result)
    assert result.stdout == "hello\n"


@pytest.mark.parametrize("options", ["", "use-vc"])
def test_a_look_up_alone_is_no_attempt(jar, options):
    assert_clean(run(jar, """
        for name in "api.test", "API.test.", "a.b.cdn.test":
            addresses = {entry[4][0] for entry in socket.getaddrinfo(name, 0)}
            assert len(addresses) == 2 and not addresses & {"127.0.0.1", "::1"}
            for address in addresses:
                socket.getnameinfo((address, 0), 0)
        assert ask(query(b"api", b"test", kind=65))[3] & 15 == 0
    """, "--allow", "api.test:8443", "--allow", "*.cdn.test", "--env", f"RES_OPTIONS={options}"))


def test_other_names_are_attempts_as_ever(user_jar):
    names = ["cdn.test", "www.api.test", "api.test.test"]
    result = run(user_jar, f"assert not any(map(look_up, {names}))",
                 "--allow", "api.test", "--allow", "*.cdn.test").check(BLOCKED)
    assert targets(result) == [("dns", name, None) for name in names]


AROUND = """
    a, b = socket.gethostbyname("a.cdn.test"), socket.gethostbyname("b.cdn.test")
    b6 = socket.getaddrinfo("b.cdn.test", 0, socket.AF_INET6)[0][4][0]
    print(connect(a, 80), connect(b, 443), connect(b6, 5432))
"""


def test_a_connection_around_the_proxy_is_reported_under_the_name(jar, lab):
    lab.udp("127.0.0.1", 53, name_server("a.cdn.test", HOST))
    if jar.seal == "namespaces":  # the filter seal shows that file, and so the real address
        lab.add_host("a.cdn.test", HOST)
    server = lab.tcp(HOST, 80)
    result = run(jar, AROUND, "--allow", "*.cdn.test").check(BLOCKED)
    assert result.stdout.split() == ["ENETUNREACH"] * 3
    assert targets(result) == [
        ("tcp", "a.cdn.test", 80), ("tcp", "b.cdn.test", 443), ("tcp", "b.cdn.test", 5432)
    ]
    assert "--forward a.cdn.test:80" in result.stderr
    assert server.connections == []


def test_it_can_be_ignored_by_that_name(user_jar):
    result = run(user_jar, AROUND, "--allow", "*.cdn.test", "--ignore", "b.cdn.test:443")
    assert [a["ignored"] for a in result.record["attempts"]] == [False, True, False]
