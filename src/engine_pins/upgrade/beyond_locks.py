"""A bump's work on the user's other files: images, scripts and code."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from engine_pins.findings import Report
from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

Installations = Mapping[Path, Mapping[str, str]]


def installations(workspace: Workspace, files: Files) -> Installations:
    """The versions in each lock that no other lock includes."""
    below = {path for spec in workspace.locks for path in spec.parents}
    return {
        spec.output: lock.versions(spec.target) if (lock := files.lock(spec.output)) else {}
        for spec in workspace.locks
        if spec.output not in below and spec.subset_of not in workspace.by_output
    }


def move_sites(
    workspace: Workspace,
    stacks: Sequence[Stack],
    files: Files,
    goal: Goal,
    old: Sequence[str],
) -> Report:
    """Only an engine's version is followed across the repository, unless that is all there is."""
    if workspace.locks and goal.package not in workspace.engines:
        return Report()
    from engine_pins.upgrade.sites import Sites

    handled = {path for spec in workspace.locks for path in (spec.output, *spec.requirements)}
    for stack in stacks:
        for spec in stack.members:
            inputs = stack.inputs[spec.output]
            entries = (*inputs.requirements, *inputs.limits, *inputs.stripped, *inputs.overrides)
            handled.update(entry.path for entry in entries)
    sites = Sites(workspace, files, Index(load_access(files.root)), goal.package, old, goal.version)
    return (sites.move_urls() + sites.move_versions(handled, {})).report


def scan_user_files(
    workspace: Workspace,
    files: Files,
    index: Index,
    goal: Goal,
    before: Installations,
    old: Sequence[str],
    progress: Progress,
) -> Report:
    """Scan once for each set of moves that no earlier lock has covered."""
    from engine_pins.scan.run import scan_upgrade

    after = installations(workspace, files)
    reports, covered = [], set[tuple[str, str | None, str]]()
    for path in sorted(
        after, key=lambda path: (goal.package not in after[path], -len(after[path]))
    ):
        was, now = before.get(path, {}), after[path]
        moves = {(name, was.get(name), new) for name, new in now.items() if was.get(name) != new}
        if moves - covered:
            view = index.for_lock(workspace.by_output[path])
            reports.append(scan_upgrade(workspace, files, view, was, now, progress))
            covered |= moves
    if not any(goal.package in versions for versions in after.values()):
        was = {goal.package: old[-1]} if old else {}
        now = {goal.package: goal.version}
        reports.append(scan_upgrade(workspace, files, index, was, now, progress))
    return Report.merge(reports)
