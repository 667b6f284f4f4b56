"""Choosing the locks of a compile, and telling when there is nothing to do."""

from collections.abc import Sequence

from engine_pins.findings import InputError, bad_input, did_you_mean
from engine_pins.locks.kinds import maker_for
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import upstream
from engine_pins.workspace.model import LockSpec, Workspace


def select_locks(workspace: Workspace, names: Sequence[str], files: Files) -> tuple[LockSpec, ...]:
    """The locks of these depsets, or at these paths, with the layers below them."""
    known: dict[str, list[LockSpec]] = {}
    for spec in workspace.locks:
        for name in {spec.depset, files.name(spec.output)}:
            known.setdefault(name, []).append(spec)
    chosen, problems = [], []
    for name in names:
        if name in known:
            chosen += known[name]
        else:
            hint = did_you_mean(name, known) or "`pins list` shows them"
            problems.append(bad_input(None, None, f"no depset is named `{name}`", hint))
    if problems:
        raise InputError(*problems)
    return upstream(workspace, chosen) if names else workspace.locks


def all_current(specs: Sequence[LockSpec], files: Files) -> bool:
    """Whether the headers show that there is nothing to do."""
    try:
        return all(maker_for(spec).is_current(spec, files) for spec in specs)
    except InputError:
        return False  # Compiling reports the problems of all the locks at once.
