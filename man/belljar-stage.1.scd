belljar-stage(1)

# NAME

belljar-stage - run the parts of a test suite, each in a fresh jar

# SYNOPSIS

*belljar init*++
*belljar prepare* [_NAME_...]++
*belljar stage* [_OPTION_...] (_NAME_... | *--all* | *--list*) [*--* _ARG_...]++
*belljar shell* [_OPTION_...] [_NAME_]

# DESCRIPTION

A _stage_ is a named command in *belljar.ini*(5). To start, run *belljar init*, read the
file that it writes, and then run *belljar prepare* and *belljar stage --all*.

## init

*init* writes a _belljar.ini_ in the current folder, unless there is one. It adds a
stage for each project up to five folders deep, with the *dir*, *cache* and *[prepare]*
that it needs. It knows Cargo, Go, npm, pnpm, Yarn, bun, Deno, pip, uv, Poetry, Meson,
CMake, Maven and Gradle. Failing those, it looks for a Makefile with a *test* or *check*
target.

Projects that one command tests, such as the members of a Cargo, pnpm or Go workspace,
become one stage. Any other gets its own. *init* passes over what git ignores, and over folders such as _vendor_,
_examples_, _docs_ and _testdata_. If a project depends on Playwright, Puppeteer or the
like, its stage ignores the hosts that Chromium calls by itself. With only one project,
*cache* and *ignore* go under *[sandbox]*, so that *belljar --* _COMMAND_ has them too.

## prepare

*prepare* fetches dependencies. It runs the *[prepare]* sections _outside_ the jar, with
your network, files and variables; no other subcommand runs them. Stages see what it
leaves in the workspace and in the toolchains' caches.

Given names, it skips each *[prepare* _NAME_*]* that those stages do not need. It exits
with the status of the first command that fails, or else 0.

## stage

*stage* runs the named stages and those that they need, in the file's order as far as
*needs* allows. _ARG_... goes only to the named ones. After a failure no further stage
starts, but running ones finish. A table on standard error ends the run:

```
belljar: stage  verdict             time  findings
belljar: build  passed             4.12s
belljar: unit   network-attempt    0.31s  1 network attempt (api.test)
belljar: e2e    skipped                -  needs unit
belljar: 1 passed, 1 failed, 1 skipped in 4.44s
```

Each stage has its own jar, so files reach a later stage only through *cache*, *write* or
*keep*. If parallel stages change the same kept file, the first version stays; the second
is saved beside it, and its stage fails with 125. A *keep* that matched nothing in any
stage is reported once, at the end.

Ctrl-C or a terminating signal reaches every running stage, and no more start. The third
such signal kills them, except that with one job Ctrl-C is always left to the command.

Under GitHub Actions, each stage is a log group, each failed stage has one annotation,
and the table goes into the step's summary. A belljar inside a jar writes no groups or
annotations.

## shell

*shell* opens a shell in a jar with the settings of *[sandbox]* and of the stage _NAME_,
except *timeout*. It starts in the stage's *dir*, and runs no stage. It first reminds you
that your edits there are thrown away.

# OPTIONS

*stage* and *shell* take *--config* and every setting of *belljar*(1).

*--all*
	Run every stage. It is an error if there is none.

*--keep-going*
	After a failure, still run each stage whose needs have passed.

*--jobs* _N_
	Run up to _N_ stages at once, at most 256. With one job, the default, a stage
	has your input, output and terminal. With more, stages read _/dev/null_ and
	write to pipes. Their output never mixes: the oldest prints live, and the
	others' output waits in *$TMPDIR* or _/var/tmp_. They pause if that is full. A
	terminal shows a progress line.

*--shard* _I_/_N_
	Deal the stages out in turn into _N_ parts, and run part _I_, counted from 1. A
	needed stage runs in each part that needs it. A part with no stage passes.

*--list*
	Print the stages that would run, by default all, one to a line. *--json* prints
	an array.

*--junit* _FILE_
	Write JUnit XML with a test case for each stage. A network attempt is a
	_failure_ that lists the hosts and any named tests, and a fault in belljar is an _error_.

*--record* _FILE_
	Write the JSON of *belljar-record*(5). Both this and *--junit* first create a
	missing folder and remove an earlier file.

*--watch*
	Run the stages again after each edit; see *belljar-loop*(7).

*--blame*, *--max-trials* _N_
	Name the test behind each attempt; see *belljar-why*(1).

*--shell-on-failure*
	Open a shell in the jar of a failed stage. This needs a terminal and one job.

*--quiet*
	Say nothing about stages that pass.

# EXIT STATUS

*stage* exits with the status of the first failed stage in the file's order, or 125 for
an error in the file or the options. An interrupted run never exits 0.

# SEE ALSO

*belljar*(1), *belljar.ini*(5), *belljar-loop*(7), *belljar-recipes*(7), *belljar-ci*(7)
