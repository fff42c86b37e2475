"""Credentials in the workspace, the system and the toolchains stay out of the jar."""

import hashlib
import json
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from harness.processes import children, memory
from harness.registry import Registry
from harness.toolchains import QUICK_JVM, require
from harness.trees import GIT, commit_all, snapshot

pytestmark = pytest.mark.both_seals

SECRET = "made-up-s3cret"
URL = f"https://someone:{SECRET}@pkg.test/simple"

IN_WORKSPACE = {
    ".env": f"A={SECRET}\n",
    "apps/web/.env.local": f"A={SECRET}\n",
    "a/b/c/.env.production": f"A={SECRET}\n",
    ".envrc": f"export A={SECRET}\n",
    ".npmrc": f"//pkg.test/:_authToken={SECRET}\n",
    "py/.pypirc": f"[pypi]\r\npassword: {SECRET}\r\n",
    "gha-creds-0123.json": json.dumps({"anything": SECRET}),
    "vendor/.gitmodules": f'[submodule "a"]\nurl = {URL}\n',
    "deploy/prod.env": f"DATABASE_URL=postgres://app:{SECRET}@db.test/app\n",
    ".venv/bin/postactivate": f"export A={SECRET}\n",
    "old/.netrc.bak": f"password {SECRET}\n",
    "wrapped/.pypirc": f"[pypi]\npassword =\n    {SECRET}\n",
    ".env~": f"A={SECRET}\n",
    "php/auth.json": json.dumps({"http-basic": {"pkg.test": {"password": SECRET}}}),
    "tests/fixtures/.env": f"A={SECRET}\n",
}


def withheld(jar, *options, **how):
    found = json.loads(jar.run("explain", "--json", *options, **how).out)["withheld"]
    return {entry["path"]: entry["kind"] for entry in found}


def found_in(runner, *paths, options=(), **how):
    """The files at or below `paths` in which `runner` can read the secret."""
    script = f"grep -rls {SECRET} {' '.join(map(str, paths))}; true"
    if "~" in paths and not getattr(runner, "has_mounts", True):  # its home is made of links
        script = script.replace("-rls", "-Rls")
    return sorted(runner.sh(script, *options, **how).out.split())


def assert_init_has_no_secret(jar, **how):
    """init is a copy of the process that has read the files."""
    run = jar.start("--env", "SHOWN=to-the-command", "--", "sh", "-c", "echo up; read line",
                    stdin=subprocess.PIPE, **how)
    run.readline()
    content = memory(children(run.pid)[-1])
    run.finish("\n").check()
    assert (content.count(b"to-the-command") > 0, content.count(SECRET.encode())) == (True, 0)


@pytest.fixture
def etc(lab):
    """A function that adds files to the lab's /etc, and returns the folder that holds them."""
    def mount(files):
        layer = lab.root / "etc-layer"
        for name, text in files.items():
            (layer / name).parent.mkdir(parents=True, exist_ok=True)
            (layer / name).write_text(text)
        lab.admin("mount", "-t", "overlay", "-o", f"lowerdir={layer}:/etc", "overlay", "/etc")
        return layer
    return mount


# The workspace


@pytest.mark.parametrize("how", [["--workspace-mode", "auto"], ["--workspace-mode", "copy"],
                                 ["--write", "."], ["--read", "."], ["--keep", "*"]])
def test_untracked_credentials_are_out(jar, how):
    jar.write("tracked", "text")
    commit_all(jar)
    for name, text in IN_WORKSPACE.items():
        jar.write(name, text)
    before = snapshot(jar.workspace)
    assert len(found_in(jar.outside, ".")) == len(IN_WORKSPACE)
    result = jar.sh(f"! grep -rs {SECRET} .", "--fail-on", "dirty", *how).check()
    assert (result.stdout, result.stderr) == ("", "")
    assert snapshot(jar.workspace) == before


def test_init_has_none_of_them_in_its_memory(jar):
    jar.write("tracked", "text")
    commit_all(jar)
    for name, text in IN_WORKSPACE.items():
        jar.write(name, text)
    jar.write(".git/config", f'[remote "a"]\nurl = {URL}\n[http "{URL}"]\nextraHeader = {URL}\n')
    assert_init_has_no_secret(jar)


def test_explain_lists_them_and_read_shows_one(jar):
    commit_all(jar, jar.write("tracked").parent)
    for name, text in IN_WORKSPACE.items():
        jar.write(name, text)
    listed = withheld(jar)
    assert [name for name in IN_WORKSPACE if listed[str(jar.workspace / name)] != "absent"] == [
        "vendor/.gitmodules"]
    text = jar.run("explain").out
    assert str(jar.workspace / ".envrc") in text.split("withheld")[-1] and SECRET not in text
    options = ["--read", "apps/web/.env.local"]
    assert found_in(jar, ".", options=options) == ["./apps/web/.env.local"]
    assert str(jar.workspace / options[1]) not in withheld(jar, *options)


def test_a_read_of_one_that_this_checkout_lacks_is_no_error(jar):
    jar.write("belljar.ini", "[sandbox]\nread = .env web/.env.local .cargo/config.toml\n")
    assert jar.sh("ls -A").out == "belljar.ini"
    for other in ("data", ".env.example", jar.elsewhere / ".env"):
        assert "cannot show" in jar.sh("true", "--read", other).check(125).stderr


def test_a_failed_run_names_them(jar):
    jar.write("my app/.env", f"A={SECRET}\n")
    assert "--read 'my app/.env'" in jar.sh("cat my*/.env").check(1).stderr
    assert jar.sh("cat my*/.env", "--read", "my app/.env").out == f"A={SECRET}"


def test_why_finds_one(jar):
    for name, text in IN_WORKSPACE.items():
        jar.write(name, text)
    result = jar.run("why", "--", "grep", "-q", SECRET, "apps/web/.env.local").check()
    assert "pass: --read apps/web/.env.local\n" in result.stderr and SECRET not in result.stderr


def test_what_holds_no_secret_stays(jar):
    files = {".npmrc": "always-auth=true\n//pkg.test/:_authToken=${TOKEN}\n",
             ".env.example": "TOKEN=fill-me-in\n", "sub/.env/bin/python": "a virtualenv\n",
             "build.env": "JOBS=2\n"}
    for name, text in files.items():
        jar.write(name, text)
    assert jar.sh("cat " + " ".join(files)).check().stdout == "".join(files.values())


@pytest.mark.parametrize("setup", [
    "git init -q", "git init -q --object-format=sha256",
    "git init -q && git config index.version 4", "git init -q && git config core.splitIndex true",
])
def test_tracked_files_stay(user_jar, setup):
    tracked = [".env", "apps/web/.env.test", "z/.npmrc"]
    for name in [*tracked, "apps/api/.env", "apps/web/.env.testing"]:
        user_jar.write(name, f"TOKEN={SECRET}\n")
    for number in range(200):
        user_jar.write(f"apps/{'a' * 150}/{number}")
    user_jar.outside.sh(f"""
        set -e; {setup}; git add -A . ':!*.testing'; {GIT} commit -qm first
        git rm -q --cached apps/api/.env
        touch apps/announced; git add -N apps/announced
    """).check()
    assert found_in(user_jar, ".env", "apps", "z") == tracked
    assert found_in(user_jar, "web", "api", options=["--workspace", "."], cwd="apps") == [
        "web/.env.test"]


def test_fixtures_stay_where_no_index_tells_what_is_tracked(user_jar):
    top = user_jar.mkdir("fixtures/unpacked")
    for name in (".env", "tests/.env", "tests/fixtures/a/.env", "pkg/testdata/.env.local"):
        user_jar.write(top / name, f"A={SECRET}\n")
    assert found_in(user_jar, ".", cwd=top) == [
        "./pkg/testdata/.env.local", "./tests/fixtures/a/.env"]


def test_a_damaged_index_tracks_nothing(user_jar):
    user_jar.write(".env", f"A={SECRET}\n")
    commit_all(user_jar)
    index = user_jar.workspace / ".git/index"
    index.write_bytes(index.read_bytes()[:76])
    assert found_in(user_jar, ".env") == []


def test_a_link_leads_to_no_secret(jar):
    jar.write("config/local", f"A={SECRET}\n")
    jar.symlink(".env", "config/local")
    jar.symlink(".envrc", "/usr/bin/grep")
    assert jar.sh(f"grep -Rs {SECRET} . || grep -c . /etc/hostname").out == "1"


def test_the_search_starts_again_where_the_command_does(jar):
    commit_all(jar, jar.write("file").parent)
    for name in ("a/b/c/d/.env", "a/b/c/d/e/f/g/.env"):
        jar.write(name, f"A={SECRET}\n")
    assert found_in(jar, jar.workspace, cwd="a/b/c/d/e") == []


def test_a_folder_that_cannot_be_listed(user_jar):
    user_jar.write("closed/.env", f"A={SECRET}\n").parent.chmod(0o311)
    assert found_in(user_jar.outside, "closed/.env") == ["closed/.env"]
    assert found_in(user_jar, "closed/.env", options=["--write", "."]) == []
    (user_jar.workspace / "closed").chmod(0o755)


def test_a_crowd_is_searched_or_explain_says_so(user_jar):
    for number in range(300):
        user_jar.mkdir(f"data/{number}")
        user_jar.write(f"packages/p{number}/.env", f"A={SECRET}\n")
    user_jar.write("data/loader/.env", f"A={SECRET}\n")
    assert found_in(user_jar, ".") == []
    warnings = json.loads(user_jar.run("explain", "--json").out)["warnings"]
    assert [line.split()[0] for line in warnings if "crowded" in line] == [
        str(user_jar.workspace / "data")]


# The system


def test_passwords_in_etc_are_gone(jar, etc):
    etc({
        "pip.conf": f"[global]\nindex-url = {URL}\ntimeout = 7\n",
        "environment": f'EDITOR=ed\nDB_PASSWORD="{SECRET}"\nhttp_proxy=me:{SECRET}@p.test:3128\n',
        "npmrc": f"//pkg.test/:_password={SECRET}\n",
        "pip.conf.bak": f"[global]\nindex-url = {URL}\n",
        "gitconfig": "[include]\npath = git-extra\n",
        "git-extra": f"[http]\nextraHeader = X: {SECRET}\n[core]\nabbrev = 9\n",
        "apt/auth.conf.d/own.conf": f"machine pkg.test login me password {SECRET}\n",
    })
    names = "pip.conf pip.conf.bak environment npmrc git-extra apt"
    files = [f"/etc/{name}" for name in names.split()]
    assert len(found_in(jar.outside, *files)) == len(files)
    assert found_in(jar, *files) == []
    assert_init_has_no_secret(jar)
    assert jar.sh("git config core.abbrev").out == "9"
    if jar.has_mounts:  # the filter seal can only close them
        assert jar.sh("cat /etc/pip.conf; . /etc/environment; echo $EDITOR").out == (
            "[global]\nindex-url = https://pkg.test/simple\ntimeout = 7\ned")
    assert withheld(jar)["/etc/npmrc"] == "redacted"
    assert found_in(jar, *files, options=["--read", "/etc/npmrc"]) == ["/etc/npmrc"]
    answer = jar.run("why", "--", "grep", "-q", SECRET, "/etc/npmrc").check().stderr
    assert "pass: --read /etc/npmrc\n" in answer


def test_rarer_files_in_etc_lose_their_passwords(jar, etc):
    files = {
        "own-tool.conf": f"colour = red\npassword = {SECRET}\n",
        "ldap/own.conf": f"bindpw {SECRET}\n",
        "default/own": f"OWN_TOKEN={SECRET}\n",
        "conf.d/own": f"export https_proxy={URL}\n",
        "apt/apt.conf.d/99own": f'Acquire::http::Proxy "{URL}";\n',
        "yum.repos.d/own.repo": f"[own]\npassword={SECRET}\n",
        "dnf/vars/own_token": SECRET,
        "apk/repositories.d/own.list": URL,
        "wgetrc.dpkg-old": f"proxy_password = {SECRET}\n",
        "curlrc": f"user = me:{SECRET}\n",
        "gradle/gradle.properties": f"repoPassword={SECRET}\n",
        "conda/.mambarc": f"channels: [https://pkg.test/t/{SECRET}/own]\n",
        "xdg/uv/uv.toml": f'index-url = "{URL}"\n',
        "docker/config.json": json.dumps({"auths": {"pkg.test": {"auth": SECRET}}}),
        "systemd/system/own.service.d/a.conf": f'Environment="OWN_TOKEN={SECRET}"\n',
    }
    etc(files)
    paths = [f"/etc/{name}" for name in files]
    assert found_in(jar.outside, *paths) == sorted(paths)
    assert found_in(jar, *paths) == []
    assert_init_has_no_secret(jar)
    assert jar.sh("cat /etc/own-tool.conf").stdout == "colour = red\npassword = \n" * jar.has_mounts


@pytest.mark.parametrize("place, inside", [("ci/github/one", False), ("a/b/c/d/e", True)])
def test_a_deeper_runner_is_hidden(jar, lab, place, inside):
    lab.mount("tmpfs", "/opt", "tmpfs")
    for name in (".runner", ".credentials", "_work/_temp/step.sh"):
        jar.write(f"/opt/{place}/{name}", SECRET)
    how = {"cwd": jar.mkdir(f"/opt/{place}/_work/own/own")} if inside else {}
    assert len(found_in(jar.outside, "/opt")) == 3
    assert found_in(jar, "/opt", **how) == []


def test_a_private_file_does_not_become_readable(root_jar, etc):
    (etc({"pip.conf": f"index-url = {URL}\nother = private\n"}) / "pip.conf").chmod(0o600)
    assert root_jar.sh("cat /etc/pip.conf").check(1).stdout == ""


def test_a_ci_runner_is_hidden_and_its_tools_run(jar, lab):
    lab.mount("tmpfs", "/opt", "tmpfs")
    jar.mkdir("/opt/bin")
    runner = jar.mkdir("/opt/actions-runner")
    for name in (".credentials", ".credentials_rsaparams", "_diag/log", "_work/_temp/step.sh",
                 "_work/other/other/.git/config"):
        jar.write(runner / name, SECRET)
    tools = [runner / "_work/_tool/go/1/x64/bin/one", runner / "_work/_temp/x/two",
             "/opt/tool/bin/three"]
    tools = [jar.write(path, "#!/bin/sh\necho ran\n", 0o755) for path in tools]
    work = jar.write(runner / "_work/own/own/file", "checked out\n").parent
    how = dict(cwd=work, env={"PATH": f"{tools[1].parent}:{jar.env['PATH']}"})
    assert len(found_in(jar.outside, "/opt")) == 5
    assert found_in(jar, "/opt", **how) == []
    assert jar.sh(f"cat file; {tools[0]}; two; {tools[2]}", **how).out.split("\n") == [
        "checked out", "ran", "ran", "ran"]
    assert withheld(jar, **how)[str(runner)] == "absent"
    # It is also named, because the filter seal does not list the hidden folder that holds it.
    named = runner / ".credentials"
    assert set(found_in(jar, "/opt", named, options=["--read", named], **how)) == {str(named)}


# Toolchains


def install(jar, *programs):
    """Puts programs in the home, and returns the arguments that have them on PATH."""
    paths = [jar.write(jar.home / name, "#!/bin/sh\n", 0o755) for name in programs]
    return {"env": {"PATH": ":".join([*(str(path.parent) for path in paths), jar.env["PATH"]])}}


def test_secrets_in_toolchains_are_gone(jar):
    how = install(jar, ".pyenv/bin/pyenv", ".nvm/versions/node/v20/bin/node", ".rbenv/bin/rbenv",
                  "conda/bin/conda", ".dotnet/dotnet", "pipx/venvs/tool/bin/python")
    jar.write(jar.home / "pipx/venvs/tool/pyvenv.cfg", "home = /usr/bin\n")
    files = {
        ".pyenv/versions/3.9.1/pip.conf": f"[global]\nindex-url = {URL}\n",
        ".pyenv/versions/3.9.1/envs/app/bin/postactivate": f"export A={SECRET}\n",
        ".pyenv/.git/config": f'[remote "origin"]\nurl = {URL}\n',
        ".pyenv/plugins/own/.git/config": f'[remote "origin"]\nurl = {URL}\n',
        ".nvm/versions/node/v18/etc/npmrc": f"registry={URL}\n_auth={SECRET}\n",
        ".rbenv/vars": f"A={SECRET}\n",
        "conda/etc/conda/activate.d/env_vars.sh": f"export A={SECRET}\n",
        "conda/conda-meta/state": json.dumps({"env_vars": {"A": SECRET}}),
        "conda/envs/other/conda-meta/state": json.dumps({"env_vars": {"A": SECRET}}),
        "conda/envs/other/conda-meta/history": f"# cmd: conda install -c {URL} tool\n",
        "conda/pkgs/urls.txt": f"{URL}/noarch/tool.conda\n",
        "conda/condarc.d/own.yml": f"channels:\n- https://pkg.test/t/{SECRET}/own\n",
        "pipx/venvs/tool/pipx_metadata.json": json.dumps({"pip_args": ["--index-url", URL]}),
        ".dotnet/corefx/cryptography/x509stores/my/a.pfx": SECRET,
    }
    for name, text in files.items():
        jar.write(jar.home / name, text)
    jar.write(jar.home / "conda/etc/conda/activate.d/gdal.sh", "export GDAL_DATA=/data\n")
    assert len(found_in(jar.outside, "~")) == len(files)
    assert found_in(jar, "~", **how) == []
    assert_init_has_no_secret(jar, **how)
    assert len([path for path in withheld(jar, **how) if str(jar.home) in path]) == len(files)
    script = "cat ~/pipx/venvs/tool/*.json ~/conda/etc/conda/activate.d/*"
    assert jar.sh(script, **how).out == (
        '{"pip_args": ["--index-url", "https://pkg.test/simple"]}export GDAL_DATA=/data')
    assert len(found_in(jar, "~", options=["--read", "~/.rbenv/vars"], **how)) == 1
    answer = jar.run("why", "--", "sh", "-c", "test -e ~/.rbenv/vars", **how).check().stderr
    assert "pass: --read ~/.rbenv/vars\n" in answer


def test_records_of_downloads_lose_their_passwords(jar):
    how = install(jar, "conda/bin/conda", "bin/cargo", "bin/go", "bin/uv")
    remote, fetched = f'[remote "origin"]\nurl = {URL}\n', f"0\t\tbranch of {URL}\n"
    direct = json.dumps({"url": URL, "archive_info": {}})
    channel = f"https://pkg.test/t/{SECRET}/own"
    files = {
        "conda/conda-meta/a-1-0.json": json.dumps({"files": ["x"] * 9999, "url": URL}),
        "conda/envs/e/conda-meta/b-1-0.json": json.dumps({"channel": channel}),
        "conda/pkgs/a-1-0/info/repodata_record.json": json.dumps({"url": URL}),
        "conda/pkgs/cache/0.info.json": json.dumps({"url": channel}),
        "conda/lib/python3.9/site-packages/a-1.dist-info/direct_url.json": direct,
        ".cargo/git/db/a-0/FETCH_HEAD": fetched,
        ".cargo/git/checkouts/a-0/1/.git/modules/m/config": remote,
        "go/pkg/mod/cache/vcs/0/config": remote,
        "go/pkg/mod/cache/vcs/0.info": f"git3:{URL}",
        ".cache/uv/git-v0/db/0/.git/FETCH_HEAD": fetched,
        ".cache/uv/git-v0/checkouts/0/1/.git/config": remote,
        jar.workspace / ".venv/lib/python3.9/site-packages/a-1.dist-info/direct_url.json": direct,
    }
    for name, text in files.items():
        jar.write(jar.home / name, text)
    jar.write(jar.home / ".cargo/git/checkouts/a-0/1/.git/modules/m/HEAD")
    jar.write(".venv/pyvenv.cfg")
    assert len(found_in(jar.outside, "~", ".")) == len(files)
    assert found_in(jar, "~", ".", **how) == []
    assert_init_has_no_secret(jar, **how)
    record = jar.sh("cat ~/conda/envs/e/conda-meta/b-1-0.json", **how).out
    assert json.loads(record) == {"channel": "https://pkg.test/own"}


def test_mavens_settings_stay_well_formed(jar):
    how = install(jar, "maven/bin/mvn")
    jar.mkdir(jar.home / "maven/boot")
    jar.write(jar.home / "maven/conf/settings.xml", f"""<settings><server><id>own</id>
        <password>{SECRET}</password><passphrase><![CDATA[<{SECRET}>]]></passphrase>
        <httpHeaders><name>Private-Token</name><value>{SECRET}</value></httpHeaders>
        </server><!-- <password> is optional --><url>{URL}</url></settings>""")
    text = jar.sh("cat ~/maven/conf/settings.xml", **how).out
    assert SECRET not in text and ElementTree.fromstring(text).findtext("server/id") == "own"
    assert_init_has_no_secret(jar, **how)


def npm_entry(url):
    entry = json.dumps({"key": "make-fetch-happen:request-cache:x", "metadata": {"url": url}})
    return f"\n{hashlib.sha1(entry.encode()).hexdigest()}\t{entry}"


def test_npms_index_loses_its_passwords_and_stays_valid(jar):
    how = install(jar, "bin/npm")
    index = jar.home / ".npm/_cacache/index-v5"
    jar.write(index / "ab/cd/ef", (npm_entry(URL) + npm_entry("https://b.test/")).encode())
    expected = npm_entry("https://pkg.test/simple") + npm_entry("https://b.test/")
    assert jar.sh("cat ~/.npm/_cacache/index-v5/ab/cd/ef", **how).check().stdout == expected
    assert_init_has_no_secret(jar, **how)

    for number in range(256):
        jar.mkdir(index / f"{number:02x}")
    jar.sh("test ! -e ~/.npm/_cacache/index-v5/ab", **how).check()
    jar.write("package.json", "{}")
    assert jar.sh("cat ~/.npm/_cacache/index-v5/ab/cd/ef", **how).check().stdout == expected


@pytest.mark.heavy
def test_npm_installs_offline_from_that_index(user_jar, lab):
    require("npm", user_jar)
    registry = Registry(lab)
    registry.add_node_package("answer", "module.exports = 42")
    install = "npm install --no-audit --no-save answer --registry"
    user_jar.write("package.json", "{}")
    with_password = registry.url.replace("//", f"//me:{SECRET}@")
    user_jar.outside.sh(f"{install} {with_password}/npm && rm -r node_modules", timeout=120).check()
    assert found_in(user_jar.outside, "~/.npm/_cacache") and not found_in(user_jar, "~")
    script = f"""{install} {registry.url}/npm --offline >&2 && node -p 'require("answer")'"""
    assert user_jar.sh(script, timeout=120).out == "42"


@pytest.mark.namespaces_only("the filter seal can only close a file of the system's")
@pytest.mark.heavy
def test_maven_starts_without_its_password(user_jar, etc):
    require("mvn", user_jar)
    etc({"maven/settings.xml": f"""<settings><servers><server><id>own</id>
        <username>me</username><password>{SECRET}</password></server></servers></settings>"""})
    user_jar.write("pom.xml", """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>
        <artifactId>b</artifactId><version>1</version></project>""")
    user_jar.write(".mvn/jvm.config", QUICK_JVM)
    assert found_in(user_jar, "/etc/maven") == []
    user_jar.sh("mvn -B --offline validate", timeout=120).check()
