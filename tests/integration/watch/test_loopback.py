"""The jar's own network. A run that exits 0 has made no attempt."""

import pytest

from harness import HOST, HOST6
from harness.attempts import own_name

pytestmark = pytest.mark.both_seals

SERVE_AND_FETCH = """
    import http.server, socket, threading, urllib.request
    server = http.server.HTTPServer(("localhost", 80), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(urllib.request.urlopen("http://localhost/f").read().decode(), socket.getfqdn())
"""
WITHOUT_IPV6 = r"""
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <stddef.h>
    #include <sys/prctl.h>
    #include <sys/socket.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 3),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
            BPF_JUMP(BPF_JMP | BPF_JEQ, AF_INET6, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        };
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 6, code }) ||
               execv(argv[1], argv + 1);
    }"""


@pytest.mark.namespaces_only("the network is the host's")
def test_lo_is_the_only_interface(jar, lab):
    lab.admin("ip", "link", "add", "one", "type", "veth", "peer", "name", "two")
    names = "import socket; print(*sorted(name for _, name in socket.if_nameindex()))"
    assert jar.outside.python(names).out == "lo one two"
    assert jar.python(names).out == jar.sh("ls /sys/class/net").out == "lo"


@pytest.mark.parametrize("address", [HOST, HOST6])
def test_no_server_of_the_host_is_reached(jar, lab, address):
    check_unreached(jar, lab, address)


@pytest.mark.namespaces_only("loopback is the host's")
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_nor_is_one_on_the_hosts_loopback(jar, lab, address):
    check_unreached(jar, lab, address)


def check_unreached(jar, lab, address):
    server = lab.http(address)
    assert jar.outside.run("curl", "-sS", server.url).out == "hello"
    assert jar.run("--attempts", "warn", "--", "curl", "-sS", server.url).check(7).stdout == ""
    assert len(server.connections) == 1


@pytest.mark.parametrize("name", ["localhost", "app.localhost", "belljar"])
def test_the_jars_names_resolve_and_connect_in_both_families(jar, name):
    jar.python(f"""
        from socket import *
        server = create_server(("::", 0), family=AF_INET6, dualstack_ipv6=True)
        port = server.getsockname()[1]
        for family in AF_INET, AF_INET6, AF_UNSPEC:
            found = getaddrinfo({name!r}, port, family, SOCK_STREAM, flags=AI_ADDRCONFIG)
            socket(*found[0][:2]).connect(found[0][4])
    """).check()


@pytest.mark.namespaces_only("the network is the host's")
def test_lo_has_one_ipv4_address(jar):
    code = """
        import psutil, socket
        print(*(f"{a.address}/{a.netmask}"
                for a in psutil.net_if_addrs()["lo"] if a.family == socket.AF_INET))
    """
    assert jar.python(code).out == "127.0.0.1/255.0.0.0"


@pytest.mark.namespaces_only("the network is the host's")
def test_the_jars_addresses_have_names(jar):
    code = """
        from socket import *
        own = [getaddrinfo(gethostname(), 0, family)[0][4][0] for family in (AF_INET, AF_INET6)]
        print(gethostname(), *(gethostbyaddr(address)[0] for address in ["127.0.0.1", "::1", *own]))
    """
    assert jar.python(code).out.split() == ["belljar", *["localhost"] * 2, *["belljar"] * 2]


@pytest.mark.namespaces_only("the network is the host's")
def test_the_hosts_own_names_do_not_show(jar, lab):
    lab.add_host("intranet.test")
    assert "intranet" in jar.outside.sh("cat /etc/hosts").out
    assert "intranet" not in jar.sh("cat /etc/hosts").out


def test_python_serves_and_fetches_on_a_low_port(jar):
    jar.write("f", "served")
    assert jar.python(SERVE_AND_FETCH).out == f"served {own_name(jar)}"


def test_ipv4_works_where_no_ipv6_socket_can_be_made(jar):
    jar.write("f", "served")
    prefix = [jar.compile(WITHOUT_IPV6)]
    jar.outside.python("import socket; socket.socket(socket.AF_INET6)", prefix=prefix).check(1)
    assert jar.python(SERVE_AND_FETCH, prefix=prefix).out == f"served {own_name(jar)}"


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_ping_works(jar, address):
    jar.run("--", "ping", "-c1", address).check()


def test_asyncio_waking_itself_is_no_attempt(jar):
    code = "import asyncio; print(asyncio.run(asyncio.to_thread(str, 'woken')))"
    assert jar.python(code).out == "woken"
