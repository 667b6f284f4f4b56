"""`unused-override` and `expired`: entries that have outlived their purpose."""

from collections.abc import Iterator, Sequence

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope, listed, pin
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import always_applies
from engine_pins.formats.requirements import parse_entry
from engine_pins.workspace.graph import downstream


def check_leftovers(scope: Scope) -> Iterator[Result]:
    for override, readers in override_readers(scope).items():
        if _is_unused(override, readers):
            message = f"the override {override} does nothing: {override.name} is not in {{locks}}"
            finding = override.finding("unused-override", "warning", message, "remove it")
            yield from (LockFinding(finding, checked.lock.path) for checked in readers)
    dated: dict[Entry, list[CheckedLock]] = {}
    for checked in scope.locks:
        inputs = checked.inputs
        for entry in (*inputs.requirements, *inputs.limits, *inputs.overrides):
            if entry.until and checked.applies(entry):
                dated.setdefault(entry, []).append(checked)
    for entry, readers in dated.items():
        yield from _expiry(entry, readers, scope)


def override_readers(scope: Scope) -> dict[Entry, list[CheckedLock]]:
    """Each override with the locks that read it, unless one of those is not in this run."""
    unseen = {
        path
        for spec in scope.workspace.locks
        if spec.output not in scope.by_output
        for path in (*spec.overrides, *spec.inherited_overrides)
    }
    readers: dict[Entry, list[CheckedLock]] = {}
    for checked in scope.locks:
        if unseen.isdisjoint((*checked.spec.overrides, *checked.spec.inherited_overrides)):
            for override in checked.inputs.overrides:
                readers.setdefault(override, []).append(checked)
    return readers


def _is_unused(override: Entry, readers: Sequence[CheckedLock]) -> bool:
    name = override.name
    if not name or any(name in it.lock.by_name or name in it.spec.omit for it in readers):
        return False
    # An override whose marker is false may be the very reason that the package is absent.
    return all(always_applies(override.marker, checked.spec.target) for checked in readers)


def _expiry(entry: Entry, readers: Sequence[CheckedLock], scope: Scope) -> Iterator[LockFinding]:
    condition = parse_entry(entry.until or "", entry.path, entry.line)
    # A base layer's entry can wait for an engine that only the layers above it hold.
    above = downstream(scope.workspace, (checked.spec for checked in readers))
    affected = [
        *readers,
        *(scope.by_output[it.output] for it in above if it.output in scope.by_output),
    ]
    met: dict[CheckedLock, Entry] = {}
    waiting: list[str] = []
    for checked in affected:
        for locked in checked.installed.get(condition.name, ()):
            if locked.version and condition.allows(locked.version):
                met[checked] = locked
            else:
                waiting.append(checked.name)
    versions = listed(pin(locked) for locked in met.values())
    message = f"{entry} was needed until {condition}, and {versions} is now in {{locks}}"
    hint = f"keep it only for {listed(waiting)}" if waiting else "remove it, and run `pins compile`"
    finding = entry.finding("expired", "warning", message, hint)
    yield from (LockFinding(finding, checked.lock.path) for checked in met)
