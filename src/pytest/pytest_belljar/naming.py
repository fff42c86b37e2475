"""The labels of pytest's tests, files and fixtures.

A node id starts from pytest's root folder, which changes with the arguments. With a baseline, a
label starts from the baseline's root instead.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

import pytest

from . import labels
from .baseline import Baseline
from .paths import is_below, resolve


class Naming:
    def __init__(self, config: pytest.Config, known: Baseline | None) -> None:
        self._config = config
        self._known = known
        self._rootdir = config.rootpath.resolve()
        self._places: dict[str, str] = {}  # by the path in a node id
        self._strays = False  # there are files outside pytest's root folder

    def of_test(self, item: pytest.Item) -> str:
        nodeid = item.nodeid
        if getattr(self._config.option, "loadgroup", False) and item.get_closest_marker(
                "xdist_group"):
            nodeid = nodeid.rpartition("@")[0] or nodeid  # xdist adds the group's name
        return self._label(labels.of_test, nodeid, item.path)

    def of_import(self, collector: pytest.Collector) -> str:
        if self._known and not is_below(collector.path, self._config.rootpath):
            self._strays = True
        return self._label(labels.of_import, collector.nodeid.partition("::")[0], collector.path)

    def of_fixture(self, fixturedef: Any) -> str:
        def make(baseid: str) -> str:
            return labels.of_fixture(fixturedef.argname, baseid)

        if self._known and fixturedef.baseid in ("", "."):
            folder = self._conftest_folder(fixturedef)
            return self._choose(make(""), make(self._place(folder))) if folder else make("")
        return self._label(make, fixturedef.baseid, None)

    def _conftest_folder(self, fixturedef: Any) -> Path | None:
        """Plugins and the topmost conftest.py files all have the same base id."""
        name = getattr(fixturedef.func, "__name__", "")
        files = [file for file, plugin in self._config.pluginmanager.list_name_plugin()
                 if file.endswith("/conftest.py") and name in getattr(plugin, "__dict__", ())]
        folders = [Path(file).parent for file in files]
        tops = [folder for folder in folders if self._config.rootpath not in folder.parents]
        return resolve(tops[-1], self._rootdir) if tops else None

    def _label(self, make: Callable[[str], str], nodeid: str, file: Path | None) -> str:
        if not self._known:
            return make(nodeid)
        head, colons, rest = nodeid.partition("::")
        if self._strays and file and not is_below(file, self._config.rootpath):
            self._places[head] = self._place(resolve(file.parent, self._rootdir) / file.name)
        elif head not in self._places or (self._strays and file):
            self._places[head] = self._place(self._rootdir / head)
        return self._choose(make(nodeid), make(self._places[head] + colons + rest))

    def _place(self, path: Path) -> str:
        assert self._known
        return os.path.relpath(path, self._known.root)

    def _choose(self, by_nodeid: str, by_root: str) -> str:
        """A stray file's node id starts from an argument. Where a baseline has that, it holds."""
        assert self._known
        if self._strays and by_nodeid in self._known.offenders:
            place = labels.place_of(by_nodeid)
            if not place or not os.path.exists(self._known.root / place):
                return by_nodeid
        return by_root
