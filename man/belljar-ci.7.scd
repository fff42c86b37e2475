belljar-ci(7)

# NAME

belljar-ci - run belljar on GitHub Actions, GitLab and Kubernetes

# DESCRIPTION

Each recipe here is a complete file, which installs belljar too. belljar has no public
address, so they refer to your own copy of its repository or its binaries.

*None has been run on the service itself.* See *WHAT WAS CHECKED*.

# GITHUB ACTIONS

The action lies in belljar's repository. Write that repository's owner for _OWNER_, and
a commit for _REF_. This workflow installs belljar and its pytest plugin, and runs the
tests:

```
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - uses: OWNER/belljar/src/action@REF
      - run: pip install -r requirements.txt "$PYTEST_BELLJAR_WHEEL"
      - run: belljar --keep junit.xml -- pytest --junitxml=junit.xml
```

The action puts belljar on *PATH*. It names the plugin's wheel in the variable
*PYTEST_BELLJAR_WHEEL*, and in the output *pytest-wheel*. An attempt to use the network
fails the step, and shows as an annotation.

The jar shows _.git/config_ without the job's token. To keep the token from
*belljar prepare* too, give the checkout *persist-credentials: false*.

## Inputs

Without inputs, the action only installs. With *run* or *stages*, belljar's exit status
is the step's. A mistake in an input, or a failed set-up, gives 125.

*run*
	A bash script to run in a jar. It stops at the first command that fails. This is
	the only input that a shell evaluates, so put no untrusted text in it.

*stages*
	The names of stages in _belljar.ini_, or *--all*. Give either this or *run*.

*options*
	Options for that run, on any number of lines, such as *--keep junit.xml* or
	*--jobs 4*. Quotes, backslashes and comments work as in a shell, but nothing is
	expanded. The step's *env* reaches the jar only through *--env* _NAME_.

*prepare*
	If *true*, first run *belljar prepare* for those stages, outside the jar. The
	default is *false*.

*working-directory*
	The folder to run in. The default is the top of the job's workspace.

## A machine for each stage

One job lists the stages, and a matrix runs them. For a single machine, keep only the
last step, with *stages: --all* and *options: --keep-going*.

```
on: [push, pull_request]
jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      stages: ${{ steps.list.outputs.stages }}
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/belljar/src/action@REF
      - id: list
        run: |
          stages=$(belljar stage --list --json)
          echo "stages=$stages" >> "$GITHUB_OUTPUT"
  test:
    needs: list
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stage: ${{ fromJSON(needs.list.outputs.stages) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/belljar/src/action@REF
        with:
          prepare: true
          stages: ${{ matrix.stage }}
```

## A job in a container, with a database

*forward* lets the jar reach the service by its name, and nothing else:

```
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.13
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        options: --health-cmd "pg_isready -h localhost" --health-interval 2s
          --health-retries 30
    env:
      DATABASE_URL: postgresql://postgres@postgres:5432/postgres
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/belljar/src/action@REF
        with:
          prepare: true
          stages: --all
          options: --seal auto --forward postgres:5432 --env DATABASE_URL
```

The image needs bash.

A job without *container* finds its services on localhost. Give the service
*ports: ['5432:5432']*, and belljar *--forward 5432*.

## What the action does to the runner

. It installs those of the build's packages that are missing, with *apt-get*, as root or
  through *sudo*. Where it cannot, it names them.
. It builds belljar into the runner's tool cache. A later use with the same source and
  system takes that build, after checking its hashes. A hosted runner starts empty, so
  there each job builds once. On your own runner, delete old builds from
  _$RUNNER_TOOL_CACHE/belljar-\*_ between jobs if you need the room.
. If AppArmor keeps a jar from starting, as on Ubuntu 24.04 and later, it copies belljar
  below _/usr/local/lib/belljar_, where only root can replace it, and loads a profile
  for that one file. The profile lasts until the next boot; *belljar-selftest*(1) says
  what it allows. The action changes no sysctl.
. If a jar then needs *--proc host* or *--seal auto*, it says so. If none can start, it
  fails with the remedy that *belljar doctor* gives.

# GITLAB

Put the static binaries and their _SHA256SUMS_ on a web server, and set the CI variable
*BELLJAR_URL* to the address of that folder. This _.gitlab-ci.yml_ splits the stages
among three jobs, and lets them reach a PostgreSQL service by its name:

```
test:
  image: python:3.13
  services:
    - postgres:17
  parallel: 3
  variables:
    POSTGRES_HOST_AUTH_METHOD: trust
    DATABASE_URL: postgresql://postgres@postgres:5432/postgres
  before_script:
    - file=belljar-0.1.0-linux-$(uname -m)
    - curl -fsSL --output-dir /tmp --remote-name-all
        "$BELLJAR_URL/$file" "$BELLJAR_URL/SHA256SUMS"
    - (cd /tmp && grep "$file$" SHA256SUMS | sha256sum -c)
    - install "/tmp/$file" /usr/local/bin/belljar
  script:
    - belljar prepare
    - belljar stage --all --keep-going --junit report.xml --seal auto
        --forward postgres:5432 --env DATABASE_URL
        --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
  artifacts:
    when: always
    reports:
      junit: report.xml
```

A job that gets no stage passes. The jar shows _.git/config_ without the job's token.

# KUBERNETES

This pod starts PostgreSQL, clones a project and runs its stages. Set the two addresses;
*BELLJAR_URL* is as for GitLab. The database is a sidecar, which ends with the tests. To
use a Service called _postgres_ instead, remove *hostAliases* and *initContainers*.

```
apiVersion: v1
kind: Pod
metadata:
  name: tests
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  hostAliases:
    - {ip: 127.0.0.1, hostnames: [postgres]}
  initContainers:
    - name: postgres
      image: postgres:17
      restartPolicy: Always
      env:
        - {name: POSTGRES_HOST_AUTH_METHOD, value: trust}
      startupProbe:
        exec: {command: [pg_isready, -h, localhost]}
        periodSeconds: 2
        failureThreshold: 30
  containers:
    - name: tests
      image: python:3.13
      env:
        - {name: BELLJAR_URL, value: "https://files.example.com/belljar"}
        - {name: PROJECT_URL, value: "https://git.example.com/app.git"}
        - {name: DATABASE_URL, value: "postgresql://postgres@postgres:5432"}
      workingDir: /srv
      command: [bash, -euc]
      args:
        - |
          file=belljar-0.1.0-linux-$(uname -m)
          curl -fsSL -O "$BELLJAR_URL/$file" -O "$BELLJAR_URL/SHA256SUMS"
          grep "$file$" SHA256SUMS | sha256sum -c
          install "$file" /usr/local/bin/belljar
          git clone --quiet "$PROJECT_URL" project
          cd project
          belljar prepare
          exec belljar stage --all --keep-going --seal auto \\
            --forward postgres:5432 --env DATABASE_URL
```

Under the filter seal the tests can reach every sidecar on loopback, with or without a
*forward*.

# SAVING THE CACHES

The folders of the *cache* setting lie in _~/.cache/belljar_, or below *XDG_CACHE_HOME*.
Save and restore that folder like any other, with the files' times. Each job must have
the same user id, and its checkout the same path.

On GitHub, put *actions/cache* before belljar's step, with *path: ~/.cache/belljar* and a
key that changes with your lock files. GitLab saves only what lies in the checkout. There,
set the variable *XDG_CACHE_HOME* to *$CI_PROJECT_DIR/.cache*, and list
_.cache/belljar_ under *cache:paths*. The jar does not show that folder, and git ignores
it. Neither has been tried on the service.

# NAMESPACES IN A CONTAINER

The recipes for containers pass *--seal auto*, because a default container refuses user
namespaces. They then get the filter seal, which is weaker in the ways that *belljar*(7)
lists. If you may change the container, these settings give it namespaces, and *auto*
takes them.

GitHub Actions
	Give the job's *container* the *options* *--cap-add SYS_ADMIN --security-opt
	seccomp=unconfined --security-opt apparmor=unconfined*, and belljar *--proc host*.
	The action cannot load a profile from a container. With *SYS_ADMIN*, Ubuntu needs
	none for the container's root, but it still refuses a nested jar. Give that
	capability only on a runner that is thrown away after the job, as GitHub's are.

GitLab
	Add *security_opt = ["seccomp:unconfined", "apparmor:unconfined"]* to
	*[runners.docker]* in the runner's _config.toml_, which weakens the containers of
	all its jobs. It has no setting that unmasks _/proc_, so pass *--proc host*. If the
	runner's host is Ubuntu 24.04 or later, see *belljar-selftest*(1).

Kubernetes
	Give the container a *securityContext* with *seccompProfile: {type: Unconfined}*
	and *appArmorProfile: {type: Unconfined}*, which the _baseline_ and _restricted_
	levels of Pod Security refuse. Then pass *--proc host*, or add *procMount:
	Unmasked* there and *hostUsers: false* to the pod.

# WHAT WAS CHECKED

belljar's tests carry out the steps of each file with the real binary. They have a small
imitation of GitHub's runner, stand-ins for *apt-get*, *sudo*, *apparmor_parser* and the
database, and a seccomp filter in place of a container. So they do not try the images.
Other tests run belljar under real Docker, with no options and with the two *unconfined*
ones, and load the action's profile on Debian's kernel. Ubuntu's was not tried, and so
neither was the effect of *SYS_ADMIN* there.

actionlint checks the workflows against the action's inputs. The action and the GitLab
file were checked once against their schemas, and the pod's fields against the API of
Kubernetes 1.35.

# SEE ALSO

*belljar*(1), *belljar-stage*(1), *belljar-selftest*(1), *belljar-recipes*(7),
*belljar-doors*(7), *belljar-filter*(7)
