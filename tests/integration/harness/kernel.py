"""The system calls that Python's os module lacks. Each acts on the calling thread."""

import contextlib
import ctypes
import functools
import os
import re
import subprocess
from pathlib import Path

CLONE_FS = 0x200
CLONE_NEWNS = 0x20000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000

MS_RDONLY = 0x1
MS_NOSUID = 0x2
MS_NODEV = 0x4
MS_NOEXEC = 0x8
MS_REMOUNT = 0x20
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000
MS_SHARED = 0x100000

CAP_SYS_ADMIN = 21

PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36

_PR_SET_DUMPABLE = 4
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_CAPABILITY_VERSION_3 = 0x20080522
_AT_FDCWD = -100
_MNT_DETACH = 2
_MOUNT_ATTR_RDONLY = 1
_SYS_MOUNT_SETATTR = 442

_libc = ctypes.CDLL(None, use_errno=True)


@functools.cache
def call_numbers(header="sys/syscall.h"):
    """This architecture's system calls, by name."""
    macros = subprocess.run(["cc", "-dM", "-E", "-"], input=f"#include <{header}>",
                            stdout=subprocess.PIPE, text=True, check=True).stdout
    values = dict(re.findall(r"#define (__NR\w+) (\w+)\n", macros))
    return {name[5:]: int(values.get(value, value))
            for name, value in values.items() if name.startswith("__NR_")}


def _check(result, what):
    if result < 0:
        errno = ctypes.get_errno()
        raise OSError(errno, f"{what}: {os.strerror(errno)}")


def unshare(flags):
    _check(_libc.unshare(flags), "unshare")


def setns(fd):
    _check(_libc.setns(fd, 0), "setns")


def set_domain_name(name):
    _check(_libc.setdomainname(name, len(name)), "setdomainname")


def mount(source, target, fstype=None, flags=0, data=None):
    source, path, fstype, data = (x and os.fsencode(x) for x in (source, target, fstype, data))
    _check(_libc.mount(source, path, fstype, ctypes.c_ulong(flags), data), f"mount {target}")


def pivot_root():
    """Makes the current folder the root, and lets go of the old one."""
    _check(_libc.pivot_root(b".", b"."), "pivot_root")
    _check(_libc.umount2(b".", _MNT_DETACH), "umount")


def prctl(option, *args):
    _check(_libc.prctl(option, *map(ctypes.c_ulong, (*args, 0, 0, 0, 0)[:4])), "prctl")


@contextlib.contextmanager
def acting_as(uid, gid):
    """Gives a thread of root's these ids and no groups, for the programs that it starts meanwhile.

    The saved ids stay as the way back; exec overwrites them. libc's wrappers would change the
    servers' threads too.
    """
    numbers, own_gid, groups = call_numbers(), os.getgid(), os.getgroups()

    def call(name, *args):
        _check(_libc.syscall(numbers.get(f"{name}32", numbers[name]), *args), name)

    try:
        call("setgroups", 0, None)
        call("setresgid", gid, gid, -1)
        call("setresuid", uid, uid, -1)
        yield
    finally:
        call("setresuid", 0, 0, -1)
        call("setresgid", own_gid, own_gid, -1)
        call("setgroups", len(groups), (ctypes.c_uint32 * len(groups))(*groups))
        prctl(_PR_SET_DUMPABLE, 1)  # a change of ids clears it


def capabilities():
    """The effective set, as a mask."""
    status = Path("/proc/thread-self/status").read_text()
    return int(status.split("CapEff:")[1].split()[0], 16)


def share_capabilities(share):
    """Whether programs that this thread starts get its capabilities, though it is not root."""
    held = capabilities()
    words = []
    for word in (held & 0xFFFFFFFF, held >> 32):
        words += [word, word, word if share else 0]  # effective, permitted, inheritable
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)(*words)), "capset")
    for bit in range(held.bit_length() if share else 0):
        if held >> bit & 1:
            prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, bit)


def make_read_only(path):
    """Sets the one flag, as a remount would also clear others that may be locked."""
    attributes = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_RDONLY)
    arguments = (_AT_FDCWD, os.fsencode(path), 0, attributes, ctypes.c_size_t(32))
    _check(_libc.syscall(_SYS_MOUNT_SETATTR, *arguments), f"mount_setattr {path}")
