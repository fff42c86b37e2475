"""Looking at and making file trees."""

import errno
import os
from pathlib import Path

import pytest

GIT = "git -c user.name=t -c user.email=t@example.test -c init.defaultBranch=main"
OVERLAY = pytest.param("overlay", marks=pytest.mark.namespaces_only("it takes a mount"))


def need_overlay():
    """Before Linux 6.6, an overlay on tmpfs cannot replace a folder, and `auto` copies."""
    with open(os.memfd_create("probe")) as file, pytest.raises(OSError) as raised:
        os.getxattr(file.fileno(), "user.probe")
    if raised.value.errno == errno.EOPNOTSUPP:
        pytest.skip("this kernel's tmpfs has no user attributes")


def snapshot(root):
    """Every path below `root`, with its mode, owner, time and content."""
    def describe(path):
        info = path.lstat()
        content = (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        )
        return info.st_mode, info.st_uid, info.st_gid, info.st_mtime_ns, content

    return {str(path.relative_to(root)): describe(path) for path in Path(root).rglob("*")}


def commit_all(jar, folder="."):
    """Makes `folder` a git repository whose one commit holds all that is in it."""
    jar.outside.sh(f"{GIT} init -q && git add -A && {GIT} commit -qm first", cwd=folder).check()
