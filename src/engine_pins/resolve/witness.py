"""Asking the indexes whether they still serve a locked release."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from engine_pins.findings import CouldNotLook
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
from engine_pins.resolve.problem import Problem, exact_pin
from engine_pins.resolve.resolver import Resolver
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

_Offers = Mapping[PackageIndex, Sequence[File]]


class Witness:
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
        successors = successors_of(pin, self._new) if self._new else []
        same = [entry for entry in successors if entry.version == pin.version]
        return next(iter(same or successors), None)

    def _names(self, indexes: Collection[PackageIndex]) -> str:
        return ", ".join(f"{index} of {place_of(index, self._files)}" for index in indexes)


def successors_of(pin: Entry, new: Lock) -> list[Entry]:
    """The entries that come from an index in the pin's place."""
    entries = new.by_name.get(pin.name, ())
    return [it for it in entries if not it.url and overlap(it.marker, pin.marker)]


def _build(entry: Entry) -> str:
    return (entry.version or "").partition("+")[2]
