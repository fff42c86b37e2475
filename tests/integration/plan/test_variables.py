"""The jar sets only the variables that it needs, so that a test's own take effect."""

import pytest

pytestmark = pytest.mark.both_seals

XDG_FOLDERS = {
    "XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}


def test_no_proxy_variable_is_set_without_a_proxy(jar):
    script = "env | grep -ic '^[a-z]*_proxy='"
    assert jar.sh(script, env={"NO_PROXY": "a.test"}).stdout == "0\n"
    assert "localhost" in jar.sh("echo $NO_PROXY", "--allow", "api.test").out


def test_the_locale_is_utf_8_until_a_test_chooses_another(jar):
    script = "locale charmap; LANG=C locale charmap; LC_CTYPE=C locale charmap"
    caller = {"LC_ALL": "POSIX", "LC_CTYPE": "POSIX", "LANG": None}
    assert jar.sh(script, env=caller).out.split() == ["UTF-8", *["ANSI_X3.4-1968"] * 2]


@pytest.mark.parametrize("value", [None, ""])
def test_a_home_that_a_test_makes_for_a_child_is_the_one_that_counts(jar, value):
    jar.write("made/.config/git/config", "[user]\nname = Made Up\n")
    script = "HOME=$PWD/made git config user.name"
    env = dict.fromkeys(XDG_FOLDERS, value)
    assert jar.sh(script, env=env).out == jar.outside.sh(script, env=env).out == "Made Up"


@pytest.mark.parametrize("name, folder", XDG_FOLDERS.items())
def test_an_xdg_variable_of_the_callers_leads_into_the_fresh_home(jar, name, folder):
    script = f'touch "${name}/new" && env | grep "^XDG_.*_HOME="'
    seen = jar.sh(script, env={name: jar.elsewhere}).out
    assert jar.unmoved(seen) == f"{name}={jar.home}/{folder}"
