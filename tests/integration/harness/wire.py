"""A second machine, at the other end of a veth pair. The lab's default routes lead to it.

    wire = Wire(lab)                  # the lab is NEAR, on the interface NAME
    server = wire.udp(HOST, 53)       # as Lab.udp, but over there
    wire.there(function, *args)       # calls it in that network namespace
"""

import threading
from concurrent.futures import ThreadPoolExecutor

from . import kernel, servers
from .lab import HOST, HOST6

NAME = "wire"
NEAR, NEAR6 = "192.0.2.1", "2001:db8::1"


class Wire:
    def __init__(self, lab):
        self._lab = lab
        self._thread = lab.enter_context(ThreadPoolExecutor(1))
        self.there(kernel.unshare, kernel.CLONE_NEWNET)
        far = str(self.there(threading.get_native_id))
        lab.admin("ip", "link", "add", NAME, "type", "veth", "peer", "name", NAME, "netns", far)
        self.there(self._configure, HOST, HOST6)
        self._configure(NEAR, NEAR6, f"route add default via {HOST}",
                        f"route add default via {HOST6}")

    def _configure(self, ipv4, ipv6, *more):
        commands = [f"address add {ipv4}/24 dev {NAME}", f"address add {ipv6}/64 dev {NAME} nodad",
                    f"link set {NAME} up", *more]
        script = self._lab.root / "wire-commands"
        script.write_text("\n".join(commands) + "\n")
        self._lab.admin("ip", "-batch", script)

    def there(self, function, *args):
        return self._thread.submit(function, *args).result()

    def _serve(self, start, *args):
        server = self.there(start, *args)
        self._lab.callback(server.close)
        return server

    def tcp(self, address=HOST, port=0, handler=servers.echo):
        return self._serve(servers.StreamServer, address, port, handler)

    def udp(self, address=HOST, port=0, handler=lambda data: data):
        return self._serve(servers.DatagramServer, address, port, handler)
