import gzip
import io
import random
import struct
import tarfile
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from zlib import crc32

import pytest
from support.distributions import build_tar, build_zip

from engine_pins.findings import CouldNotLook
from engine_pins.index import limits

WHEEL, SDIST = "app-1.0-py3-none-any.whl", "app-1.0.tar.gz"
NOISE = random.Random(0).randbytes
FIRST = {f"app/a{number}.py": NOISE(10_000) for number in range(30)}
SECOND = {f"app/b{number}.py": NOISE(10_000) for number in range(30)}
SOURCES = FIRST | SECOND
LARGE = {**FIRST, "app/one.so": NOISE(1_500_000), **SECOND, "app/two.so": NOISE(1_500_000)}


def read_sources(run):
    archive = run.open("app", "1.0")
    archive.prefetch([*SOURCES, "absent.py"])
    return {name: archive.read(name) for name in SOURCES}


def test_members_come_by_a_few_merged_ranges(index, new_run):
    index.add("app", "1.0", files=LARGE)
    run = new_run()
    assert read_sources(run) == SOURCES
    assert len(index.requests) == 4  # The page, the list of files and two runs of sources.
    assert run.bytes_downloaded < 900_000
    assert run.open("app", "1.0").fingerprint("app/one.so") == (
        1_500_000,
        crc32(LARGE["app/one.so"]),
    )
    with pytest.raises(KeyError):
        run.open("app", "1.0").read("absent.py")


@pytest.mark.parametrize("sizes_listed", [True, False])
@pytest.mark.parametrize("ranges", [True, "no-suffix", "refused", False])
def test_any_support_for_ranges_gives_the_same_bytes(index, new_run, ranges, sizes_listed):
    index.ranges, index.json = ranges, sizes_listed
    size = len(index.add("app", "1.0", files=LARGE).data)
    run = new_run()
    assert read_sources(run) == read_sources(new_run(offline=True)) == SOURCES
    assert run.bytes_downloaded < size * (0.3 if ranges in (True, "no-suffix") else 1.01)


def test_a_whole_download_is_checked_against_its_hash(index, new_run):
    index.ranges = False
    served = index.add("app", "1.0", files=LARGE)
    right, served.data = served.data, build_zip({"app/a0.py": "tampered"})
    with pytest.raises(CouldNotLook, match="don't have the hash"):
        new_run().open("app", "1.0")
    served.data = right
    assert read_sources(new_run()) == SOURCES


def test_a_wrong_range_does_not_poison_the_cache(index, new_run):
    served = index.add("app", "1.0", files=LARGE)
    right, served.data = served.data, served.data[:100] + bytes(5000) + served.data[5100:]
    with pytest.raises(CouldNotLook, match="don't have the hash"):
        read_sources(new_run())
    served.data = right
    assert read_sources(new_run()) == SOURCES


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1] + bytes([data[-1] ^ 1])]
)
def test_a_damaged_cache_heals(index, new_run, cached_files, damage):
    index.add("app", "1.0", ["lib"], files=LARGE)
    expected = read_sources(new_run()), new_run().metadata("app", "1.0")
    for path in cached_files():
        path.write_bytes(damage(path.read_bytes()))
    for run in (new_run(), new_run(offline=True)):
        assert (read_sources(run), run.metadata("app", "1.0")) == expected


def test_a_cache_that_cannot_be_written_is_done_without(index, new_run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PINS_CACHE_DIR", str(tmp_path / "file"))
    index.add("app", "1.0", files=LARGE)
    assert read_sources(new_run()) == SOURCES


def test_concurrent_runs_share_a_cache(index, new_run, cached_files):
    index.add("app", "1.0", files=LARGE)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(read_sources, [new_run(), new_run(), new_run()] * 2))
    assert results == [SOURCES] * 6
    assert not [path for path in cached_files() if path.suffix == ".tmp"]


@pytest.mark.parametrize(("filename", "build"), [(SDIST, build_tar), ("app-1.0.zip", build_zip)])
def test_an_sdist_is_read_from_its_top_folder(index, new_run, filename, build):
    index.add_file("app", "1.0", filename, build({"app-1.0/src/app.py": "x = 1"}))
    for archive in (new_run().open("app", "1.0"), new_run(offline=True).open("app", "1.0")):
        assert (archive.names, archive.read("src/app.py")) == (("src/app.py",), b"x = 1")


@pytest.mark.parametrize(("filename", "build"), [(SDIST, build_tar), (WHEEL, build_zip)])
def test_names_in_an_archive_never_become_paths(index, new_run, tmp_path, filename, build):
    names = ["top/../../../escaped.py", f"{tmp_path}/escaped.py", "top/C:\\escaped.py"]
    index.add_file("app", "1.0", filename, build(dict.fromkeys(names, "x")))
    archive = new_run().open("app", "1.0")
    assert [archive.read(name) for name in archive.names] == [b"x"] * 3
    assert not list(tmp_path.parent.rglob("*escaped*"))


def test_links_in_an_sdist_are_left_out(index, new_run):
    link = tarfile.TarInfo("app-1.0/link.py")
    link.type, link.linkname = tarfile.SYMTYPE, __file__
    data = link.tobuf() + gzip.decompress(build_tar({"app-1.0/app.py": ""}))
    index.add_file("app", "1.0", SDIST, gzip.compress(data))
    assert new_run().open("app", "1.0").names == ("app.py",)


@pytest.mark.parametrize("filename", [WHEEL, SDIST])
@pytest.mark.parametrize("data", [b"", b"<html>Sign in</html>", build_tar(FIRST)[:5000]], ids=len)
def test_what_is_no_archive_could_not_be_looked_at(index, new_run, filename, data):
    index.add_file("app", "1.0", filename, data)
    with pytest.raises(CouldNotLook, match="can't read this archive"):
        new_run().open("app", "1.0")


def test_a_member_over_the_limit_is_listed_but_not_read(index, new_run, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBER_BYTES", 1 << 20)
    index.add("app", "1.0", files={"bomb.py": bytes(2 << 20), "fine.py": "x"})
    archive = new_run().open("app", "1.0")
    with pytest.raises(CouldNotLook, match=r"bomb\.py in app.*limit of 1 MB"):
        archive.read("bomb.py")
    assert archive.read("fine.py") == b"x"


def test_a_member_that_lies_about_its_size_is_not_unpacked(index, new_run):
    size = 30_000_000
    data = build_zip({"bomb.py": bytes(size)})
    index.add_file("app", "1.0", WHEEL, data.replace(struct.pack("<I", size), struct.pack("<I", 9)))
    archive = new_run().open("app", "1.0")
    tracemalloc.start()
    with pytest.raises(CouldNotLook, match=r"bomb\.py is damaged"):
        archive.read("bomb.py")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 5


def test_compression_that_has_no_bound_is_refused(index, new_run):
    index.add_file("app", "1.0", WHEEL, build_zip({"a.py": "x"}, zipfile.ZIP_BZIP2))
    with pytest.raises(CouldNotLook, match="other than deflate"):
        new_run().open("app", "1.0").read("a.py")


@pytest.mark.parametrize(
    ("kind", "size", "why"),
    [
        (tarfile.REGTYPE, 5 << 30, "limit of 2000 MB"),
        (tarfile.XHDTYPE, 1 << 30, "header|not a valid tar"),
    ],
)
def test_an_sdist_that_announces_too_much_is_refused_at_once(index, new_run, kind, size, why):
    member = tarfile.TarInfo("app-1.0/bomb")
    member.type, member.size = kind, size
    index.add_file(
        "app", "1.0", SDIST, gzip.compress(member.tobuf() + bytes(io.DEFAULT_BUFFER_SIZE))
    )
    with pytest.raises(CouldNotLook, match=why):
        new_run().open("app", "1.0")


@pytest.mark.parametrize("sdist", [True, False])
@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 10), ("MAX_LISTING_BYTES", 1000)])
def test_an_archive_with_too_many_files_is_refused(
    index, new_run, monkeypatch, sdist, limit, value
):
    monkeypatch.setattr(limits, limit, value)
    index.add("app", "1.0", files=dict.fromkeys(SOURCES, ""), sdist=sdist)
    with pytest.raises(CouldNotLook, match="over the limit"):
        new_run().open("app", "1.0")
