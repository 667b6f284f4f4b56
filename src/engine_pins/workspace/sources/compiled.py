"""Locks whose header quotes the `uv pip compile` or `pip-compile` command that made them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError, Location, bad_input
from engine_pins.formats.command_header import (
    SNIFF_BYTES,
    CommandHeader,
    may_have_header,
    read_command_header,
)
from engine_pins.formats.compile_command import CompileCommand, UnusableCommand
from engine_pins.formats.conflict_markers import first_marker_line, split_sides
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Recipe
from engine_pins.workspace.sources.draft import Draft, Loader, Search, path_of

# What pip-compile reads when it is given no file.
_DEFAULT_SOURCES = ("requirements.in", "setup.py", "pyproject.toml", "setup.cfg")


def may_be_a_lock(name: str) -> bool:
    if name.endswith(".toml"):
        return name.startswith("pylock.")
    return name.endswith((".txt", ".lock", ".pip", ".constraints")) and name != "uv.lock"


def starts_like_a_lock(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return may_have_header(file.read(SNIFF_BYTES))
    except OSError:
        return False


def header_of(lock: Path, files: Files) -> CommandHeader | None:
    if not files.exists(lock):
        return None
    content = files.text(lock).content
    line = first_marker_line(content)
    if line is None:
        return read_command_header(content)
    sides = split_sides(content, lock)
    ours, theirs = read_command_header(sides.ours), read_command_header(sides.theirs)
    if ours and theirs and ours.quoted != theirs.quoted:
        message = "the two sides of a merge made this lock with different commands"
        hint = "settle this conflict by hand, and leave the others to `pins compile`"
        raise InputError.at(lock, line, message, hint)
    return ours


def _load(search: Search) -> list[Draft]:
    drafts = []
    for lock in search.paths:
        if lock in search.claimed or not starts_like_a_lock(lock):
            continue
        header = header_of(lock, search.files)
        if header is None:
            search.skip(lock, Location(lock, 1), "its header has no command that can be read")
            continue
        origin = Location(lock, header.line)
        if header.is_export:
            why = "it is an export of a uv.lock: `pins bump` makes it again, and `compile` does not"
            search.skipped[lock] = bad_input(lock, header.line, why, "name the uv.lock instead")
            continue
        try:
            drafts.append(Draft("compiled", lock, origin, _recipe(lock, header, search.files)))
        except UnusableCommand as error:
            search.skip(lock, origin, error)
    return drafts


def _recipe(lock: Path, header: CommandHeader, files: Files) -> Recipe:
    def is_file(word: str) -> bool:
        return any(os.path.isfile(path_of(word, folder)) for folder in lock.parents)

    command = header.command(is_file)
    folder = _folder_of_run(lock, command, files)
    if not command.sources and not command.values("--group"):
        if command.tool != "pip-compile":
            raise UnusableCommand("its command names no input")
        present = [name for name in _DEFAULT_SOURCES if files.exists(folder / name)]
        command = replace(command, sources=tuple(present or _DEFAULT_SOURCES)[:1])
    return Recipe(folder, command, header.text)


def _folder_of_run(lock: Path, command: CompileCommand, files: Files) -> Path:
    """A header doesn't say where its command ran, but its paths only fit in one place."""

    def inputs_in(folder: Path) -> int:
        return sum(files.exists(path_of(source, folder)) for source in command.sources)

    inside = [folder for folder in lock.parents if folder.is_relative_to(files.root)]
    output = command.value("--output-file")
    if not output or os.path.isabs(output):
        return max(inside or [lock.parent], key=inputs_in)
    folders = [*lock.parents, *_folders_below(inside, output)]
    if fitting := [folder for folder in folders if path_of(output, folder) == lock]:
        return max(fitting, key=inputs_in)
    # The lock has been renamed or copied since.
    folder = max(inside or [lock.parent], key=inputs_in)
    if not inputs_in(folder) or files.exists(path_of(output, folder)):
        raise UnusableCommand(f"its command writes {output}, so this file is a copy")
    return folder


def _folders_below(parents: Sequence[Path], output: str) -> Iterator[Path]:
    """Where `-o ../locks/x.txt` may have been typed."""
    depth = output.replace("\\", "/").split("/").count("..")
    if 0 < depth <= 3:
        for parent in parents:
            yield from sorted(filter(Path.is_dir, parent.glob("/".join(["[!.]*"] * depth))))


LOADER = Loader(_load, wants=may_be_a_lock, marks_checkout=starts_like_a_lock)
