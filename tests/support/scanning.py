"""The scanner's parts, pointed at whatever index the test has set up."""

from pathlib import Path

from engine_pins.formats.target import Target
from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.progress import no_progress
from engine_pins.scan.code.user_code import UserCode
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.modules import View
from engine_pins.workspace.files import Files

TARGET = Target("3.12", "x86_64-manylinux_2_31")


def client(cutoff=None, target=TARGET):
    newest = cutoff and f"{cutoff}T00:00:00Z"
    return Index(load_access(Path.cwd())).with_options(target=target, exclude_newer=newest)


def view_of(versions):
    """The first package is the scanned one."""
    return View(Installation(client(), versions, list(versions)[:1]))


def scan_text(project, text, versions, earlier=None):
    """The report on one file of user code."""
    project.write({"app.py": text})
    installation = Installation(client(), versions, versions)
    paths, files = [project.root / "app.py"], Files(project.root)
    return UserCode(paths, files).scan(installation, earlier or {}, no_progress)
