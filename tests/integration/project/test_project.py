"""The rules that the source tree keeps: its layers, and a manual that matches the program."""

import re

import pytest

from harness.paths import CHECKOUT

SRC = CHECKOUT / "src"
DATA = {"base/", "config/", "plan/", "outcome/"}
# Each folder, or file, and what else it may include. src/README.md has the same table.
MAY_INCLUDE = {
    "base/": set(),
    "config/": {"base/"},
    "plan/": {"base/", "config/"},
    "outcome/": {"base/", "config/", "plan/"},
    "watch/": DATA,
    "proxy/": DATA,
    "report/": DATA,
    "cache/": DATA,
    "edits/": DATA,
    "jar/jar.h": DATA,
    "jar/seal.h": DATA,
    "jar/protocol.": DATA | {"jar/seal.h"},
    "jar/host/": DATA | {"jar/protocol.h", "jar/jar.h", "proxy/messages.h", "cache/"},
    "jar/builder/": DATA | {"jar/protocol.h"},
    "jar/init/": DATA | {"jar/protocol.h", "watch/", "proxy/messages.h"},
    "jar/init/setup/": DATA | {"jar/init/", "watch/", "jar/builder/builder.h"},
    "jar/filter/": DATA | {"jar/protocol.h", "jar/host/", "jar/init/", "watch/",
                           "jar/init/setup/steps.h", "jar/builder/replace.h"},
    "batch/": DATA,
    "frameworks/": DATA,
    "trace/": DATA | {"watch/owner/socket-table.h"},
    "cmd/": DATA | {"jar/jar.h", "batch/", "report/", "cache/", "edits/", "proxy/proxy-main.h",
                    "frameworks/", "trace/", "watch/owner/socket-table.h"},
}
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def sources():
    return {str(path.relative_to(SRC)): path.read_text() for path in SRC.rglob("*.[ch]")}


def layer_of(name):
    return max((layer for layer in MAY_INCLUDE if name.startswith(layer)), key=len, default=None)


def breaches(name, text):
    layer = layer_of(name)
    allowed = MAY_INCLUDE[layer] | {layer}
    return [header for header in re.findall(r'^\s*#\s*include\s+"(.*?)"', text, re.M)
            if ".." in header or not {header, layer_of(header)} & allowed]


@pytest.mark.parametrize("name, header", [
    ("jar/host/a.c", "jar/init/init.h"), ("jar/init/a.c", "jar/host/trees.h"),
    ("jar/init/a.c", "jar/init/setup/steps.h"), ("jar/builder/a.c", "jar/host/trees.h"),
    ("cmd/a.c", "jar/protocol.h"), ("jar/host/a.c", "proxy/link.h"), ("config/a.c", "plan/plan.h"),
    ("plan/a.c", "b.h"), ("plan/a.c", "base/../cmd/run.h"),
])
def test_the_layer_check_sees_a_breach(name, header):
    assert breaches(name, f'#include "base/fd.h"\n#include "{header}"\n') == [header]


def test_each_layer_includes_only_those_below_it():
    files = sources()
    assert set(map(layer_of, files)) == set(MAY_INCLUDE)
    found = {name: breaches(name, text) for name, text in files.items()}
    assert {name: headers for name, headers in found.items() if headers} == {}


def repeated(names):
    assert len(names) > 100
    return {name for name in names if names.count(name) > 1}


def test_no_two_files_or_structs_share_a_name():
    files = sources()
    assert repeated([name.rpartition("/")[2] for name in files]) == set()
    assert repeated(re.findall(r"\bstruct (\w+) \{", "".join(files.values()))) == set()


def test_no_process_runs_beside_another_in_the_same_memory():
    assert [name for name, text in sources().items()
            if re.search(r"\b(CLONE_VM(?! \| CLONE_VFORK)|MAP_SHARED)\b", text)] == []


@pytest.mark.parametrize("kind", ["unit", "fuzz", "integration"])
def test_the_folders_of_the_tests_are_those_of_the_source(kind):
    others = {"filter", "harness", "plugin", "project", "release", "__pycache__"}
    folders = {path.name for path in (CHECKOUT / "tests" / kind).iterdir() if path.is_dir()}
    assert folders - others
    assert [name for name in folders - others if not (SRC / name).is_dir()] == []


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`([a-z]+/[\w/.-]*)`", (SRC / "README.md").read_text())
    assert "jar/init/setup/steps.c" in paths
    assert [path for path in paths if not (SRC / path).exists()
            and not (CHECKOUT / path).exists()] == []


def test_only_the_known_entries_stand_at_the_top():
    names = {path.name for path in CHECKOUT.iterdir() if not path.name.startswith((".", "build"))}
    assert names <= set("meson.build meson_options.txt src subprojects tests man README.md dev "
                        "LICENSE".split())


@pytest.mark.parametrize("folder, pattern", [
    ("tests", "unit/*/test-*.c"), ("tests", "fuzz/*/fuzz-*.c"), ("man", "*.scd"),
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


@pytest.mark.parametrize("option", ["workspace-mode", "attempts", "fail-on", "proc", "io-uring",
                                    "seal"])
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


@pytest.mark.parametrize("part", ["Runs with capabilities", "Decides what is shown"])
def test_the_trusted_core_has_the_size_that_the_architecture_gives(part):
    row = re.search(rf"^\| {part} \|(.*)\|(.*)\|$", (SRC / "README.md").read_text(), re.M)
    paths = tuple(re.findall("`(.*?)`", row[1]))
    lines = sum(text.count("\n") for name, text in sources().items() if name.startswith(paths))
    assert abs(lines - int(row[2].replace(",", ""))) <= 100
