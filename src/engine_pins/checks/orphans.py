"""`stale-lock` for entries that no chain of `# via` annotations leads to from a requirement."""

from collections.abc import Iterator

from engine_pins.checks.direct import LocalProjects
from engine_pins.checks.model import CheckedLock, Result, dependents, pin
from engine_pins.findings import Unchecked, listed
from engine_pins.formats.entry import Entry
from engine_pins.workspace.files import Files


def check_orphans(checked: CheckedLock, files: Files) -> Iterator[Result]:
    spec = checked.spec
    has_unread_requirements = set(checked.inputs.unread).difference(spec.constraints)
    if has_unread_requirements or not (spec.requirements or spec.inline):
        return
    if not checked.notes.names_dependents or not any(entry.via for entry in checked.entries):
        if checked.entries and not checked.lock.header:
            what = f"whether {checked.name} holds packages that nothing asks for"
            yield Unchecked(what, "it has no `# via` annotations")
        return
    orphans = sorted(set(checked.installed) - _reachable(checked, files))
    needed_by = {name: dependents(*checked.installed[name]) for name in orphans}
    # Those that only other orphans need go with them. A pure cycle has no such head.
    heads = [name for name in orphans if needed_by[name].isdisjoint(orphans)]
    for name in heads or orphans[:1]:
        entry = checked.installed[name][0]
        message = f"nothing asks for {pin(entry)} in {{locks}}"
        if brought := listed(other for other in orphans if name in needed_by[other]):
            message += f", which brings {brought}"
        yield checked.error(entry, "stale-lock", message)


def _reachable(checked: CheckedLock, files: Files) -> set[str]:
    wanted = list(filter(checked.applies, checked.inputs.requirements))
    reached = {entry.name for entry in wanted}
    local = LocalProjects(checked, files)
    dependencies: dict[str, list[str]] = {}
    for name, entries in checked.installed.items():
        for dependent in dependents(*entries):
            dependencies.setdefault(dependent, []).append(name)
        if _is_asked_for_without_a_name(entries[0], wanted, local):
            reached.add(name)
    # A dependent that the lock leaves out was omitted on purpose; who needs it can't be seen.
    reached |= dependencies.keys() - checked.lock.by_name.keys()
    pending = list(reached)
    while pending:
        found = set(dependencies.get(pending.pop(), ())) - reached
        reached |= found
        pending += found
    return reached


def _is_asked_for_without_a_name(locked: Entry, wanted: list[Entry], local: LocalProjects) -> bool:
    # pip-compile's `--build-deps-for` writes `app (pyproject.toml::build-system.requires)`.
    if any("::" in via for via in locked.via):
        return True
    if not locked.url:
        return False
    if not locked.name and not any(via.startswith("-r ") for via in locked.via):
        return True
    is_named = not locked.name and local.name_of(locked) in {it.name or None for it in wanted}
    return is_named or any(local.is_same_place(entry, locked) for entry in wanted)
