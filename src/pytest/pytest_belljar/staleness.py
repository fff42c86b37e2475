"""Which entries of a baseline a run has shown to be needless. In doubt, an entry stays."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from . import hosts, labels, paths
from .baseline import Baseline, Offenders
from .tracer import Tracer


class Staleness:
    def __init__(self, config: pytest.Config, known: Baseline, tracer: Tracer,
                 ran_through: bool) -> None:
        option, here = config.option, config.invocation_params.dir
        self._known = known
        self._tracer = tracer
        self._ran_through = ran_through
        self._searched = [paths.resolve(path, known.root)
                          for path in paths.named_by(config.args, here)]
        here = paths.resolve(here, known.root)
        # Without arguments, the run stands for all that is here, whatever `testpaths` says.
        self._meant = self._searched if option.file_or_dir else [here, *self._searched]
        self._whole_files = not config.getoption("lf", False) and not any(
            "::" in arg for arg in config.args)
        self._unfiltered = self._whole_files and not (
            option.ignore or option.ignore_glob or option.deselect or option.keyword
            or option.markexpr or option.collectonly)
        # The files that gave tests, and the folders above them.
        files = {known.root / file for file in map(labels.file_of, tracer.collected) if file}
        self._populated = {Path(os.path.normpath(path))
                           for file in files for path in (file, *file.parents)}

    def among(self, seen: Offenders) -> Offenders:
        """`seen` holds the hosts that each owner has reached for."""
        stale = {owner: hosts.unused(patterns, seen.get(owner, set()))
                 for owner, patterns in self._known.offenders.items() if self._had_its_turn(owner)}
        return {owner: patterns for owner, patterns in stale.items() if patterns}

    def _had_its_turn(self, owner: str) -> bool:
        """Whether the owner ran to its end, or would have run if it still existed."""
        collected, completed = self._tracer.collected, owner in self._tracer.completed
        place = Path(os.path.normpath(self._known.root / (labels.place_of(owner) or "")))
        file = labels.file_of(owner)
        if file is not None:
            if completed or owner in collected or not self._ran_through:
                return completed
            return self._is_gone(place) or (self._whole_files
                                            and labels.of_import(file) in collected)
        # The tests of several folders may share a fixture, and all share the start-up.
        within = self._meant if place == self._known.root else self._searched
        if place not in self._populated or not any(paths.is_below(place, each) for each in within):
            return self._ran_through and self._is_gone(place)
        fixture = labels.fixture_in(owner)
        return completed or (self._ran_through and self._unfiltered
                             and not (fixture and labels.of_fixture(fixture) in collected))

    def _is_gone(self, place: Path) -> bool:
        """The jar need not show what the run was not meant for, and `hide` mounts over a folder."""
        folder = next((each for each in self._meant if paths.is_below(place, each)), None)
        if not folder or not folder.exists() or any(
                map(os.path.lexists, (place, paths.original(place)))):
            return False
        parent = next(each for each in place.parents if os.path.exists(each))
        return os.access(parent, os.X_OK) and parent.stat().st_dev == folder.stat().st_dev
