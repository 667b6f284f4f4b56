"""`--fix`: staging the fixes that findings carry, and proving each by a second scan."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, Report
from engine_pins.workspace.files import Files
from engine_pins.workspace.fixes import stage_fixes


class Fixed(NamedTuple):
    """What is left to report once the fixes are staged, and the findings that they mended."""

    report: Report
    findings: tuple[Finding, ...] = ()


def stage_verified_fixes(scan: Callable[[Files], Report], files: Files) -> Fixed:
    """Stage in `files` the fixes that a second scan bears out. The others stay findings."""
    report = scan(files)
    candidates = [finding for finding in report.findings if finding.fix]
    while candidates and not report.could_not_look:
        trial = files.fork()
        staged = stage_fixes(candidates, trial)
        after = scan(trial)
        if after.could_not_look:
            return Fixed(report + Report(unchecked=after.unchecked))
        failed = _files_not_mended(staged, report, after, files)
        if not failed:
            stage_fixes(staged, files)
            return Fixed(after, tuple(staged))
        candidates = [finding for finding in staged if finding.path not in failed]
        report = _without_fixes_in(failed, report)
    return Fixed(report)


def describe_fixes(findings: Sequence[Finding], files: Files) -> list[str]:
    """A line for each fix, for a command's summary."""
    lines = []
    for finding in findings:
        place = f"{files.name(finding.path)}:{finding.line}" if finding.path else ""
        lines.append(f"{place}: fixed[{finding.code}] {finding.hint or finding.subject}")
    return lines


def _files_not_mended(
    staged: Sequence[Finding], before: Report, after: Report, files: Files
) -> set[Path | None]:
    """Those where a finding outlived its fix, a new one took its place, or nothing can be read."""
    counts_before = Counter(map(_identity, before.findings))
    counts_after = Counter(map(_identity, after.findings))
    failed = set()
    for finding in staged:
        if counts_after[_identity(finding)] >= counts_before[_identity(finding)]:
            failed.add(finding.path)

    known = {(finding.path, finding.code, finding.subject) for finding in before.findings}
    touched = {(finding.path, finding.code) for finding in staged}
    for finding in after.findings:
        is_new = (finding.path, finding.code, finding.subject) not in known
        if is_new and (finding.path, finding.code) in touched:
            failed.add(finding.path)

    unread = {item.what for item in after.unchecked if item not in before.unchecked}
    for finding in staged:
        if finding.path and files.name(finding.path) in unread:
            failed.add(finding.path)
    return failed


def _identity(finding: Finding) -> tuple[object, ...]:
    """A fix may move lines, so the line is no part of it."""
    return finding.path, finding.code, finding.subject, finding.message


def _without_fixes_in(paths: set[Path | None], report: Report) -> Report:
    findings = []
    for finding in report.findings:
        findings.append(replace(finding, fix=None) if finding.path in paths else finding)
    return replace(report, findings=tuple(findings))
