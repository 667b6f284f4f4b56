"""`stale-lock`, judged by meaning: a line of the inputs that the lock doesn't meet."""

from collections.abc import Iterator

from engine_pins.checks.direct import LocalProjects, changed_url, unresolved_revision
from engine_pins.checks.model import CheckedLock, Gap, Result, pin, undecided
from engine_pins.formats.entry import Entry
from engine_pins.workspace.files import Files

_UNSEEN_EXTRAS = "the lock doesn't name extras, so only `pins check --deep` sees a new one"
_UNSEEN_TAGS = "the lock has only a commit, so only `pins check --deep` sees another tag"


def check_unmet(checked: CheckedLock, files: Files) -> Iterator[Result]:
    local = LocalProjects(checked, files)
    for wanted in checked.inputs.requirements:
        yield from _requirement(wanted, checked, local)
        yield from _extras(wanted, checked)
    if not checked.has_uv_option("--no-deps"):
        for wanted in local.requirements():
            yield from _requirement(wanted, checked, local)
    yield from local.gaps
    for override in checked.inputs.overrides:
        yield from _other_release(override, "override", checked, local)
    if checked.spec.is_relaxed:
        yield from _lost_in_relaxing(checked)


def _requirement(wanted: Entry, checked: CheckedLock, local: LocalProjects) -> Iterator[Result]:
    if wanted.name in checked.spec.omit or not checked.applies(wanted):
        return
    overrides = checked.overrides.get(wanted.name, ())
    if wanted.name in checked.installed:
        if not overrides:
            yield from _other_release(wanted, "requirement", checked, local)
    elif local.is_locked(wanted):
        if not wanted.name:
            yield from _revision(wanted, checked)
    elif not overrides or any(map(checked.surely_applies, overrides)):
        yield from _missing(wanted, checked, local)


def _missing(wanted: Entry, checked: CheckedLock, local: LocalProjects) -> Iterator[Result]:
    may_be_left_out = checked.has_uv_option("--exclude", "--excludes")
    if not wanted.name and checked.spec.omit:
        may_be_left_out = local.name_of(wanted) in ("", *checked.spec.omit)
    if not checked.surely_applies(wanted):
        yield undecided(wanted)
    elif not may_be_left_out and not local.may_hide(wanted):
        yield checked.error(wanted, "stale-lock", f"{wanted} is required, but is not in {{locks}}")
    elif not checked.lock.header:
        yield Gap(str(wanted), "it is not in the lock by name, which may be on purpose")


def _other_release(
    rule: Entry, kind: str, checked: CheckedLock, local: LocalProjects
) -> Iterator[Result]:
    """The package is locked, but at another version or from another place."""
    unmet = list(checked.excluded_by(rule))
    locked = checked.installed.get(rule.name, ())
    if locked and all(changed_url(rule, entry, local) for entry in locked):
        unmet = [(locked[0], checked.surely_applies(rule))]
    for entry, is_sure in unmet:
        message = f"the {kind} {rule} is not met by {pin(entry)} in {{locks}}"
        yield checked.error(rule, "stale-lock", message) if is_sure else undecided(rule)
    if not unmet:
        yield from _revision(rule, checked)


def _revision(rule: Entry, checked: CheckedLock) -> Iterator[Gap]:
    if not checked.lock.header and unresolved_revision(rule, checked):
        yield Gap(str(rule), _UNSEEN_TAGS, until_deep=True)


def _extras(wanted: Entry, checked: CheckedLock) -> Iterator[Result]:
    """The digest in a header of `pins` shows a new extra. Else the lock must spell extras out."""
    locked = checked.installed.get(wanted.name, ())
    if not (wanted.extras and locked) or checked.lock.header or wanted.name in checked.overrides:
        return
    is_met = set(wanted.extras) <= {extra for entry in locked for extra in entry.extras}
    if is_met or not checked.surely_applies(wanted):
        return
    if _spells_extras(checked) and not wanted.url:
        message = f"the requirement {wanted} is not met by {locked[0]} in {{locks}}"
        yield checked.error(wanted, "stale-lock", message)
    elif not checked.has_uv_option("--no-deps"):
        yield Gap(f"{wanted.name}[{','.join(wanted.extras)}]", _UNSEEN_EXTRAS, until_deep=True)


def _spells_extras(checked: CheckedLock) -> bool:
    command = checked.spec.command
    if not command or not checked.notes.names_dependents:
        return False
    has_some = any(entry.extras and not entry.url for entry in checked.entries)
    return not command.switch("--strip-extras", default=not has_some)


def _lost_in_relaxing(checked: CheckedLock) -> Iterator[Result]:
    """A relaxed lock is its source without the packages that it names, and no others."""
    for entry in checked.held:
        if entry.name not in checked.lock.by_name and entry.name not in checked.spec.omit:
            message = f"{pin(entry)} is not in the relaxed copy {{locks}}"
            yield checked.error(entry, "stale-lock", message)
