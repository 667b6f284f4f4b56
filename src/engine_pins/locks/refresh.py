"""The work of `pins compile`: choosing locks, skipping current ones, and checking the result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engine_pins.findings import Finding, InputError, Report, bad_input, did_you_mean
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.locks.kinds import maker_for
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import upstream
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


def select_locks(workspace: Workspace, names: Sequence[str], files: Files) -> tuple[LockSpec, ...]:
    """The locks of these depsets, or at these paths, with the layers below them."""
    known: dict[str, list[LockSpec]] = {}
    for spec in workspace.locks:
        for name in {spec.depset, files.name(spec.output)}:
            known.setdefault(name, []).append(spec)
    unknown = [
        bad_input(None, None, f"no depset is named `{name}`", hint or "`pins list` shows them")
        for name in names
        if name not in known
        for hint in [did_you_mean(name, known)]
    ]
    if unknown:
        raise InputError(*unknown)
    chosen = [spec for name in names for spec in known[name]]
    return upstream(workspace, chosen) if names else workspace.locks


def all_current(specs: Sequence[LockSpec], files: Files) -> bool:
    """Whether the headers show that there is nothing to do."""
    try:
        return all(maker_for(spec).is_current(spec, files) for spec in specs)
    except InputError:
        return False  # Compiling reports the problems of all the locks at once.


def without_new_files(report: Report, disk: Files, compiled: Files) -> Report:
    """For `--check`: a file that a locked release has gained since leaves its lock as good."""
    changes = []
    for change in report.changes:
        old, new = disk.lock(change.path), compiled.lock(change.path)
        is_same_release = change.old == change.new
        if not (old and new and is_same_release and _only_gained_hashes(change.package, old, new)):
            changes.append(change)
    return replace(report, changes=tuple(changes))


def _only_gained_hashes(name: str, old: Lock, new: Lock) -> bool:
    before, after = old.by_name[name], new.by_name[name]
    if [entry.marker for entry in before] != [entry.marker for entry in after]:
        return False
    pairs = zip(before, after, strict=True)
    return all(was.hashes and set(was.hashes) <= set(now.hashes) for was, now in pairs)


def stale_locks(specs: Sequence[LockSpec], disk: Files, compiled: Files, report: Report) -> Report:
    """For `--check`: a finding for each lock that compiling would change in meaning."""
    changed = {change.path for change in report.changes}
    findings = []
    for spec in specs:
        old, new = disk.lock(spec.output), compiled.lock(spec.output)
        if old is None:
            problem = "is missing"
        elif spec.output in changed:
            problem = "differs from what its inputs resolve to"
        elif new and _has_stale_header(old, new):
            problem = "has the right pins, but a header from other inputs"
        else:
            continue
        message = f"{disk.name(spec.output)} {problem}"
        line = 1 if old else None
        findings.append(
            Finding("stale-lock", "error", message, None, spec.output, line, "run `pins compile`")
        )
    return Report(tuple(findings))


def _has_stale_header(old: Lock, new: Lock) -> bool:
    """Another uv may spell the same markers another way, so the contents are not compared."""
    if not old.header or not new.header:
        return False
    return old.was_edited or old.header.inputs != new.header.inputs


def unmoved_upgrades(
    specs: Sequence[LockSpec], files: Files, upgrades: Mapping[str, str], report: Report
) -> Report:
    """uv exits 0 when `-P` names nothing or moves nothing; say which it was."""
    locks: list[Lock] = [lock for spec in specs if (lock := files.lock(spec.output))]
    names = {name for lock in locks for name in lock.by_name}.union(*(spec.omit for spec in specs))
    moved = {change.package for change in report.changes if change.old != change.new}
    findings = []
    for name in upgrades:
        if name not in names | moved:
            raise InputError.at(None, None, f"no lock holds `{name}`", did_you_mean(name, names))
        if name not in moved and not upgrades[name].startswith("=="):
            hint = f"`pins why {name}` says what holds it, and `pins bump {name} latest` moves it"
            findings += [
                pin.finding("blocker", "note", f"{pin} holds {name} where it is", hint)
                for pin in _exact_pins(specs, files, name)
            ]
    return Report(tuple(dict.fromkeys(findings)))


def _exact_pins(specs: Sequence[LockSpec], files: Files, name: str) -> list[Entry]:
    pins = []
    for spec in specs:
        inputs = read_inputs(spec, files)
        pins += [*inputs.requirements, *inputs.limits, *inputs.overrides]
    return [pin for pin in pins if pin.name == name and pin.version]
