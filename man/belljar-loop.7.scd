belljar-loop(7)

# NAME

belljar-loop - keep builds warm, and run the tests again after each edit

# SYNOPSIS

```
belljar --cache target --watch -- cargo test
belljar stage --all --watch
belljar clean
```

# DESCRIPTION

Each jar starts fresh, so a project that is only tested in jars is built anew each time.
A *cache* keeps the build's products from run to run. *belljar init* writes the *cache*
lines for Cargo, Go, Gradle and Jest.

A running jar sees only some of your edits, or none, so a test runner's own watch mode
does not work there. Give *--watch* to belljar, and not to the runner.

# CACHES

*cache* _PATH_ names a folder in the workspace or the home. In the jar it starts empty,
and then holds what earlier runs of this workspace have left. The host's folder of that
name is neither shown nor changed. Stages that name the same path share it, also while
they run in parallel.

```
[sandbox]
cache = target ~/.cache/go-build
```

A cached test result does not replace a test, for the tools in *belljar-toolchains*(7).
A folder that would hold nothing but such results is refused. A cache is no place for
downloads: *belljar prepare* runs outside the jar, and cannot fill it. Toolchains that
lie in it, such as Gradle's downloads in _~/.gradle_, are still shown as usual.

*keep* copies nothing out of a cache. For reports that a tool puts there, name their
folder, as in *write = target/nextest*. *fail-on dirty* ignores a cache, and the trials
of *why* and *--blame* add nothing to it.

The command cannot remove the folder itself. So *cargo clean* fails, or under the filter
seal removes only a link; run *belljar clean*.

## Sources that change

cargo and make reuse a product that is newer than its source. But a jar may miss an edit
that you save while it builds. belljar therefore dates the files that a run wrote in a
cache back to the run's start. If the command changed a source and the change is thrown
away, belljar dates them back to 1980, and the next run builds them again. Only files
that git does not ignore count as sources for that.

A run does the same for the jars that still use its cache as it starts, and assumes that
a shell has changed a source. So builds are colder while *belljar shell* is open. If a
stage patches the sources while another builds, give them different caches.

## Where they are stored

Caches lie on disk, in _$XDG_CACHE_HOME/belljar_ or else _~/.cache/belljar_. That
folder, the _store_, has a part for each user id and each workspace's real path.
*belljar explain* gives the place and size of each cache.

*belljar clean* deletes the caches of the workspace, including those that no setting
names any more, and nothing else. It exits 125 and leaves a cache that a jar is using.
Nothing is deleted for its age or size, so run it before you move or delete a checkout.
You may also delete the store while no jar runs.

For root the files belong to the jar's user, which takes CAP_CHOWN and CAP_FOWNER;
Docker and Podman grant both. belljar gives the files back to that user if a CI job has
restored them as root's. *belljar-ci*(7) shows how to save the store.

A cache holds whatever an earlier command put there. Do not share one between code that
you trust and code that you do not.

## After a kill

If SIGKILL ends belljar or the command, a file may be half written. The next run that
has the cache to itself first deletes each file that has changed since the killed run
began, and the tool builds those again. A run that fails, or that obeys Ctrl-C or
SIGTERM, keeps its work, as it would outside.

## Under the filter seal

The cache's path is a link into the store, so _.._ leads elsewhere from there. A *read*
may not hold a cache, and a command that replaces the link loses what it puts there. If
_nobody_ cannot reach the store, as in _/root_, root's command keeps uid 0; point
*XDG_CACHE_HOME* at a public place such as _/var/cache_ to avoid that.

Cargo, CMake and Meson write the workspace's path into their products. A cache in such a
project is therefore separate for each seal, and for each of the jars that run at once.
So is a cache that holds a toolchain. Parallel stages then stay warm, but cannot count on
finding an earlier stage's files there.

# WATCHING

*--watch* runs the command or the stages, and then again in fresh jars whenever a file
of the workspace changes. It reads _belljar.ini_ anew each time.

```
$ belljar --watch -- go test ./...
ok      example.test/app  0.004s
belljar: passed; waiting for an edit (Ctrl-C ends)
belljar: app.go changed; running again
```

A run starts once no file has changed for a twentieth of a second. An edit during a run
cancels it: each process gets SIGTERM, and SIGKILL a second later. What that run has
written through *write* and *keep* so far still arrives.

Ctrl-C ends it all, as do SIGTERM, SIGHUP and a closed pipe. belljar then dies of that
signal, whatever the last verdict was. A command that ignores Ctrl-C has two seconds.

These changes start no run:

- Files that git ignores and does not track, other than _belljar.ini_. After *git add -f*
  in an ignored folder, start again.
- _.git_ itself, empty folders, common caches such as _\_\_pycache\_\__, and the swap and
  backup files of editors.
- A file that its writer still has open, such as the log of *belljar --watch | tee log*.
- During a run, whatever the run may write: *write*, *keep* and *cache* paths, and the
  files of *--record* and *--junit*. With *write .* that is everything, so only an edit
  between runs counts, and belljar says so.
- A change behind a link that leads out of the workspace, or one that another machine
  makes on a network file system.

belljar takes an inotify watch for each folder that git does not ignore. If you have too
few left, it gives them all back, names the limit, and looks at the files five times a
second instead. In a large checkout it looks less often, to stay below a tenth of a CPU.

Each run pays for its workspace. An overlay costs nothing, but a copy, as under the
filter seal or for root in a container, takes about as long as *cp -a*.

## A jar that is out of date

If a file changes while a jar runs without *--watch*, belljar says so once. It does that
only if standard error is a terminal, and not with *--quiet*. The same files count as
above.

To use a runner's own watch mode, let the jar share the real files with *--write .*; its
changes then last. That does not help where a *write* path is copied, as it is for root
in a container and mostly under the filter seal.

# SEE ALSO

*belljar*(1), *belljar-stage*(1), *belljar.ini*(5), *belljar-recipes*(7), *inotify*(7)
