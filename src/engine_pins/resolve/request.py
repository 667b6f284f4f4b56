"""What a compile is asked to do, and the problem that this makes of each lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import always_applies, applies
from engine_pins.resolve.problem import Problem, exact_pin
from engine_pins.workspace.digest import sources_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries, read_inputs
from engine_pins.workspace.model import LockSpec


@dataclass(frozen=True)
class Request:
    """What to do beyond keeping every pin that the inputs allow."""

    upgrades: Mapping[str, str] = field(default_factory=dict)
    """Packages to let go of, each with a specifier or with an empty string for the newest."""
    upgrade_all: bool = False
    refresh_hashes: bool = False
    resolve_all: bool = False
    """Resolve a lock even where its header shows that it is current."""
    versions: Mapping[Path, Mapping[str, str]] = field(default_factory=dict)
    """By lock, the versions that a bump has settled on."""
    named: frozenset[str] = frozenset()
    """The packages that the user told a bump to move."""

    @property
    def takes_new_hashes(self) -> bool:
        """A check takes them too, to compare the locked ones with."""
        return self.refresh_hashes or self.resolve_all

    def touches(self, spec: LockSpec) -> bool:
        everything = self.upgrade_all or self.takes_new_hashes
        return everything or bool(self.upgrades) or spec.output in self.versions


def problem_for(spec: LockSpec, inputs: Inputs, files: Files, request: Request) -> Problem:
    asked = [
        exact_pin(name, "")._replace(specifier=text) for name, text in request.upgrades.items()
    ]
    held = held_pins(spec, inputs, files)
    decided_below = {entry.name for entry in held}
    versions = request.versions.get(spec.output, {}).items()
    settled = [exact_pin(name, version) for name, version in versions if name not in decided_below]
    problem = Problem.of(spec, inputs, files).limited([*asked, *held, *settled])
    if request.upgrade_all:
        return problem
    pins = _old_pins(spec, inputs, files.lock(spec.output), request.takes_new_hashes)
    return replace(problem, preferences=tuple(p for p in pins if p.name not in request.upgrades))


def upgrade_flags(spec: LockSpec, files: Files, request: Request) -> list[str]:
    """The request as uv's own flags, for a lock that another tool makes."""
    lock = files.lock(spec.output)
    locked = lock.versions(spec.target) if lock else {}
    decided_below = {entry.name for entry in held_entries(spec, read_inputs(spec, files), files)}
    specifiers = {}
    for name, version in request.versions.get(spec.output, {}).items():
        if name not in decided_below and locked.get(name) != version:
            specifiers[name] = f"=={version}"
    specifiers.update(request.upgrades)
    flags = [f"--upgrade-package={name}{specifier}" for name, specifier in specifiers.items()]
    return [*flags, "--upgrade"] if request.upgrade_all else flags


def held_pins(spec: LockSpec, inputs: Inputs, files: Files) -> list[Entry]:
    return on_target(held_entries(spec, inputs, files), spec)


def _old_pins(
    spec: LockSpec, inputs: Inputs, lock: Lock | None, refresh_hashes: bool
) -> list[Entry]:
    """With only those hashes that `pins` took from these indexes."""
    if lock is None:
        return []
    header = lock.header
    is_trusted = (
        header is not None
        and not lock.was_edited
        and header.sources == sources_digest(spec, inputs)
    )
    pins = [
        entry if is_trusted and not refresh_hashes else entry._replace(options="")
        for entry in lock.entries
        # A lock loses a URL's credentials, so only a commit is worth preferring.
        if entry.version or (entry.url or "").startswith("git+")
    ]
    return [*pins, *(exact_pin(*pin) for pin in (header.omitted if header else ()))]


def on_target(entries: Sequence[Entry], spec: LockSpec) -> list[Entry]:
    return [
        entry._replace(marker=None) if always_applies(entry.marker, spec.target) else entry
        for entry in entries
        if applies(entry.marker, spec.target)
    ]
