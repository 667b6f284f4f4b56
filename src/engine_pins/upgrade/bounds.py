"""The scan's part in a bump: bounds for dependencies that break the engine's imports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import Entry
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.resolve.problem import exact_pin
from engine_pins.scan.dependencies.bounds import Bound, derive_bounds
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.floors import below_floors
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.repins import auto_line
from engine_pins.upgrade.settle import Settled, Wishes
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files


class Bounds:
    """What the scans of one bump have found so far."""

    def __init__(
        self, goal: Goal, engines: Sequence[str], index: Index, progress: Progress
    ) -> None:
        self.goal, self.index, self.progress = goal, index, progress
        self.importers = tuple(dict.fromkeys([goal.package, *engines]))
        self.report = Report()
        self._found: dict[tuple[Entry, Path | None], Bound] = {}
        self._broken: set[tuple[Stack, Entry]] = set()
        self._dropped: set[Entry] = set()
        self._undecided: set[tuple[str, str]] = set()

    def scan(self, agreement: Agreement) -> bool:
        """Whether to resolve again: a release is broken, or a repin has lost its bound."""
        known, self.report = (len(self._broken), len(self._dropped)), Report()
        for settled in agreement.settled.values():
            if self.goal.package in settled.solution.versions:
                for importer in filter(settled.solution.versions.get, self.importers):
                    self._scan(settled, importer)
        found = {entry.name for entry, _ in self._found}
        for settled in agreement.settled.values():
            repinned = {pin.name for pin in settled.stack.limits if pin.auto and pin.version}
            self._dropped.update(e for e in self._earlier(settled) if e.name in repinned - found)
        return (len(self._broken), len(self._dropped)) != known

    def wishes(self, stacks: Sequence[Stack]) -> dict[Stack, Wishes]:
        wishes = {}
        for stack in stacks:
            bounds = [
                (entry, bound)
                for (entry, home), bound in self._found.items()
                if _reads(stack, home) or (home is None and stack.holds(self.goal.package))
            ]
            nearest = [
                exact_pin(entry.name, bound.nearest_good)
                for entry, bound in bounds
                if (stack, entry) in self._broken
            ]
            wishes[stack] = Wishes(
                limits=tuple(entry._replace(reason=bound.reason) for entry, bound in bounds),
                preferred=tuple(nearest),
                dropped=frozenset(self._dropped),
            )
        return wishes

    def record(self, agreement: Agreement, edits: Edits) -> tuple[list[Record], list[Finding]]:
        """Write the bounds that hold, and drop those of earlier bumps that the scan didn't find."""
        settled = list(agreement.settled.values())
        moved = {pin for item in settled for pin in item.moved}
        earlier = {entry for item in settled for entry in self._earlier(item)} - moved
        records, findings = [], []
        for (entry, home), bound in self._found.items():
            readers = [item for item in settled if home is None or _reads(item.stack, home)]
            if not all(item.solution.meets(entry) for item in readers):
                message = f"{bound.reason}; {entry} would fix it, but doesn't resolve"
                findings.append(Finding("broken-import", "warning", message, entry.name))
                continue
            if home is None:
                if all(str(entry) in map(str, item.stack.limits) for item in readers):
                    continue  # The bump of a uv project has just written it.
                hint = "add it to the requirements, or configure a `bounds` file"
                message = f"{entry} is needed, and there is no file to write it in: {bound.reason}"
                findings.append(Finding("manual-edit", "warning", message, entry.name, hint=hint))
                continue
            line = auto_line(str(entry), bound.reason)
            same = next((e for e in earlier if (e.path, str(e)) == (home, str(entry))), None)
            if same:
                earlier.remove(same)
                edits.replace(same, [line])
            else:
                edits.add(home, [line])
                records.append(Record("bound", entry.name, home, None, str(entry), bound.reason))
        for entry in sorted(earlier):
            edits.replace(entry, [])
            reason = "the scan finds no break without it"
            records.append(Record("bound", entry.name, entry.path, str(entry), None, reason))
        return records, findings

    def _scan(self, settled: Settled, importer: str) -> None:
        stack, solution = settled.stack, settled.solution
        allowed = {self.goal.package: SpecifierSet(f"=={self.goal.version}")}
        for pin in (*stack.requirements, *stack.limits, *stack.on_target(stack.overrides)):
            may_move = pin in stack.movable or pin in settled.moved or pin.name in self.goal.move
            if not may_move and solution.meets(pin):
                allowed[pin.name] = allowed.get(pin.name, SpecifierSet()) & pin.specifier
        index = self.index.for_lock(settled.problem.spec)
        extras = solution.by_name[importer][-1].extras
        versions = below_floors(
            index, importer, solution.versions, extras, _written_for(settled, importer)
        )
        derived = derive_bounds(index, importer, versions, allowed, extras, self.progress)
        self.report += derived.report
        self._undecided.update((importer, name) for name in derived.undecided)
        for bound in derived.bounds:
            entry = exact_pin(bound.package, "")._replace(specifier=bound.specifier)
            self._found.setdefault((entry, _home(stack, importer)), bound)
            if not solution.meets(entry):
                self._broken.add((stack, entry))

    def _earlier(self, settled: Settled) -> list[Entry]:
        """The bounds of earlier bumps that this one has judged."""
        versions = settled.solution.versions
        return [
            entry
            for importer in self.importers
            if importer in versions and self.goal.package in versions
            for entry in _written_for(settled, importer)
            if (importer, entry.name) not in self._undecided
        ]


def _written_for(settled: Settled, importer: str) -> list[Entry]:
    return [
        entry
        for entry in (*settled.stack.requirements, *settled.stack.limits)
        if entry.auto and entry.end and not entry.version
        if (entry.reason or "").startswith(f"{importer} ")
    ]


def bounds_added(records: Sequence[Record], files: Files) -> list[Finding]:
    """A note at the line of each new bound, once the edits are staged."""
    return [
        replace(
            entry.finding("bound-added", "note", f"added {entry}: {record.reason}"), reason=None
        )
        for record in records
        if record.kind == "bound" and record.new
        for entry in files.requirements(record.path).entries
        if entry.auto and str(entry) == record.new
    ]


def _home(stack: Stack, importer: str) -> Path | None:
    """The first bounds file of the layer that asks for the importer, else that request's file."""
    for spec in stack.members:
        for entry in stack.inputs[spec.output].requirements:
            if entry.name == importer:
                is_editable = entry.end and entry.path not in spec.generated
                return spec.bounds[0] if spec.bounds else entry.path if is_editable else None
    return stack.top.bounds[0] if stack.top.bounds else None


def _reads(stack: Stack, path: Path | None) -> bool:
    is_bounds = any(path in spec.bounds for spec in stack.members)
    return is_bounds or any(entry.path == path for entry in stack.requirements)
