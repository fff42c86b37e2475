"""Python's managers of packages and environments. The integration tests have pyenv."""

from pathlib import Path

import pytest

from harness.toolchains import copy_python

ANSWER = "python -c 'import answer; print(answer.ANSWER)'"
PROJECT = """
    [project]
    name = "p"
    version = "1"
    requires-python = ">=3.8"
    dependencies = ["answer"]
"""


@pytest.mark.usefixtures("xdg")
def test_uv_runs_and_installs_from_its_cache(jar, registry):
    jar.use("uv")
    jar.write("pyproject.toml", f"""{PROJECT}
        [[tool.uv.index]]
        url = "{registry.url}/simple"
        default = true
    """)
    jar.prepare("uv sync --python /usr/bin/python3")
    assert jar.same(f"uv run {ANSWER}") == "42"
    assert jar.sh(f"rm -r .venv && uv run --offline --python /usr/bin/python3 {ANSWER}").out == "42"


@pytest.mark.usefixtures("xdg")
def test_uv_finds_its_tools_and_pythons(jar, registry):
    jar.use("uv")
    registry.add_wheel("tool", {
        "tool.py": "def main(): print('tool ran')",
        "tool-1.0.0.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main\n",
    })
    jar.prepare(f"uv tool install --python /usr/bin/python3 --index-url {registry.url}/simple tool")
    jar.env["PATH"] += ":" + jar.prepare("uv tool dir --bin")
    assert jar.same("tool && uv tool list").startswith("tool ran\ntool v1.0.0")

    # No registry offers uv's own builds, so Debian's lies where uv keeps them.
    name = jar.prepare("echo cpython-$(/usr/bin/python3 -V | cut -d' ' -f2)-linux-$(uname -m)-gnu")
    prefix = copy_python(jar, Path(jar.prepare("uv python dir"), name))
    assert jar.same("realpath $(uv python find --managed-python)").startswith(str(prefix))


@pytest.mark.usefixtures("xdg")
def test_poetry_finds_its_environment(jar, registry):
    jar.use("poetry")
    jar.write("pyproject.toml", f"""{PROJECT}
        [tool.poetry]
        package-mode = false
        [[tool.poetry.source]]
        name = "lab"
        url = "{registry.url}/simple"
    """)
    jar.prepare("poetry install")
    assert jar.same(f"poetry run {ANSWER}") == "42"


@pytest.mark.usefixtures("xdg")
def test_pipenv_finds_its_environment(jar, registry):
    jar.write("Pipfile")
    index = f"-i {registry.url}/simple --trusted-host registry.test"
    jar.prepare(f"pipenv run pip install {index} answer")
    assert jar.same(f"pipenv run {ANSWER}") == "42"


def test_conda_runs_in_the_active_environment(jar):
    jar.use("conda")
    prefix = jar.home / ".conda/envs/project"
    jar.prepare("conda create -y --offline -n project", env={"CONDA_ENVS_PATH": prefix.parent})
    jar.write(prefix / "bin/tool", "#!/bin/sh\necho $CONDA_DEFAULT_ENV\n", 0o755)
    activated = jar.prepare('eval "$(conda shell.posix activate project)"; env -0')
    jar.env.update(entry.split("=", 1) for entry in activated.split("\0") if entry)
    assert jar.same("tool && conda run tool").split() == ["project"] * 2


def test_uv_runs_an_editable_project_from_the_code_in_the_jar(jar):
    jar.use("uv")
    jar.write("pyproject.toml", """
        [project]
        name = "p"
        version = "1"
        [build-system]
        requires = ["uv_build"]
        build-backend = "uv_build"
    """)
    jar.write("src/p/__init__.py", "WHERE = 'outside'")
    jar.prepare("uv sync --offline --python /usr/bin/python3")
    assert jar.sh("""echo "WHERE = 'in the jar'" > src/p/__init__.py
        uv run --offline python -c 'import p; print(p.WHERE)'""").out == "in the jar"
