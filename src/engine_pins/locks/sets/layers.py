"""The layers of one backend, resolved as one problem.

Layer by layer fails: the base can't see the engine, and takes releases that the engine refuses.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, by_name, public
from engine_pins.formats.markers import applies
from engine_pins.locks.sets.lock_set import LockSet, Trial
from engine_pins.locks.sets.pin import Pin, Place, Role
from engine_pins.resolve.conflicts import explain_upgrade
from engine_pins.resolve.problem import Problem, Solution, exact_pin, without_version
from engine_pins.resolve.request import on_target
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_all_inputs
from engine_pins.workspace.model import LockSpec


def layers_of(specs: Sequence[LockSpec], files: Files, resolver: Resolver) -> list["Layers"]:
    """A set for each lock that no other lock answers for."""
    inputs = read_all_inputs(specs, files)
    # A layer with other overrides or another target can't answer for the layer below it.
    settings = {spec.output: (spec.target, set(inputs[spec.output].overrides)) for spec in specs}
    below: set[Path] = set()
    for spec in specs:
        below.update(path for path in spec.parents if settings.get(path) == settings[spec.output])
    tops = [spec for spec in specs if spec.output not in below and spec.subset_of not in inputs]
    return [Layers(top, _members(top, specs), inputs, files, resolver) for top in tops]


def _members(top: LockSpec, specs: Sequence[LockSpec]) -> tuple[LockSpec, ...]:
    outputs = {top.output}
    for spec in reversed(specs):
        if spec.output in outputs:
            outputs.update(spec.held_to)
    for spec in specs:
        if spec.subset_of in outputs:
            outputs.add(spec.output)
    return tuple(spec for spec in specs if spec.output in outputs)


class Layers(LockSet):
    """A top layer with those below it, and their subsets."""

    def __init__(
        self,
        top: LockSpec,
        specs: tuple[LockSpec, ...],
        inputs: Mapping[Path, Inputs],
        files: Files,
        resolver: Resolver,
    ) -> None:
        self.top, self.specs = top, specs
        self._inputs, self._files, self._resolver = inputs, files, resolver
        self.index = resolver.index.for_lock(top, files)
        self._locks = {spec.output: _locked_entries(spec, files) for spec in specs}
        locked: dict[str, tuple[Entry, ...]] = {}
        for spec in (*specs, top):
            locked.update(by_name(self._locks[spec.output]))
        self.locked = Solution(tuple(entry for group in locked.values() for entry in group))
        self._seed = _locked_entries(top, files.seeded(top.output))
        self.overrides = inputs[top.output].overrides
        self.pins = self._read_pins()

    def attempt(self, trial: Trial) -> Solution | NoSolution:
        """A lower layer's own limit counts only once its package is in that layer."""
        idle = self._idle_pins(Solution())
        while True:
            solution = self._solve(self._problem(replace(trial, lifted=trial.lifted | idle)))
            if isinstance(solution, NoSolution):
                return solution
            woken = idle - self._idle_pins(solution) - trial.lifted
            if all(solution.meets(pin.entry) for pin in woken):
                return solution
            idle -= woken

    def explain(self, trial: Trial, failure: NoSolution, wanted: Entry) -> list[Finding]:
        return explain_upgrade(self._resolver, self._problem(trial), failure, wanted)

    def hold(self, solution: Solution, files: Files) -> dict[Path, dict[str, str]]:
        forked = {name for name, entries in solution.by_name.items() if len(entries) > 1}
        versions = {}
        for spec in self.specs:
            requirements = self._inputs[spec.output].requirements
            from_locks = {entry.name for entry in requirements if entry.path in spec.needs}
            free = forked | from_locks | self._overridden_apart(spec)
            _seed_forks(spec.output, solution, files)
            versions[spec.output] = {n: v for n, v in solution.versions.items() if n not in free}
        return versions

    def bounds_file(self, importer: str) -> Path | None:
        """That of the layer which asks for the importer, or else the file which does."""
        for spec in self.specs:
            for entry in self._inputs[spec.output].requirements:
                if entry.name != importer:
                    continue
                if spec.bounds:
                    return spec.bounds[0]
                return entry.path if entry.end and entry.path not in spec.generated else None
        return next(iter(self.top.bounds), None)

    def homes(self, pin: Pin, solution: Solution) -> list[Place]:
        """For a constraint, the first repins file of each layer that reads it."""
        paths = []
        for spec in self.specs:
            is_read = pin.entry in self._inputs[spec.output].constraints
            if is_read and pin.package in self._reach(spec, solution):
                paths.append(spec.repins[0] if _can_repin(spec, pin.entry) else pin.entry.path)
        return [pin.place._replace(path=path) for path in dict.fromkeys(paths or [pin.entry.path])]

    def is_bound_by(self, place: Place) -> bool:
        if not applies(place.marker, self.top.target):
            return False
        for spec in self.specs:
            if spec.output == place.path:
                return place.package not in self._overridden_apart(spec)
        pins = [pin for pin in self.pins if pin.package == place.package]
        if overrides := [pin for pin in pins if pin.role == "override"]:
            return any(pin.entry.path == place.path for pin in overrides)
        is_repins_file = any(place.path in spec.repins for spec in self.specs)
        return is_repins_file or any(pin.entry.path == place.path for pin in pins)

    def reads(self, path: Path) -> bool:
        return any(path in spec.bounds for spec in self.specs) or super().reads(path)

    def new_versions(self, solution: Solution) -> dict[Place, str]:
        versions = {}
        for spec in self.specs:
            if not self._locks[spec.output]:
                continue
            old = Solution(self._locks[spec.output]).versions
            names = self._reach(spec, solution) - self._overridden_apart(spec)
            for name in sorted(names.intersection(solution.versions)):
                if solution.versions[name] != old.get(name):
                    versions[Place(spec.output, name)] = public(solution.versions[name])
        return versions

    def _read_pins(self) -> list[Pin]:
        pins = {entry: Pin(entry, "override") for entry in self.overrides}
        for entry in self._requirements():
            pins.setdefault(entry, Pin(entry, "requirement"))
        stripped = by_name(e for spec in self.specs for e in self._inputs[spec.output].stripped)
        for spec in (self.top, *self.specs):
            scope = "" if spec is self.top else spec.depset
            for entry, role in self._limits(spec):
                replaced = stripped.get(entry.name, ()) if role == "repin" else ()
                replaces = tuple(
                    e for e in dict.fromkeys(replaced) if self._applies(e) and not e.url
                )
                pins.setdefault(entry, Pin(entry, role, replaces, scope))
        return [pin for pin in pins.values() if self._applies(pin.entry)]

    def _requirements(self) -> Iterator[Entry]:
        locks = {path for spec in self.specs for path in spec.needs}
        for spec in self.specs:
            for entry in self._inputs[spec.output].requirements:
                # A lock that serves as requirements is remade first, so only its names count.
                yield without_version(entry) if entry.path in locks else entry
        # Where a script has yet to make a requirements file, the lock tells what it asked for.
        unread = self._inputs[self.top.output].unread
        if set(self.top.requirements).intersection(self.top.generated, unread):
            for entry in self._locks[self.top.output]:
                if entry.version and any(source.startswith("-r ") for source in entry.via):
                    yield without_version(entry)

    def _limits(self, spec: LockSpec) -> Iterator[tuple[Entry, Role]]:
        inputs, apart = self._inputs[spec.output], self._overridden_apart(spec)
        roles: dict[Role, tuple[Entry, ...]] = {
            "constraint": inputs.constraints,
            "repin": inputs.repins,
            "bound": inputs.bounds,
        }
        for role, entries in roles.items():
            yield from ((entry, role) for entry in entries if entry.name not in apart)

    def _problem(self, trial: Trial) -> Problem:
        def entries(*roles: Role) -> Iterator[Entry]:
            for pin in self.pins:
                if pin.role in roles and pin not in trial.removed:
                    yield without_version(pin.entry) if pin in trial.lifted else pin.entry

        return replace(
            Problem.of(self.top, self._inputs[self.top.output], self._files),
            requirements=tuple(entries("requirement")),
            constraints=(*trial.limits, *entries("constraint", "repin", "bound")),
            overrides=tuple(entries("override")),
            preferences=self._preferences(trial.lifted),
        )

    def _preferences(self, lifted: Iterable[Pin]) -> tuple[Entry, ...]:
        """The locked versions and commits, and the lifted pins where the locks lack theirs."""
        versions = {**self.locked.versions, **Solution(self._seed).versions}
        for entry in sorted(pin.entry for pin in lifted if pin.entry.version):
            if entry.name not in versions or not entry.allows(versions[entry.name]):
                versions[entry.name] = entry.version or ""
        commits = [entry for entry in self._seed if (entry.url or "").startswith("git+")]
        return (*(exact_pin(*pin) for pin in versions.items()), *commits)

    def _solve(self, problem: Problem) -> Solution | NoSolution:
        try:
            return self._resolver.solve(problem, trial=True)
        except NoSolution as failure:
            return failure

    def _idle_pins(self, solution: Solution) -> frozenset[Pin]:
        idle = {pin.entry: pin for pin in self.pins if pin.scope}
        for spec in self.specs if idle else ():
            reach = self._reach(spec, solution)
            for entry in self._inputs[spec.output].limits:
                if entry.name in reach:
                    idle.pop(entry, None)
        return frozenset(idle.values())

    def _reach(self, spec: LockSpec, solution: Solution) -> set[str]:
        """The packages that this layer's lock holds, or may hold under the joint solution."""
        inputs = self._inputs[spec.output]
        names = {entry.name for entry in (*self._locks[spec.output], *inputs.requirements)}
        if spec is self.top or inputs.unread or "" in names:
            return {*names, *solution.by_name}
        while more := {e.name for e in solution.entries if names.intersection(e.via)} - names:
            names |= more
        return names

    def _overridden_apart(self, spec: LockSpec) -> set[str]:
        """The packages that only one of this layer and the top overrides. They needn't agree."""
        own, top = self._inputs[spec.output].overrides, self._inputs[self.top.output].overrides
        return {entry.name for entry in set(own) ^ set(top)}

    def _applies(self, entry: Entry) -> bool:
        return applies(entry.marker, self.top.target)


def _locked_entries(spec: LockSpec, files: Files) -> tuple[Entry, ...]:
    """With the packages that the lock omits, whose versions its header keeps."""
    lock = files.lock(spec.output)
    if lock is None:
        return ()
    omitted = [exact_pin(*pin) for pin in lock.header.omitted] if lock.header else []
    return (*on_target(lock.entries, spec), *omitted)


def _seed_forks(output: Path, solution: Solution, files: Files) -> None:
    """Where the highest fork of a package has moved, uv would prefer a lower fork's version."""
    seeded = files.seeded(output)
    lock = seeded.lock(output)
    if lock is None or lock.format != "requirements":
        return
    lines = []
    for name, old in lock.by_name.items():
        new = [entry for entry in solution.by_name.get(name, ()) if entry.version]
        if len(old) > 1 and len(new) > 1:
            highest = max(new, key=lambda entry: Version(entry.version or ""))
            if all(entry.version != highest.version for entry in old):
                lines.append(highest.requirement())
    if lines:
        text = seeded.text(output)
        files.seeds[output] = text.encode(text.newline.join([text.content, *lines, ""]))


def _can_repin(spec: LockSpec, constraint: Entry) -> bool:
    """A repin counts only where the constraint that it replaces is stripped."""
    is_stripped = any(rule.constraints == constraint.path for rule in spec.strips)
    is_included = constraint.path not in spec.constraints
    return bool(spec.repins) and (spec.strips_everywhere or is_stripped or is_included)
