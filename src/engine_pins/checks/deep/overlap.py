"""`file-overlap`: two wheels that put different bytes at one path."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.checks.deep.lookup import Published, ask_each
from engine_pins.checks.model import Gap, Result, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import overlap
from engine_pins.formats.target import USUAL_PLATFORM
from engine_pins.index.client import Index
from engine_pins.index.releases import File
from engine_pins.progress import Progress

_CACHE_KIND = "installed-files"
# Packaged by mistake in many wheels, and imported by none.
_STRAY = r"(?i)(?:tests?|docs?|examples?)/|(?:<data>/)?(?:readme|licen[cs]e|changelog|notice)[^/]*$"


def check_overlap(published: Published, progress: Progress) -> Iterator[Result]:
    checked, target = published.checked, published.checked.spec.target
    if not target.platform:
        # Wheels for different platforms never meet, so one platform has to be chosen.
        target = replace(target, platform=USUAL_PLATFORM)
        yield Gap(checked.name, "overlapping files on platforms other than x86 Linux")
    wheels = {}
    for entry, release in published.releases.items():
        if entry.is_dropped:
            continue
        if release and (fitting := release.wheels_for(target)):
            wheels[entry] = fitting[0]
        elif release and not release.wheels_for(checked.spec.target):
            yield Gap(pin(entry), "overlapping files, since it has no wheel")

    def installed_files(entry: Entry) -> dict[str, str]:
        return _installed_files(wheels[entry], published.index)

    contents, gaps = ask_each(wheels, installed_files, f"Wheels for {checked.name}", progress)
    yield from gaps
    for (first, second), paths in _clashes(contents).items():
        if first.name != second.name and overlap(first.marker, second.marker, target):
            message = (
                f"{pin(first)} and {pin(second)} in {{locks}} install different bytes at "
                f"{listed(sorted(paths), 2)}"
            )
            hint = "the one installed last wins: `omit` one of them, or drop what needs it"
            yield checked.warning(second, "file-overlap", message, hint)


def _clashes(contents: dict[Entry, dict[str, str]]) -> dict[tuple[Entry, Entry], list[str]]:
    owners: dict[str, tuple[Entry, ...]] = {}
    clashes: dict[tuple[Entry, Entry], list[str]] = {}
    for entry, files in contents.items():
        for path, fingerprint in files.items():
            for earlier in owners.get(path, ()):
                if contents[earlier][path] != fingerprint and not re.match(_STRAY, path):
                    clashes.setdefault((earlier, entry), []).append(path)
            owners[path] = (*owners.get(path, ()), entry)
    return clashes


def _installed_files(wheel: File, index: Index) -> dict[str, str]:
    """Each path that the wheel installs, with the size and checksum that its file list gives."""
    if wheel.sha256 and (cached := index.cache.get(_CACHE_KIND, wheel.sha256)):
        return dict(json.loads(cached))
    archive = index.open_file(wheel)
    files = {
        _installed_path(name): "{}:{}".format(*archive.fingerprint(name))
        for name in archive.names
        if not name.endswith("/") and not re.match(r"[^/]+\.(?:dist-info|data/headers)/", name)
    }
    if wheel.sha256:
        index.cache.put(_CACHE_KIND, wheel.sha256, json.dumps(files).encode())
    return files


def _installed_path(name: str) -> str:
    """From site-packages; scripts and data go elsewhere, and get their scheme's name."""
    placed = re.fullmatch(r"[^/]+\.data/(\w+)/(.+)", name)
    if not placed:
        return name
    return placed[2] if placed[1] in ("purelib", "platlib") else f"<{placed[1]}>/{placed[2]}"
