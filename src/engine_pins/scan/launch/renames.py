"""Withholds the rename of a flag or a key where more than the scanned release may read it."""

import re
from collections.abc import Iterable, Iterator

from engine_pins.engines.engine import Certainty
from engine_pins.findings import Finding, Location
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.images import may_run_another_release
from engine_pins.scan.supported import left_as_hint


def withhold_doubtful_renames(
    findings: Iterable[Finding], search: Search, version: str, previous: str | None
) -> Iterator[Finding]:
    """A second scan can't show such damage, since it sees only what the engine gets."""
    traced = _lines_that_reach_the_engine(search)
    other_images = _lines_that_reach_other_releases(search, version, previous)
    for finding in findings:
        doubt = None
        if finding.fix and finding.path and finding.subject:
            place = Location(finding.path, finding.line)
            if place in other_images:
                doubt = f"it is given to {other_images[place]}, which may not be at {version}"
            else:
                doubt = _doubt(finding.subject, place, traced, search)
        yield left_as_hint(finding, doubt) if doubt else finding


def _lines_that_reach_the_engine(search: Search) -> set[Location]:
    lines: set[Location] = set()
    for launch in search.launches:
        if launch.certainty in (Certainty.ENGINE, Certainty.LIKELY):
            for word in launch.arguments:
                lines.update(word.lines)
    return lines


def _lines_that_reach_other_releases(
    search: Search, version: str, previous: str | None
) -> dict[Location, str]:
    """Each with the image that gets it."""
    images: dict[Location, str] = {}
    for launch in search.launches:
        if launch.image and may_run_another_release(launch.image, search.engine, version, previous):
            for word in launch.arguments:
                images.update(dict.fromkeys(word.lines, launch.image))
    return images


def _doubt(name: str, place: Location, traced: set[Location], search: Search) -> str | None:
    if place not in traced:
        return "another program may read it"
    if (place, name) in search.given_to_others:
        return "another program gets it too"
    for number, line in enumerate(search.read_if_possible(place.path).split("\n"), 1):
        if number != place.line and _looks_up(name, line):
            return f"line {number} reads it by this name"
        if _tests_the_release(line) and search.mentions_engine(line):
            return f"line {number} tells releases apart"
    return None


def _looks_up(key: str, line: str) -> bool:
    """As `options["key"]`, `options.get("key")` and OmegaConf's `${options.key}` do."""
    name = re.escape(key)
    return bool(re.search(rf"""(?:\w\[|\.get\(|\.pop\()["']{name}["']|\.{name}\}}""", line))


def _tests_the_release(line: str) -> bool:
    return bool(re.match(r"(?i)\s*(?:if|elif|case)\b.*(?:version|--help)", line))
