"""Finding the locks of a repository that has no configuration for `pins`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError, Report, Unchecked
from engine_pins.formats.text import read_text
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import in_order
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sources.compiled import load_compiled, may_be_a_lock, starts_like_a_lock
from engine_pins.workspace.sources.cutoff import set_cutoff
from engine_pins.workspace.sources.draft import Draft, Remarks
from engine_pins.workspace.sources.meaning import specs_of
from engine_pins.workspace.sources.uv_hooks import PRE_COMMIT_CONFIG, has_uv_hooks, load_uv_hooks
from engine_pins.workspace.sources.uv_project import load_uv_project
from engine_pins.workspace.walk import walk

__all__ = ["load_found", "marks_root", "set_cutoff", "spec_of_header"]

_RAYDEPSETS = ".depsets.yaml"
# What lies in these is a test's data, often broken on purpose.
_FIXTURE_FOLDER = r"(?:^|/)(?:test[-_]?data|_*fixtures_*)/"


def marks_root(folder: Path) -> bool:
    """Whether another tool's configuration makes this folder the root of a workspace."""
    if (folder / "uv.lock").is_file() and (folder / "pyproject.toml").is_file():
        return True
    hooks = folder / PRE_COMMIT_CONFIG
    if hooks.is_file() and has_uv_hooks(read_text(hooks).content):
        return True
    if (folder / ".git").exists():
        return any(
            path.name.endswith(_RAYDEPSETS) or starts_like_a_lock(path)
            for path in _candidates(folder)
        )
    return any(_names_files_in(config, folder) for config in folder.glob(f"*{_RAYDEPSETS}"))


def load_found(files: Files, config: Path | None = None) -> Workspace:
    """Raises one InputError for all the problems of all the sources."""
    paths = [config] if config and not config.is_dir() else _candidates(config or files.root)
    remarks = Remarks()
    drafts = _raydepsets(paths, config, files, remarks)
    for path in paths:
        if path.name == PRE_COMMIT_CONFIG:
            drafts += load_uv_hooks(path, files, remarks)
    # A configuration outranks the header of its lock, which it would rewrite.
    known = {*(draft.output for draft in drafts), *remarks.skipped}
    headed = (path for path in paths if path not in known and starts_like_a_lock(path))
    drafts += filter(None, [load_compiled(path, files, remarks) for path in headed])
    projects = [
        load_uv_project(path.parent, files)
        for path in paths
        if (path.name == "uv.lock" or (path == config and path.name == "pyproject.toml"))
        and files.exists(path.with_name("pyproject.toml"))
    ]
    if errors := [finding for finding in remarks.findings if finding.severity == "error"]:
        raise InputError(*errors, *remarks.findings)
    specs = [*specs_of(drafts, files), *_with_distinct_names(projects, files)]
    if not specs and remarks.skipped and config:
        raise InputError(*remarks.skipped.values())
    if not specs and config and not config.is_dir():
        hint = "name a depsets/*.toml, a *.depsets.yaml, a uv project or a compiled lock"
        raise InputError.at(config, None, "this file describes no lock", hint)
    skipped = [Unchecked(files.name(path), why.message) for path, why in remarks.skipped.items()]
    notes = Report() + Report(tuple(remarks.findings), tuple(skipped))
    configs = dict.fromkeys(spec.origin.path for spec in specs if spec.origin.path != spec.output)
    return Workspace(files.root, in_order(specs, files.root), tuple(configs), notes=notes)


def spec_of_header(lock: Path, files: Files) -> LockSpec | None:
    """One lock on its own, as the command in its header describes it."""
    draft = load_compiled(lock, files, Remarks())
    return specs_of([draft], files)[0] if draft else None


def _candidates(root: Path) -> list[Path]:
    def is_wanted(name: str) -> bool:
        return name == "uv.lock" or name.endswith(_RAYDEPSETS) or may_be_a_lock(name)

    paths = [
        path
        for path in walk(root, named=is_wanted)
        if not re.search(_FIXTURE_FOLDER, path.relative_to(root).as_posix())
    ]
    # A library's uv.lock is often ignored by git, and still the project's lock.
    at_root = filter(Path.is_file, (root / "uv.lock", root / PRE_COMMIT_CONFIG))
    return list(dict.fromkeys([*at_root, *paths]))


def _raydepsets(
    paths: Sequence[Path], config: Path | None, files: Files, remarks: Remarks
) -> list[Draft]:
    is_yaml = config and config.suffix in (".yaml", ".yml") and config.name != PRE_COMMIT_CONFIG
    only = config if is_yaml else None
    configs = [path for path in paths if path == only or path.name.endswith(_RAYDEPSETS)]
    if not configs:
        return []
    from engine_pins.workspace.sources.raydepsets import load_raydepsets

    if only:
        configs = sorted({only, *only.parent.glob(f"*{_RAYDEPSETS}")})
    return [
        draft
        for folder in dict.fromkeys(path.parent for path in configs)
        for draft in load_raydepsets(
            [path for path in configs if path.parent == folder], files, remarks, only
        )
    ]


def _names_files_in(config: Path, folder: Path) -> bool:
    """Its paths are relative to the root, which may lie further up."""
    named = re.findall(r"[\w./-]+\.(?:txt|in|lock)\b", read_text(config).content)
    return any((folder / name).is_file() for name in named if not name.startswith("/"))


def _with_distinct_names(projects: list[LockSpec], files: Files) -> list[LockSpec]:
    uses = Counter(spec.depset for spec in projects)
    return [
        replace(spec, depset=files.name(spec.output)) if uses[spec.depset] > 1 else spec
        for spec in projects
    ]
