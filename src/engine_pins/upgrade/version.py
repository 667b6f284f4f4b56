"""Checking a bump's package and version against the workspace and the index."""

from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from engine_pins.findings import InputError, Report, Unchecked, did_you_mean
from engine_pins.index.client import Index, Release
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.unavailable import first_visible_day, nearest_releases
from engine_pins.upgrade.agree import public
from engine_pins.upgrade.stacks import Stack
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def old_versions(
    package: str, workspace: Workspace, stacks: Sequence[Stack], files: Files
) -> tuple[str, ...]:
    """The locked versions, or else the declared ones. Refuses a package that nothing names."""
    locks = [lock for spec in workspace.locks if (lock := files.lock(spec.output))]
    locked = [entry for lock in locks for entry in lock.entries]
    declared = [
        e for stack in stacks for e in (*stack.requirements, *stack.overrides, *stack.limits)
    ]
    for entries in (locked, declared):
        if versions := {public(e.version) for e in entries if e.name == package and e.version}:
            return tuple(sorted(versions, key=Version))
    known = {entry.name for entry in (*locked, *declared)}.union(*(s.old for s in stacks))
    if package in known:
        return ()
    if package in workspace.engines or not locks:
        from engine_pins.workspace.sites import declared_versions

        if named := declared_versions(workspace, files, package):
            return named
    nearest = did_you_mean(package, known | {*workspace.engines} - {package})
    hint = nearest or "add it to a requirements file and run `pins compile`"
    raise InputError.at(None, None, f"nothing in this workspace names `{package}`", hint)


def choose_version(package: str, asked: str, views: Sequence[Index]) -> tuple[str, Report]:
    """The version as the index spells it. `views` are those of the locks that hold the package."""
    if asked == "latest":
        return _latest(package, views)
    try:
        pin = exact_pin(package, str(Version(asked)))
    except InvalidVersion:
        hint = "give one such as 0.29.0, or `latest`"
        raise InputError.at(None, None, f"`{asked}` is not a version", hint) from None
    for view in views:
        every = view.releases(package, ignore_cutoff=True)
        matches = [release for release in every if pin.allows(release.version)]
        if not matches:
            nearest = nearest_releases(every, asked)
            message = f"{package} has no release {asked}"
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
    newest = max(_finals(views[0].releases(package, ignore_cutoff=True)))
    if newest == latest:
        return str(latest), Report()
    hidden = Unchecked(f"{package} {newest}", "the cut-off hides it; `--exclude-newer` moves that")
    return str(latest), Report(unchecked=(hidden,))


def _finals(releases: Sequence[Release]) -> set[Version]:
    usable = (item.version for item in releases if not item.yanked)
    return {Version(version.public) for version in usable if not version.is_prerelease}
