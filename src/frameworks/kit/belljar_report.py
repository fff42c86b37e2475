"""Tells belljar each test's result. It runs under any pytest, outside a jar too."""

import os
from json import dumps
from os import write
from time import time
from typing import Any, Dict, Optional


def _send(**report: object) -> None:
    """Between the phases of a test, pytest leaves standard output alone."""
    line = ("\x1ebelljar " + dumps(report) + "\n").encode()
    while line:
        line = line[write(1, line):]


class Reporter:
    def __init__(self, config: Any) -> None:
        self._root = str(config.rootdir)
        self._here = str(config.invocation_params.dir)
        self._files: Dict[str, str] = {}
        self._running: Dict[str, Dict[str, Any]] = {}

    def _file(self, nodeid: str) -> str:
        """From the folder that pytest was started in, as its arguments are."""
        path = nodeid.partition("::")[0]
        if path not in self._files:
            self._files[path] = os.path.relpath(os.path.join(self._root, path), self._here)
        return self._files[path]

    def pytest_collectreport(self, report: Any) -> None:
        path = os.path.join(self._root, report.nodeid)
        if "::" not in report.nodeid and (not report.passed or os.path.isfile(path)):
            _send(unit=self._file(report.nodeid), state=report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self._running.setdefault(report.nodeid, {"state": "passed", "seconds": 0})
        test["seconds"] += report.duration
        test["ended"] = getattr(report, "stop", 0) or time()
        if report.failed:
            test["state"] = "failed"
        elif report.skipped and test["state"] == "passed" and not hasattr(report, "context"):
            test["state"] = "skipped"  # only a subtest has a context
        if report.when not in ("setup", "call"):
            self._finish(report.nodeid)

    def _finish(self, nodeid: str) -> None:
        test, unit = self._running.pop(nodeid), self._file(nodeid)
        path, colons, rest = nodeid.partition("::")
        name = (unit + colons + rest).encode(errors="backslashreplace").decode()
        if path != "belljar":  # an error of pytest-belljar's own, and no test
            _send(unit=unit, name=name, key=name, **test)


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
        config.pluginmanager.register(Reporter(config))
