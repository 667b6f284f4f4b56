"""What a bump asks of the version sites, and what it did to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, Location, Report
from engine_pins.formats.text import Edit
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import quotable
from engine_pins.workspace.sites.versions import same_version

LockedMoves = Mapping[str, tuple[str | None, str | None]]
"""The old and the new version of each package that moved in a lock."""


class Step(NamedTuple):
    """A package's way from its old versions to the new one. None has a local label."""

    package: str
    old: tuple[str, ...]
    new: str

    def __str__(self) -> str:
        return f"{self.package} {' or '.join(self.old)}, which moves to {self.new}"

    def leaves(self, version: str) -> bool:
        return any(same_version(version, old) for old in self.old)

    def reaches(self, version: str) -> bool:
        return same_version(version, self.new)


class Rewrite(NamedTuple):
    """New text for the span of a site."""

    site: Site
    package: str
    text: str


@dataclass(frozen=True)
class SiteEdit:
    """One site that was rewritten. `old` and `new` are short texts, such as `vllm==0.27.1`."""

    package: str
    path: Path
    line: int
    old: str
    new: str
    is_url: bool = False


@dataclass(frozen=True)
class SiteChanges:
    """The edits that were staged, and what is left to the user."""

    edits: tuple[SiteEdit, ...] = ()
    report: Report = field(default_factory=Report)
    held: tuple[Location, ...] = ()
    """URLs in the locks' inputs that could not be moved. They hold a lock at the old version."""

    def __add__(self, other: "SiteChanges") -> "SiteChanges":
        return SiteChanges(
            self.edits + other.edits, self.report + other.report, self.held + other.held
        )


def stage_rewrites(rewrites: Iterable[Rewrite], files: Files) -> tuple[SiteEdit, ...]:
    by_path: dict[Path, list[Edit]] = defaultdict(list)
    described = []
    for site, package, text in rewrites:
        by_path[site.path].append(Edit(site.start, site.end, text))
        written = files.text(site.path).content[site.start : site.end]
        before, after = _short(written), _short(text)
        if before in site.shown:
            before, after = site.shown, site.shown.replace(before, after)
        elif site.kind == "requirement":
            before, after = package + before, package + after
        described.append(SiteEdit(package, site.path, site.line, before, after, bool(site.url)))
    for path, edits in by_path.items():
        files.stage(path, files.text(path).edited(edits))
    return tuple(described)


def manual_edit(site: Site, step: Step, why: str, hint: str | None = None) -> Finding:
    message = f"`{site.shown}` was not changed: {why}"
    hint = hint or f"change it to suit {step.package} {step.new}"
    return site.finding("manual-edit", step.package, message, hint)


def one_for_each_line(findings: Iterable[Finding]) -> list[Finding]:
    """Several readers may see one fault, as when a variable serves two packages."""
    first: dict[tuple[object, object], Finding] = {}
    for finding in findings:
        first.setdefault((finding.path, finding.line), finding)
    return list(first.values())


def _short(written: str) -> str:
    return quotable(written.partition(" #")[0])
