"""Real clients go through the doors with no setting of their own."""

import http.server
import io
import json
import shutil
import ssl
import subprocess
import tarfile
import zipfile

import pytest

from harness import HOST, wait_until
from harness.databases import postgres
from harness.doors import attempts_of
from harness.jar import SYSTEM_PATH

pytestmark = [pytest.mark.heavy, pytest.mark.both_seals]

GO = """package main

import ("io"; "log"; "net/http"; "os")

func main() {
    response, err := http.Get(os.Args[1])
    if err != nil || response.StatusCode != 200 {
        log.Fatal(err)
    }
    io.Copy(os.Stdout, response.Body)
}
"""

JAVA = """
import java.net.URI;
import java.net.http.*;

public class Get {
    public static void main(String[] args) throws Exception {
        var uri = URI.create(args[0]);
        uri.toURL().openStream().readAllBytes();
        var request = HttpRequest.newBuilder(uri).build();
        var text = HttpResponse.BodyHandlers.ofString();
        System.out.print(HttpClient.newHttpClient().send(request, text).body());
    }
}
"""

NODE = "fetch(process.argv[1]).then(r => r.ok ? r.text() : process.exit(1)).then(console.log)"

# For each: the program that it needs, and a script that prints "hello" with the help of $url.
CLIENTS = {
    "curl": ("curl", "curl -sSf --cacert $kit/cert.pem $url/hello"),
    "git": ("git", "GIT_SSL_CAINFO=$kit/cert.pem git clone -q $url/repo/.git r && cat r/hello"),
    "python": ("python3", """SSL_CERT_FILE=$kit/cert.pem python3 -c '
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1]).read().decode())' $url/hello"""),
    "pip": ("pip3", """pip3 -q install --retries 0 --cert $kit/cert.pem --index-url $url/simple \\
        $(case $url in http:*) echo --trusted-host ${url#*//};; esac) -t t hello && cat t/hello"""),
    "npm": ("npm", r"""npm --loglevel error install --no-audit --fetch-retries 0 hello >&2 \
        --cafile $kit/cert.pem --registry $url/npm/${url%%:*}/ && cat node_modules/hello/hello"""),
    "go": ("go", "SSL_CERT_FILE=$kit/cert.pem $kit/get $url/hello"),
    "java": ("javac", """java -XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=$kit/trust.p12 \\
        -Djavax.net.ssl.trustStorePassword=made-up -cp $kit Get $url/hello"""),
}


def need(program):
    if not shutil.which(program, path=SYSTEM_PATH):
        pytest.skip(f"needs {program}")


def build(folder, script):
    environment = {"PATH": SYSTEM_PATH, "HOME": str(folder), "GOPROXY": "off"}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=True)


def add_packages(site):
    (site / "simple/hello").mkdir(parents=True)
    with zipfile.ZipFile(site / "simple/hello/hello-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("hello", "hello\n")
        metadata = "Metadata-Version: 2.1\nName: hello\nVersion: 1"
        wheel.writestr("hello-1.dist-info/METADATA", metadata)
        wheel.writestr("hello-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("hello-1.dist-info/RECORD", "")

    (site / "npm").mkdir()
    package = {"name": "hello", "version": "1.0.0"}
    with tarfile.open(site / "npm/hello.tgz", "w:gz") as tar:
        for name, text in (("package.json", json.dumps(package)), ("hello", "hello\n")):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    for scheme in ("http", "https"):
        versions = {"1.0.0": {**package, "dist": {"tarball": f"{scheme}://ok.test/npm/hello.tgz"}}}
        (site / "npm" / scheme).mkdir()
        (site / "npm" / scheme / "hello").write_text(json.dumps({**package, "versions": versions}))


def make_kit(folder):
    build(folder, """
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ok.test \\
            -addext subjectAltName=DNS:ok.test,DNS:no.test -keyout key.pem -out cert.pem 2>&1
        git init -q site/repo && cd site/repo && echo hello | tee ../hello > hello && git add .
        git -c user.name=test -c user.email=test@ok.test commit -qm hello && git update-server-info
    """)
    add_packages(folder / "site")


@pytest.fixture
def kit(once):
    """A test certificate, a site with a package for each manager, and the compiled clients."""
    need("openssl")
    return once("kit", make_kit)


def compile_client(kit, client):
    if client == "go":
        (kit / "get.go").write_text(GO)
        build(kit, "go build get.go")
    elif client == "java":
        (kit / "Get.java").write_text(JAVA)
        build(kit, """
            javac Get.java
            keytool -importcert -noprompt -file cert.pem -keystore trust.p12 -storepass made-up
        """)


@pytest.fixture
def site(lab, kit):
    """Serves the kit as ok.test and no.test, over HTTP and HTTPS. Lists each Host asked for."""
    hosts = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *args):
            hosts.append(self.headers["Host"])

    def serve(connection):
        with connection:
            Handler(connection, ("", 0), None, directory=kit / "site")

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(kit / "cert.pem", kit / "key.pem")
    lab.add_host("ok.test", HOST)
    lab.add_host("no.test", HOST)
    lab.tcp(HOST, 80, serve)
    lab.tcp(HOST, 443, lambda connection: serve(tls.wrap_socket(connection, server_side=True)))
    return hosts


def fetch(jar, kit, script, url, door="--allow=ok.test"):
    options = [door, "--read", kit, "--env", f"kit={kit}", "--env", f"url={url}"]
    return jar.sh(script, *options, record=True)


def check_client(jar, kit, site, script, scheme):
    result = fetch(jar, kit, script, f"{scheme}://ok.test")
    assert result.out == "hello" and result.record["doors"][0]["host"] == "ok.test"
    result = fetch(jar, kit, script, f"{scheme}://no.test").check(86)
    assert set(attempts_of(result)) == {("proxy", "no.test", 443 if scheme == "https" else 80)}
    assert set(site) == {"ok.test"}
    return result.record["attempts"][0]["programs"]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_an_allowed_host_and_no_other(user_jar, once, kit, site, client, scheme):
    program, script = CLIENTS[client]
    need(program)
    once(f"client-{client}", lambda _: compile_client(kit, client))
    assert check_client(user_jar, kit, site, script, scheme), "the program that asked is named"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_node_obeys_the_proxy_or_is_reported_for_ignoring_it(user_jar, kit, site, scheme):
    need("node")
    script = f"NODE_EXTRA_CA_CERTS=$kit/cert.pem node -e '{NODE}' $url/hello"
    if "--use-env-proxy" in user_jar.outside.run("node", "--help").out:
        check_client(user_jar, kit, site, script, scheme)
    else:
        result = fetch(user_jar, kit, script, f"{scheme}://ok.test").check(86)
        assert "went around the proxy" in result.stderr and "--forward" in result.stderr


@pytest.mark.parametrize("client", [*CLIENTS, "node"])
def test_a_client_checks_the_certificate_of_a_forwarded_name(user_jar, once, kit, site, client):
    node = "node", f"NODE_EXTRA_CA_CERTS=$kit/cert.pem node -e '{NODE}' $url/hello"
    program, script = CLIENTS.get(client, node)
    need(program)
    once(f"client-{client}", lambda _: compile_client(kit, client))
    result = fetch(user_jar, kit, script, "https://ok.test", "--forward=ok.test:443")
    assert result.out == "hello" and result.record["doors"][0]["door"] == "forward"
    assert set(site) == {"ok.test"}


def test_psql_reaches_a_database_by_its_port_and_by_its_name(user_jar, lab):
    lab.add_host("postgres", HOST)
    with postgres(user_jar, f"127.0.0.1,{HOST}"):
        refused = 2 if user_jar.seal == "namespaces" else 0  # else loopback is the host's
        for host, door, sealed in ("localhost", "5432", refused), ("postgres", "postgres:5432", 86):
            query = ["psql", "-h", host, "-U", "tester", "-Atc", "select 6 * 7", "postgres"]
            assert user_jar.run("--forward", door, "--", *query).out == "42"
            user_jar.run("--", *query).check(sealed)
        result = user_jar.run("--forward", "5432:postgres:5432", "--", *query).check(86)
        named = "postgres" if user_jar.seal == "namespaces" else HOST  # by the hosts file
        assert f"--forward {named}:5432 " in result.stderr


def test_redis_cli_reaches_a_server_by_its_name(user_jar, lab):
    need("redis-server")
    lab.add_host("redis", HOST)
    user_jar.outside.start("redis-server", "--bind", HOST, "--protected-mode", "no", "--save", "")
    ping = ["redis-cli", "-h", "redis", "ping"]
    wait_until(lambda: user_jar.outside.run(*ping).stdout == "PONG\n")
    assert user_jar.run("--forward", "redis:6379", "--", *ping).out == "PONG"
    result = user_jar.run("--forward", "redis:6380", "--", *ping, record=True).check(86)
    assert attempts_of(result) == [("tcp", "redis", 6379)]
