"""`stale-lock`: a lock that is missing, edited, or behind its inputs."""

from collections.abc import Iterator

from engine_pins.checks.model import RUN_COMPILE, CheckedLock, Gap, LockFinding, Result, Scope
from engine_pins.checks.orphans import check_orphans
from engine_pins.checks.unmet import check_unmet
from engine_pins.findings import Finding
from engine_pins.locks.kinds import maker_for

_SIGNS_OF_AN_EDIT = (
    *("stale-lock", "constraint-violated", "locks-disagree"),
    *("duplicate-pin", "missing-hash", "hash-mismatch", "not-installable"),
)


def check_stale(scope: Scope) -> Iterator[Result]:
    for checked in scope.absent:
        yield LockFinding(_stale(checked, None, "missing or empty: {locks}"), checked.lock.path)
    for checked in scope.locks:
        if checked.lock.was_edited:
            message = "the entries of {locks} are not as compiled: an edit by hand, or a bad merge"
            yield LockFinding(_stale(checked, 1, message), checked.lock.path, _SIGNS_OF_AN_EDIT)
        if checked.is_standalone:
            yield Gap(checked.name, "staleness and constraints, since the inputs are not known")
        else:
            yield from _against_inputs(checked, scope)


def _against_inputs(checked: CheckedLock, scope: Scope) -> Iterator[Result]:
    maker = maker_for(checked.spec)
    if not _has_broken_parent(checked, scope):
        recorded = maker.staleness(checked.spec, scope.files)
        # A digest says only that something changed.
        gives_way_to = () if maker.compares_inputs else ("stale-lock",)
        for finding in recorded.findings:
            yield LockFinding(finding, checked.lock.path, gives_way_to)
        for item in recorded.unchecked:
            yield Gap(item.what, item.why)
    if maker.compares_inputs:
        return
    if checked.spec.command:
        from engine_pins.checks.options import check_options

        yield from check_options(checked, checked.spec.command, scope.files)
    yield from check_unmet(checked, scope.files)
    yield from check_orphans(checked, scope.files)
    # Generated inputs that are absent are listed with the pre-hooks.
    for path in set(checked.inputs.unread).difference(checked.spec.generated):
        yield Gap(scope.files.name(path), "only a build can tell its requirements")


def _has_broken_parent(checked: CheckedLock, scope: Scope) -> bool:
    """Such a parent has its own finding, and the change to this lock's inputs is its echo."""
    for path in checked.spec.held_to:
        parent = scope.by_output.get(path)
        if parent.lock.was_edited if parent else any(it.lock.path == path for it in scope.absent):
            return True
    return False


def _stale(checked: CheckedLock, line: int | None, message: str) -> Finding:
    return Finding("stale-lock", "error", message, None, checked.lock.path, line, RUN_COMPILE)
