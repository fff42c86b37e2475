"""coverage.py's data holds absolute paths, and under the filter seal they are those of a copy.

So the data file of `pytest --belljar` has the copy's paths while pytest runs, and then the real
ones again. Its table of files is a documented part of coverage 5 and later.
"""

from __future__ import annotations

import atexit
import glob
import os
from contextlib import closing, suppress
from pathlib import Path

# Three lines. belljar turns the absolute paths among them into those of the copy.
VARIABLE = "PYTEST_BELLJAR_COVERAGE"
_MOVE = ("update or ignore file set path = :new || substr(path, length(:old) + 1) "
         "where substr(path, 1, length(:old)) = :old")


def describe(data: Path, workspace: Path) -> str:
    return f"{data}\n{workspace}\n.{workspace}"


def _move(data: str, old: str, new: str, pid: int) -> None:
    import sqlite3  # coverage has it, though not every Python does

    if os.getpid() != pid:  # a test has forked
        return
    for file in glob.glob(glob.escape(data) + ".*") + glob.glob(glob.escape(data)):
        # A file beside it need not be coverage's.
        with suppress(sqlite3.Error, UnicodeError), closing(sqlite3.connect(file)) as database:
            database.execute(_MOVE, {"old": f"{old}/", "new": f"{new}/"})
            database.commit()


def follow_copy() -> None:
    """Call it before coverage reads or writes its data."""
    lines = os.environ.pop(VARIABLE, "").split("\n")
    if len(lines) == 3:
        data, copy, real = lines[0], lines[1], lines[2][1:]
        _move(data, real, copy, os.getpid())
        atexit.register(_move, data, copy, real, os.getpid())
