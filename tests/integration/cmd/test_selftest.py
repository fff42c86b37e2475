"""`belljar selftest`. That it fails for a jar that leaks is shown by tests/mutants."""

import errno
import json
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import HOST, kernel
from harness.hostile import (
    EQUALS, HAS_BIT, Refusal, alone, await_orphans, mask_proc, mask_sys, others, policy,
)

NETLINK_NETFILTER = 12
SOCKADDR_UN_SIZE = 110


def with_result(record, result):
    return {check["name"] for check in record["checks"] if check["result"] == result}


def prove(jar, *options, **how):
    """Runs a selftest that must pass. Returns the checks that this host made it skip."""
    result = jar.run("selftest", *options, record=True, **how).check()
    assert result.stderr == ""
    assert result.stdout.splitlines()[-1].startswith("the seal holds: ")
    assert (result.record["verdict"], result.record["exit_code"]) == ("passed", 0)
    assert not with_result(result.record, "failed")
    assert jar.run("verify", "-", input=json.dumps(result.record)).out.startswith("selftest: pass")
    refused_by_an_outer_jar = {"vsock", "terminal-input"} if "BELLJAR" in os.environ else set()
    skipped = with_result(result.record, "skipped") - refused_by_an_outer_jar
    return skipped - {"root-rights", "io-uring"}


def test_the_seal_holds(jar):
    assert prove(jar) == set()


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_a_record_on_standard_output_stands_alone(user_jar, name):
    result = user_jar.run("selftest", "--record", name).check()
    assert json.loads(result.stdout)["verdict"] == "passed"
    assert result.stderr.splitlines()[-1].startswith("belljar: the seal holds: ")


def test_each_refusal_has_a_control_that_got_through(jar):
    checks = {c["name"]: c for c in jar.run("selftest", record=True).check().record["checks"]}
    refusals = [c for c in checks.values()
                if c["result"] == "passed" and c["jar"].startswith(("refused", "absent", "403"))]
    assert len(refusals) > 25
    assert {c["control"].split(":")[0] for c in refusals} == {"reached", "present", "200"}
    assert checks["root-rights"]["result"] == ("passed" if jar.is_root else "skipped")


@pytest.mark.parametrize("mode", ["copy", "empty"])
def test_it_proves_the_other_workspace_modes(jar, mode):
    assert prove(jar, "--workspace-mode", mode) == set()


def test_it_needs_nothing_but_the_binary_wherever_that_lies(jar, lab):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    jar.binary = Path(shutil.copy(jar.binary, jar.mkdir("/tmp/down loads")))
    jar.write(jar.home / "belljar.ini", "not a config")
    assert prove(jar, cwd=jar.home, env={"PATH": None, "HOME": None}) == set()


def test_it_keeps_to_its_own_network_and_files(jar, lab):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    lab.tcp(HOST, 8080)
    counters = Path("/proc/thread-self/net/dev")
    before = counters.read_text(), Path("/proc/thread-self/mountinfo").read_text()
    prove(jar, env={"http_proxy": f"http://{HOST}:8080", "https_proxy": f"http://{HOST}:8080"})
    assert (counters.read_text(), Path("/proc/thread-self/mountinfo").read_text()) == before
    assert os.listdir("/tmp") == os.listdir(jar.workspace) == os.listdir(jar.home) == []

    socket.create_connection((HOST, 8080)).close()
    assert counters.read_text() != before[0]


def test_the_record_holds_no_secret(jar):
    result = jar.run("selftest", record=True, env={"GITHUB_TOKEN": "hunter2", "TZ": "hunter2"})
    text = json.dumps(result.check().record) + result.stdout
    assert "hunter2" not in text and "made-up-secret" not in text


def test_the_record_may_go_to_the_hosts_tmp(jar, lab):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    assert jar.run("selftest", "--quiet", "--record", "/tmp/proof.json").out == ""
    jar.run("verify", "/tmp/proof.json").check()


def test_several_at_once_do_not_meet(jar):
    for run in [jar.start("selftest") for _ in range(3)]:
        run.finish().check()


def test_a_caller_that_ignores_children_and_has_an_odd_umask(jar):
    def spoil():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.umask(0o277)

    jar.run("selftest", before=spoil).check()


def test_it_works_inside_a_jar(jar):
    output = jar.run("--", "belljar", "selftest").out
    assert "skip  vsock             it is refused outside the jar too" in output


def test_root_without_sys_admin_stays_without(root_jar):
    root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    assert prove(root_jar) == set()
    record = root_jar.run("selftest", record=True).record
    assert "root-rights" in with_result(record, "passed")
    assert any("cannot be id-mapped" in line for line in record["fallbacks"])


def test_the_root_of_a_rootless_container(user_jar):
    assert prove(user_jar, prefix=["unshare", "-Ur"]) == set()


def test_a_masked_proc_fails_it_until_the_user_chooses(jar, lab):
    mask_proc(lab)
    mask_sys(lab)
    assert "--proc host" in jar.run("selftest").check(1).stderr
    assert prove(jar, "--proc", "host") == {"pid-namespace"}


def test_without_nftables_it_says_what_it_could_not_show(jar):
    jar.before = policy(Refusal("socket", errno.EPROTONOSUPPORT, 2, EQUALS, NETLINK_NETFILTER))
    assert prove(jar) == {
        "route-probe", "tcp-reported", "udp-reported", "tcp6-reported", "udp6-reported"
    }


def test_without_ipv6_likewise(jar):
    jar.before = policy(Refusal("socket", errno.EAFNOSUPPORT, 0, EQUALS, socket.AF_INET6))
    assert prove(jar) == {"loopback6", "tcp6", "udp6", "tcp6-reported", "udp6-reported"}


@pytest.mark.parametrize("calls", [["clone", "unshare"], ["pivot_root"]])
def test_a_jar_that_cannot_start_is_a_failure(jar, calls):
    new_user = (0, HAS_BIT, kernel.CLONE_NEWUSER) if len(calls) > 1 else ()
    refuse = policy(*(Refusal(call, errno.EPERM, *new_user) for call in calls))
    result = jar.run("selftest", record=True, before=refuse).check(1)
    assert "--security-opt seccomp=unconfined" in result.stderr
    assert result.stdout == ""
    assert result.record["verdict"] == "failed"
    assert "seccomp" in result.record["error"]["remedy"]
    verified = jar.run("verify", "-", input=json.dumps(result.record)).check(1)
    assert verified.stdout.startswith("selftest: failed")


def test_a_jar_that_runs_out_of_time_is_a_failure_but_no_leak(jar):
    result = jar.run("selftest", "--timeout", "1ms").check(1)
    assert "timed out" in result.stderr and result.stdout == ""


def test_a_control_that_fails_proves_nothing(jar):
    jar.before = policy(Refusal("connect", errno.EACCES, 2, EQUALS, SOCKADDR_UN_SIZE))
    result = jar.run("selftest", "--quiet", record=True).check(1)
    assert with_result(result.record, "failed") == {"home-agent", "tmp-agent", "abstract-socket"}
    assert "without it: expected reached, observed refused: EACCES" in result.stdout
    assert "the seal is NOT proved" in result.stdout and "ok " not in result.stdout


@alone
def test_nothing_outlives_it_even_when_it_is_killed(jar):
    jar.run("selftest").check()
    assert others() == {}
    run = jar.start("selftest")
    while len(others()) < 4 and run.poll() is None:
        pass
    run.kill()
    run.finish()
    await_orphans()


@pytest.mark.parametrize("words", [
    ["--allow", "a.test"], ["--attempts", "warn"], ["--env", "A"], ["--write", "."],
    ["--io-uring", "yes"], ["--ignore", "192.0.2.0/24"], ["stray"], ["--", "true"],
])
def test_what_would_falsify_it_is_refused(user_jar, words):
    result = user_jar.run("selftest", *words).check(125)
    assert "takes no" in result.stderr and result.stdout == ""
    assert words[0] not in user_jar.run("selftest", "--help").out.split()


@pytest.mark.parametrize("role", ["probe", "control"])
def test_a_probe_does_nothing_outside_the_lab(user_jar, lab, role):
    lab.mount("tmpfs", "/tmp", "tmpfs")
    assert "only in the selftest" in user_jar.run("selftest", role, "parallel").check(125).stderr
    assert os.listdir("/tmp") == []
