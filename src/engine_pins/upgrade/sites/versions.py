"""Moving the pins, variables and image tags that are at the old version, and naming the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from engine_pins.findings import Finding, Location, Report
from engine_pins.upgrade.sites.changes import (
    Rewrite,
    SiteChanges,
    Step,
    manual_edit,
    one_for_each_line,
    stage_rewrites,
)
from engine_pins.upgrade.sites.policy import Policy, Standing
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.prose import lines_naming
from engine_pins.workspace.sites.site import Site

_MAX_FILES_LISTED = 60


def move_versions(sites: Sequence[Site], step: Step, policy: Policy, files: Files) -> SiteChanges:
    """URLs that are behind have had their turn, and are passed over."""
    rewrites: list[Rewrite] = []
    findings: list[Finding] = []
    at_other_versions: list[Site] = []
    for site in sites:
        standing = policy.standing(site)
        if standing is Standing.OTHER_VERSION:
            at_other_versions.append(site)
        if standing is not Standing.BEHIND or is_url(site):
            continue
        if why := policy.why_manual(site):
            findings.append(manual_edit(site, step, why))
        else:
            written = files.text(site.path).content[site.start : site.end]
            rewrites.append(Rewrite(site, step.package, policy.moved(site, written)))
    if any(rewrite.site.kind == "version" for rewrite in rewrites):
        derived = [site for site in sites if site.kind == "derived" and site.why_manual]
        findings += [_follows_variable(site, step) for site in derived]
    findings = one_for_each_line(findings)
    if at_other_versions:
        findings.append(_other_versions(at_other_versions, step, files))
    return SiteChanges(stage_rewrites(rewrites, files), Report(tuple(findings)))


def is_url(site: Site) -> bool:
    """A compiled file's URL is not one to move: the file may be about to be made again."""
    return bool(site.url) and site.kind in ("url", "foreign") and not site.is_generated


def list_prose(step: Step, sites: Iterable[Site], files: Files, skip: Collection[Path]) -> Report:
    """One note for the lines that still name the old version, other than those of `sites`."""
    judged = {Location(site.path, site.line) for site in sites}
    named = lines_naming(files, step.package, step.old, skip)
    places = [place for place in named if place not in judged]
    if not places:
        return Report()
    versions = " or ".join(step.old)
    listed = "".join(f"\n{line}" for line in _by_file(places, files))
    message = f"documentation, comments or other text still name {step.package} {versions}:{listed}"
    hint = "change those that say what is current"
    return Report((Finding("manual-edit", "note", message, step.package, hint=hint),))


def _follows_variable(site: Site, step: Step) -> Finding:
    message = f"`{site.shown}` follows a version variable, but {site.why_manual}"
    return site.finding(
        "manual-edit", step.package, message, f"check that it exists for {step.new}"
    )


def _other_versions(sites: Sequence[Site], step: Step, files: Files) -> Finding:
    first = sites[0]
    current = f"{step.package} {' or '.join(step.old) or step.new}"
    hint = "change any that should follow, or mark it `# pins: ignore[version-drift]`"
    if len(sites) == 1:
        return manual_edit(
            first, step, f"it is not at {current}, so it may differ on purpose", hint
        )
    places = [Location(site.path, site.line) for site in sites]
    listed = "".join(f"\n{line}" for line in _by_file(places, files))
    message = f"{len(sites)} sites were left alone, since they are not at {current}:"
    return first.finding("manual-edit", step.package, message + listed, hint)


def _by_file(places: Iterable[Location], files: Files) -> list[str]:
    """As `README.md:12,30`."""
    lines: dict[Path, dict[str, None]] = defaultdict(dict)
    for place in places:
        lines[place.path][str(place.line)] = None
    listed = [f"{files.name(path)}:{','.join(numbers)}" for path, numbers in lines.items()]
    if (more := len(listed) - _MAX_FILES_LISTED) > 0:
        return [*listed[:_MAX_FILES_LISTED], f"and {more} more files"]
    return listed
