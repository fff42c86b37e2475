"""Toolchains in a made-up home, laid out as their installers do it.

Where this machine has pyenv or rustup, the home gets those very programs. Where it does not, a
script that finds the toolchain by the same files stands in for them.
"""

import glob
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from . import kernel

PYTHON = Path("/usr/bin/python3").resolve()
MAVEN_REPOSITORY = "/usr/share/maven-repo"
# For .mvn/jvm.config. The optimizing compiler would take more time than the rest of a short run.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

GO_SWALLOWS = """
    package m
    import ("net"; "testing")
    func TestSwallows(t *testing.T) { net.LookupHost("api.test") }
"""
PYENV_STAND_IN = """\
    #!/bin/sh
    root=${PYENV_ROOT:-$HOME/.pyenv}
    exec "$root/versions/${PYENV_VERSION:-$(cat "$root/version")}/bin/${0##*/}" "$@"
"""
RUSTUP_STAND_IN = """\
    #!/bin/sh
    root=${RUSTUP_HOME:-$HOME/.rustup}
    name=$(sed -n 's/^default_toolchain = "\\(.*\\)"/\\1/p' "$root/settings.toml")
    exec "$root/toolchains/$name/bin/${0##*/}" "$@"
"""


def require(program, jar=None):
    """The program's path, or a skip. With `jar`, it must be on the caller's PATH."""
    return shutil.which(program, path=jar and jar.env["PATH"]) or pytest.skip(f"needs {program}")


def put_on_path(jar, folder):
    jar.env["PATH"] = f"{folder}:{jar.env['PATH']}"


def _show(jar, source, target):
    jar.lab.bind(source, jar.mkdir(target))
    kernel.make_read_only(target)


def copy_python(jar, prefix):
    for name in ["python", "python3"]:
        jar.symlink(prefix / "bin" / name, PYTHON.name)
    shutil.copy(PYTHON, prefix / "bin")
    jar.symlink(prefix / "lib" / PYTHON.name, Path("/usr/lib") / PYTHON.name)
    return prefix


def install_pyenv(jar, root=None):
    """Gives the caller a python3 whose prefix is in the home, and returns that prefix."""
    root = root or jar.home / ".pyenv"
    prefix = copy_python(jar, root / "versions/3.0.0")
    jar.write(root / "version", "3.0.0\n")
    put_on_path(jar, root / "shims")

    real = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    if os.access(real / "libexec/pyenv", os.X_OK):
        for part in ["bin", "libexec", "pyenv.d"]:
            shutil.copytree(real / part, root / part, symlinks=True)
        jar.own(root)
        jar.outside.run(root / "bin/pyenv", "rehash", env={"PYENV_ROOT": root}).check()
    else:
        jar.write(root / "shims/python3", PYENV_STAND_IN, 0o755)
    return prefix


def add_pytest(jar, venv):
    """Lets a virtualenv import the pytest that runs these tests."""
    site = next((jar.workspace / venv).glob("lib/python*/site-packages"))
    folders = [path for path in sys.path if path.startswith("/usr/") and "-packages" in path]
    jar.write(site / "system.pth", "\n".join(folders))


def install_rustup(jar):
    """Gives the caller a cargo that goes through ~/.cargo/bin to ~/.rustup."""
    answer = subprocess.check_output([require("rustc"), "--print", "sysroot"], text=True)
    sysroot = Path(answer.strip())
    name = sysroot.name if sysroot.parent.name == "toolchains" else "system"
    rustup, bin_folder = jar.home / ".rustup", jar.home / ".cargo/bin"
    jar.write(rustup / "settings.toml", f'version = "12"\ndefault_toolchain = "{name}"\n')
    _show(jar, sysroot, rustup / "toolchains" / name)
    real = shutil.which("rustup")
    jar.write(bin_folder / "rustup", Path(real).read_bytes() if real else RUSTUP_STAND_IN, 0o755)
    for proxy in ["cargo", "rustc", "rustdoc"]:
        jar.symlink(bin_folder / proxy, "rustup")
    put_on_path(jar, bin_folder)


def debian_artifact(group, name):
    """The XML that names Debian's version of a Maven artifact."""
    found = glob.glob(f"{MAVEN_REPOSITORY}/{group.replace('.', '/')}/{name}/[0-9]*")
    version = os.path.basename(max(found)) if found else pytest.skip(f"needs Debian's {name}")
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"


def maven_project(jar, mirror="central"):
    """The files of a project whose test prints "java ran". Debian's jars become its mirror."""
    plugins = "".join(
        f"<plugin>{debian_artifact('org.apache.maven.plugins', f'maven-{name}-plugin')}</plugin>"
        for name in ("resources", "compiler", "surefire")
    )
    jar.write(jar.home / ".m2/settings.xml", f"""<settings><mirrors><mirror>
        <id>{mirror}</id><mirrorOf>*</mirrorOf><url>file://{MAVEN_REPOSITORY}</url>
        </mirror></mirrors></settings>""")
    return {
        ".mvn/jvm.config": QUICK_JVM,
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>t</groupId><artifactId>t</artifactId><version>1</version>
            <properties><maven.compiler.release>11</maven.compiler.release>
              <maven.compiler.source>11</maven.compiler.source>
              <maven.compiler.target>11</maven.compiler.target></properties>
            <dependencies>
              <dependency>{debian_artifact("junit", "junit")}</dependency>
            </dependencies>
            <build><plugins>{plugins}</plugins></build></project>""",
        "src/test/java/OneTest.java": """public class OneTest {
            @org.junit.Test public void one() { System.out.println("java ran"); } }""",
    }


def assert_runs_again(jar, script, sign, *options, **how):
    """The script's test looks up api.test, and `sign` says that its result came from a cache."""
    script, how = f"exec 2>&1; {script}", {"timeout": 600, **how}
    jar.outside.sh(script, **how).check()
    again = jar.outside.sh(script, **how).out
    assert sign in again, again
    for _ in range(2 if "--write" in options else 1):  # the jar's own result must not stand either
        result = jar.sh(script, *options, record=True, **how).check(86)
        hosts = {attempt["host"] for attempt in result.record["attempts"]}
        assert hosts == {"api.test"}, result.stderr
    return result.stdout
