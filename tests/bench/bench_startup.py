"""Start-up, runs a second and memory, against the bare namespaces and against bubblewrap."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness import Lab
from harness.lab import isolate
from harness.processes import children
from race import as_caller, callers, make_files, race, row, spawn

ROUNDS = 200
TRUE = "/bin/true"


def bubblewrap(jar):
    """bubblewrap with the mounts of belljar's own plan. One too old for an overlay binds."""
    overlays = "--tmp-overlay" in subprocess.check_output(["bwrap", "--help"], text=True)
    argv = [shutil.which("bwrap"), "--unshare-all", "--uid", "1000", "--gid", "1000",
            "--hostname", "belljar", "--die-with-parent", "--clearenv", "--cap-drop", "ALL"]
    for mount in json.loads(jar.run("explain", "--json").out)["mounts"]:
        kind, path = mount["kind"], mount["path"]
        if path == "/dev":
            argv += ["--dev", path]
        elif path.startswith("/dev/"):
            continue
        elif kind in ("read", "cache", "generated", "sysfs"):
            argv += ["--ro-bind", path, path] if not os.path.islink(path) else []
        elif kind == "throwaway" and overlays:
            argv += ["--overlay-src", path, "--tmp-overlay", path]
        elif kind == "throwaway":
            argv += ["--bind", path, path]
        elif kind in ("fresh", "proc"):
            argv += ["--tmpfs" if kind == "fresh" else "--proc", path]
        elif kind == "link" and os.path.islink(path):
            argv += ["--symlink", os.readlink(path), path]
    return [*argv, "--", TRUE]


def runs_a_second(jar, commands, runs=2000, batch=200):
    """Two at a time, taking turns by the batch."""
    def measure():
        seconds = dict.fromkeys(commands, 0)
        for _ in range(runs // batch):
            for name, argv in commands.items():
                start = time.perf_counter()
                for number in range(batch + 2):
                    if number >= 2:
                        assert os.wait()[1] == 0
                    if number < batch:
                        spawn(argv, jar.env)
                seconds[name] += time.perf_counter() - start
        return {name: runs / total for name, total in seconds.items()}

    return as_caller(jar, measure)


def memory(jar):
    """Of the supervisor and init together, while the command runs."""
    process = jar.start("--", "sh", "-c", "echo up; read line", stdin=subprocess.PIPE)
    process.readline()
    init = children(process.pid)[0]
    totals = {"Rss:": 0, "Pss:": 0}
    for pid in (process.pid, init):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.split()[0] in totals:
                totals[line.split()[0]] += int(line.split()[1])
    process.finish("\n")
    row("memory of both processes, resident", totals["Rss:"], unit="kB")
    row("the same, with shared pages shared out", totals["Pss:"], unit="kB")


def start_to_exit(jar, floor):
    plain, bwrap = [jar.binary, "--", TRUE], bubblewrap(jar)
    unshare = [shutil.which("unshare"), "-UmnpiuC", "--fork", TRUE]
    times = race(jar, {"belljar": plain, "bubblewrap": bwrap, "floor": [floor, TRUE],
                       "unshare": unshare}, ROUNDS)
    row("start to exit, against bubblewrap", times["belljar"], times["bubblewrap"])
    row("against the floor", times["belljar"], times["floor"])
    row("against unshare(1)", times["belljar"], times["unshare"])
    rates = runs_a_second(jar, {"belljar": plain, "bubblewrap": bwrap})
    row("runs a second, against bubblewrap", rates["belljar"], rates["bubblewrap"], "/s")


def toolchain_path(jar):
    """Lays out pyenv, rustup and nvm as their installers do, in a second home."""
    home = jar.mkdir(jar.elsewhere / "home")
    for number in range(100):
        jar.write(home / f".pyenv/shims/tool{number}", "#!/bin/sh\n", 0o755)
    jar.write(home / ".pyenv/bin/pyenv", "#!/bin/sh\n", 0o755)
    jar.write(home / ".cargo/bin/rustup", "#!/bin/sh\n", 0o755)
    for name in ("cargo", "rustc", "rustdoc", "rustfmt"):
        jar.symlink(home / ".cargo/bin" / name, "rustup")
    node = home / ".nvm/versions/node/v20"
    jar.write(node / "bin/node", "#!/bin/sh\n", 0o755)
    jar.write(node / "lib/node_modules/npm/bin/npm-cli.js", "#!/bin/sh\n", 0o755)
    jar.symlink(node / "bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
    for folder in (".rustup/toolchains", ".cargo/registry", ".npm/_cacache"):
        jar.mkdir(home / folder)
    folders = [home / ".pyenv/shims", home / ".pyenv/bin", home / ".cargo/bin", node / "bin"]
    return [f"HOME={home}", f"PATH={':'.join(map(str, folders))}:{jar.env['PATH']}"]


def variations(jar):
    small = make_files(jar, jar.elsewhere / "small", 100, 0)
    large = make_files(jar, jar.elsewhere / "large", 200_000, 0)
    plain, env = [jar.binary, "--", TRUE], shutil.which("env")
    times = race(jar, {
        "small": [jar.binary, "--workspace", small, "--", TRUE],
        "large": [jar.binary, "--workspace", large, "--", TRUE],
        "plain": plain,
        "deep": [jar.binary, "--"] * 4 + [TRUE],
        "no tools": [env, *plain],
        "tools": [env, *toolchain_path(jar), *plain],
    }, ROUNDS)
    row("200,000 files in the workspace, against 100", times["large"], times["small"])
    row("pyenv, rustup and nvm on PATH, against none", times["tools"], times["no tools"])
    row("four deep, against one", times["deep"], times["plain"])


def main():
    isolate()
    with Lab() as lab:
        jars = callers(lab, sys.argv[1])
        floor = jars["user"].compile(Path(__file__).with_name("floor.c"), "-O2")
        for name, jar in jars.items():
            print(name)
            start_to_exit(jar, floor)
            memory(jar)
            variations(jar)
        for number in range(1000):
            lab.mount("tmpfs", jars["user"].mkdir(lab.root / f"mounts/{number}"), "tmpfs")
        for name, jar in jars.items():
            times = race(jar, {"belljar": [jar.binary, "--", TRUE], "bubblewrap": bubblewrap(jar)},
                         ROUNDS // 10)
            print(f"{name}, with 1,000 mounts on the host")
            row("start to exit, against bubblewrap", times["belljar"], times["bubblewrap"])


if __name__ == "__main__":
    main()
