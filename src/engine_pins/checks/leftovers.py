"""`unused-override` and `expired`: entries that have outlived their purpose."""

from collections.abc import Iterator, Sequence

from engine_pins.checks.model import CheckedLock, Result, Scope, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import always_applies
from engine_pins.formats.requirements import parse_entry
from engine_pins.workspace.graph import downstream


def check_unused_overrides(scope: Scope) -> Iterator[Result]:
    for override, readers in override_readers(scope).items():
        name = override.name
        if not name or any(name in it.lock.by_name or name in it.spec.omit for it in readers):
            continue
        # An override whose marker is false may be the very reason that the package is absent.
        if all(always_applies(override.marker, checked.spec.target) for checked in readers):
            message = f"the override {override} does nothing: {name} is not in {{locks}}"
            for checked in readers:
                yield checked.warning(override, "unused-override", message, "remove it")


def check_expired(scope: Scope) -> Iterator[Result]:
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
    unseen = set()
    for spec in scope.workspace.locks:
        if spec.output not in scope.by_output:
            unseen.update([*spec.overrides, *spec.inherited_overrides])
    readers: dict[Entry, list[CheckedLock]] = {}
    for checked in scope.locks:
        if unseen.isdisjoint([*checked.spec.overrides, *checked.spec.inherited_overrides]):
            for override in checked.inputs.overrides:
                readers.setdefault(override, []).append(checked)
    return readers


def _expiry(entry: Entry, readers: Sequence[CheckedLock], scope: Scope) -> Iterator[Result]:
    condition = parse_entry(entry.until or "", entry.path, entry.line)
    # A base layer's entry can wait for an engine that only the layers above it hold.
    above = downstream(scope.workspace, (checked.spec for checked in readers))
    affected = [*readers, *filter(None, (scope.by_output.get(spec.output) for spec in above))]
    met: dict[CheckedLock, Entry] = {}
    waiting: list[str] = []
    for checked in affected:
        for locked in checked.installed.get(condition.name, ()):
            if locked.version and condition.allows(locked.version):
                met[checked] = locked
            else:
                waiting.append(checked.name)
    versions = listed(map(pin, met.values()))
    message = f"{entry} was needed until {condition}, and {versions} is now in {{locks}}"
    hint = f"keep it only for {listed(waiting)}" if waiting else "remove it, and run `pins compile`"
    for checked in met:
        yield checked.warning(entry, "expired", message, hint)
