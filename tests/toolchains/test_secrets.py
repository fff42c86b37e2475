"""A password that a real tool has stored is out of the jar, and the tool still works offline."""

import io
import json
import shutil
import tarfile

from harness.trees import GIT, commit_all

SECRET = "made-up-s3cret"
ANSWER = "python -c 'import answer; print(answer.ANSWER)'"
SEARCH = f"grep -rlsa {SECRET} ~ .; true"


def login(registry):
    return registry.url.replace("//", f"//me:{SECRET}@")


def assert_gone(jar):
    assert jar.prepare(SEARCH)
    assert jar.sh(SEARCH, timeout=600).out == ""


def serve_repository(jar, registry, files):
    """Returns the URL, with a login, of a repository that git's dumb protocol can fetch."""
    top = jar.elsewhere / "answer"
    for name, text in files.items():
        jar.write(top / name, text)
    commit_all(jar, top)
    jar.prepare(f"{GIT} tag v1.0.0 && git update-server-info", cwd=top)
    for path in (top / ".git").rglob("*"):
        if path.is_file():
            registry.files[f"/answer.git/{path.relative_to(top / '.git')}"] = path.read_bytes()
    registry.files["/answer.git/info/refs?service=git-upload-pack"] = (
        registry.files["/answer.git/info/refs"])
    return f"{login(registry)}/answer.git"


def test_conda(jar, registry):
    root = jar.use("conda")
    index = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "depends": [],
             "subdir": "noarch", "noarch": "generic"}
    package = io.BytesIO()
    with tarfile.open(fileobj=package, mode="w:bz2") as archive:
        for name, text in {"info/index.json": json.dumps(index), "info/files": "bin/tool\n",
                           "bin/tool": "#!/bin/sh\necho ran\n"}.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    path = f"/t/{SECRET}/own/noarch/tool-1-0.tar.bz2"
    registry.files[path] = package.getvalue()
    prefix = jar.home / "env"
    jar.prepare(f"""conda create -y -p {prefix} {login(registry)}{path} &&
        conda env config vars set -p {prefix} A={SECRET}""",
                env={"CONDA_PKGS_DIRS": prefix.parent / "pkgs",
                     "CONDA_NUMBER_CHANNEL_NOTICES": "0"})
    jar.env["PATH"] = f"{root}/bin:{prefix}/bin:{jar.env['PATH']}"
    assert_gone(jar)
    # The filter seal cannot show the package's record without its token, so that is closed.
    listed = "0" if jar.seal == "filter" else "1"
    assert jar.sh(f"conda list -p {prefix} | grep -c ^tool; conda run -p {prefix} tool",
                  timeout=600).out.split() == [listed, "ran"]


def test_uv(jar, registry):
    jar.use("uv")
    registry.add_wheel("tool", {
        "tool.py": "def main(): print('tool ran')",
        "tool-1.0.0.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main\n",
    })
    wheel = next(path for path in registry.files if "tool" in path and path.endswith(".whl"))
    url = serve_repository(jar, registry, {
        "pyproject.toml": '[project]\nname = "answer"\nversion = "1.0.0"\n'})
    jar.prepare(f"""set -e; export UV_PYTHON=/usr/bin/python3
        uv tool install --index-url {login(registry)}/simple tool
        uv venv; unset UV_PYTHON; uv pip install {login(registry)}{wheel}
        uv pip install --index-url {login(registry)}/simple answer
        echo 'answer @ git+{url}' | uv pip compile - > /dev/null
        # This uv stores no password by itself.
        for clone in ~/.cache/uv/git-v*/db/*; do git -C $clone remote add own {url}; done""")
    assert_gone(jar)
    assert jar.sh(f"uv tool list && .venv/bin/tool && .venv/bin/{ANSWER}").out.endswith("ran\n42")
    if jar.seal == "filter":
        return  # uv clones its own clone, which git refuses to do through links
    commit = jar.prepare("git rev-parse HEAD", cwd=jar.elsewhere / "answer")
    plain = f"answer @ git+{registry.url}/answer.git@{commit}"
    assert plain in jar.sh(f"echo '{plain}' | uv pip compile --offline -").out


def test_poetry(jar, registry):
    jar.use("poetry")
    wheel = next(path for path in registry.files if path.endswith(".whl"))
    project = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.8"\n'
    jar.write("pyproject.toml", project + "[tool.poetry]\npackage-mode = false\n")
    jar.prepare(f"poetry add {login(registry)}{wheel} && rm poetry.lock")
    jar.write("pyproject.toml", project)
    assert_gone(jar)
    assert jar.sh(f"poetry run {ANSWER}", timeout=600).out == "42"


def test_dotnet(jar):
    root = jar.own(shutil.copytree(jar.use("dotnet") / "lib/dotnet", jar.home / ".dotnet"))
    jar.env.update(DOTNET_ROOT=str(root), PATH=f"{root}:{jar.env['PATH']}")
    jar.prepare("dotnet dev-certs https")
    keys = "find ~/.dotnet -name '*.pfx' | wc -l"
    assert jar.prepare(keys) != "0"
    assert jar.sh(f"{keys}; dotnet new console --no-restore >&2", timeout=600).out == "0"


def test_mise(jar, registry):
    jar.use("mise")
    url = serve_repository(jar, registry, {"bin/list-all": "echo 1\n"})
    jar.prepare(f"git clone {url} ~/.local/share/mise/plugins/answer")
    assert_gone(jar)
    assert jar.sh("mise plugins ls --urls").out.split()[:2] == [
        "answer", f"{registry.url}/answer.git"]
