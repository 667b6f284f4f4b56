"""`constraint-violated` and `constraint-blocks-override`."""

from collections.abc import Iterator

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope, pin, place
from engine_pins.formats.entry import Entry, specifier_set
from engine_pins.formats.implication import implies
from engine_pins.formats.markers import overlap
from engine_pins.workspace.files import Files


def check_constraints(scope: Scope) -> Iterator[Result]:
    # A blocked override may be the very reason that a lock is absent.
    for checked in (*scope.locks, *scope.absent):
        yield from _violations(checked)
        yield from _blocked_overrides(checked, scope.files)


def _violations(checked: CheckedLock) -> Iterator[Result]:
    inputs = checked.inputs
    kinds = {"constraint": inputs.constraints, "repin": inputs.repins, "bound": inputs.bounds}
    for kind, limits in kinds.items():
        for limit in limits:
            for locked, sure in checked.excluded_by(limit):
                message = f"the {kind} {limit} is broken by {pin(locked)} in {{locks}}"
                hint = f"run `pins compile`, or change the {kind}"
                finding = limit.finding("constraint-violated", "error", message, hint)
                yield LockFinding(finding, checked.lock.path) if sure else checked.undecided(limit)


def _blocked_overrides(checked: CheckedLock, files: Files) -> Iterator[Result]:
    """uv applies constraints on top of overrides, so disjoint ranges can't resolve."""
    target = checked.spec.target
    for limit in (*checked.inputs.limits, *checked.held):
        for override in checked.overrides.get(limit.name, ()):
            if not overlap(limit.marker, override.marker, target):
                continue
            if not specifier_set(f"{limit.specifier},{override.specifier}").is_unsatisfiable():
                continue
            if not (checked.universal or implies(override.marker, limit.marker, target)):
                yield checked.undecided(limit)
                continue
            message = (
                f"{pin(limit)} blocks the override {override} ({place(override, files)}) "
                "in {locks}: uv applies constraints on top of overrides"
            )
            hint = _how_to_unblock(checked, limit, override, files)
            finding = limit.finding("constraint-blocks-override", "error", message, hint)
            yield LockFinding(finding, checked.lock.path)


def _how_to_unblock(checked: CheckedLock, limit: Entry, override: Entry, files: Files) -> str:
    import shlex

    spec = checked.spec
    if spec.source in ("native", "uv-project") or limit.path == override.path:
        return "change or remove one of the two"
    hooks = spec.recipe.strip_hooks if spec.recipe else ()
    hook = next((hook for hook in hooks if hook.constraints == limit.path), None)
    # Named after both files, so that the hooks of two backends don't write to one place.
    fresh = f"build/{limit.path.stem}-without-{override.path.stem}.txt"
    output = files.name(hook.output) if hook else fresh
    words = ["pins", "strip", files.name(limit.path)]
    for path in (*(hook.overrides if hook else ()), override.path):
        words += ["--overrides", files.name(path)]
    for path in hook.repins if hook else ():
        words += ["--repins", files.name(path)]
    words += ["--keep-index-options"] if hook and hook.keep_index_options else []
    command = shlex.join([*words, "-o", output])
    if hook:
        return f"change the pre-hook to `{command}`"
    if spec.source == "raydepsets":
        return f"add `{command}` to the depset's `pre_hooks`, and use {output} as its constraints"
    return f"run `{command}` before compiling, and use {output} as the constraints"
