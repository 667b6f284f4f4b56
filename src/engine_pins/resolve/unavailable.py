"""Why a release can't be used at all: it is absent, too new, or not for the target."""

import re
from bisect import bisect
from collections.abc import Sequence

from packaging.version import Version

from engine_pins.formats.entry import Entry, specifier_set
from engine_pins.index.client import Index, Release, UnknownPackage
from engine_pins.workspace.model import LockSpec


def why_unavailable(index: Index, spec: LockSpec, wanted: Entry) -> tuple[str, str | None] | None:
    """A message and a hint, or None where some release that the entry allows can be used."""
    index = index.for_lock(spec)
    try:
        every = index.releases(wanted.name, ignore_cutoff=True)
    except UnknownPackage:
        return f"the index has no package named {wanted.name}", None
    allowed = [release for release in every if wanted.allows(release.version)]
    if not allowed:
        nearest = nearest_releases(every, wanted.version) if wanted.version else None
        return f"no release matches {wanted}", nearest and f"the nearest releases are {nearest}"
    visible = [release for release in index.releases(wanted.name) if wanted.allows(release.version)]
    if not visible:
        cutoff, day = (index.view.cutoff or "")[:10], first_visible_day(allowed)
        hint = day and f"move the cut-off to {day} or later"
        return f"the cut-off of {cutoff} hides {wanted}", hint
    return _not_for_target(visible, spec, wanted, index.view.may_build(wanted.name))


def nearest_releases(releases: Sequence[Release], version: str) -> str:
    versions = [release.version for release in releases if not release.yanked]
    final = [item for item in versions if not item.is_prerelease] or versions
    place = bisect(final, Version(version))
    return ", ".join(map(str, final[max(0, min(place - 2, len(final) - 4)) :][:4]))


def first_visible_day(releases: Sequence[Release]) -> str | None:
    """The earliest date that, as a cut-off, shows all the files of one of these releases."""
    from datetime import timedelta

    uploads = ([file.upload_time for file in item.files if file.upload_time] for item in releases)
    days = [max(times).date() + timedelta(days=1) for times in uploads if times]
    return min(days).isoformat() if days else None


def platform_hint(index: Index, spec: LockSpec, explanation: str) -> str | None:
    """Where uv found no usable wheel, whether a newer glibc in `platform` would give it one."""
    pattern = (
        r"([\w.-]+)(?:\[[^\]]*\])?(?:\{[^}]*\})?([<>=!~][^\s]*\w) ha(?:s|ve) no (?:usable )?wheels"
    )
    for name, specifier in re.findall(pattern, explanation):
        try:
            specifier_set(specifier)
        except ValueError:
            continue
        found = why_unavailable(index, spec, Entry(spec.output, 0, name, specifier=specifier))
        if found and found[1]:
            return f"{found[0]}; {found[1]}"
    return None


def _not_for_target(
    releases: Sequence[Release], spec: LockSpec, wanted: Entry, may_build: bool
) -> tuple[str, str | None] | None:
    target = spec.target
    pythons = [file.requires_python for release in releases for file in release.files]
    if target.python and pythons and not any(_admits(item, target.python) for item in pythons):
        return f"{wanted} needs Python {pythons[-1]}, and the target is {target.python}", None
    if any(item.wheels_for(target) or (item.sdist and may_build) for item in releases):
        return None
    glibcs = [
        (int(found[1]), int(found[2]))
        for release in releases
        for file in release.files
        for found in re.finditer(rf"manylinux_(\d+)_(\d+)_{target.machine}", file.filename)
    ]
    hint = None
    if target.glibc and glibcs and min(glibcs) > target.glibc:
        major, minor = min(glibcs)
        platform = f"{target.machine}-manylinux_{major}_{minor}"
        hint = f"its wheels need glibc {major}.{minor}: set the platform to {platform}"
    return f"{wanted} has no wheel for {target}", hint


def _admits(requires_python: str | None, python: str) -> bool:
    try:
        return specifier_set(requires_python or "").contains(python, prereleases=True)
    except ValueError:
        return True
