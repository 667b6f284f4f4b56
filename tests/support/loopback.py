"""A package index on 127.0.0.1, for the real uv and for our own client."""

import base64
import hashlib
import json
import re
import socketserver
import threading
from dataclasses import dataclass
from html import escape
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, unquote, urlsplit

from packaging.utils import canonicalize_name

from support.distributions import build_sdist, build_wheel, core_metadata, stem

JSON_PAGE = "application/vnd.pypi.simple.v1+json"


@dataclass
class Served:
    """One file of the index. Change a field to change what is served."""

    filename: str
    version: str
    data: bytes
    sha256: str | None
    metadata: bytes | None = None
    uploaded: str | None = "2026-01-01"
    python: str | None = None
    yanked: bool | str = False


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    """By lower-case name."""
    status: int = 0


@dataclass
class Fault:
    kind: int | str
    path: str
    times: float


class LoopbackIndex:
    """Every option is also an attribute that a test may change while the index runs.

    json: offer PEP 691 pages besides PEP 503 ones. ranges: True, False (ignored), "no-suffix"
    (416 for `bytes=-N`) or "refused" (416 for all). auth: a user name and password to demand.
    tls: a server's SSLContext, fixed at the start.
    """

    def __init__(
        self, *, json=True, upload_times=True, metadata_files=True, ranges=True, auth=None, tls=None
    ):
        self.json = json
        self.upload_times = upload_times
        self.metadata_files = metadata_files
        self.ranges = ranges
        self.auth = auth
        self.cache_control = "no-cache"
        self.projects = {}
        self.files = {}
        self.requests = []
        self._faults = []
        self._redirects = None
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_address[1]}"
        self.url = f"{self.origin}/simple"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        """Take the index down."""
        if not self._closing.is_set():
            self._closing.set()
            self._server.shutdown()
            self._server.server_close()

    def url_with(self, user, password):
        return self.url.replace("://", f"://{quote(user, safe='')}:{quote(password, safe='')}@")

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def add(
        self,
        name,
        version,
        requires=(),
        *,
        files=None,
        python=None,
        tag="py3-none-any",
        extras=(),
        sdist=False,
        dynamic=False,
        **listing,
    ):
        """Add a wheel, or with `sdist` an sdist in its place. Add again for more files.

        Text in `files` is dedented. A `dynamic` sdist tells its dependencies only when built.
        `listing` is `uploaded` and `yanked`.
        """
        if files is None:
            files = {f"{canonicalize_name(name).replace('-', '_')}/__init__.py": ""}
        metadata = core_metadata(name, version, requires, python, extras)
        data = build_wheel(name, version, metadata, files, tag)
        filename = f"{stem(name, version)}-{tag}.whl"
        if sdist:
            info = core_metadata(name, version, requires, python, extras, dynamic)
            data = build_sdist(name, version, info, files, data)
            filename, metadata = f"{stem(name, version)}.tar.gz", None
        return self.add_file(
            name, version, filename, data, metadata=metadata, python=python, **listing
        )

    def add_file(self, name, version, filename, data, **listing):
        served = Served(filename, version, data, hashlib.sha256(data).hexdigest(), **listing)
        self.projects.setdefault(canonicalize_name(name), {})[filename] = served
        self.files[filename] = served
        return served

    def remove(self, name, version):
        project = self.projects[canonicalize_name(name)]
        for filename in [key for key, served in project.items() if served.version == version]:
            del project[filename], self.files[filename]

    def fail(self, status, path="", times=float("inf")):
        """Answer this status to requests whose path contains `path`."""
        self._faults.append(Fault(status, path, times))

    def stall(self, path="", times=float("inf")):
        """Accept the request and never answer."""
        self._faults.append(Fault("stall", path, times))

    def cut(self, path="", times=float("inf")):
        """Hang up halfway through the body."""
        self._faults.append(Fault("cut", path, times))

    def heal(self):
        self._faults.clear()

    def redirect_files_to(self, other):
        """Send downloads to another index, which then serves this one's files."""
        other.files = self.files
        self._redirects = other

    def _take_fault(self, path):
        with self._lock:
            for fault in self._faults:
                if fault.path in path and fault.times > 0:
                    fault.times -= 1
                    return fault.kind
        return None

    def _answer(self, request):
        if self.auth:
            token = base64.b64encode(":".join(self.auth).encode()).decode()
            if request.headers.get("authorization") != f"Basic {token}":
                return 401, {"WWW-Authenticate": 'Basic realm="index"'}, b""
        folder, _, name = request.path.strip("/").partition("/")
        if folder == "simple" and name in self.projects:
            return self._page(name, request)
        if folder == "files" and self._redirects:
            return 302, {"Location": self._redirects.origin + quote(request.path)}, b""
        if folder == "files" and name in self.files:
            return self._download(self.files[name].data, request.headers.get("range"))
        wheel = self.files.get(name.removesuffix(".metadata"))
        if folder == "files" and wheel and wheel.metadata and self.metadata_files:
            return 200, {}, wheel.metadata
        return 404, {}, b""

    def _page(self, name, request):
        served = list(self.projects[name].values())
        files = [self._listing(file) for file in served]
        if self.json and JSON_PAGE in request.headers.get("accept", ""):
            versions = list(dict.fromkeys(file.version for file in served))
            page = {"meta": {"api-version": "1.1"}, "name": name, "versions": versions}
            kind, body = JSON_PAGE, json.dumps({**page, "files": files}).encode()
        else:
            links = "\n".join(map(_anchor, files))
            kind, body = "text/html", f"<!DOCTYPE html><html><body>\n{links}</body></html>".encode()
        tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        headers = {"Content-Type": kind, "ETag": tag, "Cache-Control": self.cache_control}
        unchanged = request.headers.get("if-none-match") == tag
        return (304, headers, b"") if unchanged else (200, headers, body)

    def _listing(self, file):
        listing = {
            "filename": file.filename,
            "url": f"../../files/{quote(file.filename)}",
            "hashes": {"sha256": file.sha256} if file.sha256 else {},
            "size": len(file.data),
            "requires-python": file.python,
            "yanked": file.yanked,
        }
        if self.upload_times and file.uploaded:
            listing["upload-time"] = file.uploaded + ("" if "T" in file.uploaded else "T00:00:00Z")
        if self.metadata_files and file.metadata:
            listing["core-metadata"] = {"sha256": hashlib.sha256(file.metadata).hexdigest()}
        return listing

    def _download(self, data, wanted):
        headers = {"Accept-Ranges": "bytes"} if self.ranges in (True, "no-suffix") else {}
        span = re.fullmatch(r"bytes=(\d*)-(\d*)", wanted or "")
        if not span or not self.ranges:
            return 200, headers, data
        if self.ranges == "refused" or (self.ranges == "no-suffix" and not span[1]):
            return 416, {}, b""
        start = int(span[1]) if span[1] else max(0, len(data) - int(span[2]))
        end = min(len(data), int(span[2]) + 1) if span[1] and span[2] else len(data)
        if start >= len(data):
            return 416, {}, b""
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        return 206, headers, data[start:end]


def _anchor(file):
    sha256, metadata = file["hashes"].get("sha256"), file.get("core-metadata")
    attributes = {
        "href": file["url"] + (f"#sha256={sha256}" if sha256 else ""),
        "data-requires-python": file["requires-python"],
        "data-yanked": "" if file["yanked"] is True else file["yanked"] or None,
        "data-upload-time": file.get("upload-time"),
        "data-core-metadata": metadata and f"sha256={metadata['sha256']}",
    }
    written = (f'{key}="{escape(value)}"' for key, value in attributes.items() if value is not None)
    return f"<a {' '.join(written)}>{escape(file['filename'])}</a><br>"


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        index = self.server.index
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, unquote(urlsplit(self.path).path), headers)
        index.requests.append(request)
        fault = index._take_fault(request.path)
        if fault == "stall" or index._closing.is_set():
            index._closing.wait()
            self.close_connection = True
            return
        if fault == "cut":
            # A 304 has no body to cut, and a client with a warm cache would get a whole answer.
            headers.pop("if-none-match", None)
        status, headers, body = (
            (fault, {"Retry-After": "0"}, b"") if isinstance(fault, int) else index._answer(request)
        )
        request.status = status
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if fault == "cut":
            body, self.close_connection = body[: len(body) // 2], True
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass
