"""The edits to the locks' inputs: the new version, and the pins that have to move for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from packaging.version import Version

from engine_pins.findings import Finding, InputError
from engine_pins.formats.entry import Entry, public
from engine_pins.formats.markers import applies, overlap
from engine_pins.formats.specifiers import move_specifier
from engine_pins.formats.target import Target
from engine_pins.locks.sets.edits import Edits
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.locks.sets.pin import Pin, Place, auto_comment
from engine_pins.resolve.problem import exact_pin
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.backends import versions_of
from engine_pins.upgrade.explain import blocker, leaders_first, why_moved
from engine_pins.upgrade.moves import DropPin, Move, SetVersion
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.search import Result, Unsolvable, search
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs

_MARKER_VARIABLES = ("python_version", "sys_platform", "platform_machine")


class InputEdits:
    """Gathers edits, with the move that each one is and the findings of those that can't be."""

    def __init__(self, files: Files, goal: Goal) -> None:
        self.files, self.goal = files, goal
        self.edits = Edits(files)
        self.moves: list[Move] = []
        self.findings: list[Finding] = []

    def rewrite(
        self, entry: Entry, lock_set: LockSet, old: str | None, versions: Sequence[str]
    ) -> str | None:
        """Make the smallest edit that admits these versions. Returns the entry, if it changes."""
        is_generated = any(entry.path in spec.generated for spec in lock_set.specs)
        written = None if is_generated else self.edits.written_specifier(entry)
        if written is None:
            if not all(map(entry.allows, versions)):
                self.refuse(entry, versions[-1])
            return None
        specifier = written
        for version in versions:
            specifier = move_specifier(specifier, old, version)
        if specifier == written:
            return None
        release = lock_set.index.release(entry.name, versions[-1]) if entry.hashes else None
        hashes = (
            [f"sha256:{file.sha256}" for file in release.files if file.sha256] if release else []
        )
        self.edits.set_specifier(entry, specifier, sorted(hashes))
        return str(entry._replace(specifier="".join(specifier.split())))

    def refuse(self, entry: Entry, version: str) -> None:
        line = f"{entry.name}=={version}"
        message = f"{entry} comes from a script or a variable, which pins can't edit"
        hint = f"make its source say `{line}`, then run the bump again"
        self.findings.append(entry.finding("manual-edit", "warning", message, hint))
        message = f"{entry} has to become {line} first"
        self.findings.append(entry.finding("no-solution", "error", message))

    def drop(self, pin: Pin, reason: str) -> None:
        entry = pin.entry
        self.edits.remove(entry)
        kind: Literal["repin", "bound"] = "repin" if entry.version else "bound"
        self.moves.append(DropPin(kind, entry.name, entry.path, entry.line, str(entry), reason))


def set_declared_versions(
    edits: InputEdits, chosen: Sequence[LockSet], left: Sequence[LockSet], kept: Sequence[Pin]
) -> None:
    """Move the package in requirements and overrides, but for the `kept` pins.

    Constraints are someone else's, and move later, by repins.
    """
    goal = edits.goal
    declarations: dict[Entry, LockSet] = {}
    current = [str(version) for each in chosen for version in versions_of(goal.package, each)]
    for lock_set in chosen:
        for entry in _declarations(lock_set, goal.package, current, edits.files):
            if entry.specifier and all(entry != pin.entry for pin in kept):
                declarations.setdefault(entry, lock_set)
    for entry, lock_set in declarations.items():
        readers = [each for each in left if any(pin.entry == entry for pin in each.pins)]
        if readers and entry.allows(goal.version):
            continue
        if readers:
            message = f"{readers[0].name} is left out of this bump, and reads {entry} too"
            hint = "give each backend a line of its own, or bump them together"
            raise InputError.at(entry.path, entry.line, message, hint)
        old = [str(v) for v in versions_of(goal.package, lock_set) if entry.allows(v)]
        if new := edits.rewrite(
            entry, lock_set, max(old, key=Version, default=None), [goal.version]
        ):
            move = SetVersion("declared", entry.name, entry.path, entry.line, str(entry), new)
            edits.moves.append(move)


def _declarations(
    lock_set: LockSet, package: str, current: Sequence[str], files: Files
) -> list[Entry]:
    pins = [pin for pin in lock_set.pins if pin.role in ("requirement", "override")]
    entries = [pin.entry for pin in pins if pin.package == package]
    # A line for a platform that the backend doesn't have moves along, unless it lagged.
    for entry in read_inputs(lock_set.top, files).requirements:
        is_elsewhere = entry.name == package and not applies(entry.marker, lock_set.top.target)
        if is_elsewhere and public(entry.version or "") == max(current, key=Version, default=None):
            entries.append(entry)
    return entries


class MovedPins:
    """Writes the pins that the search moved: as repins, or else in place."""

    def __init__(self, edits: InputEdits, agreement: Agreement) -> None:
        self._edits, self._agreement, self._goal = edits, agreement, edits.goal

    def record(self) -> None:
        agreement = self._agreement
        results = leaders_first(agreement, self._goal)
        homes: dict[Place, dict[Pin, list[Result]]] = defaultdict(lambda: defaultdict(list))
        for result in results:
            disputed = [repin for repin in result.needless if repin.place in agreement.split]
            for pin in (p for p in (*result.moved, *disputed) if not p.is_auto_bound):
                for home in result.lock_set.homes(pin, result.solution):
                    homes[home][pin].append(result)
        for pin in dict.fromkeys(p for result in results for p in result.moved if p.is_auto_bound):
            self._edits.drop(pin, "it no longer resolves")
        in_place = {pin for home in homes for pin in homes[home] if pin.entry.path == home.path}
        for home, pins in sorted(homes.items()):
            # A pin that one reader has to have edited in place needs no repin for the others.
            if any(pin.entry.path == home.path or pin not in in_place for pin in pins):
                self._move(home, pins)
        for place in sorted(agreement.split - homes.keys()):
            self._refuse(place, "they share it")
        for repin in dict.fromkeys(repin for result in results for repin in result.needless):
            if repin.place not in homes and self._suits_all(repin):
                self._edits.drop(repin, "the constraint it replaced resolves again")

    def _move(self, home: Place, pins: dict[Pin, list[Result]]) -> None:
        pin, (result, *_) = next(iter(pins.items()))
        entry = pin.entry
        is_generated = any(entry.path in spec.generated for spec in result.lock_set.specs)
        # A repin that gives no reason gets the bump's.
        is_ours = entry.auto or (pin.role == "repin" and pin.is_movable and not entry.hashes)
        is_split = home in self._agreement.split
        needs_new_lines = (is_ours or is_split) and entry.end and not is_generated
        if home.path != entry.path or needs_new_lines:
            self._repin(home, pins)
        elif is_split:
            self._refuse(home, "it has no room for a line for each")
        else:
            for each, results in pins.items():
                self._edit_in_place(each, results)

    def _edit_in_place(self, pin: Pin, results: list[Result]) -> None:
        entry = pin.entry
        versions = {version for result in results for version in _versions_for(pin, result)}
        if new := self._edits.rewrite(
            entry, results[0].lock_set, None, sorted(versions, key=Version)
        ):
            reason = why_moved(entry, results[0], self._goal)
            move = SetVersion("pin", entry.name, entry.path, entry.line, str(entry), new, reason)
            self._edits.moves.append(move)

    def _repin(self, home: Place, pins: dict[Pin, list[Result]]) -> None:
        pin, (result, *_) = next(iter(pins.items()))
        lines = self._repin_lines(home, pin.entry, result)
        reason = why_moved(pin.entry, result, self._goal)
        # The new lines speak for the whole place, so an earlier bump's lines all give way.
        earlier = {p.entry for p in pins if p.entry.path == home.path}
        for lock_set in self._agreement.aims:
            exact = (p for p in lock_set.pins if p.entry.auto and p.entry.version)
            earlier.update(p.entry for p in exact if p.place == home)
        edits, first = self._edits.edits, min(earlier, default=None)
        for entry in earlier:
            edits.replace(entry, lines if entry == first else [], auto_comment(reason))
        for line in lines:
            if first is None:
                edits.add(home.path, line, auto_comment(reason))
            number = first.line if first else None
            move = SetVersion("repin", pin.package, home.path, number, str(pin), line, reason)
            self._edits.moves.append(move)

    def _repin_lines(self, home: Place, entry: Entry, result: Result) -> list[str]:
        """One line where every backend that reads the file agrees, else one for each marker."""
        extras = entry.extras if home.path == entry.path else ()
        versions = self._agreement.versions_at(home)
        marked = [(home.marker, self._agreement.version(result.lock_set, entry.name))]
        if len(set(versions.values())) > 1:
            marked = [*_by_marker({(each.top.target, new) for each, new in versions.items()})]
        if not marked:
            self._refuse(home, "no marker tells them apart")
        return [
            entry._replace(extras=extras, specifier=f"=={version}", marker=marker).requirement()
            for marker, version in marked
        ]

    def _suits_all(self, repin: Pin) -> bool:
        """Whether the constraint suits every set that reads the repin, reached or not."""
        for lock_set in self._agreement.aims:
            solution = self._agreement.solution(lock_set)
            for pin in lock_set.pins:
                if pin.entry == repin.entry and not all(map(solution.meets, pin.replaces)):
                    return False
        return True

    def _refuse(self, place: Place, why: str) -> None:
        """Name the deliberate pins that keep a backend from following, and the disagreement."""
        agreement, name = self._agreement, place.package
        versions = agreement.versions_at(place)
        leader = max(versions, key=lambda lock_set: lock_set.holds(self._goal.package))
        for lock_set in versions:
            if versions[lock_set] != versions[leader]:
                self._name_blockers(lock_set, exact_pin(name, versions[leader]))
        needs = "; ".join(f"{each.name} needs {version}" for each, version in versions.items())
        message = f"no one version of {name} suits all that read this file, and {why}: {needs}"
        is_lock = any(spec.output == place.path for each in versions for spec in each.specs)
        hint = None if is_lock else "give each backend its own repins file, with `{backend}` in it"
        finding = Finding("no-solution", "error", message, name, place.path, None, hint)
        self._edits.findings.append(finding)

    def _name_blockers(self, lock_set: LockSet, wanted: Entry) -> None:
        aim = self._agreement.aims[lock_set]
        try:
            result = search(lock_set, replace(aim, required=(*aim.required, wanted)))
        except Unsolvable:
            return
        new = [pin for pin in result.blockers if pin not in self._agreement.blockers]
        self._edits.findings += [blocker(pin, result, self._goal) for pin in new]


def _versions_for(pin: Pin, result: Result) -> list[str]:
    """What the pin has to admit. Of a lock's forks, only a new one is this pin's doing."""
    entries = result.solution.by_name.get(pin.package, ())
    versions = [e.version for e in entries if e.version and overlap(e.marker, pin.entry.marker)]
    refused = [version for version in versions if not pin.entry.allows(version)]
    old = [entry.version for entry in result.lock_set.locked.by_name.get(pin.package, ())]
    new = [version for version in refused if version not in old]
    return [public(version) for version in (new if pin.scope and new else refused)]


def _by_marker(wanted: set[tuple[Target, str]]) -> list[tuple[str, str]]:
    """A marker for each version, from the variables in which the targets differ. Empty if none."""
    environments = [(target.environment(), version) for target, version in wanted]
    differing = []
    for variable in _MARKER_VARIABLES:
        values = {environment.get(variable) for environment, _ in environments}
        if len(values) > 1 and None not in values:
            differing.append(variable)
    lines = set()
    for environment, version in environments:
        marker = " and ".join(f'{variable} == "{environment[variable]}"' for variable in differing)
        lines.add((marker, version))
    return sorted(lines) if len(dict(lines)) == len(lines) else []
