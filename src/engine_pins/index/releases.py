"""What an index says of a release and its files."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from engine_pins.formats.target import Target
from engine_pins.index.tags import rank


@dataclass(frozen=True, slots=True)
class File:
    """One wheel or sdist, as an index lists it."""

    filename: str
    url: str = field(repr=False)
    """Without a user name or password."""
    sha256: str | None = None
    size: int | None = None
    upload_time: datetime | None = None
    requires_python: str | None = None
    yanked: bool = False
    yanked_reason: str | None = None
    metadata_sha256: str | None = None
    """Of the metadata file beside it: None if there is none, empty if it has no hash."""

    @property
    def is_wheel(self) -> bool:
        return self.filename.endswith(".whl")


@dataclass(frozen=True, slots=True)
class Release:
    """One version of a package, with its files."""

    name: str
    version: Version
    files: tuple[File, ...]

    @property
    def yanked(self) -> bool:
        return all(file.yanked for file in self.files)

    @property
    def yanked_reason(self) -> str | None:
        return next((file.yanked_reason for file in self.files if file.yanked_reason), None)

    @property
    def sdist(self) -> File | None:
        sdists = (file for file in self.files if not file.is_wheel)
        return min(sdists, key=lambda file: file.yanked, default=None)

    def wheels_for(self, target: Target) -> tuple[File, ...]:
        """Those that install there, best first."""
        ranked = []
        for file in self.files:
            place = rank(file.filename, target) if file.is_wheel else None
            if place and admits_python(file.requires_python, target.python):
                ranked.append(((file.yanked, place, -_build_number(file)), file))
        return tuple(file for _, file in sorted(ranked, key=lambda pair: pair[0]))

    def best_file(self, target: Target) -> File:
        """The one to read: the best wheel for the target, else any wheel, else the sdist."""
        for wanted in (target, Target(platform=target.platform), Target(target.python), Target()):
            if wheels := self.wheels_for(wanted):
                return wheels[0]
        return self.sdist or self.files[0]


@lru_cache(maxsize=1024)
def admits_python(requires_python: str | None, python: str | None) -> bool:
    """As uv judges it: only a floor counts. `3.12` stands for any of its patch releases."""
    if not requires_python or not python:
        return True
    try:
        newest = Version(python if python.count(".") > 1 else f"{python}.999")
        return all(
            newest >= Version(clause.version.removesuffix(".*"))
            for clause in SpecifierSet(requires_python)
            if clause.operator in (">=", ">", "~=", "==")
        )
    except (InvalidSpecifier, InvalidVersion):
        return True


def _build_number(wheel: File) -> int:
    parts = wheel.filename.split("-")
    return int(parts[2]) if len(parts) == 6 and parts[2].isdecimal() else 0
