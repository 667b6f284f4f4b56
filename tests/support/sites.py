"""A bump's work on the version sites, in this process, and a host that serves a folder."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.upgrade.sites import Sites
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

OLD, NEW = "0.27.1", "0.29.0"


def bump_sites(root, *, package="vllm", old=(OLD,), inputs=(), offline=False):
    """The changed files by name, and what the steps returned."""
    files = Files(root)
    index = Index(load_access(root, offline=offline))
    sites = Sites(Workspace(root), files, index, package, old, NEW)
    changes = sites.move_urls() + sites.move_versions(inputs, {})
    return {files.name(path): data for path, data in files.changed.items()}, changes


def places(report):
    """Of the errors and warnings."""
    return [(f.code, f.path.name, f.line) for f in report.findings if f.severity != "note"]


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder):
    """Gives the folder's URL on loopback. Each folder in it has a listing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
