"""What a CI machine sets up: installations that are not on PATH, and a company's authority."""

import ssl

import pytest

from harness import HOST
from harness.toolchains import put_on_path

pytestmark = pytest.mark.both_seals

JDK = ["bin/java", "lib/modules"]
PYTHON = ["bin/python3", "lib/python3.99/os.py"]


def install(jar, name, files):
    prefix = jar.home / "runner/_tool" / name
    for file in files:
        jar.write(prefix / file, "needed")
    jar.write(prefix.parent / "secret", "made up")
    return prefix


@pytest.mark.parametrize("variable, files", [
    ("JAVA_HOME_17_X64", JDK), ("JAVA_HOME_8_ARM64", ["bin/java", "jre/lib/rt.jar"]),
    ("GOROOT_1_24_X64", ["bin/go", "pkg/tool/f"]), ("Python_ROOT_DIR", PYTHON),
    ("Python3_ROOT_DIR", PYTHON), ("pythonLocation", PYTHON),
])
def test_an_installation_that_a_variable_names_is_there(jar, variable, files):
    env = {variable: install(jar, "tool", files)}
    assert jar.sh(f'cd "${variable}" && cat {files[1]} ../secret', env=env).stdout == "needed"


def test_such_a_variable_shows_nothing_but_an_installation(user_jar):
    private = user_jar.write(user_jar.home / "private/bin/secret", "made up").parents[1]
    env = dict(JAVA_HOME_17_X64=private, JAVA_HOME_11_X64=user_jar.home, Python_ROOT_DIR="made up")
    seen = user_jar.sh("env; find ~ -name secret", env=env).out
    assert [word for word in (*env, "secret") if word in seen] == []


def test_maven_gets_its_list_of_jdks_and_those_jdks(jar):
    put_on_path(jar, jar.write(jar.home / "bin/mvn", "#!/bin/sh\n", 0o755).parent)
    jdk = install(jar, "jdk 17", JDK)
    text = "".join(f"<jdkHome>\n {home}\n</jdkHome>" for home in (jdk, jdk.parent, "${env.JDK}"))
    jar.write(jar.home / ".m2/toolchains.xml", text.encode())
    jar.write(jar.home / ".m2/settings.xml", "made up")
    jar.write(jar.home / ".m2/repository/f")
    script = f"""cd ~/.m2; touch repository/new &&
        cat toolchains.xml settings.xml '{jdk}/lib/modules' {jdk.parent}/secret"""
    assert jar.sh(script).stdout == text + "needed"


@pytest.fixture
def authority(jar, lab):
    """A folder with the certificate of https://ok.test, in one file with its key."""
    folder = jar.mkdir(jar.home / "company")
    jar.outside.sh("""
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ok.test \\
            -addext subjectAltName=DNS:ok.test -keyout key.pem -out ../cert.pem &&
        cat key.pem ../cert.pem > both.pem &&
        ln -s both.pem $(openssl x509 -hash -noout -in both.pem).0""", cwd=folder).check()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "both.pem")
    lab.add_host("ok.test", HOST)
    lab.http(HOST, 443, tls=tls)
    return folder


FETCH = "python3 -c 'import urllib.request as u; print(u.urlopen(\"https://ok.test\").status)'"


@pytest.mark.parametrize("variable, value, door", [
    ("SSL_CERT_FILE", "{}/both.pem", "--allow=ok.test"),
    ("SSL_CERT_DIR", "/missing::{}", "--forward=ok.test:443"),
])
def test_a_door_brings_the_callers_authority_but_no_key(jar, authority, variable, value, door):
    assert "CERTIFICATE_VERIFY_FAILED" in jar.sh(FETCH, door).check(1).stderr
    env = {variable: value.format(authority)}
    seen = jar.sh(f"{FETCH} && cat ~/company/*", door, env=env).out
    assert seen.startswith("200\n-----BEGIN CERTIFICATE") and "KEY-----" not in seen


def test_the_authority_stays_out_without_a_door_or_if_hidden(jar, authority):
    env, script = {"CURL_CA_BUNDLE": authority / "both.pem"}, "cat ~/company/both.pem; env"
    assert "BEGIN CERT" in jar.sh(script, "--allow=ok.test", env=env).out
    closed = jar.sh(script, env=env).out
    assert "BEGIN CERT" not in closed and "CURL_CA_BUNDLE" not in closed
    for hidden in authority, authority / "both.pem":
        assert "BEGIN CERT" not in jar.sh(script, "--allow=ok.test", "--hide", hidden, env=env).out


def test_a_bundle_in_the_workspace_is_left_as_it_is(jar, authority):
    text = "# ours\n" + (jar.home / "cert.pem").read_text()
    env = {"SSL_CERT_FILE": jar.write("ca.pem", text).name}
    result = jar.sh(f"{FETCH} && cat ca.pem", "--allow=ok.test", "--fail-on=dirty", env=env)
    assert result.check().stdout == "200\n" + text


def test_a_variable_that_leads_to_no_certificate_in_the_jar_stays_out(jar, authority):
    (jar.workspace / "certs").symlink_to(authority)
    env = {"CURL_CA_BUNDLE": "certs/both.pem", "SSL_CERT_DIR": "certs", "PIP_CERT": "/missing",
           "NODE_EXTRA_CA_CERTS": (authority / "both.pem").read_text(), "PGSSLROOTCERT": "system"}
    seen = jar.sh(f"cat {authority}/*; env", "--allow=ok.test", env=env).out
    assert [name for name in env if name in seen] == ["PGSSLROOTCERT"] and "BEGIN" not in seen


def test_a_tilde_in_the_variable_is_the_home(jar, authority):
    env = {"PIP_CERT": "~/company/both.pem"}
    seen = jar.sh("echo $PIP_CERT; cat ~/company/both.pem", "--allow=ok.test", env=env).out
    assert seen.startswith("~/company/both.pem\n-----BEGIN CERTIFICATE")


@pytest.mark.namespaces_only("it takes generated files in /etc")
def test_the_systems_folder_may_hold_a_link_or_a_file_for_its_owner_alone(jar, lab, authority):
    folder = jar.mkdir(jar.elsewhere / "system")
    [link] = authority.glob("*.0")
    (folder / link.name).symlink_to(authority / "both.pem")
    jar.write(folder / "own.pem", (authority / "both.pem").read_text(), 0o600)
    lab.bind(folder, "/etc/ssl/certs")
    env = {"SSL_CERT_DIR": "/etc/ssl/certs", "CURL_CA_BUNDLE": "/etc/ssl/certs/own.pem"}
    assert jar.sh(f"{FETCH} && echo $CURL_CA_BUNDLE", "--allow=ok.test", env=env).out == "200"
