"""What changed between two locks, or between the workspace and a git commit."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.version import InvalidVersion, Version

from engine_pins.findings import Change, InputError
from engine_pins.formats.command_header import SNIFF_BYTES, may_have_header
from engine_pins.formats.entry import Entry
from engine_pins.formats.lock_header import marker_key, read_header
from engine_pins.formats.locks import Lock, lock_changes, lock_format, parse_lock
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

Kind = Literal["added", "removed", "up", "down", "hash-only", "marker", "changed"]


class Difference(NamedTuple):
    """One package's change, and what sort of change it is."""

    kind: Kind
    change: Change


def differences(old: Lock | None, new: Lock | None, path: Path) -> list[Difference]:
    if old and new and old.format != new.format and "uv" in (old.format, new.format):
        # A uv.lock keeps its markers on the dependencies, not on the packages.
        old, new = _without_markers(old), _without_markers(new)
    before = old.by_name if old else {}
    after = new.by_name if new else {}
    found = []
    for change in lock_changes(old, new, path):
        kind = _kind(before.get(change.package, ()), after.get(change.package, ()))
        found.append(Difference(kind, change))
    return found


def differences_since(ref: str, workspace: Workspace, files: Files) -> list[Difference]:
    """Every lock of the workspace, and any that was deleted, against its copy at `ref`."""
    commit = _commit(ref, workspace.root)
    found: list[Difference] = []
    for path in [*workspace.by_output, *_deleted_locks(commit, workspace)]:
        data = _at_commit(commit, path, workspace.root)
        try:
            old = None if data is None else parse_lock(data, path)
        except InputError as error:
            raise InputError.at(path, None, f"can't read this lock at {ref}: {error}") from error
        found += differences(old, files.lock(path), path)
    return found


def _without_markers(lock: Lock) -> Lock:
    return replace(lock, entries=tuple(entry._replace(marker=None) for entry in lock.entries))


def _kind(old: tuple[Entry, ...], new: tuple[Entry, ...]) -> Kind:
    if not old or not new:
        return "added" if new else "removed"
    if {(it.specifier, it.url) for it in old} == {(it.specifier, it.url) for it in new}:
        return "hash-only" if _placed(old) == _placed(new) else "marker"
    try:
        before, after = (_highest_and_lowest(entries) for entries in (old, new))
    except InvalidVersion:
        return "changed"
    if before == after:
        return "changed"  # Another build, such as `+cpu` for `+cu130`.
    return "up" if after > before else "down"


def _highest_and_lowest(forks: tuple[Entry, ...]) -> tuple[Version, Version]:
    versions = [Version(Version(entry.version or "").public) for entry in forks]
    return max(versions), min(versions)


def _placed(entries: tuple[Entry, ...]) -> set[tuple[str, str]]:
    return {(entry.specifier, marker_key(entry)) for entry in entries}


def _commit(ref: str, root: Path) -> str:
    done = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        hint = None if said else "a shallow clone may need `git fetch` first"
        raise InputError.at(None, None, said or f"git knows no commit `{ref}`", hint)
    return done.stdout.decode().strip()


def _at_commit(commit: str, path: Path, root: Path) -> bytes | None:
    name = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(root))).as_posix()
    done = _git(root, "cat-file", "blob", f"{commit}:./{name}")
    return None if done.returncode else done.stdout


def _deleted_locks(commit: str, workspace: Workspace) -> Iterator[Path]:
    """Today's configuration no longer names them, so they are known by name or by header."""
    options = ("--name-only", "--relative", "--no-renames", "--diff-filter=D", "-z")
    names = _git(workspace.root, "diff-index", *options, commit, "--").stdout.split(b"\0")
    suffixes = {spec.output.suffix for spec in workspace.locks}
    for path in (workspace.root / os.fsdecode(name) for name in names if name):
        if path in workspace.by_output or path.suffix not in suffixes:
            continue
        start = (_at_commit(commit, path, workspace.root) or b"")[:SNIFF_BYTES]
        has_header = may_have_header(start) or read_header(start.decode(errors="replace"))
        if has_header or lock_format(path) != "requirements":
            yield path


def _git(root: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise InputError.at(None, None, "--base needs git, which is not on the PATH") from error
