"""Reading the locks of a run, and their inputs."""

from collections.abc import Sequence
from pathlib import Path

from engine_pins.checks.model import CheckedLock, Scope
from engine_pins.findings import Finding, InputError
from engine_pins.formats.locks import Lock, lock_format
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
            if spec is None or (named and _is_parted_from_its_inputs(spec, files)):
                from engine_pins.checks.standalone import standalone_lock

                locks.append(standalone_lock(path, files))
            else:
                checked = _checked_lock(spec, files)
                (absent if _is_absent(checked, files) else locks).append(checked)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    return Scope(workspace, files, tuple(locks), tuple(absent), whole=not named)


def _checked_lock(spec: LockSpec, files: Files) -> CheckedLock:
    inputs = read_inputs(spec, files)
    lock = files.lock(spec.output) or Lock(spec.output, lock_format(spec.output), ())
    held, command = held_entries(spec, inputs, files), spec.recipe and spec.recipe.command
    is_open = bool(command and command.leaves_patch_open(spec.target))
    return CheckedLock(files.name(spec.output), spec, lock, inputs, held, is_patch_unknown=is_open)


def _is_absent(checked: CheckedLock, files: Files) -> bool:
    """An emptied file counts, or it would be a fault for each of its requirements."""
    path = checked.lock.path
    if not files.exists(path):
        return True
    return len(checked.inputs.requirements) > 1 and not files.read(path).strip()


def _is_parted_from_its_inputs(spec: LockSpec, files: Files) -> bool:
    """A lock whose header names files that are not here can still be judged on its own."""
    paths = {*spec.requirements, *spec.constraints, *spec.overrides} - set(spec.generated)
    return spec.source == "compiled" and not all(map(files.exists, paths))
