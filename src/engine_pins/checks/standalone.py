"""What a lock that belongs to no workspace says about itself."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine_pins.checks.model import CheckedLock
from engine_pins.findings import InputError, Location
from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.compile_command import CompileCommand, UnusableCommand, spell
from engine_pins.formats.entry import normalise
from engine_pins.formats.lock_notes import read_lock_notes
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import applies, overlap
from engine_pins.formats.target import Target
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs
from engine_pins.workspace.model import INDEX_KINDS, IndexSpec, LockSpec

_SHAPING_OPTIONS = ("--universal", "--no-deps", "--overrides", "--excludes", "--torch-backend")
# Markers name no glibc, so Linux is taken to have a new one.
_PLATFORMS = (
    *("x86_64-manylinux_2_40", "aarch64-manylinux_2_40"),
    *("x86_64-apple-darwin", "aarch64-apple-darwin"),
    *("x86_64-pc-windows-msvc", "aarch64-pc-windows-msvc"),
)


def read_lock(path: Path, files: Files) -> Lock:
    lock = files.lock(path)
    if lock is None:
        raise InputError.at(path, None, "no such lock")
    return lock


def standalone_lock(path: Path, files: Files) -> CheckedLock:
    lock, text = read_lock(path, files), files.text(path)
    notes = read_lock_notes(lock, text)
    command = CompileCommand()
    if header := read_command_header(text.content):
        with suppress(UnusableCommand):
            command = header.command()
    target = lock.header.target if lock.header else command.target
    if not (target.python or target.platform or notes.is_graph):
        target = replace(_only_target(notes.environment), accelerator=target.accelerator)
    indexes = []
    for name, url in (*command.flags, *((option.name, option.value) for option in lock.options)):
        if url and name in INDEX_KINDS:
            indexes.append(IndexSpec(url, kind=INDEX_KINDS[name]))
    spec = LockSpec(
        depset=path.stem,
        backend="default",
        output=path,
        origin=Location(path),
        target=target,
        source="compiled",
        indexes=tuple(dict.fromkeys(indexes)),
        omit=(*lock.left_out, *map(normalise, command.values("--no-emit-package"))),
        hashes=command.switch("--generate-hashes"),
        uv_args=tuple(spell([flag for flag in command.flags if flag[0] in _SHAPING_OPTIONS])),
    )
    is_open = command.leaves_patch_open(target)
    return CheckedLock(
        files.name(path), spec, lock, notes, Inputs(), is_standalone=True, is_patch_unknown=is_open
    )


def _only_target(environment: str | None) -> Target:
    """The Python and the platform, each where the marker allows only one."""
    if not environment:
        return Target()
    minors = (f"3.{minor}" for minor in range(6, 30))
    pythons = [it for it in minors if overlap(environment, f"python_version == '{it}'")]
    platforms = [it for it in _PLATFORMS if applies(environment, Target(platform=it))]
    return Target(*(found[0] if len(found) == 1 else None for found in (pythons, platforms)))
