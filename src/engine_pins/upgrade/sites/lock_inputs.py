"""What the locks are made from, as far as the sites need to know."""

from collections.abc import Iterable
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry
from engine_pins.upgrade.sites.companions.installed_with import loaded_by
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_inputs
from engine_pins.workspace.model import LockSpec


def asked_for(spec: LockSpec, files: Files) -> list[Entry]:
    inputs = _inputs(spec, files)
    return [*inputs.requirements, *inputs.overrides]


def input_files(specs: Iterable[LockSpec], files: Files) -> set[Path]:
    """Those that may say where a package comes from."""
    paths: set[Path] = set()
    for spec in specs:
        paths.update(spec.requirements)
        paths.update(path.with_name("uv.toml") for path in spec.requirements)
        paths.update(entry.path for entry in asked_for(spec, files))
    return set(filter(files.exists, paths))


def read_by_a_build(specs: Iterable[LockSpec], files: Files) -> set[Path]:
    """Each setup.py that computes its requirements, and the files that it names."""
    paths: set[Path] = set()
    for spec in specs:
        for project in _inputs(spec, files).unread:
            script = project.with_name("setup.py")
            if files.exists(script):
                paths.update([script], loaded_by(script, files))
    return paths


def _inputs(spec: LockSpec, files: Files) -> Inputs:
    try:
        return read_inputs(spec, files)
    except InputError:
        return Inputs()  # Resolving reports it.
