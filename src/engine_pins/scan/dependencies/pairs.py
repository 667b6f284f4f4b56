"""One release's imports against one release of a package that provides them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from engine_pins.python.scopes import module_scope
from engine_pins.scan.code.breaks import Judge, Symbol, Verdict
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.uses import find_uses
from engine_pins.scan.dependencies.importer import Importer
from engine_pins.scan.memory import fingerprint, remembered
from engine_pins.scan.view.answers import GATED, NO, YES
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.modules import View


class Break(NamedTuple):
    symbol: Symbol
    module: str
    """The importer's."""
    line: int
    in_function: bool
    lacks_module: bool

    @property
    def cause(self) -> Symbol:
        """All the names taken from one missing module have one cause."""
        return Symbol(self.symbol.module) if self.lacks_module else self.symbol


class Fit(NamedTuple):
    breaks: tuple[Break, ...]
    unknown: dict[Symbol, str]
    """With what hides each answer."""
    checked: int


class Pair:
    def __init__(
        self, base: Installation, importer: Importer, provider: str, top_levels: Collection[str]
    ) -> None:
        """`top_levels` are the modules that the provider answers for, in any of its releases."""
        self.base, self.importer, self.provider = base, importer, provider
        self._top_levels = frozenset(top_levels)

    @property
    def is_used(self) -> bool:
        return not self._top_levels.isdisjoint(self.importer.imports)

    def fit(self, version: str, only: Collection[Symbol] = ()) -> Fit:
        """For all the imports, or `only` some. Raises CouldNotLook."""
        installation = self.base.with_versions({self.provider: version}, [self.provider])
        installation.require(self.provider)
        about = [
            self.importer.layout.archive.key,
            fingerprint(installation),
            sorted(self._top_levels),
            sorted(only),
        ]
        breaks, unknown, checked = remembered(
            installation, "fits", about, lambda: self._judge(installation, only)
        )
        return Fit(
            tuple(Break(Symbol(*symbol), *rest) for symbol, *rest in breaks),
            {Symbol(*symbol): why for symbol, why in unknown},
            checked,
        )

    def _judge(self, installation: Installation, only: Collection[Symbol]) -> list[Any]:
        layout = installation.require(self.provider)
        wanted = {
            module: [symbol for symbol in symbols if symbol in only or not only]
            for module, symbols in self.importer.symbols(
                self._top_levels, installation.find
            ).items()
        }
        symbols = {symbol for group in wanted.values() for symbol in group}
        layout.prefetch({name for symbol in symbols for name in (symbol.module, symbol.top_level)})

        view = View(installation)
        vanished = {top for top in self._top_levels if installation.has_lost(self.provider, top)}
        judge = Judge(view, Guards(view, every_condition_gates=True), vanished)
        elsewhere = {s for s in symbols if installation.find(s.module) and not judge.is_scanned(s)}
        answers = {symbol: judge.exists(symbol) for symbol in sorted(symbols - elsewhere)}
        unknown = {s: answer.why for s, answer in answers.items() if answer.holds is None}
        breaks = []
        for module, group in wanted.items():
            if any(answers.get(symbol) is NO for symbol in group):
                for verdict in self._verdicts(judge, module, group):
                    if verdict.answer is NO:
                        breaks.append(Break(verdict.symbol, module, *verdict[2:]))
                    elif verdict.answer.why == GATED:
                        unknown[verdict.symbol] = GATED
        return [breaks, sorted(unknown.items()), len(answers)]

    def _verdicts(self, judge: Judge, module: str, symbols: list[Symbol]) -> Iterable[Verdict]:
        """Only a file that names something missing is parsed again, to see what guards it."""
        source = self.importer.source(module)
        uses = list(find_uses(module_scope(source), inside_functions=False))
        verdicts = judge.verdicts(source, uses)
        return (v for v in verdicts if v.symbol in symbols and v.answer is not YES)
