"""Programs that live in the real home, which the jar otherwise hides."""

import pytest

from harness.jar import NOBODY
from harness.toolchains import install_pyenv, put_on_path
from harness.trees import snapshot

pytestmark = pytest.mark.both_seals

PREFIX = "import sys; print(sys.base_prefix, sys.version)"


def program(jar, path, script="echo $0"):
    return jar.write(jar.home / path, f"#!/bin/sh\n{script}\n", 0o755)


def follow_the_advice(jar, *command):
    result = jar.run("--", *command)
    assert result.returncode in ([127] if jar.has_mounts else [126, 127])
    message = result.stderr
    assert "--read " in message
    return jar.run("--read", message.split("--read ")[1].split()[0], "--", *command)


def test_a_name_resolves_to_the_same_program_as_outside(jar):
    put_on_path(jar, program(jar, "bin/date").parent)
    assert jar.run("--", "date").out == jar.sh("date").out == f"{jar.home}/bin/date"


def test_a_folder_on_path_is_read_only_and_shows_nothing_beside_it(jar):
    put_on_path(jar, program(jar, ".local/bin/tool").parent)
    jar.write(jar.home / ".local/share/keyrings/k", "made up")
    jar.sh("tool && ! touch ~/.local/bin/new && ! test -e ~/.local/share/keyrings").check()


def test_a_link_on_path_leads_to_its_program(jar):
    jar.symlink(jar.home / "bin/tool", program(jar, "apps/tool/run", "echo found"))
    put_on_path(jar, jar.home / "bin")
    assert jar.run("--", "tool").out == "found"


def test_an_odd_path_leaves_the_home_hidden(jar):
    jar.write(jar.home / "secret", "made up")
    jar.write(jar.elsewhere / "secret", "made up")
    link = jar.symlink(jar.elsewhere / "link", jar.home)
    for entry in [jar.home, "/", ".", "", "/missing", "/etc/passwd", "..", link, jar.home.parent]:
        put_on_path(jar, entry)
    assert jar.sh(f"echo ran; cat ~/secret {link}/secret ../elsewhere/secret").stdout == "ran\n"


def test_the_program_on_the_command_line_is_shown_alone(jar):
    tool = program(jar, "private/tool", "ls ~/private")
    jar.write(jar.home / "private/secret")
    assert jar.run("--", tool).out == "tool"


def test_belljar_itself_is_shown(jar):
    jar.sh(f"{jar.binary} -- true", env={"PATH": "/usr/bin:/bin"}).check()


def test_a_hidden_interpreter_names_the_read_that_shows_it(jar):
    interpreter = jar.write(jar.elsewhere / "sh", open("/bin/sh", "rb").read(), 0o755)
    jar.write("script", f"#!{interpreter}\necho ran\n", 0o755)
    jar.outside.run("./script").check()
    assert follow_the_advice(jar, "./script").out == "ran"


def test_a_program_hidden_behind_a_script_names_the_read_that_shows_it(jar):
    tool = program(jar, "private/tool", "echo ran")
    assert follow_the_advice(jar, "sh", "-c", f"{tool} --flag").out == "ran"


@pytest.mark.parametrize("moved", [False, True])
def test_python_comes_from_pyenv(jar, moved):
    if moved:
        jar.env["PYENV_ROOT"] = str(jar.elsewhere / "pyenv")
    prefix = install_pyenv(jar, jar.elsewhere / "pyenv" if moved else None)
    jar.home.chmod(0o700)
    assert jar.python(PREFIX).out == jar.outside.python(PREFIX).out
    assert jar.python(PREFIX).out.startswith(f"{prefix} ")


@pytest.mark.parametrize("place", [".venv", "../home/envs/project"])
def test_a_virtualenv_brings_its_interpreter(jar, place):
    path = jar.env["PATH"]
    prefix = install_pyenv(jar)
    jar.outside.run("python3", "-m", "venv", "--without-pip", place).check()
    venv = (jar.workspace / place).resolve()
    site = next(venv.glob("lib/*/site-packages"))
    jar.write(site / "mine.py", "import sys; print(sys.base_prefix)")
    jar.write(venv / "bin/tool", f"#!{venv}/bin/python\nimport mine", 0o755)
    assert jar.run("--", f"{place}/bin/tool", env={"PATH": path}).out == str(prefix)
    assert jar.sh("tool", env={"PATH": f"{venv}/bin:{path}"}).out == str(prefix)


TOOLCHAINS = [
    # the program on PATH, the variable, its usual value, a file needed there, a secret there
    ("cargo", "CARGO_HOME", ".cargo", "registry/cache/f", "credentials.toml"),
    ("cargo", "CARGO_HOME", ".cargo", "git/db/f", "config.toml"),
    ("rustup", "RUSTUP_HOME", ".rustup", "toolchains/stable/f", None),
    ("uv", "UV_CACHE_DIR", ".cache/uv", "wheels/f", None),
    ("uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "cpython/f", None),
    ("node", "NVM_DIR", ".nvm", "versions/node/f", ".npmrc"),
    ("volta", "VOLTA_HOME", ".volta", "tools/image/f", "log/f"),
    ("nodenv", "NODENV_ROOT", ".nodenv", "versions/f", None),
    ("asdf", "ASDF_DATA_DIR", ".asdf", "installs/f", None),
    ("java", "SDKMAN_DIR", ".sdkman", "candidates/f", "etc/config"),
    ("java", "JAVA_HOME", None, "lib/f", None),
    ("go", "GOROOT", None, "pkg/f", None),
    ("pnpm", "COREPACK_HOME", ".cache/node/corepack", "v1/f", None),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", "store/f", None),
    ("node", "PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", "chromium/f", None),
    ("go", "GOPATH", "go", "pkg/mod/f", "src/private/f"),
    ("java", "MAVEN_USER_HOME", ".m2", "repository/f", "settings.xml"),
    ("java", "GRADLE_USER_HOME", ".gradle", "caches/modules-2/f", "gradle.properties"),
    ("conda", "CONDA_PREFIX", None, "lib/f", ".condarc"),
]


@pytest.mark.parametrize("name, variable, usual, needed, secret", TOOLCHAINS)
def test_a_toolchain_is_found_without_its_secrets(jar, name, variable, usual, needed, secret):
    put_on_path(jar, program(jar, f"bin/{name}").parent)
    places = [(jar.elsewhere / "moved", {variable: jar.elsewhere / "moved"})]
    if usual:
        places.append((jar.home / usual, {}))
    for folder, env in places:
        # Without mounts, root's command is a stranger to the files in a folder that is open to all.
        jar.write(folder / needed, "needed", 0o644 if jar.inner_uid == NOBODY else 0o600)
        jar.write(folder / (secret or "../beside"), "made up")
        before = snapshot(folder)
        script = f"""cd "${{{variable}:-$HOME/{usual}}}"; cat {needed} {secret or "../beside"}
            echo changed > {needed}"""
        assert jar.sh(script, env=env).stdout == "needed"
        assert snapshot(folder) == before
        assert str(folder) in jar.run("explain", env=env).out


def test_a_cache_is_copy_on_write(jar):
    put_on_path(jar, program(jar, ".cargo/bin/cargo").parent)
    cached = jar.write(jar.home / ".cargo/registry/f", "old")
    script = "cd ~/.cargo; touch .package-cache && echo new >> registry/f && cat registry/f"
    # Without a door, the filter seal leaves cargo's where it is, read-only.
    doors = ["--allow", "registry.test"] if jar.seal == "filter" else []
    assert jar.sh(script, *doors).out == "oldnew"
    assert cached.read_text() == "old"


@pytest.mark.namespaces_only("it has no tmpfs")
def test_a_cache_is_never_copied_whole(jar):
    put_on_path(jar, program(jar, ".cargo/bin/cargo").parent)
    jar.write(jar.home / ".cargo/registry/large", b"x" * (3 << 20))
    small = ["--tmpfs-size", "2M", "--workspace-mode", "copy"]
    nested = [*small, "--", "belljar"] * 2 + small  # overlays stack only two deep
    assert jar.sh("wc -c < ~/.cargo/registry/large", *nested).out == str(3 << 20)


def test_a_toolchain_that_is_not_in_use_stays_hidden(jar):
    jar.write(jar.home / ".rbenv/versions/f")
    jar.run("--", "/bin/test", "-e", jar.home / ".rbenv", env={"PATH": jar.tools}).check(1)


@pytest.mark.parametrize("entry, shown", [
    ("{home}/gopher/bin", False), ("/other{home}/go/bin", False), ("{home}/go/../bin", False),
    ("{home}/go/bin", True), ("{home}//go/./bin/", True),
])
def test_path_leads_into_a_toolchain_by_whole_names(jar, entry, shown):
    module = jar.write(jar.home / "go/pkg/mod/f")
    for folder in ["gopher/bin", "go/bin", "bin"]:
        jar.mkdir(jar.home / folder)
    path = entry.format(home=jar.home)
    jar.run("--", "/bin/test", "-e", module, env={"PATH": path}).check(0 if shown else 1)


def test_a_version_file_above_the_workspace_is_shown_unless_it_is_a_link(jar):
    put_on_path(jar, program(jar, ".rbenv/bin/rbenv").parent)
    put_on_path(jar, program(jar, ".nodenv/bin/nodenv").parent)
    jar.write("../.ruby-version", "3.0")
    jar.symlink("../.node-version", jar.write(jar.home / "secret", "made up"))
    assert jar.sh("cat ../.ruby-version ../.node-version ~/secret").stdout == "3.0"


MISE_SETTINGS = '''\
    env.TOP = "made up"
    tools.go = "1"
    [env]
    A = """
    [tools]
    made up"""
    B = [
      ["made up", 1],
    ]
    [ tools ]  # these choose
    # made up
    node = [
      "18",
    ]
    [toolshed]
    key = "made up"
    [[env]]
    C = "made up"
    [settings.python]
    compile = false
'''


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_what_chooses_a_tool_is_shown_of_mises_settings(jar, ending):
    put_on_path(jar, program(jar, ".local/share/mise/shims/node").parent)
    jar.write(jar.home / ".config/mise/config.toml", MISE_SETTINGS.replace("\n", ending))
    assert jar.sh("cat ~/.config/mise/config.toml").out.split() == (
        'tools.go = "1" [ tools ] # these choose node = [ "18", ] [settings.python] compile = false'
    ).split()


def test_a_variable_cannot_name_the_home_as_a_toolchain(jar):
    put_on_path(jar, program(jar, "bin/rustup").parent)
    jar.write(jar.home / "secret", "made up")
    for folder in [jar.home, jar.home.parent, "/"]:
        assert jar.sh("echo ran; cat ~/secret", env={"RUSTUP_HOME": folder}).stdout == "ran\n"


def test_a_tool_and_a_workspace_in_a_private_folder_of_the_system_work(jar, lab):
    lab.mount("tmpfs", "/opt", "tmpfs", data="mode=755")
    put_on_path(jar, program(jar, "/opt/tool/bin/tool", "cat f && touch g").parent)
    project = jar.write("/opt/private/project/f", "found").parent
    for folder in ["/opt/tool", "/opt/private"]:
        jar.mkdir(folder).chmod(0o700)
    assert jar.sh("tool", cwd=project).out == "found"


def test_what_pip_installed_for_the_user_works_through_any_launcher(jar):
    site = jar.outside.sh("python3 -m site --user-site").out
    jar.write(f"{site}/made_up.py", "print('found')")
    script = jar.write(jar.home / ".local/bin/tool", "#!/usr/bin/python3\nimport made_up", 0o755)
    put_on_path(jar, script.parent)
    assert jar.sh("tool && python3 -m made_up").out == "found\nfound"
