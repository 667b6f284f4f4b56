"""Finding the declarations of a uv project that stand in the way of a bump."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import Finding
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.markers import overlap
from engine_pins.formats.pyproject import Declared
from engine_pins.formats.specifiers import move_requirement
from engine_pins.index.client import Index
from engine_pins.resolve.chains import Cause, Chains, excludes, tidy
from engine_pins.resolve.problem import Problem, without_version
from engine_pins.resolve.put_back import put_back
from engine_pins.upgrade.blockers import move_command
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.uv_project_trials import DROPPED, Edits, Trial, Trials, is_auto_bound


class Blockers:
    """Lifting a blocker leaves a loosened text for it in the trials' edits, until `rewrite`."""

    def __init__(self, trials: Trials, index: Index, goal: Goal) -> None:
        self._trials, self._index, self._goal = trials, index, goal
        self._others = [item for item in trials.declared if item.entry.name != goal.package]
        self._warnings: dict[tuple[Declared, str], Finding] = {}
        self.causes: dict[Declared, Cause | None] = {}

    @property
    def refused(self) -> list[Declared]:
        return [item for item in self.causes if not self._may_move(item)]

    def lift_limits(self) -> Trial | None:
        """Drop every version limit, then put them back: those that can't return are in the way."""
        limits = [i for i in self._others if i.entry.specifier and i.section != "override"]
        # Where either of two could give way, it should be the one that may.
        limits.sort(key=self._may_move)

        def attempt(held: Sequence[Declared]) -> Trial | None:
            if any(self.rules_out(item.entry) for item in held):
                return None
            return self._trials.attempt(loosened({*limits} - {*held}))

        start = attempt(())
        if start is None:
            return None
        trial, stuck = put_back(limits, attempt, lambda i, t: t.solution.meets(i.entry), start)
        chains = self.chains(trial)
        for item in stuck:
            self.causes[item] = chains.cause(item.entry) or chains.through_a_build(item.entry.name)
        self._trials.edits |= loosened(stuck)
        if not stuck:
            return None
        return trial if self.refused else self._without_retreats(trial)

    def lift_overrides(self, trial: Trial) -> bool:
        """An override never fails in uv. It blocks where it breaks what it met before."""
        overrides = [item for item in self._others if item.section == "override"]
        if not overrides:
            return False
        before, after = self.chains(self._trials.old), self.chains(trial)
        for item in overrides:
            already = {name for name, _ in _broken_by(item.entry, before)}
            broken = []
            for name, requirement in _broken_by(item.entry, after):
                if name != self._goal.package and name not in before.solution.versions:
                    warning = _newcomer_broken(item.entry, name, requirement)
                    self._warnings.setdefault((item, name), warning)
                elif name not in already:
                    broken.append((name, requirement))
            if broken:
                needed = tidy(SpecifierSet(",".join(str(need.specifier) for _, need in broken)))
                self.causes[item] = after.cause_at(*broken[0])
                self._trials.edits[item] = item.entry._replace(specifier=needed).requirement()
        return any(item in self.causes for item in overrides)

    def movable_pins(self, name: str) -> list[Declared]:
        """The exact pins of this package that a bound may move."""
        pins = (i for i in self._others if i.entry.name == name and i.entry.version)
        return [item for item in pins if item.section != "override" and self._may_move(item)]

    def lift(self, items: Collection[Declared]) -> None:
        for item in items:
            self.causes.setdefault(item, None)
        self._trials.edits |= loosened(items)

    def rewrite(self, trial: Trial) -> None:
        """Give each the smallest edit that admits what was locked in its absence."""
        for item in self.causes:
            locked = trial.solution.by_name.get(item.entry.name, ())
            versions = [e.version or "" for e in locked if overlap(e.marker, item.entry.marker)]
            text = item.text
            for version in sorted(filterfalse(item.entry.allows, versions), key=Version):
                text = move_requirement(text, None, Version(version).public)
            self._trials.edits[item] = DROPPED if is_auto_bound(item) else text

    def rules_out(self, pin: Entry) -> bool:
        """Whether the release's own metadata settles it, which spares a resolve."""
        needed = self._sure_requirements.get(pin.name)
        return needed is not None and not pin.marker and excludes(needed, pin.specifier)

    def chains(self, trial: Trial) -> Chains:
        wanted = tuple(item.entry for item in self._trials.declared if item.section != "override")
        problem = Problem(self._trials.spec, wanted)
        return Chains(self._index, problem, trial.with_extras(), self._goal.package)

    def findings(self) -> Iterator[Finding]:
        goal, refused = self._goal, self.refused
        hint = f"to lift it, run `{move_command(goal, {item.entry.name for item in refused})}`"
        for item in sorted(self.causes, key=lambda item: (item.entry.path, item.entry.line)):
            cause = self.causes[item] or Cause(goal.package, goal.version)
            message = cause.blocked_by(item.entry)
            if item in refused:
                yield item.entry.finding("blocker", "error", message, hint)
            else:
                yield item.entry.finding("blocker", "note", message)
        yield from self._warnings.values()

    def _without_retreats(self, start: Trial) -> Trial:
        """Freed of its pin, a package may go back to a release too old to declare its caps."""
        floors = {
            item: item.entry._replace(specifier=f">={Version(old[0]).public}")
            for item in self.causes
            if (old := self._trials.old.versions(item.entry.name))
        }

        def floored(items: Collection[Declared]) -> Edits:
            return {item: floors[item].requirement() for item in items}

        def holds(item: Declared, trial: Trial) -> bool:
            return trial.solution.meets(floors[item])

        trial, down = put_back(
            [*floors], lambda held: self._trials.attempt(floored(held)), holds, start
        )
        self._trials.edits |= floored(floors.keys() - down)
        return trial

    @cached_property
    def _sure_requirements(self) -> dict[str, SpecifierSet]:
        project, goal = self._trials.root, self._goal
        settings = project.table("tool", "uv")
        restated = str(settings.get("dependency-metadata", ""))
        if {"conflicts", "exclude-dependencies"} & settings.keys() or goal.package in restated:
            return {}
        overridden = {entry.name for entry in project.entries("override")}
        metadata = self._index.for_lock(self._trials.spec).metadata(goal.package, goal.version)
        needs = {
            normalise(item.name): item.specifier for item in metadata.requires if not item.marker
        }
        return {name: needed for name, needed in needs.items() if name not in overridden}

    def _may_move(self, item: Declared) -> bool:
        entry = item.entry
        is_movable = item.section == "constraint" and entry.version and not entry.reason
        return bool(is_movable or entry.auto or entry.name in self._goal.move)


def loosened(items: Collection[Declared]) -> Edits:
    return {item: without_version(item.entry).requirement() for item in items}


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
