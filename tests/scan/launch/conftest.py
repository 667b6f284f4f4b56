import pytest

from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.scan.launch import LaunchScan
from engine_pins.workspace.files import Files
from engine_pins.workspace.walk import walk


@pytest.fixture
def scan(project, index):
    """Write files, and check their launches against a release on the loopback index."""

    def run(files, version="2.0", previous=None, engine="vllm"):
        root = project.write(files).root
        view = Index(load_access(root))
        return LaunchScan(walk(root), Files(root)).check(view, engine, version, previous)

    return run
