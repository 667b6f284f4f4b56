"""The user's own files: not what git or .pinsignore ignores, nor what an installer put there."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine_pins.findings import InputError
from engine_pins.formats.text import absolute, read_text, to_lf

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_FOREIGN_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".tox", ".nox", ".venv", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
    | {"__pycache__", "node_modules", "site-packages", "dist-packages"}
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_GIT_SECONDS = 60
_OWN_IGNORE_FILE = ".pinsignore"

_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Each .gitignore with its folder, the nearest first."""


def walk(
    root: Path, paths: Sequence[Path] = (), *, named: Callable[[str], object] | None = None
) -> list[Path]:
    """The files under `paths`, or under the root, sorted. A path that is given is never ignored.

    `named` picks files by their name alone, which spares a large repository a `stat` for each.
    """
    found: dict[Path, None] = {}
    excluded = _rules_in(f"{root}{os.sep}", _OWN_IGNORE_FILE)
    for path in [absolute(path, root) for path in paths] or [root]:
        if path.is_dir():
            names = _listed_by_git(path)
            if names is None:
                names = list(_listed_by_hand(f"{path}{os.sep}", _rules_above(path, root)))
            wanted = (name for name in names if not named or named(name.rpartition("/")[2]))
            if (
                excluded
                and path.is_relative_to(root)
                and not _is_ignored(f"{path}{os.sep}", excluded)
            ):
                wanted = (name for name in wanted if not _is_ignored(str(path / name), excluded))
            found |= dict.fromkeys(filter(os.path.isfile, (path / name for name in sorted(wanted))))
        elif path.exists():
            found[path] = None
        else:
            raise InputError.at(path, None, "no such file or folder")
    return [path for path in found if not _links_to_another(path, found)]


def _links_to_another(path: Path, found: dict[Path, None]) -> bool:
    return path.is_symlink() and absolute(os.readlink(path), path.parent) in found


def _listed_by_git(folder: Path) -> list[str] | None:
    """None where git has no answer: it is absent, or no repository takes the folder in."""
    if not any(os.path.exists(parent / ".git") for parent in (folder, *folder.parents)):
        return None
    import subprocess

    # A hook's GIT_DIR would make git take this folder for the top of the repository.
    redirects = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in redirects},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    names = set(os.fsdecode(done.stdout).split("\0")) - {"", "./"}
    return _without_foreign(names) if names else None


def _is_foreign(name: str) -> bool:
    return name in _FOREIGN_FOLDERS or name.endswith((".egg-info", ".dist-info"))


def _without_foreign(names: set[str]) -> list[str]:
    folders = {name.rpartition("/")[0] for name in names}
    foreign = [f"{name}/" for name in folders if any(map(_is_foreign, name.split("/")))]
    foreign += [name.removesuffix("pyvenv.cfg") for name in names if name.endswith("/pyvenv.cfg")]
    foreign += [name.removesuffix("conda-meta") for name in folders if name.endswith("/conda-meta")]
    prefixes = tuple(foreign)
    dropped = {name for name in folders if f"{name}/".startswith(prefixes)}
    return [name for name in names if name.rpartition("/")[0] not in dropped]


def _listed_by_hand(folder: str, rules: _Rules) -> Iterator[str]:
    pending = [(folder, "", rules)]
    while pending:
        folder, prefix, rules = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            continue
        if prefix and any(mark in entries for mark in _ENVIRONMENT_MARKS):
            continue
        if ".gitignore" in entries:
            rules = (*_rules_in(folder), *rules)
        for name, is_folder in entries.items():
            path = folder + name + (os.sep if is_folder else "")
            if _is_foreign(name) or _is_ignored(path, rules):
                continue
            if is_folder:
                pending.append((path, f"{prefix}{name}/", rules))
            else:
                yield prefix + name


def _rules_above(folder: Path, root: Path) -> _Rules:
    parents = (parent for parent in folder.parents if parent.is_relative_to(root))
    rules = tuple(rule for parent in parents for rule in _rules_in(f"{parent}{os.sep}"))
    return () if _is_ignored(f"{folder}{os.sep}", rules) else rules


def _rules_in(folder: str, name: str = ".gitignore") -> _Rules:
    try:
        lines = to_lf(read_text(Path(folder, name)).content).split("\n")
    except InputError:
        return ()
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:
            continue  # As in git, a malformed pattern matches nothing.
    return ((folder, GitIgnoreSpec(patterns)),)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in rules:
        verdict = spec.check_file(path.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False
