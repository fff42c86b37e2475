"""The jar has what common tools look for on a machine."""

import os
import shutil
from pathlib import Path

import pytest

from harness.lab import is_real_root

pytestmark = pytest.mark.both_seals

CGROUP = Path("/sys/fs/cgroup")
CONTAINER_ROOT = ["setpriv", "--bounding-set", "-sys_admin"]


def need(program):
    if not shutil.which(program, path="/usr/local/bin:/usr/bin:/bin"):
        pytest.skip(f"needs {program}")


def made_up(jar, folder):
    """Puts an empty folder in place of one of the host's."""
    jar.lab.mount("tmpfs", folder, "tmpfs", data="mode=755")
    return Path(folder)


@pytest.mark.namespaces_only("the filter seal has no /dev/log")
def test_the_system_log_takes_any_number_of_messages(jar):
    result = jar.sh("seq 2000 | logger --socket /dev/log --socket-errors=on").check()
    assert result.stdout == result.stderr == ""


@pytest.mark.namespaces_only("the filter seal has no /dev/log")
def test_the_system_log_takes_messages_that_are_empty_long_or_carry_descriptors(jar):
    jar.python("""
        import os, socket
        log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        log.connect("/dev/log")
        for message in [b"", b"x" * 100000] * 20:
            log.send(message)
        reader, writer = os.pipe()
        socket.send_fds(log, [b"x"], [writer])
        os.close(writer)
        assert os.read(reader, 1) == b""
    """).check()


@pytest.mark.namespaces_only("the filter seal has no /dev/log")
def test_a_nested_jar_has_a_system_log(jar):
    jar.sh("belljar -- logger --socket /dev/log --socket-errors=on hello").check()


@pytest.mark.namespaces_only("the filter seal has no /dev/log")
def test_the_system_log_is_not_the_hosts(jar):
    run = made_up(jar, "/run")
    (run / "belljar").mkdir(0o777)
    jar.own(run / "belljar")
    jar.sh("test -S /dev/log").check()
    jar.sh("test -e /dev/log", "--write", "/run/belljar").check(1)
    assert os.listdir(run / "belljar") == []


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("line", [
    "belljar -- cat <(echo hi)",
    "belljar -- belljar -- cat <(echo hi)",
    "belljar -- $0 -c 'cat <(echo hi)'",
    "belljar -- $0 -c 'belljar -- cat <(echo hi)'",
    "belljar -- dd status=none if=<(echo hi)",
    "belljar -- paste -d '' <(echo h) <(echo i)",
    "echo hi | belljar -- cp /dev/stdin >(cat) | cat",
])
def test_process_substitution_works(jar, shell, line):
    need(shell)
    assert jar.outside.run(shell, "-c", line.replace("belljar", jar.belljar)).out == "hi"


@pytest.mark.parametrize("line", [
    "RUN cat /dev/fd/5 5<file",
    "RUN cat /dev/fd/5/file 5<.",
    "RUN sh -c 'cat /dev/fd/5' 5< <(cat file)",
])
def test_only_a_pipe_that_is_an_argument_comes_along(user_jar, line):
    user_jar.write("file", "made up")
    assert user_jar.outside.run("bash", "-c", line.replace("RUN", "")).out == "made up"
    line = line.replace("RUN", f"{user_jar.belljar} --")
    assert not user_jar.outside.run("bash", "-c", line).check(1).stdout


@pytest.mark.heavy
def test_pg_virtualenv_works(jar):
    need("pg_virtualenv")
    if jar.seal == "filter" and not jar.is_root:  # whose /etc/passwd is the host's
        jar.lab.add_account("tester", jar.uid, jar.gid, jar.home)
    assert "42" in jar.run("--", "pg_virtualenv", "psql", "-Atc", "select 6 * 7").out.split()


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_the_usual_folders_are_there_and_hold_nothing_of_the_hosts(jar):
    (made_up(jar, "/var/log") / "auth.log").write_text("made up")
    folders = "/media /mnt /srv /var/log /var/mail /var/spool /run/shm/"
    assert jar.sh(f"find {folders} ! -type d && test -d /home").out == ""
    assert jar.sh("cat /var/log/auth.log", "--read", "/var/log").out == "made up"
    assert jar.sh("cat /var/log/auth.log", "--read", "/var").out == "made up"


def test_a_usual_folder_gives_way_to_a_link_that_is_needed(jar):
    var = made_up(jar, "/var/lib")
    (var / "nginx").symlink_to(jar.write(jar.elsewhere / "file", "made up").parent)
    assert jar.sh("cat /var/lib/nginx/file", "--read", "/var/lib/nginx").out == "made up"


def test_a_folder_can_be_made_beside_the_workspace_for_the_run(jar):
    project = jar.mkdir(made_up(jar, "/srv") / "ci/project")
    jar.write(project.parent / "neighbour", "made up")
    assert jar.sh("mkdir ../build && ls ..", cwd=project).out.split() == ["build", "project"]
    assert sorted(os.listdir(project.parent)) == ["neighbour", "project"]


@pytest.mark.namespaces_only("it takes a root folder of the jar's own")
def test_a_server_finds_its_folder_empty_and_writable(jar):
    sessions = made_up(jar, "/var/lib") / "php/sessions"
    sessions.mkdir(parents=True)
    (sessions / "old").write_text("made up")
    assert jar.sh(f"cd {sessions} && touch new && ls").out == "new"
    assert os.listdir(sessions) == ["old"]


def test_system_caches_are_shown_but_not_what_lies_beside_them(jar):
    cache = made_up(jar, "/var/cache")
    for name in ["fontconfig", "man", "debconf"]:
        (cache / name).mkdir()
        (cache / name / "file").write_text(name + "\n")
    script = "cd /var/cache && cat debconf/file fontconfig/file man/file"
    assert jar.sh(script).check(1).stdout.split() == ["fontconfig", "man"]


@pytest.mark.parametrize("version", ["the host's", "2"])
def test_cgroup_limits_read_as_outside(jar, version):
    if version == "2" and not (CGROUP / "cgroup.controllers").exists():
        if not is_real_root():
            pytest.skip("needs pytest to run as root")
        jar.lab.mount("cgroup2", CGROUP, "cgroup2")
    script = f"""
        if [ -e {CGROUP}/cgroup.controllers ]; then
            cat "{CGROUP}$(sed -n s/^0:://p /proc/self/cgroup)/cgroup.controllers"
        else
            for file in memory.limit_in_bytes cpu.cfs_quota_us cpuset.cpus; do
                kind=${{file%.*}}
                own={CGROUP}/$kind$(grep -E "[:,]$kind[:,]" /proc/self/cgroup | cut -d: -f3)
                [ -d "$own" ] || own={CGROUP}/$kind
                cat "$own/$file"
            done
        fi
    """
    assert jar.sh(script).out == jar.outside.sh(script).out
    mounts = jar.sh(f"grep ' {CGROUP}' /proc/self/mountinfo").out.splitlines()
    assert all(line.split()[3] == "/" and line.split()[5].startswith("ro,")
               for line in mounts if " - cgroup" in line and jar.has_mounts)


@pytest.mark.heavy
def test_the_jvm_finds_its_limits(jar):
    need("java")

    def limits(*run):
        lines = jar.outside.run(*run, "java", "-XshowSettings:system", "-version").check().stderr
        return [line for line in lines.splitlines() if "Provider" in line or "Limit" in line]

    assert limits(*jar.belljar.split(), "--") == limits() != []


def test_git_trusts_a_repository_of_roots_as_it_does_outside(jar):
    if not is_real_root():
        pytest.skip("needs pytest to run as root")
    jar.lab.admin("git", "init", "-q", made_up(jar, "/opt") / "tool")
    status = 0 if jar.is_root else 128
    jar.outside.sh("git -C /opt/tool status").check(status)
    jar.sh("git -C /opt/tool status").check(status)


@pytest.fixture
def ssh(jar):
    """/etc/ssh, empty but for an ssh_config that includes drop-ins."""
    need("ssh")
    if not jar.has_mounts:  # ssh wants one, outside as well
        jar.lab.add_account("tester", jar.inner_uid, jar.gid, jar.home)
    folder = made_up(jar, "/etc/ssh")
    (folder / "ssh_config.d").mkdir()
    (folder / "ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    return folder


def test_ssh_accepts_a_drop_in(jar, ssh):
    (ssh / "ssh_config.d/port.conf").write_text("Port 2222\n")
    assert "port 2222" in jar.run("--", "ssh", "-G", "host.test").out.splitlines()
    assert "port 2222" in jar.run("--", jar.binary, "--", "ssh", "-G", "host.test").out.splitlines()


def test_ssh_accepts_a_drop_in_that_is_a_link_and_what_it_includes(jar, ssh):
    target = made_up(jar, "/usr/local/share") / "proxy.conf"
    target.write_text('  include = "a b" more/* # c\r\n')
    (ssh / "ssh_config.d/proxy.conf").symlink_to(target)
    (ssh / "a b").write_text("Port 2222\n")
    (ssh / "more").mkdir()
    (ssh / "more/user").write_text("User tester\n")
    assert {"port 2222", "user tester"} <= set(jar.sh("ssh -G host.test").out.splitlines())


def test_ssh_includes_that_go_round_do_not_hold_up_the_run(jar, ssh):
    (ssh / "ssh_config.d/a.conf").write_text("Include ssh_config.d/../*/* ssh_config\nInclude\n")
    jar.sh("true").check()


@pytest.mark.parametrize("how", ["private", "in a private folder", "not shown", "hidden"])
def test_an_ssh_include_shows_nothing_that_the_jar_could_not_read(jar, ssh, how):
    if not is_real_root():
        pytest.skip("needs pytest to run as root")
    (ssh / "folder").mkdir(0o700 if how == "in a private folder" else 0o755)
    secret = (jar.elsewhere if how == "not shown" else ssh / "folder") / "secret"
    secret.write_text("# made up\n")
    secret.chmod(0o600 if how == "private" else 0o644)
    (ssh / "ssh_config.d/a.conf").symlink_to(secret)
    assert secret.read_text() == (ssh / "ssh_config.d/a.conf").read_text()
    options = ["--hide", secret] if how == "hidden" else []
    assert jar.sh("cat /etc/ssh/ssh_config.d/a.conf; true", *options).out == ""


@pytest.mark.namespaces_only("the filter seal has no /dev/log")
def test_container_root_gets_the_same_machine(root_jar):
    need("ssh")
    ssh = made_up(root_jar, "/etc/ssh")
    (ssh / "ssh_config").write_text("Include port.conf\n")
    (ssh / "port.conf").write_text("Port 2222\n")
    script = "logger -u /dev/log --socket-errors=on hello && ssh -G host.test | grep '^port '"
    assert root_jar.sh(script, prefix=CONTAINER_ROOT).out == "port 2222"
