"""The lines of a requirements file, as values."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engine_pins.findings import Finding, Severity

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

PACKAGE_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
INCLUDE_OPTIONS = ("--requirement", "--constraint")
INDEX_OPTIONS = ("--index-url", "--extra-index-url", "--find-links", "--no-index", "--trusted-host")


class Entry(NamedTuple):
    """One requirement, constraint, override or locked package."""

    path: Path
    line: int
    name: str
    """Normalised. Empty for a URL or a path that doesn't name its package."""
    extras: tuple[str, ...] = ()
    specifier: str = ""
    """Without spaces: `>=1,<2`."""
    marker: str | None = None
    url: str | None = None
    """A URL or a path, as written: `${VAR}` is not expanded, since it often holds a secret."""
    editable: bool = False
    options: str = ""
    """The text of `--hash` and the other options of this one line."""
    reason: str | None = None
    auto: bool = False
    """Marked `# pins: auto`."""
    until: str | None = None
    """The requirement in a `# until vllm>=0.31` comment."""
    via: tuple[str, ...] = ()
    """From annotations: package names, and files as `-r x.in`, `-c x.txt` or `--override x.txt`."""
    start: int = 0
    end: int = 0
    """The span of the logical line with its newline; empty if it isn't in a requirements file."""
    block_end: int = 0
    """Where its annotations end."""
    registry: str | None = None
    """The index that a uv.lock or a pylock file records for it."""
    is_dropped: bool = False
    """A uv.lock lists it, but an override such as `sys_platform == 'never'` keeps it out."""

    def __str__(self) -> str:
        """As messages show it: `torch==2.6.0`."""
        return self._replace(marker=None).requirement()

    def requirement(self) -> str:
        """A line that uv and pip read, without options or comments."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        if not self.url:
            text = f"{self.name}{extras}{self.specifier}"
        elif self.editable or not self.name or "://" not in self.url:
            text = f"{'-e ' if self.editable else ''}{self.url}{extras}"
        else:
            text = f"{self.name}{extras} @ {self.url}"
        return f"{text} ; {self.marker}" if self.marker else text

    @property
    def version(self) -> str | None:
        """The version of an exact pin."""
        specifier = self.specifier
        if specifier.startswith("==") and "," not in specifier and not specifier.endswith("*"):
            return specifier.lstrip("=")
        return None

    @property
    def hashes(self) -> tuple[str, ...]:
        """As `sha256:hex`."""
        return tuple(re.findall(r"--hash[=\s]+[\"']?([^\s\"']+)", self.options))

    def allows(self, version: "Version | str") -> bool:
        if self.specifier in ("", f"=={version}"):
            return True
        return specifier_set(self.specifier).contains(version, prereleases=True)

    def finding(
        self, code: str, severity: Severity, message: str, hint: str | None = None
    ) -> Finding:
        """A finding at this entry, which shows its reason."""
        package = self.name or None
        return Finding(code, severity, message, package, self.path, self.line, hint, self.reason)


class Option(NamedTuple):
    """An option on a line of its own. Several on one line share its span."""

    path: Path
    line: int
    name: str
    """The long form: `--requirement` for `-r`."""
    value: str | None
    written: str | None
    """The value before `${VAR}` was expanded."""
    start: int
    end: int

    def __str__(self) -> str:
        return self.name if self.written is None else f"{self.name} {self.written}"


def by_name(entries: Iterable[Entry]) -> dict[str, tuple[Entry, ...]]:
    """Several entries share a name where their markers differ."""
    grouped: dict[str, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.name, []).append(entry)
    return {name: tuple(group) for name, group in grouped.items()}


def public(version: str) -> str:
    """Without a build label such as `+cpu`, so that it suits every backend."""
    return version.partition("+")[0]


@cache
def specifier_set(text: str) -> "SpecifierSet":
    from packaging.specifiers import SpecifierSet

    return SpecifierSet(text)


@lru_cache(maxsize=8192)
def normalise(name: str) -> str:
    """PEP 503's form of a name; packaging's own function costs the import of its tags module."""
    name = name.lower().replace("_", "-").replace(".", "-")
    return re.sub("-+", "-", name) if "--" in name else name
