import pytest

from engine_pins.index.access import load_access
from engine_pins.index.client import Index


@pytest.fixture
def new_run(project):
    """Makes the client of a new run, which shares only the cache on disk with earlier ones."""

    def make(offline=False, **options):
        return Index(load_access(project.root, offline=offline)).with_options(**options)

    return make


@pytest.fixture
def cached_files(new_run):
    return lambda: [path for path in new_run().cache.folder.rglob("*") if path.is_file()]


@pytest.fixture
def other():
    from support.loopback import LoopbackIndex

    with LoopbackIndex() as server:
        yield server
