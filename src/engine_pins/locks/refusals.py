"""`not-installable`, as far as a lock's own text shows it. No index is asked."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, Location, Severity
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.requirement_line import is_archive

PIP_AND_UV = "pip and uv"


class Refusal(NamedTuple):
    """Why an installer would refuse a lock, and what to do about it."""

    cause: str
    cure: str
    package: str | None = None
    line: int | None = None
    """In the lock."""
    installers: str = "pip"

    def finding(self, lock: str, severity: Severity, place: Location) -> Finding:
        message = f"{self.installers} would refuse {lock}: {self.cause}"
        return Finding(
            "not-installable", severity, message, self.package, place.path, place.line, self.cure
        )


def bad_name(path: Path) -> Refusal | None:
    """uv takes every *.toml for a pylock file, and PEP 751 allows those few names."""
    if path.suffix != ".toml" or re.fullmatch(r"pylock\.(?:[^.]+\.)?toml", path.name):
        return None
    middle = path.stem.removeprefix("pylock.").replace(".", "-")
    cause = "a TOML lock is named pylock.toml or pylock.NAME.toml, with no dot in NAME"
    return Refusal(cause, f"name it pylock.{middle}.toml", installers=PIP_AND_UV)


def damaged_urls(lock: Lock) -> Iterator[Refusal]:
    """`pins` writes no secret, and a URL without its key leads nowhere."""
    cure = "write the key as `${NAME}` in the input, and set that variable to compile and install"
    urls = [(entry.url, entry.name or None, entry.line) for entry in lock.entries]
    urls += [(option.written, None, option.line) for option in lock.options]
    for url, package, line in urls:
        if url and "=***" in url:
            cause = f"the key of {url} can't be written to a lock"
            yield Refusal(cause, cure, package, line, PIP_AND_UV)


def hash_mode_refusals(lock: Lock, entries: Sequence[Entry]) -> Iterator[Refusal]:
    """With one hash in a file, pip wants a strong one for every entry. uv is not so strict."""
    if not has_hashes(lock):
        return
    for entry in entries:
        if what := _unhashable(entry):
            cause = f"it has hashes, and {entry} is {what}, which can have none"
            cure = (
                "compile without hashes (`hashes = false`) or to a pylock.toml; "
                "if only uv installs the lock, ignore this finding"
            )
            yield Refusal(cause, cure, entry.name or None, entry.line)
        elif "--hash=md5:" in entry.options:
            cause = f"{entry} has an md5 hash, which its index lists in place of a sha256"
            yield Refusal(cause, "have the index list sha256 hashes", entry.name, entry.line)


def surely_needed(lock: Lock, requirements: Sequence[Entry]) -> Sequence[str]:
    """The packages that a hashed lock leaves out, if a package in it must have asked for them."""
    asked_directly = {entry.name for entry in requirements}
    if has_hashes(lock) and asked_directly.isdisjoint(lock.left_out):
        return lock.left_out
    return ()


def needed_but_left_out(name: str, asker: str = "another package") -> Refusal:
    cause = f"it has hashes, and leaves out {name}, which {asker} needs"
    cure = (
        f"install with `--no-deps`, or where {name} is installed already; or else lock {name} too"
    )
    return Refusal(cause, cure, name)


def has_hashes(lock: Lock) -> bool:
    """Whether pip would check hashes, and so resolve to nothing outside the lock."""
    return lock.format == "requirements" and any("--hash" in pin.options for pin in lock.entries)


def is_folder(entry: Entry) -> bool:
    """Whether it names a project on this machine, and not an archive of one."""
    url = entry.url or ""
    is_local = bool(url) and ("://" not in url or url.startswith("file:"))
    return is_local and not is_archive(url.partition("#")[0])


def _unhashable(entry: Entry) -> str | None:
    if (entry.url or "").startswith(("git+", "hg+", "svn+", "bzr+")):
        return "a repository"
    return "a folder" if is_folder(entry) else None
