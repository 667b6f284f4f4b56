"""Which files run with which lock, in a repository whose components have locks of their own."""

from collections.abc import Collection, Mapping
from pathlib import Path

from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


class Components:
    """A file belongs to the locks in the nearest folder above it that has any."""

    def __init__(self, workspace: Workspace, files: Files) -> None:
        self._locks: list[tuple[Path, Mapping[str, str]]] = []
        for spec in workspace.locks:
            if lock := files.lock(spec.output):
                self._locks.append((spec.output.parent, lock.versions(spec.target)))

    def running_with(self, versions: Mapping[str, str], paths: Collection[Path]) -> set[Path]:
        """The files that get these versions of all packages. If no lock has them, all do."""
        homes = {folder for folder, locked in self._locks if locked.items() <= versions.items()}
        if not homes:
            return set(paths)
        folders = {folder for folder, _ in self._locks}
        running = _not_of_another(paths, homes, folders)
        has_other_components = len(running) < len(paths)
        # A folder of locks and no code, such as `requirements/`, is for the code around it.
        has_own_code = all(any(home in path.parents for path in paths) for home in homes)
        if has_other_components and has_own_code:
            return {path for path in running if _nearest(path, folders) in homes}
        return running

    def running_engines(self, engines: Mapping[str, str], paths: Collection[Path]) -> set[Path]:
        """All the files but those that have a lock with other releases of these engines."""
        folders, homes = set(), set()
        for folder, locked in self._locks:
            if locked.keys() & engines:
                folders.add(folder)
            if locked.items() & engines.items():
                homes.add(folder)
        if not homes:
            return set(paths)
        if all(_is_project(home, paths) for home in homes):
            return {path for path in paths if _nearest(path, folders) in {None, *homes}}
        return _not_of_another(paths, homes, folders)


def _is_project(folder: Path, paths: Collection[Path]) -> bool:
    """As against a folder of locks alone, such as `requirements/`, for the code around it."""
    has_code = any(path.suffix == ".py" and folder in path.parents for path in paths)
    return has_code or (folder / "pyproject.toml").is_file()


def _not_of_another(paths: Collection[Path], homes: set[Path], folders: set[Path]) -> set[Path]:
    around = {None, *homes, *(parent for home in homes for parent in home.parents)}
    return {path for path in paths if _nearest(path, folders) in around}


def _nearest(path: Path, folders: set[Path]) -> Path | None:
    return next((folder for folder in path.parents if folder in folders), None)
