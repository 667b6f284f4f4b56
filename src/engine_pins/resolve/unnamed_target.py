"""Remaking a lock that names no Python or no platform, so that it loses nothing to this machine.

Such a lock holds what the machine that made it needed. The entries that would go tell what kind
of machine that was.
"""

import logging
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry, normalise
from engine_pins.formats.locks import Lock, parse_lock
from engine_pins.formats.markers import always_applies, applies, overlap
from engine_pins.formats.target import Target
from engine_pins.index.client import Index, UnknownPackage
from engine_pins.index.releases import admits_python
from engine_pins.resolve.failures import NoSolution
from engine_pins.resolve.problem import any_goes_back
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.repository_python import stated_target

_log = logging.getLogger(__name__)
_MINORS = range(8, 20)
_PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
_MAX_TRIES = 3

Condition = Callable[[Target], bool]


def without_losses(spec: LockSpec, files: Files, uv: Uv, remake: Callable[[Target], str]) -> str:
    """The lock's new text, from `remake` for the right target."""
    old, named = files.lock(spec.output), stated_target(spec, files)
    text = remake(named)
    if old is None or (named.python and named.platform):
        return text

    def losses(text: str) -> dict[Entry, Condition]:
        new = parse_lock(text.encode(), spec.output)
        return dict(_losses(old, new, spec, named, files, uv.index.for_lock(spec, files)))

    lost = losses(text)
    if not lost:
        return text
    fitting = [it for it in _candidates(spec, named) if all(needs(it) for needs in lost.values())]
    for target in fitting[:_MAX_TRIES]:
        with suppress(NoSolution):
            is_here = target.platform == _this_platform()
            other = remake(replace(target, platform=named.platform) if is_here else target)
            still_lost = losses(other)
            # What goes even there goes on every machine, as when an extra is no longer asked for.
            if still_lost.keys() == lost.keys():
                return text
            if still_lost.keys() < lost.keys():
                _log.info("%s names no target, and fits %s", files.name(spec.output), target)
                uv.fitting_targets[spec.output] = target
                return other
    entry = next(iter(lost))
    message = f"{files.name(spec.output)} names no target, and on this machine would lose {entry}"
    hint = "add --python-version and --python-platform to its command"
    raise InputError.at(entry.path, entry.line, message, hint)


def _losses(
    old: Lock, new: Lock, spec: LockSpec, named: Target, files: Files, index: Index
) -> Iterator[tuple[Entry, Condition]]:
    """Each entry that is gone though some other machine would keep it, and which would."""
    for entry in old.entries:
        now = new.by_name.get(entry.name, ())
        if not entry.version or entry.version in (it.version for it in now):
            continue
        condition = None
        if _is_universal(spec):
            condition = _by_own_marker(entry, new)
        elif not now:
            condition = _by_markers(entry, old, new, named, spec, files, index)
        elif not named.python and any_goes_back([entry], now):
            condition = _by_python(entry, index)
        if condition and any(map(condition, _candidates(spec, named))):
            yield entry, condition


def _by_own_marker(entry: Entry, new: Lock) -> Condition | None:
    """A universal lock starts at the Python that ran uv, and forgets all below it."""
    is_covered = any(overlap(entry.marker, it.marker) for it in new.by_name.get(entry.name, ()))
    if is_covered or applies(entry.marker, Target(f"3.{_MINORS[-1]}")):
        return None
    return lambda target: applies(entry.marker, target)


def _by_markers(
    entry: Entry, old: Lock, new: Lock, named: Target, spec: LockSpec, files: Files, index: Index
) -> Condition | None:
    wanted = read_inputs(spec, files).requirements
    needs: list[tuple[str | None, tuple[str, ...]]]
    needs = [(it.marker, ()) for it in wanted if it.name == entry.name]
    for name in entry.via or old.by_name:
        for parent in old.by_name.get(name, ()) if name in new.by_name else ():
            with suppress(UnknownPackage):
                needs += _needs_of(parent, entry.name, index)
    # What needed it on every machine has let go of it.
    if any(always_applies(marker, named, extras) for marker, extras in needs):
        return None
    return lambda target: any(applies(marker, target, extras) for marker, extras in needs)


def _needs_of(parent: Entry, name: str, index: Index) -> list[tuple[str | None, tuple[str, ...]]]:
    """The markers under which a locked release needs a package, each with all its extras."""
    if not parent.version or parent.url:
        return []
    metadata = index.metadata(parent.name, parent.version)
    needs = [it for it in metadata.requires if normalise(it.name) == name]
    return [(str(it.marker) if it.marker else None, tuple(metadata.extras)) for it in needs]


def _by_python(entry: Entry, index: Index) -> Condition:
    """A release may need a newer Python than this machine's."""
    offers = index.offers(entry.name, entry.version or "")
    floors = [file.requires_python for files in offers.values() for file in files]
    return lambda target: any(admits_python(floor, target.python) for floor in floors)


def _candidates(spec: LockSpec, named: Target) -> list[Target]:
    """The nearest to this machine first."""
    minors = sorted(_MINORS, key=lambda minor: abs(minor - sys.version_info.minor))
    pythons = [named.python] if named.python else [f"3.{minor}" for minor in minors]
    platforms: list[str | None] = [named.platform]
    if not named.platform and not _is_universal(spec):
        platforms = list(dict.fromkeys([_this_platform(), *_PLATFORMS]))
    return [Target(python, system) for system, python in product(platforms, pythons)]


def _this_platform() -> str | None:
    here = (sys.platform, platform.machine())
    targets = (Target(platform=name) for name in _PLATFORMS)
    return next((it.platform for it in targets if (it.system, it.machine) == here), _PLATFORMS[0])


def _is_universal(spec: LockSpec) -> bool:
    return "--universal" in spec.uv_args
