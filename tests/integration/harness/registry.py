"""A registry in the lab for cargo, npm and pip. Every package is made here, at version 1.0.0."""

import hashlib
import http.server
import importlib.util
import io
import json
import tarfile
import zipfile
from pathlib import Path

from . import HOST

# What some version of pytest imports, on some version of Python.
PYTEST_MODULES = [
    "pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "attr", "pygments",
    "exceptiongroup", "tomli",
]


def tarball(folder, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "text/plain")
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


class Registry:
    def __init__(self, lab):
        lab.add_host("registry.test", HOST)
        self.files = {}
        self.server = lab.tcp(HOST, 0, lambda connection: Handler(connection, ("", 0), self))
        self.url = f"http://registry.test:{self.server.port}"
        self.add_json("/crates/config.json", {"dl": f"{self.url}/crates/files"})

    def add_json(self, path, value):
        self.files[path] = json.dumps(value).encode()

    def add_crate(self, name, code):
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        crate = tarball(f"{name}-1.0.0", {"Cargo.toml": manifest, "src/lib.rs": code})
        self.files[f"/crates/files/{name}/1.0.0/download"] = crate
        self.add_json(f"/crates/{name[:2]}/{name[2:4]}/{name}", {
            "name": name, "vers": "1.0.0", "deps": [], "features": {},
            "cksum": hashlib.sha256(crate).hexdigest(),
        })

    def add_node_package(self, name, code):
        manifest = {"name": name, "version": "1.0.0"}
        path = f"/npm/{name}/-/{name}-1.0.0.tgz"
        self.files[path] = tarball(
            "package", {"package.json": json.dumps(manifest), "index.js": code}
        )
        dist = {"tarball": self.url + path, "shasum": hashlib.sha1(self.files[path]).hexdigest()}
        self.add_json(f"/npm/{name}", {
            "name": name, "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": {**manifest, "dist": dist}},
        })

    def add_wheel(self, name, files):
        out, info = io.BytesIO(), f"{name}-1.0.0.dist-info"
        with zipfile.ZipFile(out, "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
            archive.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n"
            )
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{info}/RECORD", "")
        wheel = f"{name}-1.0.0-py3-none-any.whl"
        self.files[f"/wheels/{wheel}"] = out.getvalue()
        self.files[f"/simple/{name}/"] = f'<a href="/wheels/{wheel}">{wheel}</a>'.encode()

    def add_pytest(self):
        """Packs the pytest that runs these tests, with all that it imports, as one wheel."""
        files = {}
        for spec in filter(None, map(importlib.util.find_spec, PYTEST_MODULES)):
            origin = Path(spec.origin)
            top = origin.parent if spec.submodule_search_locations else origin
            for path in top.rglob("*.py") if top.is_dir() else [top]:
                files[str(path.relative_to(top.parent))] = path.read_bytes()
        self.add_wheel("pytest", files)
