"""Findings and errors, as values. Paths are absolute here; renderers make them relative."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "note"]

# A password ends at the authority's last `@`. People also forget to escape a `/` in one.
_USERINFO = r"(\w{1,16})://([^\s/]+|(?<!file://)[\w.%-]+:(?!\d+/|\$)[^\s@:]+)@"
_SECRET_PARAMETER = (
    r"(?i)([?&](?:[\w-]*[_-])?"
    r"(?:(?:access|api|auth)?(?:token|key)|sig|signature|credential|password|secret|auth)=)"
    r"(?!\$\{)[\w%+/=~-]+(?:\.[\w%+/=~-]+)*"
)


@dataclass(frozen=True)
class Location:
    """A file, or one line of it."""

    path: Path
    line: int | None = None


@dataclass(frozen=True)
class Replacement:
    """New text for a span of a file. Lines and characters count from 1; the end is exclusive."""

    path: Path
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


Fix = tuple[Replacement, ...]


@dataclass(frozen=True)
class Finding:
    """One cause, at the place where a person can act on it."""

    code: str
    severity: Severity
    message: str
    package: str | None = None
    path: Path | None = None
    line: int | None = None
    hint: str | None = None
    reason: str | None = None
    """The comment on the entry that the finding is about."""
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    """With `line`, the span. It counts as a Replacement's does."""
    subject: str | None = None
    """The symbol, flag, key or variable that it is about, the same in every release."""
    fix: Fix | None = None
    """Edits that are certain to mend it. A guess belongs in the hint."""


@dataclass(frozen=True)
class Unchecked:
    """Something that a run did not look at."""

    what: str
    why: str
    could_not_look: bool = False
    """The index or the cache failed us, so the run is neither a pass nor a conflict: exit 3."""


@dataclass(frozen=True)
class Change:
    """One package in one lock. Equal versions mean that only hashes or the marker changed."""

    package: str
    old: str | None
    new: str | None
    path: Path
    backend: str | None = None
    why: str | None = None


@dataclass(frozen=True)
class Report:
    """All that a run has to say."""

    findings: tuple[Finding, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    changes: tuple[Change, ...] = ()
    written: tuple[Path, ...] = ()

    def __add__(self, other: "Report") -> "Report":
        return Report.merge((self, other))

    @staticmethod
    def merge(reports: Iterable["Report"]) -> "Report":
        """Join reports in order, without repeats."""
        parts = tuple(reports)
        return Report(
            tuple(dict.fromkeys(item for part in parts for item in part.findings)),
            tuple(dict.fromkeys(item for part in parts for item in part.unchecked)),
            tuple(dict.fromkeys(item for part in parts for item in part.changes)),
            tuple(dict.fromkeys(item for part in parts for item in part.written)),
        )

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def could_not_look(self) -> bool:
        return any(item.could_not_look for item in self.unchecked)


class PinsError(Exception):
    """A failure that is the user's to fix, shown without a traceback."""


class InputError(PinsError):
    """Bad usage, configuration or input: exit 2. Holds every problem found in one pass."""

    def __init__(self, *problems: Finding) -> None:
        super().__init__("; ".join(problem.message for problem in problems))
        self.problems = tuple(dict.fromkeys(problems))

    @classmethod
    def at(
        cls, path: Path | None, line: int | None, message: str, hint: str | None = None
    ) -> "InputError":
        return cls(bad_input(path, line, message, hint))


class CouldNotLook(PinsError):
    """The index is unreachable, or the cache lacks something offline: exit 3."""

    def __init__(self, what: str, why: str) -> None:
        super().__init__(redact(f"{what}: {why}"))
        self.unchecked = Unchecked(redact(what), redact(why), could_not_look=True)


def bad_input(
    path: Path | None, line: int | None, message: str, hint: str | None = None
) -> Finding:
    return Finding("bad-input", "error", message, path=path, line=line, hint=hint)


def listed(names: Iterable[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    items = list(dict.fromkeys(names))
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest known word, if one is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f"did you mean `{nearest[0]}`?" if nearest else None


def redact(text: str) -> str:
    """Drop the credentials from every URL in `text`. `${VAR}` and ssh user names hold no secret."""
    if "://" not in text:
        return text
    if "@" in text:
        text = re.sub(_USERINFO, _without_secret, text)
    return re.sub(_SECRET_PARAMETER, r"\1***", text) if "?" in text else text


def _without_secret(match: re.Match[str]) -> str:
    scheme, userinfo = match.groups()
    is_variable = re.fullmatch(r"(?:[^:]*:)?\$\{\w+\}(?::(?:x-oauth-basic)?)?", userinfo)
    is_ssh_user = scheme.endswith("ssh") and (":" not in userinfo or "/" in userinfo)
    return match[0] if is_variable or is_ssh_user else f"{scheme}://"
