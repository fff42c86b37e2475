"""Makes each call that the filter seal guards, by its number, past whatever libc would choose.

Arguments: raw-call.c as a library, an ABI, its numbers in JSON, and what to aim at: a file, a
folder, a test host and a pid. It prints {GROUP: {CALL: RESULT}}, each "ok" or an errno.
"""

import ctypes
import errno
import json
import mmap
import os
import resource
import socket
import struct
import sys
from socket import IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, SOL_SOCKET

library, abi, numbers, path, folder, host, neighbour = sys.argv[1:]
NUMBERS = {**json.loads(numbers),
           "fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}
WORD = "I" if abi == "i386" else "Q"
CWD, MAP_32BIT = -100, 0x40
FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR = 0x40086602, 0x40046602, 0x401C5820
MCAST = dict(JOIN_GROUP=42, LEAVE_GROUP=45, JOIN_SOURCE_GROUP=46, LEAVE_SOURCE_GROUP=47)

memory = mmap.mmap(-1, 1 << 16, mmap.MAP_PRIVATE | (MAP_32BIT if abi == "i386" else 0))
base = ctypes.addressof(ctypes.c_char.from_buffer(memory))


def put(data):
    """Its address. Zeroes follow it."""
    start = memory.tell()
    memory.write(data)
    memory.seek(start + 1024)
    return base + start


def words(*values):
    return put(struct.pack(WORD * len(values), *values))


def new(family=socket.AF_INET, kind=socket.SOCK_DGRAM):
    return socket.socket(family, kind).detach()


def options(level, **named):
    """Each has no value, so that it changes nothing even outside."""
    family = socket.AF_INET6 if level == IPV6 else socket.AF_INET
    return [(f"setsockopt {word}", new(family), level, option, zeroes, 0)
            for word, option in named.items()]


name, fd, zeroes, key = put(path.encode()), os.open(path, os.O_RDONLY), put(b""), put(b"user.key")
to = put(struct.pack("=H", socket.AF_INET) + struct.pack("!H", 9) + socket.inet_aton(host))
message = words(to, 16, words(zeroes, 1), 1)
listed = os.open(folder, os.O_RDONLY)

GROUPS = {
    "change": [
        ("chmod", name, 0o644), ("fchmod", fd, 0o644),
        *[(call, CWD, name, 0o644) for call in ("fchmodat", "fchmodat2")],
        *[(call, name, -1, -1) for call in ("chown", "chown32", "lchown", "lchown32")],
        ("fchown", fd, -1, -1), ("fchown32", fd, -1, -1), ("fchownat", CWD, name, -1, -1),
        ("utime", name), ("utimes", name),
        *[(call, CWD, name) for call in ("futimesat", "utimensat", "utimensat_time64")],
        *[call for prefix, file in (("", name), ("l", name), ("f", fd)) for call in (
            (f"{prefix}setxattr", file, key, zeroes, 1), (f"{prefix}removexattr", file, key))],
        ("truncate", name), ("truncate64", name),
        *[("ioctl", fd, request, 0)
          for request in (FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR)],
    ],
    "newer": [("setxattrat",), ("removexattrat",), ("file_setattr",)],
    "empty": [call for flags in (os.O_TRUNC, os.O_TRUNC | os.O_WRONLY | os.O_RDWR) for call in (
        ("open", name, flags), ("openat", CWD, name, flags),
        ("openat2", CWD, name, put(struct.pack("Q", flags)), 24))],
    "list": [(call, listed, put(b""), 512) for call in ("getdents", "getdents64", "readdir")],
    "limit": [("prlimit64", int(neighbour), resource.RLIMIT_CORE, zeroes)],
    "connect": [("connect", new(kind=socket.SOCK_STREAM | socket.SOCK_NONBLOCK), to, 16)],
    "send": [("sendto", new(), zeroes, 1, 0, to, 16), ("sendmsg", new(), message),
             ("sendmmsg", new(), message, 1)],
    # The type is none, so that no kernel loads a module for the family.
    "family": [("socket", socket.AF_TIPC, 99), ("socketpair", socket.AF_TIPC, 99)],
    "steer": [
        *options(SOL_SOCKET, SO_BINDTODEVICE=25, SO_BINDTOIFINDEX=62),
        *options(IP, IP_OPTIONS=4, IP_UNICAST_IF=50),
        *options(IPV6, IPV6_2292PKTOPTIONS=6, IPV6_RTHDR=57, IPV6_UNICAST_IF=76),
    ],
    "join": [
        *options(IP, IP_ADD_MEMBERSHIP=35, IP_DROP_MEMBERSHIP=36, IP_ADD_SOURCE_MEMBERSHIP=39,
                 IP_DROP_SOURCE_MEMBERSHIP=40, **MCAST),
        *options(IPV6, IPV6_JOIN_GROUP=20, IPV6_LEAVE_GROUP=21, **MCAST),
    ],
}


def make(call, *arguments):
    function = getattr(ctypes.CDLL(library), f"call_{abi}")
    result = function(ctypes.c_long(NUMBERS[call.split()[0]]), (ctypes.c_long * 6)(*arguments))
    return errno.errorcode[-result] if result < 0 else "ok"


print(json.dumps({
    group: {f"{call[0]} #{index}": make(*call)
            for index, call in enumerate(calls) if call[0].split()[0] in NUMBERS}
    for group, calls in GROUPS.items()
}))
