"""A release's imports against the packages that it depends on."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.formats.entry import normalise
from engine_pins.formats.markers import applies
from engine_pins.index.client import Index
from engine_pins.progress import Progress
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.dependencies.history import Edge, History, farther, installable
from engine_pins.scan.dependencies.importer import Importer, read_importer
from engine_pins.scan.dependencies.pairs import Break, Fit, Pair
from engine_pins.scan.view.installation import Installation, blind_spot
from engine_pins.scan.view.layout import NOT_A_LIBRARY
from engine_pins.scan.wording import counted, some


def declared_ranges(
    index: Index, name: str, version: str, extras: Collection[str] = ()
) -> dict[str, SpecifierSet]:
    """Its direct dependencies on the index's target."""
    ranges: dict[str, SpecifierSet] = {}
    for requirement in index.metadata(name, version).requires:
        other = normalise(requirement.name)
        if other != name and applies(requirement.marker, index.target, extras):
            ranges[other] = ranges.get(other, SpecifierSet()) & requirement.specifier
    return ranges


def check_dependencies(
    base: Installation, name: str, named: Collection[str], progress: Progress
) -> tuple[dict[Symbol, Finding], Report]:
    """One package against the scanned others: a finding for each cause, and the blind spots.

    The `named` ones are also asked for top-level modules that they once had.
    """
    base.open_scanned(progress)
    importer = read_importer(base, base.require(name), progress)
    providers = [other for other in base.scanned if other != name and base.layout(other)]
    findings: dict[Symbol, Finding] = {}
    unchecked = unread_files(importer)
    outside = set(importer.imports) - sys.stdlib_module_names
    for done, provider in enumerate(providers, 1):
        progress(f"Checking the imports of {importer.layout}", done, len(providers))
        try:
            top_levels = base.require(provider).top_levels
            if provider in named:
                top_levels |= _former_top_levels(base, importer, provider)
            outside -= top_levels
            pair = Pair(base, importer, provider, top_levels)
            if pair.is_used:
                version = base.versions[provider]
                fit = pair.fit(version)
                unchecked += _blind_spots(pair, version, fit)
                causes = by_cause(fit.breaks)
                # Should the search of other releases fail, the breaks still stand.
                findings |= {c: broken_import(pair, version, c, causes[c]) for c in causes}
                findings |= {c: _with_history(findings[c], pair, fit, causes[c][0]) for c in causes}
        except CouldNotLook as error:
            unchecked.append(blind_spot(error))
    if outside:
        most_used = sorted(outside, key=lambda name: (-len(importer.imports[name]), name))
        what = f"what {importer.layout} imports from {some(most_used)}"
        unchecked.append(Unchecked(what, "no direct dependency or --with package provides that"))
    return findings, Report(unchecked=(*unchecked, *base.failures.values()))


def unread_files(importer: Importer) -> list[Unchecked]:
    if not importer.unparsable:
        return []
    what = f"{counted(len(importer.unparsable), 'file')} of {importer.layout}"
    return [Unchecked(what, f"this Python can't parse {some(importer.unparsable)}")]


def _blind_spots(pair: Pair, version: str, fit: Fit) -> list[Unchecked]:
    if not fit.unknown:
        return []
    what = (
        f"{len(fit.unknown)} of the {counted(fit.checked, 'name')} that {pair.importer.layout} "
        f"takes from {pair.provider} {version}"
    )
    examples = {why: symbol for symbol, why in reversed(fit.unknown.items())}
    return [Unchecked(what, "; ".join(f"{symbol}: {why}" for why, symbol in examples.items()))]


def by_cause(breaks: Iterable[Break]) -> dict[Symbol, list[Break]]:
    """In each group, those at module level come first."""
    causes: dict[Symbol, list[Break]] = {}
    for item in sorted(breaks, key=lambda item: (item.in_function, item.module, item.line)):
        causes.setdefault(item.cause, []).append(item)
    return causes


def broken_import(pair: Pair, version: str, cause: Symbol, breaks: Sequence[Break]) -> Finding:
    importer, first = pair.importer, breaks[0]
    place = f"{importer.layout.modules[first.module].path}:{first.line}"
    others = len({item.module for item in breaks}) - 1
    place += f" and {counted(others, 'other file')}" if others else ""
    names = [item.symbol.name for item in breaks if item.symbol.name and not cause.name]
    what = f"{some(names)} from `{cause}`" if names else f"`{cause}`"
    message = f"{importer.layout} imports {what} ({place}), which {pair.provider} {version} lacks"
    if first.in_function:
        message += "; it fails when that function is called"
        return Finding("broken-import", "warning", message, pair.provider)
    broken = {item.module for item in breaks if not item.in_function}
    if all(map(importer.is_script, broken)):
        message += f"; it takes down {counted(len(broken), 'script')} and no other module"
        return Finding("broken-import", "warning", message, pair.provider)
    down = importer.taken_down(broken)
    message += f"; it takes down {down} of {counted(len(importer.needs), 'module')}"
    return Finding("broken-import", "error", message, pair.provider)


def short_limit(edge: Edge) -> str:
    """The specifier that keeps to the good side: `<5.17`, `>=2.25`."""
    version = edge.bad if edge.is_removal else edge.good
    text = version.public
    while text.endswith(".0"):
        text = text.removesuffix(".0")
    return f"<{text}" if edge.is_removal else f">={text}"


def _with_history(finding: Finding, pair: Pair, fit: Fit, first: Break) -> Finding:
    provider, current = pair.provider, Version(pair.base.versions[pair.provider])
    versions = sorted({*installable(pair.base.index, provider), current})
    history = History(pair, versions, {item.symbol for item in fit.breaks})
    good = history.nearest_good(first.symbol, current, sure=False)
    if good is None:
        story = f"no release of {provider} that was tried has it"
        return replace(finding, message=f"{finding.message}; {story}")
    edge = history.edge(first.symbol, good, current)
    story = f"last bad {edge.bad}, first good {edge.good}"
    if edge.is_removal:
        story = f"last good {edge.good}, first bad {edge.bad}"
        if (gone := history.edge(first.cause, good, current)) != edge:
            story += f" (the module itself is gone since {gone.bad})"
    if history.works(first.symbol, edge.good) is None:
        story += f"; {edge.good} itself could not be checked for it"
    hint = f"require `{provider}{short_limit(edge)}`"
    return replace(finding, message=f"{finding.message}; {story}", hint=hint)


def _former_top_levels(base: Installation, importer: Importer, provider: str) -> frozenset[str]:
    """Those that the importer uses, that nobody has now, and that an earlier release had."""
    orphans = {
        top_level
        for top_level in importer.imports
        if top_level not in sys.stdlib_module_names and not base.providers(top_level)
        if not NOT_A_LIBRARY.fullmatch(top_level)
    }
    if not orphans:
        return frozenset()
    current = Version(base.versions[provider])
    versions = [*(v for v in installable(base.index, provider) if v < current), current]
    earlier = (versions[at] for at in farther(len(versions) - 1, len(versions), -1))
    layouts = (base.with_versions({provider: str(v)}, ()).layout(provider) for v in earlier)
    wheels = (layout for layout in layouts if layout and layout.archive.file.is_wheel)
    return frozenset(top for layout in wheels for top in layout.top_levels & orphans)
