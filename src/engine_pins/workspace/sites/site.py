"""One place that names a version, and the file that readers look for it in."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from engine_pins.findings import Finding, InputError, redact
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import Text

VERSION = r"\d{1,9}(?:\.\d{1,9})+(?:(?:a|b|rc)\d{1,9})?(?:\.post\d{1,9})?(?:\.dev\d{1,9})?"

Kind = Literal[
    "requirement",  # `name>=1,<2`: the span is the specifier
    "version",  # a variable, a tag or a URL: the span is the version's characters
    "foreign",  # someone else's build, or a commit, whose version can't be compared
    "derived",  # built from a version variable, with other parts that may have to change
    "hint",  # may be about the package: matters only if it spells the old version
]

MAX_LINE = 20_000
# Slurm reads `#SBATCH` lines, so they are not comments.
_COMMENTED = re.compile(r"""(?!#SBATCH)((?:[^#"']++|"[^"]*"|'[^']*'|["']|(?<=\S)#)*+)#""")
_MAX_SHOWN = 160
_MAX_COMMENT = 1000
"""The characters of comments that may lie between two lines of one statement."""


class Site(NamedTuple):
    path: Path
    line: int
    kind: Kind
    shown: str
    start: int
    end: int
    value: str = ""
    """A requirement's specifier without spaces, a version, or the text that may spell one."""
    doubt: str | None = None
    """Why a person must make this edit."""

    @property
    def version(self) -> str | None:
        """The one version that it names, without a local label."""
        if self.kind == "requirement":
            pin = re.fullmatch(r"===?v?([\w.!]+)(?:\+[\w.]+)?", self.value)
            return pin[1] if pin else None
        return self.value if self.kind == "version" else None

    def finding(self, code: str, package: str, message: str, hint: str | None = None) -> Finding:
        return Finding(code, "warning", message, package, self.path, self.line, hint)


@dataclass(frozen=True)
class Source:
    path: Path
    text: Text
    package: str
    code: str
    """The content with its comments blanked and each line ended by LF, at the same offsets."""
    wants_hints: bool
    """Only a bump has an old version for a hint to spell."""

    @cached_property
    def name(self) -> str:
        """A pattern for every spelling of the package's name."""
        return f"(?i:{self.folded_name})"

    @cached_property
    def folded(self) -> str:
        """The code in lower case, at the same offsets. A search that ignores case is far slower."""
        return self.code.encode("ascii", "replace").decode().lower()

    @cached_property
    def folded_name(self) -> str:
        return "[-_.]+".join(map(re.escape, self.package.split("-")))

    def mentions(self, text: str) -> bool:
        return re.search(self.name, text) is not None

    def search(self, pattern: str, on_lines_with: str = "") -> Iterator[re.Match[str]]:
        """Matches on the few lines that hold the package's name, or match `on_lines_with`."""
        lines = self._lines_with(on_lines_with, self.code) if on_lines_with else self._named_lines
        for line in lines:
            yield from re.compile(pattern).finditer(self.code, *line)

    @cached_property
    def _named_lines(self) -> list[tuple[int, int]]:
        """Each site has a digit or a variable on its line, and one that can drift has more."""
        sign = r"[\d$]" if self.wants_hints else r"\d\.\d|[=<>] *v?\d|(?::|==)v?\$"
        can_hold_site = re.compile(sign).search
        lines = self._lines_with(self.folded_name, self.folded)
        return [line for line in lines if can_hold_site(self.code, *line)]

    def _lines_with(self, pattern: str, code: str) -> list[tuple[int, int]]:
        marks = re.finditer(f"(?:{pattern}).*", code)
        lines = [(self.code.rfind("\n", 0, mark.start()) + 1, mark.end()) for mark in marks]
        for start, end in lines:
            if end - start > MAX_LINE:
                message = f"this line is over the limit of {MAX_LINE:,} characters"
                raise InputError.at(self.path, self.text.line_at(start), message)
        return lines

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.end() for end in re.finditer("\n", self.code)]

    def around_name(self, identifier: str) -> tuple[list[str], list[str]] | None:
        """The words before and after the package's name in `DEFAULT_VLLM_TAG` or `vllmTag`."""
        found = re.search(rf"(?<![A-Z]){self.name}(?![a-z])", identifier)
        if not found or re.fullmatch("[a-z]{2}", identifier[: found.start() + 1][-2:]):
            return None
        return words(identifier[: found.start()]), words(identifier[found.end() :])

    def statement(self, offset: int) -> tuple[int, int]:
        """The span of the line at `offset`, with the lines that backslashes join to it."""
        code = self.code
        start = code.rfind("\n", 0, offset) + 1
        while code[max(start - _MAX_COMMENT, 0) : start].rstrip().endswith("\\"):
            start = code.rfind("\n", 0, start - 1) + 1
        rest = re.compile(r"(?:.*\\\s*\n)*.*").match(code, offset)
        return start, rest.end() if rest else offset

    def is_message(self, offset: int) -> bool:
        """In an `echo` of one string that goes to no file, pipe or command."""
        echo = r"""\s*@?echo +(?:"(?:[^"$`]|\$(?!\())*+"|'[^']*')(?: *>&2)?\s*"""
        return re.compile(echo).fullmatch(self.code, *self.statement(offset)) is not None

    def site(
        self,
        kind: Kind,
        shown: str,
        span: tuple[int, int],
        value: str = "",
        doubt: str | None = None,
    ) -> Site:
        shown = redact(" ".join(shown.split()))
        # A signed URL carries its secret in the query.
        shown = re.sub(r"(://[^\s?]+)\?\S+", r"\1", shown)
        shown = shown if len(shown) <= _MAX_SHOWN else f"{shown[:_MAX_SHOWN]}..."
        return Site(
            self.path, bisect(self._line_ends, span[0]) + 1, kind, shown, *span, value, doubt
        )


def words(identifier: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*|\d+", identifier)]


def read_source(path: Path, text: Text, package: str, *, wants_hints: bool) -> Source:
    code = text.content.replace("\r\n", " \n").replace("\r", "\n")
    if path.suffix == ".py":
        code = re.sub(r"""(?ms)^[ \t]*r?("{3}|'{3}).*?\1""", lambda doc: blank(doc[0]), code)
    lines = code.split("\n")
    for number, line in enumerate(lines):
        if "#" in line and (found := _COMMENTED.match(line)):
            lines[number] = found[1].ljust(len(line))
    code = "\n".join(lines)
    return Source(path, text, normalise(package), code, wants_hints)


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
