"""A lock that `pins` writes installs: mending what uv leaves for pip, and reporting the rest."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from engine_pins.findings import Finding, Location, Report, Severity
from engine_pins.formats.entry import Entry
from engine_pins.formats.lock_header import contents_digest
from engine_pins.formats.locks import Lock, parse_lock
from engine_pins.formats.text import Edit, decode
from engine_pins.index.client import Index
from engine_pins.locks.kinds import maker_for
from engine_pins.locks.new_pins import NewPins, shuts_out
from engine_pins.locks.refusals import (
    Refusal,
    damaged_urls,
    hash_mode_refusals,
    needed_but_left_out,
    surely_needed,
)
from engine_pins.locks.secrets import refuse_tokens
from engine_pins.resolve.request import Request
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


def make_installable(
    spec: LockSpec, files: Files, resolver: Resolver, request: Request
) -> tuple[bytes, Report]:
    """The lock's new bytes, and why an installer would still refuse them. Raises NoSolution."""
    maker, old = maker_for(spec), files.lock(spec.output)
    index = resolver.index.for_lock(spec, files)
    data = maker.make(spec, files, resolver, request)
    while True:
        lock = parse_lock(data, spec.output)
        also = lock.by_name if request.upgrade_all or request.refresh_hashes else request.upgrades
        new_pins = NewPins(spec, old, lock, index, also)
        if not maker.must_suit_pip(spec):
            break
        uncapped = _without_capped(new_pins.caps, spec, old, index, request)
        if uncapped == request:
            break
        try:
            data, request = maker.make(spec, files, resolver, uncapped), uncapped
        except NoSolution:
            break

    refuse_tokens(spec, data, index.view, files)
    if maker.must_suit_pip(spec) and new_pins.missing_hashes:
        data = _with_hashes(data, lock, new_pins.missing_hashes)
        lock, new_pins.missing_hashes = parse_lock(data, spec.output), {}
    findings = list(_findings(spec, lock, new_pins, files))
    if old and data == files.read(spec.output):
        # What another tool's lock has always been is for `check` to say.
        findings = [finding for finding in findings if finding.severity == "error"]
    return data, Report(tuple(findings), tuple(new_pins.unchecked))


def _without_capped(
    capped: Collection[Entry], spec: LockSpec, old: Lock | None, index: Index, request: Request
) -> Request:
    """The request, less the releases that shut out the target's Python, as pip would choose."""
    upgrades = dict(request.upgrades)
    versions = dict(request.versions.get(spec.output, {}))
    locked = old.versions(spec.target) if old else {}
    for pin in capped:
        clauses = set(filter(None, upgrades.get(pin.name, "").split(",")))
        if pin.name in request.named or any(clause.startswith("==") for clause in clauses):
            continue
        clauses.add(f"!={pin.version}")
        for release in index.releases(pin.name):
            if shuts_out(release.best_file(spec.target).requires_python, spec.target.python or ""):
                clauses.add(f"!={release.version}")
        # A bump takes nothing back unasked.
        if versions.pop(pin.name, None) and pin.name in locked:
            clauses.add(f">={locked[pin.name].partition('+')[0]}")
        upgrades[pin.name] = ",".join(sorted(clauses))
    if upgrades == request.upgrades:
        return request
    return replace(request, upgrades=upgrades, versions={**request.versions, spec.output: versions})


def _with_hashes(data: bytes, lock: Lock, missing: dict[Entry, str]) -> bytes:
    """With these hashes added, and without the md5 ones of the same entries."""
    text = decode(data, lock.path)
    edits = []
    for pin, added in missing.items():
        hashes = sorted({added, *(value for value in pin.hashes if not value.startswith("md5:"))})
        requirement = text.content[pin.start : pin.end].partition("--hash")[0].rstrip(" \\\r\n")
        entry = f" \\{text.newline}    --hash=".join([requirement, *hashes]) + text.newline
        edits.append(Edit(pin.start, pin.end, entry))
    data = text.edited(edits)
    if lock.header is None:
        return data
    digest = contents_digest(parse_lock(data, lock.path).entries)
    return text.encode(decode(data, lock.path).content.replace(lock.header.contents, digest, 1))


def _findings(spec: LockSpec, lock: Lock, new_pins: NewPins, files: Files) -> Iterator[Finding]:
    """An error keeps the lock from being written, so each stands at a line of the inputs."""
    requirements = read_inputs(spec, files).requirements

    def finding(refusal: Refusal, severity: Severity) -> Finding:
        place = _line_that_asks(refusal, lock, requirements) or spec.origin
        return refusal.finding(files.name(spec.output), severity, place)

    # Where the lock's own tool writes the same, its users know how to install it.
    severity: Severity = "error" if maker_for(spec).must_suit_pip(spec) else "warning"
    for refusal in damaged_urls(lock):
        yield finding(refusal, "error")
    for refusal in (*hash_mode_refusals(lock, lock.entries), *new_pins.refusals()):
        yield finding(refusal, severity)
    # Leaving a package out is a choice, and works where it is installed already.
    needed = [needed_but_left_out(name) for name in surely_needed(lock, requirements)]
    for refusal in needed or new_pins.needs_left_out():
        yield finding(refusal, "warning")


def _line_that_asks(
    refusal: Refusal, lock: Lock, requirements: Collection[Entry]
) -> Location | None:
    urls = {pin.url for pin in lock.entries if pin.line == refusal.line and pin.url}
    for entry in requirements:
        if entry.name == refusal.package or entry.url in urls:
            return Location(entry.path, entry.line)
    return None
