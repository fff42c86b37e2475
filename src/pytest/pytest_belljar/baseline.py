"""The file of known offenders: for each owner's label, the hosts that it reaches for."""

from __future__ import annotations

import json
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, Set

import pytest

from . import labels
from .binary import BelljarError
from .hosts import Hosts
from .options import Options
from .paths import is_below, resolve
from .record import Attempt

FORMAT = 1
LARGEST = 64 << 20

Offenders = Dict[str, Set[str]]


@dataclass
class Baseline:
    root: Path  # where the paths in its labels start
    offenders: Offenders = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)  # members that a user added
    _hosts: dict[str, Hosts] = field(default_factory=dict)

    def covers(self, owner: str, attempt: Attempt) -> bool:
        if owner not in self._hosts:
            self._hosts[owner] = Hosts(self.offenders.get(owner, ()))
        return self._hosts[owner].cover(attempt)

    def save(self, path: Path, offenders: Offenders) -> None:
        """One sorted line for each owner, so that a change reads well in a diff."""
        root = os.path.relpath(self.root, resolve(path, self.root).parent)
        head = {"format": FORMAT, "root": root, **self.others}
        lines = [f"  {json.dumps(owner)}: {json.dumps(sorted(hosts))}"
                 for owner, hosts in sorted(offenders.items()) if hosts]
        text = json.dumps(head)[:-1] + ', "offenders": {\n' + ",\n".join(lines) + "\n}}\n"
        if len(text) > LARGEST:
            raise _too_large(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="ascii")
        except OSError as error:
            raise BelljarError(f"cannot write the baseline {path}: {error.strerror}") from None


def _too_large(path: Path) -> BelljarError:
    return BelljarError(f"the baseline {path} is larger than the limit of {LARGEST >> 20} MB: "
                        "check its name, or put the most common hosts in `ignore`")


def _unite(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge of two branches can leave a key twice. Both values count."""
    united: dict[str, Any] = {}
    for key, value in members:
        first = united.setdefault(key, value)
        if first is value or first == value:
            continue
        if isinstance(first, list) and isinstance(value, list):
            first += value
        elif isinstance(first, dict) and isinstance(value, dict):
            united[key] = _unite([*first.items(), *value.items()])
        else:
            raise ValueError(f"{key!r} has two values")
    return united


def _is_host(host: object) -> bool:
    return isinstance(host, str) and host.strip().isprintable()


def _parse(content: bytes) -> dict[str, Any]:
    try:
        data = json.loads(content, object_pairs_hook=_unite)
    except json.JSONDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1].strip()[:60]
        raise ValueError(f"line {error.lineno}, {line!r}: {error.msg} (JSON has no comments, merge "
                         "markers or comma after the last entry)" if error.doc.strip()
                         else "it is empty") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f'"format" is not the number {FORMAT}')
    root = data.get("root", "")
    if not isinstance(root, str) or "\0" in root:
        raise ValueError('"root" is no path')
    if not isinstance(data.get("offenders"), dict):
        raise ValueError('"offenders" is no object')
    for owner, hosts in data["offenders"].items():
        if not isinstance(hosts, list) or not all(map(_is_host, hosts)):
            raise ValueError(f"{owner!r} has no list of hosts")
    return data


def _read(path: Path, missing_ok: bool) -> dict[str, Any]:
    """With `missing_ok`, a file that is absent or empty lists nobody."""
    flag = shlex.quote(f"--belljar-write-baseline={path}")
    try:
        size = path.stat().st_size if path.exists() or not missing_ok else 0
        if size > LARGEST:
            raise _too_large(path)
        if missing_ok and not size:
            return {"offenders": {}}
        if not path.is_file():
            raise BelljarError(f"the baseline {path} is no regular file: name a file")
        return _parse(path.read_bytes())
    except OSError as error:
        raise BelljarError(f"cannot read the baseline {path}: {error.strerror}; "
                           f"to make it, pass {flag}") from None
    except (ValueError, RecursionError) as error:
        raise BelljarError(f"{path} is no baseline: {error}; repair it, or remove it and pass "
                           f"{flag}") from None


def _new_root(folder: Path, project: Path, here: Path) -> Path:
    """The innermost folder that holds the baseline and the project, if the two belong together."""
    common = Path(os.path.commonpath([folder, project]))
    repository = next((p for p in (project, *project.parents) if os.path.exists(p / ".git")), None)
    if repository:
        return common if is_below(common, repository) else repository
    return common if common in (folder, here) else project


def _find_root(config: pytest.Config, options: Options, path: Path, stated: str | None,
               offenders: Offenders) -> Path:
    """Where no root is stated, or one that does not fit, the listed files tell it."""
    rootdir = config.rootpath.resolve()
    folder, here = resolve(path, rootdir).parent, resolve(config.invocation_params.dir, rootdir)
    tests = [resolve(test, rootdir) for test in options.tests] or [here]
    # With -c, pytest's root folder is just where that file lies.
    project = next((top for top in (rootdir, here) if all(is_below(test, top) for test in tests)),
                   rootdir)
    places = set(filter(None, map(labels.place_of, offenders)))

    def count(root: Path) -> int:
        return sum(os.path.exists(root / place) for place in places)

    if stated is not None:
        root = resolve(folder / stated, rootdir)
        if is_below(project, root) or count(root):
            return root
    counts = {root: count(root) for root in (project, *project.parents, folder, *folder.parents)}
    most = max(counts.values())
    best = [root for root in counts if counts[root] == most]
    if most and len(best) > 1 and (options.write or options.prune):
        choices = " or ".join(f'"root": {json.dumps(os.path.relpath(root, folder))}'
                              for root in best)
        raise BelljarError(f"the paths in the baseline {path} fit more than one folder: "
                           f'put {choices} before its "offenders"')
    return best[0] if most else _new_root(folder, project, here)


def load(config: pytest.Config, options: Options, root: Path | None = None) -> Baseline | None:
    """`root` was found outside the jar, where all of the project can be seen."""
    if not options.baseline:
        return None
    data = _read(options.baseline, missing_ok=options.write)
    offenders = {owner: set(map(str.strip, hosts)) for owner, hosts in data["offenders"].items()}
    if root:
        root = resolve(root, config.rootpath.resolve())
    else:
        root = _find_root(config, options, options.baseline, data.get("root"), offenders)
    others = {key: data[key] for key in data if key not in ("format", "root", "offenders")}
    return Baseline(root, offenders, others)
