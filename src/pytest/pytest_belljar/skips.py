"""Skips that a withheld variable may have caused.

Nothing in the jar knows which variables are withheld. The plugin tells belljar which ones the suite
has missed, and belljar looks for those outside.
"""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import Any, Callable, Dict

import pytest

from .control import Control, Unreachable
from .stack import is_projects, outwards

_MOST = 1000
_NAME = re.compile(r"[A-Za-z_]\w{0,200}", re.ASCII)
_IN_A_REASON = re.compile(r"\b[A-Z][A-Z0-9_]{2,200}\b")
_ENVIRON = {"os", "collections.abc", "_collections_abc", __name__}
# These read a variable only to set it, or for themselves.
_NO_ASKERS = ("_pytest.", "unittest.mock", "mock.", "pytest_belljar.")


class _Variables(Dict[bytes, bytes]):
    """What os.environ keeps its content in. Only a variable that is not there costs any time."""

    on_miss: Callable[[bytes], None]

    def __missing__(self, name: bytes) -> bytes:
        self.on_miss(name)
        raise KeyError(name)


def _keep_environ_in(variables: dict[bytes, bytes]) -> None:
    environ: Any
    for environ in os.environ, os.environb:
        environ._data = variables


class Skips:
    def __init__(self, control: Control, counts: bool) -> None:
        """Of xdist's processes, only the one that gets all reports `counts` them."""
        self._control, self._counts = control, counts
        self._missed: set[str] = set()
        self._skipped = 0
        self._variables = _Variables(os.environb)
        self._variables.on_miss = self._miss
        _keep_environ_in(self._variables)

    def _miss(self, raw: bytes) -> None:
        """A library may ask on the suite's behalf, as in config("DATABASE_URL")."""
        name = raw.decode("latin-1")
        if name in self._missed or len(self._missed) >= _MOST:
            return
        frames = outwards(sys._getframe())
        asker = next((each for each in frames if each.f_globals.get("__name__") not in _ENVIRON),
                     None)
        if not asker or str(asker.f_globals.get("__name__")).startswith(_NO_ASKERS):
            return
        if is_projects(asker) or any(name in each.f_code.co_consts and is_projects(each)
                                     for each in frames):
            self._missed.add(name)

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if not report.skipped or hasattr(report, "wasxfail"):
            return
        self._skipped += self._counts
        # That shows what a copy of the environment, a child or C code was asked for.
        if isinstance(report.longrepr, tuple) and len(self._missed) < _MOST:
            self._missed.update(name for name in _IN_A_REASON.findall(str(report.longrepr[-1]))
                                if os.fsencode(name) not in self._variables)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self) -> None:
        requests = [f"unset {name}" for name in sorted(self._missed) if _NAME.fullmatch(name)]
        with suppress(Unreachable):
            self._control.ask(*requests, *[f"skipped {self._skipped}"] * bool(self._skipped))
