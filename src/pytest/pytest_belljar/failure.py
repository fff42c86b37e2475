"""Putting attempts into pytest's reports."""

from __future__ import annotations

from types import TracebackType
from typing import Any, Iterable

import pytest

from .record import Attempt, printable
from .stack import Step

MOST_LISTED = 20
MOST_PLACES = 5


def describe(lines: list[str], notes: Iterable[str]) -> str:
    """The first line is all that a short summary shows, so it holds the first attempt."""
    text = [f"non-loopback network attempt: {line}" for line in lines[:MOST_LISTED]]
    if len(lines) > MOST_LISTED:
        text.append(f"and {len(lines) - MOST_LISTED} more")
    return "\n".join([*text, *notes])


def marker_for(attempts: Iterable[Attempt]) -> str:
    hosts = list(dict.fromkeys(attempt.pattern for attempt in attempts))[:MOST_LISTED]
    return "@pytest.mark.belljar_ignore({})".format(
        ", ".join(f'"{printable(host)}"' for host in hosts))


def exception(text: str, traceback: TracebackType | None = None) -> Any:
    try:
        raise AssertionError(text)
    except AssertionError as error:
        error.__traceback__ = traceback = traceback or error.__traceback__
        assert traceback
        return pytest.ExceptionInfo.from_exc_info((AssertionError, error, traceback))


def representation(text: str, path: str, line: int) -> Any:
    """A `longrepr` of pytest's own kind, which every reporter and xdist can take."""
    info = exception(text)
    # The style "value" shows the text alone, but in pytest 7 has no line for the short summary.
    longrepr, bare = (info.getrepr(style=style, chain=False) for style in ("line", "value"))
    longrepr.reprtraceback.reprentries = bare.reprtraceback.reprentries
    crash = longrepr.reprcrash
    crash.path, crash.lineno, crash.message = path, line, text
    return longrepr


def fail(report: pytest.TestReport, text: str, step: Step | None = None) -> None:
    """Make the report a failure, whatever it was: a skip or an xfail excuses no attempt."""
    earlier: Any = report.longrepr if report.failed else None
    if hasattr(earlier, "addsection") and earlier.reprcrash:
        earlier.addsection("belljar", text)
        earlier.reprcrash.message = f"{text}\n{earlier.reprcrash.message}"
    else:
        path, line, _ = report.location
        where = (step.file, step.line) if step else (path, (line or 0) + 1)
        report.longrepr = representation(f"{text}\n\n{earlier}" if earlier else text, *where)
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)
