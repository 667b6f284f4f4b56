"""Writing a run's files all or not at all, one run at a time.

Every `pins check` asks `pending_write`, so what only a writer needs is imported when it writes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from engine_pins.findings import InputError, bad_input

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files

JOURNAL_NAMES = (".pins-preparing.json", ".pins-writing.json")
"""In the root: the journal's name before its drafts are complete, and after."""


def pending_write(root: Path) -> bool:
    """Whether a write was cut short, for the next `exclusive` to finish or undo."""
    return any(os.path.lexists(root / name) for name in JOURNAL_NAMES)


@contextmanager
def exclusive(
    root: Path,
    on_wait: Callable[[], None] = lambda: None,
    on_kept: Callable[[Path], None] = lambda path: None,
) -> Iterator[None]:
    """Wait for other writers, then settle a write that was cut short.

    `on_kept` hears of each file of that write which was edited since, and so was left alone.
    """
    from engine_pins.workspace.folder_lock import lock_folder

    with lock_folder(root, on_wait):
        if pending_write(root):
            from engine_pins.workspace.journal import recover

            for path in recover(*(root / name for name in JOURNAL_NAMES)):
                on_kept(path)
        yield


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
