"""Reading the locks of a run, and their inputs."""

from collections.abc import Sequence
from pathlib import Path

from engine_pins.checks.model import CheckedLock, Scope
from engine_pins.findings import Finding, InputError
from engine_pins.formats.lock_notes import LockNotes, read_lock_notes
from engine_pins.formats.locks import Lock, lock_format
from engine_pins.locks.kinds import maker_for
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import held_entries, read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


def read_scope(workspace: Workspace, files: Files, named: Sequence[Path] = ()) -> Scope:
    """The named locks, or else all of the workspace's. Raises one InputError for all problems."""
    locks: list[CheckedLock] = []
    absent: list[CheckedLock] = []
    problems: list[Finding] = []
    for path in dict.fromkeys(named or workspace.by_output):
        spec = workspace.by_output.get(path)
        try:
            if spec is None or (named and maker_for(spec).can_stand_alone(spec, files)):
                from engine_pins.checks.standalone import standalone_lock

                locks.append(standalone_lock(path, files))
            elif _is_absent(checked := _with_inputs(spec, files), files):
                absent.append(checked)
            else:
                locks.append(checked)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return Scope(workspace, files, tuple(locks), tuple(absent), whole=not named)


def _with_inputs(spec: LockSpec, files: Files) -> CheckedLock:
    inputs = read_inputs(spec, files)
    lock, notes = Lock(spec.output, lock_format(spec.output), ()), LockNotes()
    if found := files.lock(spec.output):
        lock = found
    if lock.entries and lock.format != "requirements":
        notes = read_lock_notes(lock, files.text(lock.path))
    held = held_entries(spec, inputs, files)
    is_open = bool(spec.command and spec.command.leaves_patch_open(spec.target))
    name = files.name(spec.output)
    return CheckedLock(name, spec, lock, notes, inputs, held, is_patch_unknown=is_open)


def _is_absent(checked: CheckedLock, files: Files) -> bool:
    """An emptied file counts, or it would be a fault for each of its requirements."""
    path = checked.lock.path
    if not files.exists(path):
        return True
    is_blank = not checked.lock.entries and not files.read(path).strip()
    return is_blank and len(checked.inputs.requirements) > 1
