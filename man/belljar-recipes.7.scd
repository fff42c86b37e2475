belljar-recipes(7)

# NAME

belljar-recipes - how to run common kinds of test suite with belljar

# DESCRIPTION

Start with *belljar -- pytest*, or whatever runs your tests. The command runs in a
sandbox, the _jar_, with no network, and its changes to your files are thrown away.
Install the project's dependencies first. *belljar compare* then lists the tests that differ
in the jar, and *belljar why* finds what each needs; see *belljar-why*(1).

Each setting below, such as *--keep*, can also go under *[sandbox]* in *belljar.ini*(5).
*belljar-ci*(7) has the recipes for GitHub Actions, GitLab and Kubernetes, and
*belljar-loop*(7) those for warm builds and watch mode.

# A DATABASE

Start the server inside the jar if you can. Each run then has its own ports and data, so
runs cannot disturb each other. This works for root too. On Debian and Ubuntu,
*pg_virtualenv* starts PostgreSQL for one command, and sets PGHOST and the like:

```
belljar -- pg_virtualenv pytest
```

To create a database first, give both commands to one shell. Otherwise your own shell
would run the second one outside the jar.

```
belljar -- pg_virtualenv sh -c 'createdb app_test && pytest'
```

On other systems, put the steps in _belljar.ini_ as a _stage_, which is a named command.
*initdb* and *pg_ctl* must be on *PATH*.

```
[stage db]
run =
    initdb --auth=trust /tmp/db
    pg_ctl -D /tmp/db -l /tmp/db.log start
    trap 'pg_ctl -D /tmp/db stop' EXIT
    createdb
    pytest
```

```
belljar stage db
```

The jar's _localhost_ is not the host's, so a server that is already running gives
"Connection refused". To use it, forward its port and pass on the variable that your
tests read. What they write to that server is not thrown away.

```
belljar --forward 5432 --env DATABASE_URL -- pytest
```

The URL must name _localhost_ and a user, as in _postgresql://app@localhost/app_,
because the jar's own user is called _belljar_. A server on another host, such as a CI
service, keeps its name:

```
belljar --forward postgres:5432 --env DATABASE_URL -- pytest
```

# A DATABASE ON A PORT THAT CHANGES

If a script outside the jar starts the server on a free port, forward the range that it
chooses from. The jar's own servers can still use those ports. Here *pg_virtualenv* runs
outside, and takes the first free port from 5432:

```
pg_virtualenv belljar --forward 5432-5499 --env 'PG*' -- pytest
```

Testcontainers asks Docker for the server while the tests run, and Docker takes the port
from the kernel's range, _/proc/sys/net/ipv4/ip_local_port_range_. So the jar needs that
range and Docker's socket:

```
belljar --forward 32768-60999 --read /var/run/docker.sock -- pytest
```

Where Docker runs on another host, as with GitLab's _docker_ service, the ports are that
host's:

```
belljar --forward docker:2375 --forward docker:32768-60999 \\
    --env DOCKER_HOST -- pytest
```

*Docker's socket or port undoes the jar.* Whoever reaches it can start a container that has the
host's network and mounts any folder. So the tests can read every secret, change any
file and send data anywhere, as root, and belljar sees none of it. Nor does it see an
image being pulled, or what the containers connect to. The socket of rootless Docker or
Podman gives away the same, with your own rights. The jar then only catches accidents,
such as a call to a real service. For code that you do not trust, start the containers
before the jar, and forward their ports alone.

A range opens every other service on those ports too; see *belljar-doors*(7).

# A BROWSER TEST

Run the web server and a headless browser in the same jar. Download the browser first;
the jar shows those of Playwright, Puppeteer and Cypress. This keeps Playwright's
screenshots and traces, and *././* stops belljar from warning when there are none:

```
belljar --keep ././test-results -- npx playwright test
```

Chromium contacts Google on its own, which can fail the run. Give it this argument, in
Playwright under _use.launchOptions.args_:

```
--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1
```

After a page fails to load, Chromium may still probe Google's DNS servers, so fix that
page first.

The argument also stops your pages' own requests before belljar can see them. To have
those reported, leave the argument out and ignore Google's hosts instead. These cover
Chromium 156, and *belljar init* writes them; the report names any others.

```
[sandbox]
ignore = *.google.com *.googleapis.com *.gvt1.com
```

# SNAPSHOTS

Comparing snapshots needs no options. Updating them does, because the new files would be
thrown away. Name them with *--keep*, and quote the pattern so that the shell leaves it
alone:

```
belljar --keep '**/__snapshots__' -- npx jest -u
```

*--keep* does not copy deletions, and this pattern misses inline snapshots. To get every
change, let the command write to the real project:

```
belljar --write . -- npx jest -u
```

In CI, make the run fail if a test writes a snapshot that was never committed:

```
belljar --fail-on dirty -- npx jest
```

Any changed file counts, even one that git ignores. Add a *--keep* for each cache or
report that the suite is meant to write. For pytest, those are _.pytest_cache_ and
_\*\*/\_\_pycache\_\__.

# COVERAGE

Write the report inside the project, and keep it:

```
belljar --keep .coverage --keep htmlcov -- pytest --cov --cov-report=html
belljar --keep coverage -- npx jest --coverage
belljar --keep c.out -- go test -coverprofile=c.out ./...
```

Paths are the same inside the jar and outside, so *coverage report* and *go tool cover*
can read the results afterwards. A JUnit report works the same way:

```
belljar --keep junit.xml -- pytest --junitxml=junit.xml
```

# AN OLD SUITE WITH MANY OFFENDERS

An _offender_ is a test that tries to use the network. First list the hosts that the
suite asks for. They stay blocked, but belljar does not fail the run for them:

```
belljar --attempts warn -- pytest
```

With *pytest-belljar*(7) installed, write today's offenders to a _baseline_ file and
commit it:

```
belljar --keep offenders.json -- pytest --belljar-write-baseline=offenders.json
```

From then on, only a new offender or a new host fails the run. A test that needs a real
answer from the network still fails by itself, so mock that host or *--allow* it.

```
belljar -- pytest --belljar-baseline=offenders.json
```

After you fix some tests, remove their entries:

```
belljar --keep offenders.json -- pytest \\
    --belljar-baseline=offenders.json --belljar-prune-baseline
```

A library that connects once and caches the result blames whichever test comes first,
which changes when you run only some tests. Ignore such a host by name instead. This
also serves other test runners:

```
[sandbox]
ignore = telemetry.example.com *.cdn.example.com
```

# A MONOREPO

Put one _belljar.ini_ at the top, with a stage for each part. *belljar init* writes a
first one. Every stage sees the whole repository, and starts in its *dir*. Other paths
start at the top.

```
[prepare web]
dir = web
run = npm ci

[stage core]
dir = core
cache = bin ~/.cache/go-build
run = go test ./... && go build -o ../bin/ ./...

[stage api]
dir = api
needs = core
cache = bin
run = pytest

[stage web]
dir = web
run = npm test
```

Here _api_ uses a program that _core_ builds. *needs* runs them in order, and *cache*
makes _bin_ last from one jar to the next. Fetch the dependencies, which happens outside
the jar, and then run all stages or one:

```
belljar prepare
belljar stage --all --jobs 4 --keep-going
belljar stage api -- -k login
```

*belljar -- pytest* also works from a subfolder. To give each test program its own jar,
let the build tool call belljar:

```
go test -exec 'belljar --' ./...
meson test -C build --wrapper 'belljar --'
```

With *-exec*, Go writes a coverage profile to the jar's _/tmp_, where it is lost. Use
the form under *COVERAGE* for that.

# SEE ALSO

*belljar*(1), *belljar.ini*(5), *belljar-stage*(1), *belljar-ci*(7),
*pytest-belljar*(7)
