"""Looking for companions in the locks' inputs, and in the files that install the engine."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import CouldNotLook, Finding, InputError, Report, Unchecked
from engine_pins.formats.entry import normalise, public
from engine_pins.index.client import Index
from engine_pins.upgrade.sites.changes import (
    LockedMoves,
    Rewrite,
    SiteChanges,
    Step,
    one_for_each_line,
    stage_rewrites,
)
from engine_pins.upgrade.sites.companions.builds import builds_left_behind
from engine_pins.upgrade.sites.companions.conflicts import Conflicts
from engine_pins.upgrade.sites.companions.installed_with import linked_files
from engine_pins.upgrade.sites.companions.needs import Need, read_needs
from engine_pins.upgrade.sites.companions.relatives import Relatives
from engine_pins.upgrade.sites.lock_inputs import asked_for, input_files
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile, read_site_file
from engine_pins.workspace.sites.versions import same_version


class EnginePlaces(NamedTuple):
    """Where the repository has the bumped package."""

    current: Sequence[Site]
    """The sites that install the new version, or will once a person has edited them."""
    archived: Collection[Path]
    """The files that stay at some other version."""
    inputs: Collection[Path]
    """The files whose conflicts the resolver finds."""


def move_companions(
    step: Step,
    places: EnginePlaces,
    locked: LockedMoves,
    workspace: Workspace,
    files: Files,
    index: Index,
) -> SiteChanges:
    if step.package in workspace.engines:
        index = _past_an_outage(index, step)
    needs, unchecked = _needs(step, places.current, index)
    relatives = Relatives(step, needs, _moving(step, needs, locked))
    conflicts = Conflicts(
        relatives, [site for site in places.current if not site.why_manual], index
    )
    specs = [spec for spec in workspace.locks if _may_hold(spec, step.package, files)]
    # What is named after an engine's version is one of its own sites.
    built_against = [each for each in relatives.moving if each.package not in workspace.engines]

    outcomes: list[Rewrite | Finding] = []
    for spec in specs:
        outcomes += _left_in_lock(spec, relatives, files)
    paths = _beside_engine(places, files) | input_files(specs, files)
    for file in _read(paths - workspace.by_output.keys(), step.package, files):
        if file.path not in places.inputs:
            outcomes += conflicts.in_file(file)
        for moved in built_against:
            outcomes += builds_left_behind(file, moved)

    edits = stage_rewrites((each for each in outcomes if isinstance(each, Rewrite)), files)
    findings = one_for_each_line(each for each in outcomes if isinstance(each, Finding))
    return SiteChanges(edits, Report(tuple(findings), unchecked))


def _past_an_outage(index: Index, step: Step) -> Index:
    """An engine is public, so the default index can tell what it needs while another is down."""
    try:
        index.metadata(step.package, step.new)
    except CouldNotLook:
        default = tuple(each for each in index.view.indexes if each.role == "default")
        return index.with_view(replace(index.view, indexes=default, routes={}))
    return index


def _needs(
    step: Step, sites: Sequence[Site], index: Index
) -> tuple[dict[str, Need], tuple[Unchecked, ...]]:
    if not sites:
        return {}, ()
    extras: set[str] = set()
    for site in sites:
        if listed := re.search(r"\[([\w, .-]+)\]", site.shown):
            extras.update(normalise(extra.strip()) for extra in listed[1].split(","))
    try:
        return read_needs(index, step, extras), ()
    except CouldNotLook as error:
        return {}, (Unchecked(f"the companions of {step.package}", str(error)),)


def _moving(step: Step, needs: Mapping[str, Need], locked: LockedMoves) -> list[Step]:
    """What the locks did. Without one, what the engine's exact requirements will do."""
    moves = locked or {name: (need.old_pin, need.new_pin) for name, need in needs.items()}
    steps = {step.package: step}
    for package, (old, new) in sorted(moves.items()):
        if old and new and not same_version(old, new):
            steps.setdefault(package, Step(package, (public(old),), public(new)))
    return list(steps.values())


def _may_hold(spec: LockSpec, package: str, files: Files) -> bool:
    lock = files.lock(spec.output)
    return lock is None or package in lock.by_name


def _left_in_lock(spec: LockSpec, relatives: Relatives, files: Files) -> Iterator[Finding]:
    """Only what the user asks for: any other package is its importer's business."""
    lock = files.lock(spec.output)
    locked = lock.versions(spec.target) if lock else {}
    for entry in asked_for(spec, files):
        version = entry.version or locked.get(entry.name)
        if version and (behind := relatives.behind(entry.name, version)):
            message = f"`{entry}` {behind.message}"
            yield entry.finding("companion-behind", "warning", message, behind.hint)


def _beside_engine(places: EnginePlaces, files: Files) -> set[Path]:
    with_engine = {site.path for site in places.current if kind_of(site.path.name) != "program"}
    return with_engine | linked_files(with_engine, files).difference(places.archived)


def _read(paths: Iterable[Path], package: str, files: Files) -> Iterator[SiteFile]:
    for path in sorted(paths):
        try:
            yield read_site_file(path, files.text(path), package)
        except InputError:
            continue  # The search for the engine's own sites has listed it.
