"""`belljar why` finds what a command needs, and says so when it cannot."""

import itertools
import os
import re
import shlex
import signal
import threading
import time

import pytest

from harness import HOST
from harness.jar import wait_until
from harness.processes import in_lab, state
from harness.trees import need_overlay

pytestmark = pytest.mark.both_seals

NOISE = {f"NOISE_{number:03}": "x" for number in range(200)}


def why(jar, script, *options, **how):
    return jar.run("why", *options, "--", "sh", "-c", script, **how)


def lines(result):
    return re.findall(r"^belljar:   (\S+ = .*)$", result.stderr, re.M)


def flags(result):
    return shlex.split(re.search(r"or pass: (.*)", result.stderr)[1])


def runs(result):
    return int(re.search(r"(\d+) runs", result.stderr)[1])


def solve(jar, script, *options, **how):
    """The lines of the answer, once real runs have borne out both of its forms."""
    result = why(jar, script, *options, **how).check()
    assert result.stdout == ""
    assert jar.sh(script, *options, **how).returncode != 0
    jar.sh(script, *options, *flags(result), **how).check()
    config = jar.write("answer.ini", "\n".join(["[sandbox]", *lines(result), ""]))
    jar.sh(script, "--config", config, *options, **how).check()
    return lines(result)


def furnish(jar):
    for path in (".profile", ".config/other/rc", ".local/share/x/y", "notes/a", "notes/b"):
        jar.write(jar.home / path, "made up")


def umpire(jar, verdicts):
    """Options and a script that passes or fails as `verdicts` says, given the value of $MODE."""

    def answer(connection):
        connection.sendall(b"%d" % verdicts(connection.recv(99).decode().strip()))

    path = jar.mkdir(jar.elsewhere / "umpire") / "socket"
    jar.lab.unix(path, answer)
    jar.write("ask.py", f"""
        import os, socket
        s = socket.socket(socket.AF_UNIX)
        s.connect({str(path)!r})
        s.send(os.environ.get("MODE", "").encode() + b"\\n")
        raise SystemExit(s.recv(1) != b"1")
    """)
    return "python3 -S ask.py", "--read", path.parent


# Causes of each kind


def test_a_dropped_variable(jar):
    furnish(jar)
    env = {**NOISE, "APP_MODE": "test"}
    assert solve(jar, '[ "$APP_MODE" = test ]', env=env) == ["env = APP_MODE"]


def test_a_replaced_variable(jar):
    assert solve(jar, '[ "$USER" = ada ]', env={"USER": "ada"}) == ["env = USER"]


@pytest.mark.parametrize("path", [".apprc", ".config/app/settings", "a/b/c/d/it's here"])
def test_a_file_in_the_home(jar, path):
    furnish(jar)
    jar.write(jar.home / path, "yes")
    jar.write((jar.home / path).with_name("unrelated"))
    (line,) = solve(jar, f"grep -q yes ~/{shlex.quote(path)}")
    assert shlex.split(line) == ["read", "=", f"~/{path}"]


def test_a_folder_whose_files_are_all_needed(jar):
    for number in range(30):
        jar.write(jar.home / f"data/set/{number}")
    jar.write(jar.home / "data/other/1")
    assert solve(jar, "[ $(ls ~/data/set | wc -l) = 30 ]") == ["read = ~/data/set"]


def test_a_folder_that_only_has_to_exist(jar):
    jar.write(jar.home / ".cache/app/old/entry")
    assert solve(jar, "[ -d ~/.cache/app ]") == ["read = ~/.cache/app"]


def test_a_path_that_must_be_writable(jar):
    log = jar.write(jar.home / ".app/log", "old\n")
    script = "grep -q old ~/.app/log && echo new >> ~/.app/log"
    result = why(jar, script).check()
    assert lines(result) == ["write = ~/.app/log"]
    assert "its changes there will last" in result.stderr
    assert log.read_text() == "old\n"
    jar.sh(script, *flags(result)).check()


@pytest.mark.namespaces_only("it has no overlay")
def test_a_hard_link_that_needs_a_copy(jar):
    need_overlay()
    furnish(jar)
    jar.outside.sh("touch a && ln a b").check()
    assert solve(jar, "echo y >> a; grep -q y b") == ["workspace-mode = copy"]


@pytest.mark.parametrize("jobs", [1, 3])
def test_two_causes_that_only_work_together(jar, jobs):
    furnish(jar)
    jar.write(jar.home / ".config/app/settings", "test")
    script = '[ "$APP_MODE" = "$(cat ~/.config/app/settings || echo none)" ]'
    result = why(jar, script, "--jobs", jobs, env={**NOISE, "APP_MODE": "test"}).check()
    assert "belljar: passes with these two, and fails without either (" in result.stderr
    assert lines(result) == ["env = APP_MODE", "read = ~/.config/app/settings"]


def test_a_path_outside_the_home_that_a_variable_names(jar):
    wanted = jar.write(jar.elsewhere / "fixtures/wanted")
    jar.write(jar.elsewhere / "fixtures/other")
    found = solve(jar, '[ -f "$FIXTURES/wanted" ]', env={"FIXTURES": wanted.parent})
    assert found == ["env = FIXTURES", f"read = {wanted}"]


def test_a_path_outside_the_home_that_an_argument_names(jar):
    wanted = jar.write(jar.elsewhere / "input")
    assert solve(jar, f"cat {wanted}") == [f"read = {wanted}"]


def test_a_path_outside_the_home_that_a_link_in_the_workspace_names(jar):
    wanted = jar.write(jar.elsewhere / "data/input")
    jar.symlink("data", wanted.parent)
    assert solve(jar, "cat data/input") == [f"read = {wanted}"]


def test_a_home_that_must_be_copied(jar, lab):
    lab.mount("tmpfs", jar.mkdir(jar.home / "disks/one"), "tmpfs")
    jar.write(jar.home / "disks/one/file")
    assert solve(jar, "cat ~/disks/one/file") == ["read = ~/disks/one/file"]


def test_a_sibling_of_a_workspace_in_the_home(jar):
    jar.write(jar.home / "src/common/header")
    project = jar.mkdir(jar.home / "src/project")
    result = why(jar, "cat ../common/header", cwd=project).check()
    assert lines(result) == ["read = ~/src/common/header"]


def test_a_dotfile_that_is_a_link(jar):
    jar.symlink(jar.home / ".apprc", jar.write(jar.elsewhere / "dotfiles/apprc"))
    jar.symlink(jar.home / "loop", ".")
    jar.symlink(jar.home / "up", "..")
    jar.symlink(jar.home / "dangling", "nowhere")
    assert solve(jar, "cat ~/.apprc") == ["read = ~/.apprc"]


def test_a_variable_that_does_harm_does_not_hide_a_file(jar):
    jar.write(jar.home / ".apprc")
    found = solve(jar, '[ -z "$HARM" ] && cat ~/.apprc', env={"HARM": "1"})
    assert found == ["read = ~/.apprc"]


def test_a_variable_that_keeps_the_command_off_the_network(jar):
    script = '[ "$OFFLINE" ] || getent hosts pkg.test; true'
    assert solve(jar, script, env={"OFFLINE": "1"}) == ["env = OFFLINE"]


def test_a_stage_with_its_settings_and_arguments(jar):
    jar.write("belljar.ini", """
        [stage unit]
        env = KNOWN=1
        run = test "$KNOWN$APP_MODE" =
    """)
    env = {"APP_MODE": "x", "KNOWN": "2"}
    result = jar.run("why", "unit", "--", "1x", env=env, cwd=jar.mkdir("sub")).check()
    assert lines(result) == ["env = APP_MODE"]
    assert "[stage unit]" in result.stderr


# Real cases


def test_git_needs_the_users_configuration(jar):
    furnish(jar)
    jar.write(jar.home / ".gitconfig", "[init]\ndefaultBranch = trunk\n")
    jar.write(jar.home / ".config/git/ignore", "*.swp\n")
    script = "git init -q r && cd r && git commit -q --allow-empty -m x && git rev-parse trunk --"
    assert solve(jar, script) == ["read = ~/.gitconfig"]


def test_python_needs_a_package_of_the_user(jar):
    furnish(jar)
    site = jar.outside.run("python3", "-m", "site", "--user-site").out
    jar.write(f"{site}/helper/__init__.py", "from .core import VALUE")
    jar.write(f"{site}/helper/core.py", "VALUE = 1")
    jar.write(f"{site}/other/__init__.py")
    found = solve(jar, "python3 -c 'from helper import VALUE'")
    assert found == [f"read = ~/{os.path.relpath(site, jar.home)}/helper"]


def test_a_test_assumes_the_callers_zone(jar):
    assert solve(jar, "[ $(date -d @0 +%H) = 09 ]", env={"TZ": "JST-9"}) == ["env = TZ"]


def test_a_test_assumes_the_zone_of_the_machine(root_jar, lab):
    upper, work = (root_jar.mkdir(root_jar.elsewhere / name) for name in ("upper", "work"))
    (upper / "localtime").symlink_to("/usr/share/zoneinfo/Asia/Tokyo")
    lab.admin("mount", "-t", "overlay", "-o", f"lowerdir=/etc,upperdir={upper},workdir={work}",
              "overlay", "/etc")
    script = "[ $(date -d @0 +%H) = 09 ]"
    root_jar.outside.sh(script).check()
    assert solve(root_jar, script) == ["env = TZ=Asia/Tokyo"]


def test_a_test_assumes_the_callers_locale(jar):
    found = solve(jar, "[ $(locale charmap) != UTF-8 ]", env={"LANG": "C"})
    assert found == ["env = LANG"]


# Honesty


def test_a_command_that_passes_already(jar):
    result = why(jar, "true").check()
    assert "already passes" in result.stderr and not lines(result)


def test_a_command_that_fails_either_way(jar):
    result = why(jar, '[ "$MODE" ] && exit 4; exit 3', env={"MODE": "1"}).check(1)
    assert re.search(r"fails either way.*status 3.*status 4", result.stderr)
    assert not lines(result) and "likely cause" not in result.stderr


def test_a_command_that_does_not_exist(user_jar):
    assert "cannot run no-such" in user_jar.run("why", "--", "no-such").check(1).stderr


@pytest.mark.parametrize("pattern", ["01", "0001", "00011111110"])
def test_a_command_that_flips(user_jar, pattern):
    verdicts = itertools.cycle(map(int, pattern))
    result = why(user_jar, *umpire(user_jar, lambda mode: next(verdicts))).check(1)
    assert "flips between equal runs" in result.stderr and not lines(result)


def test_the_runs_that_it_counts_are_the_runs_that_it_made(user_jar):
    seen = []
    script = umpire(user_jar, lambda mode: seen.append(mode) or mode == "on")
    result = why(user_jar, *script, env={"MODE": "on"}).check()
    assert lines(result) == ["env = MODE"] and runs(result) == len(seen)


@pytest.mark.parametrize("script, offer", [
    ("getent hosts api.test", "--allow api.test"),
    (f"bash -c ': < /dev/tcp/{HOST}/5432'", f"--forward {HOST}:5432"),
])
def test_the_network_is_named_as_the_likely_cause(jar, script, offer):
    result = why(jar, script).check(1)
    assert "the likely cause is the network" in result.stderr and offer in result.stderr


def test_a_host_that_came_from_a_variable_is_not_printed(jar):
    result = why(jar, 'getent hosts "${DB:?}"', env={"DB": "private.test"}).check(1)
    assert "the likely cause is the network" in result.stderr and "--allow" in result.stderr
    assert "private" not in result.stderr


@pytest.mark.namespaces_only("it has no tmpfs")
def test_a_jar_that_cannot_be_built_is_no_failure_of_the_command(user_jar):
    user_jar.write(user_jar.home / "big", "x" * 4_000_000)
    result = why(user_jar, "false", "--tmpfs-size", "1M").check(125)
    assert "cannot copy" in result.stderr and "fails either way" not in result.stderr


def test_a_file_too_large_to_copy_is_named(user_jar):
    os.truncate(user_jar.write(user_jar.home / "disk.img"), 1 << 30)
    assert "~/disk.img is too large" in why(user_jar, "[ -f ~/disk.img ]").check(1).stderr


# What a trial may not do


def test_no_value_and_no_output_is_printed(jar):
    jar.write(jar.home / ".apprc", "made-up-content")
    script = 'env; env >&2; cat ~/.apprc >&2 && [ "$API_TOKEN" ]'
    result = why(jar, script, env={"API_TOKEN": "made-up-value"}).check()
    assert lines(result) == ["env = API_TOKEN", "read = ~/.apprc"]
    assert "made-up-" not in result.stdout + result.stderr
    assert "warning: API_TOKEN looks like a secret" in result.stderr
    assert "your variables and files" in result.stderr.splitlines()[0]


@pytest.mark.parametrize("url, warns", [("db://a:made-up@db.test/", True), ("db://a/@", False)])
def test_an_address_with_a_password_looks_like_a_secret(user_jar, url, warns):
    result = why(user_jar, '[ "$DB" ]', env={"DB": url}).check()
    assert lines(result) == ["env = DB"] and "made-up@" not in result.stderr
    assert ("DB looks like a secret" in result.stderr) == warns


def test_no_store_of_credentials_is_tried(jar):
    stores = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml",
              ".cargo/credentials.toml", ".local/share/keyrings/login", "moved/kube", "mine/x",
              ".pg_service.conf"]
    for store in stores:
        jar.write(jar.home / store, "made-up-secret")
    jar.symlink(jar.home / "key", ".ssh/id_ed25519")
    jar.symlink(jar.home / "links/aws", "../.aws")
    jar.symlink(jar.home / ".pgpass", jar.write(jar.home / "dotfiles/pgpass", "made-up-secret"))
    env = {"KUBECONFIG": jar.home / "moved/kube", "NAMED": jar.home / ".ssh"}
    script = "grep -Rqs made-up-secret ~"
    jar.outside.sh(script).check()
    assert "fails either way" in why(jar, script, "--hide", "~/mine", env=env).check(1).stderr

    jar.write(jar.home / ".cargo/config.toml", "made-up-secret")
    result = why(jar, script, "--hide", "~/mine", env=env).check()
    assert lines(result) == ["read = ~/.cargo/config.toml"]


@pytest.mark.parametrize("name, value", [
    ("AWS_SHARED_CREDENTIALS_FILE", "~/moved"),
    ("KUBECONFIG", ":{relative}"),
    ("npm_config_userconfig", "{absolute}"),
])
def test_a_moved_store_is_known_however_it_is_spelled(jar, name, value):
    store = jar.write(jar.home / "moved", "made up")
    value = value.format(absolute=store, relative=os.path.relpath(store, jar.workspace))
    assert "fails either way" in why(jar, "cat ~/moved", env={name: value}).check(1).stderr
    assert lines(why(jar, "cat ~/moved", env={name: ""}).check()) == ["read = ~/moved"]


def test_no_socket_of_the_host_is_reached(jar):
    paths = [jar.home / "socket", *(jar.mkdir(jar.home / name) / "socket" for name in "ab")]
    paths.append(jar.write(jar.home / "large/ballast", bytes(3 << 20)).with_name("socket"))
    servers = [jar.lab.unix(path) for path in paths]
    jar.write("connect.py", f"""
        import socket
        paths = {list(map(str, paths))}
        raise SystemExit(all([socket.socket(socket.AF_UNIX).connect_ex(p) for p in paths]))
    """)
    why(jar, "python3 -S connect.py", "--write", paths[0], "--write", paths[1].parent).check(1)
    assert not any(server.connections for server in servers)
    jar.outside.sh("python3 -S connect.py").check()
    wait_until(lambda: all(server.connections for server in servers))


def test_the_doors_stay_shut(jar):
    server = jar.lab.http()
    doors = "--allow", f"{HOST}:{server.port}", "--forward", f"8000:{HOST}:{server.port}"
    script = f"curl -sf {server.url} || curl -sf localhost:8000"
    answer = why(jar, script, *doors).check(1).stderr
    assert "no trial had the doors" in answer and "only the trials lack it" in answer
    assert not server.connections
    jar.sh(script, *doors).check()


@pytest.mark.parametrize("options", [
    ("--write", "out", "--write", "new/deep", "--keep", "report", "--fail-on", "dirty"),
    ("--write", ".", "--fail-on", "dirty"),
])
def test_every_write_is_thrown_away(jar, options):
    jar.write("out/old")
    jar.write(jar.home / "notes/old")
    script = """set -e; mkdir -p new/deep ~/notes; touch report out/f new/deep/f ~/notes/f
                rm -f out/old ~/notes/old; echo x >&9; [ "$MODE" ]"""
    log = jar.write(jar.elsewhere / "log")
    how = dict(env={"MODE": "1"}, prefix=["sh", "-c", 'exec "$@" 9>>"$0"', log])
    options += ("--keep-fd", "9")

    def state():
        return sorted(jar.home.parent.rglob("*")), log.read_text()

    before = state()
    assert lines(why(jar, script, *options, **how).check()) == ["env = MODE"]
    assert state() == before
    jar.sh(script, *options, "--env", "MODE", **how).check()
    assert (jar.workspace / "report").exists() and log.read_text() == "x\n"


def test_a_change_that_is_not_kept_fails_a_trial_as_it_does_a_run(user_jar):
    options = ("--keep", "report", "--fail-on", "dirty")
    assert "already passes" in why(user_jar, "touch report", *options).check().stderr
    user_jar.write("report")
    user_jar.sh("rm report", *options).check()
    assert "already passes" in why(user_jar, "rm report", *options).check().stderr
    result = why(user_jar, "touch report other", *options).check(1)
    assert "in the normal jar (dirty), and in the most open one (dirty)" in result.stderr


@pytest.mark.namespaces_only("it takes a mount in a folder that the host lacks")
def test_a_missing_folder_to_write_is_not_made_in_a_read_only_workspace(jar):
    result = why(jar, "touch out/f && ! touch f", "--read", ".", "--write", "out").check()
    assert "already passes" in result.stderr and not any(jar.workspace.iterdir())


@pytest.mark.parametrize("path", [".", "out"])
def test_a_trial_renames_an_old_folder_in_a_write_path(jar, path):
    kept = jar.write("out/old/file")
    script = """python3 -Sc 'import os; os.rename("out/old", "out/new")'"""
    assert "already passes" in why(jar, script, "--write", path).check().stderr
    assert kept.exists()


# The course of a search


def test_a_crowded_folder_needs_more_descriptors_than_the_usual_limit(jar):
    for number in range(150):
        jar.write(jar.home / f"many/{number:03}")
    result = why(jar, "cat ~/many/148", prefix=["prlimit", "--nofile=128:4096"]).check()
    assert lines(result) == ["read = ~/many/148"]


def test_one_cause_among_200_variables_and_100000_files(user_jar, lab):
    lab.mount("tmpfs", user_jar.home, "tmpfs")
    for folder in itertools.product(range(10), repeat=3):
        path = user_jar.mkdir(user_jar.home.joinpath(*map(str, folder)))
        for number in range(100):
            os.mknod(f"{path}/{number}", 0o644)
    result = why(user_jar, "[ -f ~/7/9/4/98 ]", env=NOISE).check()
    assert lines(result) == ["read = ~/7/9/4/98"] and runs(result) <= 40


def test_trials_run_side_by_side(user_jar):
    together = threading.Barrier(3, timeout=30)
    script = umpire(user_jar, lambda mode: together.wait() >= 0)
    assert "already passes" in why(user_jar, *script, "--jobs", 3).check().stderr


def test_the_cap_gives_the_best_so_far(jar):
    script = '[ "$NOISE_007" ]'
    result = why(jar, script, "--max-trials", 9, env=NOISE).check(1)
    assert "gave up after 9 runs" in result.stderr and "--max-trials" in result.stderr
    assert "env = NOISE_007" in lines(result)
    jar.sh(script, *flags(result), env=NOISE).check()


def test_ctrl_c_gives_the_best_so_far_and_ends_the_trials(jar):
    script = '[ "$A" ] || exit 1; [ "$Z" ] || exec python3 -S wait.py'
    path = jar.mkdir(jar.elsewhere / "waiting") / "socket"
    gone = []
    server = jar.lab.unix(path, lambda connection: gone.append(connection.recv(1)))
    jar.write("wait.py", f"""
        import socket
        s = socket.socket(socket.AF_UNIX)
        s.connect({str(path)!r})
        s.recv(1)
    """)
    terminal = jar.terminal("why", "--read", path.parent, "--", "sh", "-c", script,
                            env={"A": "1", "Z": "1", "TERM": "xterm"})
    terminal.expect(r"belljar: 4 runs done in \d+s; trying \d+ settings")
    wait_until(lambda: server.connections)
    terminal.send("\x03")
    assert terminal.wait() == -signal.SIGINT
    assert "the best so far is" in terminal.output and "--env A " in terminal.output
    wait_until(lambda: gone)


@pytest.mark.parametrize("jobs", [1, 3])
def test_ctrl_z_stops_the_trials_and_fg_resumes_them(user_jar, jobs):
    resumed = threading.Event()
    asked = []

    def pass_once_resumed(mode):
        asked.append(mode)
        return resumed.wait(30)

    command, *options = umpire(user_jar, pass_once_resumed)
    terminal = user_jar.outside.terminal("bash", "--norc", "-i")
    options += "--seal", user_jar.seal, "--jobs", jobs
    terminal.send(f"belljar why {shlex.join(map(str, options))} -- {command}\n")
    wait_until(lambda: len(asked) == jobs)
    pids = in_lab(user_jar.lab, "python")
    assert len(pids) == jobs
    terminal.send("\x1a")
    terminal.expect("Stopped")
    wait_until(lambda: all(state(pid) == "T" for pid in pids))
    resumed.set()
    terminal.send("fg; exit\n")
    terminal.expect("already passes")
    assert terminal.wait() == 0


def test_the_time_in_which_ctrl_z_stops_a_trial_is_not_the_commands(user_jar):
    run = user_jar.start("why", "--jobs", "1", "--timeout", "2s", "--", "sleep", "0.5",
                         start_new_session=False, before=os.setpgrp)
    [command] = wait_until(lambda: in_lab(user_jar.lab, "sleep"))
    run.send_signal(signal.SIGTSTP)
    wait_until(lambda: state(command) == state(run.pid) == "T")
    time.sleep(2.2)
    run.send_signal(signal.SIGCONT)
    assert "already passes" in run.finish().check().stderr


def test_there_is_no_progress_line_without_a_terminal(user_jar):
    assert "runs done" not in why(user_jar, "true", env={"TERM": "xterm"}).check().stderr


@pytest.mark.parametrize("args, message", [
    ((), "takes one command"),
    (("pytest", "tests"), "belljar why -- pytest"),
    (("pytest",), "belljar why -- pytest"),
    (("--jobs", "0", "--", "true"), "--jobs 0"),
    (("--max-trials", "many", "--", "true"), "--max-trials many"),
    (("--read", "/no/such", "--", "true"), "cannot show /no/such"),
])
def test_a_mistake_is_refused_before_any_trial(user_jar, args, message):
    result = user_jar.run("why", *args).check(125)
    assert message in result.stderr and "trials will" not in result.stderr
