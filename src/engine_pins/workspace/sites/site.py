"""One place that names a version."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from engine_pins.findings import Finding

Span = tuple[int, int]

Kind = Literal[
    "requirement",  # `name>=1,<2`. The span is the specifier.
    "version",  # A variable or an image's tag. The span is the version.
    "url",  # A wheel, an index or a git tag. The span is the URL, or the tag.
    "supported",  # The upper end of a range that code tests when it runs. The span is the version.
    "foreign",  # Someone else's build, or a commit. Its version can't be compared.
    "derived",  # Built from a variable, with other parts that may have to change.
    "mention",  # May be about the package. It matters only if it spells the old version.
]


class Url(NamedTuple):
    """Where a `url` site takes the package from."""

    form: Literal["file", "index", "git"]
    address: str
    """As written, so it may hold a password. For git, the repository's."""
    names_package: bool = True
    """False for an index that is suspected only because it holds the old version."""


class Site(NamedTuple):
    """A span of one file that carries a package's version."""

    path: Path
    line: int
    kind: Kind
    shown: str
    """How messages quote it."""
    start: int
    end: int
    value: str = ""
    """A specifier without spaces, a version, or the text that may spell one."""
    why_manual: str | None = None
    """Why a person must make this edit."""
    url: Url | None = None
    is_generated: bool = False
    """A tool wrote its file, as it does a lock."""

    @property
    def version(self) -> str | None:
        """The one version that it names, without a local label."""
        if self.kind in ("version", "url"):
            return self.value
        if self.kind == "requirement":
            pin = re.fullmatch(r"===?v?([\w.!]+)(?:\+[\w.]+)?", self.value)
            return pin[1] if pin else None
        return None

    @property
    def is_range(self) -> bool:
        return self.kind == "requirement" and not self.version

    def finding(self, code: str, package: str, message: str, hint: str | None = None) -> Finding:
        return Finding(code, "warning", message, package, self.path, self.line, hint)
