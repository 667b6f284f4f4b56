"""Temporary folders that don't outlive a killed run for long."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "pins-run-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep(tempfile.gettempdir())
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "in-use")),
    ):
        work = Path(folder, "work")
        work.mkdir()
        yield work


@cache
def _sweep(temporary: str) -> None:
    """Remove folders whose lock nobody holds. `work` shows that it was held once."""
    for folder in Path(temporary).glob(f"{_PREFIX}*"):
        if not folder.is_symlink() and os.path.isdir(folder / "work"):
            try:
                FileLock(folder / "in-use", timeout=0).acquire().lock.release()
            except (Timeout, OSError):
                continue
            shutil.rmtree(folder, ignore_errors=True)
