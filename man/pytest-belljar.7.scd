pytest-belljar(7)

# NAME

pytest-belljar - fail the pytest test that tried to use the network

# SYNOPSIS

*belljar* [_OPTION_...] *-- pytest* [_ARG_...]++
*pytest --belljar* [_ARG_...]

# DESCRIPTION

Install the plugin and run *belljar -- pytest*. Each blocked network attempt then fails
the test that made it, in the terminal and in JUnit XML, with the host and the program.
That includes swallowed errors, C extensions and child processes. Files that pytest
writes are thrown away unless you name them, as in *--keep junit.xml*, or *--keep .pytest_cache*
for *--lf*.

Outside a jar the plugin does nothing unless asked. Inside, it keeps no socket,
descriptor or thread that a test could count.

*meson install* and the Debian package install it for the system's Python. For a
virtualenv, run this in belljar's source:

```
pip install ./src/pytest
```

Offline, add *--no-index --no-build-isolation*. The virtualenv then needs setuptools
70.1, or setuptools 61 and wheel.

The plugin needs Python 3.8, pytest 7 and the same release of *belljar*(1). An older
pytest runs as if it had no plugin, and refuses to start a jar.

# OPTIONS

Each option but *--no-belljar* starts a jar, unless pytest is already in one.

*--belljar*
	Run in a jar; see *STARTING THE JAR FROM PYTEST*. In pytest's configuration,
	write *belljar = true*.

*--no-belljar*
	Start no jar. Inside one, fail no tests; belljar still reports the attempts.

*--belljar-args*=_OPTIONS_
	Pass options to belljar, split as by a shell. You may repeat this.

*--belljar-baseline*=_FILE_
	Excuse the attempts listed in _FILE_. In pytest's configuration,
	*belljar_baseline* takes a path relative to that file, and starts no jar.

*--belljar-write-baseline*=_FILE_
	Write the attempts to _FILE_ instead of failing the tests.

*--belljar-prune-baseline*
	Remove the baseline's entries that are no longer needed, and add none.

The plugin runs the belljar that *PYTEST_BELLJAR_BINARY* names. Otherwise it looks on
*PATH*, beside the interpreter, and for the belljar that made the current jar.

# WHICH TEST FAILS

An attempt fails the test's set-up, call or teardown, even under a skip or an xfail. If
a fixture of wider scope made it, or a process or thread that the fixture started, the
report names the fixture. The test that was setting it up or tearing it down fails, if
it uses that fixture. What hooks attempt between two tests counts for the second, and
what a nested pytest attempts counts for the test that started it.

With pytest-rerunfailures or flaky, every later try fails too. If a plugin still turns
the failure into a pass, the attempt gets an error of its own. So does any attempt that
belongs to no test, and the tests still run:

[[ *Error*
:< *The attempt was made*
|  import of _FILE_
:  while that file was imported and collected
|  imports before the jar
:  by an import that also ran outside the jar
|  start-up
:  by the first _conftest.py_ files or plugin hooks
|  collection
:  elsewhere during collection
|  fixture _NAME_
:  in a teardown after a test that does not use it
|  no test
:  after the tests, or by another process in the jar
|  untraced attempt
:  by one of the candidates that it lists

An attempt is _untraced_ if it came from a process or thread that something earlier left
running, or cannot be tied to one pytest-xdist worker. An idle pool thread counts as the
current test's. So does any thread that bypasses Python's socket module.

Attempts after pytest's summary has begun appear only in belljar's report. No test fails
under *attempts warn*, or for a host that *ignore* names.

# WHICH LINE

The failure shows the project's code that made the attempt, or that started the process
which made it. Frames of Python and of installed packages are left out.

```
non-loopback network attempt: dns api.test by pytest (pid 2)

tests/test_shop.py:12: in test_price
    assert price("tea") == 3
shop/rates.py:8: in price
    return requests.get(RATES).json()[item]
```

*--pdb* stops in the last of those frames. The test has ended by then, so variables have
their final values.

The plugin sees the calls through an audit hook, which slows code that calls *id*() very
often, such as *copy.deepcopy*(). It has no line for what C code does by itself, as
psycopg2 does, nor for a thread or task that runs none of the project's code. A look-up
that asyncio hands to a thread does have one.

# NEW SKIPS

A test that skips without a variable would pass in the jar in silence. So if tests are
skipped, and the suite has asked for a variable that you have and the jar withheld,
belljar says so:

```
belljar: 3 tests were skipped, and the suite asked for DATABASE_URL, which the jar withheld
belljar: if that is why, pass --env DATABASE_URL; `belljar compare` lists the new skips
```

The suite has asked if its own code looks the variable up in *os.environ*, hands the name
to a library that does, or gives it as the reason for a skip. Neither the names nor the
values of your variables enter the jar, and the exit status does not change. If the tests
should do without it, set it to nothing with *env = DATABASE_URL=*.

# EXCUSING A TEST

```
@pytest.mark.belljar_ignore("api.test", "*.cdn.test:443", reason="...")
def test_offline_fallback(): ...
```

Matching attempts of this test, and of the fixtures that it sets up, are still blocked
and recorded, but fail nothing. Patterns are as for *ignore* in *belljar*(1), or "\*"
for every host. You can also mark a class or a module. *waivers no* turns off both the
marker and the baseline.

# THE BASELINE

A _baseline_ lists today's _offenders_, the tests, fixtures and imports that make
attempts, so that only new ones fail. A listed test still fails for a new host.
*belljar-recipes*(7) shows the commands.

```
{"format": 1, "root": ".", "offenders": {
  "import of tests/test_geo.py": ["geo.test"],
  "tests/test_api.py::test_fetch": ["192.0.2.7", "api.test"]
}}
```

You may change a host to any *ignore* pattern. If a merge repeats a key, both lists
count. An untraced attempt is listed under each candidate. The file is UTF-8 or UTF-16,
and at most 64 MB.

Paths start from _root_, which is relative to the file, so the baseline works wherever
pytest starts. belljar's report and record then use these paths too. Correct _root_ if
you move the file. Without _root_, the plugin picks the folder that has most of the
listed files. In a tie it prefers pytest's rootdir, and will not change the file until
you add _root_.

A run that passes gives only the number of known attempts and their first hosts. The
summary points out five entries that are no longer needed, or all with *-v*. Pruning or
rewriting the baseline removes them by these rules:

- A test or import is removed if it passed without the attempt, or is gone from a folder
  that the run covered. Tests that failed, were skipped or did not run stay.
- A fixture is removed only by a run of the whole file or folder that defines it. An
  entry without a path, such as start-up, needs a run of all of _root_.
- A wildcard or range stays while its test makes any attempt.
- If there are more attempts than *belljar-control*(7) can list, nothing is removed, and
  no incomplete baseline is written.

# STARTING THE JAR FROM PYTEST

*pytest --belljar* replaces itself with belljar running the same command line, before
any _conftest.py_ or test runs. The terminal, Ctrl-C, *--pdb* and *coverage run -m
pytest* work as usual. The exit status is belljar's, or 4 or 125 if no jar could start.

This form has a gap that *belljar -- pytest* does not. Plugins named with *-p*, and
perhaps some installed ones, are first imported outside the jar, where nothing blocks
them. If one makes an attempt when it is imported again inside, the reports say that it
also ran outside.

In return, the plugin adds these settings to those of _belljar.ini_, without showing
them in the process list:

- It shows the folders on _sys.path_, editable installs, the named tests, files of
  arguments (*@*_FILE_) and pytest's configuration, but never all of the home or _/tmp_.
- It passes on a fixed list of variables for Python, pytest and coverage, such as
  *PYTHONPATH*, *PYTEST_ADDOPTS* and *COVERAGE_FILE*.
- It keeps pytest's cache (for *--lf*), the baseline, coverage's data, the files of
  *--junitxml*, *--log-file* and *--debug*, and the reports of pytest-cov, pytest-html,
  pytest-reportlog and pytest-json-report. *--cov-report=annotate* without a folder
  still needs *keep*, and coverage data outside the workspace needs *write*.

If belljar's usual workspace would leave the project out, the plugin chooses it from
pytest's root folder, and relative paths in *--belljar-args* start there.

*pytest.main()* runs the jar as a child process and returns its status. It refuses
plugin objects, which cannot follow it there.

# STARTING JARS FROM A TEST

The *belljar* fixture runs a command in a jar of its own:

```
def test_works_offline(belljar):
    result = belljar.run(["mytool", "build"], env={"MODE": "ci"})
    assert (result.returncode, result.attempts) == (0, [])

def test_server(belljar):
    with belljar.start(["myserver"], publish="0:8000") as server:
        urlopen(f"http://127.0.0.1:{server.port}/")
```

It works inside or outside a jar, and from any thread. Attempts go into the result and
fail no test. If no jar can start, it raises *BelljarError*. The classes are in the
module *pytest_belljar*.

In a container that refuses namespaces, pass _seal_="auto". Inside a jar under the filter
seal that is not needed, but services there share their ports.

Every setting of *belljar*(1) is a keyword that takes a value or a list, with \_ in
place of -, as in _workspace_mode_. These keywords are special:

_env_
	A mapping adds variables, and a list of names passes them on. The values do not
	show in the process list.

_timeout_
	Seconds, a timedelta, or text such as "10m".

_workspace_, _cwd_
	The workspace defaults to _tmp_path_, and _cwd_ to the workspace. Relative paths
	start from _cwd_. Changes are thrown away, as in any jar.

_config_
	The path of a _belljar.ini_, or True to search for one. By default none is read.

_shell_, _pass_fds_
	As in subprocess.

## belljar.run(argv, ...)

It takes _input_, _check_, _text_, _encoding_, _errors_, _stdin_, _stdout_, _stderr_ and
_capture_output_, and raises *TimeoutExpired* and *CalledProcessError*, as
*subprocess.run* does. By default the input is empty and the output is captured as UTF-8
text. It returns a *Result*, which is a *CompletedProcess* with these attributes:

_returncode_, _stdout_, _stderr_
	The status is belljar's, but -N after signal N. If belljar decided it, _stderr_
	ends with the report.

_attempts_, _changes_, _leaked_
	An attempt has _protocol_, _host_, _port_, _programs_, _pid_, _count_, _ignored_
	and _waived_. A change has _path_ and _kind_, and a leaked process _pid_ and
	_program_.

_verdict_, _record_
	The verdict, and all of *belljar-record*(5) as a dict.

## belljar.start(argv, ...)

It returns a *Service* once the command listens on every port in _publish_, or with
_wait_=False once the jar is up. If the command ends first, or _wait_timeout_ (30)
seconds pass, it raises *BelljarError* with the output. The service ends with its *with*
block, or else at the fixture's teardown.

_port_, _ports_
	The published port on 127.0.0.1, or a dict of them by port in the jar.

_running_, _stdout_, _stderr_
	Whether it is running, and its output so far.

*stop*(_grace_=5), *wait*(_timeout_=None), _result_
	Each gives the *Result*. *stop* sends SIGTERM, and SIGKILL _grace_ seconds
	later.

*wait_for_port*(_port_, _timeout_=30), *send_signal*(_number_)
	Wait for any TCP port in the jar, or signal the command.

## Wider scopes

The session fixture *belljar_factory*(_workspace_=None, ...) makes an object like
*belljar*. Its keywords apply to all of that object's jars, and the workspace defaults
to a new temporary folder.

```
@pytest.fixture(scope="module")
def redis(belljar_factory):
    with belljar_factory() as belljar:
        yield belljar.start(["redis-server"], publish="0:6379")
```

# SEE ALSO

*belljar*(1), *belljar-why*(1), *belljar-recipes*(7), *belljar-control*(7)
