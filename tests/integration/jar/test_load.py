"""Crowds, kills and shortages: a clear end each time, nothing left, and no earlier file harmed."""

import os
import resource
import signal
import subprocess

import pytest

from harness import HOST, wait_until
from harness.hostile import alone, others, small_disk
from harness.load import many_kills, many_runs
from harness.trees import snapshot

pytestmark = pytest.mark.both_seals

KINDS = {"plain": [], "door": ["--allow", "api.test"], "proc-host": ["--proc", "host"]}
SAME_AS_PLAIN = pytest.mark.namespaces_only("the filter seal always has the host's /proc")


@pytest.mark.parametrize("kind", ["plain", "door", pytest.param("proc-host", marks=SAME_AS_PLAIN)])
@alone
def test_a_crowd_of_runs_leaves_nothing(jar, kind):
    many_runs(jar, 64, 32, *KINDS[kind])


# With `proc host`, the command outlives a killed init, as the manual says.
@pytest.mark.parametrize("kind, victim", [
    ("plain", "belljar"), ("plain", "init"), ("door", "belljar"),
    pytest.param("proc-host", "belljar", marks=SAME_AS_PLAIN),
])
@pytest.mark.unsanitized  # a kill can leave LeakSanitizer's tracer waiting for ever
@alone
def test_a_kill_at_any_moment_leaves_nothing(jar, kind, victim):
    many_kills(jar, 15, victim, *KINDS[kind])


@pytest.mark.unsanitized
@alone
def test_a_kill_while_a_file_is_being_replaced_leaves_no_temporary_one(jar):
    jar.write("report", "old")
    delay = ["strace", "-f", "-o", "/dev/null", "-e", "inject=/^rename:delay_enter=1s"]
    run = jar.start("--keep", "report", "--", "sh", "-c", "echo new > report", prefix=delay)
    wait_until(lambda: len(os.listdir(jar.workspace)) > 1)
    os.kill(min(pid for pid, name in others().items() if name == "belljar"), signal.SIGKILL)
    run.finish().check(-signal.SIGKILL)
    assert os.listdir(jar.workspace) == ["report"]


@pytest.mark.namespaces_only("it has no tmpfs")
@pytest.mark.parametrize("mode", ["auto", "copy"])
def test_a_full_tmpfs_is_named_and_spoils_no_finding(jar, mode):
    jar.write("old", "old")
    script = f"""echo result > kept; cat /dev/zero > /tmp/fill
        bash -c ': < /dev/tcp/{HOST}/9'; exit 1"""
    result = jar.sh(script, "--tmpfs-size", "1M", "--workspace-mode", mode, "--keep", "*",
                    record=True).check(86)
    assert "--tmpfs-size" in result.stderr
    assert [attempt["host"] for attempt in result.record["attempts"]] == [HOST]
    assert {name: entry[4] for name, entry in snapshot(jar.workspace).items()} == {
        "old": b"old", "kept": b"result\n"
    }


@pytest.mark.namespaces_only("it has no tmpfs")
def test_a_tmpfs_with_room_is_not_blamed(jar):
    assert jar.sh("exit 1", "--tmpfs-size", "1M").check(1).stderr == ""


def test_a_full_disk_under_keep_spares_the_earlier_file(jar):
    fill = small_disk(jar, jar.workspace)
    jar.write("out/report", "old")
    script = "seq 9999 > out/report"
    fill()
    before = snapshot(jar.workspace)
    result = jar.sh(script, "--keep", "out/*", record=True).check(125)
    assert "out/report" in result.stderr and "No space left" in result.stderr
    assert (result.record["verdict"], result.record["status"]) == ("error", {"exit": 0})
    after = snapshot(jar.workspace)
    assert after.keys() == before.keys() and after["out/report"] == before["out/report"]

    (jar.workspace / "ballast").unlink()
    jar.sh(script, "--keep", "out/*").check()
    assert (jar.workspace / "out/report").read_text().endswith("9999\n")


def test_a_full_disk_under_the_record_leaves_no_stale_one(jar):
    fill = small_disk(jar, jar.elsewhere)
    record = jar.write(jar.elsewhere / "record.json")
    fill()
    result = jar.sh("true", "--record", record).check(125)
    assert str(record) in result.stderr and "No space left" in result.stderr
    assert os.listdir(jar.elsewhere) == ["ballast"]


def test_a_limit_on_file_size_gives_a_message_and_no_stale_record(jar):
    record = jar.write(jar.elsewhere / "record.json", "old")
    result = jar.sh("true", "--record", record,
                    before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (256, 256)))
    assert "File too large" in result.check(125).stderr
    assert not record.exists()


def test_a_full_disk_under_the_output_fails_the_run(jar):
    small_disk(jar, jar.elsewhere)()
    result = jar.outside.sh(f"{jar.belljar} -- cat /etc/passwd > {jar.elsewhere}/log")
    assert result.returncode != 0 and "No space left" in result.stderr


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_for_messages_changes_neither_status_nor_record(jar, closed_pipe):
    result = jar.sh("getent hosts api.test; echo new > kept", "--keep", "kept", record=True,
                    stderr=closed_pipe)
    assert result.check(86).record["verdict"] == "network-attempt"
    assert (jar.workspace / "kept").read_text() == "new\n"


def test_a_closed_pipe_for_output_is_the_commands_sigpipe(jar, closed_pipe):
    result = jar.run("--", "yes", record=True, stdout=closed_pipe).check(141)
    assert result.record["status"] == {"signal": "SIGPIPE"}


def test_a_closed_pipe_for_the_record_gives_a_message(jar, closed_pipe):
    result = jar.sh("true", "--record", "/dev/stdout", stdout=closed_pipe).check(125)
    assert "--record" in result.stderr and "Broken pipe" in result.stderr
    assert '"passed"' in jar.sh("true", "--record", "/dev/stdout", stdout=subprocess.PIPE).out
