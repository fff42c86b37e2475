"""`belljar doctor`, on hosts that are made to look like those that refuse a jar."""

import errno
import json
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness import kernel
from harness.hostile import EQUALS, HAS_BIT, Refusal, mask_proc, mask_sys, policy
from harness.paths import CHECKOUT

CAP_SETUID = 7
APPARMOR_SYSCTL = "kernel.apparmor_restrict_unprivileged_userns"
PROFILE = CHECKOUT / "src/apparmor/belljar.in"
NO_USER_NAMESPACES = Refusal("clone", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWUSER)
NO_LOOPBACK = Refusal("socket", errno.EPERM, 0, EQUALS, socket.AF_NETLINK)


def examine(jar, status, *options, **how):
    """Returns each step's status and words, once the text has proved to say the same."""
    report = json.loads(jar.run("doctor", "--json", *options, **how).check(status).stdout)
    text = jar.run("doctor", *options, **how).check(status).stdout
    assert (report["format"], report["ok"]) == (1, status == 0)
    for step in report["steps"]:
        assert all(line in text for line in step["details"] + step["remedy"])
        assert bool(step["remedy"]) == (step["status"] in ("fallback", "failed"))
    return {step["name"]: (step["status"], "\n".join(step["details"] + step["remedy"]))
            for step in report["steps"]}


def failure(jar, name, **how):
    """The words for the one step that fails. A plain run must say just the same."""
    steps = examine(jar, 1, **how)
    assert [step for step, (status, _) in steps.items() if status == "failed"] == [name]
    run = jar.sh("touch ran", "--write", ".", **how).check(125)
    assert run.stderr.replace("belljar: ", "").strip() == steps[name][1]
    assert not (jar.workspace / "ran").exists()
    return steps[name][1]


def fallback(jar, name, *options, **how):
    status, words = examine(jar, 0, *options, **how)[name]
    assert status == "fallback"
    return words


def show_sysctl(lab, name, value):
    """Only the lab's view changes; the kernel goes on as before."""
    lab.mount("tmpfs", "/proc/sys/kernel", "tmpfs")
    Path("/proc/sys/kernel", name.removeprefix("kernel.")).write_text(f"{value}\n")


def test_a_good_host_passes_every_step(jar):
    steps = examine(jar, 0)
    assert {name for name, (status, _) in steps.items() if status != "ok"} <= {"workspace"}
    assert str(jar.workspace) in steps["workspace"][1]
    assert os.listdir(jar.workspace) == []


@pytest.mark.both_seals
def test_it_works_in_the_home_which_is_no_workspace(jar):
    assert "too wide" in fallback(jar, "workspace", cwd=jar.home)


@pytest.mark.both_seals
def test_it_tries_the_projects_own_settings(user_jar):
    user_jar.write("belljar.ini", "[sandbox]\nread = /no/such/folder\n")
    steps = examine(user_jar, 1)
    assert steps["plan"][0] == "failed" and "/no/such/folder" in steps["plan"][1]
    assert steps["command"] == ("untried", "")
    examine(user_jar, 0, "--no-config")


@pytest.mark.both_seals
def test_a_path_stays_text(user_jar):
    odd = user_jar.mkdir('no IPv6: "\x1b[2J')
    assert "\x1b" not in user_jar.run("doctor", cwd=odd).out
    steps = json.loads(user_jar.run("doctor", "--json", cwd=odd).out)["steps"]
    assert any(str(odd) in detail for step in steps for detail in step["details"])


def test_a_containers_filter(jar):
    jar.before = policy(NO_USER_NAMESPACES)
    assert "--security-opt seccomp=unconfined" in failure(jar, "namespaces")
    assert examine(jar, 1)["mounts"][0] == "untried"
    pod = failure(jar, "namespaces", env={"KUBERNETES_SERVICE_HOST": "192.0.2.1"})
    assert "seccompProfile: {type: Unconfined}" in pod and "--security-opt" not in pod


def test_a_container_with_sys_admin_still_refuses_the_pivot(jar):
    jar.before = policy(Refusal("pivot_root", errno.EPERM))
    assert "a seccomp filter refuses this" in failure(jar, "mounts")


def test_ubuntus_restriction(user_jar, lab):
    show_sysctl(lab, APPARMOR_SYSCTL, 1)
    user_jar.before = policy(Refusal("mount_setattr", errno.EPERM))
    words = failure(user_jar, "mounts")
    assert f"{APPARMOR_SYSCTL} is 1" in words
    name = "belljar" + str(user_jar.binary).replace("/", ".")
    assert f"apparmor_parser --replace /etc/apparmor.d/{name}\n" in words

    # The profile that it writes out is the one that is shipped, but leaves that one's name alone.
    lines = PROFILE.read_text().replace('belljar "@program@"', f"{name} {user_jar.binary}")
    lines = lines.splitlines()
    rules = [line.strip() for line in lines if line and not re.match(r"#|\s*include", line)]
    assert f"echo '{' '.join(rules)}' | sudo tee /etc/apparmor.d/{name}\n" in words


def test_refused_rights_without_that_sysctl_are_not_blamed_on_it(jar):
    jar.before = policy(NO_LOOPBACK)
    words = failure(jar, "network")
    assert "a seccomp filter refuses this" in words and "AppArmor" not in words


def test_steps_that_a_failure_cut_short_are_not_called_ok(jar):
    jar.before = policy(NO_LOOPBACK)
    assert examine(jar, 1)["sys"][0] == "untried"
    jar.before = policy(Refusal("unshare", errno.EPERM))
    words = failure(jar, "namespaces")
    assert "mount and cgroup namespaces" in words
    assert "a seccomp filter refuses this" in words and "AppArmor" not in words
    passed = {name for name, (status, _) in examine(jar, 1).items() if status == "ok"}
    assert passed == {"plan", "seal"}


def test_a_refused_network_namespace_is_named(jar):
    jar.before = policy(Refusal("unshare", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWNET))
    assert "network namespace" in failure(jar, "namespaces")


def test_a_port_that_is_taken_is_no_fault_of_the_host(user_jar):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        steps = examine(user_jar, 1, "--publish", taken.getsockname()[1])
    assert (steps["plan"][0], steps["namespaces"][0]) == ("failed", "untried")


def test_a_read_only_proc(root_jar, user_jar, lab):
    lab.mount(None, "/proc", None, kernel.MS_REMOUNT | kernel.MS_BIND | kernel.MS_RDONLY)
    assert "/proc is read-only" in failure(user_jar, "ids")


@pytest.mark.unsanitized  # LeakSanitizer cannot trace such a process
def test_a_binary_that_its_user_cannot_read(root_jar, user_jar):
    user_jar.binary = Path(shutil.copy(user_jar.binary, root_jar.lab.root / "unreadable"))
    user_jar.binary.chmod(0o711)
    assert "chmod a+r" in failure(user_jar, "ids")


def test_a_used_up_quota_is_named(user_jar):
    # The limits belong to the user namespace that this makes.
    script = 'echo 0 > /proc/sys/user/max_ipc_namespaces && exec "$@"'
    words = failure(user_jar, "namespaces", prefix=["unshare", "-Ur", "sh", "-c", script, "sh"])
    assert "user.max_ipc_namespaces is 0" in words


def test_a_chroot(root_jar, lab):
    root = root_jar.mkdir(lab.root / "chroot")
    for entry in Path("/").iterdir():
        if entry.is_symlink():
            (root / entry.name).symlink_to(os.readlink(entry))
        elif entry.name in ("usr", "etc", "proc", "dev", "var", "bin", "lib", "lib64"):
            lab.bind(entry, root_jar.mkdir(root / entry.name))

    def enter():
        os.chroot(root)
        os.chdir(root_jar.workspace)

    assert "runs in a chroot" in failure(root_jar, "namespaces", before=enter)


def test_an_old_kernel(jar):
    jar.before = policy(Refusal("mount_setattr", errno.ENOSYS))
    assert f"Linux 5.12 or later; this kernel is {os.uname().release}" in failure(jar, "mounts")


def test_a_masked_proc_and_what_lies_behind_it(jar, lab):
    mask_proc(lab)
    mask_sys(lab)
    words = failure(jar, "proc")
    assert "masked (at /proc/" in words and "--proc host" in words
    steps = examine(jar, 1)
    assert steps["command"][0] == "ok"
    assert "masked (at /sys/firmware)" in steps["sys"][1]
    assert "ports from 1024" in steps["network"][1]
    assert "host's processes" in fallback(jar, "proc", "--proc", "host")


@pytest.mark.parametrize("refusal, step, remedy", [
    (Refusal("socket", errno.EPROTONOSUPPORT, 2, EQUALS, 12), "watcher", "nf_tables"),
    (Refusal("keyctl", errno.EPERM), "privileges", "keyctl()"),
    (Refusal("fgetxattr", errno.EOPNOTSUPP), "workspace", "Linux 6.6"),
])
def test_a_fallback_comes_with_its_remedy(user_jar, refusal, step, remedy):
    assert remedy in fallback(user_jar, step, before=policy(refusal))


def test_signals_that_cannot_be_scoped(jar):
    jar.before = policy(Refusal("landlock_create_ruleset", errno.ENOSYS))
    assert "Linux 6.12" in fallback(jar, "privileges", "--proc", "host")


def test_a_workspace_that_cannot_be_id_mapped(root_jar):
    root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    assert "CAP_SYS_ADMIN" in fallback(root_jar, "workspace")


@pytest.mark.filter_only
def test_a_root_that_cannot_become_another_user(root_jar):
    root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, CAP_SETUID)
    assert "uid 0" in fallback(root_jar, "privileges")


def test_a_cache_that_root_cannot_lend(root_jar):
    root_jar.write(root_jar.home / ".cargo/bin/cargo", "#!/bin/sh", 0o755)
    root_jar.write(root_jar.home / ".cargo/registry/f").parent.chmod(0o700)
    root_jar.env["PATH"] += f":{root_jar.home}/.cargo/bin"
    root_jar.before = lambda: kernel.prctl(kernel.PR_CAPBSET_DROP, kernel.CAP_SYS_ADMIN)
    assert "for a writable cache" in fallback(root_jar, "mounts")


def test_a_workspace_of_another_user(root_jar, user_jar):
    assert "chown" in fallback(user_jar, "workspace", cwd=root_jar.workspace)


def test_a_workspace_with_a_mount_below(user_jar, lab):
    lab.mount("tmpfs", user_jar.mkdir("cache"), "tmpfs")
    user_jar.own("cache")
    assert re.search("mount lies below|second time|attributes", fallback(user_jar, "workspace"))
