"""Word a finding: what is wrong, since which release, and what to write instead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache

from engine_pins.engines.options import Option, Options, as_keyword
from engine_pins.findings import Finding, Replacement, Severity, did_you_mean
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.plugins import Plugins
from engine_pins.scan.launch.releases import Find, Releases, Removal
from engine_pins.scan.launch.written import Written

_SEVERITIES: dict[str, Severity] = {
    "deprecated": "warning",
    "unknown-env-var": "warning",
    "unknown-metric": "warning",
    "default-changed": "note",
}
_NEAR_MISS = 0.9
_SHOWN_CHOICES = 12


@dataclass(frozen=True)
class Advisor:
    """Speaks of one release, and knows the ones before it."""

    releases: Releases
    written: Written
    plugins: Plugins
    version: str
    previous: str | None
    """The release that the files were written for."""

    @property
    def package(self) -> str:
        return self.releases.engine.name

    @property
    def release(self) -> str:
        return f"{self.package} {self.version}"

    @property
    def options_before(self) -> Options:
        """Empty where the previous release is not known."""
        return self.releases.options(self.previous) if self.previous else Options()

    def removal(self, name: str, find: Find) -> Removal | None:
        return self.releases.removal(self.version, name, find)

    def finding(
        self, code: str, word: Traced, subject: str, message: str, hint: str | None
    ) -> Finding:
        severity, where = _SEVERITIES.get(code, "error"), word.origin
        finding = Finding(
            code, severity, message, self.package, where.path, where.line, hint, subject=subject
        )
        span = self.written.span(word)
        if span is None:
            return finding
        return replace(finding, column=span.column, end_line=where.line, end_column=span.end_column)

    def deprecated(self, word: Traced, subject: str, shown: str, option: Option) -> Finding:
        message = f"{shown} is deprecated in {self.release}"
        return self.finding("deprecated", word, subject, message, self.says(option.advice))

    def missing(
        self,
        code: str,
        word: Traced,
        subject: str,
        shown: str,
        removal: Removal | None,
        hint: str | None,
    ) -> Finding:
        """`hint` is for when the engine left no advice."""
        message = f"{self.release} has no {shown}"
        if removal:
            message += f": it was removed in {removal.removed_in}"
            if removal.option.advice:
                hint = f"{self.package} {removal.last} says: {removal.option.advice}"
        return self.finding(code, word, subject, message, hint)

    def says(self, advice: str | None) -> str | None:
        return advice and f"{self.release} says: {advice}"

    def with_rename(self, finding: Finding, word: Traced, old: Option, new: Option) -> Finding:
        """Add the fix, if the new name takes what the old one took, and means the same by it."""
        span = self.written.span(word)
        name = old.renamed_to
        if not (name and span and span.is_certain and _is_same_option(old, new)):
            return finding
        if not span.text.startswith("-"):
            name = name.lstrip("-") if "-" in span.text else as_keyword(name)
        path, line = word.origin.path, word.origin.line or 1
        edit = Replacement(path, line, span.column, line, span.end_column, name)
        return replace(finding, fix=(edit,))


def _is_same_option(old: Option, new: Option) -> bool:
    def is_negative(option: Option) -> bool:
        return bool(re.match(r"(?:no|disable|skip)_", as_keyword(option.name)))

    # A JSON option that is recommended in place of another usually wants it under some key.
    if old.is_json or new.is_json or old.config != new.config or new.deprecated:
        return False
    return old.takes == new.takes and is_negative(old) == is_negative(new)


def nearest_flag(name: str, flags: tuple[str, ...], *, was_removed: bool) -> str | None:
    # The nearest name to `--disable-x` is `--enable-x`, which means the opposite.
    for old, new in (("--disable-", "--no-enable-"), ("--enable-", "--no-disable-")):
        if name.startswith(old) and (inverse := new + name.removeprefix(old)) in flags:
            return f"did you mean `{inverse}`?"
    return nearest_name(name, flags, was_removed=was_removed)


@lru_cache
def nearest_name(name: str, known: tuple[str, ...], *, was_removed: bool) -> str | None:
    """A name that was right once is no typo, so its neighbour may well be something else."""
    if not was_removed:
        return did_you_mean(name, known)
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.75)
    hint = "no note names a replacement: drop it, or see that release's notes"
    return f"{hint}; the nearest name now is `{nearest[0]}`" if nearest else hint


@lru_cache
def near_miss(name: str, known: tuple[str, ...], prefix: str) -> str | None:
    """A known name that differs by a slip of the fingers, and not by a number or a word."""
    ours = name.removeprefix(prefix)
    others = {other.removeprefix(prefix): other for other in known}
    rearranged = [other for other in others if sorted(other) == sorted(ours)]
    for theirs in rearranged or get_close_matches(ours, list(others), cutoff=_NEAR_MISS):
        is_numbered = ours.rstrip("_0123456789") == theirs.rstrip("_0123456789")
        if abs(len(ours) - len(theirs)) <= 2 and not is_numbered:
            return others[theirs]
    return None


def choices_hint(value: str, choices: Sequence[str]) -> str:
    listed = list(dict.fromkeys(choices))
    nearest = did_you_mean(value, listed)
    if len(listed) > _SHOWN_CHOICES:
        listed[_SHOWN_CHOICES:] = ["..."]
    shown = f"it takes {', '.join(listed)}"
    return f"{nearest} ({shown})" if nearest else shown
