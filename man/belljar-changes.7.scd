belljar-changes(7)

# NAME

belljar-changes - what has changed since 0.1.0, and how to upgrade

# UPGRADING FROM 0.1.0

Your _belljar.ini_, records and baselines still work, except for the mistakes below that
0.1.0 silently misread. Each of these changes can make a passing run fail.

## Files

*Untracked .env files and other credentials are withheld.*
	See *belljar-secrets*(7). If your tests need such a file, add *read = .env*, or
	commit it if it holds no secret. Remove any *hide = .git/config*. To keep git's
	token or credential helper, add *read = .git/config*.

*write . no longer opens belljar's or git's config, or git's hooks.*
	*git remote add* therefore fails. Name the file too, as in *write = .git/config*.
	The same goes for _.git/info/exclude_ while a file is withheld.

*A file that changed on the host is never overwritten.*
	If the command changed it too, the run exits 125 and saves _NAME.belljar-1_.
	Give parallel stages a file each, or order them with *needs*. *keep* skips a
	file that was only touched, so use *write* for a stamp file.

*--record and --junit remove an earlier file before the run.*
	If the run reads that file, copy it first.

## belljar.ini

*run lines go to sh -e.*
	A failure before a *;*, or inside a loop, an *if* or a function, now fails the
	stage or *[prepare]*. Write _COMMAND_ *|| true*, or start with *set +e*.

*run lines are read as a shell reads them.*
	A final backslash no longer joins lines inside single quotes or a quoted
	here-document, so write them as one line. A key indented among the lines is an
	error, so indent it like *run*.

*A path in another format's spelling is an error.*
	Examples are *a,b*, *[".env"]*, *.env; note*, *conf\\key*, and *keep = "a b"*
	for two files. Write it as the message says. For a file that really has such a
	name, write *keep = './a,b'*.

## Variables

*LC_ALL is not set.*
	The locale is still C.UTF-8. To have the variable back, add *env =
	LC_ALL=C.UTF-8*.

*NO_PROXY and no_proxy are set only with allow.*
	If your command sets up its own proxy, add *env =
	NO_PROXY=localhost,127.0.0.1,::1*.

*The XDG folder variables are set only if you have them set.*
	In a script that relied on one, write *${XDG_CACHE_HOME:-$HOME/.cache}*.

*Turborepo and Nx run every task again.*
	To let them use their caches, add *env = TURBO_FORCE=false* or *env =
	NX_SKIP_NX_CACHE=false*.

*With allow or forward, SSL_CERT_FILE and the like are passed on.*
	Their certificates come with them; see *belljar-toolchains*(7). Unset them to
	keep them out.

## The network

*The proxy answers 400 to an HTTP/1.1 request without a valid Host.*
	Add the field to a request that you write by hand. CONNECT needs none.

*A run waits until the data that it sent out is delivered.*
	It fails if the receiver takes nothing for 30 seconds, or until the *timeout*.
	Let the receiver read, or close the connection.

*Looking up an allowed name is not an attempt.*
	A client that bypasses the proxy is now reported as *tcp*, with the name and
	port. If a pattern or baseline entry for it has a port, make it the port that
	the client uses.

*The jar's outward address is 127.0.86.1, not 127.0.0.1.*
	A program finds it with a UDP *connect*(2). A server must listen on 0.0.0.0 to
	be reached there.

*The proxy process has none of your variables.*
	Move *RES_OPTIONS*, *LOCALDOMAIN* and *HOSTALIASES* into _/etc/resolv.conf_ or
	_/etc/hosts_. If a name needs an NSS module that uses D-Bus, give its address
	instead.

*attempts_unlisted counts only attempts that fail the run.*
	For the total, add the record's new _attempts_unlisted_excused_.

## Processes

*A run waits for background processes that are still working.*
	One that never ends delays the run, and can fail it if it holds the run's
	output. Make the tests stop what they start.

*The command cannot install a seccomp listener.*
	The jar has one, and the kernel allows no second. Run tests of
	*seccomp_unotify*(2) outside the jar.

*Root needs CAP_DAC_OVERRIDE.*
	Without it, a run could not fill or read the jar's files. Add it to the
	container, as the message says, or run as an ordinary user.

*The pytest plugin needs the same release of belljar.*
	Upgrade a copy in a virtualenv with *pip install ./src/pytest*.

*verify rejects a repeated field, or a number beyond 64 bits, in unknown fields too.*
	belljar writes neither. Mend the tool that added them to the record.

## The command line and reports

*Options may stand before a subcommand.*
	To run a program that is named like one, put *--* before it.

*The report sums up more than three waived attempts.*
	To have each one, read the record. pytest names five of the baseline's entries
	that are no longer needed, and all with *-v*.

*why exits 1 for a command that skips all its tests, or runs none.*
	It used to say that the command passes. To ask only that, run the command in the jar.

*A shard with no stage passes.*
	To catch one, test the record's _spare_shard_.

*JUnit's testsuites element has no skipped attribute.*
	Read it from _testsuite_.

## Building

*The build needs jansson.*
	Install its development files, such as _libjansson-dev_, before *meson setup*.

*./dev test no longer makes or tests the packages.*
	Run *./dev release* for that.

# NEW

- *belljar compare*, and the options *--blame* and *--stage*; see *belljar-why*(1). The
  record gains _repeat_, _unblamed_ and _env_missed_.
- *why* finds any path that the command asked for, explains a skip, and names a port, a
  socket, a credential file or a difference of the jar.
- A pytest failure shows the line that made the attempt, and *--pdb* stops there. A run
  says so if a withheld variable may have made tests skip.
- The setting *cache*, the option *--watch* and *belljar clean*; see *belljar-loop*(7).
  If *init* wrote *write = target* for you, *cache = target* now keeps the jar's builds
  apart from yours.
- The key *dir*. *init* finds the projects of a monorepo, and knows Gradle, bun, Deno and
  _npm-shrinkwrap.json_.
- On a terminal, a jar that outlives an edit says so. *belljar shell* says that edits are
  thrown away.
- A timeout names the processes that were still running, and the record gains _running_.
- The setting *seal*. With *auto*, belljar runs in a default Docker container or
  Kubernetes pod; see *belljar-filter*(7). The record gains _seal_.
- *forward* takes _HOST_:_PORT_, which keeps a service's name, and a range of ports.
- A GitHub action. *belljar-ci*(7) describes it, and has recipes for GitLab and
  Kubernetes.
- belljar builds on musl. *./dev release* makes static binaries for x86-64 and arm64,
  with checksums.
- The setting *blackhole* and the option *--options-fd*.
- A run reports discarded changes and reports, a *keep* that matched nothing, and the
  processes that it killed.
- *explain* lists withheld files and missing paths, and *why* tries withheld files.
- *--record* and *--junit* create a missing folder.
- The control requests *detach*, *resume*, *leave*, *unset* and *skipped*, the record's
  _bytes_lost_, and the baseline's _root_.
- The page *belljar-recipes*(7).

# FIXED

## In the jar

- A default Podman container needs only *--proc host*. A refusal names one cause and the
  smallest remedy.
- In a container, root's copy of a *write* path lies on a disk, not in memory.
- Existing folders can be renamed, and files can be renamed from _/tmp_ or the home into
  the workspace.
- git finds a clean checkout clean, and a pre-commit hook sees what *git commit -a*
  commits. A checkout with a default access list can be edited.
- A full disk or a kill cannot lose a file that was moved under *write*.
- *fail-on dirty* and *keep* work under a low *ulimit -n*, see a branch named _index_,
  and skip the holes in sparse files.
- *ssh*, *logger*, *pg_virtualenv*, process substitution, an interactive *dash* and
  32-bit Go programs work. The JVM finds its container's limits. *getgroups*(2) lists no
  group that *chown*(2) refuses.
- Reading the terminal no longer hangs when SIGHUP is ignored.
- Root with a *write* path can set set-id bits and attributes outside it.
- mise, Yarn, bun, pnpm and Maven find what they find outside. Root in a container can
  add to a toolchain's cache, so uv starts and Go reuses its builds.
- _~/gopher/bin_ on *PATH* no longer shows _~/go_.
- A *run* script may hold *case*, several here-documents on a line, and blank lines in
  quotes. A syntax error is reported before any stage starts.
- A suite can run a DNS server on port 53 of 0.0.0.0.
- The resolver answers EDNS, and refuses classes other than IN.
- The jar has _~/.m2/toolchains.xml_, and the installations that *JAVA_HOME_17_X64*,
  *Python3_ROOT_DIR* and the like name.

## In the verdict

- No number of ignored or waived attempts fails a run. An ignored address covers its
  reverse look-up.
- Ctrl-Z stops the trials of *why* too, and the stop does not count towards a *timeout*.
- On GitHub, each failed stage has one annotation. A nested jar and *why* write none.
- A build tool's cached pass no longer replaces a test.
- Look-ups are still seen if the host replaces _/etc/resolv.conf_ during the run.
- These are no longer attempts: multicast that could not leave the host, a look-up of
  *localhost.localdomain*, and a proxy request for the jar's own address or a name under
  _.invalid_.

## In the pytest plugin

- A test that counts sockets or threads finds none of the plugin's.
- A test that made an attempt fails even if a plugin retries it.
- *pytest --belljar* starts the jar as early as it can, and says if an offending import
  also ran outside.
- The values of *belljar.run(env=...)* do not show in the process list.
- A baseline no longer depends on pytest's rootdir, and a run in one folder keeps the
  others' entries. It may be edited, merged or saved with a byte order mark, and may
  hold over 10,000 entries.
- *pytest --belljar* reads an @_FILE_ that lies outside the workspace.
- A pytest older than 7 runs as usual with the plugin installed.

# SEE ALSO

*belljar*(1), *belljar*(7)
