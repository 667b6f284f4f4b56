"""Writing a run's files all or not at all, one run at a time.

Every `pins check` asks `pending_write`, so what only a writer needs is imported when it writes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engine_pins.findings import InputError, bad_input

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files

JOURNAL_NAMES = (".pins-preparing.json", ".pins-writing.json")
"""In the root: the journal's name before its drafts are complete, and after."""


def pending_write(root: Path) -> bool:
    """Whether a write was cut short, for the next writer to finish or undo."""
    return any(os.path.lexists(root / name) for name in JOURNAL_NAMES)


class Recovery(NamedTuple):
    """What became of a write that an earlier run left unfinished."""

    written: tuple[Path, ...] = ()
    kept: tuple[Path, ...] = ()
    """Files of that write which were edited since, and so were left alone."""


@contextmanager
def exclusive(root: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for other writers of this workspace."""
    import hashlib
    import tempfile

    from filelock import FileLock, Timeout

    # Not in the workspace, where it would stay behind, nor in the cache, which runs may not share.
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(root)))).hexdigest()
    lock = FileLock(Path(tempfile.gettempdir(), f"pins-{name[:32]}.lock"), mode=0o666)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        held = lock.acquire()
    with held:
        yield


def recover(root: Path) -> Recovery:
    """Finish or undo a write that was cut short. The caller must be the only writer."""
    if not pending_write(root):
        return Recovery()
    from engine_pins.workspace import journal

    written, kept = journal.recover(*(root / name for name in JOURNAL_NAMES))
    return Recovery(tuple(written), tuple(kept))


def write_all(files: "Files") -> tuple[Path, ...]:
    """Write `files.changed`, unless something that the run read has been edited since."""
    from engine_pins.workspace.journal import Content, write

    changed = files.changed
    contents: dict[Path, Content] = {}
    for path, data in changed.items():
        content = Content(files.seen.get(path), data)
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError.at(path, None, "can't write this: it is not a regular file")
        if contents.setdefault(Path(os.path.realpath(path)), content) != content:
            raise InputError.at(path, None, "this is a link to a file that gets other content")
    if contents:
        preparing, writing = (files.root / name for name in JOURNAL_NAMES)
        write(preparing, writing, contents, before_commit=lambda: _refuse_if_edited(files))
        files.seen.update(changed)
    return tuple(changed)


def _refuse_if_edited(files: "Files") -> None:
    edited = [path for path, data in list(files.seen.items()) if not _still_holds(path, data)]
    if edited:
        message = "this file changed while pins was running, so nothing was written"
        raise InputError(*(bad_input(path, None, message, "run it again") for path in edited))


def _still_holds(path: Path, data: bytes | None) -> bool:
    if not os.path.exists(path):
        return data is None
    if not os.path.isfile(path):
        return data is not None  # A pipe can't be read twice.
    with open(path, "rb") as file:
        return file.read(len(data or b"") + 1) == data
