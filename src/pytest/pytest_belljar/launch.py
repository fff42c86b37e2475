"""--belljar: running this same pytest again, in a jar."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

import pytest

from . import baseline, binary, coverage_data, enter, needs
from .binary import BelljarError
from .options import Options
from .paths import is_below
from .process import hidden

# For the pytest in the jar: the moment at which the jar was started, and the baseline's root.
LAUNCHED = "PYTEST_BELLJAR_LAUNCHED"
BASELINE_ROOT = "PYTEST_BELLJAR_BASELINE_ROOT"

# `python -m pytest`, with the arguments in a descriptor. It does for them what enter.py does.
_MAIN = """\
import os, runpy, sys
with open(int(sys.argv[1]), "rb") as words:
    sys.argv[1:] = os.fsdecode(words.read()).replace("\\1", sys.argv[2]).split("\\0")[:-1]
sys.path[:] = [entry or os.getcwd() for entry in sys.path]
runpy.run_module("pytest", run_name="__main__", alter_sys=True)"""
# Showing one of these, or what lies above one, would undo the jar.
_SHARED = ("~", "/tmp", "/var/tmp", "/run", "/dev/shm")


def _settings_in(words: list[str]) -> Iterator[str]:
    """Leave out the options that only a run takes."""
    rest = iter(words)
    for word in rest:
        if word in ("--record", "--max-trials"):
            next(rest, None)
        elif word.partition("=")[0] not in ("--record", "--max-trials", "--quiet", "--blame",
                                            "--shell-on-failure", "--watch"):
            yield word


class Plan:
    """What `belljar explain` says of a jar that is started in `folder`."""

    def __init__(self, belljar: list[str], folder: Path) -> None:
        with hidden(_settings_in(belljar[1:])) as fd:
            argv = [belljar[0], "explain", "--json", f"--options-fd={fd}", "--", sys.executable]
            answer = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, pass_fds=[fd],
                                    capture_output=True)
        if answer.returncode:
            raise BelljarError(answer.stderr.decode(errors="replace").strip())
        plan = json.loads(answer.stdout)
        self.folder = folder
        self.workspace = Path(plan["workspace"])
        self.has_config = bool(plan["config"])
        self.moves_workspace = plan.get("seal") == "filter"
        self._mounts = {Path(mount["path"]): mount["kind"] for mount in plan["mounts"]}

    def kind_at(self, path: Path) -> str | None:
        """The kind of the innermost mount that holds a real path."""
        return next((self._mounts[p] for p in (path, *path.parents) if p in self._mounts), None)


def _is_too_wide(path: Path) -> bool:
    return any(is_below(Path(os.path.expanduser(folder)).resolve(), path) for folder in _SHARED)


def _choose_plan(belljar: list[str], config: pytest.Config, options: Options) -> Plan:
    """The workspace is belljar's own choice, unless that would leave the project out."""
    here, root = config.invocation_params.dir, config.rootpath.resolve()
    tests = [path.resolve() for path in options.tests] or [here]
    # With -c, the root folder is just where that file lies.
    if root == here or _is_too_wide(root) or not all(is_below(path, root) for path in tests):
        return Plan(belljar, here)
    try:
        plan = Plan(belljar, here)
    except BelljarError:
        if not _is_too_wide(here):
            raise
        return Plan(belljar, root)
    # A belljar.ini that covers the tests has the last word: the root's might hide less.
    wanted = tests if plan.has_config or not config.inipath else [root]
    return plan if all(is_below(path, plan.workspace) for path in wanted) else Plan(belljar, root)


def _read_options(plan: Plan, paths: Iterator[Path]) -> Iterator[str]:
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        real = path.resolve()
        settled = plan.kind_at(real) in ("read", "write", "throwaway", "cache", "lasting", "hide")
        if not settled and not _is_too_wide(real):
            yield f"--read={path}"


def _output_options(plan: Plan, output: needs.Output) -> Iterator[str]:
    # The last name is not followed: a link that an earlier run left must not open the host.
    path = Path(os.path.abspath(output.path))
    path = path.parent.resolve() / path.name
    if plan.kind_at(path) == "write" or path.parts[1] in ("dev", "proc") and path.parts[2] != "shm":
        return
    if is_below(path, plan.workspace):
        # With ././ belljar does not remark on a report that was never written.
        glob = re.sub(r"[*?[\\]", r"\\\g<0>", os.path.relpath(path, plan.folder))
        yield f"--keep=././{glob}"
        if output.has_siblings:
            yield f"--keep=././{glob}.*"
        return
    if output.has_siblings:
        raise BelljarError(f"{path} is outside the workspace and needs its whole folder: move it, "
                           f"or pass --belljar-args={shlex.quote(f'--write={path.parent}')}")
    try:
        if not output.is_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    except OSError as error:
        raise BelljarError(f"cannot make the report {path}: {error.strerror}") from None
    yield f"--write={path}"


def _follow_workspace(plan: Plan, here: Path, words: list[str]) -> list[str]:
    """Make the paths that lead into the workspace from outside lead into the jar's copy of it."""
    def follow(before: str, word: str) -> str:
        # As in --cov-report=xml:PATH or -o cache_dir=PATH, or a test's PATH::NAME.
        match = re.fullmatch(r"([-\w]+=(?:[-\w]+[:=])?|[-\w]+:(?!:)|@|)(.+?)(::.*|)", word, re.S)
        if not match or match[2].startswith("-") or before in ("-k", "-m", "-p"):
            return word
        if is_below(here, plan.workspace) and not os.path.isabs(match[2]):
            return word
        path = Path(os.path.abspath(here / match[2]))
        real = Path(os.path.realpath(path.parent), path.name)
        if not is_below(real, plan.workspace):
            real = Path(os.path.realpath(path))
        if not is_below(real, plan.workspace):
            return word
        return f"{match[1]}{Path(enter.WORKSPACE, real.relative_to(plan.workspace))}{match[3]}"

    return list(map(follow, ["", *words], words)) if plan.moves_workspace else words


def _is_whole_program(config: pytest.Config) -> bool:
    """False if some other program called pytest.main(), and waits for it to return."""
    return (list(config.invocation_params.args) == sys.argv[1:]
            and not config.invocation_params.plugins
            and bool(re.search(r"(^|/)(py\.?test[-\d.]*|pytest/__main__\.py)$", sys.argv[0])))


def _own_arguments() -> list[str]:
    """Those of this process: they hold Python's options, and a `coverage run`."""
    words = getattr(sys, "orig_argv", None)  # since Python 3.10
    if not words:
        words = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[:-1]
    return words[1:]


def _equal_arguments(config: pytest.Config) -> list[str]:
    """The arguments that do what the call of pytest.main() asked for."""
    words = []
    plugin: Any
    for plugin in config.invocation_params.plugins or ():
        if not isinstance(plugin, str):
            raise BelljarError(
                f"pytest.main() was given the plugin object {plugin!r}, which cannot follow it "
                "into a jar: run the whole program under `belljar --`, or pass --no-belljar")
        words += ["-p", plugin]
    return words + [os.fspath(arg) for arg in config.invocation_params.args]


def _clear_cache(config: pytest.Config) -> None:
    """`keep` copies files out, but takes no deletion along."""
    folder = needs.cache_folder(config)
    if folder and config.known_args_namespace.cacheclear:
        for name in ("d", "v"):
            shutil.rmtree(folder / name, ignore_errors=True)


def _wait_for(argv: list[str], folder: Path, fds: list[int]) -> int:
    with subprocess.Popen(argv, cwd=folder, pass_fds=fds) as process:
        while process.returncode is None:
            # The terminal has sent it to the jar too, whose pytest will sum up and end.
            with suppress(KeyboardInterrupt):
                process.wait()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _settings(config: pytest.Config, given: argparse.Namespace, options: Options,
              plan: Plan) -> Iterator[str]:
    """What the plugin adds to the jar."""
    yield from (f"--env={name}" for name in needs.VARIABLES if name in os.environ)
    known = baseline.load(config, options)
    if known:
        yield f"--env={BASELINE_ROOT}={known.root}"
    yield from _read_options(plan, needs.inputs(config, given, options))
    for output in needs.outputs(config, given, options):
        yield from _output_options(plan, output)
        if output.is_coverage_data and plan.moves_workspace:
            data = Path(os.path.realpath(output.path))
            yield f"--env={coverage_data.VARIABLE}={coverage_data.describe(data, plan.workspace)}"
    if options.write:
        yield "--attempts=fail"  # `stop` would end the run at the first offender


def run_in_jar(config: pytest.Config, given: argparse.Namespace, options: Options,
               moment: str) -> int:
    """Replace this process with belljar, so that signals and the terminal need no go-between.

    Under pytest.main(), run it as a child instead and return its exit status. The command line
    shows nothing that the caller's did not: options may come from a variable or a file.
    """
    if LAUNCHED in os.environ:
        raise BelljarError(f"the jar has no {enter.PATH}: take /run out of its read and hide "
                           "settings")
    try:
        belljar = [binary.find_binary(), *(w for text in options.args for w in shlex.split(text))]
    except ValueError as error:
        raise BelljarError(f"--belljar-args: {error}") from None
    plan = _choose_plan(belljar, config, options)
    settings = [f"--env={LAUNCHED}={moment}", f"--env={binary.VARIABLE}={belljar[0]}",
                *_settings(config, given, options, plan), *belljar[1:]]

    here = config.invocation_params.dir
    first = [sys.executable, "-S", enter.__file__, str(plan.workspace), str(here), sys.executable]
    _clear_cache(config)
    sys.stdout.flush()
    sys.stderr.flush()
    if _is_whole_program(config):
        with hidden(settings) as fd:
            os.set_inheritable(fd, True)
            os.chdir(plan.folder)
            os.execv(belljar[0], [belljar[0], "run", f"--options-fd={fd}", "--", *first,
                                  *_follow_workspace(plan, here, _own_arguments())])
    arguments = _follow_workspace(plan, here, _equal_arguments(config))
    with hidden(arguments) as words, hidden([*settings, f"--keep-fd={words}"]) as fd:
        return _wait_for([belljar[0], "run", f"--options-fd={fd}", "--", *first, "-c", _MAIN,
                          str(words), enter.WORKSPACE], plan.folder, [words, fd])
