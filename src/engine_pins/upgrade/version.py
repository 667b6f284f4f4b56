"""Checking a bump's package and version against the workspace and the index."""

from collections.abc import Collection, Sequence

from packaging.version import InvalidVersion, Version

from engine_pins.findings import CouldNotLook, InputError, Report, Unchecked, did_you_mean
from engine_pins.formats.entry import public
from engine_pins.index.client import Index, Release
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.resolve.problem import exact_pin
from engine_pins.resolve.unavailable import first_visible_day, nearest_releases
from engine_pins.upgrade.backends import versions_of
from engine_pins.upgrade.plan import Goal
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

_ADD_IT = "add it to a requirements file and run `pins compile`"


def old_versions(
    package: str, workspace: Workspace, lock_sets: Sequence[LockSet], files: Files
) -> tuple[str, ...]:
    """The locked versions, or else the declared ones. Refuses a package that nothing names."""
    is_engine = package in workspace.engines
    holders = [each for each in lock_sets if each.holds(package) or not each.locked.entries]
    pins = [pin.entry for each in lock_sets for pin in each.pins if pin.package == package]
    if pins and not holders and not is_engine:
        message = f"no lock holds `{package}`, so there is nothing to move"
        raise InputError.at(pins[0].path, pins[0].line, message, _ADD_IT)
    versions = {version for each in holders or lock_sets for version in versions_of(package, each)}
    if versions:
        return tuple(map(str, sorted(versions)))
    known = _known_names(lock_sets)
    if is_engine or package in known or not any(each.locked.entries for each in lock_sets):
        from engine_pins.workspace.sites.declared import declared_versions

        if named := declared_versions(workspace, files, package):
            return named
    if package in known:
        return ()
    hint = did_you_mean(package, known | {*workspace.engines} - {package}) or _ADD_IT
    raise InputError.at(None, None, f"nothing in this workspace names `{package}`", hint)


def check_moves(names: Collection[str], workspace: Workspace, lock_sets: Sequence[LockSet]) -> None:
    """A misspelt `--move` would lift nothing, and say nothing."""
    known = _known_names(lock_sets)
    for name in sorted(set(names) - known - {*workspace.engines}) if lock_sets else ():
        message = f"--move: nothing in this workspace names `{name}`"
        raise InputError.at(None, None, message, did_you_mean(name, known))


def _known_names(lock_sets: Sequence[LockSet]) -> set[str]:
    names: set[str] = set()
    for lock_set in lock_sets:
        names.update(lock_set.locked.by_name, (pin.package for pin in lock_set.pins))
    return names


def indexes_for(goal: Goal, lock_sets: Sequence[LockSet], index: Index) -> dict[str, Index]:
    """The index as each set that holds the package sees it, by the set's name."""
    holders = [each for each in lock_sets if each.holds(goal.package)] or lock_sets[:1]
    views = {each.name: each.index for each in holders}
    return views or {"": index.with_options(exclude_newer=goal.exclude_newer)}


def choose_version(goal: Goal, old: Sequence[str], views: Collection[Index]) -> tuple[str, Report]:
    """The version as the index spells it."""
    if goal.version == "latest":
        return _latest(goal.package, old, views)
    try:
        pin = exact_pin(goal.package, str(Version(goal.version)))
    except InvalidVersion:
        hint = "give one such as 0.29.0, or `latest`"
        raise InputError.at(None, None, f"`{goal.version}` is not a version", hint) from None
    try:
        releases = next(iter(views)).releases(goal.package, ignore_cutoff=True)
    except CouldNotLook:
        releases = ()  # `require_release` reports it, once a partial result is worth showing.
    spellings = [str(item.version) for item in releases if pin.allows(item.version)]
    spelled = spellings[0] if spellings else pin.version or ""
    return spelled if "+" in goal.version else public(spelled), Report()


class NoSuchRelease(InputError):
    """The command names a version that can't be had, so there is no partial result to show."""


def require_release(goal: Goal, lock_sets: Sequence[LockSet], index: Index) -> None:
    """Unless the package comes from a URL, which no index need know."""
    package, version = goal.package, goal.version
    if any(entry.url for each in lock_sets for entry in each.locked_entries(package)):
        return
    pin, views = exact_pin(package, version), indexes_for(goal, lock_sets, index)
    for name, view in views.items():
        every = view.releases(package, ignore_cutoff=True)
        matches = [release for release in every if pin.allows(release.version)]
        if not matches:
            is_alone = any(v.releases(package) != view.releases(package) for v in views.values())
            message = f"{package} has no release {version}" + f" on the index of {name}" * is_alone
            nearest = nearest_releases(every, version) or "yanked"
            raise NoSuchRelease.at(None, None, message, f"the nearest releases are {nearest}")
        if not any(pin.allows(release.version) for release in view.releases(package)):
            message = f"the cut-off of {(view.exclude_newer or '')[:10]} hides {package} {version}"
            day = first_visible_day(matches)
            raise NoSuchRelease.at(None, None, message, day and f"add `--exclude-newer {day}`")


def final_versions(package: str, views: Collection[Index], ignore_cutoff: bool) -> list[Version]:
    """The final releases that every lock can see, ascending."""
    each = (_finals(view.releases(package, ignore_cutoff=ignore_cutoff)) for view in views)
    return sorted(set.intersection(*each))


def _latest(package: str, old: Sequence[str], views: Collection[Index]) -> tuple[str, Report]:
    """It never goes down, as from a pre-release or from a release that is now yanked."""
    candidates = [*final_versions(package, views, ignore_cutoff=False), *map(Version, old[-1:])]
    if not candidates:
        raise InputError.at(None, None, f"{package} has no final release before the cut-off")
    latest = max(candidates)
    hidden = [v for v in final_versions(package, views, ignore_cutoff=True) if v > latest]
    if not hidden:
        return str(latest), Report()
    span = " to ".join(dict.fromkeys([str(hidden[0]), str(hidden[-1])]))
    which = f"these {len(hidden)} releases" if hidden[1:] else "it"
    why = f"the cut-off hides {which}; `--exclude-newer` moves that"
    return str(latest), Report(unchecked=(Unchecked(f"{package} {span}", why),))


def _finals(releases: Sequence[Release]) -> set[Version]:
    usable = (item.version for item in releases if not item.yanked)
    return {Version(version.public) for version in usable if not version.is_prerelease}
