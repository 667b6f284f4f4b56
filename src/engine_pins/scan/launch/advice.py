"""Word a finding: what is wrong, since which release, and what to write instead."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from engine_pins.engines.options import Option
from engine_pins.findings import Finding, Severity, did_you_mean
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.releases import Find, Releases, Removal

_WARNINGS = ("deprecated", "unknown-env-var")
_NEAR_MISS = 0.9


class Advisor:
    """Speaks of one release, and knows the ones before it."""

    def __init__(self, releases: Releases, version: str, previous: str | None) -> None:
        self.releases = releases
        self.version = version
        self.previous = previous
        self.package = releases.engine.name
        self.release = f"{self.package} {version}"

    def finding(self, code: str, word: Traced, message: str, hint: str | None) -> Finding:
        severity: Severity = "warning" if code in _WARNINGS else "error"
        where = word.origin
        place = where.path, where.line
        return Finding(code, severity, message, self.package, *place, hint, subject=word.shown)

    def deprecated(self, word: Traced, subject: str, option: Option) -> Finding:
        hint = option.advice and f"{self.release} says: {option.advice}"
        return self.finding("deprecated", word, f"{subject} is deprecated in {self.release}", hint)

    def removal(self, name: str, find: Find) -> Removal | None:
        return self.releases.removal(self.version, name, find)

    def missing(
        self, code: str, word: Traced, subject: str, removal: Removal | None, hint: str | None
    ) -> Finding:
        """`hint` is for when the engine itself left no advice."""
        message = f"{self.release} has no {subject}"
        if removal:
            message += f": it was removed in {removal.removed_in}"
            if removal.option.advice:
                hint = f"{self.package} {removal.last} says: {removal.option.advice}"
        return self.finding(code, word, message, hint)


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
    shown = f"it takes {', '.join(listed[:12])}{', ...' if listed[12:] else ''}"
    return f"{nearest} ({shown})" if nearest else shown
