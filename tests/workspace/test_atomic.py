import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine_pins.workspace.atomic import write_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, symlinks and pipes")


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to open a file during its rename")
def test_many_writers_and_readers_see_only_whole_files(tmp_path):
    path = tmp_path / "new" / "folder" / "out.txt"
    contents = [bytes([number]) * 200_000 for number in range(32)]

    def write_and_read(data):
        write_file(path, data)
        return path.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, contents)) <= set(contents)
    assert list(path.parent.iterdir()) == [path]


@posix
def test_keeps_the_mode_and_writes_through_a_symlink(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to("real")
    write_file(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o640)


@posix
def test_writes_into_a_pipe_without_replacing_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(pipe.read_bytes)
        write_file(pipe, b"data")
        assert reading.result() == b"data"
    assert pipe.is_fifo()


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError) as raised:
        write_file(tmp_path / "file" / "out.txt", b"")
    assert raised.value.filename == str(tmp_path / "file" / "out.txt")


@pytest.mark.parametrize("module", ["workspace.atomic", "workspace.transaction", "index.access"])
def test_what_every_run_imports_is_light(module):
    script = f"""
import sys
before = set(sys.modules)
import engine_pins.{module}
print(*set(sys.modules) - before)
"""
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not imported & {"tempfile", "shutil", "random", "filelock", "requests"}
    # uv's settings are read through `Files`, which knows the digests of locks.
    assert "hashlib" not in imported or module == "index.access"
