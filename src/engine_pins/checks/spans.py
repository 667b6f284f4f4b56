"""Narrowing a finding from its line to the requirement, or the key, that it is about."""

import re
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Finding, InputError
from engine_pins.formats.text import decode, to_lf
from engine_pins.workspace.files import Files

_EXTRAS_AND_RANGE = r"(?:\s*\[[^\]]*\])?(?:\s*,?\s*[<>=!~]=*\s*\d[\w.*+!-]*)*"


def with_span(finding: Finding, files: Files) -> Finding:
    """Where the name isn't on the line, as with a path, the span is the line's text."""
    finding = replace(finding, subject=finding.subject or finding.package)
    if not finding.path or not finding.line or finding.end_column:
        return finding
    lines = lines_of(finding.path, files)
    if finding.line > len(lines):
        return finding
    line = lines[finding.line - 1]
    if finding.column:
        return replace(finding, end_line=finding.line, end_column=finding.column + 1)
    name = re.escape(finding.package or "").replace(r"\-", "[-_.]+")
    named = re.search(rf"(?i)(?<![\w.-]){name}(?![\w.-]){_EXTRAS_AND_RANGE}", line)
    match = named if name and named else re.search(r"\S(?:.*[^\s\\])?", line)
    if not match:
        return finding
    start, end = match.start() + 1, match.end() + 1
    return replace(finding, column=start, end_line=finding.line, end_column=end)


def lines_of(path: Path, files: Files) -> list[str]:
    """Empty where a finding points into a wheel, or at a file that is missing."""
    try:
        return files.parsed(path, _split)
    except InputError:
        return []


def _split(data: bytes, path: Path) -> list[str]:
    return to_lf(decode(data, path).content).split("\n")
