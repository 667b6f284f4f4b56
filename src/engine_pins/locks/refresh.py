"""The work of `pins compile`: choosing locks, skipping current ones, and checking the result."""

from collections.abc import Mapping, Sequence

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


def beyond_sources(specs: Sequence[LockSpec], files: Files) -> Report:
    """uv only constrains a subset by its source, and would let it take any other package."""
    findings: dict[tuple[str, str], Finding] = {}
    for spec in (spec for spec in specs if spec.source == "native" and spec.subset_of):
        lock, source = files.lock(spec.output), files.lock(spec.subset_of or spec.output)
        if lock is None or source is None:
            continue
        held = {*source.by_name, *dict(source.header.omitted if source.header else ())}
        asked = {entry.name: entry for entry in read_inputs(spec, files).requirements}
        for name in sorted(lock.by_name.keys() - held):
            message = (
                f"{name} is not in {files.name(source.path)}, of which {spec.depset} is a subset"
            )
            hint = "add it to the source's requirements, or use `extends`"
            place = asked.get(name, spec.origin)
            finding = Finding("no-solution", "error", message, name, place.path, place.line, hint)
            findings.setdefault((spec.depset, name), finding)
    return Report(tuple(findings.values()))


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
