"""Dividing a workspace's locks into sets."""

from engine_pins.locks.kinds import maker_for
from engine_pins.locks.sets.layers import layers_of
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.resolve.resolver import Resolver
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def find_lock_sets(workspace: Workspace, files: Files, resolver: Resolver) -> list[LockSet]:
    """As the files are now. Later edits don't reach the sets."""
    for spec in workspace.locks:
        files.lock(spec.output)  # Parsed once, for this view and every later one.
    files = files.fork()
    lock_sets: list[LockSet] = []
    layers = []
    for spec in workspace.locks:
        if lock_set := maker_for(spec).lock_set(spec, files, resolver):
            lock_sets.append(lock_set)
        else:
            layers.append(spec)
    return [*lock_sets, *layers_of(layers, files, resolver)]
