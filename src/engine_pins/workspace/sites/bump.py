"""Moving a package's sites to a new version."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

from engine_pins.findings import Finding, Report
from engine_pins.formats.entry import normalise, public, specifier_set
from engine_pins.formats.text import Edit
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.find import find_sites, site_text
from engine_pins.workspace.sites.site import VERSION, Site
from engine_pins.workspace.sites.versions import as_version, same_version, spells


def bump_sites(
    workspace: Workspace,
    files: Files,
    package: str,
    old: Collection[str],
    new: str,
    *,
    skip: Collection[Path],
    is_ignored: Callable[[Finding], bool] = lambda finding: False,
) -> Report:
    """Stage the edits that are sure, and report the others as `manual-edit`.

    The caller edits the files in `skip`, so only their URLs are reported. A site whose
    `version-drift` `is_ignored` was held back on purpose, and stays.
    """
    package, new = normalise(package), public(new)
    old = [public(version) for version in old if not same_version(version, new)]
    found = find_sites(files, package, skip=workspace.by_output, old=old)
    sites = [
        site
        for site in found.sites
        if site.path not in skip or (site.kind == "version" and "://" in site.shown)
        if not is_ignored(site.finding("version-drift", package, ""))
    ]
    edits: dict[Path, list[Edit]] = {}
    manual: list[tuple[Site, str]] = []
    variables_moved = False
    for site in sites:
        if not _is_behind(site, old, new):
            continue
        if doubt := site.doubt or _doubt(site, old, new, workspace.root):
            manual.append((site, doubt))
        else:
            edits.setdefault(site.path, []).append(_edit(site, files, old, new))
            variables_moved |= site.kind == "version"
    if variables_moved:
        manual += [(site, site.doubt) for site in sites if site.kind == "derived" and site.doubt]
    for path, own in edits.items():
        files.stage(path, files.parsed(path, site_text).edited(own))
    findings = (_manual_edit(site, why, package, new) for site, why in sorted(manual))
    return Report.merge([Report(tuple(findings), tuple(found.unchecked))])


def declared_versions(workspace: Workspace, files: Files, package: str) -> tuple[str, ...]:
    """What stands in for the locked version where there is no lock.

    The exact pins; else the version that most sites name; else the highest end of a range.
    """
    sites = find_sites(files, package).sites
    pins = {site.version for site in sites if site.kind == "requirement" and site.version}
    if pins:
        return tuple(sorted(pins, key=as_version))
    named = Counter(site.version for site in sites if site.version and not site.doubt)
    named = named or Counter(site.version for site in sites if site.version)
    if named:
        return (max(named, key=lambda version: (named[version], as_version(version))),)
    ranges = ",".join(site.value for site in sites if site.kind == "requirement")
    ends = re.findall(rf"[>~<]=({VERSION})", ranges)
    return (max(ends, key=as_version),) if ends else ()


def _is_behind(site: Site, old: list[str], new: str) -> bool:
    if site.version:
        return not same_version(site.version, new)
    if site.kind == "requirement":
        return _moved(site.value, site, old, new) != site.value
    if site.kind == "hint":
        return any(spells(site.value, version) for version in old)
    return site.kind == "foreign" and not spells(site.value, new)


def _doubt(site: Site, old: list[str], new: str, root: Path) -> str | None:
    if not site.path.resolve().is_relative_to(root.resolve()):
        return "the file is a link that leads out of the workspace"
    if not site.version or any(same_version(site.version, version) for version in old):
        return None
    if site.kind == "requirement":
        return "it is ahead of this bump" if as_version(site.version) > as_version(new) else None
    return "it did not name the old version, so it may differ on purpose"


def _edit(site: Site, files: Files, old: list[str], new: str) -> Edit:
    if site.kind == "requirement":
        written = files.parsed(site.path, site_text).content[site.start : site.end]
        specifier, mark, comment = written.partition("#")
        return Edit(site.start, site.end, _moved(specifier, site, old, new) + mark + comment)
    return Edit(site.start, site.end, new)


def _moved(written: str, site: Site, old: list[str], new: str) -> str:
    from engine_pins.formats.specifiers import move_specifier

    # Of several old versions a range follows one, or its floor would rise to meet its cap.
    allowed = specifier_set(site.value).filter(old, prereleases=True)
    return move_specifier(written, max(allowed, key=as_version, default=None), new)


def _manual_edit(site: Site, why: str, package: str, new: str) -> Finding:
    if site.kind == "derived":
        message = f"`{site.shown}` follows a version variable, but {why}"
        return site.finding("manual-edit", package, message, f"check that it exists for {new}")
    message = f"`{site.shown}` was not changed: {why}"
    return site.finding("manual-edit", package, message, f"change it to suit {package} {new}")
