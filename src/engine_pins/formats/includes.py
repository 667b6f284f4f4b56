"""Following `-r` and `-c` lines."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.entry import INCLUDE_OPTIONS, Entry, Option
from engine_pins.formats.requirements import RequirementsFile
from engine_pins.formats.text import absolute

MAX_INCLUDE_DEPTH = 32

Read = Callable[[Path], RequirementsFile]


class Flat(NamedTuple):
    """The entries and options of a file, with those of all the files that it includes."""

    entries: tuple[Entry, ...] = ()
    constraints: tuple[Entry, ...] = ()
    """Entries that were reached through a `-c` line."""
    options: tuple[Option, ...] = ()
    paths: tuple[Path, ...] = ()

    @property
    def everything(self) -> tuple[Entry, ...]:
        return self.entries + self.constraints

    def joined(self, other: "Flat") -> "Flat":
        if not self.paths and not self.entries:
            return other
        return Flat(
            tuple(dict.fromkeys(self.entries + other.entries)),
            tuple(dict.fromkeys(self.constraints + other.constraints)),
            tuple(dict.fromkeys(self.options + other.options)),
            tuple(dict.fromkeys(self.paths + other.paths)),
        )


def flatten(path: Path, read: Read) -> Flat:
    """A file with all that it includes. Each is read once, however often it is named."""
    entries: list[Entry] = []
    constraints: list[Entry] = []
    options: list[Option] = []
    visited: dict[tuple[Path, bool], None] = {}

    def visit(file: RequirementsFile, constraining: bool, trail: tuple[Path, ...]) -> None:
        visited[file.path, constraining] = None
        (constraints if constraining else entries).extend(file.entries)
        for option in file.options:
            if option.name in INCLUDE_OPTIONS:
                included = read_included(option, read, trail)
                constrains = constraining or option.name == "--constraint"
                if (included.path, constrains) not in visited:
                    visit(included, constrains, (*trail, included.path))
            elif not constraining:
                options.append(option)

    visit(read(path), False, (path,))
    paths = tuple(dict.fromkeys(path for path, _ in visited))
    return Flat(tuple(entries), tuple(constraints), tuple(options), paths)


def read_included(option: Option, read: Read, trail: tuple[Path, ...]) -> RequirementsFile:
    """The file that a `-r` or `-c` line names. `trail` is the files that led to the line."""
    target = option.value or ""
    if target.startswith("file:"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        with suppress(ValueError):
            target = url2pathname(urlsplit(target).path)
    path = absolute(target.replace("\\", "/"), option.path.parent)
    problem = hint = None
    if "://" in target:
        problem = f"`{option}` names a remote file, which can change under the lock"
        hint = "download it into the repository and include that copy"
    elif path in trail:
        names = [step.name for step in (*trail[trail.index(path) :], path)]
        problem = f"these files include each other: {' -> '.join(names)}"
    elif len(trail) >= MAX_INCLUDE_DEPTH:
        problem = f"includes go deeper than the limit of {MAX_INCLUDE_DEPTH} files"
    if problem:
        raise InputError.at(option.path, option.line, problem, hint)
    try:
        return read(path)
    except InputError as error:
        if error.problems[0].line is not None:
            raise
        message = f"{error.problems[0].message}: {option.written}"
        raise InputError.at(option.path, option.line, message) from error
