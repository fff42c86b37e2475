"""Paths, as pytest's command line and the plugin compare them."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable

# Under the filter seal the workspace is a copy, in a folder that is laid out like the root.
_JARS_FOLDER = re.compile(r"^.*/belljar-[0-9a-f]{8}(?=/)")


def is_below(path: Path, folder: Path) -> bool:
    return path == folder or folder in path.parents


def named_by(words: Iterable[str], here: Path) -> list[Path]:
    """The files and folders behind pytest's arguments."""
    paths = [here / word.partition("::")[0] for word in words]
    return [Path(os.path.abspath(path)) for path in paths if os.path.exists(path)]


def resolve(path: Path, project: Path) -> Path:
    """The real path, in a form that can be compared with the real path `project`.

    If that is a copy, a path from elsewhere is given as it would be in the jar's folder.
    """
    real, folder = path.resolve(), _JARS_FOLDER.match(str(project))
    return Path(f"{folder[0]}{real}") if folder and not is_below(real, Path(folder[0])) else real


def original(path: Path) -> Path:
    """What a path in the jar's folder is a copy of. Any other stands for itself."""
    return Path(_JARS_FOLDER.sub("", str(path), count=1))
