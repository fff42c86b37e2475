"""Tools that depend on the path of the project, or of their cache, under the filter seal."""

import base64
import hashlib
import os

import pytest

pytestmark = pytest.mark.filter_only


def key(path):
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest())[:8].decode()


def tool(jar, name):
    jar.write(jar.elsewhere / "bin" / name, "#!/bin/sh\n", 0o755)
    jar.env["PATH"] += f":{jar.elsewhere}/bin"


# Each length ends the digest's last block in another way.
@pytest.mark.parametrize("length", [119, 120, 127, 128, 200])
def test_poetry_is_told_of_the_virtualenv_that_it_has_for_the_real_path(user_jar, length):
    jar = user_jar
    tool(jar, "poetry")
    project = jar.mkdir("é".ljust(length - len(str(jar.workspace)) - 2, "x"))
    assert len(os.fsencode(project)) == length
    jar.write(project / "pyproject.toml")
    store = jar.home / ".cache/pypoetry/virtualenvs"
    jar.mkdir(store / f"p-{key(jar.workspace)}-py3.11")
    assert jar.sh("echo ${VIRTUAL_ENV-none}", cwd=project).out == "none"
    own = jar.mkdir(store / f"p-{key(project)}-py3.11")
    assert jar.sh("echo $VIRTUAL_ENV", cwd=project).out == str(own)


def test_pipenv_is_told_the_name_of_its_virtualenv(jar):
    tool(jar, "pipenv")
    name = f"work-{key(jar.write('Pipfile'))}"
    jar.mkdir(jar.home / ".local/share/virtualenvs" / name)
    result = jar.sh("echo $PIPENV_CUSTOM_VENV_NAME", "--workspace=..", cwd=jar.mkdir("sub"))
    assert result.out == name


@pytest.mark.parametrize("name, variable, folder, part", [
    ("cargo", "CARGO_HOME", ".cargo", "registry"), ("go", "GOMODCACHE", "go/pkg/mod", "."),
])
def test_sources_keep_their_path_so_that_builds_are_reused(jar, name, variable, folder, part):
    tool(jar, name)
    jar.write(jar.home / folder / part / "source", "fetched")
    jar.write(jar.home / ".cargo/credentials.toml", "made up")
    script = f"cd ${{{variable}:-~/{folder}}} && cat {part}/source && touch {part}/new"
    result = jar.sh(f"echo ${variable}; {script} || cat {jar.home}/.cargo/credentials.toml")
    assert result.check(1).stdout == f"{jar.home / folder}\nfetched"
    # With a door, the tool may fetch more.
    assert jar.sh(script, "--allow", "registry.test").out == "fetched"
    assert not (jar.home / folder / part / "new").exists()


def test_the_folders_above_the_copy_can_be_listed_but_no_others(jar):
    jar.python(f"""
        import os, pathlib
        for folder in pathlib.Path.cwd().parents:
            assert os.listdir(os.open(folder, os.O_RDONLY))
        for closed in {str(jar.home)!r}, {str(jar.elsewhere)!r}:
            try:
                os.listdir(closed)
            except PermissionError:
                continue
            raise SystemExit(closed)
    """).check()


def test_the_home_stays_closed_though_the_copy_lies_in_it(jar):
    tmp = jar.mkdir(jar.home / "tmp")
    code = f"import os; print(os.getcwd()); os.listdir({str(jar.home)!r})"
    result = jar.python(code, env={"TMPDIR": tmp}).check(1)
    assert result.stdout.startswith(f"{tmp}/") and "PermissionError" in result.stderr
