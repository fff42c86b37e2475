"""`belljar selftest`. That it fails for a jar that leaks is shown by tests/mutants."""

import contextlib
import errno
import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import HOST, OTHER_HOST, kernel, wait_until
from harness.container import Container, landlock_version, plant_etc_file
from harness.hostile import (
    EQUALS, HAS_BIT, Refusal, alone, await_orphans, mask_proc, mask_sys, need_no_jar, others,
    policy,
)

NETLINK_NETFILTER = 12
SOCKADDR_UN_SIZE = 110
OLDER_RECORD = Path(__file__).with_name("selftest-0.1.0.json")

NOT_OF_THE_FILTER = {
    "tmp-file", "write-system", "ids", "host-loopback",
    *(f"{kind}-namespace" for kind in ["user", "mnt", "net", "pid", "ipc", "uts", "cgroup"]),
}
OF_ROOT = {"root-rights", "root-files", "root-knobs", "root-set-id", "capabilities"}
OF_OWN_NETWORK = {
    "localhost", "dns", "dns-reported", "proxy-address", "resolver-port", "proxy-resolver"
}
OF_PORT_53 = {"resolver", "resolver-report", "resolver-source"}
OF_IPV6 = {"tcp6", "udp6", "tcp6-reported", "udp6-reported"}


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


def prove_filter(jar, *options, seal="filter", **how):
    """The same for the filter seal, without those that it must skip for this caller and kernel."""
    need_no_jar()
    result = jar.run("selftest", "--seal", seal, *options, record=True, **how).check()
    assert result.stderr == ""
    assert re.fullmatch(r"the seal holds: .* \(--seal filter\)", result.stdout.splitlines()[-1])
    assert (result.record["seal"], result.record["verdict"]) == ("filter", "passed")
    assert jar.run("verify", "-", input=json.dumps(result.record)).out.startswith("selftest: pass")
    expected = NOT_OF_THE_FILTER | (set() if jar.is_root else OF_ROOT)
    expected |= {"signals"} if landlock_version() < 6 else set()
    skipped = with_result(result.record, "skipped")
    assert expected <= skipped
    return skipped - expected - {"io-uring", "keyrings"}


def test_the_seal_holds(jar):
    assert prove(jar) == set()


def test_auto_proves_the_namespaces_where_it_can_have_them(jar):
    result = jar.run("selftest", "--seal", "auto", record=True).check()
    assert result.record["seal"] == "namespaces"
    assert result.stdout.endswith(" (--seal namespaces)\n")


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


def test_a_record_that_names_no_seal_is_judged_as_it_was(user_jar):
    record = json.loads(OLDER_RECORD.read_text())
    assert "seal" not in record
    assert user_jar.run("verify", "-", input=json.dumps(record)).out.startswith("selftest: passed")
    [tcp] = [check for check in record["checks"] if check["name"] == "tcp"]
    tcp.update(jar=None, control=None, result="skipped")
    assert "the check tcp says" in user_jar.run("verify", "-", input=json.dumps(record)).stderr


def test_a_record_cannot_borrow_the_excuses_of_another_seal(user_jar):
    need_no_jar()

    def complaint(record):
        return user_jar.run("verify", "-", input=json.dumps(record)).check(1).stderr

    plain, filtered = (user_jar.run("selftest", "--seal", seal, record=True).check().record
                       for seal in ["namespaces", "filter"])
    assert "the check tmp-file says" in complaint({**plain, "seal": "filter"})
    assert "the check tmp-file says" in complaint({**filtered, "seal": "namespaces"})
    assert "malformed" in complaint({**plain, "seal": "auto"})
    assert "lacks nothing" in complaint(
        {**plain, "conditions": {**plain["conditions"], "address4": False}})
    del filtered["conditions"]["own_network"]
    assert "incomplete" in complaint(filtered)


@pytest.mark.parametrize("mode", ["copy", "empty"])
def test_the_filter_seal_holds(jar, lab, mode):
    plant_etc_file(lab)
    assert prove_filter(jar, "--workspace-mode", mode) == set()


def test_the_filter_seal_for_the_root_of_a_rootless_container(user_jar):
    need_no_jar()
    options = "selftest", "--seal", "filter"
    record = user_jar.run(*options, record=True, prefix=["unshare", "-Ur"]).check().record
    assert {"capabilities", "tcp", "dns"} <= with_result(record, "passed")


def test_with_namespaces_to_be_had_the_filter_seal_gets_the_closed_lab(jar, lab):
    lab.own_shared_folders()
    lab.add_address(HOST)
    counters = Path("/proc/thread-self/net/dev")
    before = counters.read_text()
    mask_proc(lab)
    assert not prove_filter(jar, seal="auto", env={"TMPDIR": jar.home}) & OF_OWN_NETWORK
    assert counters.read_text() == before
    assert os.listdir("/tmp") == os.listdir(jar.home) == []


def test_in_a_default_container_it_offers_the_filter_seal_first(jar):
    Container(jar)
    result = jar.run("selftest", record=True).check(1)
    assert result.stderr.splitlines()[1].startswith("belljar: pass --seal auto: ")
    assert "--security-opt seccomp=unconfined" in result.stderr
    assert result.record["seal"] == "namespaces"


def test_in_a_default_container_the_filter_seal_holds_and_nothing_strays(jar):
    container = Container(jar)
    proxies = dict.fromkeys(["http_proxy", "https_proxy"], "http://192.0.2.99:3128")
    assert prove_filter(jar, seal="auto", env=proxies) == OF_OWN_NETWORK
    assert container.strays() == os.listdir(jar.workspace) == os.listdir(jar.home) == []

    jar.outside.sh("touch /tmp/left; bash -c ': < /dev/tcp/192.0.2.99/9'; getent hosts a.test")
    assert {"left", "a packet", container.resolver.datagrams[0]} <= set(container.strays())


def test_each_refusal_in_a_container_has_a_control_that_got_through(jar):
    Container(jar)
    checks = jar.run("selftest", "--seal", "auto", record=True).check().record["checks"]
    refusals = [c for c in checks if c["result"] == "passed" and c["name"] != "copies-removed"
                and c["jar"].startswith(("refused", "absent", "403"))]
    assert len(refusals) > 45
    assert {c["control"].split(":")[0] for c in refusals} == {"reached", "present", "200"}


def test_a_container_that_names_its_address_in_hosts(jar, lab):
    """A jar may reach its own servers there, but not the mock hosts."""
    Container(jar, [HOST])
    lab.add_host(socket.gethostname(), HOST)
    assert prove_filter(jar) == OF_OWN_NETWORK | OF_IPV6


def test_a_container_without_an_address_says_what_it_could_not_show(jar):
    container = Container(jar, [])
    skipped = prove_filter(jar)
    assert {"tcp", "udp", "sendto", "nested", "attempt-exit", "proxy-denied"} | OF_IPV6 <= skipped
    assert not skipped & {"socket-tie", "resolver", "home-agent", "loopback"}
    assert "no IPv4 address" in jar.run("selftest", "--seal", "auto").out
    assert container.strays() == []


def test_a_resolver_that_has_all_of_port_53_is_not_asked(jar, lab):
    container = Container(jar)
    resolver = lab.udp("0.0.0.0", 53)
    assert prove_filter(jar) == OF_OWN_NETWORK | OF_PORT_53
    assert resolver.datagrams == container.strays() == []


def test_a_container_with_a_read_only_tmp(jar):
    Container(jar)
    kernel.make_read_only("/tmp")
    assert prove_filter(jar) == OF_OWN_NETWORK | {"tmp-agent"}


def test_a_container_whose_binary_and_tmpdir_lie_in_tmp(jar):
    Container(jar)
    jar.binary = Path(shutil.copy(jar.binary, jar.mkdir("/tmp/down loads")))
    assert prove_filter(jar, env={"TMPDIR": jar.mkdir("/tmp/t")}) == OF_OWN_NETWORK
    assert os.listdir("/tmp/t") == []


def test_root_in_a_container_without_capabilities(root_jar):
    container = Container(root_jar)
    skipped = prove_filter(root_jar, prefix=["setpriv", "--bounding-set", "-all"])
    assert skipped == OF_OWN_NETWORK | {"root-rights", "capabilities"}
    assert container.strays() == []


def test_several_in_one_container_do_not_meet(jar):
    container = Container(jar)
    for run in [jar.start("selftest", "--seal", "auto") for _ in range(3)]:
        assert "skip  resolver " not in run.finish().out
    assert container.strays() == []


def test_the_mock_hosts_of_a_container_answer_no_other_machine(jar, lab):
    container = Container(jar, [HOST])
    lab.add_address(OTHER_HOST)
    own, other = (lab.udp(address, handler=lambda data: None) for address in [HOST, OTHER_HOST])

    def catch_it_running():
        run = jar.start("selftest", "--seal", "auto")
        found = None
        while not found and run.poll() is None:
            with contextlib.suppress(OSError):
                for facts in container.tmpdir.glob("*/shown/*.facts"):
                    found = re.search(f"udp4={HOST}:([0-9]+)\n", facts.read_text())
        for client in [other, own] if found else []:
            client.socket.sendto(b"hello", (HOST, int(found[1])))
        run.finish().check()
        return own.datagrams

    wait_until(catch_it_running)
    assert other.datagrams == []


@alone
def kill_in_container(jar, number):
    container = Container(jar)
    run = jar.start("selftest", "--seal", "auto")
    while len(others()) < 8 and run.poll() is None:
        pass
    with contextlib.suppress(ProcessLookupError):
        os.killpg(run.pid, number)
    run.finish()
    await_orphans()
    assert container.strays() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_in_a_container_nothing_outlives_it_even_when_it_is_killed(jar, number):
    need_no_jar()
    kill_in_container(jar, number)


@alone
def kill_at_the_first_file(jar):
    container = Container(jar)
    slow = jar.compile("""
        #include <dlfcn.h>
        #include <unistd.h>
        pid_t setsid(void) {
            usleep(500000);
            return ((pid_t (*)(void))dlsym(RTLD_NEXT, "setsid"))();
        }""", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,now")
    run = jar.start("selftest", "--seal", "auto", env={"LD_PRELOAD": slow})
    wait_until(lambda: os.listdir(container.tmpdir))
    os.killpg(run.pid, signal.SIGKILL)
    run.finish()
    await_orphans()
    assert container.strays() == []


def test_a_kill_leaves_nothing_though_its_children_are_slow_to_leave_its_group(jar):
    need_no_jar()
    kill_at_the_first_file(jar)


def test_a_kernel_without_landlock_fails_the_filter_seal(jar):
    refuse = policy(Refusal("landlock_create_ruleset", errno.ENOSYS))
    result = jar.run("selftest", "--seal", "filter", record=True, before=refuse).check(1)
    assert "needs Landlock" in result.stderr and result.record["seal"] == "filter"
    verified = jar.run("verify", "-", input=json.dumps(result.record)).check(1)
    assert verified.stdout.startswith("selftest: failed")


def test_under_the_filter_seal_it_has_no_controls_and_says_so(jar, lab):
    need_no_jar()
    lab.own_shared_folders()
    result = jar.run("--seal", "filter", "--", "belljar", "selftest", record=True).check(1)
    assert "outside the jar" in result.stderr and result.record["attempts"] == []
