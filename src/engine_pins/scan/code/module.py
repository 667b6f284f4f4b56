"""One module under check: what every rule asks of it, and where the rules report."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import TypeVar

from engine_pins.findings import Severity
from engine_pins.python.scopes import Scope
from engine_pins.python.source import Source
from engine_pins.python.values import Class, Truth, Value
from engine_pins.scan.code.additions import Additions, find_additions
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.environment import ConditionEvaluator, Environment, Importer
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.problems import Doubt, Problem, Results, Rewrite, Span
from engine_pins.scan.code.releases import Releases
from engine_pins.scan.code.uses import Context, Expression, Import, find_every_use
from engine_pins.scan.view.answers import GATED, NO
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View
from engine_pins.scan.view.parameters import Signature
from engine_pins.scan.wording import signature_lines

_Node = TypeVar("_Node", bound=ast.AST)

Host = Callable[[Environment], Value]
"""Gives the class that a mixin is mixed into, or that a function is patched into."""


class CheckedModule:
    """A rule reads `now`, and asks the same of `before` to learn what has changed."""

    def __init__(
        self,
        scope: Scope,
        releases: Releases,
        importer: Importer,
        *,
        is_library: bool,
        hosts: Mapping[ast.AST, Host] = {},
        is_guess: bool = False,
    ) -> None:
        """With `hosts`, only the code inside those definitions is checked.

        In a guess, a host or a renamed class was inferred from names, and nothing is an error.
        """
        self.scope = scope
        self.source = scope.source
        self.releases = releases
        self.is_library = is_library
        self.hosts = hosts
        self.is_guess = is_guess
        self.results = Results([], [], [])
        self.uses: list[Import | Expression] = _uses_in(scope)
        self._by_kind: dict[type, list[Import | Expression]] = defaultdict(list)
        for use in self.uses:
            self._by_kind[type(use.node)].append(use)
        conditions = ConditionEvaluator(releases.now, importer)
        self.guards = Guards(
            releases.now,
            every_condition_gates=is_library,
            evaluator=conditions,
            own_scope=importer.own_scope,
        )
        self.additions: Additions = find_additions(self.source, self.uses, self.guards)
        self.importer = replace(importer, stubs=self.additions.modules)
        self._environments: dict[View, Environment] = {}
        self._imported_classes: dict[Scope, list[tuple[Symbol, Class]]] = {}
        self.now = self._environment(releases.now)
        self.before = self._environment(releases.before) if releases.before else None

    def nodes(self, kind: type[_Node]) -> Iterator[tuple[_Node, Context]]:
        """Those of one kind that may run."""
        for use in self._by_kind[kind]:
            is_checked = not self.hosts or any(_encloses(host, use.node) for host in self.hosts)
            if is_checked and isinstance(use.node, kind):
                yield use.node, use.context

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        parents = {}
        for parent in ast.walk(self.source.tree):
            for child in ast.iter_child_nodes(parent):
                parents[child] = parent
        return parents

    def hosted(
        self, definition: ast.AST, scope: Scope, host: Host, *, is_guess: bool = False
    ) -> "CheckedModule":
        """A mixin or a patched-in function, to be checked with `self` as the host's."""
        module = scope
        while module.parent:
            module = module.parent
        return self._again(module, {definition: host}, is_guess or self.is_guess)

    def with_renamed_classes(self) -> "CheckedModule | None":
        """This module with a likely successor for each lost class. None if there is none."""
        for use in self.uses if self.before else ():
            symbol = Symbol(use.module, use.name) if isinstance(use, Import) else None
            if not symbol or symbol.top_level not in self.releases.top_levels or not symbol.name:
                continue
            if self.releases.now.can_import(*symbol) is NO and self.releases.moves.successor(
                symbol
            ):
                return self._again(self.scope, {}, True)
        return None

    def worked(self, is_broken: Callable[[Environment], Truth]) -> bool:
        """Whether something that is broken now is known to have been right in the old release."""
        return self.before is not None and is_broken(self.before) is False

    def since(self, layout: Layout, is_broken: Callable[[Environment], Truth]) -> str:
        """The end of a message on something that worked before: when it broke, if not just now."""
        if self.is_library or not self.worked(is_broken):
            return ""
        return self.releases.since(layout, lambda view: is_broken(self._environment(view)))

    def old_and_new(
        self, layout: Layout, old: Signature | None, new: Signature | None, names: Collection[str]
    ) -> str:
        """The signatures, for a hint. `names` are the parameters that the finding is about."""
        version = self.releases.old_version(layout.name)
        shown = {version: old, layout.version: new}
        return signature_lines({v: each for v, each in shown.items() if v and each}, names)

    def imported_classes(self, scope: Scope) -> list[tuple[Symbol, Class]]:
        """The releases' classes that this scope imports or sees imported."""
        if scope not in self._imported_classes:
            found = self._imported_classes[scope] = []
            for symbol in _imports_seen_from(scope):
                is_scanned = symbol.top_level in self.releases.top_levels
                if is_scanned and isinstance(cls := self.now.evaluator.imported(*symbol), Class):
                    found.append((symbol, cls))
        return self._imported_classes[scope]

    def imported_sources(self) -> Iterator[Source]:
        """The user's other modules that this one imports."""
        own = self.importer.own
        for use in self.uses:
            if not own or not isinstance(use, Import):
                continue
            if scope := own.scope(f"{use.module}.{use.name}") or own.scope(use.module):
                yield scope.source

    def surfaces(
        self, context: Context, errors: frozenset[str], subject: str, layout: Layout, line: int
    ) -> bool:
        """Whether a failure here is reached and not handled. If that is unknown, it is a doubt."""
        fails = self.guards.fails(context, errors)
        if fails is None:
            self.doubt(subject, layout, line, GATED)
        return bool(fails)

    def doubt(self, subject: str, layout: Layout, line: int, why: str) -> None:
        if not self.hosts and not self.is_guess:
            self.results.doubts.append(Doubt(subject, layout.name, line, why))

    def report(
        self,
        code: str,
        severity: Severity,
        subject: str,
        layout: Layout,
        span: Span,
        context: Context,
        message: str,
        hint: str | None = None,
        *,
        fix: Sequence[Rewrite] = (),
    ) -> None:
        if self.is_guess and severity == "error":
            severity = "warning"
        problem = Problem(code, severity, subject, layout.name, self.source.name, span, message)
        problem = problem._replace(hint=hint, in_function=context.in_function, fix=tuple(fix))
        self.results.problems.append(problem)

    def _again(
        self, scope: Scope, hosts: Mapping[ast.AST, Host], is_guess: bool
    ) -> "CheckedModule":
        part = CheckedModule(
            scope, self.releases, self.importer, is_library=False, hosts=hosts, is_guess=is_guess
        )
        part.results = self.results
        return part

    def _environment(self, view: View) -> Environment:
        if view not in self._environments:
            find_home = partial(self.releases.find_home, view, may_guess=self.is_guess)
            # A library whose import fails is broken already, and the search is costly.
            environment = Environment(
                view, self.importer, _nowhere if self.is_library else find_home
            )
            for definition, host in self.hosts.items():
                if isinstance(cls := host(environment), Class):
                    environment.evaluator.classes.hosts[definition] = cls
            self._environments[view] = environment
        return self._environments[view]


@lru_cache(maxsize=4)
def _uses_in(scope: Scope) -> list[Import | Expression]:
    return list(find_every_use(scope))


def _imports_seen_from(scope: Scope) -> Iterator[Symbol]:
    for outer in scope.outward():
        for bindings in outer.bindings.values():
            yield from (Symbol(b.module, b.name) for b in bindings if b.kind == "import")


def _nowhere(_: object) -> None:
    return None


def _encloses(outer: ast.AST, inner: ast.AST) -> bool:
    first, last = getattr(outer, "lineno", 0), getattr(outer, "end_lineno", 0)
    return first <= getattr(inner, "lineno", 0) <= last
