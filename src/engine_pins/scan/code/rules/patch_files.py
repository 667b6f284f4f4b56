"""`.patch` and `.diff` files that change a release's source, and whether they still apply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, InputError, Report, Severity, Unchecked
from engine_pins.formats.text import printable, to_lf
from engine_pins.formats.unified_diff import Hunk, read_hunks
from engine_pins.scan.code.releases import FOR_ANOTHER_RELEASE, Releases
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View
from engine_pins.scan.wording import counted
from engine_pins.workspace.files import Files

_CODE = "stale-patch"
_FUZZ = 2
"""How many lines of context `patch` lets differ at each end. `git apply` lets none."""
_NEARLY_ALL = 0.9
"""The share of hunks that apply to a release, where the patch was made on a commit close to it."""


class _Change(NamedTuple):
    """A hunk, with the package and the path in its archive that it is for."""

    hunk: Hunk
    package: str
    path: str


def is_patch_file(path: Path) -> bool:
    if path.suffix:
        return path.suffix.lower() in (".patch", ".diff")
    return "patch" in f"{path.parent.name}/{path.name}".lower()


def check_patch_files(paths: Sequence[Path], files: Files, releases: Releases) -> Report:
    reports = []
    for path in paths:
        try:
            hunks = read_hunks(printable(to_lf(files.text(path).content)))
        except InputError as error:
            if path.suffix:
                reports.append(Report(unchecked=(Unchecked(files.name(path), str(error)),)))
            continue
        changes = list(_changes(hunks, releases, files.root))
        reports.append(_check_patch(path, changes, files, releases))
    return Report.merge(reports)


def _check_patch(path: Path, changes: list[_Change], files: Files, releases: Releases) -> Report:
    """A repository keeps patches for other releases too, so only one that applied is an error."""
    now, before = releases.now, releases.before
    stale = [change for change in changes if not _applies(change, now)]
    if not stale:
        return Report()
    layout = now.installation.require(stale[0].package)
    old = releases.old_version(layout.name)
    if releases.is_for_another(layout.name, files.name(path)):
        return Report(unchecked=(Unchecked(files.name(path), FOR_ANOTHER_RELEASE),))
    if not before or not old or releases.is_for_the_old(layout.name, files.name(path)):
        finding = _finding(path, stale[0], releases, "warning")
        others = (
            f", and {counted(len(stale) - 1, 'more hunk')} failed too" if len(stale) > 1 else ""
        )
        return Report((replace(finding, message=finding.message + others),))
    applied = [change for change in changes if _applies(change, before, _FUZZ)]
    if len(applied) < _NEARLY_ALL * len(changes):
        why = f"it doesn't apply to {layout.name} {old} either, so it may be for another release"
        return Report(unchecked=(Unchecked(files.name(path), why),))
    severity: Severity = "error" if applied == changes else "warning"
    findings = []
    for change in stale:
        is_new = _applies(change, before) or not _applies(change, now, _FUZZ)
        if change in applied and is_new:
            findings.append(_finding(path, change, releases, severity))
    return Report(tuple(findings))


def _finding(path: Path, change: _Change, releases: Releases, severity: Severity) -> Finding:
    now, hunk = releases.now, change.hunk
    layout = now.installation.require(change.package)
    lines = _lines(change, now)
    message, hint = f"this hunk doesn't apply to {change.path} in {layout}", None
    if lines is None:
        message = f"{layout} has no file {change.path} to patch"
    elif hunk.is_new_file:
        message = f"{layout} has {change.path} already, which this would create"
    elif _contains(lines, hunk.new):
        hint = "the release has this change already: drop it"
    elif _applies(change, now, _FUZZ):
        severity, hint = "warning", "only its context differs: `patch` takes it, `git apply` won't"
    elif lost := next((line for line in hunk.old if line not in lines), None):
        hint = f"the file has no line `{lost.strip()}`"
    if releases.old_version(layout.name):
        message += releases.since(layout, lambda view: not _applies(change, view))
    subject = f"{change.path}: {next(iter(hunk.old), '').strip()}"
    return Finding(
        _CODE,
        severity,
        message,
        layout.name,
        path,
        hunk.line,
        hint,
        column=1,
        end_line=hunk.end_line,
        subject=subject,
    )


def _changes(hunks: Sequence[Hunk], releases: Releases, root: Path) -> Iterator[_Change]:
    """Those on a scanned package. A wheel has none of the tests and C++ that a patch may change."""
    installation = releases.now.installation
    layouts = list(filter(None, map(installation.layout, installation.scanned)))
    sections: dict[str, int] = {}
    for hunk in hunks:
        parts = hunk.path.split("/")
        if (root / "/".join(parts[1:])).exists():
            continue  # It is for a file of the user's.
        for layout in layouts:
            path = _path_in(layout, parts, releases)
            # A later commit of a series builds on the earlier ones.
            if path and sections.setdefault(path, hunk.section) == hunk.section:
                yield _Change(hunk, layout.name, path)
                break


def _path_in(layout: Layout, parts: list[str], releases: Releases) -> str | None:
    """The patch's path from its top-level package on, as after `a/python/` or `site-packages/`."""
    starts = [at for at, part in enumerate(parts[:-1]) if part in layout.top_levels]
    if not starts or not parts[-1].endswith(".py") or "tests" in parts[: starts[0]]:
        return None
    paths = ["/".join(parts[start:]) for start in starts]
    for view in releases.views:
        archive = view.installation.require(layout.name).archive
        if known := next((path for path in paths if path in archive), None):
            return known
    # `docs/engine/example.py` is no part of the package.
    return paths[0] if starts[0] <= 1 or parts[starts[0] - 1] in ("python", "src") else None


def _applies(change: _Change, view: View, fuzz: int = 0) -> bool:
    lines, hunk = _lines(change, view), change.hunk
    if lines is None or hunk.is_new_file:
        return lines is None and hunk.is_new_file
    skipped_end = min(fuzz, hunk.context_after)
    return _contains(lines, hunk.old[min(fuzz, hunk.context_before) : len(hunk.old) - skipped_end])


def _lines(change: _Change, view: View) -> list[str] | None:
    layout = view.installation.require(change.package)
    return layout.text(change.path).split("\n") if change.path in layout.archive else None


def _contains(lines: Sequence[str], part: Sequence[str]) -> bool:
    return not part or "\n".join(["", *part, ""]) in "\n".join(["", *lines, ""])
