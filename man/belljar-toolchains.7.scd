belljar-toolchains(7)

# NAME

belljar-toolchains - the compilers, caches and variables that the jar gets

# DESCRIPTION

Most languages keep their tools and downloads, their _toolchain_, in your home. belljar
shows those folders in the jar's fresh home, so that a command finds the same tools and
dependencies as outside. *belljar explain* lists what it found.

# TOOLCHAINS

A toolchain is shown if one of its programs is on *PATH*, or if *PATH* or the command
leads into its folder. belljar finds the folder by these variables, or else in its usual
place.

[[ *Tools*
:< *Variables*
|  pyenv, uv, Poetry, pipenv, conda
:  PYENV_ROOT, UV_PYTHON_INSTALL_DIR, UV_TOOL_DIR, UV_CACHE_DIR, POETRY_VIRTUALENVS_PATH, POETRY_CACHE_DIR, WORKON_HOME, CONDA_PREFIX
|  rustup, cargo
:  RUSTUP_HOME, CARGO_HOME
|  nvm, Volta, nodenv, npm, Corepack, pnpm, Yarn, bun, Deno
:  NVM_DIR, VOLTA_HOME, NODENV_ROOT, NPM_CONFIG_CACHE, COREPACK_HOME, PNPM_HOME, YARN_CACHE_FOLDER, YARN_GLOBAL_FOLDER, BUN_INSTALL, BUN_INSTALL_CACHE_DIR, DENO_DIR
|  Playwright, Puppeteer, Cypress
:  PLAYWRIGHT_BROWSERS_PATH, PUPPETEER_CACHE_DIR, CYPRESS_CACHE_FOLDER
|  Go
:  GOROOT, GOPATH, GOMODCACHE, GOCACHE
|  Java, SDKMAN, Maven, Gradle
:  JAVA_HOME, SDKMAN_DIR, MAVEN_USER_HOME, GRADLE_USER_HOME
|  rbenv, RubyGems, .NET, GHCup
:  RBENV_ROOT, GEM_HOME, DOTNET_ROOT, NUGET_PACKAGES
|  asdf, mise
:  ASDF_DATA_DIR, MISE_DATA_DIR, MISE_STATE_DIR, MISE_CONFIG_DIR, MISE_GLOBAL_CONFIG_FILE

Programs are read-only. The command can write to a tool's cache, but the changes are
thrown away, unless the *cache* setting of *belljar-loop*(7) replaces it. Where no overlay is possible, a cache is read-only, with two exceptions:

- Root without id-mapped mounts, as in most containers, can add files to its first 2,000
  folders. Most old files are read-only, and private ones are absent.
- Before Linux 6.6, a cache of up to 4,000 entries and 128 MB is copied. In a larger
  one, deleting an existing folder fails with EIO, and the record says so.

Your credentials and settings for these tools stay out, except for what chooses a
version:

- _.python-version_, _.ruby-version_, _.node-version_, _.nvmrc_, _.tool-versions_,
  _rust-toolchain_ and _rust-toolchain.toml_ are shown in the folders above the
  workspace.
- mise gets the _tools_, _settings_ and _alias_ tables of its global files and of those
  above the workspace. It trusts the same files as outside.
- Maven and Gradle get _~/.m2/toolchains.xml_, and the JDKs that it lists by plain
  paths, with no variable or XML entity.

A mirror set in _~/.cargo/config.toml_ needs a *read* of that file. A folder moved with
*go env -w* needs its variable. Maven needs no _settings.xml_, whichever mirror filled
its repository. *bun install* may look up its registry even with a full cache, so run it
in *belljar prepare* or *ignore* that host.

# CACHED TEST RESULTS

Some build tools skip a test that passed before, which would hide its network attempts.
belljar makes them run it again. It recognises each tool by a file such as _go.mod_ or
_turbo.json_, up to three folders deep in the workspace or on the way to the current
folder.

[[ *Tool*
:< *What belljar does*
:[ *Builds reused*
|  Go
:  sets *-count=1* and GODEBUG, and expires cached results
:  yes
|  Gradle
:  adds an _init.gradle_ that reruns test tasks
:  yes
|  Bazel
:  adds *--nocache_test_results* to _~/.bazelrc_
:  yes
|  Dune
:  hides the marks of finished tests in _\_build_
:  yes
|  Turborepo
:  sets TURBO_FORCE
:  no
|  Nx, Lerna
:  sets NX_SKIP_NX_CACHE
:  no
|  Lage, Wireit, moon, Task
:  hides their folders of results
:  no

To let Turborepo or Nx use its cache, set its variable to _false_ with *env*. belljar
cannot make a Makefile rule, or a Gradle task that is not a test task, run again.

belljar looks for a moved Go or Gradle cache in the top 2,000 folders of the workspace
and of each *read*, *write* and *cache* path. Under *write*, it leaves an empty _testexpire.txt_
or _init.gradle_ in that cache. If your GOCACHE lies in one of these places, it adds
*-count=1* to GOFLAGS. Go 1.19, unlike 1.26, can still replay a pass if GOFLAGS is set
and the search misses the cache.

# ENVIRONMENT

These variables are passed on. A path that one of them names, as in CC or
LD_LIBRARY_PATH, may still need a *read*.

```
PATH CI GITHUB_ACTIONS
TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR
CLICOLOR_FORCE CARGO_TERM_COLOR PY_COLORS PYTHONUNBUFFERED
CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH
LD_LIBRARY_PATH PKG_CONFIG_PATH RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE
CGO_ENABLED GOFLAGS GOTOOLCHAIN PYTHONDONTWRITEBYTECODE ASAN_OPTIONS
UBSAN_OPTIONS
```

A toolchain that is shown also gets its variables from the table above, and these:

```
VIRTUAL_ENV CONDA_DEFAULT_ENV PYENV_VERSION NODENV_VERSION
RBENV_VERSION RUSTUP_TOOLCHAIN ASDF_*_VERSION MISE_*_VERSION
MISE_ENV MISE_TRUSTED_CONFIG_PATHS
```

GitHub's runners and setup actions name installations with these. If one leads to an
installation, that is shown and the variable passed on:

```
JAVA_HOME_17_X64, GOROOT_1_24_X64, and the like for any version
Python_ROOT_DIR Python2_ROOT_DIR Python3_ROOT_DIR pythonLocation
```

With *allow* or *forward*, each of these is passed on if it names a file or folder with
PEM certificates, so that TLS trusts your company's authority as it does outside. The
jar gets a copy of the certificates, without any private key. A file that the jar shows
anyway, in the workspace or the system, stays as it is; in the system, all must be
allowed to read it. A link that leads out of the workspace is not followed.
Java's own trust store needs *read* and *env* if it lies
outside the JDK and _/etc_.

```
SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE
REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS NPM_CONFIG_CAFILE
npm_config_cafile DENO_CERT GIT_SSL_CAINFO GIT_SSL_CAPATH
CARGO_HTTP_CAINFO AWS_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
PGSSLROOTCERT
```

In a git hook, GIT_INDEX_FILE, GIT_DIR and the like are passed on if the jar shows their
paths, so *git diff --cached* lists what is being committed.

belljar sets these. BELLJAR says how many jars deep the command runs.

```
BELLJAR HOME USER LOGNAME TMPDIR XDG_RUNTIME_DIR
TZ=UTC LANG=C.UTF-8 PYTHONHASHSEED=0
```

It turns off update checks with these:

```
PIP_DISABLE_PIP_VERSION_CHECK NPM_CONFIG_UPDATE_NOTIFIER
NO_UPDATE_NOTIFIER COREPACK_DEFAULT_TO_LATEST DENO_NO_UPDATE_CHECK
RUSTUP_AUTO_INSTALL
```

Where their tools are in use, it sets GODEBUG, DOTNET_CLI_TELEMETRY_OPTOUT,
TURBO_TELEMETRY_DISABLED, TURBO_NO_UPDATE_NOTIFIER and NX_DAEMON. Unless you use *allow*
or *forward*, it sets CARGO_NET_OFFLINE=true, MISE_OFFLINE for mise, and PROTO_OFFLINE
for moon. *allow* adds the proxy variables of *belljar-doors*(7).

XDG_CACHE_HOME, XDG_CONFIG_HOME, XDG_DATA_HOME and XDG_STATE_HOME are set only if you
have them set, and then point into the fresh home. LC_ALL is not set. A test can
therefore give its child another HOME or LANG.

# SEE ALSO

*belljar*(1), *belljar*(7), *belljar-secrets*(7)
