import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from uv import find_uv_bin

from engine_pins.findings import CouldNotLook, InputError, Location, redact
from engine_pins.formats.target import Target
from engine_pins.index.client import UnknownPackage, UnknownRelease
from engine_pins.workspace.model import IndexSpec, LockSpec

CUTOFF = "2026-06-01T00:00:00Z"


def versions(releases):
    return [str(release.version) for release in releases]


@pytest.mark.parametrize("json", [True, False])
def test_both_kinds_of_page_say_the_same(index, new_run, json):
    index.json = json
    wheel = index.add("My.App", "1.10+cpu", python=">=3.9", uploaded="2026-02-03")
    index.add("My.App", "1.9", yanked="it <crashes>")
    index.add("My.App", "1.9", sdist=True, yanked=True)
    for stray in ("my_app-1.0-py2.7.egg", "my-app-extras-3.0.tar.gz", "my_app-nonsense.zip"):
        index.add_file("my-app", "3.0", stray, b"")
    old, new = new_run().releases("MY_app")
    assert versions([old, new]) == ["1.9", "1.10+cpu"]
    assert (old.name, old.yanked, old.yanked_reason) == ("my-app", True, "it <crashes>")
    assert old.sdist.filename == "my_app-1.9.tar.gz"
    [file] = new.files
    assert (file.filename, file.sha256, file.yanked) == (wheel.filename, wheel.sha256, False)
    assert (file.requires_python, file.upload_time) == (">=3.9", datetime(2026, 2, 3, tzinfo=UTC))
    assert file.url == f"{index.origin}/files/my_app-1.10%2Bcpu-py3-none-any.whl"


def test_a_version_is_found_in_any_spelling(index, new_run):
    for version in ("1.0", "1.0.1", "10.0", "0", "2!1.0rc1"):
        index.add("app", version)
    run = new_run()
    assert run.release("app", "1.0.0").files[0].filename == "app-1.0-py3-none-any.whl"
    assert all(run.release("app", version) for version in ("v1", "0.0", "2!1rc1"))
    assert run.release("app", "1.1") is run.release("app", "../x") is None


def test_unknown_packages_and_versions(index, new_run):
    index.add("app", "1.0")
    with pytest.raises(UnknownPackage, match=f"typo: it is not on {index.url}"):
        new_run().releases("typo")
    with pytest.raises(UnknownRelease, match=r"app 2\.0"):
        new_run().metadata("app", "2.0")


@pytest.mark.parametrize("name", ["../app", "--index-url", "a/b", "app?x", "", "a b", "app\n"])
def test_a_name_never_becomes_a_path_or_a_url(index, new_run, name):
    with pytest.raises(InputError, match="is not a package's name"):
        new_run().open(name, "1.0")
    with pytest.raises(InputError, match="is not a package's name"):
        new_run(indexes=[IndexSpec(index.url, (name,))]).write_routed_index(Path())
    assert not index.requests


def test_the_cutoff_hides_later_and_undated_files(index, new_run):
    index.add("app", "1.0")
    index.add("app", "1.0", sdist=True, uploaded="2026-07-01")
    index.add("app", "2.0", uploaded="2026-07-01")
    index.add("app", "3.0", uploaded=None)
    run = new_run(exclude_newer=CUTOFF)
    [release] = run.releases("app")
    assert (str(release.version), release.sdist) == ("1.0", None)
    assert versions(run.releases("app", ignore_cutoff=True)) == ["1.0", "2.0", "3.0"]
    assert run.release("app", "2.0")


def test_the_first_index_with_the_package_wins_unless_all_are_searched(index, other, new_run):
    index.add("app", "2.0")
    index.add("lib", "1.0")
    other.add("app", "1.0")
    run = new_run(indexes=[IndexSpec(other.url)])
    assert versions(run.releases("app")) == versions(run.releases("lib")) == ["1.0"]
    assert "/simple/app/" not in index.paths
    path, strategy = run.access.root, ("--index-strategy", "unsafe-best-match")
    spec = LockSpec(
        "a", "b", path, Location(path), Target(), indexes=(IndexSpec(other.url),), uv_args=strategy
    )
    assert versions(run.for_lock(spec).releases("app")) == ["1.0", "2.0"]


def test_a_routed_package_comes_from_its_index_alone(index, other, new_run):
    other.upload_times = False
    other.add("torch", "2.6.0+cpu", ["filelock"])
    other.add("lib", "0.1")
    for name in ("torch", "torchvision", "lib"):
        index.add(name, "2.7.0")
    run = new_run(indexes=[IndexSpec(other.url, ("torch", "torchvision"))], exclude_newer=CUTOFF)
    assert versions(run.releases("torch")) == ["2.6.0+cpu"]
    assert versions(run.releases("lib")) == ["2.7.0"]
    assert str(run.metadata("torch", "2.6.0").requires[0]) == "filelock"
    with pytest.raises(UnknownPackage, match=other.url):
        run.releases("torchvision")
    assert index.paths == ["/simple/lib/"]


@pytest.mark.parametrize("metadata_files", [True, False])
def test_uv_resolves_through_the_routed_index(index, other, new_run, tmp_path, metadata_files):
    other.auth, other.upload_times, other.metadata_files = ("me", "s3cret"), False, metadata_files
    wheel = other.add("torch", "2.6.0+cpu", ["lib"])
    other.add("torch", "2.6.1+cpu", yanked=True)
    other.add("lib", "0.1")
    index.add("torch", "2.7.0")
    index.add("lib", "1.0")
    run = new_run(indexes=[IndexSpec(other.url_with(*other.auth), ("torch",))])
    run.write_routed_index(tmp_path / "routed")
    arguments = ["pip", "compile", "-", "--no-config", "--format", "pylock.toml", "--index"]
    lock = subprocess.check_output(
        [find_uv_bin(), *arguments, (tmp_path / "routed").as_uri()],
        input="torch",
        text=True,
    )
    assert wheel.sha256 in lock
    assert "lib-1.0-" in lock
    assert "s3cret" not in redact(lock)
    home = run.cache.folder.parent
    assert not [
        path for path in home.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]


def test_folders_serve_as_indexes_and_find_links(index, new_run, project):
    wheel, sdist = index.add("app", "1.0", ["lib"]), index.add("my-lib", "2.0", sdist=True)
    index.add("my-lib", "1.0")
    project.write(
        {
            "simple/app/index.html": f'<a href="{wheel.filename}">app</a>',
            f"simple/app/{wheel.filename}": wheel.data,
            f"my wheels/{sdist.filename}": sdist.data,
        }
    )
    specs = [IndexSpec("simple"), IndexSpec("my wheels", kind="find-links")]
    run = new_run(indexes=specs, exclude_newer=CUTOFF)
    assert str(run.metadata("app", "1.0").requires[0]) == "lib"
    assert run.release("app", "1.0").files[0].sha256 == wheel.sha256
    assert versions(run.releases("my-lib")) == ["1.0", "2.0"]
    assert "my_lib/__init__.py" in run.open("my-lib", "2.0")
    with pytest.raises(CouldNotLook, match="no such folder"):
        new_run(indexes=[IndexSpec("misspelt")]).releases("app")


def test_a_page_serves_as_find_links(index, other, new_run):
    other.json = False
    other.add("app", "2.0")
    index.add("app", "1.0")
    specs = [IndexSpec(f"{other.url}/app/", kind="find-links")]
    assert versions(new_run(indexes=specs).releases("app")) == ["1.0", "2.0"]
    assert versions(new_run(indexes=specs, offline=True).releases("app")) == ["1.0", "2.0"]


def test_a_page_is_fetched_once_a_run_and_then_revalidated(index, new_run):
    index.add("app", "1.0")
    run = new_run()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: run.with_options().releases("app"), range(8)))
    assert versions(new_run().releases("app")) == ["1.0"]
    assert [request.status for request in index.requests] == [200, 304]


def test_a_warm_run_reads_a_known_release_without_the_network(index, other, new_run):
    served = index.add("app", "1.0", ["lib"], files={"app.py": "x = 1"})

    def look():
        run = new_run(indexes=[IndexSpec(other.url)])
        return run.metadata("app", "1.0"), run.open("app", "1.0").read("app.py")

    first = look()
    index.requests.clear()
    other.requests.clear()
    assert look() == first
    assert index.requests == other.requests == []
    served.yanked = True
    assert new_run().release("app", "1.0").yanked
    index.add("app", "2.0")
    assert new_run().open("app", "2.0").file.filename.startswith("app-2.0")


def test_a_remembered_link_that_no_longer_works_is_looked_up_again(index, new_run):
    index.add("app", "1.0")
    new_run().releases("app")
    index.remove("app", "1.0")
    moved = index.add("app", "1.0", tag="py2.py3-none-any")
    assert new_run().open("app", "1.0").key == moved.sha256


def test_offline_uses_the_cache_and_never_calls_a_miss_an_absence(index, new_run):
    index.add("app", "1.0", ["lib"])
    index.add("app", "2.0")
    expected = new_run().metadata("app", "1.0")
    index.requests.clear()
    run = new_run(offline=True)
    assert run.metadata("app", "1.0") == expected
    assert versions(run.releases("app")) == ["1.0", "2.0"]
    for name, version in (("app", "2.0"), ("app", "3.0"), ("lib", "1.0")):
        with pytest.raises(CouldNotLook, match="offline") as raised:
            run.metadata(name, version)
        assert not isinstance(raised.value, UnknownPackage)
    with pytest.raises(CouldNotLook, match="offline"):
        run.release("app", "3.0")
    assert not index.requests


@pytest.mark.network
def test_a_large_real_wheel_is_listed_and_read_by_ranges(new_run, monkeypatch, tmp_path):
    monkeypatch.setenv("PINS_CACHE_DIR", str(tmp_path / "cache"))
    run = new_run(target=Target("3.12", "x86_64-manylinux_2_31"))
    archive = run.open("vllm", "0.29.0")
    assert run.bytes_downloaded < 2_000_000
    sources = [name for name in archive.names if name.endswith(".py")]
    archive.prefetch(sources)
    assert sum(len(archive.read(name)) for name in sources) > 20_000_000
    assert run.bytes_downloaded < 20_000_000
    assert "transformers>=5.10.4" in map(str, run.metadata("vllm", "0.29.0").requires)
