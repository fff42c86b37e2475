"""--options-fd keeps options, and so the values of variables, out of the process list."""

import pytest

pytestmark = pytest.mark.sanitized


def run(jar, words, *args):
    jar.write("options", words)
    return jar.run(*args, prefix=["sh", "-c", 'exec "$@" 9<options', "-"])


def test_the_options_count_where_it_stands_and_the_descriptor_stays_outside(jar):
    script = 'echo "$A|$B|$C"; test ! -e /dev/fd/9'
    result = run(jar, b"--env=A=x y\nz\0--env\0B=hidden\0--env=C=hidden\0",
                 "--env=B=first", "--options-fd", "9", "--env=C=last", "--", "sh", "-c", script)
    assert result.out == "x y\nz|hidden|last"
    run(jar, b"", "--options-fd=9", "--", "true").check()


@pytest.mark.parametrize("words, number, message", [
    (b"--quiet\n", "9", "does not end in a NUL"), (b"--\0true\0", "9", "only other options"),
    (b"--options-fd=9\0", "9", "only other options"), (b"--env\0", "9", "needs a value"),
    (b"--timout=1\0", "9", "did you mean --timeout"), (b"", "8", "cannot read"),
    (b"", "0", "not a number from 3"), (b"--quiet\0" * 600_000, "9", "at most 4 MB"),
], ids=range(8))
def test_bad_input_is_refused(user_jar, words, number, message):
    assert message in run(user_jar, words, "--options-fd", number, "--", "true").check(125).stderr
