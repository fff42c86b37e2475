"""A running jar whose sockets the test holds, so that one test can play both ends of a door.

    inside = Inside(jar, "--allow", "ok.test")
    client = inside.ask("GET http://ok.test/ HTTP/1.1")     # connected to the proxy, head sent
    assert read_response(client).status == 200
    inside.finish().record
"""

import collections
import os
import re
import socket
import struct
from pathlib import Path

from .processes import children

PATIENCE = 40  # seconds; longer than any limit of the proxy's that a test waits for
# Each seal, with each door that leads through the proxy under it.
PROXIED = [(seal, door) for seal in ("namespaces", "filter")
           for door in ("allow", "forward", "publish") if (seal, door) != ("filter", "forward")]

SOCKET_MAKER = """
import os, socket, sys
channel = socket.socket(fileno=int(sys.argv[1]))
channel.send(os.environ.get("http_proxy", ":0").rpartition("/")[2].encode())
while request := channel.recv(64).decode().split():
    with socket.socket(int(request[0])) as made:
        error = request[1:] and made.connect_ex((request[1], int(request[2]))) or 0
        socket.send_fds(channel, [b"."], [made.fileno()])
    channel.send(bytes([error]))
"""

# Python for the jar: a server that says a word, and a client that gives that word or its error.
FETCH = """
import contextlib, errno, socket, threading

def fetch(host, port):
    try:
        with socket.create_connection((host, port), 40) as client:
            return client.recv(64).decode()
    except OSError as error:
        return errno.errorcode.get(error.errno, "unknown")

def serve(address, port, word, **how):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server = socket.create_server((address, port), family=family, **how)

    def answer():
        with server, contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as client:
                    client.sendall(word.encode())

    threading.Thread(target=answer, daemon=True).start()
    return server

"""

Message = collections.namedtuple("Message", "line fields")
Response = collections.namedtuple("Response", "status fields body")


class Inside:
    def __init__(self, jar, *options, **how):
        self._lab = jar.lab
        self._channel, theirs = socket.socketpair()
        self._lab.callback(self._channel.close)
        with theirs:
            fd = theirs.fileno()
            self.process = jar.start(
                *options, "--keep-fd", fd, "--", "python3", "-Sc", SOCKET_MAKER, fd,
                record=True, pass_fds=[fd], **how,
            )
        self._channel.settimeout(PATIENCE)
        proxy = self._channel.recv(32).decode()
        assert proxy, self.process.finish().stderr
        self.proxy_address, _, port = proxy.partition(":")
        self.proxy_port = int(port)

    def socket(self, family=socket.AF_INET, target=()):
        """The filter seal watches calls, not sockets: so the jar itself connects to `target`."""
        self._channel.send(" ".join(map(str, [int(family), *target])).encode())
        made = socket.socket(fileno=socket.recv_fds(self._channel, 1, 1)[1][0])
        self._lab.callback(made.close)
        # Until the maker has let go, it would be named as the client.
        [error] = self._channel.recv(1)
        if error:
            raise OSError(error, os.strerror(error))
        made.settimeout(PATIENCE)
        return made

    def connect(self, port=None, address="127.0.0.1"):
        """To a port of the jar's loopback, by default the proxy's."""
        target = (address, port) if port else (self.proxy_address, self.proxy_port)
        return self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, target)

    def listen(self, port, address="127.0.0.1"):
        listener = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((address, port))
        listener.listen()
        return listener

    def ask(self, *lines, body=b""):
        client = self.connect()
        client.sendall(head(*lines) + body)
        return client

    def status(self, *lines):
        with self.ask(*lines) as client:
            return int(read_head(client).line.split()[1])

    def tunnel(self, target):
        client = self.ask(f"CONNECT {target} HTTP/1.1")
        assert read_head(client).line.startswith("HTTP/1.1 200 ")
        return client

    def release(self):
        """Lets the command exit."""
        self._channel.close()

    def finish(self):
        self.release()
        return self.process.finish()


def proxy_process_of(process):
    """The /proc folder of the proxy of a running belljar."""
    folders = [Path(f"/proc/{child}") for child in children(process.pid)]
    [proc] = [at for at in folders if (at / "comm").read_text() == "belljar-doors\n"]
    return proc


def init_of(process):
    """Likewise that of init, in a run without a proxy."""
    [init] = children(process.pid)
    return Path(f"/proc/{init}")


def descriptors_of(folder):
    """Counts the open descriptors of a process."""
    # Only root may list those of a process that is not dumpable. Linux 6.2 tells anyone the number.
    return (folder / "fd").stat().st_size or len(os.listdir(folder / "fd"))


def listen_outside(lab, address, port, backlog=128):
    """A listener of the lab's that the test serves by hand."""
    if not address.startswith(("127.", "::")):
        lab.add_address(address)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server((address, port), family=family, backlog=backlog)
    listener.settimeout(PATIENCE)
    return lab.enter_context(listener)


def greet(word):
    """A handler for the lab's servers, which FETCH's client can ask."""
    return lambda connection: connection.sendall(word.encode())


def accept(listener):
    connection = listener.accept()[0]
    connection.settimeout(PATIENCE)
    return connection


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def head(*lines):
    """A request for a whole URL gets the Host that HTTP/1.1 demands, unless it has one."""
    url = lines and re.fullmatch(r"\S+ \w+://([^/?#]*)\S* HTTP/1\.1", lines[0])
    if url and not any(line.lower().startswith("host:") for line in lines):
        lines += (f"Host: {url[1].rpartition('@')[2]}",)
    return "".join(f"{line}\r\n" for line in (*lines, "")).encode("latin-1")


def read_exactly(connection, count):
    data = bytearray()
    while len(data) < count:
        chunk = connection.recv(min(count - len(data), 1 << 20))
        assert chunk, f"the connection ended after {len(data)} of {count} bytes"
        data += chunk
    return bytes(data)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def read_head(connection):
    """Reads no byte past the empty line. Field names come in lower case."""
    text = b""
    while not text.endswith(b"\r\n\r\n"):
        text += read_exactly(connection, 1)
    line, *fields = text.decode("latin-1").split("\r\n")[:-2]
    pairs = [field.split(": ", 1) for field in fields]
    assert len({name.lower() for name, _ in pairs}) == len(pairs), fields
    return Message(line, {name.lower(): value for name, value in pairs})


def read_response(connection):
    line, fields = read_head(connection)
    body = read_exactly(connection, int(fields.get("content-length", 0)))
    return Response(int(line.split()[1]), fields, body)


def attempts_of(result):
    return [(at["protocol"], at["host"], at["port"]) for at in result.record["attempts"]]
