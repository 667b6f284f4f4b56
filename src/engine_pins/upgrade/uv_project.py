"""The bump of a uv project: its pyproject.toml edited, and uv.lock remade with `uv lock`."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import Change, Finding, Report
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.locks import lock_changes
from engine_pins.formats.markers import overlap
from engine_pins.formats.pyproject import Declared
from engine_pins.formats.specifiers import move_requirement
from engine_pins.index.client import Index
from engine_pins.resolve.chains import Cause, Chains, excludes, tidy
from engine_pins.resolve.problem import Problem, exact_pin, without_version
from engine_pins.resolve.put_back import put_back
from engine_pins.resolve.unavailable import why_unavailable
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.uv_project_trials import Edits, Trial, Trials
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

_MAX_EXPLANATION = 900


def plan_uv_project(
    spec: LockSpec,
    files: Files,
    uv: Uv,
    index: Index,
    package: str,
    version: str,
    move: Collection[str] = (),
) -> Report:
    """Stage the edited pyproject.toml files and the new uv.lock, or else return errors."""
    trials = Trials(spec, files, uv, f"{package}=={version}")
    return _Bump(trials, index, package, version, {normalise(name) for name in move}).plan()


class _Bump:
    def __init__(
        self, trials: Trials, index: Index, package: str, version: str, move: set[str]
    ) -> None:
        self.trials, self.spec, self.index = trials, trials.spec, index
        self.package, self.version, self.move = package, version, move
        self.own = [item for item in trials.declared if item.entry.name == package]
        old = next(reversed(trials.old.versions(package)), None)
        self.edits = {item: move_requirement(item.text, old, version) for item in self.own}
        self.causes: dict[Declared, Cause | None] = {}
        """Each declaration that stands in the way."""
        self.warnings: list[Finding] = []

    def plan(self) -> Report:
        if not self.own and not self.trials.old.versions(self.package):
            return Report()
        goal = exact_pin(self.package, self.version)
        if why := why_unavailable(self.index, self.spec, goal):
            return self._no_solution(*why)
        trial = self.trials.attempt(self.edits) or self._lift_blockers()
        if trial is None:
            return self._conflict()
        if not any(goal.allows(item) for item in trial.versions(self.package)):
            hint = "if it comes from a URL, a path or git, change that source by hand"
            return self._no_solution(f"uv did not lock {goal}", hint)
        if not self._refused():
            trial = self._put_back_bystanders(self._without_retreats(trial))
        lifted = self._lift_overrides(trial)
        if refused := self._refused():
            return Report((*self._blockers(refused), *self.warnings))
        if lifted:
            trial = self.trials.attempt(self.edits, start=trial)
            trial = trial and self._put_back_bystanders(trial)
        if trial and self.causes:
            self.edits |= {item: _moved_to(item, trial) for item in self.causes}
            trial = self.trials.attempt(self.edits, start=trial)
        return self._staged(trial) if trial else self._conflict()

    def _staged(self, trial: Trial) -> Report:
        old = self.trials.files.lock(self.spec.output)
        self.trials.stage(self.trials.files, self.edits, trial)
        changes = lock_changes(old, self.trials.files.lock(self.spec.output), self.spec.output)
        findings = (*self._blockers(()), *self.warnings)
        return Report(findings, changes=tuple(self._explained(changes, trial)))

    def _lift_blockers(self) -> Trial | None:
        """Drop every version limit, then put them back: those that can't return are in the way."""
        limits = [
            item
            for item in self.trials.declared
            if item.entry.specifier and item not in self.own and item.section != "override"
        ]
        # Where either of two could give way, it should be the one that may.
        limits.sort(key=self._may_move)

        def edits(held: Collection[Declared]) -> Edits:
            free = (item for item in limits if item not in held)
            return self.edits | {item: without_version(item.entry).requirement() for item in free}

        def attempt(held: Sequence[Declared]) -> Trial | None:
            is_hopeless = any(self._is_ruled_out(item.entry) for item in held)
            return None if is_hopeless else self.trials.attempt(edits(held))

        start = self.trials.attempt(edits(()))
        if start is None:
            return None
        trial, stuck = put_back(limits, attempt, lambda i, t: t.solution.meets(i.entry), start)
        chains = self._chains(trial)
        self.causes |= {item: chains.cause(item.entry) for item in stuck}
        self.edits = dict(edits([item for item in limits if item not in stuck]))
        return trial if stuck else None

    def _without_retreats(self, start: Trial) -> Trial:
        """Freed of its pin, a package may go back to a release too old to declare its caps."""
        floors = {
            item: item.entry._replace(specifier=f">={Version(old[0]).public}")
            for item in self.causes
            if (old := self.trials.old.versions(item.entry.name))
        }

        def edits(held: Iterable[Declared]) -> Edits:
            return {item: floors[item].requirement() for item in held}

        def attempt(held: Sequence[Declared]) -> Trial | None:
            return self.trials.attempt({**self.edits, **edits(held)})

        trial, down = put_back([*floors], attempt, lambda i, t: t.solution.meets(floors[i]), start)
        self.edits |= edits(floors.keys() - down)
        return trial

    def _put_back_bystanders(self, start: Trial) -> Trial:
        """uv moves more than it must."""

        def moved(trial: Trial) -> list[Entry]:
            pins = (pin for pin in self.trials.old.solution.entries if pin.name != self.package)
            return [pin for pin in pins if not trial.keeps(pin)]

        def attempt(pins: Sequence[Entry]) -> Trial | None:
            if any(map(self._is_ruled_out, pins)):
                return None
            trial = self.trials.attempt(self.edits, pins, start)
            return trial if trial and set(moved(trial)) <= set(candidates) else None

        candidates = moved(start)
        return put_back(candidates, attempt, lambda pin, trial: trial.keeps(pin), start)[0]

    def _lift_overrides(self, trial: Trial) -> bool:
        """An override never fails in uv. It blocks where it breaks what it met before."""
        overrides = [
            i for i in self.trials.declared if i.section == "override" and i not in self.own
        ]
        if not overrides:
            return False
        before, after = self._chains(self.trials.old), self._chains(trial)
        lifted = False
        for item in overrides:
            already = {name for name, _ in _broken_by(item.entry, before)}
            broken = []
            for name, requirement in _broken_by(item.entry, after):
                if name != self.package and name not in before.solution.versions:
                    self.warnings.append(_newcomer_broken(item.entry, name, requirement))
                elif name not in already:
                    broken.append((name, requirement))
            if broken:
                needed = SpecifierSet(",".join(str(need.specifier) for _, need in broken))
                self.causes[item] = after.cause_at(*broken[0])
                self.edits[item] = item.entry._replace(specifier=tidy(needed)).requirement()
                lifted = True
        return lifted

    def _is_ruled_out(self, pin: Entry) -> bool:
        """Whether the release's own metadata settles it, which spares a resolve."""
        needed = self._sure_requirements.get(pin.name)
        return needed is not None and not pin.marker and excludes(needed, pin.specifier)

    @cached_property
    def _sure_requirements(self) -> dict[str, SpecifierSet]:
        settings = self.trials.projects[0].table("tool", "uv")
        restated = str(settings.get("dependency-metadata", ""))
        if {"conflicts", "exclude-dependencies"} & settings.keys() or self.package in restated:
            return {}
        overridden = {entry.name for entry in self.trials.projects[0].entries("override")}
        requires = self.index.for_lock(self.spec).metadata(self.package, self.version).requires
        needs = {normalise(item.name): item.specifier for item in requires if not item.marker}
        return {name: needed for name, needed in needs.items() if name not in overridden}

    def _chains(self, trial: Trial) -> Chains:
        wanted = tuple(i.entry for i in self.trials.declared if i.section != "override")
        return Chains(self.index, Problem(self.spec, wanted), trial.with_extras(), self.package)

    def _may_move(self, item: Declared) -> bool:
        entry = item.entry
        is_movable = item.section == "constraint" and entry.version and not entry.reason
        return bool(is_movable or entry.auto or entry.name in self.move)

    def _refused(self) -> list[Declared]:
        return [item for item in self.causes if not self._may_move(item)]

    def _blockers(self, refused: Sequence[Declared]) -> Iterator[Finding]:
        names = sorted({*self.move, *(item.entry.name for item in refused)})
        moves = "".join(f" --move {name}" for name in names)
        hint = f"to lift it, run `pins bump {self.package} {self.version}{moves}`"
        for item in sorted(self.causes, key=lambda item: (item.entry.path, item.entry.line)):
            cause = self.causes[item] or Cause(self.package, self.version)
            message = cause.blocked_by(item.entry)
            if item in refused:
                yield item.entry.finding("blocker", "error", message, hint)
            else:
                yield item.entry.finding("blocker", "note", message)

    def _explained(self, changes: Sequence[Change], trial: Trial) -> Iterator[Change]:
        chains = self._chains(trial)
        for change in changes:
            old = self.trials.old.versions(change.package)
            has_moved = old and change.new != change.old and change.package != self.package
            cause = (
                chains.cause(exact_pin(change.package, old[-1]))
                if has_moved and change.new
                else None
            )
            yield replace(change, backend=self.spec.backend, why=str(cause) if cause else None)

    def _conflict(self) -> Report:
        said = self.trials.failure.explanation[:_MAX_EXPLANATION]
        return self._no_solution(f"{self.package} {self.version} can't be locked. uv says:\n{said}")

    def _no_solution(self, message: str, hint: str | None = None) -> Report:
        place = self.own[0].entry if self.own else self.spec.origin
        finding = Finding(
            "no-solution", "error", message, self.package, place.path, place.line, hint
        )
        return Report((finding,))


def _broken_by(override: Entry, chains: Chains) -> Iterator[tuple[str, Requirement]]:
    """Each package whose requirement the overridden version doesn't meet."""
    locked = chains.solution.by_name.get(override.name, ())
    for dependent, requirement in chains.needs_of(override.name):
        versions = [e.version or "" for e in locked if overlap(e.marker, requirement.marker)]
        is_met = any(requirement.specifier.contains(item, prereleases=True) for item in versions)
        if versions and not is_met and overlap(override.marker, requirement.marker):
            yield dependent, requirement


def _newcomer_broken(override: Entry, name: str, requirement: Requirement) -> Finding:
    needs = f"{override.name}{tidy(requirement.specifier)}"
    message = f"{override} breaks {name}, which is new to the lock and needs {needs}"
    return override.finding("override-breaks-requirement", "warning", message)


def _moved_to(item: Declared, trial: Trial) -> str:
    """Its text, with the smallest edit that admits what was locked in its absence."""
    locked = trial.solution.by_name.get(item.entry.name, ())
    versions = [e.version or "" for e in locked if overlap(e.marker, item.entry.marker)]
    text = item.text
    for version in sorted(filterfalse(item.entry.allows, versions), key=Version):
        text = move_requirement(text, None, Version(version).public)
    return text
