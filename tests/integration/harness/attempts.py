"""What the tests of the watcher share."""

import errno
import os
import socket
import textwrap
from pathlib import Path

from .lab import is_real_root
from .paths import PROBES

BLOCKED = 86
RESOLVER = "127.0.86.53"
NETLINK_NETFILTER = 12
OWN_ADDRESS, OWN_ADDRESS6 = "192.0.2.250", "2001:db8::250"

# Python for the jar: helpers that swallow their error, as a careless test would.
PRELUDE = f"""
import contextlib, errno, json, os, select, socket, struct, subprocess, sys, threading, time

RESOLVER = ("{RESOLVER}", 53)

def look_up(name):
    with contextlib.suppress(OSError):
        return socket.getaddrinfo(name, None)

def connect(address, port):
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as client:
        return errno.errorcode.get(client.connect_ex((address, port)), "connected")

def query(*labels, kind=1):
    name = b"".join(bytes([len(label)]) + label for label in labels)
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + name + struct.pack("!BHH", 0, kind, 1)

def ask(message):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.sendto(message, RESOLVER)
        return client.recv(512)
"""


def make_network_a_containers(lab):
    """What a jar with namespaces sets up for itself, the filter seal has from the host."""
    settings = Path("/proc/sys/net/ipv4")  # those of the lab's network namespace
    groups = "0 65534" if is_real_root() else f"{os.getegid()} {os.getegid()}"
    (settings / "ping_group_range").write_text(groups)
    (settings / "ip_unprivileged_port_start").write_text("0")
    lab.add_address(OWN_ADDRESS, OWN_ADDRESS6)  # for AI_ADDRCONFIG


def run(jar, code, *options, **how):
    """Runs Python after PRELUDE, with a record."""
    return jar.python(PRELUDE + textwrap.dedent(code), *options, record=True, **how)


def probe(jar):
    """probes/attempt.c, linked statically."""
    return jar.compile(PROBES / "attempt.c", "-static", "-pthread")


def own_name(jar):
    return "belljar" if jar.seal == "namespaces" else socket.gethostname()


def targets(result):
    return [(a["protocol"], a["host"], a["port"]) for a in result.record["attempts"]]


def total(result):
    record = result.record
    unlisted = record["attempts_unlisted"] + record["attempts_unlisted_excused"]
    return sum(a["count"] for a in record["attempts"]) + unlisted


def assert_clean(result):
    result.check()
    assert (result.record["attempts"], result.record["attempts_unlisted"]) == ([], 0)
    assert result.stderr == ""


def without(jar, family, protocol, code):
    """Arguments for a run on a kernel that lacks one kind of socket."""
    program = jar.compile(PROBES / "no-socket.c")
    return {"prefix": (program, int(family), protocol, code)}


def without_nftables(jar, code=errno.EPROTONOSUPPORT):
    return without(jar, socket.AF_NETLINK, NETLINK_NETFILTER, code)
