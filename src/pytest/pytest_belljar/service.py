"""A command that runs in a jar beside the test."""

from __future__ import annotations

import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from typing import Callable

from . import procfs
from .binary import BelljarError
from .process import GRACE, Invocation, JarProcess, memory_file, read_whole
from .result import Result, as_text

_ANNOUNCEMENT = re.compile(r"^belljar: published port (\d+) at 127\.0\.0\.1:(\d+)\n", re.MULTILINE)


class Service:
    """Made by Belljar.start().

    `ports` maps each published port in the jar to its port on this side's 127.0.0.1.
    """

    def __init__(self, invocation: Invocation) -> None:
        self.args = invocation.args
        self.ports: dict[int, int] = {}
        self._published = [option.partition("=")[2] for option in invocation.options
                           if option.startswith("--publish=")]
        self._lock = threading.RLock()
        self._final: tuple[str, str] | None = None
        self._outcome: Result | BelljarError | None = None
        # Under the filter seal the jar has this network, and a server in it may have the port.
        self._strangers = procfs.listeners(os.getpid())
        with ExitStack() as stack:
            self._files = [memory_file("stdout"), memory_file("stderr")]
            for fd in self._files:
                stack.callback(os.close, fd)
            self._process = JarProcess(invocation, stdin=subprocess.DEVNULL,
                                       stdout=self._files[0], stderr=self._files[1])
            stack.callback(self._process.close)
            self._resources = stack.pop_all()

    @property
    def port(self) -> int:
        """This side's port, where exactly one is published."""
        if len(self.ports) != 1:
            raise ValueError(f"{len(self.ports)} ports are published, not one: use .ports")
        return next(iter(self.ports.values()))

    @property
    def stdout(self) -> str:
        """All that the command has written so far."""
        return self._output()[0]

    @property
    def stderr(self) -> str:
        return self._output()[1]

    @property
    def running(self) -> bool:
        return self._process.popen.poll() is None

    @property
    def stopped(self) -> bool:
        """Whether stop() has done its work."""
        return self._outcome is not None

    @property
    def result(self) -> Result:
        """The result of a service that has ended."""
        if self.running:
            raise RuntimeError("the service still runs: call stop() or wait()")
        return self.stop()

    def send_signal(self, number: int) -> None:
        """belljar hands the signal on to the command."""
        self._process.popen.send_signal(number)

    def wait(self, timeout: float | None = None) -> Result:
        """Wait for the command to end by itself. TimeoutExpired leaves it running."""
        self._process.popen.wait(timeout)
        return self.stop()

    def stop(self, grace: float = GRACE) -> Result:
        """Send SIGTERM and wait; after `grace` seconds, kill. May be called again."""
        with self._lock:
            if self._outcome is None:
                self._process.end(grace)
                self._final = self._output()
                with self._resources:
                    try:
                        self._outcome = self._process.result(*self._final)
                    except BelljarError as error:
                        self._outcome = error
        if isinstance(self._outcome, Result):
            return self._outcome
        raise BelljarError(str(self._outcome))

    def discard(self) -> None:
        """Stop, where nobody wants the result."""
        with suppress(BelljarError):
            self.stop()

    def __enter__(self) -> Service:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.discard()

    def wait_until_started(self, timeout: float) -> None:
        """Wait until the jar stands, and learn its ports. Raises if it cannot be built."""
        self._poll(lambda: procfs.find_command(self._process.popen.pid) is not None, timeout,
                   "start")
        if not self.running:
            self.stop()
        for text in filter(None, self._published):
            host, _, jar = text.rpartition(":")
            if int(host or jar):
                self.ports[int(jar)] = int(host or jar)
        for jar, host in _ANNOUNCEMENT.findall(self.stderr):
            self.ports.setdefault(int(jar), int(host))

    def wait_for_port(self, port: int, timeout: float = 30) -> None:
        """Wait until something in the jar listens on its TCP port `port`.

        A connection would not tell: belljar accepts on a published port from the start.
        """
        def listening() -> bool:
            command = procfs.find_command(self._process.popen.pid)
            return command is not None and port in dict(procfs.listeners(command) - self._strangers)

        if not self._poll(listening, timeout, f"listen on port {port}"):
            raise self._failure(f"ended with status {self.stop().returncode} before it listened "
                                f"on port {port}")

    def _poll(self, ready: Callable[[], bool], timeout: float, what: str) -> bool:
        """Return False if the command ends first."""
        deadline = time.monotonic() + timeout
        pause = 0.001
        while self.running:
            if ready():
                return True
            if time.monotonic() > deadline:
                raise self._failure(f"did not {what} within {timeout:g} s (see wait_timeout=)")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.02)
        return False

    def _failure(self, what: str) -> BelljarError:
        return BelljarError(f"{self.args!r} {what}\n{self.stdout}{self.stderr}".rstrip())

    def _output(self) -> tuple[str, str]:
        with self._lock:
            if self._final:
                return self._final
            out, err = (as_text(read_whole(fd)) for fd in self._files)
            return out, err
