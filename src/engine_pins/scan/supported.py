"""Withholds the fixes that would break a release that the repository still supports."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from engine_pins.findings import Finding, Report
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def withhold_fixes(
    report: Report,
    workspace: Workspace,
    files: Files,
    old: Mapping[str, str],
    new: Mapping[str, str],
) -> Report:
    """Such a fix stays a hint, which says what keeps the old release in use."""
    reasons: dict[str | None, str | None] = {}
    fixable = {finding.package for finding in report.findings if finding.fix}
    for package, version in new.items():
        if package in fixable:
            by_range = _range_with_old(files, package, old.get(package), version)
            reasons[package] = by_range or _lock_behind(workspace, files, package, version)
    findings = []
    for finding in report.findings:
        reason = reasons.get(finding.package)
        findings.append(left_as_hint(finding, reason) if finding.fix and reason else finding)
    return replace(report, findings=tuple(findings))


def left_as_hint(finding: Finding, reason: str) -> Finding:
    hint = "; ".join(filter(None, (finding.hint, f"left to you, since {reason}")))
    return replace(finding, fix=None, hint=hint)


def _range_with_old(files: Files, package: str, old: str | None, new: str) -> str | None:
    from engine_pins.workspace.sites.find import find_sites

    for site in find_sites(files, package, old=()).sites:
        if site.kind != "requirement" or site.version:
            continue
        with suppress(InvalidSpecifier, InvalidVersion):
            if _supports_old(SpecifierSet(site.value), old, new):
                return f"{files.name(site.path)}:{site.line} allows {package}{site.value}"
    return None


def _supports_old(allowed: SpecifierSet, old: str | None, new: str) -> bool:
    """A range with no floor promises nothing, and one for the old series alone is a pin."""
    floors = [Version(clause.version) for clause in allowed if clause.operator in (">=", ">", "~=")]
    if not floors:
        return False
    if old is None:
        return max(floors) < Version(Version(new).public)
    if not allowed.contains(old, prereleases=True):
        return False
    return allowed.contains(new, prereleases=True) or max(floors) < Version(Version(old).public)


def _lock_behind(workspace: Workspace, files: Files, package: str, new: str) -> str | None:
    """Where one backend has moved and another has stayed, the code must run on both."""
    locked = {}
    for spec in workspace.locks:
        lock = files.lock(spec.output)
        if lock and (version := lock.versions(spec.target).get(package)):
            with suppress(InvalidVersion):
                locked[Version(Version(version).public)] = spec.output
    if locked and min(locked) < Version(Version(new).public) <= max(locked):
        return f"{files.name(locked[min(locked)])} still locks {package} {min(locked)}"
    return None
