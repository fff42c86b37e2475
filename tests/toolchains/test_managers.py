"""Version managers choose the same tool as outside. The integration tests have rustup."""

import pytest


def fake(jar, path, output):
    return jar.write(path, f"#!/bin/sh\necho {output}\n", 0o755)


@pytest.fixture
def mise(jar, xdg):
    """The folder of mise's settings, with its shims on PATH and Nodes 18 and 19 installed."""
    jar.use("mise")
    data = jar.env.get("XDG_DATA_HOME", jar.home / ".local/share")
    for version in [18, 19]:
        fake(jar, f"{data}/mise/installs/node/{version}.0.0/bin/node", f"node {version} $MADE_UP")
    jar.env["PATH"] = f"{data}/mise/shims:{jar.env['PATH']}"
    jar.prepare("mise reshim")
    return jar.mkdir(jar.env.get("XDG_CONFIG_HOME", jar.home / ".config")) / "mise"


@pytest.mark.parametrize("place", ["config.toml", "conf.d/node.toml", "above"])
def test_mise_obeys_settings_outside_the_workspace_but_for_their_variables(jar, mise, place):
    path = jar.workspace.parent / "mise.toml" if place == "above" else mise / place
    jar.write(path, '[env]\nMADE_UP = "secret"\n[tools]\nnode = "18"\n')
    assert jar.prepare(f"mise trust -q {path} && node") == "node 18 secret"
    # In the usual TMPDIR, the filter seal's copy would lie below the real file, which is closed.
    result = jar.sh("node && mise exec -- node && mise --version >/dev/null", env={"TMPDIR": None})
    assert (result.out, result.stderr) == ("node 18\nnode 18", "")


def test_mise_trusts_what_it_trusts_outside(jar, mise):
    jar.write("mise.toml", '[tools]\nnode = "19"\n[env]\nMADE_UP = "here"\n[tasks.t]\nrun = "node"')
    assert "not trusted" in jar.sh("node").check(1).stderr
    jar.prepare("mise trust")
    assert jar.same("node && mise run -q t") == "node 19 here\nnode 19 here"
    assert jar.same("node", env={"MISE_NODE_VERSION": "18"}) == "node 18 here"


@pytest.mark.parametrize("pin", ["home/.rbenv/version", ".ruby-version"])
def test_rbenv_chooses_the_same_ruby(jar, pin):
    fake(jar, jar.home / ".rbenv/versions/9.9.9/bin/ruby", "ruby 9")
    jar.write(jar.home.parent / pin, "9.9.9\n")
    jar.prepare("rbenv rehash")
    jar.env["PATH"] = f"{jar.home}/.rbenv/shims:{jar.env['PATH']}"
    assert jar.same("ruby") == "ruby 9"


@pytest.mark.usefixtures("xdg")
@pytest.mark.parametrize("place", ["user", "older", "variable"])
def test_ruby_finds_the_users_gems(jar, place):
    jar.write("lib/answer.rb", "ANSWER = 42")
    jar.write("a.gemspec", """Gem::Specification.new("answer", "1.0.0") { |s|
        s.summary = s.author = "made up"; s.files = ["lib/answer.rb"] }""")
    if place == "older":
        jar.mkdir(jar.home / ".gem")
    if place == "variable":
        jar.env["GEM_HOME"] = str(jar.home / "gems")
    flag = "" if place == "variable" else "--user-install"
    jar.prepare(f"gem build a.gemspec && gem install --local -N {flag} *.gem && rm -r lib")
    assert jar.same("ruby -ranswer -e 'p ANSWER'") == "42"


def test_ghcup_finds_its_compiler(jar):
    """No registry offers ghcup's own builds, so a script stands for the compiler."""
    jar.use("ghcup")
    fake(jar, jar.home / ".ghcup/ghc/9.2.8/bin/ghc", "ghc 9")
    jar.symlink(jar.home / ".ghcup/bin/ghc", "../ghc/9.2.8/bin/ghc")
    jar.env["PATH"] = f"{jar.home}/.ghcup/bin:{jar.env['PATH']}"
    assert jar.same("ghc && $(ghcup --offline whereis ghc 9.2.8)") == "ghc 9\nghc 9"
