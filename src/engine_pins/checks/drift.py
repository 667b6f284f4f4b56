"""`version-drift`: an image, script or requirement names an engine version that no lock holds."""

from collections.abc import Collection
from pathlib import Path

from engine_pins.findings import InputError, Report
from engine_pins.formats.entry import normalise, specifier_set
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.find import find_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.versions import as_version, same_version


def check_drift(workspace: Workspace, files: Files) -> Report:
    return Report.merge(_drift(workspace, files, normalise(name)) for name in workspace.engines)


def _drift(workspace: Workspace, files: Files, engine: str) -> Report:
    locked = _locked_versions(workspace, files, engine)
    if not locked:
        return Report()
    generated = (path for spec in workspace.locks for path in spec.generated)
    sites, unchecked = find_sites(files, engine, skip={*workspace.by_output, *generated})
    differing = [site for site in sites if _disagrees(site, locked)]
    inputs = _lock_inputs(workspace, files, engine) if differing else set()
    versions = sorted(locked, key=as_version)
    holder = f"{files.name(locked[versions[0]])} has" if len(locked) == 1 else "the locks have"
    hint = "change it to match, or mark it `# pins: ignore[version-drift]`"
    findings = []
    for site in differing:
        # A lock that disagrees with its own inputs is another check's finding.
        if site.kind != "requirement" or site.path not in inputs:
            message = f"`{site.shown}` disagrees: {holder} {engine} {' and '.join(versions)}"
            findings.append(site.finding("version-drift", engine, message, hint))
    return Report(tuple(findings), tuple(unchecked))


def _disagrees(site: Site, locked: Collection[str]) -> bool:
    if site.version:
        return not any(same_version(site.version, version) for version in locked)
    if site.kind != "requirement":
        return False
    allowed = specifier_set(site.value)
    return not any(allowed.contains(version, prereleases=True) for version in locked)


def _locked_versions(workspace: Workspace, files: Files, engine: str) -> dict[str, Path]:
    """Each with the first lock that holds it."""
    versions: dict[str, Path] = {}
    for spec in workspace.locks:
        try:
            lock = files.lock(spec.output)
        except InputError:
            continue  # The checks of the lock itself report this.
        for entry in lock.by_name.get(engine, ()) if lock else ():
            if entry.version:
                versions.setdefault(entry.version, spec.output)
    return versions


def _lock_inputs(workspace: Workspace, files: Files, engine: str) -> set[Path]:
    paths = set(workspace.configs)
    for spec in workspace.locks:
        paths.update(spec.requirements, spec.constraints, spec.repins, spec.bounds, spec.overrides)
        try:
            inputs = read_inputs(spec, files)
        except InputError:
            continue
        entries = (*inputs.requirements, *inputs.limits, *inputs.stripped, *inputs.overrides)
        paths.update(entry.path for entry in entries if entry.name == engine)
    return paths
