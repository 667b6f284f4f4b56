"""Why a release can't be used at all: it is absent, too new, or not for the target."""

import re
from bisect import bisect
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from packaging.version import Version

from engine_pins.formats.entry import Entry, specifier_set
from engine_pins.formats.target import Target
from engine_pins.index.client import File, Index, Release, UnknownPackage
from engine_pins.workspace.model import LockSpec

_NEAREST = 4
_NO_DATES = "its index gives no upload times: exempt it with uv's `exclude-newer-package`"


class Unavailable(NamedTuple):
    """Why no release will do, and what would help."""

    message: str
    hint: str | None = None


def why_unavailable(index: Index, spec: LockSpec, wanted: Entry) -> Unavailable | None:
    """None where some release that the entry allows can be used."""
    index = index.for_lock(spec)
    try:
        every = index.releases(wanted.name, ignore_cutoff=True)
    except UnknownPackage:
        return Unavailable(f"the index has no package named {wanted.name}")
    allowed = [release for release in every if wanted.allows(release.version)]
    if not allowed:
        nearest = wanted.version and nearest_releases(every, wanted.version)
        hint = f"the nearest releases are {nearest}" if nearest else None
        return Unavailable(f"no release matches {wanted}", hint)
    visible = [release for release in index.releases(wanted.name) if wanted.allows(release.version)]
    if not visible:
        cutoff = index.view.package_cutoffs.get(wanted.name) or index.view.cutoff or "its index"
        day = first_visible_day(allowed)
        hint = f"move the cut-off to {day} or later" if day else _NO_DATES
        return Unavailable(f"the cut-off of {cutoff[:10]} hides {wanted}", hint)
    return _not_for_target(visible, spec.target, wanted, index.view.may_build(wanted.name))


def nearest_releases(releases: Sequence[Release], version: str) -> str:
    """A few versions on both sides of this one, for a message."""
    versions = [release.version for release in releases if not release.yanked]
    final = [item for item in versions if not item.is_prerelease] or versions
    centred = bisect(final, Version(version)) - _NEAREST // 2
    start = max(0, min(centred, len(final) - _NEAREST))
    return ", ".join(map(str, final[start : start + _NEAREST]))


def first_visible_day(releases: Sequence[Release]) -> str | None:
    """The earliest date that, as a cut-off, shows all the files of one of these releases."""
    days = []
    for release in releases:
        if uploads := [file.upload_time for file in release.files if file.upload_time]:
            days.append(max(uploads).date() + timedelta(days=1))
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
        if found and found.hint:
            return f"{found.message}; {found.hint}"
    return None


def _not_for_target(
    releases: Sequence[Release], target: Target, wanted: Entry, may_build: bool
) -> Unavailable | None:
    files = [file for release in releases for file in release.files]
    if target.python and not any(_admits(file.requires_python, target.python) for file in files):
        needed = files[-1].requires_python
        return Unavailable(f"{wanted} needs Python {needed}, and the target is {target.python}")
    if any(item.wheels_for(target) or (item.sdist and may_build) for item in releases):
        return None
    return Unavailable(f"{wanted} has no wheel for {target}", _glibc_hint(files, target))


def _glibc_hint(files: Sequence[File], target: Target) -> str | None:
    glibcs = []
    for file in files:
        tags = re.findall(rf"manylinux_(\d+)_(\d+)_{target.machine}", file.filename)
        glibcs += [(int(major), int(minor)) for major, minor in tags]
    if not target.glibc or not glibcs or min(glibcs) <= target.glibc:
        return None
    major, minor = min(glibcs)
    platform = f"{target.machine}-manylinux_{major}_{minor}"
    return f"its wheels need glibc {major}.{minor}: set the platform to {platform}"


def _admits(requires_python: str | None, python: str) -> bool:
    try:
        return specifier_set(requires_python or "").contains(python, prereleases=True)
    except ValueError:
        return True
