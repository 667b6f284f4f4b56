"""A file in which readers look for the sites of one package."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine_pins.findings import InputError, redact
from engine_pins.formats.text import Text
from engine_pins.workspace.sites.names import is_other_product, name_pattern, words
from engine_pins.workspace.sites.site import Kind, Site, Span

MAX_LINE = 20_000
_MAX_SHOWN = 160
_MAX_COMMENT = 1000
"""The characters of comments that may lie between two lines of one statement."""

_CODE_BEFORE_COMMENT = r"""(?x)
    (?!\#SBATCH)  # Slurm reads these lines.
    ( (?: [^\#"']++ | "[^"]*" | '[^']*' | ["'] | (?<=\S)\# )*+ )
    \#
"""
_DOCSTRING = r"""(?ms)^[ \t]*r?("{3}|'{3}).*?\1"""
_PLAIN_ECHO = r"""\s*@?echo +(?:"(?:[^"$`]|\$(?!\())*+"|'[^']*')(?: *>&2)?\s*"""
_SIGN_OF_VERSION = r"\d\.\d|[=<>] *v?\d|(?::|==)v?\$"
_SIGN_OF_ANY_SITE = r"[\d$]"


@dataclass(frozen=True)
class SiteFile:
    """The text to search, and the package to search for. All offsets are those of `text`."""

    path: Path
    text: Text
    package: str
    code: str
    """The content with its comments blanked and each line ended by LF."""
    old: Collection[str] = ()
    """The versions that a bump leaves. Without them, sites that name no version are skipped."""

    @cached_property
    def name(self) -> str:
        """A pattern for every spelling of the package's name."""
        return f"(?i:{name_pattern(self.package)})"

    @cached_property
    def lower_code(self) -> str:
        """To search this is far quicker than to ignore case."""
        return self.code.encode("ascii", "replace").decode().lower()

    def for_package(self, package: str) -> "SiteFile":
        return SiteFile(self.path, self.text, package, self.code)

    def at(self, span: Span) -> str:
        return self.code[span[0] : span[1]]

    def is_named_in(self, text: str) -> bool:
        return re.search(self.name, text) is not None

    def is_named_alone_in(self, text: str) -> bool:
        """Not as part of another product's name, such as `vllm-router`."""
        endings = re.findall(rf"{self.name}([\w-]*)", text)
        return bool(endings) and not any(is_other_product(words(end)) for end in endings)

    def words_around_name(self, identifier: str) -> tuple[list[str], list[str]] | None:
        """Those before and after the package's name in `DEFAULT_VLLM_TAG` or `vllmTag`."""
        found = re.search(rf"(?<![A-Z]){self.name}(?![a-z])", identifier)
        if not found:
            return None
        before, after = identifier[: found.start()], identifier[found.end() :]
        is_inside_a_word = before[-1:].islower() and found[0][0].islower()
        return None if is_inside_a_word else (words(before), words(after))

    def search(self, pattern: str, on_lines_with: str = "") -> Iterator[re.Match[str]]:
        """Matches on the few lines that hold the package's name, or match `on_lines_with`."""
        lines = self._lines_with(on_lines_with, self.code) if on_lines_with else self._named_lines
        for start, end in lines:
            yield from re.compile(pattern).finditer(self.code, start, end)

    def statement(self, offset: int) -> Span:
        """The line at `offset`, with the lines that backslashes join to it."""
        code = self.code
        start = code.rfind("\n", 0, offset) + 1
        while code[max(start - _MAX_COMMENT, 0) : start].rstrip().endswith("\\"):
            start = code.rfind("\n", 0, start - 1) + 1
        rest = re.compile(r"(?:.*\\\s*\n)*.*").match(code, offset)
        return start, rest.end() if rest else offset

    def is_only_printed(self, offset: int) -> bool:
        """In an `echo` of one string that goes to no file, pipe or command."""
        return re.fullmatch(_PLAIN_ECHO, self.at(self.statement(offset))) is not None

    def line_at(self, offset: int) -> int:
        return bisect(self._line_starts, offset)

    def start_of_line(self, line: int) -> int:
        return self._line_starts[line - 1]

    def site(
        self, kind: Kind, shown: str, span: Span, value: str = "", why_manual: str | None = None
    ) -> Site:
        line = self.line_at(span[0])
        return Site(self.path, line, kind, quotable(shown), *span, value, why_manual)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.code))]

    @cached_property
    def _named_lines(self) -> list[Span]:
        sign = re.compile(_SIGN_OF_ANY_SITE if self.old else _SIGN_OF_VERSION)
        lines = self._lines_with(name_pattern(self.package), self.lower_code)
        return [line for line in lines if sign.search(self.code, *line)]

    def _lines_with(self, pattern: str, code: str) -> list[Span]:
        lines = []
        for found in re.finditer(f"(?:{pattern}).*", code):
            start = code.rfind("\n", 0, found.start()) + 1
            if found.end() - start <= MAX_LINE:
                lines.append((start, found.end()))
            elif re.search(rf"{self.name}\S{{0,40}}\d\.\d", self.code[start : found.end()]):
                message = f"this line is over the limit of {MAX_LINE:,} characters"
                raise InputError.at(self.path, self.line_at(start), message)
        return lines


def read_site_file(path: Path, text: Text, package: str, old: Collection[str] = ()) -> SiteFile:
    code = text.content.replace("\r\n", " \n").replace("\r", "\n")
    if path.suffix == ".py":
        code = blank_matches(_DOCSTRING, code)
    lines = code.split("\n")
    for number, line in enumerate(lines):
        if "#" in line and (found := re.match(_CODE_BEFORE_COMMENT, line)):
            lines[number] = found[1].ljust(len(line))
    return SiteFile(path, text, package, "\n".join(lines), old)


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def blank_matches(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: blank(found[0]), text)


def quotable(text: str) -> str:
    """On one short line, and with no secret."""
    text = redact(" ".join(text.split()))
    # A signed URL carries its secret in the query.
    text = re.sub(r"(://[^\s?]+)\?\S+", r"\1", text)
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
