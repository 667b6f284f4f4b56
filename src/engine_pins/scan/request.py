"""What `pins scan` is asked about: which releases, as which locks would install them."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from engine_pins.findings import CouldNotLook, InputError, Unchecked
from engine_pins.formats.entry import normalise
from engine_pins.formats.locks import Lock
from engine_pins.formats.target import ACCELERATOR, Target
from engine_pins.index.client import Index, UnknownPackage, UnknownRelease
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec, Workspace


class NamedRelease(NamedTuple):
    """The value of a `--with` or a `--from`."""

    name: str
    version: str
    extras: frozenset[str] = frozenset()


class Request(NamedTuple):
    """The command line."""

    paths: Sequence[Path]
    """Empty for the whole workspace."""
    wanted: Mapping[str, NamedRelease]
    origins: Mapping[str, NamedRelease]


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


class Settings(NamedTuple):
    """Those whose releases can be read, and a line for each of the others."""

    readable: list[Setting]
    unchecked: list[Unchecked]


def parse_releases(option: str, texts: Sequence[str]) -> dict[str, NamedRelease]:
    releases: dict[str, NamedRelease] = {}
    for text in texts:
        release = _parse_release(text)
        if release is None:
            message = f"{option} takes PACKAGE==VERSION, not {text!r}"
            raise InputError.at(None, None, message, f"for example, `{option} vllm==0.29.0`")
        if releases.setdefault(release.name, release).version != release.version:
            raise InputError.at(None, None, f"{option} names two versions of {release.name}")
    return releases


def find_settings(workspace: Workspace, files: Files, index: Index, request: Request) -> Settings:
    """One for each lock that has an engine or a named package. Locks that agree give one."""
    finder = _SettingFinder(workspace, files, index, request)
    locks = finder.locks()
    settings = Settings([], [])
    unrelated: list[Unchecked] = []
    for spec, lock in locks:
        try:
            settings.readable.append(finder.opened(finder.of_lock(spec, lock)))
        except CouldNotLook as error:
            if _concerns(spec, request.paths):
                settings.unchecked.append(error.unchecked)
            else:
                unrelated.append(error.unchecked)
    if not locks or (request.wanted and not settings.readable and not settings.unchecked):
        for setting in finder.without_a_lock(declared=not locks):
            try:
                settings.readable.append(finder.opened(setting))
            except CouldNotLook as error:
                settings.unchecked.append(error.unchecked)
    for item in unrelated:
        settings.unchecked.append(Unchecked(item.what, item.why, not settings.readable))
    if not settings.unchecked:
        _require_versions(settings.readable, workspace, request)
    return settings


class _SettingFinder:
    """Puts the releases of the command line into each lock's."""

    def __init__(self, workspace: Workspace, files: Files, index: Index, request: Request) -> None:
        self._workspace = workspace
        self._files = files
        self._index = index
        self._request = request
        self._names = list(dict.fromkeys((*workspace.engines, *request.wanted, *request.origins)))

    def locks(self) -> list[tuple[LockSpec, Lock]]:
        """A base layer has the engine's dependencies too, but code runs where the engine is."""
        locked = []
        for spec in self._workspace.locks:
            if lock := self._files.lock(spec.output):
                locked.append((spec, lock, lock.versions(spec.target)))
        engines = set(self._workspace.engines)
        chosen = [each for each in locked if engines & each[2].keys()]
        lacking = set(self._names).difference(*(versions for *_, versions in chosen))
        chosen += [each for each in locked if lacking & each[2].keys()]
        distinct: dict[object, tuple[LockSpec, Lock]] = {}
        for spec, lock, versions in chosen:
            key = spec.target, spec.indexes, frozenset(versions.items())
            distinct.setdefault(key, (spec, lock))
        return list(distinct.values())

    def of_lock(self, spec: LockSpec, lock: Lock) -> Setting:
        index = self._index.for_lock(spec, self._files)
        return self._setting(index, lock.versions(spec.target), _extras(spec, self._files), lock)

    def without_a_lock(self, *, declared: bool) -> list[Setting]:
        """If `declared`, one for each version of an engine that the repository names."""
        from engine_pins.workspace.sites.declared import declared_versions

        index = self._index.with_options(target=Target(python=platform.python_version()))
        settings = []
        for engine in self._workspace.engines if declared else ():
            for version in declared_versions(self._workspace, self._files, engine):
                settings.append(self._setting(index, {engine: version}, {}, None))
        return settings or [self._setting(index, {}, {}, None)]

    def opened(self, setting: Setting) -> Setting:
        """Raises CouldNotLook. Asking by name for a release that the index lacks is bad usage."""
        asked = {*self._request.wanted.values(), *self._request.origins.values()}
        for name, version, _ in sorted(asked):
            try:
                setting.index.open(name, version)
            except UnknownPackage as error:
                if name in setting.versions:
                    raise InputError.at(None, None, str(error)) from error
        readable = {n: _readable(setting.index, n, setting.versions[n]) for n in setting.subjects}
        return replace(setting, versions={**setting.versions, **readable})

    def _setting(
        self,
        index: Index,
        locked: Mapping[str, str],
        extras: Mapping[str, frozenset[str]],
        lock: Lock | None,
    ) -> Setting:
        wanted, origins = self._request.wanted, self._request.origins
        versions = {**locked, **{name: release.version for name, release in wanted.items()}}
        before = {**locked, **{name: release.version for name, release in origins.items()}}
        subjects, earlier = {}, {}
        for name in filter(versions.get, self._names):
            given = wanted[name].extras if name in wanted else None
            subjects[name] = given or extras.get(name, frozenset())
            if before.get(name, versions[name]) != versions[name]:
                earlier[name] = before[name]
        return Setting(index, versions, subjects, frozenset(wanted), earlier, lock, extras)


def _readable(index: Index, name: str, version: str) -> str:
    """A build for one accelerator, as from a wheel's URL, has its release's source."""
    try:
        index.open(name, version)
    except UnknownRelease:
        release, _, label = version.partition("+")
        if not re.fullmatch(ACCELERATOR, label):
            raise
        index.open(name, release)
        return release
    return version


def _concerns(spec: LockSpec, paths: Sequence[Path]) -> bool:
    """A lock in another folder than the paths that are scanned may be another service's."""
    folder = spec.output.parent
    return not paths or any(p.is_relative_to(folder) or folder.is_relative_to(p) for p in paths)


def _parse_release(text: str) -> NamedRelease | None:
    try:
        requirement = Requirement(text)
        (clause,) = requirement.specifier
        version = str(Version(clause.version))
    except (InvalidRequirement, InvalidVersion, ValueError):
        return None
    if clause.operator not in ("==", "===") or requirement.marker:
        return None
    extras = frozenset(map(normalise, requirement.extras))
    return NamedRelease(normalise(requirement.name), version, extras)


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


def _require_versions(settings: Sequence[Setting], workspace: Workspace, request: Request) -> None:
    known = {name for setting in settings for name in setting.subjects}
    missing = [name for name in request.origins if name not in known]
    if missing or not known:
        names = missing[:1] or workspace.engines or ["PACKAGE"]
        message = f"found no version of {' or of '.join(names)} to scan against"
        raise InputError.at(None, None, message, f"name one: `--with {names[-1]}==VERSION`")
