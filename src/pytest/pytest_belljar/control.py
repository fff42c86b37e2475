"""A client for belljar-control(7)."""

from __future__ import annotations

import functools
import json
import os
import stat
from _socket import AF_UNIX, SOCK_STREAM, socket  # what tests and gevent replace is a subclass
from contextlib import closing, suppress
from typing import Any, Dict, Sequence

from .binary import BelljarError
from .enter import PATH

PROTOCOL = 1

# belljar stops reading while too many replies wait.
_MOST_AT_ONCE = 200

Reply = Dict[str, Any]

_decode = json.JSONDecoder().decode  # taken before a test can mock it


class Unreachable(BelljarError):
    """For now, at least: a test may have used up its descriptors, or forbidden sockets."""


def in_jar() -> bool:
    """The socket is the proof: a variable may be set by mistake, or dropped by a tool."""
    try:
        return stat.S_ISSOCK(os.stat(PATH).st_mode)
    except OSError:
        pass
    # Under the filter seal there is no such file, and yet it can be connected to.
    try:
        with closing(socket(AF_UNIX, SOCK_STREAM)) as connection:
            return connection.connect_ex(PATH) == 0
    except Exception:  # an audit hook may raise anything
        return False


@functools.lru_cache(8)
def _parse(text: bytes) -> list[Reply]:
    """Clean tests all get the same replies. They are shared, so nobody may change one."""
    return list(map(_decode, text.decode().split("\n")[:-1]))


def _unreachable(error: Exception) -> Unreachable:
    return Unreachable(f"cannot talk to {PATH} ({error}): let pytest use that Unix socket, or run "
                       "`belljar -- pytest --no-belljar`")


class Exchange:
    """One connection. belljar works on the requests while the caller does something else."""

    def __init__(self, requests: Sequence[str]) -> None:
        connection = None
        try:
            self._socket = connection = socket(AF_UNIX, SOCK_STREAM)
            if connection.timeout is not None:
                connection.settimeout(None)
            connection.connect(PATH)
        except Exception as error:  # an audit hook may raise anything
            if connection:
                connection.close()
            raise _unreachable(error) from None
        self.send(requests)

    def send(self, requests: Sequence[str]) -> Exchange:
        self._owed = len(requests)
        try:
            self._socket.sendall("\n".join(requests).encode() + b"\n")
        except OSError as error:
            self.close()
            raise _unreachable(error) from None
        return self

    def replies(self, stay: bool = False) -> list[Reply]:
        """Wait for them. Unless it is to stay for another send(), close the connection."""
        text = b""
        try:
            while text.count(b"\n") < self._owed:
                data = self._socket.recv(65536)
                if not data:
                    raise ConnectionResetError("belljar closed it")
                text += data
        except OSError as error:
            raise _unreachable(error) from None
        finally:
            if not stay:
                self._socket.close()
        return _parse(text)

    def close(self) -> None:
        self._socket.close()


def _demand(reply: Reply) -> Reply:
    """For a request that belljar has no reason to refuse."""
    if not reply["ok"]:
        raise BelljarError(f"belljar refused a request of the plugin: {reply['error']}")
    return reply


def release() -> None:
    """End the label that this process was given before it became pytest, if any."""
    Exchange([f"resume {os.getpid()}", "test", "leave"]).replies()


class Control:
    """A detached runner: it connects for each question, so that tests find no socket of ours."""

    def __init__(self) -> None:
        hello, detached = Exchange(["hello", "detach"]).replies()
        if _demand(hello)["protocol"] != PROTOCOL or not detached["ok"]:
            raise BelljarError("this belljar does not speak the plugin's protocol: install the two "
                               "from the same release")
        self.enforcing: bool = hello["attempts"] != "warn"
        self.waivers: bool = hello["waivers"]
        self._resume = f"resume {detached['runner']}"
        self._pid = os.getpid()
        self._spare: Exchange | None = None

    def close(self) -> None:
        if os.getpid() == self._pid:
            with suppress(Unreachable):
                self.ask("test", "leave")

    def send(self, *requests: str) -> Exchange:
        """last_reply() gives the reply to the last of them."""
        if len(requests) > _MOST_AT_ONCE:
            self.ask(*requests[:-1])
            requests = requests[-1:]
        spare, self._spare = self._spare, None
        return spare.send(requests) if spare else Exchange((self._resume, *requests))

    def last_reply(self, exchange: Exchange, stay: bool) -> Reply:
        """With `stay`, the connection serves the next send(), unless hang_up() comes first."""
        reply = exchange.replies(stay)[-1]
        self._spare = exchange if stay else self._spare
        return reply

    def hang_up(self) -> None:
        if self._spare:
            self._spare.close()
            self._spare = None

    def ask(self, *requests: str) -> list[Reply]:
        """Return a reply for each request."""
        self.hang_up()
        replies: list[Reply] = []
        for at in range(0, len(requests), _MOST_AT_ONCE):
            resumed, *more = self.send(*requests[at:at + _MOST_AT_ONCE]).replies()
            _demand(resumed)
            replies += more
        return replies

    def demand(self, *requests: str) -> list[Reply]:
        return [_demand(reply) for reply in self.ask(*requests)]

    def whole_list(self) -> Reply:
        """The reply to `list`, with all its pages in one."""
        [page] = self.demand("list")
        entries = list(page["attempts"])
        while page["more"]:
            [page] = self.demand(f"list {entries[-1]['id'] + 1}")
            entries += page["attempts"]
        return {**page, "attempts": entries}
