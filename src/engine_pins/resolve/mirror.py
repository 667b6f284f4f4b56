"""A stand-in for the workspace, in which uv sees the staged files and writes to none of the real.

Every path keeps its place, so the relative paths that uv puts in a lock come out the same.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.resolve.scratch import scratch_folder
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.walk import walk

_LARGEST_COPY = 256 * 1024


class Mirror:
    """Maps real paths to their places in the stand-in, and back."""

    def __init__(self, base: Path) -> None:
        self.aside = base
        """A folder outside the stand-in, for files of our own."""
        self._base = base / "root"
        self._drives: dict[str, Path] = {}

    def path(self, real: Path) -> Path:
        folder = self._base / "".join(filter(str.isalnum, real.drive))
        return self._drives.setdefault(real.drive, folder) / real.relative_to(real.anchor)

    def with_real_paths(self, text: str) -> str:
        for drive, folder in self._drives.items():
            text = text.replace(str(folder), drive).replace(folder.as_posix(), drive)
        return text


@contextmanager
def mirror_of(
    reach: Iterable[Path],
    contents: Mapping[Path, bytes],
    hidden: Collection[Path],
    built: Collection[Path],
) -> Iterator[Mirror]:
    """These contents, among links to all else in the folder that holds every path in `reach`.

    A build writes among its sources, so the projects in `built` are copied, not linked.
    """
    top = Path(os.path.commonpath([*reach, *built]))
    copied = {*built, *(path.parent for project in built for path in walk(project))}
    with scratch_folder() as base:
        mirror = Mirror(base.resolve())
        folders = {parent for path in (*contents, *hidden, *copied) for parent in path.parents}
        folders |= {top, *copied}
        for folder in folders:
            mirror.path(folder).mkdir(parents=True, exist_ok=True)
        for path, data in contents.items():
            mirror.path(path).write_bytes(data)
        for folder in folders:
            if folder.is_relative_to(top) and folder.is_dir():
                place = _copy if any(map(folder.is_relative_to, built)) else _link
                for path in folder.iterdir():
                    if path not in hidden and not mirror.path(path).exists():
                        place(path, mirror.path(path))
        try:
            yield mirror
        except NoSolution as error:
            error.explanation = mirror.with_real_paths(error.explanation)
            raise
        except InputError as error:
            error.problems = tuple(
                replace(problem, message=mirror.with_real_paths(problem.message))
                for problem in error.problems
            )
            raise


def _copy(real: Path, copy: Path) -> None:
    if real.is_file() and real.stat().st_size <= _LARGEST_COPY and os.access(real, os.R_OK):
        shutil.copy2(real, copy)
    elif not real.name.endswith((".egg-info", "__pycache__")):
        _link(real, copy)


def _link(real: Path, link: Path) -> None:
    try:
        link.symlink_to(real, target_is_directory=real.is_dir())
    except OSError:
        # Windows lets few users make links.
        if real.is_file():
            shutil.copyfile(real, link)
        elif real.is_dir() and not real.name.startswith("."):
            shutil.copytree(real, link, ignore=shutil.ignore_patterns(".*", "node_modules"))
