"""Fitting another tool's locks to the native configuration, and saying what doesn't fit."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Finding, Location, redact
from engine_pins.formats.urls import index_address
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import INDEX_KINDS, IndexSpec, LockSpec
from engine_pins.workspace.native_settings import DEFAULT_TARGET
from engine_pins.workspace.recipe import ScriptHook
from engine_pins.workspace.repository_python import RUNNING_PYTHON, repository_python

_PROJECT_OPTIONS = ("--extra", "--all-extras", "--group")
_UNFIT_OPTIONS = ("--universal", "--excludes", "--build-constraints", "--exclude-newer")


class Carrier:
    """Sorts the locks into those that become depsets, fitted to that, and those that stay."""

    def __init__(self, specs: Sequence[LockSpec], files: Files) -> None:
        self._files = files
        self._outputs = {spec.output for spec in specs}
        self.carried: dict[Path, LockSpec] = {}
        self.left: list[tuple[LockSpec, str]] = []
        """Each lock that stays behind, with the cause."""
        self.losses: list[Finding] = []
        """What the carried locks go without."""
        for spec in specs:
            if why := self._obstacle(spec):
                self.left.append((spec, why))
            else:
                self.carried[spec.output] = self._fitted(spec)

    def _obstacle(self, spec: LockSpec) -> str | None:
        if not spec.command and not spec.is_relaxed:
            return "only its own tool makes it"
        for name, _ in spec.command.flags if spec.command else ():
            if name in _PROJECT_OPTIONS:
                return f"a depset has nothing for `{name}`"
        for path in (*spec.requirements, *spec.overrides, *spec.repins):
            if path in self._outputs:
                return f"it takes the lock {self._files.name(path)} for requirements"
            if not self._is_at_hand(path):
                return f"{self._files.name(path)} is not in the repository"
        if below := [path for path in spec.held_to if path not in self.carried]:
            return f"it is held to {self._files.name(below[0])}, which stays behind"
        if len({self.carried[path].backend for path in spec.held_to}) > 1:
            return "it is held to the locks of several backends"
        return None

    def _fitted(self, spec: LockSpec) -> LockSpec:
        self._note_hooks(spec)
        for path in (*spec.constraints, *spec.bounds):
            if not self._is_at_hand(path) or path in self._outputs:
                place = spec.mentions.get(path, spec.origin)
                message = f"the constraints {self._files.name(path)} were left out"
                self._lose(place, message, "add the file that they are made from to `constraints`")
        is_subset = spec.subset_of and not spec.parents
        for path in spec.held_to:
            gained = set(self.carried[path].requirements) - set(spec.requirements)
            if gained and not is_subset:
                lock, below = self._files.name(spec.output), self._files.name(path)
                message = f"{lock} now extends {below}, so it gains that lock's packages"
                self._lose(spec.origin, message)
        spec = replace(spec, indexes=(*spec.indexes, *self._named_by_lock_alone(spec)))
        return replace(
            self._with_target(spec),
            constraints=self._usable(spec.constraints),
            bounds=self._usable(spec.bounds),
            uv_args=self._uv_args(spec),
            parents=() if is_subset else spec.held_to,
            subset_of=spec.subset_of if is_subset else None,
        )

    def _named_by_lock_alone(self, spec: LockSpec) -> Iterator[IndexSpec]:
        """A header leaves out the indexes that came from settings, but the lock may list them."""
        lock = self._files.lock(spec.output) if spec.origin.path == spec.output else None
        if not lock or not lock.options:
            return
        known = {index_address(index.url) for index in spec.indexes}
        known.update(index_address(it.value or "") for it in read_inputs(spec, self._files).options)
        for option in lock.options:
            url = option.written or ""
            if option.name in INDEX_KINDS and "://" in url and index_address(url) not in known:
                yield IndexSpec(url, kind=INDEX_KINDS[option.name])

    def _with_target(self, spec: LockSpec) -> LockSpec:
        """A native lock is for one stated target, never for all or for the machine at hand."""
        python = repository_python(spec.origin.path.parent, self._files, RUNNING_PYTHON)
        usual = replace(DEFAULT_TARGET, python=python)
        if spec.held_to:
            usual = self.carried[spec.held_to[0]].target
        target = replace(
            spec.target,
            python=spec.target.python or usual.python,
            platform=spec.target.platform or usual.platform,
        )
        if target != spec.target and not spec.held_to:
            message = f"{self._files.name(spec.output)} had no full target, and is now for {target}"
            self._lose(spec.origin, message, "correct its backend if that is wrong")
        return replace(spec, target=target)

    def _uv_args(self, spec: LockSpec) -> tuple[str, ...]:
        dropped = [word for word in spec.uv_args if word.partition("=")[0] in _UNFIT_OPTIONS]
        for word in dropped:
            self._lose(spec.origin, f"`{word.partition('=')[0]}` was left out")
        for index in spec.indexes:
            if (url := redact(index.url)) != index.url:
                hint = "give them to uv in netrc or in its variables"
                self._lose(spec.origin, f"the credentials of {url} were left out", hint)
        return tuple(word for word in spec.uv_args if word not in dropped)

    def _note_hooks(self, spec: LockSpec) -> None:
        for hook in spec.recipe.pre_hooks if spec.recipe else ():
            if isinstance(hook, ScriptHook):
                message = f"the pre-hook `{redact(shlex.join(hook.words))}` will no longer be run"
                self._lose(hook.origin, message, "run it yourself, or use `repins` and `overrides`")
        for rule in spec.strips:
            for path in sorted(set(rule.by) - {*spec.repins, *spec.overrides}):
                message = f"the packages of {self._files.name(path)} are no longer stripped"
                place = spec.mentions.get(path, spec.origin)
                self._lose(place, message, "add the file to `repins` or `overrides`")

    def _usable(self, paths: Sequence[Path]) -> tuple[Path, ...]:
        return tuple(path for path in paths if self._is_at_hand(path) and path not in self._outputs)

    def _is_at_hand(self, path: Path) -> bool:
        return path.is_relative_to(self._files.root) and self._files.exists(path)

    def _lose(self, place: Location, message: str, hint: str | None = None) -> None:
        self.losses.append(manual_edit(place, message, hint))


def manual_edit(place: Location, message: str, hint: str | None = None) -> Finding:
    return Finding("manual-edit", "warning", message, None, place.path, place.line, hint)
