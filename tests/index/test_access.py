import os
import subprocess
from pathlib import Path

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT
from support.project import Project
from uv import find_uv_bin

from engine_pins.findings import InputError
from engine_pins.index.access import load_access


@pytest.fixture(autouse=True)
def no_default_index(monkeypatch, isolated):
    monkeypatch.delenv("UV_DEFAULT_INDEX")


def test_with_no_settings_it_is_the_public_index(project):
    access = load_access(project.root)
    assert (access.default_index, access.extra_indexes) == (PYPI_SIMPLE_ENDPOINT, ())
    assert not access.offline


def test_variables_come_before_the_project_and_that_before_the_user(project, monkeypatch):
    user = 'index-url = "http://user.test"\nextra-index-url = ["http://c.test"]\noffline = true'
    Project(os.environ["HOME"]).write({".config/uv/uv.toml": user})
    project.write(
        {
            "pyproject.toml": """
                [tool.uv]
                index = [
                    { name = "b", url = "http://b.test" },
                    { name = "a", url = "http://hidden.test" },
                    { name = "only-when-named", url = "http://x.test", explicit = true },
                    { url = "http://project.test", default = true },
                    { url = "wheels", format = "flat" },
                ]
                """,
            "member/pyproject.toml": "[project]\nname = 'uvicorn'",
        }
    )
    monkeypatch.setenv("UV_INDEX", "a=http://a.test")
    access = load_access(project.root / "member")
    assert access.default_index == "http://project.test"
    assert access.extra_indexes == ("http://a.test", "http://b.test", "http://c.test")
    assert access.find_links == ((project.root / "wheels").as_uri(),)
    assert access.offline
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    assert load_access(project.root).extra_indexes == ("http://a.test",)


def test_uv_gets_the_users_index_and_nothing_that_changes_a_resolution(
    index, other, project, monkeypatch
):
    other.auth = ("me", "s3cret")
    for version in ("1.0", "2.0"):
        other.add("app", version, ["lib"])
    index.add("lib", "1.0")
    settings = f"""
        resolution = "lowest"
        cache-dir = "cache"
        system-certs = false
        allow-insecure-host = ["a.test", "b.test"]
        index = [{{ name = "corp", url = "{other.url}" }}]
        [pip]
        index-url = "{index.url}"
        """
    project.write({"uv.toml": settings, "limit.txt": "app<2"})
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.delenv("UV_CACHE_DIR")
    for name, value in {
        "UV_INDEX_CORP_USERNAME": "me",
        "UV_INDEX_CORP_PASSWORD": "s3cret",
        "UV_CONSTRAINT": "limit.txt",
        "UV_OVERRIDE": "limit.txt",
        "UV_EXCLUDE_NEWER": "2020-01-01",
    }.items():
        monkeypatch.setenv(name, value)
    lock = subprocess.check_output(
        [find_uv_bin(), "pip", "compile", "-", "--no-config", "--no-header", "--no-annotate"],
        input="app",
        text=True,
        cwd=project.root,
        env=load_access(project.root).uv_environment(),
    )
    assert lock.split() == ["app==2.0", "lib==1.0"]
    assert (project.root / "cache").is_dir()


def test_a_uv_that_reads_its_own_files_is_not_told_twice(project):
    project.write({"uv.toml": 'index-url = "http://a.test"'})
    access = load_access(project.root, offline=True)
    assert access.uv_environment()["UV_DEFAULT_INDEX"] == "http://a.test"
    own = access.uv_environment(project_settings=True)
    assert "UV_DEFAULT_INDEX" not in own
    assert (own["UV_OFFLINE"], own["UV_PYTHON_DOWNLOADS"]) == ("1", "never")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(project, encoding):
    project.write({"uv.toml": '# é\r\nindex-url = "http://a.test"'.encode(encoding)})
    assert load_access(project.root).default_index == "http://a.test"


@pytest.mark.parametrize(
    ("name", "text", "line", "message"),
    [
        ("uv.toml", "offline = true\nindex-url = 3", 2, "`index-url` must be a string"),
        ("uv.toml", "[[index]]\nurl = ''", 1, "needs a `url`"),
        ("uv.toml", "[[index]]\nname = 'a'", 1, "needs a `url`"),
        ("uv.toml", "offline = true\nindex-url =", 2, "not valid TOML"),
        ("pyproject.toml", "[tool.uv]\nfind-links = 'a'", 2, "`find-links` must be a list"),
        ("pyproject.toml", "[tool.uv.pip]\nx = 1\nindex-url = []", 3, "must be a string"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(project, name, text, line, message):
    with pytest.raises(InputError, match=message) as raised:
        load_access(project.write({name: text}).root)
    [problem] = raised.value.problems
    assert (Path(problem.path).name, problem.line) == (name, line)
