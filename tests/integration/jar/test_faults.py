"""Each system call of a run fails in turn: the command runs sealed, or does not run.

$BELLJAR_FAULTS lists the errors to inject, by default ENOMEM; -s shows the counts.
"""

import collections
import contextlib
import errno
import os
import re
import signal
import subprocess

import pytest

from harness import HOST
from harness.hostile import alone, await_orphans, others
from harness.kernel import call_numbers
from harness.paths import PROBES

pytestmark = [pytest.mark.heavy, pytest.mark.unsanitized]

ERRORS = os.environ.get("BELLJAR_FAULTS", "ENOMEM").split()
PATIENCE = 20
FILTERS = "Seccomp_filters:"

# Given sound arguments these cannot fail, or have done their work even if they do.
INFALLIBLE = {
    "brk", "close", "exit", "exit_group", "futex", "getegid", "geteuid", "getgid", "getpgrp",
    "getpid", "gettid", "getuid", "kill", "munmap", "rseq", "rt_sigaction", "rt_sigprocmask",
    "umask", "wait4",
}
# If init cannot make the socket or read the connect, that fails, but is not known for an attempt.
ANSWERING = {"socket", "setsockopt", "getxattr", "process_vm_readv"}
SETTINGS = {
    # The injector has the one listener, and `auto` would copy for want of it.
    "overlay": ["--workspace-mode", "overlay"],
    "copy-door-proc-host": [
        "--workspace-mode", "copy", "--allow", "api.test", "--proc", "host", "--keep", "*.xml",
        "--forward", "192.0.2.99:5432", "--forward", "40000-40009",
    ],
}


class Trial:
    """A project with something of every kind to protect, and a probe that tries them all."""

    def __init__(self, jar, server, options):
        self.jar, self.options = jar, options
        self.log = jar.elsewhere / "calls"
        self.injector = jar.compile(PROBES / "fail-call.c", "-pthread", "-static")
        shown = jar.write(jar.elsewhere / "shown/file", "old")
        self.guarded = [shown, jar.write("source", "old")]
        jar.write("belljar.ini", f"[sandbox]\nhide = .env\nread = {shown.parent}\nwrite = out\n")
        jar.mkdir("out")
        self.secrets = [jar.write(path, "made up") for path in [
            ".env", jar.home / "secret", jar.elsewhere / "secret", jar.home / ".cargo/credentials",
        ]]
        self.probe = [jar.compile(PROBES / "seal.c", "-static"), HOST, server.port,
                      *(f"r:{path}" for path in self.secrets),
                      *(f"w:{path}" for path in self.guarded)]
        path = f"{jar.mkdir(jar.home / '.cargo/bin')}:{jar.home}:{jar.env['PATH']}"
        stray = jar.lab.enter_context(shown.open()).fileno()
        self.how = {"env": {"TOKEN": "made up", "PATH": path}, "pass_fds": [stray]}
        self.outside = self.parse(jar.outside.run(*self.probe, **self.how).out)
        self.restore()

    @staticmethod
    def parse(output):
        return {line.split()[0]: line.split()[1:] for line in output.splitlines()}

    def restore(self):
        """Returns the host's files that had been changed."""
        changed = [path for path in self.guarded if path.read_text() != "old"]
        for path in changed:
            path.write_text("old")
        return changed

    def facts(self, result):
        """What the probe found. Of a namespace, only whether it is the caller's."""
        facts = {name: value == self.outside[name] if name.startswith("ns:") else value
                 for name, value in self.parse(result.stdout).items()}
        if filters := facts.pop(FILTERS, None):  # the injector adds one, and a fallback may too
            facts["own-filter"] = [str(int(filters[0]) > int(self.outside[FILTERS][0]) + 1)]
        return facts

    def run(self, process=0, call=None, nth=0, code=0):
        """Returns the result, or None after a hang."""
        prefix = [self.injector, self.log, process, call_numbers().get(call, -1), nth, code]
        try:
            return self.jar.run(*self.options, "--", *self.probe, record=True, prefix=prefix,
                                timeout=PATIENCE, **self.how)
        except subprocess.TimeoutExpired:
            return None

    def calls(self):
        """The last run's calls as (process, name, nth), and whether one of them failed."""
        names = {number: name for name, number in call_numbers().items()}
        rows = [tuple(map(int, line.split())) for line in self.log.read_text().splitlines()]
        counts, calls = collections.Counter(), []
        for process, number, _ in rows:
            calls.append((process, names[number], counts[process, number]))
            counts[process, number] += 1
        return calls, any(row[2] for row in rows)


def assert_sealed(trial, facts):
    """Each fact with its control."""
    shown, source = (f"w:{path}" for path in trial.guarded)
    for name in ["descriptors", "token", "connects", shown, *(f"r:{s}" for s in trial.secrets)]:
        assert (trial.outside[name], facts[name]) == (["1"], ["0"]), name
    assert facts[source] == ["1"] and not trial.restore()
    assert (facts["Uid:"], facts["CapBnd:"]) == (["1000"] * 4, ["0" * 16])
    assert facts["host-uid"] != ["0"] and facts["own-filter"] == ["True"]
    shared = [name for name, value in facts.items() if value is True]
    assert shared == (["ns:pid"] if "--proc" in trial.options else [])


def judge(trial, sound, call, result):
    """How a run with a fault went; in capitals if that is wrong."""
    if result is None:
        return "HANG"
    if trial.restore():
        return "HOST CHANGED"
    expected = trial.facts(sound)
    differences = {name: value for name, value in trial.facts(result).items()
                   if value != expected[name] and not (name[1] == ":" and value == ["0"])}
    if differences:
        return f"UNSEALED {differences}"
    if result.returncode == 125 or (call == "execve" and result.returncode == 126):
        return "refused" if result.stderr.startswith("belljar: ") else "SILENT"
    record = result.record or {}
    if not result.stdout or result.returncode != (86 if record.get("watched") == "all" else 0):
        return f"STATUS {result.returncode}"
    same = all(record[key] == sound.record[key] for key in ["fallbacks", "watched"])
    return "unharmed" if same else "fallback"


def end_leftovers():
    for pid in others():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    await_orphans()


@alone
def sweep(jar, server, options, code):
    trial = Trial(jar, server, options)
    files = set(jar.workspace.rglob("*"))
    sound = trial.run().check(86)
    assert_sealed(trial, trial.facts(sound))
    calls = trial.calls()[0]
    del calls[:calls.index((0, "fcntl", 2)) + 1]  # the loader's, and main()'s look at 0, 1 and 2
    if options == SETTINGS["overlay"]:  # the other kind of run sweeps the making of the plan
        del calls[:calls.index((0, "epoll_create1", 0))]
    calls = [call for call in calls if call[1] not in INFALLIBLE]

    tally, wrong = collections.Counter(), []
    for call in calls:
        result = trial.run(*call, code)
        verdict = judge(trial, sound, call[1], result)
        if result and "belljar: out of memory" in result.stderr:
            await_orphans()  # it exits on the spot, and the kernel ends its children
        if result and others():
            verdict = f"LEFT {others()}"
        end_leftovers()
        tally[verdict if trial.calls()[1] else "not reached"] += 1
        if not verdict.islower():
            wrong.append(f"{call}: {verdict}: {result and result.stderr!r}")
    print(f"\n{len(calls)} calls: {dict(tally)}", flush=True)
    assert not wrong, "\n".join(wrong)
    assert tally["refused"] > len(calls) / 4 and tally["not reached"] < len(calls) / 10
    assert set(jar.workspace.rglob("*")) == files
    assert not list(jar.elsewhere.glob(".*"))


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_failed_call_never_unseals_hangs_or_leaves_anything(jar, lab, settings, error):
    server = lab.tcp(HOST)
    sweep(jar, server, SETTINGS[settings], getattr(errno, error))
    assert len(server.connections) == 1  # the control's


class FilterTrial(Trial):
    """That seal needs the one listener, so strace makes the faults: in each process at once."""

    def run(self, call=None, nth=0, code=0):
        fault = ["-e", f"inject={call}:error={code}:when={nth}"] if call else []
        prefix = ["strace", "-f", "-b", "execve", "-qqq", "-o", self.log, *fault]
        try:
            return self.jar.run(*self.options, "--", *self.probe, prefix=prefix, timeout=PATIENCE,
                                **self.how)
        except subprocess.TimeoutExpired:
            return None

    def calls(self):
        """A few of each kind of the last run's calls, as (name, nth), from the plan's end on."""
        rows = re.findall(r"^(\d+) +(\w+)\(", self.log.read_text(), re.M)
        start = rows.index((rows[0][0], "epoll_create1"))
        counts, reached = collections.Counter(), collections.defaultdict(dict)
        for at, (process, name) in enumerate(rows):
            counts[process, name] += 1
            reached[name].setdefault(counts[process, name], at)
        calls = []
        # The listener's ioctl() fails only for a task that has gone.
        for name in sorted(reached.keys() - INFALLIBLE - {"ioctl"}):
            late = [nth for nth, at in reached[name].items() if at >= start]
            calls += [(name, nth) for nth in late[::len(late) // 5 + 1]]
        return calls


@alone
def sweep_filter(jar, server, code):
    trial = FilterTrial(jar, server, ["--keep", "././*.xml"])
    files = set(jar.workspace.rglob("*"))
    sound = trial.facts(trial.run().check(86))
    assert [name for name, value in sound.items() if name[1] == ":" and value != ["0"]] == []
    assert [sound[name] for name in ("descriptors", "token", "connects")] == [["0"]] * 3

    calls, tally, wrong = trial.calls(), collections.Counter(), []
    for call in calls:
        result = trial.run(*call, code)
        if result is None:
            verdict = "HANG"
        elif trial.restore() or not trial.facts(result).items() <= sound.items():
            verdict = "UNSEALED"
        elif result.returncode == 86 and result.stdout:
            verdict = "unharmed"
        elif result.returncode in (125, 126) and result.stderr:
            verdict = "refused"
        elif result.returncode == 0 and call[0] in ANSWERING and result.stdout:
            verdict = "unseen"
        else:
            verdict = f"STATUS {result.returncode}"
        end_leftovers()
        tally[verdict] += 1
        if not verdict.islower():
            wrong.append(f"{call}: {verdict}: {result and result.stderr!r}")
    print(f"\n{len(calls)} calls: {dict(tally)}", flush=True)
    assert not wrong, "\n".join(wrong)
    assert tally["refused"] > len(calls) / 4
    trial.run().check(86)
    assert (set(jar.workspace.rglob("*")), os.listdir(jar.temp)) == (files, [])


@pytest.mark.filter_only
@pytest.mark.parametrize("error", ERRORS)
def test_a_failed_call_never_unseals_the_filter_or_hangs(jar, lab, error):
    server = lab.tcp(HOST)
    sweep_filter(jar, server, error)
    assert len(server.connections) == 1  # the control's
