"""What a release declares that it needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.parser import HeaderParser
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from engine_pins.findings import CouldNotLook

if TYPE_CHECKING:
    from engine_pins.index.archive import Archive

_EGG_REQUIREMENTS = r"(src/)?[^/]+\.egg-info/requires\.txt"


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a release declares that it needs."""

    requires: tuple[Requirement, ...] = ()
    requires_python: str | None = None
    extras: frozenset[str] = frozenset()
    """Normalised."""
    reliable: bool = True
    """False if there may be other requirements: an sdist decides them when it is built, or one
    of them can't be parsed."""


def parse_metadata(data: bytes, *, built: bool) -> Metadata:
    """`built` says that it is a wheel's, where nothing is left to be decided."""
    headers = HeaderParser().parsestr(data.decode("utf-8-sig", "replace"))

    def values(field: str) -> list[str]:
        return [" ".join(str(value).split()) for value in headers.get_all(field, [])]

    parsed = [_requirement(text) for text in values("Requires-Dist")]
    version = [int(part) for part in re.findall(r"\d{1,9}", "".join(values("Metadata-Version")))]
    static = version >= [2, 2] and "requires-dist" not in map(str.lower, values("Dynamic"))
    return Metadata(
        tuple(requirement for requirement in parsed if requirement),
        next(iter(values("Requires-Python")), None) or None,
        frozenset(map(canonicalize_name, values("Provides-Extra"))),
        bool(version) and (built or static) and all(parsed),
    )


def headers_of(data: bytes) -> bytes:
    """Without the description, which is most of the file."""
    return re.split(rb"\r?\n\r?\n", data, maxsplit=1)[0].rstrip() + b"\n"


def read_metadata(archive: "Archive") -> bytes:
    if archive.file.is_wheel:
        return headers_of(archive.read(_wheel_metadata_name(archive)))
    data = headers_of(archive.read("PKG-INFO")) if "PKG-INFO" in archive else b""
    listed = [name for name in archive.names if re.fullmatch(_EGG_REQUIREMENTS, name)]
    declared = parse_metadata(data, built=False)
    if listed and not declared.requires and not declared.reliable:
        # Older setuptools wrote the requirements only here.
        requirements = _egg_requirements(archive.read(listed[0]).decode("utf-8", "replace"))
        data += "".join(f"Requires-Dist: {line}\n" for line in requirements).encode()
    return data


def _wheel_metadata_name(archive: "Archive") -> str:
    package = canonicalize_name(archive.file.filename.partition("-")[0])
    names = [name for name in archive.names if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
    if not names:
        raise CouldNotLook(archive.file.filename, "this wheel has no METADATA")
    return max(names, key=lambda name: canonicalize_name(name.partition("-")[0]) == package)


def _egg_requirements(text: str) -> Iterator[str]:
    marker = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, condition = line.strip("[]").partition(":")
            clauses = (condition and f"({condition})", extra and f"extra == '{extra}'")
            marker = " and ".join(filter(None, clauses))
        else:
            yield f"{line} ; {marker}" if marker else line


def _requirement(text: str) -> Requirement | None:
    # Old releases wrote `>=1.0.*`, which uv reads as `>=1.0`.
    for spelling in (text, re.sub(r"([<>]=?\s*[\d.]+)\.\*", r"\1", text)):
        try:
            return Requirement(spelling)
        except (InvalidRequirement, RecursionError):
            continue
    return None
