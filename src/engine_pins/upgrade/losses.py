"""What a bump loses though it is asked for: a requirement, an extra or a package. uv exits 0."""

from collections.abc import Iterator

from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.formats.entry import Entry, by_name, normalise
from engine_pins.formats.markers import applies, never_applies
from engine_pins.index.client import Index
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.resolve.problem import Solution
from engine_pins.upgrade.agree import Agreement
from engine_pins.upgrade.overrides import newly_broken
from engine_pins.upgrade.search import Result


def lost_to_overrides(result: Result, before: Solution) -> Iterator[Finding]:
    """An override replaces the whole requirement: its range, and also its extras and marker."""
    lock_set, solution = result.lock_set, result.solution
    overrides = by_name(pin.entry for pin in lock_set.pins if pin.role == "override")
    for dependent, need in newly_broken(lock_set, before, solution):
        asker, version = f"{dependent} {solution.versions[dependent]}", solution.versions[need.name]
        message = f"{asker} needs {need}, but the override holds {need.name} at {version}"
        yield overrides[need.name][0].finding("override-breaks-requirement", "warning", message)

    moved = [name for name, new in solution.versions.items() if before.versions.get(name) != new]
    for name, rules in by_name(lock_set.overrides).items():
        in_force = [rule for rule in rules if applies(rule.marker, lock_set.top.target)]
        if all(never_applies(rule.marker) for rule in rules):
            continue
        granted = {extra for rule in in_force for extra in ("", *rule.extras)}
        for dependent in moved:
            if in_force and dependent not in solution.dependents(name):
                continue
            asked = _asked(lock_set, solution, dependent, name) - granted
            asked -= _asked(lock_set, before, dependent, name) if asked else set()
            asker = f"{dependent} {solution.versions[dependent]}"
            if "" in asked:
                yield _removed(rules[0], asker)
            elif asked and name in solution.versions:
                yield from _dropped(in_force[0], asker, asked, result)


def lost_extras(agreement: Agreement) -> Report:
    """The extras that a requirement names, and that its package had until this bump."""
    report = Report()
    for lock_set, result in agreement.results.items():
        for pin in lock_set.pins:
            old = lock_set.locked.versions.get(pin.package)
            new = result.solution.versions.get(pin.package)
            if pin.role == "requirement" and pin.entry.extras and old and new and old != new:
                report += _extras_gone(pin.entry, old, new, lock_set.index)
    return report


def _extras_gone(entry: Entry, old: str, new: str, index: Index) -> Report:
    try:
        now = index.metadata(entry.name, new)
        lacking = {*entry.extras} - now.extras if now.reliable else set()
        gone = lacking and lacking & index.metadata(entry.name, old).extras
    except CouldNotLook as error:
        return Report(unchecked=(Unchecked(f"the extras of {entry.name}", str(error)),))
    messages = (f"{entry.name} {new} no longer has the extra `{name}`" for name in sorted(gone))
    hint = "take it out, and name the packages that you still need from it"
    return Report(tuple(entry.finding("manual-edit", "warning", text, hint) for text in messages))


def _asked(lock_set: LockSet, solution: Solution, dependent: str, name: str) -> set[str]:
    """The extras of `name` that the dependent needs, with "" for the package itself."""
    if dependent not in solution.versions:
        return set()
    extras = solution.by_name[dependent][-1].extras
    needs = lock_set.needs(dependent, solution.versions[dependent], extras)
    return {normalise(extra) for n in needs if n.name == name for extra in ("", *n.extras)}


def _removed(override: Entry, asker: str) -> Finding:
    line = override.requirement()
    message = f"{asker} needs {override.name}, but the override `{line}` removes it"
    hint = "an override whose marker is false removes the package: add one for this target"
    return override.finding("override-breaks-requirement", "warning", message, hint)


def _dropped(override: Entry, asker: str, extras: set[str], result: Result) -> Iterator[Finding]:
    """Only where it costs the lock a package."""
    name, version = override.name, result.solution.versions[override.name]
    usual = result.lock_set.needs(name, version)
    needs = result.lock_set.needs(name, version, sorted(extras))
    if lost := {need.name for need in needs if need not in usual} - result.solution.by_name.keys():
        message = (
            f"{asker} needs {name}[{','.join(sorted(extras))}], but the override {override} "
            f"drops that extra, which leaves out {', '.join(sorted(lost))}"
        )
        whole = override._replace(extras=tuple(sorted({*override.extras, *extras})))
        hint = f"write the override as `{whole}`"
        yield override.finding("override-drops-extra", "warning", message, hint)
