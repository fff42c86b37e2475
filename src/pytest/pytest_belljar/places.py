"""Where the project's code made an attempt, or started the process that made it.

An audit hook sees the calls, as it replaces nothing that a test could notice or mock.
"""

from __future__ import annotations

import gc
import ipaddress
import os
import sys
from collections import deque
from contextlib import suppress
from os import close, getpid, read
from os import open as open_file
from threading import get_ident
from types import CoroutineType, FrameType
from typing import Any, Callable, Iterator, NamedTuple
from urllib.parse import urlsplit

from .record import Attempt
from .stack import Place, outwards

_MOST_KEPT = 10000
_MOST_OF_A_HOST = 3
# For each audit event, the argument that holds a host, or an address that begins with one.
_HOST_ARGUMENT = {
    "socket.connect": 1, "socket.sendto": 1, "socket.sendmsg": 1, "socket.getaddrinfo": 0,
    "socket.gethostbyname": 0, "socket.gethostbyaddr": 0,
}
_STARTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "os.forkpty",
           "_posixsubprocess.fork_exec"}
_EVENTS = frozenset({*_HOST_ARGUMENT, *_STARTS})
_PROXY = "the proxy"

_listeners: list[Callable[[str, tuple[Any, ...]], None]] = []


def _audit(event: str, args: tuple[Any, ...]) -> None:
    """Python calls this very often."""
    if event in _EVENTS:
        for listener in _listeners:
            with suppress(Exception):  # it would fail the call
                listener(event, args)


class Start(NamedTuple):
    newest: int  # the last pid that was given out before it
    programs: set[str]
    place: Place

    def fits(self, line: list[str]) -> bool:
        """Whether it may be that of one of these programs. A fork has the name of its parent."""
        if not self.programs:
            return any(parent == child for parent, child in zip(line, line[1:]))
        return bool(self.programs & set(line[1:]))


def _newest_pid() -> int:
    fd = open_file("/proc/loadavg", os.O_RDONLY)
    try:
        return int(read(fd, 200).split()[-1])
    finally:
        close(fd)


def _names_in(value: object) -> set[str]:
    """The last name of each word in a command's arguments."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return {word.rpartition("/")[2] for word in os.fsdecode(value).split()[:20]}
    return set().union(*map(_names_in, value[:20])) if isinstance(value, (list, tuple)) else set()


def _spell(event: str, host: str) -> str | None:
    """As belljar does. Looking up an address takes no packet."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").encode("idna").decode().lower()
    if event == "socket.gethostbyaddr":
        return address.reverse_pointer
    return str(address) if _HOST_ARGUMENT[event] else None


def _waiters(host: object) -> Iterator[list[FrameType]]:
    """asyncio and its kin look a name up in a thread. These stacks may be waiting for that."""
    def wants_it(frame: FrameType) -> bool:
        return frame.f_code.co_name == "getaddrinfo" and frame.f_locals.get("host") == host

    for thread, top in sys._current_frames().items():
        if thread != get_ident() and any(map(wants_it, outwards(top))):
            yield list(outwards(top))
            return
    coroutines = [each for each in gc.get_objects()
                  if type(each) is CoroutineType and each.cr_frame]
    awaited_by = {id(each.cr_await): each for each in coroutines}
    for each in coroutines:
        chain = [each] if wants_it(each.cr_frame) else []
        while chain and id(chain[-1]) in awaited_by:
            chain.append(awaited_by[id(chain[-1])])
        yield [link.cr_frame for link in chain]


class Places:
    def __init__(self, label: Callable[[], str], on_host: Callable[[str], None],
                 live: bool) -> None:
        """`label` tells whose code runs. `on_host` hears of each host, in the thread that asks."""
        self._label, self._on_host, self._live = label, on_host, live
        self._pid = getpid()
        proxy = urlsplit(os.environ.get("HTTPS_PROXY", ""))
        self._proxy = proxy.hostname, proxy.port
        self.by_host: dict[tuple[str, str], list[Place]] = {}  # and before that by label
        self._starts: deque[Start] = deque(maxlen=1000)
        if not _listeners:
            _listeners.append(lambda event, args: None)  # a hook cannot be removed
            sys.addaudithook(_audit)
        _listeners.append(self._hear)

    def close(self) -> None:
        _listeners.remove(self._hear)

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _STARTS:
            place = Place(outwards(sys._getframe()), self._live)
            self._starts.append(Start(_newest_pid(), _names_in(args[:2]), place))
            return
        address = args[_HOST_ARGUMENT[event]]
        given = address[0] if isinstance(address, tuple) else address
        if not given or isinstance(address, (str, bytes)) and _HOST_ARGUMENT[event]:
            return  # a Unix socket
        host = os.fsdecode(given)
        if isinstance(address, tuple) and address[:2] == self._proxy:
            self._note(_PROXY, Place(outwards(sys._getframe()), self._live))
        elif not host.startswith("127.") and host not in ("localhost", "::1"):
            name = _spell(event, host)
            if name:
                self._hear_of_host(name, given)

    def _hear_of_host(self, host: str, given: object) -> None:
        self._on_host(host)
        if len(self.by_host.get((self._label(), host), ())) == _MOST_OF_A_HOST:
            return
        place = Place(outwards(sys._getframe()), self._live)
        if place.steps or (self._label(), host) in self.by_host:
            self._note(host, place)
            return
        self.by_host[self._label(), host] = []  # the search is slow, so it is made once
        for frames in _waiters(given):
            self._note(host, Place(frames, self._live))

    def _note(self, host: str, place: Place) -> None:
        if len(self.by_host) > _MOST_KEPT:
            del self.by_host[next(iter(self.by_host))]
        known = self.by_host.setdefault((self._label(), host), [])
        if place.steps and len(known) < _MOST_OF_A_HOST and all(
                each.steps != place.steps for each in known):
            known.append(place)

    def of(self, attempt: Attempt, child: int | None) -> list[Place]:
        """`child` is the one of this process's children that the attempt came from, or below."""
        if attempt.pid in (None, self._pid):
            known = self.by_host.get((attempt.test or "", attempt.host))
            if known or attempt.protocol != "proxy":
                return known or []
            # Of several requests, it is not known which one was refused.
            known = self.by_host.get((attempt.test or "", _PROXY), [])
            return known if len(known) == 1 else []
        start = next((each for each in reversed(self._starts) if each.newest < (child or 0)), None)
        if start and start.place.steps and (start.newest + 1 == child
                                            or start.fits(attempt.programs)):
            return [start.place]
        return []
