"""One caller of belljar, with a made-up home and a workspace.

    jar.write("a/b.txt", "text")                       # in the workspace, owned by the caller
    jar.run("--env", "A=1", "--", "env").stdout        # belljar ARG...
    jar.sh("touch f", "--keep", "f").check()           # belljar OPTION... -- sh -c SCRIPT
    jar.python("print(1)", record=True).record         # the same for Python; the parsed record
    jar.outside.sh("cat ~/secret").check()             # the control: same caller, no jar
    process = jar.start("--", "sh", "-c", "echo up; sleep 9")   # process.readline(), .finish()
    jar.run("--", jar.compile(C_SOURCE))               # a probe on PATH, inside and outside

All take `env` (added to jar.env; None unsets), `cwd`, `prefix` (a wrapper's words), `before` (a
function to call in the child while it has the lab's capabilities) and Popen's arguments; those
that wait also take `input` and `timeout`. What is still running when the test ends is killed.
"""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import termios
import textwrap
import time
from pathlib import Path

from . import kernel
from .lab import TIMEOUT, Lab, is_real_root, isolate
from .terminal import Terminal

ORDINARY_ID = 4242  # needs no account, and differs from the jar's 1000
NOBODY = 65534
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
RUN_FOLDER = re.compile(r"(?:/[\w.-]+)*/belljar-[0-9a-f]{8}(?=/)")
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error:")


def wait_until(condition, timeout=TIMEOUT):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Result(subprocess.CompletedProcess):
    """`record` is the parsed --record of a run that was started with record=True."""

    record = None

    def check(self, status=0):
        """Asserts the exit status, showing the output if it differs. Returns the result."""
        __tracebackhide__ = True
        assert self.returncode == status, (
            f"exit status {self.returncode}, not {status}: {self.args}\n"
            f"--- stdout\n{self.stdout}\n--- stderr\n{self.stderr}"
        )
        return self

    @property
    def out(self):
        """The standard output, stripped, of a run that must have passed."""
        __tracebackhide__ = True
        return self.check().stdout.strip()


class Process(subprocess.Popen):
    """Leads a session of its own. Read either with readline() or with finish(), in that order."""

    record_path = None

    def readline(self):
        """The next line of standard output. Reads no further, so finish() gets the rest."""
        line = b""
        while not line.endswith(b"\n") and (byte := os.read(self.stdout.fileno(), 1)):
            line += byte
        return line.decode().rstrip("\n")

    def finish(self, input=None, timeout=TIMEOUT):
        stdout, stderr = self.communicate(input, timeout)
        assert not SANITIZER_REPORT.search(str(stderr)), stderr
        result = Result(self.args, self.returncode, stdout, stderr)
        if self.record_path and self.record_path.exists():
            result.record = json.loads(self.record_path.read_text())
        return result

    def end(self):
        if self.returncode is None:  # not reaped, so the id is still ours
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self:
            pass


class _Runner:
    """The ways to run something; a subclass gives start() and _wrap()."""

    def run(self, *args, input=None, timeout=TIMEOUT, **how):
        if input is not None:
            how["stdin"] = subprocess.PIPE
        return self.start(*args, **how).finish(input, timeout)

    def sh(self, script, *options, **how):
        return self.run(*self._wrap(options, "sh", "-c", textwrap.dedent(script)), **how)

    def python(self, code, *options, **how):
        return self.run(*self._wrap(options, "python3", "-c", textwrap.dedent(code)), **how)


class Outside(_Runner):
    """Runs programs as the caller, in the lab, with no jar around them."""

    def __init__(self, jar):
        self._jar = jar

    @staticmethod
    def _wrap(options, *command):
        assert not options, "belljar's options mean nothing outside the jar"
        return command

    def _hand_over(self, streams):
        """As if the caller's shell had made these pipes and this terminal."""
        for fd in streams:
            with contextlib.suppress(OSError):
                if stat.S_ISFIFO(os.fstat(fd).st_mode) or os.isatty(fd):
                    os.fchown(fd, self._jar.uid, self._jar.gid)

    def _become_caller(self, steps):
        jar = self._jar
        for step in steps:
            step()
        if jar.uid != os.geteuid():
            self._hand_over(range(3))
            os.setgroups([])
            os.setgid(jar.gid)
            os.setuid(jar.uid)

    def _spawn(self, argv, steps, **popen):
        """A preexec_fn makes Python copy itself, which costs more than a whole run of belljar."""
        jar = self._jar
        if steps:
            return Process(argv, preexec_fn=lambda: self._become_caller(steps), **popen)
        if jar.uid == os.geteuid():
            return Process(argv, **popen)
        streams = [fd if popen[name] is None else popen[name]
                   for fd, name in enumerate(["stdin", "stdout", "stderr"])]
        self._hand_over(each if isinstance(each, int) else each.fileno() for each in streams)
        with kernel.acting_as(jar.uid, jar.gid):
            return Process(argv, **popen)

    def start(self, *argv, env=None, cwd=None, prefix=(), before=None, **popen):
        env = {**self._jar.env, **(env or {})}
        defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if popen.get("text", True):
            defaults.update(encoding="utf-8", errors="surrogateescape")
        process = self._spawn(
            [str(word) for word in (*prefix, *argv)],
            [step for step in (self._jar.before, before) if step],
            env={name: str(value) for name, value in env.items() if value is not None},
            cwd=self._jar.workspace / (cwd or "."),
            **{**defaults, "start_new_session": True, **popen},
        )
        self._jar.lab.callback(process.end)
        return process

    def terminal(self, *argv, **how):
        master, slave = os.openpty()
        self._jar.lab.callback(os.close, master)
        try:
            how = {"stdin": slave, "stdout": slave, "stderr": slave, **how}
            process = self.start(
                *argv, before=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0), **how
            )
        finally:
            os.close(slave)
        return Terminal(master, process)


class Jar(_Runner):
    """Runs belljar as `caller`, "root" or "user".

    `home`, `workspace` (the current folder) and `elsewhere` (which no jar shows unasked) are
    sibling folders that the caller owns. `tools` is on PATH and holds `binary` and the probes.
    `belljar` starts a run under this seal in a line for the shell. `temp` is the caller's TMPDIR.
    `inner_uid`, `read_only`, `not_shown` and `modes` hold what differs between the seals.
    """

    def __init__(self, lab, tools, caller, seal="namespaces"):
        self.seal, self.has_mounts = seal, seal == "namespaces"
        self.belljar = "belljar" if self.has_mounts else f"belljar --seal {seal}"
        self.lab, self.tools, self.binary = lab, tools, tools / "belljar"
        self.is_root = caller == "root"
        switch = is_real_root() and not self.is_root
        self.uid, self.gid = (ORDINARY_ID,) * 2 if switch else (os.geteuid(), os.getegid())
        self.inner_uid = 1000 if self.has_mounts else NOBODY if self.is_root else self.uid
        self.read_only = "EROFS" if self.has_mounts else "EACCES"
        self.not_shown = "No such file" if self.has_mounts else "Permission denied"
        self.modes = ["overlay", "copy"] if self.has_mounts else ["copy"]
        self.outside = Outside(self)
        self.before = None  # a `before` for every process
        self.home, self.workspace, self.elsewhere = (
            self._make(lab.root / caller / name) for name in ("home", "work", "elsewhere")
        )
        self.env = {"PATH": f"{tools}:{SYSTEM_PATH}", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.temp = self._make(lab.root / caller / "tmp")
        self.env["TMPDIR"] = str(self.temp)
        self.env.update({k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS")})
        self._serial = itertools.count()

    @staticmethod
    def _wrap(options, *command):
        return (*options, "--", *command)

    def _sealed(self, args):
        """Adds --seal, before the test's own options. A subcommand without a jar takes none."""
        first = str(args[0]) if args else "init"
        if self.seal == "namespaces" or first in ("init", "prepare", "verify", "clean"):
            return args
        at = 0 if first.startswith("-") else 1
        return (*args[:at], "--seal", self.seal, *args[at:])

    def start(self, *args, record=False, **how):
        """With record=True, adds --record after the subcommand, or first if there is none."""
        path = self.elsewhere / f"record-{next(self._serial)}.json" if record else None
        if record:
            at = 0 if str(args[0]).startswith("-") else 1
            args = (*args[:at], "--record", path, *args[at:])
        process = self.outside.start(self.binary, *self._sealed(args), **how)
        process.record_path = path
        return process

    def terminal(self, *args, **how):
        """Starts belljar on a new terminal; see terminal.py."""
        return self.outside.terminal(self.binary, *self._sealed(args), **how)

    def unmoved(self, text):
        """`text` with the host's paths in place of those that the filter seal gives its copies."""
        return text if self.has_mounts else RUN_FOLDER.sub("", text)

    def _make(self, path):
        if not path.is_dir():
            self._make(path.parent)
            path.mkdir()
            path.chmod(0o755)
            os.chown(path, self.uid, self.gid)
        return path

    def mkdir(self, path):
        """Makes a folder and its parents for the caller. A relative path is in the workspace."""
        return self._make(self.workspace / path)

    def write(self, path, content="", mode=0o644):
        """Likewise a file. Text is dedented; bytes are written as they are."""
        path = self.workspace / path
        self._make(path.parent)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        path.write_bytes(content)
        os.chown(path, self.uid, self.gid)
        path.chmod(mode)
        return path

    def symlink(self, path, target):
        path = self.workspace / path
        self._make(path.parent)
        path.symlink_to(target)
        os.lchown(path, self.uid, self.gid)
        return path

    def live(self, name):
        """Makes a folder in the workspace. Returns the `write` that shows it as it changes.

        The filter seal would copy it, so there it is a link to a folder elsewhere.
        """
        if self.has_mounts:
            return self.mkdir(name).name
        if not (self.workspace / name).exists():
            self.symlink(name, self.mkdir(self.elsewhere / name))
        return self.elsewhere / name

    def own(self, path, uid=None):
        """Gives a whole tree to the caller, or to the user and group `uid`."""
        path = self.workspace / path
        for entry in (path, *path.rglob("*")):
            os.lchown(entry, *((self.uid, self.gid) if uid is None else (uid, uid)))
        return path

    def compile(self, source, *flags):
        """Builds C text, or the file at a Path, once per session. Returns the program's path."""
        text = source.read_text() if isinstance(source, Path) else source
        digest = hashlib.sha256(repr((text, flags)).encode()).hexdigest()
        program = self.tools / f"probe-{digest[:8]}"
        if not program.exists():
            subprocess.run(
                ["cc", "-D_GNU_SOURCE", "-Wall", "-o", program, "-x", "c", "-", *flags],
                input=text, text=True, check=True,
            )
        return program


@contextlib.contextmanager
def standalone(binary, caller="user", seal="namespaces"):
    """A Jar in a lab of its own, for a script that runs without pytest, such as a benchmark."""
    binary = Path(binary).resolve()
    isolate()
    with Lab() as lab:
        tools = lab.root / "tools"
        tools.mkdir()
        shutil.copy(binary, tools / "belljar")
        yield Jar(lab, tools, caller, seal)
