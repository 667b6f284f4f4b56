"""A lock is evidence: a release that it holds and that the indexes lack shows a wrong index."""

from collections.abc import Collection

from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import Entry
from engine_pins.index.client import UnknownPackage
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.uv import NoSolution
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec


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
        """Raises CouldNotLook if the lock in `files` left a release because the indexes lack it."""
        old, new = self._before.lock(spec.output), files.lock(spec.output)
        if old is None or new is None:
            return
        for pin in old.entries:
            versions = [entry.version for entry in new.by_name.get(pin.name, ())]
            if versions and pin.version not in versions:
                self._verify_pin(pin, spec, files)

    def verify_failure(self, spec: LockSpec, files: Files, failure: NoSolution) -> None:
        """Raises CouldNotLook if what looks like a conflict is a locked release that is missing."""
        old = self._before.lock(spec.output)
        for pin in old.entries if old else ():
            if pin.name in failure.explanation:
                self._verify_pin(pin, spec, files)

    def _verify_pin(self, pin: Entry, spec: LockSpec, files: Files) -> None:
        if not pin.version or pin.url or pin.name in self._named:
            return
        inputs = read_inputs(spec, files)
        for limit in (*inputs.requirements, *inputs.limits, *inputs.overrides):
            if limit.name == pin.name and not limit.allows(pin.version):
                return
        try:
            release = self._resolver.index.for_lock(spec, files).release(pin.name, pin.version)
        except UnknownPackage:
            release = None
        if release is None:
            raise CouldNotLook(str(pin), "it is locked, and no index in use serves it")
