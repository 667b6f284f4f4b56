"""The first step of a bump: changing the version where the locks' inputs declare it."""

from collections.abc import Sequence

from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry
from engine_pins.index.client import Index
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files


def change_declarations(
    stacks: Sequence[Stack], goal: Goal, files: Files, index: Index
) -> tuple[list[Record], list[Finding]]:
    """Stage the edits. Constraints are someone else's, and are moved later, by repins."""
    locked = {stack.old[goal.package] for stack in stacks if goal.package in stack.old}
    newest = max(locked, key=Version, default=None)
    declarations: dict[Entry, Stack] = {}
    for stack in stacks:
        # An override that keeps one backend behind the others is a deliberate pin instead.
        overrides = [e for e in stack.on_target(stack.overrides) if not newest or e.allows(newest)]
        # A line for a platform that no backend has moves with the rest, if it was with them.
        elsewhere = [
            entry
            for entry in stack.inputs[stack.top.output].requirements
            if entry.name == goal.package and entry.marker and newest and entry.version == newest
        ]
        for entry in (*stack.requirements, *overrides, *elsewhere):
            if entry.name == goal.package and entry.path not in stack.locked:
                declarations.setdefault(entry, stack)

    edits, records, findings = Edits(files), [], []
    for entry, stack in declarations.items():
        if not entry.specifier and not entry.url:
            continue
        new = None
        if not entry.url and not is_generated(entry, stack):
            hashes = hashes_of(index, stack, entry, goal.version)
            new = edits.move(entry, stack.old.get(goal.package), [goal.version], hashes)
        if new is None and (entry.url or not entry.allows(goal.version)):
            findings += cannot_edit(entry, f"{goal.package}=={goal.version}")
        elif new is not None and set(new.split(",")) != set(entry.specifier.split(",")):
            moved = str(entry._replace(specifier=new))
            records.append(Record("declared", entry.name, entry.path, str(entry), moved))
    edits.stage()
    return records, findings


def is_generated(entry: Entry, stack: Stack) -> bool:
    return any(entry.path in spec.generated for spec in stack.members)


def hashes_of(index: Index, stack: Stack, entry: Entry, version: str) -> list[str]:
    """An entry that lists hashes needs those of its new version."""
    release = index.for_lock(stack.top).release(entry.name, version) if entry.hashes else None
    return (
        sorted(f"sha256:{file.sha256}" for file in release.files if file.sha256) if release else []
    )


def cannot_edit(entry: Entry, line: str) -> list[Finding]:
    why = "names a URL" if entry.url else "comes from a script or a variable"
    hint = f"make its source say `{line}`, then run the bump again"
    return [
        entry.finding("manual-edit", "warning", f"{entry} {why}, which pins can't edit", hint),
        entry.finding("no-solution", "error", f"{entry} has to become {line} first"),
    ]
