"""Go, the JVM's build tools and .NET find what they fetched."""

import io
import shutil
import zipfile

import pytest

from harness.toolchains import maven_project


def archive(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return out.getvalue()


@pytest.mark.usefixtures("xdg")
def test_go_reuses_its_modules_and_compiled_packages(jar, registry):
    jar.use("go")
    module = "module example.test/answer\n"
    registry.files["/example.test/answer/@v/v1.0.0.info"] = b'{"Version": "v1.0.0"}'
    registry.files["/example.test/answer/@v/v1.0.0.mod"] = module.encode()
    registry.files["/example.test/answer/@v/v1.0.0.zip"] = archive({
        "example.test/answer@v1.0.0/go.mod": module,
        "example.test/answer@v1.0.0/a.go": "package answer\nfunc Get() int { return 42 }",
    })
    jar.write("go.mod", "module m\ngo 1.20\nrequire example.test/answer v1.0.0\n")
    jar.write("m.go", 'package main\nimport "example.test/answer"\n'
              "func main() { println(answer.Get()) }")
    jar.prepare("go mod tidy && go build", env={"GOPROXY": registry.url, "GONOSUMDB": "*.test"})
    # -v names each package that is compiled.
    compiled = jar.sh("rm m && go build -v && ./m", "--quiet", timeout=600).check().stderr
    assert compiled == ("m\n42\n" if jar.seal == "filter" else "42\n")  # a copy has another path


@pytest.mark.parametrize("place", ["conda", "tarball", "sdkman"])
def test_maven_runs_offline_with_what_a_mirror_gave(jar, place):
    installed = jar.use("jvm") / "opt/maven"
    if place != "conda":
        folder = jar.home / {"tarball": "maven", "sdkman": ".sdkman/candidates/maven/3"}[place]
        jar.own(shutil.copytree(installed, folder))
        current = jar.symlink(folder.parent / "current", folder.name)
        jar.env["PATH"] = f"{current}/bin:{jar.env['PATH']}"
    for path, text in maven_project(jar, mirror="company").items():
        jar.write(path, text)
    jar.prepare("mvn -B test && rm -r target")
    assert "java ran" in jar.sh("mvn -B --offline test", timeout=600).out


def test_gradle_runs_offline_with_what_it_fetched(jar, registry):
    jar.use("jvm")
    registry.files["/maven/t/answer/1/answer-1.jar"] = archive({"answer.txt": "42"})
    jar.write("settings.gradle")
    jar.write("build.gradle", f"""
        repositories {{ maven {{
            url = "{registry.url}/maven"
            allowInsecureProtocol = true
            metadataSources {{ artifact() }}
        }} }}
        configurations {{ data }}
        dependencies {{ data "t:answer:1" }}
        def file = zipTree(configurations.data.singleFile).singleFile
        tasks.register("show") {{ doLast {{ println file.text }} }}
    """)
    jar.prepare("gradle --no-daemon -q show")
    assert jar.sh("gradle -q show", timeout=600).out == "42"


@pytest.mark.parametrize("place", ["conda", "home"])
def test_dotnet_restores_from_its_packages(jar, place):
    root = jar.use("dotnet") / "lib/dotnet"
    if place == "home":
        root = jar.own(shutil.copytree(root, jar.home / ".dotnet"))
    jar.env.update(DOTNET_ROOT=str(root), PATH=f"{root}:{jar.env['PATH']}")
    feed = jar.mkdir(jar.elsewhere / "feed")
    jar.write(jar.elsewhere / "nuget.config",
              "<configuration><packageSources><clear/></packageSources></configuration>")
    jar.prepare(f"""dotnet new classlib -n Answer --no-restore && cd Answer &&
        echo 'public class Answer {{ public const int Value = 42; }}' > Class1.cs &&
        dotnet pack --disable-build-servers -o {feed}""", cwd=jar.elsewhere)
    jar.prepare(f"""dotnet new console -n app -o . --no-restore &&
        echo 'Console.WriteLine(Answer.Value);' > Program.cs &&
        dotnet add package Answer -v 1.0.0 --no-restore && dotnet restore -s {feed}""")
    assert jar.sh("dotnet run --no-restore", timeout=600).out.endswith("42")
