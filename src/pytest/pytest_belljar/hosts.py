"""The hosts of a baseline's entry, in any spelling that `ignore` takes."""

from __future__ import annotations

import functools
import ipaddress
import re
import socket
from contextlib import suppress
from typing import Iterable

from .record import Attempt

_WITH_PORT = re.compile(r"(\[.*\]|.*/\d+\]?|[^:]*):([0-9]{1,5})")


def _split(pattern: str) -> tuple[str, int | None]:
    """The host in its one spelling, and the port."""
    match = _WITH_PORT.fullmatch(pattern)
    host, port = (match[1], int(match[2])) if match else (pattern, None)
    host = re.sub(r"[][]|\.$", "", host.lower())
    with suppress(OSError, ValueError):
        if ":" not in host:
            return socket.inet_ntoa(socket.inet_aton(host)), port
        address = ipaddress.IPv6Address(host)
        return str(address.ipv4_mapped or address), port
    return host, port


@functools.lru_cache(1)
def _listed() -> dict[str, list[str]]:
    """The names that the hosts file has for each address.

    Under the filter seal such a name resolves, and the attempt is then for its address.
    """
    listed: dict[str, list[str]] = {}
    with suppress(OSError), open("/etc/hosts", encoding="ascii", errors="replace") as file:
        for words in filter(None, (line.partition("#")[0].lower().split() for line in file)):
            listed.setdefault(_split(words[0])[0], []).extend(words[1:])
    return listed


def _spellings(pattern: str) -> list[str]:
    host, _ = _split(pattern)
    return [host, *_listed().get(host, ())]


def _is_wildcard(host: str) -> bool:
    return "*" in host or "/" in host


def _includes(wildcard: str, host: str) -> bool:
    if wildcard == "*" or wildcard.startswith("*."):
        return host.endswith(wildcard[1:])
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(wildcard)
    return False


class Hosts:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._ports: dict[str, set[int | None]] = {}
        for host, port in map(_split, patterns):
            self._ports.setdefault(host, set()).add(port)
        self._wildcards = list(filter(_is_wildcard, self._ports))

    def cover(self, attempt: Attempt) -> bool:
        hosts = _spellings(attempt.pattern)
        wildcards = [each for each in self._wildcards if any(_includes(each, h) for h in hosts)]
        for name in (*hosts, *wildcards):
            ports = self._ports.get(name)
            if ports and (attempt.protocol == "dns" or ports & {None, attempt.port}):
                return True
        return False


def unused(patterns: set[str], attempted: set[str]) -> set[str]:
    """The patterns that surely stand for none of those hosts. A wildcard may stand for any."""
    if not attempted:
        return patterns
    names = {name for host in attempted for name in _spellings(host)}

    def is_used(host: str) -> bool:
        if host in names or _is_wildcard(host):
            return True
        with suppress(ValueError):
            return ipaddress.ip_address(host).reverse_pointer in names
        return False

    return {pattern for pattern in patterns - attempted if not is_used(_split(pattern)[0])}
