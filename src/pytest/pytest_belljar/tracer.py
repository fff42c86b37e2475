"""The hooks of a process that collects and runs tests: label what runs, fail what offends."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

from . import failure, labels
from .baseline import Baseline
from .control import Control, Exchange, Reply, Unreachable
from .hooks import Wrapper, hook, outermost
from .naming import Naming
from .places import Places
from .record import Attempt, printable
from .stack import Place
from .threads import Threads


class Owner(NamedTuple):
    """Whose code runs, and the patterns of the markers that apply to it."""

    label: str
    marked: tuple[str, ...] = ()


NOBODY = Owner(labels.OUTSIDE)


@dataclass
class Verdicts:
    """What one phase of a test came to. It travels with the report to the summary."""

    failed: list[int] = field(default_factory=list)  # ids of the attempts that failed it
    doubts: list[tuple[int, str]] = field(default_factory=list)  # an id; who else may be behind it


def _marked(item: pytest.Item) -> tuple[str, ...]:
    """Raises ValueError for a marker that is not well formed."""
    patterns: list[str] = []
    for mark in item.iter_markers("belljar_ignore"):
        if not mark.args or set(mark.kwargs) - {"reason"} or not all(
                isinstance(arg, str) and arg and arg.isprintable() for arg in mark.args):
            raise ValueError('belljar_ignore takes host patterns, as in belljar_ignore("api.test", '
                             '"*.cdn.test:443"), or "*" for every host')
        patterns += mark.args
    return tuple(patterns)


class Tracer:
    def __init__(self, config: pytest.Config, control: Control, known: Baseline | None,
                 lenient: bool) -> None:
        """`known` may pass where waivers are allowed. With `lenient`, no test is failed."""
        self._control = control
        self._naming = Naming(config, known)
        self._known = known if control.waivers else None
        self._watched = known.offenders if known else {}
        self._lenient = lenient or not control.enforcing
        self._threads = Threads()
        self._owner = NOBODY
        self._here = str(config.invocation_params.dir)
        self.places = Places(lambda: self._owner.label, self._threads.hear_of,
                             live=bool(getattr(config.known_args_namespace, "usepdb", False)))
        self._children: dict[int, int | None] = {}  # by an attempt's id
        self._told = True  # belljar knows of that owner
        self._test = self._next = NOBODY
        # By test, what its tries have attempted; and what the running try has yet to fail for.
        self._guilt: dict[pytest.Item, dict[int, Attempt]] = {}
        self._unpaid: dict[int, Attempt] = {}
        self._complaint: str | None = None  # about the running test's markers
        self._hooked_teardown = True  # a plugin or conftest.py takes part in each teardown
        self._set_up = False  # a fixture has been set up since the last report
        # For the baseline: of its owners, those that ran through; and what is there at all.
        self.completed: set[str] = set()
        self.collected: set[str] = set()
        self._switch(Owner(labels.STARTUP))

    def _relabel(self, owner: Owner) -> list[str]:
        """The requests that hand over to this owner. Its markers' patterns follow the first."""
        self._threads.note(self._owner.label)
        self._owner = owner
        self._told = True
        requests = ["test" if owner is NOBODY else f"test {owner.label}"]
        if self._control.waivers and (owner.marked or owner.label in self._watched):
            hosts = (*owner.marked, *self._watched.get(owner.label, ()))
            requests += [f"waive {host}" for host in hosts]
        return requests

    def _switch(self, owner: Owner) -> None:
        try:
            replies = self._control.ask(*self._relabel(owner))
        except Unreachable:
            self._told = False
            return
        # A refused host of the baseline is no mistake: a name in DNS need not be a valid pattern.
        for pattern, reply in zip(owner.marked, replies[1:]):
            if not reply["ok"]:
                self._complaint = f"belljar_ignore({pattern!r}): {printable(reply['error'])}"

    def _complete(self, label: str) -> None:
        if label in self._watched:
            self.completed.add(label)

    @outermost
    def pytest_sessionstart(self) -> Wrapper:
        yield
        # With a label, xdist's controller would be a candidate for every untraced attempt.
        self._switch(NOBODY)

    @outermost
    def pytest_collection(self) -> Wrapper:
        self._switch(Owner(labels.COLLECTION))
        yield
        self._switch(NOBODY)

    @outermost
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if collector.getparent(pytest.File) is None or collector.path.is_dir():
            yield
            return
        outer = self._owner
        label = self._naming.of_import(collector)
        self._switch(Owner(label))
        outcome = yield
        self._switch(outer)
        if outcome.excinfo or not outcome.get_result().passed:
            self.collected.discard(label)
        elif isinstance(collector, pytest.File) and outcome.get_result().result:
            self.collected.add(label)
            self._complete(label)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not self._watched:
            return
        label = self._naming.of_test(item)
        if label in self._watched:
            self.collected.add(label)
        self.collected.update(labels.of_fixture(name) for name in getattr(item, "fixturenames", ()))

    @outermost
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        try:
            marked = _marked(item)
        except ValueError as error:
            marked, self._complaint = (), str(error)
        self._test = Owner(self._naming.of_test(item), marked)
        self._unpaid = dict(self._guilt.get(item, ())) if self._guilt else {}
        if self._owner != self._test or not self._told:
            self._switch(self._test)
        yield

    @hook(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """The round trip that ends a test also begins the next: they are most of our cost."""
        if not nextitem or nextitem.parent is not item.parent:
            self._control.hang_up()  # wider scopes are about to be torn down
        self._next = Owner(self._naming.of_test(nextitem)) if nextitem else NOBODY

    @outermost
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        self._hooked_teardown = any(
            each.plugin is not self and not str(each.function.__module__).startswith("_pytest.")
            for each in session.config.hook.pytest_runtest_teardown.get_hookimpls())
        yield
        self._switch(NOBODY)

    @outermost
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        """A wide fixture has a label of its own: which test sets it up depends on the order."""
        self._set_up = True
        if fixturedef.scope == "function":
            yield
            return
        owner = Owner(self._naming.of_fixture(fixturedef), self._test.marked)
        interrupted: list[Owner] = []

        def enter() -> None:
            interrupted.append(self._owner)
            self._switch(owner)

        def leave() -> None:
            self._switch(interrupted.pop())

        def finish() -> None:
            leave()
            if not outcome.excinfo:
                self._complete(owner.label)

        # Finalizers run last to first, so ours enclose the fixture's own.
        fixturedef.addfinalizer(finish)
        enter()
        outcome = yield
        leave()
        fixturedef.addfinalizer(enter)

    @outermost
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        # After a set-up that had nothing to do, the call's round trip serves both.
        asks = call.when != "setup" or self._set_up or call.excinfo or self._complaint
        self._set_up = False
        exchange = self._ask_for_attempts(call.when) if asks else None
        outcome = yield  # pytest makes the report while belljar wakes up
        if not asks:
            return
        entries, unlisted = self._attempts(exchange, call.when == "call" and self._is_bare(item))
        if outcome.excinfo:
            return
        report: pytest.TestReport = outcome.get_result()
        if entries or unlisted or self._unpaid:
            self._judge(item, call, report, entries, unlisted)
        if report.when == "setup" and self._complaint:
            failure.fail(report, self._complaint)
        self._complaint = None
        if report.when == "call" and report.passed:
            self._complete(self._test.label)

    def _ask_for_attempts(self, when: str) -> Exchange | None:
        """What cannot be fetched now comes with a later phase, or in the summary."""
        owner = self._next if when == "teardown" else self._owner
        handover = self._relabel(owner) if when == "teardown" or not self._told else ()
        try:
            return self._control.send(*handover, "take")
        except Unreachable:
            self._told = not handover
            return None

    def _is_bare(self, item: pytest.Item) -> bool:
        """Whether its teardown runs none of the project's code, which could see a connection."""
        return type(item) is pytest.Function and not (item.fixturenames or self._hooked_teardown)

    def _attempts(self, exchange: Exchange | None, stay: bool) -> tuple[list[Reply], int]:
        entries: list[Reply] = []
        unlisted = 0
        try:
            while exchange:
                page = self._control.last_reply(exchange, stay)
                entries += page["attempts"]
                unlisted += page["unlisted"]
                exchange = self._control.send("take") if page["more"] else None
        except Unreachable:
            pass
        return entries, unlisted

    def _judge(self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport,
               entries: list[Reply], unlisted: int) -> None:
        """A test that is tried again fails again: a clean second try undoes no attempt."""
        verdicts, guilty = Verdicts(), {}
        if report.when != "setup" or not report.passed:
            guilty, self._unpaid = self._unpaid, {}
        for entry in entries:
            attempt = Attempt.from_json(entry)
            if not attempt.offends or not self._answers_for(item, attempt.test):
                continue
            starter = entry["started_in"] or self._thread_starter(attempt)
            if starter and not self._answers_for(item, starter):
                verdicts.doubts.append((entry["id"], starter))
            elif not self._is_excused(attempt):
                guilty[entry["id"]] = attempt
                self._children[entry["id"]] = entry.get("child")
        verdicts.failed += guilty
        setattr(report, "belljar", vars(verdicts))
        if not guilty and (self._lenient or not unlisted):
            return
        self._guilt.setdefault(item, {}).update(guilty)
        places = [place for number, attempt in guilty.items()
                  for place in self.places.of(attempt, self._children[number])]
        text = self._describe(list(guilty.values()), unlisted, places)
        # flaky drops a failed report that has no exception. --pdb stops where that leads.
        if places and places[0].traceback:
            call.excinfo = failure.exception(text, places[0].traceback)
        elif not report.failed and not item.config.getoption("usepdb", False):
            call.excinfo = failure.exception(text)
        failure.fail(report, text, places[0].steps[-1] if places else None)

    def _thread_starter(self, attempt: Attempt) -> str | None:
        return self._threads.starter(attempt.host) if attempt.pid in (None, os.getpid()) else None

    def _is_excused(self, attempt: Attempt) -> bool:
        """The summary waives these, where no pattern has."""
        known = self._known
        return self._lenient or bool(known and known.covers(attempt.test or "", attempt))

    def _answers_for(self, item: pytest.Item, label: str | None) -> bool:
        """A test answers for itself, and for the wide fixtures that it uses."""
        fixture = labels.fixture_in(label or "")
        if fixture:
            request = getattr(item, "_request", None)  # it also knows of getfixturevalue()
            return fixture in getattr(request, "fixturenames", ())
        return label == self._test.label

    def _describe(self, attempts: list[Attempt], unlisted: int, places: list[Place]) -> str:
        lines = [str(each) if each.test == self._test.label else f"{each}, in {each.test}"
                 for each in attempts]
        if unlisted:
            lines.append(f"{unlisted} that found no room in belljar's list")
        if not self._control.waivers:
            remedy = "mock it: with `waivers no`, neither a marker nor the baseline counts"
        elif attempts:
            remedy = f"mock it, or if it is on purpose add {failure.marker_for(attempts)}"
        else:
            remedy = "mock them"
        return failure.describe(lines, [*self.show(places), remedy])

    def places_outside_tests(self) -> list[tuple[str, str, list[str]]]:
        """By label and host, for the summary."""
        return [(label, host, self.show(places))
                for (label, host), places in self.places.by_host.items()
                if labels.precedes_tests(label) or labels.fixture_in(label)]

    def show(self, places: list[Place]) -> list[str]:
        """A look-up and a connect mostly come from one place."""
        texts = dict.fromkeys(tuple(place.describe(self._here)) for place in places)
        return [line for text in list(texts)[:failure.MOST_PLACES] for line in ("", *text)] + (
            [""] if texts else [])
