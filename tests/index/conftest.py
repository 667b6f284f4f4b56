import pytest

from engine_pins.findings import Location
from engine_pins.formats.target import Target
from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.workspace.model import LockSpec


@pytest.fixture
def new_run(project):
    """Makes the client of a new run, which shares only the cache on disk with earlier ones."""

    def make(offline=False, target=None, indexes=(), **settings):
        lock, target = project.root / "lock.txt", target or Target()
        spec = LockSpec("app", "cpu", lock, Location(lock), target, indexes=indexes, **settings)
        return Index(load_access(project.root, offline=offline)).for_lock(spec)

    return make


@pytest.fixture
def cached_files(new_run):
    return lambda: list(new_run().cache.folder.glob("*/*/*/*"))


@pytest.fixture
def other():
    from support.loopback import LoopbackIndex

    with LoopbackIndex() as server:
        yield server
