"""From the breaks of a pair to findings, whose severity follows reach."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine_pins.findings import Finding, Unchecked
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.problems import Problem
from engine_pins.scan.dependencies.history import History
from engine_pins.scan.dependencies.pairs import Break, Fit, Pair
from engine_pins.scan.dependencies.reach import Distance
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.wording import counted, some

_log = logging.getLogger(__name__)
_PROVIDERS_NAMED = 2


class Cause(NamedTuple):
    """One missing module or name, with the places nearest to the user where it fails."""

    symbol: Symbol
    distance: Distance
    breaks: list[Break]

    @property
    def is_attribute_in_function(self) -> bool:
        """Such a name is often one that a third package patches in, or a slip in dead code."""
        return all(item.is_attribute and item.in_function for item in self.breaks)


def causes_of(breaks: Iterable[Break], distance_to: Callable[[str, bool], Distance]) -> list[Cause]:
    causes: dict[Symbol, Cause] = {}
    for item in sorted(breaks, key=lambda item: (item.in_function, item.module, item.line)):
        distance = distance_to(item.module, item.in_function)
        known = causes.get(item.cause)
        if known is None or distance < known.distance:
            causes[item.cause] = Cause(item.cause, distance, [item])
        elif distance == known.distance:
            known.breaks.append(item)
    return list(causes.values())


def broken_import(pair: Pair, cause: Cause) -> Finding:
    return Finding(
        "broken-import",
        "error" if cause.distance is Distance.LOADED else "warning",
        f"{describe(pair, cause)}; {_effect(pair, cause)}",
        pair.provider if pair.provider_version else pair.importer,
        subject=str(cause.symbol),
    )


def describe(pair: Pair, cause: Cause) -> str:
    importer, first = pair.release, cause.breaks[0]
    place = f"{importer.layout.modules[first.module].path}:{first.line}"
    if others := len({item.module for item in cause.breaks}) - 1:
        place += f" and {counted(others, 'other file')}"
    what = f"`{cause.symbol}`"
    if not cause.symbol.name and (names := [b.symbol.name for b in cause.breaks if b.symbol.name]):
        what = f"{some(names)} from {what}"
    verb = "uses" if first.is_attribute else "imports"
    return f"{importer.layout} {verb} {what} ({place}), which {pair.lacker} lacks"


def _effect(pair: Pair, cause: Cause) -> str:
    importer = pair.release
    broken = {item.module for item in cause.breaks if not item.in_function}
    if not broken:
        return "it fails when that function is called"
    if cause.distance is Distance.LOADED:
        down = importer.taken_down(broken)
        return f"it takes down {len(down)} of {counted(len(importer.modules), 'module')}"
    if all(map(importer.is_script, broken)):
        return f"it takes down {counted(len(broken), 'script')} and no other module"
    return "it fails only where that module is loaded on demand"


def history_of(pair: Pair, causes: Iterable[Cause]) -> History:
    return History(pair, {item.symbol for cause in causes for item in cause.breaks})


def with_history(finding: Finding, pair: Pair, cause: Cause, history: History) -> Finding:
    """With the last good pair. Raises CouldNotLook."""
    provider, symbol = pair.provider, cause.breaks[0].symbol
    locked = history.locked
    good = history.nearest_good(symbol, locked, sure=False)
    if good is None:
        story = f"no release of {provider} that was tried has it"
        return replace(finding, message=f"{finding.message}; {story}")
    edge = history.edge(symbol, good, locked)
    story = f"last bad {edge.bad}, first good {edge.good}"
    if edge.is_removal:
        story = f"last good {edge.good}, first bad {edge.bad}"
        if (gone := history.edge(cause.symbol, good, locked)) != edge:
            story += f" (the module itself is gone since {gone.bad})"
    if history.works(symbol, edge.good) is None:
        story += f"; {edge.good} itself could not be checked for it"
    good_pair = f"{pair.release.layout} with {provider} {edge.good}"
    hint = f"require `{provider}{edge.specifier}`: the nearest good pair is {good_pair}"
    return replace(finding, message=f"{finding.message}; {story}", hint=hint)


def misuse(pair: Pair, problem: Problem, distance: Distance) -> Finding:
    is_error = problem.severity == "error" and distance is Distance.LOADED
    place = f"{pair.release.layout.modules[problem.module].path}:{problem.span.line}"
    return Finding(
        problem.code,
        "error" if is_error else "warning",
        f"{pair.release.layout} ({place}): {problem.message}",
        pair.provider,
        subject=problem.subject,
    )


def count_unreached(descriptions: Sequence[str]) -> list[Unchecked]:
    for description in descriptions:
        _log.info("not reached: %s", description)
    if not descriptions:
        return []
    what = f"{counted(len(descriptions), 'break')} between packages"
    return [Unchecked(what, "nothing that you use reaches that code; -v shows where")]


def count_unknown(importer: Layout, fits: Mapping[str, Fit]) -> list[Unchecked]:
    """`fits` are by provider. Each reason comes with an example."""
    providers = Counter(name for name, fit in fits.items() for _ in fit.unknown)
    if not providers:
        return []
    shares = providers.most_common()
    if len(shares) > _PROVIDERS_NAMED + 1:
        others = sum(number for _, number in shares[_PROVIDERS_NAMED:])
        shares[_PROVIDERS_NAMED:] = [("others", others)]
    where = ", ".join(f"{number} from {name}" for name, number in shares)
    checked = counted(sum(fit.checked for fit in fits.values()), "name")
    what = f"{providers.total()} of the {checked} that {importer} imports ({where})"
    examples: dict[str, Symbol] = {}
    for fit in fits.values():
        for symbol, why in fit.unknown.items():
            examples.setdefault(why, symbol)
    return [Unchecked(what, "; ".join(f"{symbol}: {why}" for why, symbol in examples.items()))]
