"""`stale-lock`: a lock that is missing, edited, or behind its inputs."""

import re
from collections.abc import Iterator

from engine_pins.checks.model import CheckedLock, Gap, LockFinding, Result, Scope, listed, pin
from engine_pins.findings import Finding, Unchecked
from engine_pins.formats.entry import Entry

COMPILE = "run `pins compile`"
_REMOTE = (
    r"(?:git\+)?(?:https?|ssh)://[^/]+(?P<path>/[^@?#]*?)(?:\.git)?/?"
    r"(?:@(?P<revision>[^?#]*))?(?:[?#]|$)"
)
_SIGNS_OF_AN_EDIT = (
    *("stale-lock", "constraint-violated", "locks-disagree"),
    *("duplicate-pin", "missing-hash", "hash-mismatch"),
)


def check_stale(scope: Scope) -> Iterator[Result]:
    for path in (checked.lock.path for checked in scope.absent):
        message = "missing or empty: {locks}"
        finding = Finding("stale-lock", "error", message, path=path, hint=COMPILE)
        yield LockFinding(finding, path)
    for checked in scope.locks:
        yield from _digests(checked, scope)
        if checked.is_standalone:
            yield Gap(checked.name, "staleness and constraints, since the inputs are not known")
        elif checked.lock.format == "uv":
            from engine_pins.checks.stale_project import check_uv_project

            yield from check_uv_project(checked, scope.files)
        else:
            yield from _unmet_requirements(checked)
            yield from _unmet_overrides(checked)
            yield from _new_extras(checked)
            yield from _unnamed_requirements(checked)
            yield from _orphans(checked)
            yield from _lost_in_relaxing(checked)


def _digests(checked: CheckedLock, scope: Scope) -> Iterator[LockFinding]:
    header, path = checked.lock.header, checked.lock.path
    if header is None:
        return
    if checked.lock.was_edited:
        message = "the entries of {locks} are not as compiled: an edit by hand, or a bad merge"
        yield LockFinding(_at_header(checked, message), path, _SIGNS_OF_AN_EDIT)
    if (
        checked.is_standalone
        or checked.spec.source != "native"
        or _has_broken_parent(checked, scope)
    ):
        return
    from engine_pins.workspace.digest import inputs_digest

    if header.inputs != inputs_digest(checked.spec, checked.inputs, scope.files, checked.lock):
        message = "the inputs or settings of {locks} changed since the last compile"
        yield LockFinding(_at_header(checked, message), path, ("stale-lock",))


def _at_header(checked: CheckedLock, message: str) -> Finding:
    return Finding("stale-lock", "error", message, path=checked.lock.path, line=1, hint=COMPILE)


def _has_broken_parent(checked: CheckedLock, scope: Scope) -> bool:
    """Such a parent has its own finding, and the change to this lock's inputs is its echo."""
    absent = {it.lock.path for it in scope.absent}
    return any(
        path in absent or (path in scope.by_output and scope.by_output[path].lock.was_edited)
        for path in checked.spec.held_to
    )


def _unmet_requirements(checked: CheckedLock) -> Iterator[Result]:
    for wanted in checked.inputs.requirements:
        if not wanted.name or wanted.name in checked.spec.omit or not checked.applies(wanted):
            continue
        overrides = checked.overrides.get(wanted.name)
        if wanted.name in checked.installed:
            yield from () if overrides else _unmet(wanted, "requirement", checked)
        elif not overrides or any(_surely_applies(entry, checked) for entry in overrides):
            if checked.has_uv_option("--exclude", "--excludes"):
                yield Gap(str(wanted), "it is not in the lock, and `--excludes` may be why")
            elif _surely_applies(wanted, checked):
                yield _stale(wanted, f"{wanted} is required, but is not in {{locks}}", checked)
            else:
                yield checked.undecided(wanted)


def _unmet_overrides(checked: CheckedLock) -> Iterator[Result]:
    for override in checked.inputs.overrides:
        yield from _unmet(override, "override", checked)


def _unmet(rule: Entry, kind: str, checked: CheckedLock) -> Iterator[Result]:
    unmet = list(checked.excluded_by(rule))
    locked = checked.installed.get(rule.name, ())
    if locked and all(_is_from_elsewhere(entry, rule, checked) for entry in locked):
        unmet = [(locked[0], _surely_applies(rule, checked))]
    for entry, sure in unmet:
        message = f"the {kind} {rule} is not met by {pin(entry)} in {{locks}}"
        yield _stale(rule, message, checked) if sure else checked.undecided(rule)


def _is_from_elsewhere(locked: Entry, rule: Entry, checked: CheckedLock) -> bool:
    """The rule's URL is new, has changed, or is gone."""
    if rule.url:
        return not locked.url or _are_other_files(rule.url, locked.url)
    # A package or a constraint may bring a URL too, and would be in its annotations.
    if not locked.url or not locked.via or not all(via[:3] == "-r " for via in locked.via):
        return False
    urls = (it.url for it in checked.inputs.requirements if it.name in ("", rule.name))
    return "://" in locked.url and not checked.inputs.unread and not any(urls)


def _are_other_files(wanted: str, locked: str) -> bool:
    """Only where it is sure: tools respell paths, and lock a branch or a tag as its commit."""
    from urllib.parse import unquote

    old, new = (re.match(_REMOTE, unquote(url).lower()) for url in (locked, wanted))
    if not old or not new or "${" in wanted + locked:
        return False
    is_commit = re.fullmatch("[0-9a-f]{40}", new["revision"] or "")
    return old["path"] != new["path"] or bool(is_commit and old["revision"] != new["revision"])


def _unnamed_requirements(checked: CheckedLock) -> Iterator[Result]:
    """A path or a URL that names no package, in a lock that has nothing of the kind."""
    for wanted in checked.inputs.requirements:
        if wanted.name or not _surely_applies(wanted, checked):
            continue
        if any(entry.url for entry in checked.lock.entries):
            return
        if checked.spec.omit or checked.has_uv_option("--excludes"):
            if not checked.lock.header:
                yield Gap(str(wanted), "it is not in the lock, which may leave it out on purpose")
        else:
            yield _stale(wanted, f"{wanted} is required, but is not in {{locks}}", checked)


def _new_extras(checked: CheckedLock) -> Iterator[LockFinding]:
    """Only a lock that spells out its extras can show that one is missing."""
    command = checked.spec.recipe and checked.spec.recipe.command
    if not command or checked.lock.format != "requirements":
        return
    is_spelt = any(entry.extras and not entry.url for entry in checked.entries)
    if command.switch("--strip-extras", default=not is_spelt):
        return
    for wanted in checked.inputs.requirements:
        locked = checked.installed.get(wanted.name, ())
        if wanted.url or wanted.name in checked.overrides or not _surely_applies(wanted, checked):
            continue
        if locked and set(wanted.extras).difference(*(entry.extras for entry in locked)):
            message = f"the requirement {wanted} is not met by {locked[0]} in {{locks}}"
            yield _stale(wanted, message, checked)


def _lost_in_relaxing(checked: CheckedLock) -> Iterator[LockFinding]:
    """A relaxed lock is its source without the packages that it names, and no others."""
    for entry in checked.held if checked.spec.recipe and checked.spec.recipe.relax else ():
        if entry.name not in checked.lock.by_name and entry.name not in checked.spec.omit:
            yield _stale(entry, f"{pin(entry)} is not in the relaxed copy {{locks}}", checked)


def _surely_applies(entry: Entry, checked: CheckedLock) -> bool:
    if checked.universal:
        return checked.applies(entry)
    return checked.implies(None, entry.marker)


def _orphans(checked: CheckedLock) -> Iterator[Result]:
    """Entries that no chain of `# via` annotations leads to from a requirement."""
    spec, inputs = checked.spec, checked.inputs
    if not (spec.requirements or spec.inline) or set(inputs.unread) - set(spec.constraints):
        return
    if not any(entry.via for entry in checked.entries):
        if checked.entries and not checked.lock.header:
            what = f"whether {checked.name} holds packages that nothing asks for"
            yield Unchecked(what, "it has no `# via` annotations")
        return
    if checked.lock.format == "pylock":
        return
    orphans = set(checked.installed) - _reachable(checked)
    needs = {name: _dependents(checked.installed[name]) & orphans for name in sorted(orphans)}
    # Those that only other orphans need go with them; a pure cycle has no such head.
    for name in [name for name in needs if not needs[name]] or list(needs)[:1]:
        entry = checked.installed[name][0]
        brought = listed(other for other in needs if name in needs[other])
        message = f"nothing asks for {pin(entry)} in {{locks}}"
        yield _stale(entry, message + (f", which brings {brought}" if brought else ""), checked)


def _reachable(checked: CheckedLock) -> set[str]:
    wanted = [entry for entry in checked.inputs.requirements if checked.applies(entry)]
    roots = {entry.name for entry in wanted}
    dependencies: dict[str, list[str]] = {}
    for name, entries in checked.installed.items():
        for dependent in _dependents(entries):
            dependencies.setdefault(dependent, []).append(name)
        is_direct_url = entries[0].url and "" in roots
        # pip-compile's `--build-deps-for` writes `app (pyproject.toml::build-system.requires)`.
        if is_direct_url or not entries[0].name or any("::" in via for via in entries[0].via):
            roots.add(name)
    # A dependent that the lock leaves out was omitted on purpose; who needs it can't be seen.
    roots |= dependencies.keys() - checked.lock.by_name.keys()
    pending = list(roots)
    while pending:
        found = set(dependencies.get(pending.pop(), ())) - roots
        roots |= found
        pending += found
    return roots


def _dependents(entries: tuple[Entry, ...]) -> set[str]:
    return {via for entry in entries for via in entry.via if " " not in via}


def _stale(entry: Entry, message: str, checked: CheckedLock) -> LockFinding:
    return LockFinding(entry.finding("stale-lock", "error", message, COMPILE), checked.lock.path)
