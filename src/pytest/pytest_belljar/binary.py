"""Finding the belljar program."""

from __future__ import annotations

import os
import shutil
import sys

VARIABLE = "PYTEST_BELLJAR_BINARY"


class BelljarError(Exception):
    """belljar is missing, or could not do what it was asked. The text says what to do."""


def find_binary() -> str:
    """Return belljar's absolute path."""
    named = os.environ.get(VARIABLE)
    if named:
        found = shutil.which(named)
        if not found:
            raise BelljarError(f"{VARIABLE} names {named!r}, which is no program: "
                               "correct it, or unset it to search PATH")
        return os.path.abspath(found)

    # Neither a virtualenv that was not activated nor the belljar around us need be on PATH.
    folders = [os.path.dirname(sys.executable), "/run/belljar"]
    if "BELLJAR" in os.environ and "XDG_RUNTIME_DIR" in os.environ:
        # Under the filter seal, the jar's /run lies elsewhere.
        folders.append(os.path.join(os.environ["XDG_RUNTIME_DIR"], "../../belljar"))
    found = shutil.which("belljar") or shutil.which("belljar", path=os.pathsep.join(folders))
    if not found:
        raise BelljarError(
            "the belljar program is not on PATH; pytest-belljar is only its plugin. Install the "
            "belljar package, or run `meson setup build && meson install -C build` in belljar's "
            f"source, or set {VARIABLE} to the program's path")
    return os.path.abspath(found)
