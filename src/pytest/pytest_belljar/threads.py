"""Which thread made an attempt.

belljar tells a process that an earlier test left behind from the running test's own, but it
cannot tell threads apart. Python can, for what goes through its socket module.
"""

from __future__ import annotations

import queue
import sys
import threading
from types import FrameType

_MOST_HOSTS = 10000
# The functions in which a pool's threads wait for work without a queue.Queue, and their files.
_POOL_LOOPS = {
    "_worker": "/concurrent/futures/thread.py", "worker": "/multiprocessing/pool.py",
    "_work": "/trio/_core/_thread_cache.py",
}


def _is_idle(frame: FrameType | None) -> bool:
    """A worker that waits at its queue, as asyncio's for look-ups do, serves whoever comes next."""
    if frame and frame.f_code.co_filename.endswith(_POOL_LOOPS.get(frame.f_code.co_name, ())):
        return True
    return bool(frame and frame.f_back and frame.f_back.f_code is queue.Queue.get.__code__)


class Threads:
    def __init__(self) -> None:
        self._enumerate, self._current = threading.enumerate, threading.get_ident
        self._own = threading.current_thread()
        self._born: dict[threading.Thread, str] = {}
        self._starters: dict[str, str | None] = {}  # by host, for the last thread that wanted it

    def note(self, label: str) -> None:
        """Threads that were absent or idle at the last call and are busy now get this label."""
        alive = self._enumerate()
        if len(alive) == 1 and not self._born:
            return
        frames = sys._current_frames()
        self._born = {thread: self._born.get(thread, label) for thread in alive
                      if thread is not self._own and not _is_idle(frames.get(thread.ident or 0))}

    def hear_of(self, host: str) -> None:
        """The current thread wants this host."""
        if len(self._starters) >= _MOST_HOSTS:
            self._starters.clear()
        self._starters[host] = next(
            (label for thread, label in self._born.items()
             if thread.ident == self._current() and thread.is_alive()), None)

    def starter(self, host: str) -> str | None:
        """The earlier label that the thread which last wanted this host belongs to, if any."""
        return self._starters.get(host)
