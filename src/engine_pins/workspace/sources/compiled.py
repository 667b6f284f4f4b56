"""Locks whose header quotes the `uv pip compile` or `pip-compile` command that made them."""

import os
from collections.abc import Iterator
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
from engine_pins.workspace.sources.draft import Draft, Remarks, path_of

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


def load_compiled(lock: Path, files: Files, remarks: Remarks) -> Draft | None:
    header = header_of(lock, files)
    if header is None:
        if starts_like_a_lock(lock):
            remarks.skip(lock, Location(lock, 1), "its header has no command that can be read")
        return None
    origin = Location(lock, header.line)
    if header.is_export:
        message = "it is an export of a uv.lock: `pins bump` makes it again, and `compile` does not"
        remarks.skipped[lock] = bad_input(lock, header.line, message, "name the uv.lock instead")
        return None
    try:
        command = header.command(
            lambda word: any(os.path.isfile(path_of(word, folder)) for folder in lock.parents)
        )
        folder = _folder_of_run(lock, command, files)
        command = with_default_sources(command, folder, files)
    except UnusableCommand as error:
        remarks.skip(lock, origin, error)
        return None
    return Draft("compiled", lock, origin, Recipe(folder, command, header.text))


def with_default_sources(command: CompileCommand, folder: Path, files: Files) -> CompileCommand:
    if command.sources or command.values("--group"):
        return command
    if command.tool != "pip-compile":
        raise UnusableCommand("its command names no input")
    name = next((name for name in _DEFAULT_SOURCES if files.exists(folder / name)), None)
    return CompileCommand(command.tool, command.flags, (name or _DEFAULT_SOURCES[0],))


def _folder_of_run(lock: Path, command: CompileCommand, files: Files) -> Path:
    """A header doesn't say where its command ran, but its paths only fit in one place."""
    output = command.value("--output-file")

    def inputs_in(folder: Path) -> int:
        return sum(files.exists(path_of(source, folder)) for source in command.sources)

    if output and not os.path.isabs(output):
        folders = [*lock.parents, *_folders_beside(lock, output, files.root)]
        if fitting := [folder for folder in folders if path_of(output, folder) == lock]:
            return max(fitting, key=inputs_in)
    folders = [folder for folder in lock.parents if folder.is_relative_to(files.root)]
    folder = max(folders or [lock.parent], key=inputs_in)
    if output and not os.path.isabs(output):
        original = path_of(output, folder)
        if not inputs_in(folder) or files.exists(original):
            raise UnusableCommand(f"its command writes {output}, so this file is a copy")
    return folder


def _folders_beside(lock: Path, output: str, root: Path) -> Iterator[Path]:
    """Where `-o ../locks/x.txt` may have been typed."""
    depth = output.replace("\\", "/").split("/").count("..")
    if 0 < depth <= 3:
        for parent in (parent for parent in lock.parents if parent.is_relative_to(root)):
            yield from sorted(filter(Path.is_dir, parent.glob("/".join(["[!.]*"] * depth))))
