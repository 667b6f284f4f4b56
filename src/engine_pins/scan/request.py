"""What `pins scan` is asked about: which releases, as which locks would install them."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from engine_pins.findings import InputError
from engine_pins.formats.entry import normalise
from engine_pins.formats.locks import Lock
from engine_pins.formats.target import Target
from engine_pins.index.client import Index
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    extras: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Setting:
    """One lock, or the lack of one, with the `--with` releases put in."""

    index: Index
    versions: Mapping[str, str]
    subjects: Mapping[str, frozenset[str]]
    """The engines and the `--with` packages, each with its extras."""
    named: frozenset[str] = frozenset()
    """The `--with` packages."""
    earlier: Mapping[str, str] = field(default_factory=dict)
    """The versions that the code was written for, where those differ."""
    lock: Lock | None = None
    inputs: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The packages that the lock's inputs name, each with its extras."""


def parse_pins(option: str, texts: Sequence[str]) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    for text in texts:
        pin = _parse_pin(text)
        if pin is None:
            message = f"{option} takes PACKAGE==VERSION, not {text!r}"
            raise InputError.at(None, None, message, f"for example, `{option} vllm==0.29.0`")
        if pins.setdefault(pin.name, pin).version != pin.version:
            raise InputError.at(None, None, f"{option} names two versions of {pin.name}")
    return pins


def find_settings(
    workspace: Workspace,
    files: Files,
    index: Index,
    wanted: Mapping[str, Pin],
    origins: Mapping[str, Pin],
) -> list[Setting]:
    """One for each lock that has an engine or a named package. Locks that agree give one."""
    names = dict.fromkeys((*workspace.engines, *wanted, *origins))
    locked = [
        (spec, lock, lock.versions(spec.target))
        for spec in workspace.locks
        if (lock := files.lock(spec.output))
    ]
    # A base layer has a dependency of the engine too, but the code runs where the engine is.
    holding = [each for each in locked if not each[2].keys().isdisjoint(workspace.engines)]
    lacking = [name for name in names if not any(name in versions for *_, versions in holding)]
    holding += [each for each in locked if not each[2].keys().isdisjoint(lacking)]

    request = _Request(tuple(names), wanted, origins)
    settings: dict[object, Setting] = {}
    for spec, lock, versions in holding:
        key = spec.target, spec.indexes, tuple(sorted(versions.items()))
        if key not in settings:
            extras = _extras(spec, files)
            settings[key] = request.setting(index.for_lock(spec), versions, extras, lock)
    here = index.with_options(target=Target(python=platform.python_version()))
    found = list(settings.values()) or [
        request.setting(here, versions, {}, None) for versions in _declared(workspace, files)
    ]
    _require_versions(found, workspace, request)
    return found


@dataclass(frozen=True)
class _Request:
    names: tuple[str, ...]
    wanted: Mapping[str, Pin]
    origins: Mapping[str, Pin]

    def setting(
        self,
        index: Index,
        locked: Mapping[str, str],
        extras: Mapping[str, frozenset[str]],
        lock: Lock | None,
    ) -> Setting:
        versions = {**locked, **{name: pin.version for name, pin in self.wanted.items()}}
        before = {**locked, **{name: pin.version for name, pin in self.origins.items()}}
        given = {name: pin.extras for name, pin in self.wanted.items()}
        subjects = {
            name: given.get(name) or extras.get(name, frozenset())
            for name in self.names
            if name in versions
        }
        earlier = {n: before[n] for n in subjects if before.get(n, versions[n]) != versions[n]}
        return Setting(index, versions, subjects, frozenset(self.wanted), earlier, lock, extras)


def _parse_pin(text: str) -> Pin | None:
    try:
        requirement = Requirement(text)
        (clause,) = requirement.specifier
        version = str(Version(clause.version))
    except (InvalidRequirement, InvalidVersion, ValueError):
        return None
    extras = frozenset(map(normalise, requirement.extras))
    is_exact = clause.operator in ("==", "===") and not requirement.marker
    return Pin(normalise(requirement.name), version, extras) if is_exact else None


def _extras(spec: LockSpec, files: Files) -> dict[str, frozenset[str]]:
    try:
        requirements = read_inputs(spec, files).requirements
    except InputError:
        # The lock is enough to scan by. `pins check` reports its inputs.
        return {}
    extras: dict[str, frozenset[str]] = {}
    for entry in requirements:
        extras[entry.name] = extras.get(entry.name, frozenset()).union(entry.extras)
    return extras


def _declared(workspace: Workspace, files: Files) -> list[dict[str, str]]:
    """With no lock, the engines' versions are those that the repository names."""
    from engine_pins.workspace.sites import declared_versions

    return [
        {engine: version}
        for engine in workspace.engines
        for version in declared_versions(workspace, files, engine)
    ] or [{}]


def _require_versions(settings: Sequence[Setting], workspace: Workspace, request: _Request) -> None:
    known = {name for setting in settings for name in setting.subjects}
    missing = [name for name in request.origins if name not in known]
    if missing or not known:
        names = missing[:1] or workspace.engines or ["PACKAGE"]
        message = f"found no version of {' or of '.join(names)} to scan against"
        raise InputError.at(None, None, message, f"name one: `--with {names[-1]}==VERSION`")
