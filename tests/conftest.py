import os
import shutil
import signal
import subprocess
import sys
import sysconfig

import pytest
from hypothesis import HealthCheck, settings
from support.project import Project
from uv import find_uv_bin

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background jobs ignore Ctrl-C, and so would every `pins` that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Nothing listens on the discard port, so a test that forgets its index fails at once.
NO_INDEX = "http://127.0.0.1:9/simple"


def search_path():
    """Scripts and hooks call `pins` and `uv` by name, and the environment may not be activated.

    A version manager's shims are left out: asking them is most of the time of a run of uv.
    """
    folders = [folder for folder in os.get_exec_path() if os.path.basename(folder) != "shims"]
    # `uv lock` wants a Python from outside a virtual environment.
    base = sysconfig.get_path("scripts", vars={"base": sys.base_prefix})
    return os.pathsep.join([sysconfig.get_path("scripts"), base, *folders])


@pytest.fixture(scope="session")
def new_uv_cache(tmp_path_factory):
    """A cache that knows this machine's Pythons and nothing else, so that no test asks them."""
    folder = tmp_path_factory.mktemp("uv-cache")
    command = [find_uv_bin(), "python", "list", "--only-installed", "--cache-dir", folder]
    environment = {**os.environ, "PATH": search_path()}
    subprocess.run([*command, "--offline"], env=environment, capture_output=True, check=False)
    return folder


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory, new_uv_cache):
    """Keep the developer's settings out of a test, and a test out of the developer's folders."""
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("PATH", search_path())
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    if request.node.get_closest_marker("network"):
        return
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(new_uv_cache, home / "uv-cache")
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
