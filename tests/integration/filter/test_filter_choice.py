"""Which seal a run gets, and what the filter seal refuses to start with."""

import errno
import json

import pytest

from harness import kernel
from harness.hostile import HAS_BIT, Refusal, Stall, mask_proc, older_landlock, policy

NO_USER_NAMESPACES = Refusal("clone", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWUSER)
NO_LANDLOCK = Refusal("landlock_create_ruleset", errno.ENOSYS)
PR_SET_NO_NEW_PRIVS = 38


def refusal(jar, *options, **how):
    """The message of a run that must not start, and must leave nothing."""
    result = jar.sh("echo ran", *options, record=True, **how).check(125)
    assert (result.stdout, result.record["verdict"]) == ("", "error")
    assert list(jar.temp.iterdir()) == []
    return result.stderr


def seals(jar, *options, **how):
    """The seal that a run, `explain` and `doctor` each name."""
    return {
        jar.sh("true", *options, record=True, **how).check().record["seal"],
        *(json.loads(jar.run(name, "--json", *options, **how).out)["seal"]
          for name in ("explain", "doctor")),
    }


@pytest.mark.filter_only
@pytest.mark.parametrize("name, value", [
    ("workspace-mode", "overlay"), ("tmpfs-size", "8M"), ("io-uring", "yes"), ("proc", "fresh"),
])
def test_a_setting_that_cannot_be_honoured_is_refused_and_the_advice_works(user_jar, name, value):
    user_jar.write("belljar.ini", f"[sandbox]\n{name} = {value}\n")
    message = refusal(user_jar)
    assert f"the filter seal cannot honour {name}" in message and f"pass --{name} ''" in message
    assert user_jar.sh("echo ran", f"--{name}", "").out == "ran"


@pytest.mark.filter_only
def test_a_path_that_cannot_be_honoured_is_refused(jar):
    assert "cannot honour hide /proc/cpuinfo" in refusal(jar, "--hide", "/proc/cpuinfo")
    above = jar.write(jar.elsewhere / "project/.env", "A=made-up\n").parents[1]
    assert "it holds the workspace" in refusal(jar, "--write", above, cwd=above / "project")


@pytest.mark.filter_only
def test_an_inner_jar_that_asks_for_namespaces_is_refused_and_the_advice_works(jar):
    inner = jar.sh("belljar --seal namespaces -- echo ran").check(125)
    assert inner.stdout == "" and "pass --seal auto" in inner.stderr
    assert jar.sh("belljar --seal auto -- echo ran").out == "ran"


def test_auto_takes_namespaces_where_the_host_allows_them(jar):
    assert seals(jar, "--seal", "auto") == seals(jar) == {"namespaces"}


@pytest.mark.parametrize("host", [
    NO_USER_NAMESPACES,
    Refusal("clone", errno.ENOSPC, 0, HAS_BIT, kernel.CLONE_NEWUSER),
    Refusal("unshare", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWNET),
    Refusal("mount_setattr", errno.EPERM),
    Refusal("pivot_root", errno.EPERM),
    "masked /proc",
], ids=["docker", "quota", "no network namespace", "apparmor", "sys-admin", "masked"])
def test_auto_takes_the_filter_where_the_host_refuses_and_is_offered_first(jar, lab, host):
    if isinstance(host, Refusal):
        jar.before = policy(host)
    else:
        mask_proc(lab)
    assert refusal(jar).splitlines()[1].startswith("belljar: pass --seal auto")
    assert seals(jar, "--seal", "auto") == {"filter"}


def test_the_file_can_ask_for_it_and_an_option_outranks_that(user_jar):
    user_jar.write("belljar.ini", "[sandbox]\nseal = filter\n")
    assert seals(user_jar) == {"filter"}
    assert seals(user_jar, "--seal", "namespaces") == {"namespaces"}


def test_a_passing_shortage_does_not_weaken_the_seal(jar):
    jar.before = policy(Refusal("clone", errno.EAGAIN, 0, HAS_BIT, kernel.CLONE_NEWUSER))
    assert "--seal auto" not in refusal(jar, "--seal", "auto")


def test_a_kernel_without_landlock_is_refused_and_auto_is_not_offered(jar):
    jar.before = policy(NO_USER_NAMESPACES, NO_LANDLOCK)
    for seal in "filter", "auto":
        assert "the filter seal needs Landlock" in refusal(jar, "--seal", seal)
    assert "--seal auto" not in refusal(jar)


@pytest.mark.filter_only
@pytest.mark.parametrize("call", ["landlock_add_rule", "landlock_restrict_self", "seccomp"])
def test_a_policy_that_refuses_a_part_of_the_seal_stops_the_run(jar, call):
    refusal(jar, before=policy(Refusal(call, errno.EPERM)))


@pytest.mark.filter_only
def test_a_host_with_a_listener_of_its_own_is_refused(jar, lab):
    stall = Stall(lab, "acct")

    def before():
        kernel.prctl(PR_SET_NO_NEW_PRIVS, 1)
        stall()

    assert "needs a seccomp listener" in refusal(jar, before=before)


@pytest.mark.filter_only
@pytest.mark.unsanitized
def test_the_first_landlock_is_refused_and_the_second_names_what_is_weaker(jar):
    assert "too old" in refusal(jar, env=older_landlock(jar, 1))
    result = jar.sh("mkdir d; touch f; ln f d", env=older_landlock(jar, 2), record=True).check()
    assert "cannot scope signals" in str(result.record["fallbacks"])


@pytest.mark.filter_only
def test_doctor_lists_only_the_steps_of_this_seal(jar):
    steps = json.loads(jar.run("doctor", "--json").out)["steps"]
    assert {step["name"] for step in steps}.isdisjoint({"namespaces", "ids", "proc", "sys"})
    assert {step["name"] for step in steps if step["status"] != "ok"} <= {"privileges"}
    assert "selftest --seal filter" in jar.run("doctor").out


@pytest.mark.filter_only
def test_doctor_blames_the_seal_for_a_kernel_without_landlock(jar):
    report = json.loads(jar.run("doctor", "--json", before=policy(NO_LANDLOCK)).check(1).stdout)
    [failed] = [step for step in report["steps"] if step["status"] == "failed"]
    assert "needs Landlock" in failed["details"][0]
