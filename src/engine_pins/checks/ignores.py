"""Silencing findings, by a `# pins: ignore[code]` comment or an `[[ignore]]` table."""

import re
from dataclasses import replace

from engine_pins.checks.spans import lines_of
from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import normalise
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
    for line in _lines_about(lines_of(finding.path, files), finding.line - 1):
        for codes in re.findall(r"(?:#|//).*?\bpins: *ignore\[([^\]]*)\]", line):
            if finding.code in re.split(r"[\s,]+", codes):
                return True
    return False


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
