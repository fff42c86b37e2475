"""`cache`: a folder that lasts from run to run, and that only jars see."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import processes, wait_until
from harness.container import Container
from harness.trees import commit_all, snapshot

pytestmark = pytest.mark.both_seals

CONTAINER_ROOT = ["setpriv", "--bounding-set", "-sys_admin"]
PLACES = ["target", "a/b/build", "~/.cache/tool", "~/.cache", "~/.config", "it's $odd:x"]


def count(jar, place="target", *options, **how):
    """Adds a line to a file in the cache, and returns how many it has."""
    folder = place.replace("~", "$HOME") if "~" in place else "$0"
    script = f'echo run >>"{folder}/runs"; grep -c run "{folder}/runs"'
    result = jar.run("--cache", place, *options, "--", "sh", "-c", script, place, **how)
    assert result.check().stderr == ""
    return int(result.out)


def caches(jar, *options, **how):
    return json.loads(jar.run("explain", "--json", *options, **how).out)["caches"]


def stored(jar, *options):
    [cache] = caches(jar, *options or ("--cache", "target"))
    return Path(cache["stored_in"])


@pytest.mark.parametrize("place", PLACES)
def test_it_lasts_and_the_host_gets_no_such_folder(jar, place):
    assert [count(jar, place), count(jar, place)] == [1, 2]
    assert os.listdir(jar.workspace) == []
    assert os.listdir(jar.home) == [".cache"] and os.listdir(jar.home / ".cache") == ["belljar"]


@pytest.mark.parametrize("options", [[], ["--workspace-mode", "copy"], ["--write", "."]])
def test_the_hosts_folder_is_neither_seen_nor_changed(jar, options):
    jar.write("target/runs", "run\n" * 5)
    jar.write("target/.env", "TOKEN=made-up")
    before = snapshot(jar.workspace)
    assert jar.sh("ls -A target/", "--cache", "target", *options).out == ""
    assert [count(jar, "target", *options), count(jar, "target", *options)] == [1, 2]
    real = jar.workspace / "target"
    by_real_path = f"! cat {real}/.env && ! ls -A {real}/ | grep env"
    jar.sh(by_real_path, "--cache", "target", *options).check()
    assert snapshot(jar.workspace) == before


def test_a_write_of_the_workspace_is_left_no_empty_folder(jar):
    assert count(jar, "a/b/build", "--write", ".") == 1
    assert os.listdir(jar.workspace) == []


def test_a_read_only_workspace_gets_its_cache_or_a_refusal(jar):
    if jar.has_mounts:
        assert [count(jar, "target", "--read", ".") for _ in range(2)] == [1, 2]
        jar.sh("touch f", "--cache", "target", "--read", ".").check(1)
    else:
        result = jar.sh("true", "--cache", "target", "--read", ".").check(125)
        assert "cannot honour cache" in result.stderr
    assert os.listdir(jar.workspace) == []


def test_without_the_setting_a_jar_is_fresh_and_stores_nothing(jar):
    jar.sh("mkdir -p target ~/.cache/x").check()
    assert os.listdir(jar.home) == []
    count(jar)
    jar.sh(f"test ! -e target && ! cat {stored(jar)}/runs").check()


def test_each_workspace_and_each_path_has_its_own(jar):
    other = jar.mkdir(jar.elsewhere / "work")
    assert [count(jar), count(jar, cwd=other), count(jar, "a/target"), count(jar)] == [1, 1, 1, 2]
    theirs = caches(jar, "--cache", "target", cwd=other)[0]["stored_in"]
    jar.outside.sh(f"cat {theirs}/runs").check()
    jar.sh(f"cat {theirs}/runs", "--cache", "target").check(1)


def test_a_subfolder_names_the_same_cache(jar):
    jar.write("belljar.ini", "[sandbox]\ncache = sub/target\n")
    jar.write("sub/file")
    jar.sh("echo run > sub/target/runs").check()
    assert count(jar, "target", cwd="sub") == 2


def test_it_takes_no_memory_and_its_programs_run(jar):
    options = ["--tmpfs-size", "2M"] if jar.has_mounts else []
    jar.sh("head -c 8M /dev/zero >target/big && cp /bin/true target/ && chmod 755 target/true",
           "--cache", "target", "--fail-on", "dirty", *options).check()
    jar.run("--cache", "target", *options, "--", "target/true").check()
    assert (stored(jar) / "big").stat().st_size == 8 << 20


def test_the_hosts_program_does_not_show_through(jar):
    jar.write("target/bin/tool", "#!/bin/sh\necho host\n", 0o755)
    jar.sh(r"mkdir target/bin; printf '#!/bin/sh\necho jar\n' >target/bin/tool; "
           "chmod +x target/bin/tool", "--cache", "target").check()
    assert jar.run("--cache", "target", "--", "target/bin/tool").out == "jar"


def test_files_move_in_and_out_and_sockets_work(jar):
    jar.python("""
        import os, socket
        open("made", "w").close()
        os.rename("made", "target/made")
        os.rename("target/made", "back")
        os.chdir("target")
        server = socket.socket(socket.AF_UNIX)
        server.bind("daemon")
        server.listen()
        socket.socket(socket.AF_UNIX).connect("daemon")
    """, "--cache", "target").check()


def test_a_link_to_another_disk_is_followed_but_shows_nothing(jar):
    jar.symlink("target", jar.write(jar.elsewhere / "fast/runs", "run\n").parent)
    assert [count(jar), count(jar)] == [1, 2]
    assert (jar.elsewhere / "fast/runs").read_text() == "run\n"


def test_toolchains_in_a_cache_are_still_shown_and_still_thrown_away(jar):
    jar.write(jar.elsewhere / "bin/uv", "#!/bin/sh\n", 0o755)
    jar.write(jar.home / ".cache/uv/wheel", "host")
    env = {"PATH": f"{jar.elsewhere}/bin:{jar.env['PATH']}"}
    for runs in "12":
        script = "cd ~/.cache; cat uv/wheel; mkdir uv/new; echo >>runs; wc -l <runs"
        assert jar.sh(f"set -e; {script}", "--cache", "~/.cache", env=env).out == "host" + runs
    assert os.listdir(jar.home / ".cache/uv") == ["wheel"]


def test_a_write_in_a_cache_reaches_the_host(jar):
    for number in "12":
        jar.sh(f"echo {number} >target/reports/r", "--cache", "target",
               "--write", "target/reports").check()
        assert (jar.workspace / "target/reports/r").read_text().strip() == number


def test_a_container_needs_no_capability_for_mounts(root_jar):
    if root_jar.has_mounts:
        how = {"prefix": CONTAINER_ROOT}
    else:
        Container(root_jar)
        how = {}
    assert [count(root_jar, **how), count(root_jar, **how)] == [1, 2]


@pytest.mark.filter_only
def test_root_stays_root_only_if_nobody_could_not_reach_the_store(root_jar):
    assert root_jar.sh("id -u", "--cache", "target").out == "65534"
    root_jar.home.chmod(0o700)
    result = root_jar.sh("touch target/f && id -u", "--cache", "target", record=True)
    assert result.out == "0"
    assert any(".cache/belljar" in line for line in result.record["fallbacks"])


def test_other_users_cannot_read_it(jar):
    count(jar)
    tree = stored(jar)
    assert not tree.stat().st_mode & 0o077 and tree.stat().st_uid != 0


@pytest.mark.filter_only
def test_both_seals_share_one_unless_it_knows_the_workspaces_path(jar):
    assert [count(jar), count(jar, "target", "--seal", "namespaces"), count(jar)] == [1, 2, 3]
    jar.write("Cargo.toml")
    assert [count(jar), count(jar), count(jar, "target", "--seal", "namespaces")] == [1, 2, 4]


def test_stages_share_it_whatever_else_they_write(jar):
    jar.write("Cargo.toml")
    assert [count(jar), count(jar, "target", "--write", "reports")] == [1, 2]


def test_git_takes_it_for_the_folder_that_it_ignores(jar):
    jar.write(".gitignore", "target/")
    commit_all(jar)
    assert jar.sh("touch target/f; git status --short", "--cache", "target").out == ""


def test_a_ci_job_can_save_it_and_restore_it_as_its_own(jar):
    jar.env["XDG_CACHE_HOME"] = str(jar.elsewhere / "saved")
    jar.sh("mkdir -m 700 target/deep; echo run >target/deep/runs", "--cache", "target").check()
    jar.outside.sh(f"cd {jar.elsewhere}; cp -r saved new && rm -r saved && mv new saved").check()
    assert jar.sh("echo run >>target/deep/runs; wc -l <target/deep/runs",
                  "--cache", "target").out == "2"
    assert os.listdir(jar.home) == []


@pytest.mark.parametrize("options", [[], ["--workspace-mode", "copy"]])
def test_a_store_in_the_checkout_is_not_part_of_the_workspace(jar, options):
    jar.write("file")
    commit_all(jar)
    jar.env["XDG_CACHE_HOME"] = str(jar.workspace / ".cache")
    assert [count(jar, "target", *options) for _ in range(2)] == [1, 2]
    assert jar.sh("ls -A .cache/belljar", *options).out == ""
    assert jar.outside.sh("git status --short").out == ""


def test_parallel_stages_share_it(jar):
    stages = "".join(f"""
        [stage {name}]
        run = touch target/{name}; until test -e target/a -a -e target/b -a -e target/c; do
            sleep 0.01; done""" for name in "abc")
    jar.write("belljar.ini", "[sandbox]\ncache = target ~/.config\n" + stages)
    jar.run("stage", "--all", "--jobs", "3").check()
    assert jar.sh("ls target/").out.split() == list("abc")


@pytest.mark.parametrize("victim", ["belljar", "command"])
def test_what_a_killed_run_has_touched_is_dropped(jar, victim):
    jar.sh("cd target; mkdir old; echo 1 >old/whole; echo 1 >old/half", "--cache", "target").check()
    time.sleep(0.02)  # the clock of files ticks slowly
    script = "cd target; echo >old/half; mkdir lock; echo >new; echo up; read x; kill -9 $$"
    run = jar.start("--cache", "target", "--", "sh", "-c", script, stdin=-1)
    assert run.readline() == "up"
    if victim == "belljar":
        os.killpg(run.pid, signal.SIGKILL)
    run.finish("\n")
    wait_until(lambda: not processes.in_lab(jar.lab))
    for _ in range(2):
        assert jar.sh("cd target; find . -mindepth 1", "--cache", "target").out.split() == [
            "./old", "./old/whole"]


def test_a_kill_counts_behind_the_shell_of_a_stage_too(jar):
    jar.write("belljar.ini", "[stage a]\nrun = touch t/half; sh -c 'kill -9 $$'\nrun = true")
    jar.run("stage", "a", "--cache", "t").check(137)
    assert jar.sh("ls -A t/", "--cache", "t").out == ""


def test_a_cache_that_cannot_be_mended_starts_empty(jar):
    jar.sh("mkdir -p target/$(seq -s/ 300); kill -9 $$", "--cache", "target").check(137)
    assert jar.sh("ls -A target/", "--cache", "target").out == ""


@pytest.mark.parametrize("ending, options", [("exit 1", []), ("sleep 9", ["--timeout", "1"])])
def test_a_run_that_fails_or_is_asked_to_end_keeps_its_work(jar, ending, options):
    assert jar.sh(f"echo run >target/runs; {ending}", "--cache", "target", *options).returncode
    assert count(jar) == 2


def test_a_run_does_not_take_a_live_one_for_killed(jar):
    run = jar.start("--cache", "target", "--", "sh", "-c", "echo run >target/runs; echo up; cat",
                    stdin=-1)
    assert run.readline() == "up"
    assert count(jar) == 2
    assert "running jar" in jar.run("clean").check(125).stderr
    run.finish("").check()
    assert count(jar) == 3


@pytest.mark.parametrize("script", ["chmod 0 .", "mkdir -p a/b; chmod 0 a/b; chmod 555 a ."])
def test_a_command_cannot_lock_the_next_run_out(jar, script):
    jar.sh(f"cd target; {script}", "--cache", "target").check()
    assert count(jar) == 1


def test_a_link_that_a_run_has_left_is_not_written_through(jar):
    victim = jar.mkdir(jar.elsewhere / "victim")
    jar.sh(f"rm -r ~/.config/git; ln -s {victim} ~/.config/git", "--cache", "~/.config").check()
    result = jar.sh("git config user.name", "--cache", "~/.config")
    assert result.returncode == 0 or "belljar clean" in result.check(125).stderr
    assert os.listdir(victim) == []


def test_a_trial_adds_nothing(jar):
    count(jar)
    script = 'echo $SECRET run >>target/runs; test -n "$SECRET"'
    jar.run("why", "--cache", "target", "--", "sh", "-c", script, env={"SECRET": "x"}).check()
    assert count(jar) == 2


def test_explain_gives_the_size_and_changes_nothing(jar):
    assert [cache["bytes"] for cache in caches(jar, "--cache", "target")] == [0]
    assert os.listdir(jar.home) == []
    jar.sh("head -c 3M /dev/zero >target/f; ln target/f target/g", "--cache", "target").check()
    [cache] = caches(jar, "--cache", "target")
    assert cache["path"] == str(jar.workspace / "target") and cache["bytes"] >> 20 == 3
    assert f"3.0 MB     {cache['path']}" in jar.run("explain", "--cache", "target").out


def test_clean_deletes_this_workspaces_caches_and_nothing_else(jar):
    other = jar.mkdir(jar.elsewhere / "work")
    bystander = jar.write(jar.home / ".cache/other/file", "safe").parent
    jar.write("target/file", "safe")
    count(jar, cwd=other)
    count(jar, "~/.cache/tool")
    jar.sh(f"cd target; ln -s {bystander} link; mkdir -p a/b; touch a/b/c; chmod 0 a/b a",
           "--cache", "target").check()
    before = snapshot(jar.workspace), snapshot(bystander)
    assert "deleted 2 caches" in jar.run("clean").check().stderr
    assert (snapshot(jar.workspace), snapshot(bystander)) == before
    assert not stored(jar).parents[1].exists()
    assert "no caches" in jar.run("clean").check().stderr
    assert [count(jar), count(jar, cwd=other)] == [1, 2]


def test_clean_reaches_a_stages_own_workspace(jar):
    jar.write("belljar.ini", "[stage a]\nworkspace = a\ncache = a/target\nrun = touch target/f")
    jar.mkdir("a")
    jar.run("stage", "a").check()
    assert "deleted 1 cache," in jar.run("clean").check().stderr


@pytest.mark.namespaces_only("it is refused before there is a seal")
@pytest.mark.parametrize("options, message", [
    (["."], "the whole workspace"), ([".."], "the whole workspace"), (["~"], "the whole home"),
    (["/var/cache/x"], "neither in the workspace nor in the home"),
    (["../elsewhere"], "neither in the workspace"), (["usr"], "neither in the workspace"),
    (["file"], "that is a file"), (["*/target"], "no wildcard"), (["a,b"], "a comma"),
    (["target ~/.cache/x"], "several paths in one"),
    (["target", "--write", "target"], "cache and write both name target"),
    (["target", "--keep", "target/junit.xml"], "with write, in place of keep"),
    ([".wireit"], "must not stand in for a test"), ([".moon/cache/x"], "must not stand in"),
])
def test_a_bad_path_is_refused(user_jar, options, message):
    user_jar.write("file")
    user_jar.symlink("usr", "/usr/bin")
    assert message in user_jar.sh("true", "--cache", *options).check(125).stderr
    assert os.listdir(user_jar.home) == []


def test_a_store_that_cannot_be_used_is_named_with_its_remedy(jar):
    env = {"XDG_CACHE_HOME": jar.write(jar.elsewhere / "file")}
    assert "set XDG_CACHE_HOME" in jar.sh("true", "--cache", "t", env=env).check(125).stderr


def test_root_leaves_a_users_home_to_that_user(root_jar, user_jar):
    how = {"env": {"HOME": user_jar.home}, "cwd": user_jar.workspace}
    assert [count(jar, **how) for jar in (root_jar, user_jar) * 2] == [1, 1, 2, 2]
    user_jar.outside.sh("mkdir ~/.cache/pip").check()


def test_root_does_not_work_in_another_users_store(root_jar):
    store = root_jar.mkdir(root_jar.home / ".cache/belljar")
    shutil.chown(store, 4242)
    assert "belongs to uid 4242" in root_jar.sh("true", "--cache", "t").check(125).stderr
    assert os.listdir(store) == []
