"""Turning a failed resolve into the files and lines that are in conflict."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, normalise, specifier_set
from engine_pins.formats.markers import applies
from engine_pins.formats.text import relative
from engine_pins.resolve.chains import Chains, excludes, tidy
from engine_pins.resolve.problem import Problem, Solution, without_version
from engine_pins.resolve.put_back import put_back
from engine_pins.resolve.request import Request, held_pins, problem_for
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.unavailable import platform_hint, why_unavailable
from engine_pins.resolve.unbuilt import limits_against_sdists
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


def explain_failure(
    failure: NoSolution, spec: LockSpec, files: Files, resolver: Resolver, request: Request
) -> list[Finding]:
    """Why this lock can't be compiled."""
    inputs = read_inputs(spec, files)
    problem = problem_for(spec, inputs, files, replace(request, upgrade_all=False))
    movable = inputs.movable | set(held_pins(spec, inputs, files))
    return explain_conflict(resolver, problem, failure, movable)


def explain_upgrade(
    resolver: Resolver, problem: Problem, failure: NoSolution, wanted: Entry
) -> list[Finding]:
    """Why a package can't have this version, though every pin is lifted."""
    requirements = []
    for entry in problem.requirements:
        # Stated as the workspace's own line, so that the finding points there.
        is_wanted = entry.name == wanted.name and not entry.url
        requirements.append(entry._replace(specifier=wanted.specifier) if is_wanted else entry)
    problem = replace(problem, requirements=tuple(requirements))
    if any(entry.name == wanted.name and not entry.url for entry in requirements):
        problem = replace(problem, constraints=tuple(e for e in problem.constraints if e != wanted))
    findings = explain_conflict(resolver, problem, failure)
    # The wanted release is no pin to be lifted, so its chain goes with the conflict.
    chains = {item.package: f": {item.message}" for item in findings if item.code == "blocker"}
    conflicts = [item for item in findings if item.code != "blocker"]
    return [
        replace(item, message=item.message + chains.get(item.package, "")) for item in conflicts
    ]


def explain_conflict(
    resolver: Resolver, problem: Problem, failure: NoSolution, movable: Collection[Entry] = ()
) -> list[Finding]:
    """Drop every version limit, then put them back: those that can't return are the conflict."""
    # What a bump keeps uv from building stays out.
    unbuilt = [e for e in problem.constraints if not e.line and "!=" in e.specifier]
    lifted = [*problem.requirements, *problem.constraints, *problem.overrides]
    index = resolver.index.for_lock(problem.spec, problem.files)
    unbuilt += limits_against_sdists([e for e in lifted if e not in unbuilt], index)
    relaxed = replace(
        problem,
        requirements=tuple(map(without_version, problem.requirements)),
        constraints=tuple(unbuilt),
        overrides=tuple(map(without_version, problem.overrides)),
    )
    solution = resolver.attempt(relaxed, trial=False)
    if solution is None:
        return _unusable_requirements(resolver, relaxed, failure)

    blockers: list[Entry] = []
    forced = relaxed
    # Overrides first, since they win; then what the command and the requirements ask for.
    asked = [entry for entry in problem.constraints if not entry.line]
    written = [entry for entry in problem.constraints if entry.line]
    for entries in (problem.overrides, asked, problem.requirements, written):
        limits = [e for e in entries if e.specifier and applies(e.marker, problem.spec.target)]

        def attempt(pins: Sequence[Entry], base: Problem = forced) -> Solution | None:
            return resolver.attempt(base.limited(pins))

        solution, stuck = put_back(limits, attempt, lambda pin, s: s.meets(pin), solution)
        forced = forced.limited(entry for entry in limits if entry not in stuck)
        blockers += stuck
    if not blockers:
        return [no_solution(resolver, problem, failure)]
    explainer = _Explainer(resolver, problem, relaxed, forced, solution)
    return [item for pin in blockers for item in explainer.findings(pin, pin in movable, failure)]


def no_solution(
    resolver: Resolver, problem: Problem, failure: NoSolution, entry: Entry | None = None
) -> Finding:
    """For what metadata doesn't explain, uv's own words."""
    spec = problem.spec
    message = f"{entry or spec.depset} can't be resolved for {spec.target}. {failure.quoted}"
    hint = platform_hint(resolver.index, spec, failure.explanation)
    if entry:
        return finding_at(entry, problem, "no-solution", message, hint)
    return Finding("no-solution", "error", message, None, spec.origin.path, spec.origin.line, hint)


def finding_at(
    entry: Entry, problem: Problem, code: str, message: str, hint: str | None
) -> Finding:
    """An entry that no file holds is reported at its depset."""
    finding = entry.finding(code, "error", message, hint)
    origin = problem.spec.origin
    return finding if entry.line else replace(finding, path=origin.path, line=origin.line)


def _unusable_requirements(
    resolver: Resolver, relaxed: Problem, failure: NoSolution
) -> list[Finding]:
    """Some requirement fails at any version: find which."""

    def attempt(entries: Sequence[Entry]) -> Solution | None:
        return resolver.attempt(replace(relaxed, requirements=tuple(entries)), trial=False)

    suspects = [entry for entry in relaxed.requirements if entry.name]
    lacking = [(e, why_unavailable(resolver.index, relaxed.spec, e)) for e in suspects if not e.url]
    findings = []
    for entry, why in lacking:
        if why and applies(entry.marker, relaxed.spec.target):
            findings.append(finding_at(entry, relaxed, "no-solution", *why))
    if findings:
        return findings
    _, stuck = put_back(suspects, attempt, lambda *_: False, Solution())
    for entry in stuck:
        rest = [other for other in suspects if other not in stuck]
        rivals = _rivals(entry, rest, attempt)
        findings.append(no_solution(resolver, relaxed, failure, entry))
        findings += [_conflict(resolver, relaxed, rival, entry) for rival in rivals]
    return findings or [no_solution(resolver, relaxed, failure)]


def _rivals(
    entry: Entry, others: Sequence[Entry], attempt: Callable[[Sequence[Entry]], Solution | None]
) -> list[Entry]:
    """Those of the others that don't resolve beside the entry; none if it fails alone."""
    alone = attempt([entry])
    if alone is None:
        return []
    return put_back(others, lambda some: attempt([entry, *some]), lambda *_: False, alone)[1]


def _conflict(resolver: Resolver, problem: Problem, first: Entry, second: Entry) -> Finding:
    def placed(entry: Entry) -> str:
        place = f"{relative(entry.path, resolver.access.root)}:{entry.line}"
        return f"{entry} ({place if entry.line else 'asked for'})"

    message = f"{placed(first)} conflicts with {placed(second)}"
    return finding_at(first, problem, "no-solution", message, None)


class _Explainer:
    """Words the conflict of each pin that can't return to `forced`, the problem that resolves."""

    def __init__(
        self,
        resolver: Resolver,
        problem: Problem,
        relaxed: Problem,
        forced: Problem,
        solution: Solution,
    ) -> None:
        self.resolver, self.problem, self.forced = resolver, problem, forced
        self.relaxed, self.solution = relaxed, solution
        self.in_force = forced.constraints[len(relaxed.constraints) :]
        """The limits that have returned."""

    def findings(self, pin: Entry, movable: bool, failure: NoSolution) -> list[Finding]:
        problem = self.problem
        if why := why_unavailable(self.resolver.index, problem.spec, pin):
            return [finding_at(pin, problem, "no-solution", *why)]
        other, message = self._opponent(pin)
        if other is None or other[:3] == pin[:3]:
            return self._without_opponent(pin, failure)
        hint = (
            f"`pins bump {other.name} {other.version}` moves it"
            if movable and other.version
            else None
        )
        blocker = finding_at(pin, problem, "blocker", message, hint)
        return [
            replace(_conflict(self.resolver, problem, other, pin), package=pin.name),
            replace(blocker, severity="note" if movable else "error"),
        ]

    def _without_opponent(self, pin: Entry, failure: NoSolution) -> list[Finding]:
        """The pinned release needs what can't be had, or several lines rule it out together."""
        resolver, problem = self.resolver, self.problem
        chains = self._chains()
        overridden = {entry.name for entry in problem.overrides}
        for need in chains.requirements(pin.name, pin.version, pin.extras) if pin.version else ():
            wanted = Entry(pin.path, pin.line, normalise(need.name), specifier=tidy(need.specifier))
            if need.url or wanted.name in overridden:
                continue
            if why := why_unavailable(resolver.index, problem.spec, wanted):
                message = f"{pin} needs {wanted}, but for backend {problem.spec.backend} {why[0]}"
                return [finding_at(pin, problem, "no-solution", message, why[1])]
        try:
            resolver.solve(self.forced.limited([pin]), trial=True)
        except NoSolution as narrower:
            failure = narrower
        rivals = _rivals(pin, self.in_force, lambda s: resolver.attempt(self.relaxed.limited(s)))
        conflicts = (_conflict(resolver, problem, rival, pin) for rival in rivals)
        return [no_solution(resolver, problem, failure, pin), *conflicts]

    def _chains(self, focus: str = "") -> Chains:
        roots = {entry.name for entry in self.problem.requirements}
        return Chains(
            self.resolver.index.for_lock(self.problem.spec, self.problem.files),
            roots,
            self.solution,
            focus,
        )

    def _opponent(self, pin: Entry) -> tuple[Entry | None, str]:
        """The line that rules the pin out, and how."""
        for other in self.in_force:
            if other.name == pin.name and excludes(specifier_set(other.specifier), pin.specifier):
                return other, f"{pin} blocks {other}"
        # Of the requirements that could start a chain, one with a version is the likelier cause.
        roots = sorted(self.problem.requirements, key=lambda entry: not entry.version)
        for focus in [*(entry.name for entry in roots if entry.version), ""]:
            cause = self._chains(focus).cause(pin)
            if cause and focus in (cause.root, ""):
                lines = [e for e in (*self.in_force, *roots) if e.name == cause.root]
                return next(iter(lines), None), cause.blocked_by(pin)
        return None, ""
