"""Checking a bump's package and version against the workspace and the index."""

from collections.abc import Collection, Mapping, Sequence

from packaging.version import InvalidVersion, Version

from engine_pins.findings import InputError, Report, Unchecked, did_you_mean
from engine_pins.formats.entry import Entry, public
from engine_pins.index.client import Index, Release
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.unavailable import first_visible_day, nearest_releases
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_all_inputs
from engine_pins.workspace.model import Workspace

_ADD_IT = "add it to a requirements file and run `pins compile`"


def old_versions(
    package: str, workspace: Workspace, stacks: Sequence[Stack], files: Files
) -> tuple[str, ...]:
    """The locked versions, or else the declared ones. Refuses a package that nothing names."""
    locked = _locked(workspace, files)
    declared = [e for s in stacks for e in (*s.requirements, *s.overrides, *s.limits)]
    is_held = any(entry.name == package for entry in locked) or package in workspace.engines
    if not is_held and all(s.top.output in s.locked and not s.holds(package) for s in stacks):
        for entry in (entry for entry in declared if entry.name == package):
            message = f"no lock holds `{package}`, so there is nothing to move"
            raise InputError.at(entry.path, entry.line, message, _ADD_IT)
    for entries in (locked, declared):
        if versions := {public(e.version) for e in entries if e.name == package and e.version}:
            return tuple(sorted(versions, key=Version))
    known = {entry.name for entry in (*locked, *declared)}.union(*(s.old for s in stacks))
    if package in known:
        return ()
    if package in workspace.engines or not locked:
        from engine_pins.workspace.sites import declared_versions

        if named := declared_versions(workspace, files, package):
            return named
    nearest = did_you_mean(package, known | {*workspace.engines} - {package})
    hint = nearest or _ADD_IT
    raise InputError.at(None, None, f"nothing in this workspace names `{package}`", hint)


def check_moves(names: Collection[str], workspace: Workspace, files: Files) -> None:
    """A misspelt `--move` would lift nothing, and say nothing."""
    if not names:
        return
    known = {entry.name for entry in _locked(workspace, files)}
    for inputs in read_all_inputs(workspace.locks, files).values():
        known.update(e.name for e in (*inputs.requirements, *inputs.overrides, *inputs.limits))
    for name in sorted(set(names) - known - {*workspace.engines}):
        message = f"--move: nothing in this workspace names `{name}`"
        raise InputError.at(None, None, message, did_you_mean(name, known))


def _locked(workspace: Workspace, files: Files) -> list[Entry]:
    locks = (files.lock(spec.output) for spec in workspace.locks)
    return [entry for lock in locks if lock for entry in lock.entries]


def choose_version(package: str, asked: str, views: Mapping[str, Index]) -> tuple[str, Report]:
    """The version as the index spells it. `views` are by the name of their lock."""
    if asked == "latest":
        return _latest(package, list(views.values()))
    try:
        pin = exact_pin(package, str(Version(asked)))
    except InvalidVersion:
        hint = "give one such as 0.29.0, or `latest`"
        raise InputError.at(None, None, f"`{asked}` is not a version", hint) from None
    for lock, view in views.items():
        every = view.releases(package, ignore_cutoff=True)
        matches = [release for release in every if pin.allows(release.version)]
        if not matches:
            nearest = nearest_releases(every, asked)
            is_alone = any(
                other.releases(package) != view.releases(package) for other in views.values()
            )
            message = f"{package} has no release {asked}" + f" on the index of {lock}" * is_alone
            raise InputError.at(
                None, None, message, f"the nearest releases are {nearest or 'yanked'}"
            )
        if not any(pin.allows(release.version) for release in view.releases(package)):
            message = f"the cut-off of {(view.exclude_newer or '')[:10]} hides {package} {asked}"
            day = first_visible_day(matches)
            raise InputError.at(None, None, message, day and f"add `--exclude-newer {day}`")
    spelled = str(matches[0].version)
    return spelled if "+" in asked else public(spelled), Report()


def _latest(package: str, views: Sequence[Index]) -> tuple[str, Report]:
    """The newest final release that every lock can see."""
    visible = set.intersection(*(_finals(view.releases(package)) for view in views))
    if not visible:
        raise InputError.at(None, None, f"{package} has no final release before the cut-off")
    latest = max(visible)
    newest = max(
        set.intersection(*(_finals(v.releases(package, ignore_cutoff=True)) for v in views))
    )
    if newest == latest:
        return str(latest), Report()
    hidden = Unchecked(f"{package} {newest}", "the cut-off hides it; `--exclude-newer` moves that")
    return str(latest), Report(unchecked=(hidden,))


def _finals(releases: Sequence[Release]) -> set[Version]:
    usable = (item.version for item in releases if not item.yanked)
    return {Version(version.public) for version in usable if not version.is_prerelease}
