"""Runs probes/guarded_calls.py, which makes a call for each row of the filter seal's table."""

import json
import platform
import signal
import subprocess

import pytest

from . import kernel
from .hostile import older_landlock
from .lab import HOST
from .paths import PROBES

# What each call of a group gives under the seal.
ANSWERS = {
    "change": "EROFS", "newer": "ENOSYS", "empty": "EACCES", "list": "EACCES", "limit": "EPERM",
    "connect": "ENETUNREACH", "send": "EPERM", "family": "EAFNOSUPPORT", "steer": "EPERM",
    "join": "ok",
}
# A kernel itself gives these that answer: if it is old, or to a user.
ALIKE = ("setxattrat", "removexattrat", "file_setattr", "setsockopt IPV6_RTHDR")


def try_calls(jar, abi):
    """For the jar and for outside it: {CALL: whether it got the seal's answer}.

    Landlock is that of Linux 6.1, so that only the table stands in their way.
    """
    if abi == "i386" and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    numbers = kernel.call_numbers("asm/unistd_32.h" if abi == "i386" else "sys/syscall.h")
    library = jar.compile(PROBES / "raw-call.c", "-shared", "-fPIC")
    jar.write("probe.py", (PROBES / "guarded_calls.py").read_text())
    file = jar.write(jar.elsewhere / "shown/file", "text")
    neighbour = jar.outside.start("cat", stdin=subprocess.PIPE)
    jar.lab.add_address(HOST)
    # Spelled plainly, the home would be turned into the jar's own.
    command = ["python3", "probe.py", library, abi, json.dumps(numbers), file, f"/.{jar.home}",
               HOST, neighbour.pid]
    outside = jar.outside.run(*command)
    if abi == "i386" and outside.returncode == -signal.SIGSEGV:
        pytest.skip("the kernel runs no 32-bit code")
    inside = jar.run("--read", file.parent, "--ignore", HOST, "--", *command,
                     env=older_landlock(jar, 2))
    return [
        {call: result == ANSWERS[group] for group, calls in json.loads(run.out).items()
         for call, result in calls.items()}
        for run in (inside, outside)
    ]
