belljar-secrets(7)

# NAME

belljar-secrets - which credentials a jar withholds, and how to let one in

# DESCRIPTION

The jar has a fresh home, but credentials also lie in the workspace, the system's
folders and your toolchains. belljar looks for the usual ones before each run, and
_withholds_ them: it leaves the file out, or shows a copy without the secret. The real
file never changes, and the copy neither counts as a change nor is kept.

*belljar explain* lists these files as _absent_ or _redacted_, and a failed run names
those missing from the workspace. To show one as it is, name its exact path:

	belljar --read .env -- npm test

That *read* is allowed even if the file is missing, so it can go in a shared
_belljar.ini_.

Where belljar cannot leave a file out, as under *write*, an empty read-only file takes
its place. git ignores that file through a read-only copy of _.git/info/exclude_.

# WHAT IS WITHHELD

A _secret_ is a login in a URL, or the value of a name such as _token_, _password_ or
_API_KEY_. A reference such as _${TOKEN}_ is not one.

## In the workspace

Files that git tracks stay, unless git has them as empty files. Outside a git checkout,
only files under _fixtures_, _\_\_fixtures\_\__ or _testdata_ count as tracked. Among
untracked files, and backups such as _.netrc.bak_:

- _.env_, _.env.\*_, _.envrc_, _.netrc_, _.git-credentials_, _gha-creds-\*.json_ and the
  like are left out. Templates such as _.env.example_ stay.
- _.npmrc_, _.pypirc_, _auth.json_ and _\*.env_ are left out if they hold a secret.
- Tool settings such as _pip.conf_, _.yarnrc.yml_, _.cargo/config.toml_ and
  _gradle.properties_ lose their secrets. So do the package records of a virtualenv or
  conda environment.

The search goes three folders deep, from the top of the workspace and from where the
command starts. It skips _node_modules_, _site-packages_, and the subfolders of a cache
marked with _CACHEDIR.TAG_.

It also skips subfolders named by a number, date or hash where there are over 250 of
them. In a folder with over 10,000 files and no subfolder, it checks only the commonest
names. *belljar explain* warns of both.

## In git

Tokens are removed from the config of each repository, submodule and worktree, from the
files that it includes, and from copies such as _.git/config.bak_, _FETCH_HEAD_ and the
reflogs. A remote keeps its URL without the login. Entries such as _http.extraHeader_
are dropped, as is a _core.sshCommand_ or credential helper that could hold a password.

## In the system

In _/etc_, secrets are removed from _environment_, _pip.conf_, _npmrc_, _gitconfig_,
Maven's _settings.xml_, shell profiles and package managers' settings. belljar also
searches the other text files at the top of _/etc_ and in _default_, _sysconfig_,
_conf.d_, _apt/apt.conf.d_, systemd's drop-ins and the folders of MySQL and LDAP. There,
a name must end in a word such as _password_ or _token_.

A GitHub or Azure runner in _/opt_ is hidden, except for the workspace, the tool cache
and folders on *PATH*. belljar finds a runner that holds the workspace at any depth. It
looks for others three folders deep, but only one below a folder that holds a _bin_.

## In toolchains

belljar searches every version of each toolchain that it shows, and the programs in
_/opt_.

- _pip.conf_, _.npmrc_, conda's _condarc_ files and variables, _postactivate_, rbenv's
  _vars_, files named _credentials_ and .NET's keys are left out.
- _etc/npmrc_, Maven's _settings.xml_, _activate_ scripts and the records of conda, pipx
  and uv lose their secrets.
- URLs lose their passwords in _direct_url.json_, in the index of npm's cache, and in
  the git clones of Cargo, Go, uv, Poetry and Bundler.

An npm index of more than about 120 entries is left out, unless the workspace has a
_package.json_ or the command is npm or npx.

# WHAT IS NOT WITHHELD

belljar recognises credentials by the names of files and settings. Use *hide* for any
that it misses. It does not find:

- a secret under another name, in a deeper folder, or in git's history;
- one in a *read* or *write* folder outside the workspace;
- one in other folders of _/etc_, in a comment of a file that it does not know, in
  packages in _/usr/lib_, or in binary files in caches;
- one beyond the first and last 4 KiB of a conda package's record, or in conda's package
  cache if neither those records nor the list of URLs held one;
- a file that you create during the run.

If the host replaces a withheld file during the run, as an editor or *git config* does,
the new file can become visible. This happens under *read* and *write*, and in an _/etc_
that contains mounts, as in a container.

git does not ignore a withheld file if a *!* line in _.gitignore_ names it, or if
_.git/info_ is missing. *git stash -u* then fails, and *git add* adds what the jar
shows. Once that is committed, the file is tracked, and later jars show the real one.

# WHAT WRITE PROTECTS

Some files decide what later runs outside the jar: _belljar.ini_ or the *--config* file,
git's config and its includes, and git's hooks, including those in _core.hooksPath_.
They stay read-only under a *write* of their folder. To let the command change one, name
it too:

	belljar --write . --write .git/hooks -- pre-commit install

git can still commit, stash and fetch. *git remote add*, *git submodule init* and a new
tracking branch need *--write .git/config*, which also shows its tokens. If a reflog
holds a token, a commit needs a *write* of that reflog.

If the command creates such a file, belljar renames it to _NAME.from-jar_ at the end,
and says so. It leaves an exact copy of the _belljar.ini_ in use, and a new repository's
config with only ordinary settings that name no program.

Until the run ends, the new file is in force. belljar finds it only as deep as it
searches for secrets. It renames the file even after being killed, but not if all its
processes are killed together, as with a container. A Makefile or test that the command
changes is not protected at all.

# SEE ALSO

*belljar*(1), *belljar*(7)
