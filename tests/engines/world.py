"""All that lies beyond a container's bridge: one web server and a resolver, on the machine's lo."""

from pathlib import Path

from harness import servers
from harness.lab import HOST

NAME = "api.test"
RESOLVER = "192.0.2.53"
BRIDGE, USER_NETWORK = "192.0.2.129/26", "192.0.2.192/26"

SERVE = f"""
import os, signal, servers
if os.fork():
    os._exit(0)
servers.WebServer("{HOST}", 80, b"hello", None)
servers.DatagramServer("{RESOLVER}", 53, servers.name_server("{NAME}", "{HOST}"))
open("ready", "w").close()
signal.pause()
"""


class World:
    def __init__(self, machine):
        self._machine = machine
        machine.write("/srv/world/servers.py", Path(servers.__file__).read_text())
        machine.write("/etc/resolv.conf", f"nameserver {RESOLVER}\n")
        machine.sh(f"""
            ip address add {HOST} dev lo
            ip address add {RESOLVER} dev lo
            iptables -t raw -A PREROUTING ! -i lo
            cd /srv/world
            python3 -c "$1"
            until [ -e ready ]; do sleep 0.1; done
        """, SERVE).check()

    def packets(self):
        """How many have come out of all containers, for whatever address and port."""
        rule = self._machine.run("iptables", "-t", "raw", "-nvxL", "PREROUTING", 1).out
        return int(rule.split()[0])
