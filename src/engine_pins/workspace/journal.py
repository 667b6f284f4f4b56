"""Replacing several files so that a crash at any point can be settled afterwards.

1. The journal names every file, under its `preparing` name.
2. Each file's new bytes go to a draft beside it. A full disk stops the write here.
3. The journal takes its `writing` name. From now on each file is new, or old with a draft.
4. The drafts are renamed over the files, and the journal is removed.

A journal is not trusted, because one could come in a checkout. Recovery only removes drafts and
renames a draft within its own folder, so it reaches no folder that the checkout could not.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.text import absolute, read_bytes, relative
from engine_pins.workspace.atomic import draft_path, replace, write_draft


class Content(NamedTuple):
    """A file's bytes before and after the write. `old` is None for a new file."""

    old: bytes | None
    new: bytes


class _Step(NamedTuple):
    """The replacement of one file."""

    target: Path
    token: str
    old: str | None
    """The hash of the file before, or None if there was no file."""
    new: str | None

    @property
    def draft(self) -> Path:
        return draft_path(self.target, self.token)

    @property
    def undo_draft(self) -> Path:
        return draft_path(self.target, f"{self.token}-old")


class _Journal(NamedTuple):
    """The record of one write, with its name before and after the drafts are complete."""

    preparing: Path
    writing: Path
    steps: list[_Step]
    new_folders: list[Path]

    @property
    def root(self) -> Path:
        return Path(os.path.realpath(self.preparing.parent))


def write(
    preparing: Path,
    writing: Path,
    contents: Mapping[Path, Content],
    before_commit: Callable[[], None],
) -> None:
    """`contents` is by real path. If this raises, every file is old unless the error says so."""
    steps = [
        _Step(path, os.urandom(8).hex(), _hash(content.old), _hash(content.new))
        for path, content in contents.items()
    ]
    new_folders = {folder for path in contents for folder in path.parents if not folder.exists()}
    journal = _Journal(preparing, writing, steps, sorted(new_folders, reverse=True))
    try:
        with _writing(journal.root):
            write_draft(preparing, _encode(journal), like=preparing, durable=True)
        for step in steps:
            with _writing(step.target):
                step.target.parent.mkdir(parents=True, exist_ok=True)
                write_draft(step.draft, contents[step.target].new, like=step.target, durable=True)
        _sync_folders(journal)
        before_commit()
        with _writing(journal.root):
            replace(preparing, writing)
        _sync_folders(journal)
        for step in steps:
            with _writing(step.target):
                replace(step.draft, step.target)
    except BaseException:
        if os.path.lexists(writing):
            _undo(journal, contents)
        _clear(journal)
        raise
    _clear(journal)


def recover(preparing: Path, writing: Path) -> tuple[list[Path], list[Path]]:
    """Finish a write that replaced any file, else drop it.

    Returns the files that it wrote, and those that it kept because they were edited since.
    """
    written, kept = [], []
    committed = os.path.lexists(writing)
    journal = _decode(preparing, writing, read=writing if committed else preparing)
    if committed and any(map(_was_replaced, journal.steps)):
        for step in journal.steps:
            if not os.path.lexists(step.draft):
                continue
            now = _hash_of(step.target)
            if now == step.old and _hash_of(step.draft) == step.new:
                replace(step.draft, step.target)
                written.append(step.target)
            elif now != step.new:
                kept.append(step.target)
    elif committed:
        replace(writing, preparing)
    _clear(journal)
    return written, kept


def _was_replaced(step: _Step) -> bool:
    """One that was replaced and then edited counts; one that the user has put back does not."""
    now = _hash_of(step.target)
    return now == step.new if os.path.lexists(step.draft) else now != step.old


def _undo(journal: _Journal, contents: Mapping[Path, Content]) -> None:
    """Each draft comes back before its file goes back, so a crash here can still be finished."""
    try:
        for step in reversed(journal.steps):
            if os.path.lexists(step.draft):
                continue
            old, new = contents[step.target]
            write_draft(step.undo_draft, new, like=step.target, durable=True)
            replace(step.undo_draft, step.draft)
            if old is None:
                step.target.unlink()
            else:
                write_draft(step.undo_draft, old, like=step.target, durable=True)
                replace(step.undo_draft, step.target)
        replace(journal.writing, journal.preparing)
    except OSError as error:
        message = f"only some files were written: {error.strerror}"
        hint = "once that is mended, the next command that writes will finish them"
        raise InputError.at(journal.writing, None, message, hint) from error


def _clear(journal: _Journal) -> None:
    """The journal goes last, so that nothing it knows of is ever left without it."""
    for step in journal.steps:
        _remove(step.draft)
        _remove(step.undo_draft)
    for folder in journal.new_folders:
        with suppress(OSError):
            folder.rmdir()  # Only an empty one goes.
    _sync_folders(journal)
    _remove(journal.preparing)
    _remove(journal.writing)


def _encode(journal: _Journal) -> bytes:
    root = journal.root
    steps = [step._asdict() | {"target": relative(step.target, root)} for step in journal.steps]
    folders = [relative(folder, root) for folder in journal.new_folders]
    return json.dumps({"files": steps, "new-folders": folders}, indent=1).encode()


def _decode(preparing: Path, writing: Path, read: Path) -> _Journal:
    """One that can't be read was cut before any draft was made, or is not ours: it has no steps."""
    empty = _Journal(preparing, writing, [], [])
    try:
        data = json.loads(read_bytes(read) if read.is_file() else b"")
        steps = [
            _Step(**{**step, "target": absolute(step["target"], empty.root)})
            for step in data["files"]
        ]
        folders = [absolute(folder, empty.root) for folder in data["new-folders"]]
        if not all(re.fullmatch("[0-9a-f]{16}", step.token) and step.target.name for step in steps):
            return empty
        inside = [f for f in folders if empty.root in Path(os.path.realpath(f)).parents]
    except (ValueError, LookupError, TypeError, RecursionError):
        return empty
    return empty._replace(steps=steps, new_folders=inside)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"can't write here: {error.strerror}"
        raise InputError.at(path, None, message, "no file was changed") from error


def _sync_folders(journal: _Journal) -> None:
    """So that the order of steps survives a power cut. Windows can't, and needn't."""
    for folder in {journal.root, *(step.target.parent for step in journal.steps)}:
        with suppress(OSError, ValueError):
            descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _remove(path: Path) -> None:
    if os.path.lexists(path):
        path.unlink()


def _hash(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _hash_of(path: Path) -> str | None:
    if not os.path.lexists(path):
        return None
    if path.is_symlink() or not path.is_file():
        return "not a regular file"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
