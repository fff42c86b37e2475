"""The files of belljar-ci(7) and the README's workflow, linted and carried out as they stand."""

import errno
import hashlib
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness import HOST, kernel
from harness.github import USES, Job, evaluate, expand, read_yaml
from harness.hostile import HAS_BIT, Refusal, mask_proc, policy
from harness.paths import CHECKOUT
from harness.toolchains import add_pytest

PAGE = (CHECKOUT / "man/belljar-ci.7.scd").read_text()
PYTEST, MATRIX, CONTAINER, GITLAB, POD = re.findall(
    r"^```\n(.*?)^```", PAGE.replace("\\\\", "\\"), re.M | re.S)
[README] = re.findall(r"^```yaml\n(.*?)^```", (CHECKOUT / "README.md").read_text(), re.M | re.S)
ACTION = CHECKOUT / "src/action/action.yml"
STAGES = """
    [prepare]
    run = touch prepared
    [stage a]
    run = test -e prepared && echo "in jar $BELLJAR"
    [stage b]
    run = {}
"""
QUERY = 'curl -sS "http://${DATABASE_URL#*@}"'


def test_the_page_has_every_input_and_output():
    action = read_yaml(ACTION.read_text())
    assert re.findall(r"^\*([a-z-]+)\*\n\t", PAGE, re.M) == list(action["inputs"])
    assert [name for name in action["outputs"] if f"*{name}*" not in PAGE] == []


@pytest.fixture
def actionlint(lab):
    """Lints a workflow, with the action as a local one, whose inputs actionlint can read."""
    program = shutil.which("actionlint", path=os.pathsep.join(
        [os.environ["PATH"], str(CHECKOUT / "build-actionlint/bin")]))
    if not program:
        pytest.skip("needs actionlint, which .ci/actionlint installs with micromamba")
    top = lab.root / "repository"
    for folder in ".git", ".github/workflows", "action":
        (top / folder).mkdir(parents=True)
    shutil.copy(ACTION, top / "action")

    def lint(workflow):
        assert USES in workflow
        (top / ".github/workflows/test.yml").write_text(workflow.replace(USES, "./action"))
        done = subprocess.run([program, "-oneline"], cwd=top, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return lint


@pytest.mark.parametrize("workflow", [README, PYTEST, MATRIX, CONTAINER],
                         ids=["readme", "pytest", "matrix", "container"])
def test_actionlint_accepts_the_workflow(actionlint, workflow):
    assert actionlint(workflow) == (0, "")


@pytest.mark.parametrize("right, wrong, words", [
    (" prepare:", " prepared:", 'input "prepared" is not defined in action "belljar"'),
    ("matrix.stage", "matrix.name", 'property "name" is not defined'),
])
def test_actionlint_sees_a_mistake(actionlint, right, wrong, words):
    status, output = actionlint(MATRIX.replace(right, wrong))
    assert status == 1 and words in output


def only_steps(workflow):
    [job] = read_yaml(workflow)["jobs"].values()
    return job["steps"]


def test_the_workflow_of_the_readme(user_jar):
    job = Job(user_jar)
    job.mock("npm", 'test "$1" = ci && exec touch node_modules; . ./test.sh')
    user_jar.write("test.sh", 'test -e node_modules && echo "in jar $BELLJAR"')
    assert job.run_steps(only_steps(README), {}).out.endswith("in jar 1")
    user_jar.write("test.sh", "curl -s http://api.test || true")
    job.run_steps(only_steps(README), {}).check(86)


@pytest.mark.heavy
def test_the_workflow_for_pytest(user_jar):
    jar, job = user_jar, Job(user_jar)
    jar.outside.run(sys.executable, "-m", "venv", "--without-pip", ".venv").check()
    add_pytest(jar, ".venv")
    for tool in "pip", "pytest":
        jar.write(f".venv/bin/{tool}", f'#!/bin/sh\nexec python3 -m {tool} "$@"\n', 0o755)
    job.added_path.append(str(jar.workspace / ".venv/bin"))
    jar.write("requirements.txt", "--no-index\npytest\n")
    jar.write("test_a.py", "import os\ndef test_fetch(): os.system('curl -s http://api.test')\n")
    job.run_steps(only_steps(PYTEST), {}).check(86)
    failure = ElementTree.parse(jar.workspace / "junit.xml").find(".//failure")
    assert "api.test" in failure.get("message")


def test_the_matrix_gives_each_stage_a_job(user_jar):
    user_jar.write("belljar.ini", STAGES.format("exit 3"))
    jobs, job, contexts = read_yaml(MATRIX)["jobs"], Job(user_jar), {}
    job.run_steps(jobs["list"]["steps"], contexts).check()
    needs = {"needs": {"list": {"outputs": expand(jobs["list"]["outputs"], contexts)}}}
    names = evaluate(jobs["test"]["strategy"]["matrix"]["stage"].strip("${}"), needs)
    assert {name: job.run_steps(jobs["test"]["steps"], {"matrix": {"stage": name}}).returncode
            for name in names} == {"a": 0, "b": 3}


def serve(lab, name, address=HOST):
    lab.add_host(name, address)
    lab.http(address, 5432, b"the database\n")


def be_a_default_container(jar):
    mask_proc(jar.lab)
    jar.before = policy(Refusal("clone", errno.EPERM, 0, HAS_BIT, kernel.CLONE_NEWUSER),
                        Refusal("unshare", errno.EPERM))


def test_the_container_job_reaches_its_service_by_name(jar, lab):
    [about] = read_yaml(CONTAINER)["jobs"].values()
    serve(lab, *about["services"])
    be_a_default_container(jar)
    jar.write("belljar.ini", STAGES.format(QUERY))
    job = Job(jar)
    job.env.update(about["env"])
    assert "the database" in job.run_steps(about["steps"], {}).out


@pytest.fixture
def release(jar, lab):
    """Empties what a container would have fresh, and returns the folder for BELLJAR_URL."""
    for folder in "/tmp", "/srv", "/usr/local/bin":
        lab.mount("tmpfs", folder, "tmpfs")
    version = jar.run("--version").out.split()[1]
    folder, sums = jar.mkdir(jar.elsewhere / "release"), ""
    for machine in "x86_64", "aarch64":
        content = jar.binary.read_bytes() if machine == os.uname().machine else b"another"
        name = jar.write(folder / f"belljar-{version}-linux-{machine}", content).name
        sums += f"{hashlib.sha256(content).hexdigest()}  {name}\n"
    jar.write(folder / "SHA256SUMS", sums)
    jar.env.update(PATH=jar.env["PATH"].removeprefix(f"{jar.tools}:"), BELLJAR_URL=folder.as_uri())
    return folder


def run_gitlab(jar, index):
    job = read_yaml(GITLAB)["test"]
    env = {**job["variables"], "CI_NODE_INDEX": index, "CI_NODE_TOTAL": job["parallel"]}
    script = "\n".join(job["before_script"] + job["script"])
    return jar.outside.run("bash", "-eo", "pipefail", "-c", script, env=env)


def run_pod(jar, more=""):
    [container] = read_yaml(POD)["spec"]["containers"]
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    assert {"BELLJAR_URL", "PROJECT_URL"} <= set(env)
    env.update(BELLJAR_URL=jar.env["BELLJAR_URL"], PROJECT_URL=jar.workspace)
    jar.outside.sh("rm -rf /srv/project; git init -q; git add .; "
                   "git -c user.name=t -c user.email=t@a.test commit -qm t --allow-empty").check()
    [script] = container["args"]
    return jar.outside.run(*container["command"], f"{script.rstrip()} {more}",
                           cwd=container["workingDir"], env=env)


def test_the_gitlab_jobs_reach_their_service_by_name(jar, lab, release):
    job = read_yaml(GITLAB)["test"]
    serve(lab, job["services"][0].partition(":")[0])
    be_a_default_container(jar)
    jar.write("belljar.ini", STAGES.format(QUERY))
    report = jar.workspace / job["artifacts"]["reports"]["junit"]
    for index, output, cases in (1, "in jar 1", "1"), (2, "the database", "1"), (3, "OK", "0"):
        assert run_gitlab(jar, index).out.endswith(output)
        assert ElementTree.parse(report).getroot().get("tests") == cases


def test_the_pod_runs_the_stages_with_namespaces_and_without(jar, lab, release):
    [alias] = read_yaml(POD)["spec"]["hostAliases"]
    serve(lab, *alias["hostnames"], alias["ip"])
    jar.write("belljar.ini", STAGES.format(f"{QUERY}; exit 3"))
    assert run_pod(jar).check(3).stdout.endswith("in jar 1\nthe database\n")
    be_a_default_container(jar)
    assert "--seal auto" in run_pod(jar, "--seal namespaces").check(125).stderr
    assert run_pod(jar).check(3).stdout.endswith("in jar 1\nthe database\n")


@pytest.mark.parametrize("sums", ["0" * 64 + "  {}\n", ""], ids=["wrong", "unlisted"])
def test_a_download_without_its_checksum_is_not_installed(jar, release, sums):
    jar.write("belljar.ini", STAGES.format("true"))
    [binary] = release.glob(f"*-{os.uname().machine}")
    jar.write(release / "SHA256SUMS", sums.format(binary.name))
    for result in run_gitlab(jar, 1), run_pod(jar):
        assert "sha256sum" in result.check(1).stderr
    assert os.listdir("/usr/local/bin") == []
