"""Makes the lab a worse host: with a seccomp policy, masked paths, or a small disk."""

import contextlib
import ctypes
import fcntl
import functools
import os
import select
import socket
import struct
import traceback
from pathlib import Path
from typing import NamedTuple

import pytest

from . import kernel, wait_until
from .kernel import call_numbers
from .lab import TIMEOUT

CLONE_NEWPID = 0x20000000
FRESH_PROC = pytest.param("fresh", marks=pytest.mark.namespaces_only("it takes a pid namespace"))
EQUALS, ABOVE, HAS_BIT = 0x15, 0x25, 0x45  # BPF_JEQ, BPF_JGT and BPF_JSET

_LOAD, _RETURN = 0x20, 0x06
_RET_ERRNO, _RET_NOTIFY, _RET_ALLOW = 0x50000, 0x7FC00000, 0x7FFF0000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_NOTIFY_RECEIVE, _NOTIFY_SEND, _GO_ON = 0xC0502100, 0xC0182101, 1


class Refusal(NamedTuple):
    """The call fails with `code`; with a `test`, only if an argument passes it."""

    call: str
    code: int
    argument: int = 0
    test: int = ABOVE
    value: int | None = None

    def assemble(self):
        number = call_numbers()[self.call]
        condition = [] if self.value is None else [
            (_LOAD, 0, 0, 16 + 8 * self.argument), (self.test, 0, 1, self.value)
        ]
        return [(_LOAD, 0, 0, 0), (EQUALS, 0, len(condition) + 1, number), *condition,
                (_RETURN, 0, 0, _RET_ERRNO | self.code)]


def _with_program(steps, install):
    steps = [*steps, (_RETURN, 0, 0, _RET_ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    return install(ctypes.addressof(program))


def policy(*refusals):
    """A `before` that installs a seccomp filter, as a container's runtime does."""
    steps = [step for refusal in refusals for step in refusal.assemble()]
    return lambda: _with_program(steps, lambda at: kernel.prctl(_PR_SET_SECCOMP, _MODE_FILTER, at))


def older_landlock(jar, version):
    """An `env` under which belljar is told, and so uses, no later version of Landlock."""
    library = jar.compile(f"""
        #include <dlfcn.h>
        long syscall(long number, long a, long b, long c, long d, long e, long f) {{
            __typeof__(syscall) *real = dlsym(RTLD_NEXT, "syscall");
            long result = real(number, a, b, c, d, e, f);
            int asks = number == {call_numbers()["landlock_create_ruleset"]} && (int)c == 1;
            return asks && result > {version} ? {version} : result;
        }}""", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,now")
    return {"LD_PRELOAD": library}


def need_no_jar():
    if "BELLJAR" in os.environ:
        pytest.skip("the jar around the tests has the one seccomp listener")


class Stall:
    """A `before` under which a system call hangs, as on a dead file server, until resume()."""

    def __init__(self, lab, call):
        need_no_jar()
        self._lab, self._seccomp = lab, call_numbers()["seccomp"]
        self._steps = [(_LOAD, 0, 0, 0), (EQUALS, 0, 1, call_numbers()[call]),
                       (_RETURN, 0, 0, _RET_NOTIFY)]
        self._ours, self._theirs = map(lab.enter_context, socket.socketpair())
        self._listener = self._id = None

    def __call__(self):
        listener = _with_program(self._steps, lambda at: ctypes.CDLL(None).syscall(
            self._seccomp, _SET_MODE_FILTER, _NEW_LISTENER, ctypes.c_void_p(at)))
        socket.send_fds(self._theirs, [b"."], [listener])

    def wait(self):
        """Returns once a process hangs in the call."""
        [self._listener] = socket.recv_fds(self._ours, 1, 1)[1]
        self._lab.callback(os.close, self._listener)
        assert self._take(TIMEOUT), "the call was never made"

    def _take(self, timeout):
        poller, notice = select.poll(), bytearray(80)
        poller.register(self._listener, select.POLLIN)
        self._id = None
        if poller.poll(timeout * 1000) == [(self._listener, select.POLLIN)]:
            with contextlib.suppress(FileNotFoundError):  # its process has just died
                fcntl.ioctl(self._listener, _NOTIFY_RECEIVE, notice)
                self._id = bytes(notice[:8])
        return self._id

    def resume(self, until):
        """Lets that call go on, and all later ones until until() is true."""
        def step():
            if self._id or self._take(0):
                answer, self._id = self._id + struct.pack("qiI", 0, 0, _GO_ON), None
                with contextlib.suppress(FileNotFoundError):
                    fcntl.ioctl(self._listener, _NOTIFY_SEND, answer)
            return until()

        wait_until(step)


def mask_proc(lab):
    """Covers what Docker and Kubernetes cover."""
    for path in filter(os.path.exists, ["/proc/kcore", "/proc/keys", "/proc/timer_list"]):
        lab.bind("/dev/null", path)
    for path in filter(os.path.exists, ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys"]):
        lab.bind(path, path)
        kernel.make_read_only(path)


def mask_sys(lab):
    lab.mount("tmpfs", "/sys/firmware", "tmpfs", kernel.MS_RDONLY)


def small_disk(jar, folder):
    """Puts a file system of 1 MB on `folder`. Returns a function that uses up what is left."""
    jar.lab.mount("tmpfs", folder, "tmpfs", data=f"size=1M,uid={jar.uid},gid={jar.gid},mode=755")

    def fill():
        with open(folder / "ballast", "wb", buffering=0) as ballast:
            while os.statvfs(folder).f_bavail:
                ballast.write(bytes(4096))

    return fill


class _Failure(AssertionError):
    """Holds the traceback of a child process."""


def _in_child(function):
    """Calls function() in a child process, and fails with its traceback if it does."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            function()
            os._exit(0)
        except _Failure as failure:
            os.write(writer, str(failure).encode(errors="replace"))
        except BaseException:
            os.write(writer, traceback.format_exc().encode(errors="replace"))
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader) as pipe:
        failure = pipe.read()
    if os.waitpid(pid, 0)[1]:
        raise _Failure(failure)


def alone(test):
    """Runs a test as pid 1 of a new pid namespace, with its own mounts and /proc.

    No stray signal can then reach a process of the machine, every process that /proc lists is the
    test's, and all of them end with it.
    """
    @functools.wraps(test)
    def wrapper(*args, **kwargs):
        def as_init():
            kernel.mount("proc", "/proc", "proc",
                         kernel.MS_NOSUID | kernel.MS_NODEV | kernel.MS_NOEXEC)
            test(*args, **kwargs)

        def found():
            kernel.unshare(CLONE_NEWPID | kernel.CLONE_NEWNS)
            _in_child(as_init)

        _in_child(found)

    return wrapper


def others():
    """In a test that runs alone: the names of all other processes, dead ones too, by pid."""
    assert os.getpid() == 1
    names = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            names[int(process.name)] = (process / "comm").read_text().strip()
    del names[1]
    return names


def await_orphans():
    """In a test that runs alone: waits until every other process has ended by itself."""
    def all_gone():
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        return not others()

    try:
        wait_until(all_gone)
    except AssertionError:
        raise AssertionError(f"left running: {others()}") from None
