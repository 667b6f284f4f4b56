"""Finding the locks of a repository that has no configuration for `pins`."""

import re
from pathlib import Path

from engine_pins.findings import InputError, Report, Unchecked
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import in_order
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sources import compiled, raydepsets_files, uv_hooks, uv_project
from engine_pins.workspace.sources.draft import Draft, Search
from engine_pins.workspace.sources.specs import specs_of
from engine_pins.workspace.walk import walk

# A configuration comes before the header of its lock, which it would rewrite.
LOADERS = (raydepsets_files.LOADER, uv_hooks.LOADER, compiled.LOADER, uv_project.LOADER)

# What lies in these is a test's data, often broken on purpose.
_FIXTURE_FOLDER = r"(?:^|/)(?:test[-_]?data|_*fixtures_*)/"


def marks_root(folder: Path) -> bool:
    """Whether another tool's configuration makes this folder the root of a workspace."""
    if any(loader.marks_root(folder) for loader in LOADERS):
        return True
    if not (folder / ".git").exists():
        return False
    return any(loader.marks_checkout(path) for path in _candidates(folder) for loader in LOADERS)


def load_found(files: Files, config: Path | None = None) -> Workspace:
    """Raises one InputError for all the problems of all the sources."""
    if config and not config.is_dir():
        search = Search(files, [config], config)
    else:
        search = Search(files, _candidates(config or files.root), config)
    found: list[Draft | LockSpec] = []
    for loader in LOADERS:
        found += loader.load(search)
        search.claimed.update(lock.output for lock in found)
    if search.errors:
        raise InputError(*search.errors, *search.findings)

    specs = specs_of([lock for lock in found if isinstance(lock, Draft)], files)
    specs += [lock for lock in found if isinstance(lock, LockSpec)]
    if config and not specs and search.skipped:
        raise InputError(*search.skipped.values())
    if config and not specs and not config.is_dir():
        hint = "name a depsets/*.toml, a *.depsets.yaml, a uv project or a compiled lock"
        raise InputError.at(config, None, "this file describes no lock", hint)
    skipped = [Unchecked(files.name(path), why.message) for path, why in search.skipped.items()]
    notes = Report(tuple(dict.fromkeys(search.findings)), tuple(skipped))
    configs = dict.fromkeys(spec.origin.path for spec in specs if spec.origin.path != spec.output)
    return Workspace(files.root, in_order(specs, files.root), tuple(configs), notes=notes)


def _candidates(root: Path) -> list[Path]:
    def is_wanted(name: str) -> bool:
        return any(loader.wants(name) for loader in LOADERS)

    paths = []
    for loader in LOADERS:
        paths += [root / name for name in loader.at_root if (root / name).is_file()]
    for path in walk(root, named=is_wanted):
        if not re.search(_FIXTURE_FOLDER, path.relative_to(root).as_posix()):
            paths.append(path)
    return list(dict.fromkeys(paths))
