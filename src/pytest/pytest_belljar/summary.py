"""The hooks of the process that reports: attempts that failed no test, and the baseline."""

from __future__ import annotations

import copy
import os
from typing import Any, Iterable

import pytest

from . import failure, labels
from .baseline import Baseline, Offenders
from .binary import BelljarError
from .control import Control, Reply, Unreachable
from .hooks import hook
from .options import Options
from .record import Attempt, printable
from .staleness import Staleness
from .tracer import Tracer

# These plugins would take a report for a test's: they count it, or try to run it again.
_COUNTING_PLUGINS = ("terminalreporter", "lfplugin", "stepwiseplugin")
_STALE_SHOWN = 5
_SEAL_IMPORTS = "to seal the imports of plugins too, run `belljar -- pytest`"


class Summary:
    def __init__(self, config: pytest.Config, control: Control, tracer: Tracer, options: Options,
                 known: Baseline | None) -> None:
        self._config = config
        self._control = control
        self._tracer = tracer
        self._options = options
        self._known = known
        # The jar may be older than this run, but what our plugins did on import is ours.
        self._earlier = {
            entry["id"]: entry["count"] for entry in control.whole_list()["attempts"]
            if entry["test"] != labels.UNSEALED and (entry["pid"] != os.getpid() or entry["test"])}
        self._failed: set[int] = set()
        self._doubts: dict[int, str] = {}
        self._places: dict[tuple[str | None, str], list[str]] = {}  # from xdist's workers
        self._lines: list[str] = []

    def pytest_report_header(self) -> str:
        path = self._options.baseline
        return "belljar: sealed" + (f", baseline {self._shown(path)}" if path else "")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        verdicts = getattr(report, "belljar", None)
        if verdicts:
            # A plugin may have turned the failure into something else, such as a second try.
            self._failed.update(verdicts["failed"] if report.failed else ())
            self._doubts.update(verdicts["doubts"])

    @hook(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        completed, collected, places = getattr(node, "workeroutput", {}).get("belljar", [()] * 3)
        self._places.update(((label, host), lines) for label, host, lines in places)
        self._tracer.completed.update(completed)
        self._tracer.collected.update(collected)

    @hook(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Comes before the JUnit file is written."""
        ran_through = not session.shouldfail and session.exitstatus in (
            pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        try:
            listing = self._control.whole_list()
            seen, offending = self._settle(session, listing["attempts"])
            self._review_baseline(listing, seen, offending, ran_through)
        except BelljarError as error:
            self._lines.append(str(error))
            # belljar judges the run all the same.
            if not isinstance(error, Unreachable) or self._options.write or self._options.prune:
                session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _settle(self, session: pytest.Session, entries: list[Reply]) -> tuple[Offenders, Offenders]:
        """Waive or report what failed no test. Return all attempts by owner, and the offending."""
        seen: Offenders = {}
        offending: Offenders = {}
        waivers: list[str] = []
        unclaimed: dict[tuple[str, ...], list[Attempt]] = {}
        self._confess([Attempt.from_json(e) for e in entries if e["test"] == labels.UNSEALED])
        for number, attempt in self._attempts(entries):
            owners = self._owners(number, attempt)
            listed_as = (labels.OUTSIDE,) if attempt.test == labels.UNSEALED else owners
            for owner in listed_as:
                seen.setdefault(owner, set()).add(attempt.pattern)
                if attempt.offends and not self._is_known(listed_as, attempt):
                    offending.setdefault(owner, set()).add(attempt.pattern)
            if attempt.offends and number not in self._failed:
                if self._control.waivers and (self._options.write
                                              or self._is_known(listed_as, attempt)):
                    waivers.append(f"waive-attempt {number}")
                elif self._control.enforcing:
                    unclaimed.setdefault(owners, []).append(attempt)

        self._control.demand(*waivers)
        for owners, attempts in unclaimed.items():
            self._report(owners, attempts)
        if unclaimed and session.exitstatus in (pytest.ExitCode.OK,
                                                pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        return seen, offending

    def _confess(self, attempts: list[Attempt]) -> None:
        """Even an ignored or known attempt must not be taken for blocked, if it was not."""
        hosts = list(dict.fromkeys(each.pattern for each in attempts))[:failure.MOST_LISTED]
        if hosts:
            self._lines += [f"an import reached for {', '.join(hosts)} before the jar was started: "
                            "it also ran outside, where nothing blocked it", _SEAL_IMPORTS]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("belljar")
            for line in self._lines:
                terminalreporter.line(printable(line))

    def _attempts(self, entries: list[Reply]) -> Iterable[tuple[int, Attempt]]:
        for entry in entries:
            count = entry["count"] - self._earlier.get(entry["id"], 0)
            if count and not entry["ignored"]:
                yield entry["id"], Attempt.from_json({**entry, "count": count})

    def _owners(self, number: int, attempt: Attempt) -> tuple[str, ...]:
        """One label, or the candidates."""
        if attempt.test is None:
            return tuple(sorted(attempt.candidates)) or (labels.OUTSIDE,)
        if number in self._doubts:
            return self._doubts[number], attempt.test
        return (attempt.test,)

    def _is_known(self, owners: tuple[str, ...], attempt: Attempt) -> bool:
        return any(self._known.covers(owner, attempt) for owner in owners if self._known)

    def _place_of(self, attempt: Attempt) -> list[str]:
        own = self._tracer.show(self._tracer.places.of(attempt, attempt.pid))
        return own or self._places.get((attempt.test, attempt.host), [])

    def _report(self, owners: tuple[str, ...], attempts: list[Attempt]) -> None:
        """Give attempts that no test answers for an error of their own."""
        if len(owners) > 1:
            name = f"untraced attempt on {printable(min(each.host for each in attempts))}"
            notes = ["it could not be traced to one test; the candidates:",
                     *(f"  {owner}" for owner in owners), "run each of them alone to find it"]
        elif owners[0] == labels.UNSEALED:
            name = "imports before the jar"
            notes = ["they also ran outside the jar, where nothing blocked them", _SEAL_IMPORTS]
        else:
            name = owners[0]
            notes = [f"made during: {name}", *self._place_of(attempts[0]),
                     f"mock it, or put `ignore = {printable(attempts[0].pattern)}` in belljar.ini"]
        text = failure.describe([str(attempt) for attempt in attempts], notes)
        early = labels.precedes_tests(owners[0]) and len(owners) == 1
        report = pytest.TestReport(
            f"belljar::{name.replace('::', ' ')}", ("belljar", None, name), {}, "failed",
            failure.representation(text, "belljar", 0), "setup" if early else "teardown")

        manager = self._config.pluginmanager
        spared = [plugin for plugin in map(manager.get_plugin, _COUNTING_PLUGINS) if plugin]
        manager.subset_hook_caller("pytest_runtest_logreport", spared)(report=report)
        terminal = manager.get_plugin("terminalreporter")
        if terminal:
            if early:  # for the heading alone: other plugins expect a phase of a test
                report, heading = copy.copy(report), labels.file_of(name) or name
                vars(report).update(when="collect", location=("belljar", None, heading))
            terminal.stats.setdefault("error", []).append(report)

    def _review_baseline(self, listing: Reply, seen: Offenders, offending: Offenders,
                         ran_through: bool) -> None:
        path, known = self._options.baseline, self._known
        if not path or not known:
            return
        if listing["unlisted"] and (self._options.write or self._options.prune):
            raise BelljarError(f"left the baseline as it was: {listing['unlisted']} attempts found "
                               "no room in belljar's list; put the most common hosts in `ignore`")
        stale: Offenders = {}
        if not listing["unlisted"] and not listing["unlisted_excused"]:
            stale = Staleness(self._config, known, self._tracer, ran_through).among(seen)
        fresh = {owner: hosts - stale.get(owner, set()) for owner, hosts in known.offenders.items()}
        if self._options.write:
            for owner, hosts in offending.items():
                fresh.setdefault(owner, set()).update(hosts)
            known.save(path, fresh)
            self._lines.append(f"wrote {sum(map(bool, fresh.values()))} known offenders; from now "
                               f"on pass --belljar-baseline={self._shown(path)}")
        elif stale:
            self._lines.append(f"no longer offending, of the baseline {self._shown(path)}:")
            shown = len(stale) if self._config.getoption("verbose") > 0 else _STALE_SHOWN
            self._lines += [f"  {owner}: {', '.join(sorted(hosts))}"
                            for owner, hosts in sorted(stale.items())[:shown]]
            if len(stale) > shown:
                self._lines.append(f"  and {len(stale) - shown} more, which -v lists")
            if self._options.prune:
                known.save(path, fresh)
            self._lines.append("removed them" if self._options.prune else
                               "pass --belljar-prune-baseline to remove them")

    def _shown(self, path: os.PathLike[str]) -> str:
        return os.path.relpath(path, self._config.invocation_params.dir)
