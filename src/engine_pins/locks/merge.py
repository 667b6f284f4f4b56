"""Settling a lock that a merge left with conflict markers, so that both sides' moves are kept.

The result only tells uv which versions to prefer. Compiling it gives the clean lock.
"""

import subprocess
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit
from packaging.version import Version

from engine_pins.findings import Finding, InputError, Report
from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.conflict_markers import first_marker_line, split_sides
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.locks import Lock, parse_lock
from engine_pins.formats.requirements import parse_entry
from engine_pins.formats.text import Edit, Text, decode, splice
from engine_pins.formats.toml import load_toml
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec

# With these, `uv lock` could take the merged lock for a solution and not resolve it.
_GRAPH_KEYS = ("dependencies", "optional-dependencies", "dev-dependencies", "metadata")


def settle_conflicts(specs: Sequence[LockSpec], files: Files) -> Report:
    """Stage each such lock without its markers. Notes the packages that both sides moved."""
    for spec in specs:
        for path in (*spec.repins, *spec.bounds):
            if _has_markers(path, files):
                _settle_auto_lines(path, files)
    notes: list[Finding] = []
    for spec in specs:
        if _has_markers(spec.output, files):
            notes += _settle(spec, files)
    return Report(tuple(notes))


def _has_markers(path: Path, files: Files) -> bool:
    return files.exists(path) and first_marker_line(files.text(path).content) is not None


def _settle_auto_lines(path: Path, files: Files) -> None:
    """Two bumps add their lines at one place. Any other conflict in an input is for a person."""
    text = files.text(path)
    sides = split_sides(text.content, path)
    ours, theirs = sides.ours.splitlines(), sides.theirs.splitlines()
    one_sided = set(ours) ^ set(theirs)
    if not all(line[:1].isalnum() and AUTO_MARK in line for line in one_sided):
        return
    base = _common_ancestor(sides.base, path) or b""
    dropped = one_sided.intersection(decode(base, path).content.splitlines())
    lines = [*ours, *(line for line in theirs if line not in ours)]
    kept = [line for line in lines if line not in dropped]
    entries = [parse_entry(line.partition("#")[0], path, 0) for line in one_sided - dropped]
    if len({(entry.name, entry.marker) for entry in entries}) == len(entries):
        files.stage(path, text.encode("".join(line + text.newline for line in kept)))


def _settle(spec: LockSpec, files: Files) -> list[Finding]:
    path, text = spec.output, files.text(spec.output)
    sides = split_sides(text.content, path)
    ours, theirs = _parse_side(sides.ours, path), _parse_side(sides.theirs, path)
    base = _parse_base(_common_ancestor(sides.base, path), path)
    inputs = read_inputs(spec, files)
    limits = (*inputs.requirements, *inputs.limits, *inputs.overrides)

    from_theirs: set[str] = set()
    notes = []
    for name, their_pins in theirs.by_name.items():
        our_pins = ours.by_name.get(name, ())
        old = _releases(base.by_name.get(name, ())) if base else None
        if _releases(their_pins) in (_releases(our_pins), old):
            continue
        if not our_pins or _releases(our_pins) == old:
            from_theirs.add(name)
            continue
        chosen = max(our_pins, their_pins, key=lambda pins: _merit(pins, limits))
        if chosen is their_pins:
            from_theirs.add(name)
        message = f"the merge had both {our_pins[0]} and {their_pins[0]}; {chosen[0]} is preferred"
        hint = f"to choose, run `pins compile -P {name}==VERSION`"
        notes.append(Finding("locks-disagree", "note", message, name, path, hint=hint))

    if ours.format == "requirements":
        merged = _merge_requirements(sides.ours, sides.theirs, ours, theirs, from_theirs)
    else:
        merged = _merge_tables(sides.ours, sides.theirs, ours, from_theirs)
    files.stage(path, text.encode(merged.replace("\n", text.newline)))
    return notes


def _parse_side(content: str, path: Path) -> Lock:
    try:
        return parse_lock(Text(content).encode(), path)
    except InputError as error:
        message = f"one side of the merge conflict can't be read: {error}"
        hint = f"take one side, as with `git checkout --ours {path.name}`, and run `pins compile`"
        raise InputError.at(path, None, message, hint) from error


def _parse_base(data: bytes | None, path: Path) -> Lock | None:
    try:
        return None if data is None else parse_lock(data, path)
    except InputError:
        return None


def _common_ancestor(shown: str | None, path: Path) -> bytes | None:
    """The file that both sides began from. It tells a move down from a pin that stayed."""
    try:
        # Stage 1 of git's index holds it until the merge is finished.
        command = ["git", "cat-file", "blob", f":1:./{path.name}"]
        return subprocess.run(command, cwd=path.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None if shown is None else Text(shown).encode()


def _releases(pins: Sequence[Entry]) -> set[tuple[str, str | None]]:
    return {(pin.specifier, pin.url) for pin in pins}


def _merit(pins: Sequence[Entry], limits: Sequence[Entry]) -> tuple[bool, Version]:
    """What the merged inputs allow comes first, and then the newer."""
    versions = [Version(pin.version) for pin in pins if pin.version]
    newest = max(versions, default=Version("0"))
    return all(limit.allows(newest) for limit in limits if limit.name == pins[0].name), newest


def _merge_requirements(
    our_text: str, their_text: str, ours: Lock, theirs: Lock, from_theirs: set[str]
) -> str:
    removals, additions = [], []
    for name in sorted(from_theirs):
        removals += [Edit(pin.start, pin.block_end, "") for pin in ours.by_name.get(name, ())]
        additions += [their_text[pin.start : pin.block_end] for pin in theirs.by_name[name]]
    return "\n".join([splice(our_text, removals), *additions])


def _merge_tables(our_text: str, their_text: str, ours: Lock, from_theirs: set[str]) -> str:
    key = "package" if ours.format == "uv" else "packages"
    document = load_toml(Text(our_text), ours.path)
    their_packages = load_toml(Text(their_text), ours.path).get(key, [])

    def is_theirs(package: dict[str, Any]) -> bool:
        return normalise(package["name"]) in from_theirs

    packages = [package for package in document.get(key, []) if not is_theirs(package)]
    packages += filter(is_theirs, their_packages)
    for package in packages:
        for graph_key in _GRAPH_KEYS:
            package.pop(graph_key, None)
    header = takewhile(lambda line: line.startswith("#"), our_text.splitlines(keepends=True))
    return "".join(header) + tomlkit.dumps({**document, key: packages})
