"""Recording the pins that a bump moved: as repins, or else in place."""

from collections.abc import Sequence

from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.formats.comments import AUTO_MARK
from engine_pins.formats.entry import Entry
from engine_pins.formats.target import Target
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.upgrade.agree import Agreement, Place
from engine_pins.upgrade.blockers import blocker_findings, why_moved
from engine_pins.upgrade.declared import cannot_edit, hashes_of, is_generated
from engine_pins.upgrade.edits import Edits
from engine_pins.upgrade.plan import Goal, Record
from engine_pins.upgrade.settle import Settled, Unsolvable, Wishes, settle
from engine_pins.upgrade.stacks import Stack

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
            disputed = [
                pin for pin in item.needless if (pin.path, pin.name) in self.agreement.split
            ]
            for pin in (*item.moved, *disputed):
                for home in item.stack.homes(pin):
                    moves.setdefault((home, pin.name), {}).setdefault(pin, []).append(item)
        for place, pins in sorted(moves.items()):
            self._move(place, pins)
        for path, name in sorted(self.agreement.split - moves.keys()):
            self._refuse((path, name), "they share this lock")
        for repin in dict.fromkeys(pin for item in settled for pin in item.needless):
            if (repin.path, repin.name) not in moves:
                self._drop_if_needless(repin)

    def _move(self, place: Place, pins: dict[Entry, list[Settled]]) -> None:
        home, name = place
        pin, (first, *_) = next(iter(pins.items()))
        version = self.agreement.version(first.stack, name) or ""
        if pin.auto and not pin.version:
            self.edits.replace(pin, [])
            self.records.append(
                Record("bound", name, home, str(pin), None, "it no longer resolves")
            )
        elif home == pin.path and is_generated(pin, first.stack):
            self.findings += cannot_edit(pin, f"{name}=={version}")
        elif home == pin.path and not pin.auto and place not in self.agreement.split:
            for entry, needing in pins.items():
                self._edit_in_place(entry, needing)
        elif lines := self._new_pins(place, pin, version):
            reason = why_moved(first, pin, self.goal)
            text = [auto_line(line, reason) for line in lines]
            if home != pin.path:
                self.edits.add(home, text)
            # The new lines speak for every marker, so an earlier bump's lines all give way.
            replaced = sorted({e for e in self._entries_at(place) if e.auto} | set(pins))
            for entry in replaced if home == pin.path else ():
                self.edits.replace(entry, text if entry == replaced[0] else [])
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
        base = pin._replace(extras=pin.extras if place[0] == pin.path else (), marker=None)
        wanted = {
            stack: self.agreement.version(stack, pin.name)
            for stack in self.stacks
            if stack.is_bound_by(*place) and self.agreement.version(stack, pin.name)
        }
        if len(set(wanted.values())) <= 1:
            marker = None if pin.auto else pin.marker
            return [base._replace(specifier=f"=={version}", marker=marker).requirement()]
        markers = _markers({(stack.top.target, new or "") for stack, new in wanted.items()})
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
            if repin not in stack.limits or stack in self.agreement.settled:
                continue
            version = stack.old.get(repin.name)
            stripped = [e for spec in stack.members for e in stack.inputs[spec.output].stripped]
            if version and not all(e.allows(version) for e in stripped if e.name == repin.name):
                return
        readers = [item for item in self.agreement.settled.values() if repin in item.stack.limits]
        if all(repin in item.needless for item in readers):
            self.edits.replace(repin, [])
            reason = "the constraint it replaced resolves again"
            self.records.append(Record("repin", repin.name, repin.path, str(repin), None, reason))

    def _entries_at(self, place: Place) -> list[Entry]:
        limits = (
            e for stack in self.stacks for inputs in stack.inputs.values() for e in inputs.limits
        )
        return [entry for entry in limits if (entry.path, entry.name) == place]

    def _refuse(self, place: Place, why: str) -> None:
        """Name the deliberate pins that keep a backend from following, and the disagreement."""
        path, name = place
        versions = {
            stack: version
            for stack in self.stacks
            if stack.is_bound_by(*place) and (version := self.agreement.version(stack, name))
        }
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
        hint = "give each backend its own repins file, with `{backend}` in the path"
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
