"""Silencing findings, by a `# pins: ignore[code]` comment or an `[[ignore]]` table."""

import re
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Finding, InputError, Report
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import decode, to_lf
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Ignore, Workspace


def apply_ignores(report: Report, workspace: Workspace, files: Files) -> Report:
    kept = (finding for finding in report.findings if not is_ignored(finding, workspace, files))
    return replace(report, findings=tuple(kept))


def is_ignored(finding: Finding, workspace: Workspace, files: Files) -> bool:
    if any(_matches(ignore, finding, files) for ignore in workspace.ignores):
        return True
    if finding.path is None or finding.line is None:
        return False
    try:
        lines = files.parsed(finding.path, _lines_with_ignores)
    except InputError:
        # A finding can point into a wheel, or at a file that is missing.
        return False
    return any(
        finding.code in re.split(r"[\s,]+", codes)
        for line in _lines_about(lines, finding.line - 1)
        for codes in re.findall(r"(?:#|//).*?\bpins: *ignore\[([^\]]*)\]", line)
    )


def _matches(ignore: Ignore, finding: Finding, files: Files) -> bool:
    if ignore.code != finding.code:
        return False
    if ignore.package and normalise(ignore.package) != finding.package:
        return False
    if not ignore.path:
        return True
    from pathspec import GitIgnoreSpec

    pattern = GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", ignore.path.replace("\\", "/"))])
    return finding.path is not None and pattern.match_file(files.name(finding.path))


def _lines_with_ignores(data: bytes, path: Path) -> list[str]:
    content = decode(data, path).content
    return to_lf(content).split("\n") if "ignore[" in content else []


def _lines_about(lines: list[str], index: int) -> list[str]:
    """The line, the rest of its continued statement, and the comments directly above either.

    A Dockerfile, or a line that ends in a backslash, has no room for a comment of its own.
    """
    if index >= len(lines):
        return []
    first = last = index
    while first > 0 and _continues(lines[first - 1]):
        first -= 1
    while last + 1 < len(lines) and _continues(lines[last]):
        last += 1
    while first > 0 and lines[first - 1].lstrip().startswith(("#", "//")):
        first -= 1
    return lines[first : last + 1]


def _continues(line: str) -> bool:
    return line.rstrip().endswith("\\")
