"""A lock is evidence: a release that it holds and that the indexes lack shows a wrong index."""

import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from engine_pins.findings import CouldNotLook, InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import overlap
from engine_pins.index.client import File, Release
from engine_pins.index.urls import shown
from engine_pins.index.view import PackageIndex
from engine_pins.resolve.failures import NoSolution
from engine_pins.resolve.hashes import contradict
from engine_pins.resolve.index_history import IndexHistory
from engine_pins.resolve.obstacles import place_of
from engine_pins.resolve.personal_indexes import refuse_mirrors, registry_moves
from engine_pins.resolve.problem import Problem, exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries, read_inputs
from engine_pins.workspace.model import LockSpec

_AT_ONCE = 12
_MAX_NAMED = 5

_Offers = Mapping[PackageIndex, Sequence[File]]


class Evidence:
    """The locks as they were `before` a run, against which its results are held.

    `named` are the packages that the user asked to move. With `new_hashes`, a release may come
    with other hashes than the locked ones.
    """

    def __init__(
        self,
        resolver: Resolver,
        before: Files,
        named: Collection[str] = (),
        new_hashes: bool = False,
    ) -> None:
        self._resolver, self._before = resolver, before
        self._named, self._new_hashes = named, new_hashes

    def verify(self, spec: LockSpec, files: Files) -> None:
        """Raises CouldNotLook if the lock in `files` left a release because the indexes lack it.

        Raises InputError if it left an index for one of this user's own.
        """
        old, new = self._before.lock(spec.output), files.lock(spec.output)
        if old and new and old is not new:
            self._verify([pin for pin in old.entries if _has_left(pin, new)], old, new, spec, files)
            if moves := registry_moves(old, new):
                client = self._resolver.index.for_lock(spec, files)
                history = IndexHistory(old, spec, files, client.view)
                refuse_mirrors(moves, self._named, history, client, files)

    def verify_failure(self, spec: LockSpec, files: Files, failure: NoSolution) -> None:
        """Raises CouldNotLook if what looks like a conflict is a locked release that is missing."""
        self.verify_packages(spec, files, set(re.findall(r"[\w-]+", failure.explanation)))

    def verify_packages(self, spec: LockSpec, files: Files, names: Collection[str]) -> None:
        """Raises CouldNotLook if the locked release of one of these packages is missing."""
        if old := self._before.lock(spec.output):
            self._verify([pin for pin in old.entries if pin.name in names], old, None, spec, files)

    def _verify(
        self, suspects: list[Entry], old: Lock, new: Lock | None, spec: LockSpec, files: Files
    ) -> None:
        pins = [pin for pin in suspects if pin.version and not pin.url]
        pins = _still_allowed([pin for pin in pins if pin.name not in self._named], spec, files)
        if not pins:
            return
        witness = _Witness(old, new, spec, files, self._resolver, self._new_hashes)
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            faults = dict(zip(pins, pool.map(witness.fault, pins), strict=True))
        missing = [pin for pin in pins if faults[pin]]
        if missing:
            first, *others = missing
            why = str(faults[first])
            if others:
                why += f". Nor are these served: {', '.join(map(str, others[:_MAX_NAMED]))}"
            if len(others) > _MAX_NAMED:
                why += f" and {len(others) - _MAX_NAMED} more"
            raise CouldNotLook(f"{first} ({files.name(first.path)}:{first.line})", why)


class _Witness:
    """Asks the indexes about the pins of one lock."""

    def __init__(
        self,
        old: Lock,
        new: Lock | None,
        spec: LockSpec,
        files: Files,
        resolver: Resolver,
        new_hashes: bool,
    ) -> None:
        self._new, self._spec, self._files, self._resolver = new, spec, files, resolver
        self._index = resolver.index.for_lock(spec, files)
        self._history = IndexHistory(old, spec, files, self._index.view)
        self._new_hashes = new_hashes
        self._is_new_target = old.header is not None and old.header.target != spec.target

    def fault(self, pin: Entry) -> str | None:
        """Why the indexes don't serve the pin, with the cure. None if they do, or needn't."""
        if self._index.view.torch_backend and self._is_of_torch_backend(pin):
            return self._torch_backend_fault(pin)
        try:
            offers = self._index.offers(pin.name, pin.version or "")
        except CouldNotLook:
            # uv has logins and a cache that our own client lacks.
            return None if self._uv_finds(pin) else self._absence(pin)
        fault = self._other_hash(pin, offers) if any(offers.values()) else self._absence(pin)
        if fault:
            return None if self._history.changed_for(pin, list(offers)) else fault
        return self._unusable(pin, offers)

    def _uv_finds(self, pin: Entry) -> bool:
        spec = replace(self._spec, uv_args=(*self._spec.uv_args, "--no-deps"))
        problem = Problem(spec, (exact_pin(pin.name, pin.version or ""),), files=self._files)
        with suppress(NoSolution):
            found = self._resolver.solve(problem, hashes=bool(pin.hashes)).entries
            return self._new_hashes or not any(contradict(pin.hashes, it.hashes) for it in found)
        return False

    def _absence(self, pin: Entry) -> str:
        asked = self._names(self._index.view.indexes_for(pin.name)) or "none"
        origin = f" from {shown(pin.registry)}" if pin.registry else ""
        why = f"it is locked{origin}, and no index in use serves it (asked: {asked})"
        if successor := self._successor(pin):
            why += f", so {successor} would take its place"
        return f"{why}; name the index that has it, or let it go with `pins compile -P {pin.name}`"

    def _other_hash(self, pin: Entry, offers: _Offers) -> str | None:
        if self._new_hashes:
            return None
        served = [file for files in offers.values() for file in files]
        listed = [f"sha256:{file.sha256}" for file in served if file.sha256]
        if len(listed) < len(served):
            # uv has hashed the file for the target, and a new target has another.
            successor = self._successor(pin)
            if self._is_new_target or not successor or successor.version != pin.version:
                return None
            listed += successor.hashes
        if not contradict(pin.hashes, listed):
            return None
        return (
            f"its files on {self._names(offers)} have other hashes than the locked ones; "
            "if that is the right index and you trust it, run `pins compile --refresh-hashes`"
        )

    def _unusable(self, pin: Entry, offers: _Offers) -> str | None:
        """uv passes over a release that it can't date or can't read, and says nothing."""
        served = [(index, file) for index, files in offers.items() for file in files]
        visible = [it for index, it in served if self._index.is_before_cutoff(pin.name, it, index)]
        if not visible and not any(file.upload_time for _, file in served):
            return (
                f"{self._names(offers)} gives no upload times, so the cut-off hides it; "
                f"exempt it with uv's `exclude-newer-package`"
            )
        successor = self._successor(pin)
        has_stayed = successor is not None and successor.version == pin.version
        if visible and not has_stayed and not self._index.access.offline:
            release = Release(pin.name, Version(pin.version or ""), tuple(visible))
            try:
                self._index.verify_served(release.best_file(self._spec.target))
            except CouldNotLook as error:
                return f"it is locked, and can't be downloaded: {error}"
        return None

    def _is_of_torch_backend(self, pin: Entry) -> bool:
        return any(_build(entry) for entry in (pin, self._successor(pin) or pin))

    def _torch_backend_fault(self, pin: Entry) -> str | None:
        """Only uv knows the index of a backend, so the label of the build must tell."""
        view, successor = self._index.view, self._successor(pin)
        origin = view.torch_backend_origin
        if not successor or _build(successor) == _build(pin) or (origin and origin.committed):
            return None
        return (
            f"the torch backend `{view.torch_backend}` of {origin and origin.place} would put "
            f"{successor} in its place; set the backend that the lock was made with, "
            f"or let it go with `pins compile -P {pin.name}`"
        )

    def _successor(self, pin: Entry) -> Entry | None:
        successors = _successors(pin, self._new) if self._new else []
        same = [entry for entry in successors if entry.version == pin.version]
        return next(iter(same or successors), None)

    def _names(self, indexes: Collection[PackageIndex]) -> str:
        return ", ".join(f"{index} of {place_of(index, self._files)}" for index in indexes)


def _successors(pin: Entry, new: Lock) -> list[Entry]:
    """The entries that come from an index in the pin's place."""
    entries = new.by_name.get(pin.name, ())
    return [it for it in entries if not it.url and overlap(it.marker, pin.marker)]


def _has_left(pin: Entry, new: Lock) -> bool:
    """Whether the package is still needed, but at another version or with other files."""
    for entry in new.by_name.get(pin.name, ()):
        if entry.version == pin.version and not contradict(pin.hashes, entry.hashes):
            return False
    return bool(_successors(pin, new))


def _still_allowed(pins: list[Entry], spec: LockSpec, files: Files) -> list[Entry]:
    """Allowed by the inputs as they are staged or as the user left them: a bump edits some."""
    if not pins:
        return []
    staged = read_inputs(spec, files)
    states = [staged]
    with suppress(InputError):
        states.append(read_inputs(spec, Files(files.root)))
    held = held_entries(spec, staged, files)
    return [pin for pin in pins if any(_allows(inputs, held, pin, spec) for inputs in states)]


def _allows(inputs: Inputs, held: Sequence[Entry], pin: Entry, spec: LockSpec) -> bool:
    is_overridden = any(entry.name == pin.name for entry in inputs.overrides)
    asked = () if is_overridden else inputs.requirements
    limits = []
    for limit in (*asked, *inputs.limits, *inputs.overrides, *held):
        if limit.name == pin.name and overlap(limit.marker, pin.marker, spec.target):
            limits.append(limit)
    verdicts = [limit.allows(pin.version or "") for limit in limits]
    # Extras that exclude each other each have a pin of their own.
    if spec.whole_project and len({limit.version for limit in limits if limit.version}) > 1:
        return any(verdicts)
    return all(verdicts)


def _build(entry: Entry) -> str:
    return (entry.version or "").partition("+")[2]
