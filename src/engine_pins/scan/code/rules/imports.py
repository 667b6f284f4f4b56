"""Imports, and attributes of imported modules, that a release lacks."""

import ast
import builtins
from collections import defaultdict
from typing import NamedTuple

from engine_pins.findings import Severity
from engine_pins.python.scopes import STAR
from engine_pins.python.source import last_name
from engine_pins.python.values import Truth
from engine_pins.scan.code.breaks import Judge, Symbol, Verdict, spelled
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import MISSING_MODULE
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Placed, Span, name_span, span_of
from engine_pins.scan.code.rules.import_fixes import fix_import
from engine_pins.scan.code.uses import Condition, Expression, Import
from engine_pins.scan.view.answers import NO, PATCHED
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.neighbours import assigned_anywhere
from engine_pins.scan.wording import some

_CODE = "broken-import"
_SET_ELSEWHERE = "another module of the package puts it there"


class _Gap(NamedTuple):
    """A missing name at one place, or a missing module with all the names taken from it there."""

    symbol: Symbol
    node: Placed
    consequence: str = ""
    """For one that raises nothing: what comes of it."""


def check_imports(module: CheckedModule) -> None:
    _ImportCheck(module).run()


class _ImportCheck:
    """Gathers the uses that have one cause, and words each cause once."""

    def __init__(self, module: CheckedModule) -> None:
        self._module = module
        self._releases = releases = module.releases
        self._judge = Judge(releases.now, module.guards, releases.vanished, module.now.evaluator)
        self._gaps: dict[_Gap, list[Import | Expression]] = defaultdict(list)

    def run(self) -> None:
        module = self._module
        for use in module.uses:
            if verdict := self._judge.verdict(use, module.additions.names):
                self._note(use, verdict)
        gone = {gap.symbol.module for gap in self._gaps if not gap.symbol.name}
        for gap, uses in self._gaps.items():
            if isinstance(uses[0], Expression) and gap.symbol.name:
                if str(gap.symbol) in gone:
                    continue  # `a.b.c()` after a broken `import a.b` is the same fault.
                if self._is_set_elsewhere(gap.symbol):
                    self._doubt(gap.symbol, self._span(gap).line, _SET_ELSEWHERE)
                    continue
            self._report(gap, uses)
        self._check_starred_names()

    def _note(self, use: Import | Expression, verdict: Verdict) -> None:
        symbol, answer = verdict.symbol, verdict.answer
        consequence = ""
        if answer.holds is None:
            self._doubt(symbol, verdict.line, answer.why)
            return
        if answer.holds:
            consequence = self._quiet_consequence(use, symbol) if isinstance(use, Import) else ""
            if not consequence:
                return
        if self._module.importer.is_stubbed(str(symbol)):
            self._doubt(symbol, verdict.line, PATCHED)
            return
        node: Placed = use.node
        if self._judge.exists(Symbol(symbol.module)) is NO:
            symbol = Symbol(symbol.module)
            if isinstance(statement := self._module.parents[node], ast.ImportFrom):
                node = statement
        self._gaps[_Gap(symbol, node, consequence)].append(use)

    def _quiet_consequence(self, use: Import, symbol: Symbol) -> str:
        """For an import that worked, and that now fails where nothing shows it."""
        guards, before = self._module.guards, self._releases.before
        if (
            not before
            or self._judge.exists(symbol) is not NO
            or not before.can_import(*symbol).holds
        ):
            return ""
        for_types = [guard for guard in use.context.guards if _is_for_type_checkers(guard)]
        others = tuple(guard for guard in use.context.guards if guard not in for_types)
        if not guards.fails(use.context._replace(guards=others), frozenset()):
            return ""
        if use.context.caught & MISSING_MODULE:
            return "" if self._has_fallback(use) else "its failure is swallowed"
        return "only type checkers read this" if for_types else ""

    def _has_fallback(self, use: Import) -> bool:
        """Whether the handler does more than give up, or the name is imported another way too."""
        statement = self._module.parents[use.node]
        while not isinstance(statement, ast.Try | ast.Module):
            statement = self._module.parents[statement]
        for handler in getattr(statement, "handlers", ()):
            if any(isinstance(part, ast.Import | ast.ImportFrom) for part in ast.walk(handler)):
                return True
        wanted = Symbol(use.module, use.name)
        for other in self._module.uses:
            found = Symbol(other.module, other.name) if isinstance(other, Import) else wanted
            if found != wanted and str(found).endswith("." + str(wanted).rpartition(".")[2]):
                return True
        return False

    def _report(self, gap: _Gap, uses: list[Import | Expression]) -> None:
        module, symbol, context = self._module, gap.symbol, uses[0].context
        layout = self._layout(symbol)
        wanted = {use.name for use in uses if isinstance(use, Import) and use.name} - {symbol.name}
        wanted = wanted or self._attributes_read_from(str(symbol))
        hint = None
        if layout.name not in self._releases.now.installation.versions:
            message = f"`{symbol.module}` came with {layout}, which has left the lock"
            hint = f"add {layout.name} to your requirements"
        else:
            if symbol.name:
                message = f"`{symbol.module}` has no `{symbol.name}` in {layout}"
            else:
                taken = f" (for {some(sorted(wanted))})" if wanted else ""
                message = f"{layout} has no module `{symbol.module}`{taken}"
            message += self._since(symbol, layout)
            hint = self._hint(symbol, wanted)
        severity: Severity = "note" if gap.consequence else "error"
        message += f"; {gap.consequence}" if gap.consequence else ""
        fix = fix_import(module, gap.node, context)
        span = self._span(gap)
        module.report(_CODE, severity, str(symbol), layout, span, context, message, hint, fix=fix)

    def _hint(self, symbol: Symbol, wanted: set[str]) -> str | None:
        """`from a import b` may have been for a module, whose names have found homes."""
        moves, before = self._releases.moves, self._releases.before
        may_be_module = symbol.name and (not before or before.installation.find(str(symbol)))
        if may_be_module and any(moves.home(Symbol(str(symbol), name)) for name in wanted):
            return moves.hint(Symbol(str(symbol)), wanted)
        return moves.hint(symbol, wanted)

    def _since(self, symbol: Symbol, layout: Layout) -> str:
        def is_broken(environment: Environment) -> Truth:
            return environment.view.can_import(*symbol) is NO

        return self._module.since(layout, is_broken)

    def _check_starred_names(self) -> None:
        """A name that `from module import *` gave, and no longer gives."""
        module, now, before = self._module, self._releases.now, self._releases.before
        stars = [star.module for star in module.scope.bindings.get(STAR, ())]
        scanned = [star for star in stars if self._judge.is_scanned(Symbol(star))]
        if not before or not scanned:
            return
        for node, context in module.nodes(ast.Name):
            if context.scope.bindings_of(node.id) or hasattr(builtins, node.id):
                continue
            givers = [star for star in scanned if before.exports(star, node.id)]
            is_lost = all(module.now.evaluator.modules.exports(s, node.id) is False for s in stars)
            if not givers or not is_lost or not now.module_exists(givers[0]):
                continue
            if module.guards.fails(context, frozenset({"NameError", "Exception"})):
                self._report(_Gap(Symbol(givers[0], node.id), node), [Expression(node, context)])

    def _attributes_read_from(self, dotted: str) -> set[str]:
        """The names that the file reads from a module that it imports whole."""
        names = set()
        for node, context in self._module.nodes(ast.Attribute):
            if dotted in spelled(node.value, context.scope):
                names.add(node.attr)
        return names

    def _layout(self, symbol: Symbol) -> Layout:
        now = self._releases.now.installation
        owner = now.owner(str(symbol))
        return now.require(owner) if owner else self._releases.vanished[symbol.top_level]

    def _span(self, gap: _Gap) -> Span:
        if isinstance(gap.node, ast.Attribute):
            return name_span(gap.node, self._module.source)
        return span_of(gap.node, self._module.source)

    def _doubt(self, symbol: Symbol, line: int, why: str) -> None:
        self._module.doubt(str(symbol), self._layout(symbol), line, why)

    def _is_set_elsewhere(self, symbol: Symbol) -> bool:
        target = symbol.module.rpartition(".")[2], symbol.name
        return target in assigned_anywhere(self._layout(symbol))


def _is_for_type_checkers(guard: object) -> bool:
    return isinstance(guard, Condition) and guard.holds and last_name(guard.test) == "TYPE_CHECKING"
