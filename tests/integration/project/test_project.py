"""The rules that the source tree keeps: its layers, and a manual that matches the program."""

import re

import pytest

from harness.paths import CHECKOUT

MAY_INCLUDE = {
    "base": set(),
    "policy": {"base"},
    "jar": {"base", "policy"},
    "net": {"base", "policy"},
    "run": {"base", "policy", "jar", "net"},
    "cli": {"base", "policy", "jar", "net", "run"},
}
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def breaches(layer, text):
    headers = re.findall(r'^\s*#\s*include\s+"(.*?)"', text, re.M)
    allowed = MAY_INCLUDE[layer] | {layer}
    return [name for name in headers if name.split("/")[0] not in allowed or ".." in name]


def test_the_layer_check_sees_a_breach():
    text = '#include "net/a.h"\n#include "b.h"\n#include "base/../run/c.h"\n#include "base/d.h"'
    assert breaches("jar", text) == ["net/a.h", "b.h", "base/../run/c.h"]


def test_each_layer_includes_only_those_below_it():
    src = CHECKOUT / "src"
    files = {path: path.relative_to(src).parts[0] for path in src.rglob("*.[ch]")}
    assert set(files.values()) == set(MAY_INCLUDE)
    found = {str(path): breaches(layer, path.read_text()) for path, layer in files.items()}
    assert {path: names for path, names in found.items() if names} == {}


def test_only_the_known_entries_stand_at_the_top():
    names = {path.name for path in CHECKOUT.iterdir() if not path.name.startswith((".", "build"))}
    assert names <= set("meson.build meson_options.txt src subprojects tests man README.md dev "
                        "LICENSE".split())


@pytest.mark.parametrize("folder, pattern", [
    ("tests", "unit/test-*.c"), ("tests", "fuzz/fuzz-*.c"), ("man", "*.scd"),
])
def test_the_build_leaves_no_test_or_page_out(folder, pattern):
    top = CHECKOUT / folder
    names = {str(path.relative_to(top)) for path in top.glob(pattern)}
    assert names
    assert names - set((top / "meson.build").read_text().split("'")) == set()


def page(name):
    """A page's source without its markup."""
    text = (CHECKOUT / "man" / f"{name}.scd").read_text()
    return re.sub(r"\\(.)|\*|\b_|_\b", lambda match: match[1] or "", text)


def subcommands(jar):
    names = set(re.findall(r"^  ([a-z]+)  ", jar.run("--help").out, re.M))
    assert {"run", "stage", "explain"} <= names
    return names


def options(jar):
    helps = [jar.run(name, "--help").out for name in subcommands(jar)]
    return set(re.findall(rf"^ +(?:-\w, )?({OPTION})", "\n".join(helps), re.M))


def test_the_manual_has_every_subcommand_and_option(user_jar):
    text = page("belljar.1")
    synopsis = text.split("# DESCRIPTION")[0]
    assert subcommands(user_jar) <= set(re.findall(r"[a-z]+", synopsis))
    assert options(user_jar) - set(re.findall(OPTION, text)) == set()


def test_the_manual_defines_no_option_that_the_program_lacks(user_jar):
    terms = "\n".join(re.findall(r"^--.*(?=\n\t)", page("belljar.1"), re.M))
    assert "--timeout" in terms
    assert set(re.findall(OPTION, terms)) - options(user_jar) == set()


@pytest.mark.parametrize("option", ["workspace-mode", "attempts", "fail-on", "proc", "io-uring"])
def test_the_manual_has_every_choice(user_jar, option):
    refusal = user_jar.run(f"--{option}=?????????", "--", "true").check(125).stderr
    choices = refusal.rpartition("one of: ")[2].strip().split(", ")
    entry = re.search(rf"^--{option}\b.*\n(?:\t.*\n|\n)+", page("belljar.1"), re.M)[0]
    assert [choice for choice in choices if not re.search(rf"\b{choice}\b", entry)] == []


def test_every_page_that_the_manual_refers_to_exists():
    pages = {path.name[:-len(".scd")] for path in (CHECKOUT / "man").glob("*.scd")}
    text = "".join(map(page, pages))
    cited = {f"{name}.{n}" for name, n in re.findall(r"([\w-]*belljar[\w-]*)\((\d)\)", text)}
    assert cited - pages == set()
