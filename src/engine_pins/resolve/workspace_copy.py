"""A scratch copy of the repository, for the pre-hooks of a run that may write nothing."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from engine_pins.workspace.walk import walk

_LARGEST_COPY = 8 * 1024 * 1024
_FEW_FILES = 500


class WorkspaceCopy:
    """A copy of the repository under `base`, in which scripts can run and leave the real one be.

    Large files and large folders that git doesn't track, such as weights or a virtual
    environment, are linked instead.
    """

    def __init__(self, root: Path, base: Path) -> None:
        top = next((item for item in (root, *root.parents) if (item / ".git").exists()), root)
        self._real, self._base = top.parent, base.resolve()
        self._own_folders = {top / ".git"}
        for folder in {path.parent for path in walk(top)} | {root}:
            self._own_folders.update((folder, *folder.parents))
        self._place(top, self.path(top))
        # A script may read `../shared`.
        with suppress(OSError):
            for sibling in set(self._real.iterdir()) - {top}:
                self.path(sibling).symlink_to(sibling)
        self._stamps = self._stamp_files()

    def path(self, real: Path) -> Path:
        """Where a file lies in the copy. One far from the repository stays where it is."""
        if not real.is_relative_to(self._real):
            return real
        return self._base / real.relative_to(self._real)

    def take_written(self) -> dict[Path, bytes]:
        """By real path, each file that was made or changed in the copy since the last call."""
        before, self._stamps = self._stamps, self._stamp_files()
        contents = {}
        for path, stamp in self._stamps.items():
            if stamp != before.get(path):
                data = path.read_bytes().replace(os.fsencode(self._base), os.fsencode(self._real))
                contents[self._real / path.relative_to(self._base)] = data
        return contents

    def _place(self, real: Path, copy: Path) -> None:
        if real.is_symlink():
            copy.symlink_to(os.readlink(real))
        elif real.is_dir() and (real in self._own_folders or _has_few_files(real)):
            copy.mkdir()
            for child in real.iterdir():
                if not self._base.is_relative_to(child):
                    self._place(child, copy / child.name)
        elif real.is_file() and real.stat().st_size <= _LARGEST_COPY and os.access(real, os.R_OK):
            shutil.copy2(real, copy)
        else:
            copy.symlink_to(real, target_is_directory=real.is_dir())

    def _stamp_files(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for folder, subfolders, names in os.walk(self._base):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            for path in (Path(folder, name) for name in names):
                if not path.is_symlink() and path.is_file():
                    stamps[path] = (path.stat().st_mtime_ns, path.stat().st_ctime_ns)
        return stamps


def _has_few_files(folder: Path) -> bool:
    count = 0
    for _, subfolders, names in os.walk(folder):
        count += len(subfolders) + len(names)
        if count > _FEW_FILES:
            return False
    return os.access(folder, os.R_OK)
