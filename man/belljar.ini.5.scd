belljar.ini(5)

# NAME

belljar.ini - a project's settings and stages for belljar

# SYNOPSIS

```
[sandbox]
env = RUST_LOG MYAPP_*
cache = target

[prepare]
run = cargo fetch --locked

[stage build]
run = cargo test --no-run

[stage unit]
needs = build
run = cargo test
timeout = 10m
```

# DESCRIPTION

Put a project's settings in this file, so that nobody has to type them. It can also
split the suite into _stages_: named commands that *belljar-stage*(1) runs, each in a
fresh jar. *belljar init* writes a first file.

belljar looks for _belljar.ini_ or _.belljar.ini_ in the current folder and those above
it. It stops at the first folder with a _.git_, and does not climb into your home or
_/_. Having both files in one folder is an error.

The file can run commands outside the jar, so belljar refuses one that another user
could have planted, unless *--config* names it:

- It must belong to you, to root, or to the owner of both its folder and the current
  one.
- It may be world-writable only if both those folders are too, without the sticky bit,
  as in GitLab's checkouts.

belljar checks the whole file before anything runs. An error names the line and exits
125. The file may hold 1 MiB, one *run* 100 KiB, and a stage's name 200 bytes.

# SECTIONS

Each section may appear once.

*[sandbox]*
	Settings for every stage, and for *belljar run*, *shell*, *explain*, *compare* and *why*.

*[stage* _NAME_*]*
	A stage takes *run*, *dir*, *needs* and any setting. Its name is one word, without
	a comma or a leading *-*.

*[prepare]*, *[prepare* _NAME_*]*
	What *belljar prepare* runs outside the jar, for all stages or for one. It takes
	*run*, *dir*, *timeout* and *env* _NAME_=_VALUE_, and ignores *[sandbox]*. With a
	*timeout*, its commands cannot read from the terminal.

# KEYS

*run* = _COMMAND_
	A shell command; see *COMMANDS*. Several *run* keys run in order in the same jar,
	each in its own shell, until one fails.

	Arguments after *--* on belljar's command line are added to the last command. If
	the last *run* uses *"$@"* or *$1*, they go only there.

*dir* = _PATH_
	Where the section's commands start. The default is the file's folder. A stage's
	must lie in the workspace. It has no effect on other keys, nor on
	*[prepare* _NAME_*]* for that stage.

*needs* = _NAME_...
	Stages that must pass first. They run even if you did not name them. A cycle is
	an error.

Every other key is a setting of *belljar*(1). A relative path starts at the file's
folder.

*env*, *read*, *write*, *cache*, *hide*, *keep*, *keep-fd*, *fail-on*, *ignore*, *blackhole*, *allow*, *forward*, *publish*
	These are lists. The values of *[sandbox]*, the stage and the command line add
	up, in that order. An empty value clears the list so far.

*workspace*, *workspace-mode*, *timeout*, *tmpfs-size*, *attempts*, *waivers*, *io-uring*, *proc*, *seal*
	These take one value. The command line beats the stage, which beats *[sandbox]*.
	Two different values in one section are an error.

# SYNTAX

A line is a header, _KEY_ = _VALUE_, _KEY_: _VALUE_, or a comment that starts with *#*
or *;*. Lines may be indented. Letter case does not matter in headers, keys, choices or
stage names. The file is UTF-8, or UTF-16 with a byte order mark, and may have any style
of line ends. Outside quotes, a no-break space is a space.

Except in *run*, a value is split into words at spaces, with a shell's quotes and
backslashes. A word that starts with *#* or *;* begins a comment. A value continues
after a final backslash, and on lines indented deeper than its key, unless such a line
looks like a key itself.

```
[stage docs]
read = ~/fixtures "test data"   # two paths
env =
    'PROMPT=$ '
    DOCS_*
run = make html
    -C docs
```

Variables are not expanded, so *$NAME* is an error outside single quotes. These are
errors unless quoted: a lone *=*, a typographic quote at the start of a word, and a
comma at its end (except in *needs*).

## Misspelled paths

A path in another format's spelling would hide or keep nothing. It is therefore an
error, unless a file of that name exists. This also applies to options, and to names in
*env*.

[[ *In place of*
:[ *Write*
|  a,b or [a, b] or "a b"
:  a b
|  .env; note or .env# note
:  .env # note
|  conf\\key
:  conf/key
|  /.env, for the project's file
:  .env
|  my notes.txt, for one file
:  "my notes.txt"

If a file really will have such a name, write *keep = './a,b'*. A backslash in a name
always needs quotes. *keep = "a b"* exits 125 if it matches nothing and the command
wrote both _a_ and _b_.

Any other *write*, *hide* or *keep* path may be missing. To find a typing error, look
under "absent" in *belljar explain*.

# COMMANDS

The lines of one *run* form a script for _/bin/sh -e_. That shell is often not bash; for
bash, write *run = bash* _FILE_. If a stage's only command is a program with plain
words, no shell is used.

```
[stage manual]
run =
    cd docs
    for format in html man; do
        make "$format"
    done
```

The shell gets the whole text, including *#* and *;*. belljar removes only the
indentation of the first continuation line, and quotes around a whole command, as in
*run = "make test"*. Quotes and here-documents keep their blank lines. A script of
several lines is checked with *sh -n* before anything runs.

The script stops at the first command that fails, even before a *;* or inside a loop, an
*if* or a function. Unlike plain *sh -e*, it also stops when a line outside any block
ends in a failing *cd docs && make* or *! grep TODO notes*. A pipeline has the status of
its last command. Write _COMMAND_ *|| true* for a command that may fail, or *set +e* for
all that follow.

Outside quotes and here-documents, a script differs from a shell's in these ways:

- A line that starts with *-*, *&&* or *|* continues the command above it, unless it is
  a *case* pattern.
- A comment line may start with *;*.
- The word that ends a here-document may be indented.
- In a script of several lines, one that looks like a key, such as *timeout = 10m*, is
  an error outside a block. So is *timeout=10m* after the last command. Indent it like
  *run*.

# SEE ALSO

*belljar*(1), *belljar-stage*(1), *belljar-recipes*(7)
