"""A lock is evidence: a release that it holds and that the indexes lack shows a wrong index."""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from engine_pins.findings import CouldNotLook, InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import overlap
from engine_pins.resolve.failures import NoSolution
from engine_pins.resolve.hashes import contradict
from engine_pins.resolve.index_history import IndexHistory
from engine_pins.resolve.personal_indexes import refuse_mirrors, registry_moves
from engine_pins.resolve.problem import any_goes_back
from engine_pins.resolve.resolver import Resolver
from engine_pins.resolve.witness import Witness, successors_of
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, held_entries, read_inputs
from engine_pins.workspace.model import LockSpec

_AT_ONCE = 12
_MAX_NAMED = 5


class Evidence:
    """The locks as they were `before` a run, against which its results are held.

    `named` are the packages that the user asked to move. With `new_hashes`, a release may come
    with other hashes than the locked ones. `to_newest` are the named ones with no version.
    """

    def __init__(
        self,
        resolver: Resolver,
        before: Files,
        named: Collection[str] = (),
        new_hashes: bool = False,
        to_newest: Collection[str] = (),
    ) -> None:
        self._resolver, self._before = resolver, before
        self._named, self._new_hashes = named, new_hashes
        self._may_go_back = set(named).difference(to_newest)

    def verify(self, spec: LockSpec, files: Files) -> None:
        """Raises CouldNotLook if the lock in `files` left a release because the indexes lack it.

        Raises InputError if it left an index for one of this user's own.
        """
        old, new = self._before.lock(spec.output), files.lock(spec.output)
        if old and new and old is not new:
            left = [pin for pin in old.entries if _has_left(pin, new)]
            gone_back = [pin for pin in left if any_goes_back([pin], successors_of(pin, new))]
            unasked = [pin for pin in gone_back if pin.name not in self._may_go_back]
            lost = _lost_with(_still_allowed(unasked, spec, files), old, new)
            self._verify([*left, *lost], old, new, spec, files)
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
        witness = Witness(old, new, spec, files, self._resolver, self._new_hashes)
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


def _has_left(pin: Entry, new: Lock) -> bool:
    """Whether the package is still needed, but at another version or with other files."""
    for entry in new.by_name.get(pin.name, ()):
        if entry.version == pin.version and not contradict(pin.hashes, entry.hashes):
            return False
    return bool(successors_of(pin, new))


def _lost_with(gone_back: list[Entry], old: Lock, new: Lock) -> list[Entry]:
    """What these releases needed and the new lock lacks.

    Where uv can't find a package, it takes an older release of whatever needs it.
    """
    if not gone_back:
        return []
    dropped = [pin for pin in old.entries if pin.name not in new.by_name]
    # A lock without annotations doesn't say who needed what.
    needing = {pin.name for pin in gone_back} | {pin.name for pin in dropped if not pin.via}
    while more := {pin.name for pin in dropped if needing.intersection(pin.via)} - needing:
        needing |= more
    return [pin for pin in dropped if pin.name in needing]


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
