"""Judging what a compile has staged: for `--check`, and for the packages that `-P` names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engine_pins.findings import Change, Finding, InputError, Report, did_you_mean
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


def stale_locks(specs: Sequence[LockSpec], disk: Files, compiled: Files, report: Report) -> Report:
    """A finding for each lock that compiling would change in meaning."""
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


def without_changed_files(report: Report, disk: Files, compiled: Files) -> Report:
    """A wheel that a locked release has gained since leaves the lock as good as it was."""
    changes = [change for change in report.changes if not _shares_a_file(change, disk, compiled)]
    return replace(report, changes=tuple(changes))


def _shares_a_file(change: Change, disk: Files, compiled: Files) -> bool:
    old, new = disk.lock(change.path), compiled.lock(change.path)
    if not old or not new or change.old != change.new:
        return False
    before, after = old.by_name[change.package], new.by_name[change.package]
    if [entry.marker for entry in before] != [entry.marker for entry in after]:
        return False
    pairs = zip(before, after, strict=True)
    return all(set(was.hashes) & set(now.hashes) for was, now in pairs)


def _has_stale_header(old: Lock, new: Lock) -> bool:
    """Another uv may spell the same markers another way, so the contents are not compared."""
    if not old.header or not new.header:
        return False
    return old.was_edited or old.header.inputs != new.header.inputs


def unmoved_upgrades(
    specs: Sequence[LockSpec], files: Files, upgrades: Mapping[str, str], report: Report
) -> Report:
    """uv exits 0 when `-P` names nothing or moves nothing; say which it was."""
    names: set[str] = set()
    for spec in specs:
        lock = files.lock(spec.output)
        names.update(spec.omit, lock.by_name if lock else ())
    moved = {change.package for change in report.changes if change.old != change.new}
    findings = []
    for name in upgrades:
        if name not in names | moved:
            raise InputError.at(None, None, f"no lock holds `{name}`", did_you_mean(name, names))
        if name not in moved and not upgrades[name].startswith("=="):
            hint = f"`pins why {name}` says what holds it, and `pins bump {name} latest` moves it"
            for pin in _exact_pins(specs, files, name):
                message = f"{pin} holds {name} where it is"
                findings.append(pin.finding("blocker", "note", message, hint))
    return Report(tuple(dict.fromkeys(findings)))


def _exact_pins(specs: Sequence[LockSpec], files: Files, name: str) -> list[Entry]:
    pins = []
    for spec in specs:
        inputs = read_inputs(spec, files)
        pins += [*inputs.requirements, *inputs.limits, *inputs.overrides]
    return [pin for pin in pins if pin.name == name and pin.version]
