"""The lab: throwaway network and mount namespaces, so that no test can reach a real network.

    lab.add_host("api.test")              # 192.0.2.10 and 2001:db8::10, on the lab's lo
    server = lab.http(HOST)               # see servers.py
    lab.mount("tmpfs", folder, "tmpfs")   # gone when the test ends

A script, such as a benchmark, gets the same with `isolate()` and then `with Lab() as lab`.
"""

import contextlib
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from . import kernel, servers
from .paths import CHECKOUT

HOST, HOST6 = "192.0.2.10", "2001:db8::10"
OTHER_HOST, OTHER_HOST6 = "192.0.2.20", "2001:db8::20"

# Any user can reach it, and unlike /tmp it is on a disk on most hosts, as a checkout is.
SCRATCH = "/var/tmp"
ADMIN_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
TIMEOUT = int(os.environ.get("BELLJAR_TEST_TIMEOUT", "60"))  # an emulator needs more

# The lab's only accounts, so that no test depends on the host's. The ordinary caller has none.
PASSWD = """\
root:x:0:0:root:/root:/bin/sh
daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin
"""
GROUP = "root:x:0:\ndaemon:x:1:\ntty:x:5:\nnogroup:x:65534:\n"

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def is_real_root():
    """Root with other ids to switch to, unlike the root of `unshare -Ur`."""
    ranges = Path("/proc/self/uid_map").read_text().split()
    return os.geteuid() == 0 and sum(map(int, ranges[2::3])) > 65535


def isolate():
    """Takes this process off the network for good, and gets it the right to make labs.

    Call it before any thread starts. An ordinary user gains the right in a user namespace that
    maps only their own ids, and passes it on to child processes until the first Lab is made.
    """
    if not kernel.capabilities() >> kernel.CAP_SYS_ADMIN & 1:
        uid, gid = os.geteuid(), os.getegid()
        kernel.unshare(kernel.CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
        kernel.share_capabilities(True)
    kernel.unshare(kernel.CLONE_NEWNET | kernel.CLONE_NEWNS)
    kernel.mount(None, "/", flags=kernel.MS_REC | kernel.MS_PRIVATE)
    kernel.call_numbers()  # once, and not in every test that forks


def scratch_folder():
    """A new folder that every user can enter."""
    path = Path(tempfile.mkdtemp(prefix="lab-", dir=SCRATCH)).resolve()
    path.chmod(0o755)
    return path


def _bring_up_loopback():
    with socket.socket(type=socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


class Lab(contextlib.ExitStack):
    """Moves the calling thread, and all that it starts, into new namespaces with lo up.

    `root` is a folder that is removed with the lab. `callback(f)` runs f when the lab closes.
    """

    def __init__(self):
        super().__init__()
        kernel.share_capabilities(False)
        self.root = scratch_folder()
        self.callback(shutil.rmtree, self.root)
        self.callback(self._leave, os.open("/proc/thread-self/ns/mnt", os.O_RDONLY), os.getcwd())
        kernel.unshare(kernel.CLONE_NEWNET | kernel.CLONE_NEWNS)
        _bring_up_loopback()
        self._addresses = set()
        self._own_the_resolver()
        self._passwd = self.cover("/etc/passwd", PASSWD)
        self._group = self.cover("/etc/group", GROUP)
        # When the tests run as a stage, what they start must not take that jar for its own.
        if os.path.isdir("/run/belljar"):
            self.mount("tmpfs", "/run/belljar", "tmpfs")

    @staticmethod
    def _leave(mount_namespace, cwd):
        kernel.unshare(kernel.CLONE_FS)  # setns refuses while a server thread shares our root
        kernel.setns(mount_namespace)
        os.close(mount_namespace)
        os.chdir(cwd)

    def _own_the_resolver(self):
        # A resolver daemon's Unix socket would carry a question out of the network namespace.
        if os.path.isdir("/run/nscd"):
            self.mount("tmpfs", "/run/nscd", "tmpfs")
        self.cover("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
        self.resolv_conf = self.cover("/etc/resolv.conf", "nameserver 127.0.0.1\n")
        self.hosts = self.cover(
            "/etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {socket.gethostname()}\n"
        )

    def admin(self, *argv):
        """Runs a set-up tool such as ip(8) with the lab's capabilities; returns its output."""
        return subprocess.run(
            argv, check=True, text=True, stdout=subprocess.PIPE, env={"PATH": ADMIN_PATH},
            preexec_fn=(lambda: kernel.share_capabilities(True)) if os.geteuid() else None,
        ).stdout

    mount = staticmethod(kernel.mount)

    def bind(self, source, target):
        self.mount(source, target, flags=kernel.MS_BIND | kernel.MS_REC)

    def cover(self, path, text):
        """Shows `text` in place of a host file. Returns the stand-in, which may be rewritten."""
        fd, name = tempfile.mkstemp(prefix=".cover-", dir=self.root)
        with open(fd, "w") as file:
            file.write(text)
        os.chmod(name, 0o644)
        if os.path.exists(path):
            self.bind(name, path)
        return Path(name)

    def own_shared_folders(self):
        """Puts empty folders in place of /tmp and /dev/shm, which the filter seal shares."""
        checkout = os.open(CHECKOUT, os.O_PATH)
        for folder in "/tmp", "/dev/shm":
            self.mount("tmpfs", folder, "tmpfs", data="mode=1777")
        if not CHECKOUT.exists():
            CHECKOUT.mkdir(parents=True)
            self.bind(f"/proc/self/fd/{checkout}", CHECKOUT)
        os.close(checkout)

    def add_account(self, name, uid, gid, home):
        """Adds a user, and a group of the same name."""
        with self._passwd.open("a") as passwd, self._group.open("a") as group:
            passwd.write(f"{name}:x:{uid}:{gid}::{home}:/bin/sh\n")
            group.write(f"{name}:x:{gid}:\n")

    def add_address(self, *addresses):
        """Makes addresses of 192.0.2.0/24 or 2001:db8::/32 the lab's own."""
        for address in set(addresses) - self._addresses:
            flags = ["nodad"] if ":" in address else []
            self.admin("ip", "address", "add", address, "dev", "lo", *flags)
            self._addresses.add(address)

    def add_host(self, name, *addresses):
        """Gives a name under .test its addresses, by default HOST and HOST6."""
        addresses = addresses or (HOST, HOST6)
        self.add_address(*filter(_is_test_address, addresses))
        with self.hosts.open("a") as hosts:
            hosts.writelines(f"{address} {name}\n" for address in addresses)

    def _serve(self, start, address, *args):
        if _is_test_address(address):
            self.add_address(address)
        server = start(address, *args)
        self.callback(server.close)
        return server

    def tcp(self, address=HOST, port=0, handler=servers.echo):
        """A TCP server that calls handler(socket) in a thread for each connection."""
        return self._serve(servers.StreamServer, address, port, handler)

    def unix(self, path, handler=servers.echo):
        """The same on a Unix socket that every user may connect to."""
        return self._serve(servers.StreamServer, os.fspath(path), None, handler)

    def udp(self, address=HOST, port=0, handler=lambda data: data):
        """A UDP server that answers each datagram with handler(data), unless that is None."""
        return self._serve(servers.DatagramServer, address, port, handler)

    def http(self, address=HOST, port=0, body=b"hello\n", tls=None):
        """A web server that answers every request with `body`; `tls` is an ssl.SSLContext."""
        return self._serve(servers.WebServer, address, port, body, tls)


def _is_test_address(address):
    return address.startswith(("192.0.2.", "2001:db8:"))
