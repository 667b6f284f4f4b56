"""What the index says of the pins that are new in a lock: whether pip can install each."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from engine_pins.findings import CouldNotLook, Unchecked
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.markers import applies
from engine_pins.formats.target import LATE_PATCH, Target
from engine_pins.index.client import Index
from engine_pins.index.releases import File, Release
from engine_pins.locks.refusals import PIP_AND_UV, Refusal, has_hashes, needed_but_left_out
from engine_pins.workspace.model import LockSpec

_WORKERS = 8


def _python_cap(release: Release, index: Index, target: Target) -> str | None:
    """The release's `Requires-Python`, if it shuts out the target. uv heeds only its floor."""
    if not target.python:
        return None
    file = release.best_file(target)
    declared = file.requires_python
    if declared is None and file.is_wheel:
        declared = index.metadata(release.name, str(release.version)).requires_python
    return declared if shuts_out(declared, target.python) else None


def shuts_out(requires_python: str | None, python: str) -> bool:
    """`3.12` stands for its later patch releases, which are what people run."""
    version = python if python.count(".") > 1 else f"{python}.{LATE_PATCH}"
    try:
        return version not in SpecifierSet(requires_python or "")
    except InvalidSpecifier:
        return False  # pip passes over one that it can't read.


def capped(pin: Entry, cap: str, target: Target) -> Refusal:
    cause = f"{pin} needs Python {cap}, and the lock is for {target.python}"
    cure = f"allow another release, as with `pins compile -P '{pin.name}!={pin.version}'`"
    return Refusal(cause, f"{cure}, or lock for another Python", pin.name, pin.line)


class NewPins:
    """The pins of `new` that `old` didn't hold for the same target, and those named in `also`."""

    def __init__(
        self, spec: LockSpec, old: Lock | None, new: Lock, index: Index, also: Collection[str]
    ) -> None:
        target = spec.target
        self._wants_hashes = has_hashes(new) or (spec.hashes and new.format == "requirements")
        self._lock, self._target, self._index = new, target, index
        self._is_retargeted = bool(old and old.header and old.header.target != target)
        known = set() if old is None or self._is_retargeted else set(map(_identity, old.entries))
        pins = []
        for pin in new.entries:
            is_new = pin.name in also or _identity(pin) not in known
            if is_new and pin.version and not pin.url and applies(pin.marker, target):
                pins.append(pin)

        self.caps: dict[Entry, str] = {}
        """For each pin that shuts out the target's Python, its `Requires-Python`."""
        self.missing_hashes: dict[Entry, str] = {}
        """For each pin with no hash of a file for the target, the hash of that file."""
        self.unchecked: list[Unchecked] = []
        if target.python or self._wants_hashes:
            with ThreadPoolExecutor(_WORKERS) as pool:
                list(pool.map(self._look_up, pins))
        self._pins = pins

    def refusals(self) -> Iterator[Refusal]:
        for pin in self._pins:
            if pin in self.caps:
                yield capped(pin, self.caps[pin], self._target)
            if pin in self.missing_hashes and "md5:" not in pin.options:
                cause = f"{pin} has no hash for the file that the target takes"
                cure = f"add `--hash={self.missing_hashes[pin]}` to its entry"
                yield Refusal(cause, cure, pin.name, pin.line, PIP_AND_UV if pin.hashes else "pip")

    def needs_left_out(self) -> Iterator[Refusal]:
        """By their metadata, the packages that these pins need and that the lock leaves out."""
        wanted = set(self._lock.left_out if has_hashes(self._lock) else ())
        for pin in self._pins if wanted else ():
            try:
                requires = self._index.metadata(pin.name, pin.version or "").requires
            except CouldNotLook as error:
                self._give_up(pin, error)
                continue
            for requirement in requires:
                name = canonicalize_name(requirement.name)
                if name in wanted and applies(requirement.marker, self._target):
                    wanted.remove(name)
                    yield needed_but_left_out(name, pin.name)

    def _look_up(self, pin: Entry) -> None:
        try:
            release = self._index.known_release(pin.name, pin.version or "")
            if cap := _python_cap(release, self._index, self._target):
                self.caps[pin] = cap
            if self._wants_hashes and (file := self._unhashed_file(pin, release)):
                digest = f"sha256:{self._index.sha256(file)}"
                if digest not in pin.hashes:
                    self.missing_hashes[pin] = digest
        except CouldNotLook as error:
            self._give_up(pin, error)

    def _unhashed_file(self, pin: Entry, release: Release) -> File | None:
        """The target's file, if the lock may lack its hash. A wrong hash is not this fault."""
        file = release.best_file(self._target)
        if file.sha256:
            return None if pin.hashes else file
        listed = {f"sha256:{other.sha256}" for other in release.files}
        hashed_by_uv = [it for it in pin.hashes if it not in listed and not it.startswith("md5:")]
        # uv hashes the target's file, but keeps the hash that it took for an earlier target.
        return None if hashed_by_uv and not self._is_retargeted else file

    def _give_up(self, pin: Entry, error: CouldNotLook) -> None:
        """uv has read the index, so the lock stands."""
        self.unchecked.append(Unchecked(f"whether pip can install {pin}", error.unchecked.why))


def _identity(pin: Entry) -> tuple[str, str, tuple[str, ...]]:
    return pin.name, pin.specifier, pin.hashes
