"""The host's view of what a test has started."""

import contextlib
import os
import signal
from pathlib import Path


def in_lab(lab, name=""):
    """The live processes whose current folder or command line names the lab's folder.

    A jar's processes have namespaces of their own, but keep the workspace's path.
    With `name`, only those whose program's name starts so.
    """
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if name and not (process / "comm").read_bytes().startswith(name.encode()):
                continue
            if os.fsencode(lab.root) in (process / "cmdline").read_bytes() or (
                os.readlink(process / "cwd").startswith(str(lab.root))
            ):
                found.append(int(process.name))
    return found


def children(pid):
    """Those of its main thread, the oldest first."""
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    """The letter that ps shows: T for stopped, and X for one that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def live_children(pid):
    """The names of those that have not exited."""
    names = []
    for child in children(pid):
        with contextlib.suppress(OSError):
            if state(child) != "Z":
                names.append(Path(f"/proc/{child}/comm").read_text().strip())
    return names


@contextlib.contextmanager
def init_stopped(run):
    """For a run whose only child is init."""
    [init] = children(run.pid)
    os.kill(init, signal.SIGSTOP)
    yield
    os.kill(init, signal.SIGCONT)


def memory(pid):
    """All that the process can write to, except for a sanitizer's vast tables."""
    content = bytearray()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("rw") and end - start < 16 << 20:
                content += os.pread(file.fileno(), end - start, start)
    return content
