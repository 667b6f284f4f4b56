"""Packages that a bump leaves out of a lock though they are asked for. uv exits 0 on each."""

from collections.abc import Iterator, Mapping, Sequence

from engine_pins.findings import Change, CouldNotLook, Finding, Report, Unchecked
from engine_pins.formats.entry import Entry, by_name, normalise
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index
from engine_pins.resolve.chains import Chains
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import Workspace


def lost_to_overrides(
    overrides: Sequence[Entry], before: Mapping[str, str], chains: Chains
) -> Iterator[Finding]:
    """An override replaces the whole requirement, so a new release's extras and marker too."""
    solution = chains.solution
    moved = [name for name, version in solution.versions.items() if before.get(name) != version]
    for name, rules in by_name(overrides).items():
        in_force = [rule for rule in rules if applies(rule.marker, chains.target)]
        via = {source for entry in solution.by_name.get(name, ()) for source in entry.via}
        for dependent in (item for item in moved if item in via or not in_force):
            version = solution.versions[dependent]
            granted = {extra for rule in in_force for extra in ("", *rule.extras)}
            asked = _asked(chains, dependent, version, name) - granted
            if asked and dependent in before:
                asked -= _asked(chains, dependent, before[dependent], name)
            if "" in asked:
                yield _removed(rules[0], f"{dependent} {version}")
            elif asked and in_force and name in solution.versions:
                yield from _dropped(in_force[0], f"{dependent} {version}", asked, chains)


def lost_extras(
    changes: Sequence[Change], workspace: Workspace, files: Files, index: Index
) -> Iterator[Report]:
    """The extras that a requirement names, and that its package had until this bump."""
    for spec in workspace.locks:
        moved = {c.package: c for c in changes if c.path == spec.output and c.old != c.new}
        for entry in read_inputs(spec, files).requirements if moved else ():
            if entry.extras and (change := moved.get(entry.name)):
                # Of a lock for every platform, the newest. A URL or a path is no release.
                old, new = ((text or "").rpartition(" ")[2] for text in (change.old, change.new))
                if old[:1].isdigit() and new[:1].isdigit():
                    yield _extras_gone(entry, old, new, index.for_lock(spec))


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


def _asked(chains: Chains, dependent: str, version: str, name: str) -> set[str]:
    """The extras of `name` that a release needs, with "" for the package itself."""
    needs = chains.needs(dependent, version, name)
    return {normalise(extra) for need in needs for extra in ("", *need.extras)}


def _removed(override: Entry, asker: str) -> Finding:
    line = override.requirement()
    message = f"{asker} needs {override.name}, but the override `{line}` removes it"
    hint = "an override whose marker is false removes the package: add one for this target"
    return override.finding("override-breaks-requirement", "warning", message, hint)


def _dropped(override: Entry, asker: str, extras: set[str], chains: Chains) -> Iterator[Finding]:
    """Only where it costs the lock a package."""
    name, solution = override.name, chains.solution
    usual = chains.requirements(name, solution.versions[name], ())
    needs = chains.requirements(name, solution.versions[name], sorted(extras))
    if lost := {normalise(n.name) for n in needs if n not in usual} - solution.by_name.keys():
        message = (
            f"{asker} needs {name}[{','.join(sorted(extras))}], but the override {override} "
            f"drops that extra, which leaves out {', '.join(sorted(lost))}"
        )
        whole = override._replace(extras=tuple(sorted({*override.extras, *extras})))
        hint = f"write the override as `{whole}`"
        yield override.finding("override-drops-extra", "warning", message, hint)
