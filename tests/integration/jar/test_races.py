"""Signals and the timeout at awkward moments, at which a test holds one of belljar's calls."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import processes, wait_until
from harness.hostile import Stall

# The first is made before the mounts are built, the second once init has been told to go.
BUILDING, MOVING_IN = "move_mount", "pivot_root"
TOUCH = ["--write", ".", "--", "touch", "ran"]


def stall(jar, call):
    jar.before = Stall(jar.lab, call)
    return jar.before


def assert_never_ran(jar):
    wait_until(lambda: not processes.in_lab(jar.lab))
    assert not (jar.workspace / "ran").exists()


def child_of(pid):
    return processes.children(pid)[0]


def is_pending(pid, number):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("ShdPnd:")[1].split()[0], 16) >> (number - 1) & 1


@pytest.mark.parametrize("name", [BUILDING, MOVING_IN])
def test_a_run_that_is_only_held_up_goes_on(jar, name):
    call = stall(jar, name)
    process = jar.start(*TOUCH)
    call.wait()
    call.resume(until=lambda: process.poll() is not None)
    process.finish().check()
    assert (jar.workspace / "ran").exists()


def test_a_signal_while_the_mounts_are_built(jar):
    call = stall(jar, BUILDING)
    one_cpu = [min(os.sched_getaffinity(0))]
    process = jar.start(*TOUCH, record=True, before=lambda: os.sched_setaffinity(0, one_cpu))
    call.wait()
    process.terminate()
    call.resume(until=lambda: process.poll() is not None)
    record = process.finish().check(128 + signal.SIGTERM).record
    assert (record["verdict"], record["status"]) == ("interrupted", None)
    assert_never_ran(jar)


@pytest.mark.unsanitized  # what the killed builder had allocated is lost
def test_a_signal_ends_a_mount_that_hangs(jar):
    call = stall(jar, "move_mount")
    process = jar.start(*TOUCH, record=True)
    call.wait()
    process.terminate()
    assert process.finish().check(128 + signal.SIGTERM).record["verdict"] == "interrupted"
    assert_never_ran(jar)


@pytest.mark.unsanitized
def test_the_timeout_ends_a_mount_that_hangs(jar):
    stall(jar, "move_mount")
    assert jar.run("--timeout", "1s", *TOUCH, record=True).check(124).record["verdict"] == "timeout"
    assert_never_ran(jar)


@pytest.mark.parametrize("name", ["open_tree", "move_mount"])
def test_a_mount_that_hangs_does_not_outlive_belljar(jar, name):
    call = stall(jar, name)
    process = jar.start(*TOUCH)
    call.wait()
    process.kill()
    process.wait()
    assert_never_ran(jar)


def test_ctrl_c_just_before_the_command_exists_is_not_lost(jar):
    call = stall(jar, MOVING_IN)
    terminal = jar.terminal(*TOUCH)
    belljar = terminal.process.pid
    call.wait()
    init = child_of(belljar)

    # As on a busy machine, the supervisor hears of the key only when init has gone ahead.
    os.kill(belljar, signal.SIGSTOP)
    wait_until(lambda: processes.state(belljar) == "T")
    terminal.send("\x03")
    wait_until(lambda: is_pending(init, signal.SIGINT))
    call.resume(until=lambda: processes.state(init) == "Z")
    os.kill(belljar, signal.SIGCONT)
    assert terminal.wait() == -signal.SIGINT
    assert_never_ran(jar)


def test_a_stop_while_the_command_is_born_can_be_undone(jar):
    call = stall(jar, "setpgid")
    process = jar.start("--", "cat", stdin=subprocess.PIPE)
    call.wait()
    command = child_of(child_of(process.pid))
    os.killpg(process.pid, signal.SIGTSTP)
    call.resume(until=lambda: processes.state(command) == "T")
    os.killpg(process.pid, signal.SIGCONT)
    assert process.finish("went on").out == "went on"


def test_a_stop_during_the_set_up_stops_the_command_and_the_timeout_then_runs_on(jar):
    call = stall(jar, BUILDING)
    process = jar.start("--timeout", "2s", "--", "sleep", "60")
    call.wait()
    process.send_signal(signal.SIGTSTP)
    wait_until(lambda: not is_pending(process.pid, signal.SIGTSTP))
    init = child_of(process.pid)
    call.resume(until=lambda: "T" in map(processes.state, processes.children(init)))
    process.send_signal(signal.SIGCONT)
    process.finish().check(124)


def test_a_sigcont_that_overtakes_the_news_of_the_stop_is_passed_on(jar):
    call = stall(jar, "kill")
    process = jar.start("--", "sh", "-c", "echo up; read line; echo $line", stdin=subprocess.PIPE)
    process.readline()
    init = child_of(process.pid)
    command = child_of(init)
    process.send_signal(signal.SIGTSTP)
    call.wait()

    os.kill(process.pid, signal.SIGSTOP)
    wait_until(lambda: processes.state(process.pid) == "T")
    call.resume(until=lambda: processes.state(command) == "T" and processes.state(init) == "S")
    os.kill(process.pid, signal.SIGCONT)
    call.resume(until=lambda: processes.state(command) != "T")
    assert process.finish("went on\n").out == "went on"
