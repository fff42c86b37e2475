"""The daily loop: a run after a one-line edit, against outside; and how quick --watch is."""

import itertools
import re
import shutil
import signal
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness.paths import CHECKOUT
from harness.toolchains import install_rustup
from race import for_each_caller, laps, make_files, row

ROUNDS, SAVES = 21, 41
FILES = 50_000
NPM = CHECKOUT / "build-npm/node_modules"


class Project(NamedTuple):
    fill: str  # a script that fills the folder with somebody else's project
    source: str
    line: str  # what is added to that, with a new number in each round


PROJECTS = {
    "Go": Project(
        "cp -RL /usr/share/gocode/src/github.com/google/go-cmp/. .",
        "cmp/compare.go", "var Edit = {}"),
    "cargo": Project(
        """
        cp -RL /usr/share/cargo/registry/tempfile-*/. .
        mkdir .cargo
        printf '%s\\n' 'source.crates-io.replace-with = "debian"' \\
            'source.debian.directory = "/usr/share/cargo/registry"' >.cargo/config.toml
        cargo generate-lockfile
        """,
        "src/lib.rs", "pub fn edit() -> u32 {{ {} }}"),
    "Vitest": Project(
        """
        cp -R node_modules/zod/src .
        echo '{"type": "module", "name": "zod", "exports": {"./*": "./src/*/index.ts"},
            "scripts": {"test": "vitest --dir src/v4/mini"}}' >package.json
        """,
        "src/v4/mini/schemas.ts", "export const edit = {};"),
}


def open_project(jar, name):
    """Returns the folder, and the command of the stage that `init` writes for it."""
    folder = jar.mkdir(jar.elsewhere / name)
    if name == "Vitest":
        jar.own(shutil.copytree(NPM, folder / "node_modules", symlinks=True))
    jar.outside.sh(f"set -e; {PROJECTS[name].fill}\ngit init -q; belljar init", cwd=folder).check()
    stage = (folder / "belljar.ini").read_text().partition("\n[stage ")[2]
    return folder, re.search(r"^run = (.*)", stage, re.M)[1]


def edit_and_run(jar):
    """The ratio is the median of each round's, as a machine drifts by more than the jar costs."""
    install_rustup(jar)
    jar.env["NPM_CONFIG_UPDATE_NOTIFIER"] = "false"  # as in the jar
    for name, project in PROJECTS.items():
        folder, line = open_project(jar, name)
        source, numbers = folder / project.source, itertools.count()
        text = source.read_text()
        stage = [jar.binary, "stage", "--all", "--quiet"]
        sides = {"outside": [], "namespaces": stage, "filter": [*stage, "--seal", "filter"]}
        commands = {side: ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", *(words or ["sh", "-c", line])]
                    for side, words in sides.items()}
        times = laps(jar, commands, ROUNDS, cwd=folder, between=lambda: source.write_text(
            f"{text}{project.line.format(next(numbers))}\n"))
        outside = times.pop("outside")
        for seal, inside in times.items():
            row(f"{name} after an edit, {seal}, against outside", median(inside), median(outside),
                "s", ratio=median(a / b for a, b in zip(inside, outside)))


def read_status(pid, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def time_saves(jar, top, seal, saves):
    """The command prints the time. A save writes a new file and renames it, as editors do."""
    watch = jar.start("--seal", seal, "--watch", "--", "date", "+%s.%N", cwd=top, stderr=-2)

    def next_start():
        lines = []
        while not lines or "passed; waiting" not in lines[-1]:
            lines.append(watch.readline())
            assert watch.poll() is None and len(lines) <= 3, lines
        return float(lines[-2])

    next_start()
    waits = []
    for path in sorted(top.glob("part*/*/*/*/*"))[::FILES // saves][:saves]:
        time.sleep(0.2)
        jar.write(f"{path}.new", "edited").rename(path)
        saved = time.time()
        waits.append(next_start() - saved)
    row(f"from a save to the start, {seal}: median", median(waits))
    row("the slowest", max(waits))
    row("the watcher's resident memory, at its peak", read_status(watch.pid, "VmHWM"), unit="kB")
    watches = sum(info.read_text().count("inotify wd:")
                  for info in Path(f"/proc/{watch.pid}/fdinfo").iterdir())
    row(f"the kernel's, at 1 kB for each of {watches:,} watches", watches, unit="kB")
    watch.send_signal(signal.SIGTERM)
    watch.finish()


def save_to_start(jar):
    top = make_files(jar, jar.elsewhere / "checkout", FILES, 100,
                     lambda n: f"part{n // 1000}/src/module{n // 100 % 10}/topic{n // 10 % 10}")
    jar.write(top / ".gitignore", "*.o\nout/\n")
    jar.outside.sh("git init -q && git add -A", cwd=top, timeout=600).check()
    time_saves(jar, top, "namespaces", SAVES)
    time_saves(jar, top, "filter", 3)


if __name__ == "__main__":
    for_each_caller(save_to_start, edit_and_run)
