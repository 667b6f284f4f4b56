"""Recording the pins that a bump moved: as repins, or else in place."""

from collections.abc import Sequence

from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.entry import Entry
from engine_pins.formats.target import Target
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.blockers import blocker_findings, why_moved
from engine_pins.upgrade.declared import cannot_edit, hashes_of, is_generated
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.settle import Settled, Unsolvable, Wishes, settle
from engine_pins.upgrade.stacks import Place, Stack

_MARKER_VARIABLES = ("python_version", "sys_platform", "platform_machine")


def auto_line(requirement: str, reason: str) -> str:
    return f"{requirement}  # {AUTO_MARK}; {' '.join(reason.split())}"


class Recorder:
    def __init__(
        self,
        stacks: Sequence[Stack],
        agreement: Agreement,
        goal: Goal,
        resolver: Resolver,
        edits: Edits,
    ) -> None:
        self.stacks, self.agreement, self.goal = stacks, agreement, goal
        self.resolver, self.edits = resolver, edits
        self.records: list[Record] = []
        self.findings: list[Finding] = []

    def record(self) -> None:
        settled = sorted(
            self.agreement.settled.values(),
            key=lambda item: self.goal.package not in item.solution.versions,
        )
        moves: dict[Place, dict[Entry, list[Settled]]] = {}
        for item in settled:
            disputed = [p for p in item.needless if item.stack.place(p) in self.agreement.split]
            for pin in (*item.moved, *disputed):
                for home in item.stack.homes(pin, item.solution):
                    moves.setdefault(home, {}).setdefault(pin, []).append(item)
        in_place = {pin for place, pins in moves.items() for pin in pins if pin.path == place.path}
        for place, pins in sorted(moves.items()):
            # A pin that one reader has to have edited in place needs no repin for the others.
            if any(pin.path == place.path or pin not in in_place for pin in pins):
                self._move(place, pins)
        for place in sorted(self.agreement.split - moves.keys()):
            self._refuse(place, "they share this lock")
        needless = {pin: item.stack.place(pin) for item in settled for pin in item.needless}
        for repin, place in needless.items():
            if place not in moves:
                self._drop_if_needless(repin)

    def _move(self, place: Place, pins: dict[Entry, list[Settled]]) -> None:
        home, name, _ = place
        pin, (first, *_) = next(iter(pins.items()))
        version = self.agreement.version(first.stack, name) or ""
        # A repin that gives no reason gets the bump's.
        is_repin = any(home in spec.repins for spec in first.stack.members)
        is_ours = pin.auto or (is_repin and pin in first.stack.movable and not pin.hashes)
        if pin.auto and not pin.version:
            self.edits.replace(pin, [])
            self.records.append(
                Record("bound", name, home, str(pin), None, "it no longer resolves")
            )
        elif home == pin.path and is_generated(pin, first.stack):
            self.findings += cannot_edit(pin, f"{name}=={version}")
        elif home == pin.path and not is_ours and place not in self.agreement.split:
            for entry, needing in pins.items():
                self._edit_in_place(entry, needing)
        elif lines := self._new_pins(place, pin, version):
            reason = why_moved(first, pin, self.goal)
            text = [auto_line(line, reason) for line in lines]
            # The new lines speak for the whole place, so an earlier bump's lines all give way.
            replaced = sorted({*self._earlier_lines(place), *(e for e in pins if e.path == home)})
            for entry in replaced:
                self.edits.replace(entry, text if entry == replaced[0] else [])
            if not replaced:
                self.edits.add(home, text)
            self.records += [Record("repin", name, home, str(pin), line, reason) for line in lines]

    def _edit_in_place(self, pin: Entry, needing: list[Settled]) -> None:
        stack = needing[0].stack
        versions = sorted(
            {self.agreement.version(s.stack, pin.name) or "" for s in needing}, key=Version
        )
        hashes = hashes_of(self.resolver.index, stack, pin, versions[-1])
        specifier = self.edits.move(pin, None, versions, hashes)
        if specifier is None:
            self.findings += cannot_edit(pin, f"{pin.name}=={versions[-1]}")
            return
        new, reason = str(pin._replace(specifier=specifier)), why_moved(needing[0], pin, self.goal)
        self.records.append(Record("pin", pin.name, pin.path, str(pin), new, reason))

    def _new_pins(self, place: Place, pin: Entry, version: str) -> list[str]:
        """One line where every backend that reads the file agrees, else one for each marker."""
        base = pin._replace(
            extras=pin.extras if place.path == pin.path else (), marker=place.marker
        )
        wanted = self._versions_at(place)
        if len(set(wanted.values())) <= 1:
            return [base._replace(specifier=f"=={version}").requirement()]
        markers = _markers({(stack.top.target, new) for stack, new in wanted.items()})
        if markers is None or not pin.end:
            self._refuse(place, "no marker tells them apart")
            return []
        return [
            base._replace(specifier=f"=={new}", marker=marker).requirement()
            for marker, new in markers
        ]

    def _drop_if_needless(self, repin: Entry) -> None:
        """Only if the constraint suits every stack that reads the repin, reached or not."""
        for stack in self.stacks:
            version = self.agreement.version(stack, repin.name)
            settled = self.agreement.settled.get(stack)
            if not version or repin not in stack.limits or (settled and repin in settled.needless):
                continue
            if not all(entry.allows(version) for entry in stack.replaced_by(repin)):
                return
        self.edits.replace(repin, [])
        reason = "the constraint it replaced resolves again"
        self.records.append(Record("repin", repin.name, repin.path, str(repin), None, reason))

    def _earlier_lines(self, place: Place) -> list[Entry]:
        return [
            entry
            for stack in self.stacks
            for entry in stack.limits
            if entry.auto and entry.version and stack.place(entry) == place
        ]

    def _versions_at(self, place: Place) -> dict[Stack, str]:
        readers = (stack for stack in self.stacks if stack.is_bound_by(place))
        return {s: version for s in readers if (version := self.agreement.version(s, place.name))}

    def _refuse(self, place: Place, why: str) -> None:
        """Name the deliberate pins that keep a backend from following, and the disagreement."""
        path, name, _ = place
        versions = self._versions_at(place)
        leader = next((s for s in versions if s.holds(self.goal.package)), next(iter(versions)))
        wishes = Wishes(required=(exact_pin(name, versions[leader]),))
        for stack in (stack for stack in versions if versions[stack] != versions[leader]):
            try:
                forced = {stack: settle(stack, self.goal, self.resolver, wishes)}
            except Unsolvable:
                continue
            found = blocker_findings(Agreement(forced), self.goal)
            self.findings += [finding for finding in found if finding.severity == "error"]
        needs = "; ".join(
            f"{s.top.depset} on {s.top.backend} needs {v}" for s, v in versions.items()
        )
        message = f"no one version of {name} suits all that read this file, and {why}: {needs}"
        is_lock = any(path in stack.locked for stack in versions)
        hint = None if is_lock else "give each backend its own repins file, with `{backend}` in it"
        self.findings.append(Finding("no-solution", "error", message, name, path, None, hint))


def _markers(wanted: set[tuple[Target, str]]) -> list[tuple[str, str]] | None:
    """A marker for each version, from the variables in which the targets differ."""
    environments = [(target.environment(), version) for target, version in wanted]
    differing = [
        variable
        for variable in _MARKER_VARIABLES
        if all(variable in values for values, _ in environments)
        and len({values[variable] for values, _ in environments}) > 1
    ]
    lines = {
        (" and ".join(f'{variable} == "{values[variable]}"' for variable in differing), version)
        for values, version in environments
    }
    return sorted(lines) if len(dict(lines)) == len(lines) else None
