"""Putting an earlier bump's floors to the test."""

from collections.abc import Collection, Iterable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.formats.entry import Entry
from engine_pins.index.client import Index
from engine_pins.scan.dependencies.history import installable
from engine_pins.scan.dependencies.imports import declared_ranges


def below_floors(
    index: Index,
    importer: str,
    versions: Mapping[str, str],
    extras: Collection[str],
    bounds: Iterable[Entry],
) -> dict[str, str]:
    """The versions to scan, with each floored package at the release just below its floor.

    The scan looks from the locked release upward, where a floor would always seem needless.
    """
    lowered = dict(versions)
    floors = [bound for bound in bounds if ">" in bound.specifier and bound.name in versions]
    declared = declared_ranges(index, importer, versions[importer], extras) if floors else {}
    for floor in (floor for floor in floors if floor.name in declared):
        older = declared[floor.name] & SpecifierSet(f"<{Version(versions[floor.name]).public}")
        if below := [v for v in installable(index, floor.name, older) if not floor.allows(v)]:
            lowered[floor.name] = str(max(below))
    return lowered
