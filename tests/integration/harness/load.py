"""Many runs, and many kills. The tests take a small dose and the benchmark a large one.

Call these in a function that runs `alone`.
"""

import collections
import contextlib
import ctypes
import json
import os
import random
import select
import signal
import time
from pathlib import Path

from .hostile import await_orphans, others
from .processes import children

IN_UNMOUNT = 0x2000

# The record and the kept file are each whole or old, whenever the run is cut short.
OPTIONS = ["--record", "record.json", "--keep", "kept"]
SCRIPT = "touch lost {}; echo new > f; mv f kept; setsid sleep 600 & kill $!"


@contextlib.contextmanager
def _witness(lab, folder):
    """Mounts a file system that dies only with its last mount, in whatever namespace that is."""
    libc = ctypes.CDLL(None)
    lab.mount("tmpfs", folder, "tmpfs")
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb") as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), IN_UNMOUNT) >= 0
        yield
        assert not select.select([events], [], [], 0)[0]
        assert libc.umount(bytes(folder)) == 0
        assert select.select([events], [], [], 30)[0], "the mounts of a jar live on"


@contextlib.contextmanager
def leaving_nothing(jar):
    """Checks for processes, mounts and files, in the lab and in fresh scratch folders.

    Yields the options that each run must have.
    """
    scratch = ["/tmp", "/dev/shm", "/run"]
    for folder in scratch:
        jar.lab.mount("tmpfs", folder, "tmpfs")

    def state():
        files = {path for folder in [jar.lab.root, *scratch] for path in Path(folder).rglob("*")}
        return files.union(Path("/proc/self/mountinfo").read_text().splitlines())

    with _witness(jar.lab, jar.elsewhere):
        before = state()
        yield ["--read", jar.elsewhere]
        await_orphans()
        if not jar.has_mounts:
            jar.sh("true").check()  # it removes the folder of the last run, if that was killed
        assert state() == before, state() ^ before


def many_runs(jar, runs, at_once, *options):
    """Each run writes a file under the same name as all others, and must find none there."""
    script = "test ! -e f -a ! -e $TMPDIR/f && : > f && : > $TMPDIR/f && echo passed"
    with leaving_nothing(jar) as shown:
        result = jar.outside.run(
            "xargs", "-P", at_once, "-I{}", *jar.belljar.split(), *shown, *options, "--",
            "sh", "-c", script, input="run\n" * runs, timeout=None, start_new_session=False,
        )
        assert others() == {}
    assert (result.check().stdout, result.stderr) == ("passed\n" * runs, ""), result.stderr


def _kill_init(jar, run):
    """If there is one yet: pid 1 of a namespace below ours, or else the first child."""
    if not jar.has_mounts:
        with contextlib.suppress(OSError, IndexError):
            os.kill(children(run.pid)[0], signal.SIGKILL)
        return
    for pid in others():
        with contextlib.suppress(OSError):
            if f"NSpid:\t{pid}\t1\n" in Path(f"/proc/{pid}/status").read_text():
                os.kill(pid, signal.SIGKILL)


def many_kills(jar, kills, victim, *options):
    """Kills "belljar" or "init" at a random moment, until `kills` runs were cut short by that.

    Returns how many runs ended in which way.
    """
    kept, record = jar.write("kept", "old\n"), jar.write("record.json", "{}")
    chance, tally = random.Random(1), collections.Counter()
    script = SCRIPT.format("/tmp/lost /dev/shm/lost" if jar.has_mounts else "$TMPDIR/lost")
    with leaving_nothing(jar) as shown:
        options = [*OPTIONS, *shown, *options]
        jar.sh(script, *options, start_new_session=False).check()
        span = 0.01
        for _ in range(100 * kills):
            if tally["killed"] == kills:
                break
            kept.write_text("old\n")
            run = jar.start(*options, "--", "sh", "-c", script, start_new_session=False)
            time.sleep(chance.uniform(0, span))
            # The span follows the length of a run, which changes with the machine's load.
            span = max(0.001, span * (1.1 if run.poll() is None else 0.7))
            if victim == "belljar":
                run.kill()
            else:
                _kill_init(jar, run)
            result = run.finish()
            await_orphans()
            assert kept.read_text() in ["old\n", "new\n"], (kept.read_text(), result)
            recorded = json.loads(record.read_text())["exit_code"] if record.exists() else None
            if victim == "init":
                assert recorded == result.returncode, result
                # The command outlives init by an instant, and may complain of a rename first.
                assert result.returncode == 0 or "belljar: " in result.stderr, result
            if result.returncode == 0:
                assert (kept.read_text(), recorded) == ("new\n", 0), result
            else:
                result.check(-signal.SIGKILL if victim == "belljar" else 125)
            tally["killed" if result.returncode else "missed"] += 1
        jar.write(record, "{}")  # the last run may have left none
    assert tally["killed"] == kills, tally
    return tally
