"""What /proc tells of a jar from outside. Asking here disturbs nothing in it."""

from __future__ import annotations

import os

_PROXY = "belljar-doors"
_NO_CAPABILITY = "\nCapPrm:\t0000000000000000\n"
_LISTEN = "0A"


def _read(path: str) -> str:
    """The text, or none for a process that has gone."""
    try:
        with open(f"/proc/{path}", encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _children(pid: int) -> list[int]:
    if os.path.exists("/proc/thread-self/children"):
        return [int(child) for child in _read(f"{pid}/task/{pid}/children").split()]
    # The kernel was built without that file.
    return [int(name) for name in os.listdir("/proc")
            if name.isdigit() and f"\nPPid:\t{pid}\n" in _read(f"{name}/status")]


def find_command(belljar: int) -> int | None:
    """The command of that belljar, or None until the jar has been built.

    It is init's first child without a capability. The children that do the set-up have them all,
    or under the filter seal still have belljar's command line.
    """
    own = _read(f"{belljar}/cmdline")
    for child in _children(belljar):
        if _read(f"{child}/comm").strip() != _PROXY:
            for grandchild in _children(child):
                if (_NO_CAPABILITY in _read(f"{grandchild}/status")
                        and _read(f"{grandchild}/cmdline") not in ("", own)):
                    return grandchild
    return None


def listeners(pid: int) -> set[tuple[int, str]]:
    """The port and the inode of each TCP server in the network of that process."""
    rows = [row.split() for table in ("tcp", "tcp6")
            for row in _read(f"{pid}/net/{table}").splitlines()[1:]]
    return {(int(row[1].rpartition(":")[2], 16), row[9]) for row in rows if row[3] == _LISTEN}
