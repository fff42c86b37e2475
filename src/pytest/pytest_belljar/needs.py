"""What a pytest run needs of the host: code to read, variables, and places for its reports."""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, NoReturn

import pytest

from .options import Options

# Exact names, as in belljar's own allowlist: a prefix would also pass PYTEST_API_TOKEN.
VARIABLES = (
    "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_DEBUG",
    "PYTEST_THEME", "PYTEST_THEME_MODE", "PYTEST_TIMEOUT", "PYTEST_XDIST_AUTO_NUM_WORKERS",
    "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONSAFEPATH",
    "PYTHONWARNINGS", "PYTHONDEVMODE", "PYTHONFAULTHANDLER", "PYTHONASYNCIODEBUG", "PYTHONOPTIMIZE",
    "PYTHONBREAKPOINT", "PYTHONHASHSEED", "PYTHONTRACEMALLOC", "PYTHONIOENCODING", "PYTHONUTF8",
    "COVERAGE_FILE", "COVERAGE_RCFILE", "COVERAGE_PROCESS_START", "COVERAGE_CORE",
    "DJANGO_SETTINGS_MODULE", "TOX_ENV_DIR",
)

# The options that name a report: pytest's own, pytest-reportlog's and pytest-html's.
_REPORT_FILES = ("xmlpath", "log_file", "debug", "report_log", "htmlpath")
# For each of pytest-cov's reports, coverage's option for its default place.
_COVERAGE_REPORTS = {
    "html": "html:directory", "xml": "xml:output", "json": "json:output", "lcov": "lcov:output",
    "annotate": None, "markdown": None, "markdown-append": None,
}


@dataclass(frozen=True)
class Output:
    path: Path
    is_folder: bool = False
    has_siblings: bool = False  # its writer also makes files beside it, named PATH.*
    is_coverage_data: bool = False


class _ReportOptions(argparse.ArgumentParser):
    """Those of other plugins, which may not have been loaded yet."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False,
                         fromfile_prefix_chars="@" if pytest.version_tuple >= (8, 2) else None)
        self.add_argument("--cov", dest="cov_source", nargs="?", const=True, action="append")
        self.add_argument("--cov-reset", dest="cov_source", const=None, action="store_const")
        self.add_argument("--cov-report", action="append", default=[])
        self.add_argument("--cov-config", default=".coveragerc")
        self.add_argument("--html", dest="htmlpath")
        self.add_argument("--report-log")
        self.add_argument("--json-report-file", default=".report.json")
        for switch in ("--no-cov", "--self-contained-html", "--json-report"):
            self.add_argument(switch, action="store_true")

    def error(self, message: str) -> NoReturn:
        raise pytest.UsageError(message)


def _argument_files(words: list[str]) -> Iterator[str]:
    """The files that @FILE names, in the words or in another such file, as of pytest 8.2."""
    pending, seen = list(words), set()
    for word in pending:
        if word.startswith("@") and word not in seen and os.path.isfile(word[1:]):
            seen.add(word)
            yield word[1:]
            with suppress(OSError):  # pytest will say it
                pending += os.fsdecode(Path(word[1:]).read_bytes()).splitlines()


def parse(parser: pytest.Parser, words: list[str]) -> argparse.Namespace:
    """The command line, as far as it can be read before all plugins have added their options."""
    reports, rest = _ReportOptions().parse_known_args(words)
    given, unknown = parser.parse_known_and_unknown_args(rest)
    vars(given).update(vars(reports))
    # A file after an unknown option is more likely its value than a test, and must stay out.
    values = {word for option, word in zip(rest, rest[1:])
              if option in unknown and option.startswith("-") and "=" not in option
              and os.path.isfile(word) and not word.endswith(".py")}
    given.belljar_argument_files = list(_argument_files(words))
    given.file_or_dir = [word for word in (*given.file_or_dir, *unknown)
                         if not word.startswith("-") and word not in values]
    return given


def inputs(config: pytest.Config, given: argparse.Namespace, options: Options) -> Iterator[Path]:
    """Paths that the run reads. Some may not exist."""
    here = config.invocation_params.dir
    yield from (here / entry for entry in sys.path)
    yield here / sys.argv[0]
    yield Path(__file__).parent
    yield from (here / file for file in given.belljar_argument_files)
    # setuptools maps an editable install's packages in a finder, not on sys.path.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):
            for target in getattr(module, "MAPPING", {}).values():
                yield from (Path(target), Path(f"{target}.py"))
    for path in options.tests or [here]:
        if path != here:
            yield path
        yield from (folder / "conftest.py" for folder in path.parents
                    if folder == config.rootpath or config.rootpath in folder.parents)
    for file in (config.inipath, options.baseline, given.cov_config, os.getenv("COVERAGE_RCFILE")):
        if file:
            yield here / file


def cache_folder(config: pytest.Config) -> Path | None:
    """Where --lf remembers failures."""
    if not config.pluginmanager.has_plugin("cacheprovider"):
        return None
    return config.rootpath / _expand(config.getini("cache_dir"))


def outputs(config: pytest.Config, given: argparse.Namespace, options: Options) -> Iterator[Output]:
    """The reports that the user asked for."""
    here = config.invocation_params.dir
    for name in _REPORT_FILES:
        if getattr(given, name, None):
            yield Output(here / _expand(getattr(given, name)))
    if hasattr(given, "log_file") and not given.log_file and config.getini("log_file"):
        yield Output(here / config.getini("log_file"))
    if given.htmlpath and not given.self_contained_html:
        yield Output((here / _expand(given.htmlpath)).with_name("assets"), is_folder=True)
    if given.json_report:
        yield Output(here / given.json_report_file)
    cache = cache_folder(config)
    if cache:
        yield Output(cache, is_folder=True)
    if options.baseline and (options.write or options.prune):
        yield Output(options.baseline)
    yield from _coverage_outputs(here, given)


def _expand(path: Any) -> str:
    return os.path.expanduser(os.path.expandvars(str(path)))


def _coverage_outputs(here: Path, given: Any) -> Iterator[Output]:
    reports = {}
    if given.cov_source and not given.no_cov and importlib.util.find_spec("coverage"):
        module = importlib.import_module("coverage")
        try:
            coverage = module.Coverage(config_file=given.cov_config)
        except module.CoverageException:
            return  # pytest-cov will say it, in the jar
        reports = dict(report.partition(":")[::2] for report in given.cov_report)
    else:  # perhaps this is `coverage run -m pytest`
        coverage = "coverage" in sys.modules and sys.modules["coverage"].Coverage.current()
    if not coverage:
        return

    yield Output(here / coverage.get_option("run:data_file"), has_siblings=True,
                 is_coverage_data=True)
    for kind, option in _COVERAGE_REPORTS.items():
        if kind in reports:
            default = option and coverage.get_option(option)
            place = reports[kind] or default or ("coverage.md" if "markdown" in kind else None)
            if place:
                yield Output(here / place, is_folder=kind in ("html", "annotate"))
