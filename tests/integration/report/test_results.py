"""Results must be neither lost nor blamed on the command by mistake."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.both_seals


def test_keep_does_not_undo_an_edit_with_a_file_that_was_only_opened(jar):
    source = jar.write("a.txt", "old")
    os.utime(source, (1e9, 1e9))
    process = jar.start("--keep", "*.txt", "--fail-on", "dirty", "--", "sh", "-c",
                        ": >> a.txt; sleep 0.1; echo up; read line", stdin=subprocess.PIPE)
    assert process.readline() == "up"
    source.write_text("edited")
    process.finish("\n").check()
    assert source.read_text() == "edited"


def test_clearing_a_kept_folder_is_no_dirt(jar):
    jar.write("out/old")
    script = "rm -r out; mkdir out; touch out/new"
    jar.sh(script, "--fail-on", "dirty").check(87)
    assert jar.sh(script, "--fail-on", "dirty", "--keep", "out", record=True).check().record[
        "kept"] == ["out/new"]


def test_kept_files_obey_the_callers_umask(jar):
    jar.sh("touch f", "--keep", "f", before=lambda: os.umask(0o077)).check()
    assert (jar.workspace / "f").stat().st_mode & 0o777 == 0o600


def test_an_options_value_in_a_line_of_shell_gets_the_hint(jar):
    assert "--keep out.xml" in jar.sh("touch --no-create x; true --xml out.xml >out.xml").stderr


def test_a_slow_helper_is_no_leak(jar):
    jar.sh("sleep 0.2 &", "--fail-on", "leak").check()


def test_all_output_reaches_a_named_pipe_that_fills_up(jar):
    fifo = jar.elsewhere / "fifo"
    os.mkfifo(fifo, 0o600)
    jar.own(fifo)
    line = f"{jar.belljar} -- sh -c 'head -c 999999 /dev/zero; echo > /dev/stdout' > {fifo} &"
    assert jar.outside.sh(f"{line} {{ sleep 0.2; wc -c; }} < {fifo}").out == "1000000"


def test_the_record_of_a_mistyped_option_holds_the_command(jar):
    record = jar.run("--timout", "1", "--", "true", record=True).check(125).record
    assert (record["verdict"], record["command"]) == ("error", ["true"])


def test_a_script_without_a_first_line_takes_many_arguments(jar):
    jar.write("count", "echo $#\n", 0o755)
    assert jar.run("--", "./count", *["a"] * 50_000).out == "50000"
