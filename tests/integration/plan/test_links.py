"""Links on the way to what belljar shows: a checkout's are not trusted, the home's are kept."""

import pytest

pytestmark = pytest.mark.both_seals


@pytest.mark.parametrize("variable, link, read", [
    ("GOMODCACHE", "cache", "cache"),
    ("CARGO_HOME", "cache/registry", "cache/registry"),
    ("PATH", "cache", "cache"),
])
@pytest.mark.parametrize("through_link", [False, True])
def test_a_tools_folder_in_the_workspace_cannot_lead_out(jar, variable, link, read, through_link):
    private = jar.write(jar.home / "private/key", "made-up secret").parent
    for name in ["go", "cargo"]:
        jar.write(jar.home / "bin" / name, "#!/bin/sh\n", 0o755)
    jar.symlink(link, private)
    top = jar.symlink(jar.elsewhere / "link", jar.workspace) if through_link else jar.workspace
    path = f"{jar.home}/bin:{jar.env['PATH']}"
    env = {"PATH": path, variable: f"{top}/cache" + (f":{path}" if variable == "PATH" else "")}
    probe = f"cat {read}/key || cat {private}/key"
    assert jar.outside.sh(probe, env=env).out == "made-up secret"
    assert jar.sh(probe, env=env).check(1).stdout == ""


@pytest.mark.parametrize("target", ["home", "elsewhere"])
def test_a_file_below_a_linked_config_folder_can_be_shown(jar, target):
    real = getattr(jar, target) / "dotfiles/config"
    jar.write(real / "app/settings", "shown ")
    jar.write(real / "other/token", "made-up secret")
    jar.symlink(jar.home / ".config", real)
    script = "cat ~/.config/*/[st]*; touch ~/.config/new && git config user.name"
    assert jar.sh(script, "--read", "~/.config/app").out == "shown belljar"


def test_a_linked_local_folder_is_not_taken_for_an_installation(jar):
    real = jar.home / "dotfiles/local"
    jar.write(real / "bin/tool", "#!/bin/sh\necho ran\n", 0o755)
    jar.write(real / "share/keyrings/login", "made-up secret")
    jar.mkdir(real / "lib/node_modules")
    jar.symlink(jar.home / ".local", real)
    env = {"PATH": f"{jar.home}/.local/bin:{jar.env['PATH']}"}
    probe = "tool; cat ~/.local/share/keyrings/login"
    assert jar.outside.sh(probe, env=env).out == "ran\nmade-up secret"
    assert jar.sh(probe, env=env).check(1).stdout == "ran\n"
