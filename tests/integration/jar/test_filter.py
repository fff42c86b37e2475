"""The system calls that namespaces leave open, and the ways around a filter for them."""

import errno
import platform
import socket
import termios

import pytest

pytestmark = pytest.mark.both_seals

IO_URING_SETUP = 425
CALL = r"""
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(void) {
        printf("%%d\n", syscall(%s) < 0 ? errno : 0);
    }"""
CALL_32 = r"""
    #include <stdio.h>
    int main(void) {
        static unsigned int arguments[] = { %s };
        int result;
        __asm__ volatile("int $0x80" : "=a"(result)
                         : "a"(%d), "b"(%d), "c"(%s), "d"(0) : "memory", "r8", "r9", "r10", "r11");
        printf("%%d\n", result < 0 ? -result : 0);
    }"""
I386_SOCKETCALL, I386_IOCTL, I386_SOCKET = 102, 54, 359

x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def errors(jar, probe, *options):
    """The probe's errno outside and inside. Its standard input is no terminal."""
    return int(jar.outside.run(probe).out), int(jar.run(*options, "--", probe).out)


def probe_32(jar, number, first, second, arguments="0"):
    probe = jar.compile(CALL_32 % (arguments, number, first, second), "-no-pie", "-w")
    if jar.outside.run(jar.compile(CALL_32 % ("0", 20, 0, "0"), "-w")).returncode:  # getpid
        pytest.skip("the kernel runs no 32-bit code")
    return probe


@pytest.mark.parametrize("request_", [
    termios.TIOCSTI, termios.TIOCLINUX, termios.TIOCSTI | 1 << 32,
])
def test_terminal_injection_is_refused(jar, request_):
    probe = jar.compile(CALL % f'SYS_ioctl, 0, {request_}L, "x"')
    assert errors(jar, probe) == (errno.ENOTTY, errno.EPERM)


def test_the_command_cannot_type_on_the_callers_terminal(jar):
    probe = jar.compile(CALL % f'SYS_ioctl, 0, {termios.TIOCSTI}, "x"')
    terminal = jar.terminal("--", probe)
    assert (terminal.wait(), terminal.output) == (0, f"{errno.EPERM}\n")


@pytest.mark.parametrize("high_bits", [0, 1 << 32])
def test_no_vsock_socket_can_be_made(jar, high_bits):
    def make(family):
        probe = jar.compile(CALL % f"SYS_socket, {family | high_bits}L, 1, 0")
        return int(jar.run("--", probe).out)

    assert make(socket.AF_UNIX) == 0
    assert make(socket.AF_VSOCK) == errno.EAFNOSUPPORT


def test_io_uring_is_off_unless_asked_for(jar):
    probe = jar.compile(CALL % f"{IO_URING_SETUP}, 1, calloc(1, 256)")
    outside, inside = errors(jar, probe)
    if outside:
        pytest.skip("the host has no io_uring")
    assert inside == errno.ENOSYS
    if not jar.has_mounts:
        return  # the filter seal refuses the setting
    assert errors(jar, probe, "--io-uring", "yes") == (0, 0)
    assert errors(jar, probe, "--", "belljar", "--io-uring", "yes") == (0, errno.ENOSYS)


@x86_64
def test_the_32_bit_abi_meets_the_same_refusals(jar):
    assert errors(jar, probe_32(jar, I386_IOCTL, 0, termios.TIOCSTI)) == (errno.ENOTTY, errno.EPERM)
    assert errors(jar, probe_32(jar, I386_SOCKET, socket.AF_UNIX, 1)) == (0, 0)
    assert jar.run("--", probe_32(jar, IO_URING_SETUP, 1, 0)).out == str(errno.ENOSYS)
    for vsock in [
        probe_32(jar, I386_SOCKET, socket.AF_VSOCK, 1),
        probe_32(jar, I386_SOCKETCALL, 1, "arguments", f"{socket.AF_VSOCK:d}, 1, 0"),
    ]:
        assert int(jar.run("--", vsock).out) == errno.EAFNOSUPPORT


@x86_64
@pytest.mark.parametrize("nesting", [[], ["--", "belljar"]], ids=["plain", "nested"])
def test_the_32_bit_abi_makes_its_sockets_in_its_own_jar(jar, nesting):
    probe_32(jar, I386_SOCKET, socket.AF_UNIX, 1)
    probe = jar.compile(r"""
        #include <arpa/inet.h>
        #include <fcntl.h>
        int main(void) {
            static unsigned int arguments[] = { AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0 };
            struct sockaddr_in host = { AF_INET, htons(80), { inet_addr("192.0.2.1") } };
            int fd;
            __asm__ volatile("int $0x80" : "=a"(fd) : "a"(102), "b"(1), "c"(arguments)
                             : "memory", "r8", "r9", "r10", "r11");
            connect(fd, (void *)&host, sizeof(host));
            return fcntl(fd, F_GETFD) != FD_CLOEXEC;
        }""", "-no-pie")
    result = jar.run(*nesting, "--", probe, record=True).check(86)
    assert "192.0.2.1:80" in result.stderr and "itself exited 0" in result.stderr
    assert len(result.record["attempts"]) == (0 if nesting else 1)


def test_debuggers_still_work(jar):
    jar.sh("strace -o /dev/null true").check()


@pytest.mark.namespaces_only("Landlock forbids every mount")
def test_namespaces_still_work(jar):
    jar.sh("unshare -Urnm ip link set lo up", env={"PATH": f"{jar.env['PATH']}:/usr/sbin"}).check()
