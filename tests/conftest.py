import os
import sysconfig

import pytest
from hypothesis import HealthCheck, settings
from support.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Nothing listens on the discard port, so a test that forgets its index fails at once.
NO_INDEX = "http://127.0.0.1:9/simple"


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    """Keep the developer's settings out of a test, and a test out of the developer's folders."""
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("NO_COLOR", "1")
    # Scripts and hooks call `pins` and `uv` by name, and the environment may not be activated.
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    if request.node.get_closest_marker("network"):
        return
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_", "XDG_", "GIT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NETRC", raising=False)
    for name, value in {
        "HOME": home,
        "USERPROFILE": home,
        "APPDATA": home / ".config",
        "PINS_CACHE_DIR": home / "pins-cache",
        "UV_CACHE_DIR": home / "uv-cache",
        "UV_DEFAULT_INDEX": NO_INDEX,
        "UV_HTTP_RETRIES": "0",
        "UV_PYTHON_DOWNLOADS": "never",
    }.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def index(monkeypatch):
    """An empty index on loopback, set as the user's default index."""
    from support.loopback import LoopbackIndex

    with LoopbackIndex() as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        yield server


@pytest.fixture
def project(tmp_path):
    """An empty folder to write files in and run `pins` in."""
    return Project(tmp_path / "project")
