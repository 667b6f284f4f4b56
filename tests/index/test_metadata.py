import pytest
from support.distributions import build_tar

from engine_pins.formats.target import Target
from engine_pins.index.metadata import parse_metadata

REQUIRES = ["lib>=2", 'x; extra == "my-extra"']


@pytest.mark.parametrize("way", ["file", "absent file", "wrong file", "ranges", "whole", "sdist"])
def test_every_way_to_the_metadata_gives_the_same(index, new_run, way):
    index.metadata_files, index.ranges = "file" in way, way != "whole"
    served = index.add("app", "1.0", REQUIRES, python=">=3.9", sdist=way == "sdist")
    run = new_run()
    run.releases("app")
    if way == "absent file":
        index.fail(404, ".metadata")
    if way == "wrong file":
        served.metadata += b"Requires-Dist: planted\n"
    metadata = run.metadata("app", "1.0")
    assert list(map(str, metadata.requires)) == REQUIRES
    assert (metadata.requires_python, metadata.extras) == (">=3.9", {"my-extra"})
    assert metadata.reliable
    assert (f"/files/{served.filename}" in index.paths) == (way != "file")


def test_it_is_that_of_the_targets_wheel(index, new_run):
    index.add("torch", "2.6", ["cuda"], tag="cp312-cp312-manylinux_2_28_x86_64")
    index.add("torch", "2.6", [], tag="cp312-cp312-macosx_11_0_arm64")
    assert not new_run(target=Target("3.12", "macos")).metadata("torch", "2.6").requires
    assert new_run(target=Target("3.12", "linux")).metadata("torch", "2.6").requires


def test_a_dynamic_sdist_is_not_reliable(index, new_run):
    index.add("app", "1.0", ["lib"], sdist=True, dynamic=True)
    assert not new_run().metadata("app", "1.0").reliable


def test_an_old_sdist_tells_what_it_needed_where_it_was_made(index, new_run):
    members = {
        "app-1.0/PKG-INFO": "Metadata-Version: 1.1\nName: app\n\nRequires-Dist: prose\n",
        "app-1.0/app.egg-info/requires.txt": 'lib>=2\n\n[a:os_name == "nt"]\nx\n',
    }
    index.add_file("app", "1.0", "app-1.0.tar.gz", build_tar(members))
    metadata = new_run().metadata("app", "1.0")
    assert list(map(str, metadata.requires)) == ["lib>=2", 'x; os_name == "nt" and extra == "a"']
    assert not metadata.reliable


def test_old_spellings_are_read_and_nonsense_is_owned_up_to():
    data = b"Metadata-Version: 2.1\r\nRequires-Dist: torch (>=1.8.*)\r\nRequires-Dist: a,b\r\n"
    metadata = parse_metadata(data, built=True)
    assert (list(map(str, metadata.requires)), metadata.reliable) == (["torch>=1.8"], False)
