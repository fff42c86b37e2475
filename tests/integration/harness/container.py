"""Makes the lab a default Docker container, as far as the selftest can tell."""

import ctypes
import errno
import os
import re
from pathlib import Path

from . import kernel
from .hostile import HAS_BIT, Refusal, need_no_jar, policy
from .lab import HOST, HOST6

RESOLVER = "127.0.0.11"
NAMESPACE_FLAGS = 0x7E020000


def landlock_version():
    return ctypes.CDLL(None).syscall(kernel.call_numbers()["landlock_create_ruleset"], None, 0, 1)


def plant_etc_file(lab):
    """Gives /etc an empty file that only its owner may read."""
    lab.cover("/etc/shadow", "").chmod(0o600)


def count_unrouted():
    """The lab has no route, so this counts every try to reach an address that is not its own."""
    names, values = Path("/proc/thread-self/net/snmp").read_text().splitlines()[:2]
    ipv6 = re.search(r"Ip6OutNoRoutes\s+(\d+)", Path("/proc/thread-self/net/snmp6").read_text())
    return int(dict(zip(names.split(), values.split()))["OutNoRoutes"]) + int(ipv6[1])


class Container:
    """From now on the caller of `jar` can make no namespace. HOST is the machine's own address."""

    def __init__(self, jar, addresses=(HOST, HOST6)):
        need_no_jar()
        lab = jar.lab
        lab.own_shared_folders()
        lab.add_address(*addresses)
        plant_etc_file(lab)
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")  # the lab's own
        lab.resolv_conf.write_text(f"nameserver {RESOLVER}\n")
        lab.hosts.write_text("")
        self.resolver = lab.udp(RESOLVER, 53)
        self.tmpdir = jar.env["TMPDIR"] = jar.mkdir(jar.elsewhere / "tmp")
        self._unrouted = count_unrouted()
        jar.before = policy(
            Refusal("clone", errno.EPERM, 0, HAS_BIT, NAMESPACE_FLAGS),
            Refusal("clone3", errno.ENOSYS),
            *(Refusal(call, errno.EPERM) for call in ["unshare", "setns", "mount", "fsopen"]),
        )

    def strays(self):
        """All that has tried to leave, or was left behind."""
        unrouted = count_unrouted() - self._unrouted
        return [*["a packet"] * unrouted, *self.resolver.datagrams,
                *os.listdir(self.tmpdir), *os.listdir("/tmp")]
