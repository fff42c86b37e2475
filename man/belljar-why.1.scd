belljar-why(1)

# NAME

belljar-why - find the tests that differ in the jar, what they need, and which called out

# SYNOPSIS

*belljar compare* [*--json*] [_OPTION_...] (_STAGE_ | *--* _COMMAND_ [_ARG_...])++
*belljar why* [_OPTION_...] (_STAGE_ | *--* _COMMAND_ [_ARG_...])++
*belljar* [*run* | *stage*] *--blame* ...

# DESCRIPTION

These three answer a question by running the command again. Each such run is a _trial_.

[[ *Question*
:< *Ask*
|  Is it still the same suite in the jar?
:  *belljar compare*
|  What does this test need?
:  *belljar why*
|  Which test called out?
:  *--blame*

All take the settings of *belljar*(1). A stage runs without the stages that it needs. A
trial has no terminal or input, and its output is not shown. If the command hangs when it
fails, pass *--timeout*. A terminal shows a line of progress, and a log gets one every 15
seconds.

# COMPARE

*compare* runs the suite outside the jar, *with your network, files and variables*, and
then inside, as *belljar run* would. It lists each test whose result differs, with the
command that explains it. New skips come first, because they can turn a run green.

```
$ belljar compare -- pytest
belljar: first it runs outside the jar, with your network, files and variables
belljar: now it runs inside the jar
tests/test_db.py::test_query: failed outside, skipped inside
    belljar why -- pytest tests/test_db.py::test_query
belljar: 1 difference in 214 tests, with 1 new skip
```

The list goes to standard output. With *--json* it is one object:

```
{"differences": [{"test": "...", "outside": "failed", "inside": "skipped"}]}
```

A result is *passed*, *failed*, *skipped* or *absent*. An expected failure of pytest's
counts as skipped. Of several tests with one name, the second ends in "(2)". A secret-looking variable's value in a name becomes $_NAME_. A file or a
package is listed by itself if it differs and none of its tests does. If only the exit
status differs, or the framework is unknown, the entry is the command or the stage.

The run outside gets the *timeout*, the *dir* and each *env* _NAME_=_VALUE_. What it
writes lasts, and the run inside sees it. Attempts are reported, but are no difference by
themselves. A flaky test may be listed too, and *why* then says so.

*compare* exits 0 if nothing differs, 1 if something does, and 124 if the run outside timed
out.

# WHY

*why* finds the settings that make a command pass. Give it one test, because it runs the
command a few dozen times.

```
$ belljar why -- pytest tests/test_app.py
belljar: passes with these two, and fails without either (22 runs):
belljar:   env = APP_MODE
belljar:   read = ~/.config/app/settings
belljar: add those to [sandbox] in belljar.ini, or pass: --env APP_MODE --read ~/.config/app/settings
```

With a known framework it also looks at each test's result. It then finds what makes a
skipped test run, and what makes a test fail or skip only outside.

*Trials show the command your variables and files*, so ask only about a command that you
would run outside the jar. *why* itself never runs it there. It never tries what *hide*
names, or well-known stores of credentials such as _~/.ssh_, _~/.aws_, _~/.netrc_,
keyrings, browser profiles and shell histories, but a secret in any other file is shown.
It prints no values and no output of a trial, and warns if a variable looks like a secret.

A trial has no network, and cannot reach sockets in the paths it tries. *allow*, *forward*
and *publish* are off, and all writes are thrown away.

## What it tries

- Your variables, except *TMPDIR*, *XDG_RUNTIME_DIR*, *CARGO_NET_OFFLINE*, the proxy
  variables, and those that *env* sets to a value. It also tries your time zone, and an
  empty *LANG* or *PYTHONHASHSEED* if yours is unset.
- The files in your home, and paths named by a variable, an argument or a link at the
  top of the workspace. It narrows a folder to one file, unless the folder is a package
  or several files are needed. It suggests *write* only if *read* is not enough.
- The files that belljar withholds, and *workspace-mode copy*.

If none of that helps, it traces the command's system calls, and tries more:

- Each path that the command asked for, and that the host has and the jar lacks, such as
  _../sibling/data_ or a folder in _/var_. It also tries the folder around it.
- These differences of the jar, which it undoes by changing the answers to those calls: the
  user id, the host name, the umask, the owner of root's files, EROFS, EINVAL from
  *chown*(2), and low ports. No setting does the same, so the test has to allow for them.

An answer has held three times, and failed at least twice without each setting. Otherwise
*why* says that the command already passes, always fails or is flaky; it can miss rare
flakiness. On Ctrl-C or at *--max-trials*, it prints its best answer so far, unconfirmed.

## What it only names

These would open the jar, so *why* offers the setting and does not try it:

- A port of loopback that refused the command while a server of the host's listens there.
- A Unix socket or a device of the host's, a store of credentials, or a file in _/run_.
- The hosts of blocked attempts.

It also names the differences that the command has met and no trial can undo: hard links
and renames between mounts, network interfaces, root's capabilities, set-uid programs and
io_uring. A program may ask for any of these things in passing, so they are likely causes
and no more.

*why* exits 0 if it has a confirmed answer or the command already passes, and 1 otherwise.
A command that skips all its tests, or runs none, does not count as passing.

## Limits

- A file, or another owner's folder, of over 128 MiB is not tried by itself. A folder of
  over 4096 entries is not narrowed. In a home of over 2048 entries, only dot files and
  folders are tried. These two counts shrink if *ulimit -Hn* is below 16384.
- Where no overlay is possible, as for root in a container, folders are copied into
  memory for each trial. Leave out a large one with *--hide*.
- If one of your own variables or files breaks the command, *why* tries only the
  variables alone and the files alone.
- The trace uses *ptrace*(2). It sees nothing where the host forbids that, and nothing of
  32-bit programs. A debugger or LeakSanitizer cannot run under it.
- It cannot give a trial root's rights, so it does not confirm that a test fails outside
  because of them.

# BLAME

After a run with attempts, *--blame* runs parts of the suite again to find the test behind
each. The name goes into the report, the record, JUnit and GitHub's annotation.

```
$ belljar --blame -- go test ./...
belljar: 1 non-loopback network attempt blocked (the command itself exited 0)
belljar:   dns  api.test  go > shop.test (pid 84)
belljar:        in example.test/shop TestPrice/euro
belljar:          to repeat it: belljar -- go test -run '^TestPrice$/^euro$' example.test/shop
```

A test is named only if it has made the attempt twice when run alone, and its file or
package has not made it without any test. Otherwise the report has one of these:

import of _FILE_, build or start-up of _PACKAGE_
	The attempt comes even if none of its tests runs.

a step of the command other than the tests
	Such as a _pretest_ script, or an earlier *run* of the stage.

set-up shared by all tests, set-up shared by tests of _FILE_
	Several files, or neighbouring tests, each make it alone but only once together. A
	hook such as *beforeAll* does that. Set-up that only distant tests share counts for
	the first of them.

one of _TEST_, _TEST_
	They make it only together, or the framework cannot run them apart.

no test is named
	The reason follows, such as that the attempt did not repeat. That includes one for a
	host whose name changes from run to run.

Each trial is a fresh jar without doors, whose writes are thrown away. It starts with what
the first run has built: its caches, Go's build cache, _\_\_pycache\_\__, Vite's cache, and
the build folders of Cargo, CMake and Meson. Those wait in a file without a name, in
*TMPDIR* or _/var/tmp_. If an attempt does not repeat with them, belljar tries again
without. Other steps of a script, such as a linter, run in every trial.

It runs the whole suite once more, and each offender a few times. The search ends after
200 trials, which is enough for about 40 offenders; *--max-trials*
changes that. Ctrl-C ends it too, and keeps what was found. The exit status is always that
of the first run. With *pytest-belljar*(7), tests have their names without any trial.

# FRAMEWORKS

[[ *Framework*
:< *A test's name*
|  pytest
:  _FILE_::_TEST_, from the current folder
|  go test
:  _PACKAGE_ _TEST_/_SUBTEST_
|  cargo test, cargo nextest run
:  _PACKAGE_[::_TARGET_] _TEST_
|  node --test, Jest, Vitest, Mocha
:  _FILE_ > _SUITE_ > _TEST_
|  ctest, meson test
:  as they show it

belljar finds the framework in the command itself, in a stage's *run*, in *sh -c*, and
behind launchers such as *python -m*, *uv run*, *poetry run*, *npx*, *nyc*, *env* and
*timeout*. It also reads the scripts of _package.json_ for npm, pnpm, Yarn and bun, and
then runs them with *npm exec* or its like. It does not look into a Makefile, a script in
a file of its own, tox, or a command for several packages such as *pnpm -r test*. Give it
the framework's own command there.

In a trial it adds a reporter of its own, which lies in _/tmp_ meanwhile, and leaves out
options that would end the run early, such as *--bail*. No plugin has to be installed. It
reads the results from the command's output, so that must not be sent to a file. The
process that reads them has none of root's rights, and refuses more than 1,000,000 tests,
256 MB of names, or a name of over 1 MB. If the first trial fails before it reports
anything, *compare* and *why* go on with the command as it is, and its exit status alone.

*--blame* names a subtest only for Go. For node and pytest it names the test around it.

The commands that belljar prints repeat your options. Where *--env* sets something that
looks like a secret, they have only the variable's name.

# SEE ALSO

*belljar*(1), *belljar*(7), *belljar-record*(5), *pytest-belljar*(7)
