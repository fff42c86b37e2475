"""The hooks that start a jar around pytest, or join the one that is there."""

from __future__ import annotations

import os
import shlex
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import pytest

from . import baseline, control, coverage_data, launch, needs, options
from .binary import BelljarError
from .control import Control, in_jar
from .enter import PATH
from .hooks import Wrapper, hook, outermost
from .options import Options
from .skips import Skips
from .summary import Summary
from .tracer import Tracer

# belljar-control(7) finds a daemon's test runner by it. It also tells a pytest that a test
# started to keep out: its attempts are that test's.
RUNNER = "BELLJAR_RUNNER"
# Set for xdist's workers, which inherit RUNNER but must take part.
WORKER = "PYTEST_BELLJAR_WORKER"

_REPORTER = "belljar_report"

_begun = pytest.StashKey[bool]()
_status = pytest.StashKey[int]()


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except BelljarError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    """Called as this plugin is loaded: the jar starts before any further one is imported."""
    config = pluginmanager.get_plugin("pytestconfig")
    if not isinstance(config, pytest.Config) or not _is_loading_plugins(config):
        return
    words = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", "")),
             *map(str, config.invocation_params.args)]
    if any(word.startswith("--belljar") for word in words) or options.always(config):
        with _as_usage_error():
            _launch(config, parser, words, "early")


def _is_loading_plugins(config: pytest.Config) -> bool:
    """False before pytest has read its configuration, and from the first conftest.py on."""
    return hasattr(config, "known_args_namespace") and not any(
        name in ("capturemanager", "session") or name.endswith("conftest.py")
        for name, _ in config.pluginmanager.list_name_plugin())


def _launch(config: pytest.Config, parser: pytest.Parser, words: list[str], moment: str) -> None:
    if in_jar():
        if os.environ.get(launch.LAUNCHED) in ("early", moment) and RUNNER not in os.environ:
            control.release()  # from here on, nothing has run outside
        return
    if config.pluginmanager.has_plugin(_REPORTER):
        return  # `belljar compare` is running the suite outside
    given = needs.parse(parser, words)
    chosen = Options.read(config, given)
    if chosen.jar:
        config.stash[_status] = launch.run_in_jar(config, given, chosen, moment)
        # The caller of pytest.main() wants a status. Let this pytest import nothing more.
        setattr(config.pluginmanager, "is_blocked", lambda name: True)
        config.getini("required_plugins").clear()


@outermost
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser,
                                  args: list[str]) -> Wrapper:
    """The last moment at which none of the project's code has run, and nothing is captured."""
    early_config.stash[_begun] = True
    coverage_data.follow_copy()
    given = early_config.known_args_namespace
    chosen = Options.read(early_config, given)
    with _as_usage_error():
        if chosen.jar and _status not in early_config.stash:
            _launch(early_config, parser, args, "late")
        if chosen.jar is not False and in_jar():
            _join(early_config, chosen)
    if _status in early_config.stash:
        args.clear()
        given.noconftest, given.cov_source = True, []
    yield


@hook(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    return config.stash[_status] if _status in config.stash else None


def pytest_configure(config: pytest.Config) -> None:
    if _begun not in config.stash and options.wants_jar(config, config.option):
        raise pytest.UsageError("pytest_belljar was loaded by a conftest.py, too late to start a "
                                "jar: install it, or pass -p pytest_belljar.plugin")


def _join(config: pytest.Config, chosen: Options) -> None:
    """Work with the jar that this process is in."""
    is_worker = os.environ.pop(WORKER, None) == str(os.getppid())
    if RUNNER in os.environ and not is_worker:
        return
    if chosen.args and not is_worker and launch.LAUNCHED not in os.environ:
        raise BelljarError(f"--belljar-args cannot change the jar that pytest is in already "
                           f"({PATH} exists): give those options to belljar itself")
    root = os.environ.get(launch.BASELINE_ROOT)
    known = baseline.load(config, chosen, Path(root) if root else None)

    environment = pytest.MonkeyPatch()
    config.add_cleanup(environment.undo)
    environment.setenv(RUNNER, str(os.getpid()))
    runner = Control()
    config.add_cleanup(runner.close)
    tracer = Tracer(config, runner, known, lenient=chosen.write and runner.waivers)
    config.add_cleanup(tracer.places.close)
    config.pluginmanager.register(tracer, "belljar-tracer")
    config.pluginmanager.register(Skips(runner, counts=not is_worker), "belljar-skips")
    if not is_worker:
        summary = Summary(config, runner, tracer, chosen, known)
        config.pluginmanager.register(summary, "belljar-summary")
    config.pluginmanager.register(_Xdist(tracer, environment), "belljar-xdist")


class _Xdist:
    """What passes between xdist's controller and its workers, besides the reports."""

    def __init__(self, tracer: Tracer, environment: pytest.MonkeyPatch) -> None:
        self._tracer = tracer
        self._environment = environment

    @hook(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        self._environment.setenv(WORKER, str(os.getpid()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        output = getattr(session.config, "workeroutput", {})
        output["belljar"] = (sorted(self._tracer.completed), sorted(self._tracer.collected),
                             self._tracer.places_outside_tests())
