"""Times commands side by side, as one caller, for the benchmarks of start-up and of suites."""

import contextlib
import json
import os
import random
import shutil
import statistics
import sys
import time
import traceback

from harness import Jar, Lab
from harness.lab import is_real_root, isolate


def callers(lab, binary):
    """A Jar for each kind of caller that this user can be."""
    tools = lab.root / "tools"
    tools.mkdir(mode=0o755)
    shutil.copy(binary, tools / "belljar")
    names = ("user", "root") if is_real_root() else ("user",)
    return {name: Jar(lab, tools, name) for name in names}


def for_each_caller(*parts):
    """The whole of a benchmark: in a lab, calls each part with the Jar of each caller."""
    isolate()
    with Lab() as lab:
        for name, jar in callers(lab, sys.argv[1]).items():
            print(name)
            for part in parts:
                part(jar)


def as_caller(jar, function, cwd=None):
    """Returns function(), called in a child that has the caller's ids and no output."""
    reader, writer = os.pipe()
    pid = os.fork()
    if not pid:
        try:
            if jar.uid != os.geteuid():
                os.setgroups([])
                os.setgid(jar.gid)
                os.setuid(jar.uid)
            os.setsid()
            os.chdir(cwd or jar.workspace)
            for fd in (0, 1):
                os.dup2(os.open(os.devnull, os.O_RDWR), fd)
            os.write(writer, json.dumps(function()).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe, contextlib.ExitStack() as stack:
        stack.callback(os.waitpid, pid, 0)
        return json.load(pipe)


def spawn(argv, env):
    words = [str(word) for word in argv]
    return os.posix_spawn(shutil.which(words[0], path=env["PATH"]), words, env) \
        if "/" not in words[0] else os.posix_spawn(words[0], words, env)


def run_once(argv, env):
    start = time.perf_counter()
    status = os.waitpid(spawn(argv, env), 0)[1]
    seconds = time.perf_counter() - start
    assert status == 0, f"wait status {status}: {argv}"
    return seconds


def laps(jar, commands, rounds, env=None, cwd=None, between=lambda: None):
    """Each command's seconds, round by round. Every round runs each once, in a new order."""
    def measure():
        order, times = list(commands), {name: [] for name in commands}
        shuffle = random.Random(1).shuffle
        for _ in range(rounds + 1):
            shuffle(order)
            for name in order:
                times[name].append(run_once(commands[name], env or jar.env))
                between()
        return {name: seconds[1:] for name, seconds in times.items()}

    return as_caller(jar, measure, cwd)


def race(*args, **how):
    """The median of each command's laps."""
    return {name: statistics.median(seconds) for name, seconds in laps(*args, **how).items()}


def make_files(jar, folder, count, size, place=lambda number: str(number // 100)):
    """Makes `count` files of `size` bytes for the caller, by default 100 to a folder."""
    def make():
        for number in range(count):
            path = top / place(number)
            path.mkdir(parents=True, exist_ok=True)
            (path / str(number)).write_bytes(b"x" * size)

    top = jar.mkdir(folder)
    as_caller(jar, make)
    return top


def row(title, figure, against=None, unit="ms", ratio=None):
    """Prints one measure, and its ratio to another."""
    scale = {"us": 1e6, "ms": 1000, "kB": 1, "/s": 1, "s": 1}[unit]
    rest = f"{against * scale:10.2f} {unit:3}{ratio or figure / against:7.2f}" if against else ""
    print(f"  {title:48}{figure * scale:10.2f} {unit:3}{rest}", flush=True)
