"""Under the filter seal the command has the host's resolv.conf, and yet no look-up gets there."""

import os
import shutil
import subprocess

import pytest

from harness import HOST, HOST6
from harness.attempts import (
    BLOCKED, PRELUDE, assert_clean, make_network_a_containers, run, targets,
)
from harness.control import listed
from harness.control import run as run_with_control
from harness.doors import FETCH, Inside, attempts_of, greet
from harness.jar import SYSTEM_PATH
from harness.lab import OTHER_HOST
from harness.servers import name_server

pytestmark = pytest.mark.filter_only

# A client that got no answer would wait for longer than the test does, or say "timed out".
PATIENT = "options timeout:30 attempts:5\n"
KUBERNETES = f"search ci.svc.k8s.test svc.k8s.test k8s.test\nnameserver {HOST}\noptions ndots:5\n"

# Each client prints the address of the name in its argument, or "unknown" for NXDOMAIN.
C = r"""
    #include <arpa/inet.h>
    #include <netdb.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
        struct addrinfo *found;
        int error = getaddrinfo(argv[1], NULL, NULL, &found);
        for (; !error && found->ai_family != AF_INET; found = found->ai_next);
        puts(error == EAI_NONAME ? "unknown" : error ? gai_strerror(error)
             : inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr));
    }"""
GO = """package main

import ("fmt"; "net"; "os")

func main() {
    found, err := net.LookupHost(os.Args[1])
    if err == nil {
        fmt.Println(found[0])
    } else if err.(*net.DNSError).IsNotFound {
        fmt.Println("unknown")
    }
}
"""
NODE = """require("dns").resolve4(process.argv[1], (error, found) =>
    console.log(error?.code == "ENOTFOUND" ? "unknown" : found[0]))"""


@pytest.fixture(autouse=True)
def network(lab):
    make_network_a_containers(lab)


def build(folder, name, source, *argv):
    (folder / name).write_text(source)
    env = {"PATH": SYSTEM_PATH, "HOME": str(folder), "GOPROXY": "off", "CGO_ENABLED": "0"}
    subprocess.run([*argv, "-o", "look-up", name], cwd=folder, env=env, check=True)


@pytest.fixture(params=["glibc", "musl", pytest.param("go", marks=pytest.mark.heavy), "node"])
def client(request, user_jar, once):
    """The words before the name."""
    kind = request.param
    program = {"glibc": "cc", "musl": "musl-gcc"}.get(kind, kind)
    if not shutil.which(program, path=SYSTEM_PATH):
        pytest.skip(f"needs {program}")
    if kind == "node":
        return ["node", "-e", NODE]
    how = {"glibc": ("a.c", C, "cc"), "musl": ("a.c", C, "musl-gcc", "-static"),
           "go": ("a.go", GO, "go", "build")}[kind]
    return [once(f"look-up-{kind}", lambda folder: build(folder, *how)) / "look-up"]


@pytest.mark.parametrize("address", ["127.0.0.11", "127.0.0.53", "127.0.0.1", "::1", HOST, HOST6])
def test_no_look_up_reaches_the_resolver(user_jar, lab, client, address):
    resolver = lab.udp(address, 53, name_server("api.test", OTHER_HOST))
    lab.resolv_conf.write_text(f"nameserver {address}\n{PATIENT}")
    result = user_jar.run("--", *client, "api.test", record=True).check(BLOCKED)
    assert (result.stdout, resolver.datagrams) == ("unknown\n", [])
    assert listed(result, "protocol", "host", "count") == [("dns", "api.test", 1)]
    assert result.record["attempts"][0]["programs"] == [os.path.basename(client[0])]
    assert user_jar.outside.run(*client, "api.test").out == OTHER_HOST


def test_a_forwarded_name_gets_its_real_address(user_jar, lab, client):
    lab.udp(HOST, 53, name_server("db.test", OTHER_HOST))
    lab.resolv_conf.write_text(KUBERNETES + PATIENT)
    result = user_jar.run("--forward", "db.test:5432", "--", *client, "db.test", record=True)
    assert_clean(result)
    assert result.out == OTHER_HOST


@pytest.mark.parametrize("name", ["db", "api.example.test", "a.b.c.d.e.example.test"])
def test_the_tries_with_each_search_domain_are_one_look_up(user_jar, lab, client, name):
    resolver = lab.udp(HOST, 53, name_server("other.test", OTHER_HOST))
    lab.resolv_conf.write_text(KUBERNETES + PATIENT)
    result = user_jar.run("--", *client, name, record=True).check(BLOCKED)
    assert (result.stdout, resolver.datagrams) == ("unknown\n", [])
    assert listed(result, "host", "count") == [(name, 1)]
    user_jar.run("--ignore", name, "--", *client, name).check()


def test_harmless_names_stay_so_behind_a_search_domain(user_jar, lab):
    lab.resolv_conf.write_text(KUBERNETES)
    assert_clean(run(user_jar, """
        assert socket.gethostbyname("app.localhost") == "127.0.0.1"
        assert look_up("api.test") and not look_up("nowhere.invalid")
    """, "--allow", "api.test"))


def test_a_services_full_name_is_reported_as_it_was_written(user_jar, lab):
    lab.resolv_conf.write_text(KUBERNETES)
    result = run(user_jar, "look_up('db.ci.svc.k8s.test'), look_up('db.ci.svc.k8s.test')")
    assert listed(result.check(BLOCKED), "host", "count") == [("db.ci.svc.k8s.test", 2)]


@pytest.mark.parametrize("address", ["127.0.0.11", "127.0.0.53", "127.0.0.1", "0.0.0.0"])
def test_a_resolver_that_resolv_conf_does_not_name_is_not_reached_either(jar, lab, address):
    udp, tcp = lab.udp(address, 53, name_server("api.test", HOST)), lab.tcp(address, 53)
    lab.resolv_conf.write_text(f"nameserver {HOST}\n")
    code = f"""
RESOLVER = ("{address}", 53)
message = query(b"api", b"test")
with socket.create_connection(RESOLVER) as client:
    client.sendall(struct.pack("!H", len(message)) + message)
    print(ask(message)[3] & 15, client.recv(512)[5] & 15)
"""
    result = run(jar, code).check(BLOCKED)
    assert (result.stdout, udp.datagrams, tcp.connections) == ("3 3\n", [], [])
    assert jar.outside.python(PRELUDE + code).out == "0 0"


def test_dockers_resolver_is_closed_on_its_real_port_too(user_jar, lab):
    lab.tcp("127.0.0.11", 40053), lab.tcp("127.0.1.1", 8000)
    lab.resolv_conf.write_text("nameserver 127.0.0.11\nnameserver 127.0.1.1\n")
    code = "print(connect('127.0.0.11', 40053), connect('127.0.1.1', 8000))"
    assert run(user_jar, code).out == "ECONNREFUSED connected"
    assert user_jar.outside.python(PRELUDE + code).out == "connected connected"


def test_nor_does_the_proxy_lead_to_a_resolver(user_jar, lab):
    closed = [("127.0.0.53", 53), ("127.0.0.1", 53), ("127.0.0.11", 40053)]
    servers = [lab.tcp(*target) for target in closed]
    lab.tcp("127.0.0.53", 8000)
    inside = Inside(user_jar, "--allow", "ok.test")
    closed.append(("localhost", 53))
    assert {inside.status("CONNECT %s:%d HTTP/1.1" % target) for target in closed} == {403}
    assert inside.status("CONNECT 127.0.0.53:8000 HTTP/1.1") == 200
    assert attempts_of(inside.finish().check(BLOCKED)) == [("proxy", *each) for each in closed]
    assert [server.connections for server in servers] == [[]] * 3


def test_no_look_up_reaches_nscd(jar, lab):
    lab.mount("tmpfs", "/run", "tmpfs")
    os.mkdir("/run/nscd")
    daemon = lab.unix("/run/nscd/socket", lambda client: None)
    result = run(jar, "look_up('api.test')").check(BLOCKED)
    assert (targets(result), daemon.connections) == ([("dns", "api.test", None)], [])
    jar.outside.python(PRELUDE + "look_up('api.test')").check()
    assert daemon.connections


def test_a_name_of_the_hosts_file_is_an_attempt_by_address_and_excused_by_either(user_jar, lab):
    lab.add_host("db.test", HOST), lab.add_host("alias.test", HOST)
    server = lab.tcp(HOST, 80, greet("db"))
    code = FETCH + "print(fetch('db.test', 80))"
    assert targets(run(user_jar, code).check(BLOCKED)) == [("tcp", HOST, 80)]
    for pattern in "db.test", "alias.test:80", "*.test", HOST:
        assert run(user_jar, code, "--ignore", pattern).out == "ENETUNREACH"
        waive = f"control = Control(); control('waive {pattern}')\n"
        assert listed(run_with_control(user_jar, waive + code, status=0), "waived") == [(True,)]
    run(user_jar, code, "--ignore", "db.test:81", "--ignore", "other.test").check(BLOCKED)
    assert server.connections == []
