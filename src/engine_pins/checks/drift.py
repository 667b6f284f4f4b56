"""`version-drift`: an image, script or requirement names an engine version that no lock holds."""

from pathlib import Path

from engine_pins.findings import Finding, InputError, Report
from engine_pins.formats.entry import normalise, specifier_set
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import Workspace


def check_drift(workspace: Workspace, files: Files) -> Report:
    return Report.merge(_drift(workspace, files, normalise(name)) for name in workspace.engines)


def _drift(workspace: Workspace, files: Files, engine: str) -> Report:
    locked = _locked_versions(workspace, files, engine)
    if not locked:
        return Report()
    from engine_pins.workspace.sites.find import find_sites
    from engine_pins.workspace.sites.versions import as_version, same_version

    generated = (path for spec in workspace.locks for path in spec.generated)
    sites, unchecked = find_sites(files, engine, skip={*workspace.by_output, *generated})
    findings: list[Finding] = []
    inputs: set[Path] | None = None
    for site in sites:
        if site.version:
            agrees = site.version in locked or any(same_version(site.version, v) for v in locked)
        elif site.kind == "requirement":
            allowed = specifier_set(site.value)
            agrees = any(allowed.contains(version, prereleases=True) for version in locked)
        else:
            continue
        if agrees:
            continue
        inputs = _lock_inputs(workspace, files, engine) if inputs is None else inputs
        # A lock that disagrees with its own inputs is another check's finding.
        if site.kind == "requirement" and site.path in inputs:
            continue
        versions = sorted(locked, key=as_version)
        holder = files.name(locked[versions[0]]) + " has" if len(locked) == 1 else "the locks have"
        message = f"`{site.shown}` disagrees: {holder} {engine} {' and '.join(versions)}"
        hint = "change it to match, or mark it `# pins: ignore[version-drift]`"
        findings.append(site.finding("version-drift", engine, message, hint))
    return Report(tuple(findings), tuple(unchecked))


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
