"""`missing-library` and `missing-symbol`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest

from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.formats.target import USUAL_PLATFORM
from engine_pins.progress import Progress
from engine_pins.scan.dependencies.releases import declared_ranges, installable
from engine_pins.scan.native.cuda import Supply
from engine_pins.scan.native.demangle import demangle
from engine_pins.scan.native.faults import MISSING_LIBRARY, TORCH, Fault, Loader
from engine_pins.scan.native.linkage import shared_libraries
from engine_pins.scan.view.installation import Installation, blind_spot, in_parallel
from engine_pins.scan.wording import counted, some

_RELEASES_CONSIDERED = 40
_RELEASES_OPENED = 8


def check_native(installation: Installation, progress: Progress) -> Report:
    """Every wheel of the installation."""
    loader = _on_linux(installation)
    if loader is None:
        return _not_for_linux(installation)
    return _check(loader, installation.scanned, None, progress)


def check_moved_native(now: Installation, before: Installation, progress: Progress) -> Report:
    """What is new in the wheels that moved, and in all of them if torch or CUDA did."""
    loader, earlier = _on_linux(now), _on_linux(before)
    if loader is None:
        return _not_for_linux(now)
    changed = {name for name, _ in now.versions.items() ^ before.versions.items()}
    moves_the_base = any(name == TORCH or name.startswith("nvidia-") for name in changed)
    names = [name for name in now.scanned if moves_the_base or name in changed]
    return _check(loader, names, earlier, progress)


def _on_linux(installation: Installation) -> Loader | None:
    """A lock for every platform is judged where engines run."""
    target = installation.index.target
    if target.platform:
        return Loader(installation) if target.system == "linux" else None
    index = installation.index.with_options(target=replace(target, platform=USUAL_PLATFORM))
    return Loader(Installation(index, installation.versions, installation.scanned))


def _not_for_linux(installation: Installation) -> Report:
    if TORCH not in installation.versions:
        return Report()
    what = f"compiled code for {installation.index.target.platform}"
    return Report(unchecked=(Unchecked(what, "only Linux wheels are read"),))


def _check(
    loader: Loader, names: Collection[str], earlier: Loader | None, progress: Progress
) -> Report:
    installation = loader.installation
    installation.open_scanned(progress)
    compiled = []
    for name in names:
        layout = installation.layout(name)
        if layout and shared_libraries(layout.archive):
            compiled.append(name)

    def read(name: str) -> None:
        with suppress(CouldNotLook):  # It fails again below, and is reported there.
            loader.linkages(name)

    for done, _ in enumerate(in_parallel(read, compiled), 1):
        progress("Reading compiled code", done, len(compiled))

    findings: list[Finding] = []
    unchecked = list(installation.failures.values())
    for name in compiled:
        try:
            unchecked += _blind_spots(loader, name)
            faults = loader.faults(name)
            if faults and earlier:
                faults = _new_faults(faults, earlier, name)
            if faults:
                findings += _findings(loader, name, faults)
        except CouldNotLook as error:
            unchecked.append(blind_spot(error))
    return Report(tuple(findings), tuple(unchecked))


def _new_faults(faults: list[Fault], earlier: Loader, name: str) -> list[Fault]:
    if name not in earlier.installation.versions:
        return faults
    earlier.installation.open_scanned()
    if not earlier.installation.layout(name):
        return faults
    known = {fault.needed for fault in earlier.faults(name)}
    return [fault for fault in faults if fault.needed not in known]


def _blind_spots(loader: Loader, name: str) -> Iterator[Unchecked]:
    release = loader.installation.require(name)
    if damaged := [path for path, linkage in loader.linkages(name).items() if linkage is None]:
        yield Unchecked(f"{some(damaged)} in {release}", "it can't be read as a shared library")
    if needs := loader.left_to_the_machine(name):
        why = "the lock doesn't hold that, so it must come from the machine"
        yield Unchecked(f"whether {release} finds {some(needs)}", why)


def _findings(loader: Loader, name: str, faults: list[Fault]) -> Iterator[Finding]:
    release = loader.installation.require(name)
    hint = _hint(loader, name)
    for code in dict.fromkeys(fault.code for fault in faults):
        group = [fault for fault in faults if fault.code == code]
        first = group[0]
        place = first.path
        if others := len({fault.path for fault in group}) - 1:
            place += f" and {counted(others, 'other file')}"
        if code == MISSING_LIBRARY:
            needs = some(fault.needed for fault in group)
            message = f"{release} needs {needs} ({place}), but {_instead(loader, first.needed)}"
        else:
            needs = some(f"`{demangle(fault.needed)}`" for fault in group)
            torch = loader.installation.require(TORCH)
            message = (
                f"{release} needs {needs} ({place}), which {torch} doesn't export in that form"
            )
        yield Finding(code, "error", message, name, hint=hint, subject=first.needed)


def _instead(loader: Loader, library: str) -> str:
    """What there is in the place of a missing library."""
    cuda, supply = loader.cuda, loader.cuda.supply(library)
    if supply is Supply.OTHER_VERSION:
        return f"the lock ships {some(cuda.other_versions(library))}"
    if supply is not Supply.OTHER_CUDA:
        return f"{loader.installation.require(TORCH)} is built for another accelerator"
    if cuda.in_lock:
        return f"the lock ships CUDA {some(sorted(cuda.in_lock))}"
    return f"the accelerator is {loader.installation.index.target.accelerator}"


def _hint(loader: Loader, name: str) -> str:
    with suppress(CouldNotLook):  # The fault stands without it.
        for version in islice(_nearby_releases(loader.installation, name), _RELEASES_OPENED):
            other = loader.with_version(name, version)
            if other.linkages(name) and not other.faults(name):
                return f"the nearest release that fits is {name} {version}"
    return f"take a build of {name} for this lock's torch and CUDA; no release nearby fits"


def _nearby_releases(installation: Installation, name: str) -> Iterator[str]:
    """With a wheel, and not declared to be for another torch. The nearest come first."""
    index, locked = installation.index, Version(installation.versions[name])
    releases = installable(index, name, wheels_only=True)
    newer = [version for version in releases if version > locked]
    older = [version for version in reversed(releases) if version < locked]
    by_distance = [version for both in zip_longest(newer, older) for version in both if version]
    torch = installation.versions.get(TORCH)
    for version in map(str, by_distance[:_RELEASES_CONSIDERED]):
        wanted = declared_ranges(index, name, version).get(TORCH)
        if not torch or not wanted or wanted.contains(torch, prereleases=True):
            yield version
