"""belljar-doors reads the command's bytes on the host's network, so it is confined."""

import contextlib
import errno
import os
import re
import socket

import pytest

from harness import HOST, OTHER_HOST, kernel, servers
from harness.doors import Inside, proxy_process_of, read_response

pytestmark = pytest.mark.both_seals

# A module of the host's resolver. For calls.test, it also tells how some calls fare.
MODULE = r"""
    #include <errno.h>
    #include <fcntl.h>
    #include <netdb.h>
    #include <nss.h>
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/socket.h>
    #include <sys/un.h>
    #include <unistd.h>
    static void tell(const char *what, long result) {
        dprintf(2, "%s=%d\n", what, result < 0 ? errno : 0);
    }
    enum nss_status _nss_resolvelab_gethostbyname4_r(const char *name,
            struct gaih_addrtuple **found, char *buffer, size_t size, int *error,
            int *host_error, int *ttl) {
        static struct gaih_addrtuple address = { .family = AF_INET };
        struct sockaddr_un daemon = { AF_UNIX, "/run/systemd/resolve/lab" };
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);

        if (strcmp(name, "calls.test") == 0) {
            pid_t child = fork();

            if (child == 0)
                _exit(0);
            tell("fork", child);
            tell("exec", execl("/missing", "missing", NULL));
            tell("kill", kill(getpid(), 0));
            tell("listen", listen(-1, 0));
            tell("passwd", open("/etc/passwd", O_RDONLY));
            tell("hosts", open("/etc/hosts", O_RDONLY));
        }
        if (connect(fd, (struct sockaddr *)&daemon, sizeof(daemon)) < 0 ||
            read(fd, address.addr, 4) != 4)
            return NSS_STATUS_NOTFOUND;
        close(fd);
        *found = &address;
        return NSS_STATUS_SUCCESS;
    }"""


@pytest.fixture(params=["root", "container", "user"])
def caller(request):
    jar = request.getfixturevalue("user_jar" if request.param == "user" else "root_jar")
    if request.param == "container":
        jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    return jar


def memory_of(process):
    """What can be written, but for a sanitizer's vast shadow."""
    with open(process / "mem", "rb", buffering=0) as memory:
        for line in (process / "maps").read_text().splitlines():
            start, end = (int(word, 16) for word in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and end - start < 64 << 20:
                with contextlib.suppress(OSError):
                    yield os.pread(memory.fileno(), end - start, start)


def holds(process, text):
    return any(text.encode() in region for region in memory_of(process))


def test_it_has_none_of_the_callers_variables_and_arguments(caller, root_jar):
    env = {"TOKEN": "made-up-1", "PASSED": "made-up-2", "LD_LIBRARY_PATH": "/nowhere"}
    inside = Inside(caller, "--allow", "ok.test", "--env=PASSED", "--env=SET=made-up-3", env=env)
    proc = proxy_process_of(inside.process)
    assert not (proc / "environ").read_bytes().strip(b"\0")
    assert b"ok.test" not in (proc / "cmdline").read_bytes()
    assert holds(proc, "ok.test")
    for text in [*(f"made-up-{n}" for n in "123"), str(caller.home), "send_fds"]:
        assert holds(proc.parent / str(inside.process.pid), text)
        assert not holds(proc, text), text


@pytest.mark.namespaces_only("Landlock closes the other files, as a test below shows")
def test_it_sees_only_the_files_of_a_look_up(caller, root_jar, lab):
    lab.add_host("ok.test", HOST)
    lab.http(HOST, 80)
    inside = Inside(caller, "--allow", "ok.test")
    assert inside.status("GET http://ok.test/ HTTP/1.1") == 200
    proc = proxy_process_of(inside.process)
    files = {name for _, _, names in os.walk(proc / "root") for name in names} - {"run"}
    assert {"hosts", "resolv.conf"} <= files
    assert files <= {"hosts", "resolv.conf", "nsswitch.conf", "host.conf", "gai.conf", "mdns.allow"}
    assert [os.readlink(proc / name) for name in ["cwd", "fd/0", "fd/1"]] == (
        ["/", "/dev/null", "/dev/null"]
    )


def test_it_has_no_privilege_and_cannot_be_inspected(caller):
    door = "--forward=7000" if caller.seal == "namespaces" else "--allow=ok.test"
    inside = Inside(caller, door)
    proc = proxy_process_of(inside.process)
    status = dict(re.findall(r"(\w+):\s*(.*)", (proc / "status").read_text()))
    # To empty the bounding set takes a capability.
    kinds = ["Prm", "Eff", "Amb"] + ["Bnd"] * (caller.seal == "namespaces" or caller.is_root)
    assert {int(status[f"Cap{kind}"], 16) for kind in kinds} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "0" not in status["Uid"].split()
    assert (proc / "environ").stat().st_uid != int(status["Uid"].split()[0])  # not dumpable


def test_it_follows_the_host_in_replacing_its_files(caller, lab):
    lab.http(HOST, 80, body=b"first")
    lab.http(OTHER_HOST, 80, body=b"second")
    lab.udp("127.0.0.1", 53, servers.name_server("ok.test", HOST))
    lab.udp("127.0.0.2", 53, servers.name_server("ok.test", OTHER_HOST))
    inside = Inside(caller, "--allow", "ok.test")

    def fetch():
        return read_response(inside.ask("GET http://ok.test/ HTTP/1.1")).body

    assert fetch() == b"first"
    if caller.seal == "namespaces":
        lab.cover("/etc/resolv.conf", "nameserver 127.0.0.2\n")
    else:  # Landlock has opened that very file to it, and engines rewrite it in place
        lab.resolv_conf.write_text("nameserver 127.0.0.2\n\n")
    assert fetch() == b"second"
    lab.add_host("ok.test", HOST)
    assert fetch() == b"first"


def start_with_module(jar, lab):
    """The module gets its answer from a daemon, as systemd's does."""
    folder = jar.mkdir(jar.elsewhere / "lib")
    module = jar.compile(MODULE, "-shared", "-fPIC", "-Wl,-soname,libnss_resolvelab.so.2")
    (folder / "libnss_resolvelab.so.2").symlink_to(module)
    lab.cover("/etc/nsswitch.conf", "hosts:\tfiles resolvelab [!UNAVAIL=return] dns # a note\n")
    lab.mount("tmpfs", "/run", "tmpfs")
    os.makedirs("/run/systemd/resolve")
    lab.unix("/run/systemd/resolve/lab", lambda client: client.sendall(socket.inet_aton(HOST)))
    lab.http(HOST, 80)
    return Inside(jar, "--allow", "*.test", env={"LD_LIBRARY_PATH": folder})


def loads_modules(jar):
    """Only glibc's dynamic loader can, and a binary names its loader in its first page."""
    return b"/ld-linux" in jar.binary.read_bytes()[:4096]


def test_the_hosts_nss_modules_work_where_libc_has_them(caller, lab):
    status = start_with_module(caller, lab).status("GET http://ok.test/ HTTP/1.1")
    assert status == (200 if loads_modules(caller) else 502)


def test_code_in_it_can_start_nothing_and_signal_nothing(caller, lab):
    if not loads_modules(caller):
        pytest.skip("needs a binary that loads NSS modules")
    inside = start_with_module(caller, lab)
    assert inside.status("GET http://calls.test/ HTTP/1.1") == 200
    told = {call: int(code) for call, code in re.findall(r"(\w+)=(\d+)", inside.finish().stderr)}
    refused = dict.fromkeys(["fork", "exec", "kill", "listen"], errno.ENOSYS)
    closed = errno.ENOENT if caller.seal == "namespaces" else errno.EACCES
    assert told == {**refused, "passwd": closed, "hosts": 0}


def test_it_looks_names_up_inside_a_jar(jar):
    jar.write("page", "hello")
    script = """
        python3 -m http.server 8000 > /dev/null 2>&1 &
        until curl -s belljar:8000 > /dev/null; do sleep 0.05; done
        belljar --forward 9000:belljar:8000 -- curl -s localhost:9000/page; kill $!"""
    assert jar.sh(script).out == "hello"
