"""The project's own part of a stack."""

from __future__ import annotations

import functools
import linecache
import os
from types import FrameType, TracebackType
from typing import Iterable, Iterator, NamedTuple

from .record import printable

_MOST_SHOWN = 20
_FOREIGN = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen ",
            "<string>")


@functools.lru_cache(4096)
def _is_projects(file: str) -> bool:
    return not (file.startswith(_FOREIGN) or "/site-packages/" in file or "/dist-packages/" in file)


def is_projects(frame: FrameType) -> bool:
    """It is neither a library's, nor that of the script that started pytest."""
    return _is_projects(frame.f_code.co_filename) and frame.f_globals.get("__name__") != "__main__"


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


class Step(NamedTuple):
    file: str
    line: int
    function: str


class Place:
    """Where the project's code stood at one moment, the outermost call first."""

    def __init__(self, frames: Iterable[FrameType], live: bool) -> None:
        """Only a debugger needs it `live`, which keeps each frame's variables from being freed."""
        own = list(filter(is_projects, frames))
        self.steps = [Step(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
                      for frame in reversed(own)]
        self.traceback: TracebackType | None = None
        for frame in own if live else ():
            self.traceback = TracebackType(self.traceback, frame, frame.f_lasti, frame.f_lineno)

    def describe(self, here: str) -> list[str]:
        """In pytest's short style, with paths that start from `here`."""
        lines = []
        for step in self.steps[-_MOST_SHOWN:]:
            lines.append(f"{shown(step.file, here)}:{step.line}: in {step.function}")
            source = linecache.getline(step.file, step.line).strip()
            lines += [f"    {source}"] if source else []
        return list(map(printable, lines))


def shown(file: str, here: str) -> str:
    return min(file, os.path.relpath(file, here), key=len) if os.path.isabs(file) else file
