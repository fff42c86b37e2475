"""Tells belljar each test's result. It runs under any pytest, outside a jar too."""

import os
from json import dumps
from os import write
from time import time
from typing import Any, Callable, Dict, Generator, Optional

import pytest

_hookimpl: Any = pytest.hookimpl
_wrapper: Callable[[Callable[[Any], Generator[None, Any, None]]], Any] = _hookimpl(hookwrapper=True)


def _send(**report: object) -> None:
    """Between the phases of a test, pytest leaves standard output alone."""
    line = ("\x1ebelljar " + dumps(report) + "\n").encode()
    while line:
        line = line[write(1, line):]


def _name(node: Any, report: Any) -> None:
    """As an argument has it. A node id may start from any folder, and xdist may add to it."""
    config = node.config
    _, colons, rest = node.nodeid.partition("::")
    if getattr(config.option, "loadgroup", False) and node.get_closest_marker("xdist_group"):
        rest = rest.rpartition("@")[0] or rest
    path = getattr(node, "path", None) or node.fspath
    report.belljar_unit = os.path.relpath(str(path), str(config.invocation_params.dir))
    report.belljar_name = report.belljar_unit + colons + rest


@_wrapper
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    outcome = yield
    if not outcome.excinfo:
        _name(collector, outcome.get_result())


@_wrapper
def pytest_runtest_makereport(item: Any) -> Generator[None, Any, None]:
    outcome = yield
    if not outcome.excinfo:
        _name(item, outcome.get_result())


class Reporter:
    """It lives in the process that gets all reports."""

    def __init__(self) -> None:
        self._running: Dict[str, Dict[str, Any]] = {}

    def pytest_collectreport(self, report: Any) -> None:
        unit = getattr(report, "belljar_unit", report.nodeid)
        if "::" not in report.nodeid and (not report.passed or unit.endswith(".py")):
            _send(unit=unit, state=report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.nodeid.startswith("belljar::"):  # an error of pytest-belljar's, and no test
            return
        name = getattr(report, "belljar_name", report.nodeid)
        name = name.encode(errors="backslashreplace").decode()
        test = self._running.setdefault(report.nodeid, {
            "unit": name.partition("::")[0], "name": name, "key": name, "state": "passed",
            "seconds": 0})
        test["seconds"] += report.duration
        test["ended"] = getattr(report, "stop", 0) or time()
        if report.failed:
            test["state"] = "failed"
        elif report.skipped and test["state"] == "passed" and not hasattr(report, "context"):
            test["state"] = "skipped"  # only a subtest has a context
        if report.when not in ("setup", "call"):
            _send(**self._running.pop(report.nodeid))


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--only-the-arguments", action="store_true",
                     help="Leave out the tests that addopts names")


def pytest_cmdline_main(config: Any) -> Optional[int]:
    config.option.maxfail = 0
    if config.option.only_the_arguments:
        config.args[:] = [word for word in config.args if word in config.invocation_params.args]
    return None


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter())
