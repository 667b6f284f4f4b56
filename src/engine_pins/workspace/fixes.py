"""Staging the fixes that findings carry."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from engine_pins.findings import Finding, Replacement
from engine_pins.formats.text import Edit
from engine_pins.workspace.files import Files


def stage_fixes(findings: Iterable[Finding], files: Files) -> list[Finding]:
    """Stage each fix whole or not at all, and give the findings whose fixes were staged.

    Findings may share a replacement. A fix that overlaps an earlier one in any other way is left.
    """
    accepted: dict[Path, set[Replacement]] = defaultdict(set)
    fixed = []
    for finding in findings:
        if not finding.fix:
            continue
        if any(_overlaps(new, old) for new in finding.fix for old in accepted[new.path]):
            continue
        for replacement in finding.fix:
            accepted[replacement.path].add(replacement)
        fixed.append(finding)
    for path, replacements in accepted.items():
        if replacements:
            _stage(path, replacements, files)
    return fixed


def _overlaps(one: Replacement, other: Replacement) -> bool:
    if one == other:
        return False
    start, end = (one.line, one.column), (one.end_line, one.end_column)
    other_start, other_end = (other.line, other.column), (other.end_line, other.end_column)
    return start == other_start or (start < other_end and other_start < end)


def _stage(path: Path, replacements: Iterable[Replacement], files: Files) -> None:
    text = files.text(path)
    line_starts = [0, *(newline.end() for newline in re.finditer(r"\r\n|\r|\n", text.content))]
    line_starts.append(len(text.content))
    edits = []
    for replacement in replacements:
        start = line_starts[replacement.line - 1] + replacement.column - 1
        end = line_starts[replacement.end_line - 1] + replacement.end_column - 1
        edits.append(Edit(start, end, replacement.text.replace("\n", text.newline)))
    files.stage(path, text.edited(edits))
