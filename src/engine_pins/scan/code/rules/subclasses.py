"""The user's subclasses of a release's classes, and the mixins in them."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.python.classes import has_decorator
from engine_pins.python.source import FunctionNode, last_name
from engine_pins.python.values import UNKNOWN, Class, Function, Instance, Super, Truth, Value
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import WRONG_ARGUMENTS
from engine_pins.scan.code.module import CheckedModule, Host
from engine_pins.scan.code.problems import header_span, span_of
from engine_pins.scan.code.rules.attributes import find_loss
from engine_pins.scan.code.rules.overrides import Override, check_override
from engine_pins.scan.code.uses import Context
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.search import modules_with
from engine_pins.scan.wording import label_of, some

_CODE = "broken-subclass"


def check_subclasses(module: CheckedModule) -> None:
    for node, context in module.nodes(ast.ClassDef):
        if module.hosts and node not in module.hosts:
            continue
        for base in node.bases:
            _check_is_class(module, base, context, "subclassed")
        subclass = _Subclass(module, Class(node, context.scope), context)
        if module.now.released_ancestors(subclass.host(module.now)):
            subclass.check()
    for call, context in module.nodes(ast.Call):
        if last_name(call.func) in ("isinstance", "issubclass") and len(call.args) == 2:
            for kind in _alternatives(call.args[1]):
                _check_is_class(module, kind, context, f"given to `{last_name(call.func)}`")


def mixins(module: CheckedModule) -> Iterator[CheckedModule]:
    """Each class of the user's that meets a release's only in a subclass that is defined here."""
    now = module.now
    for node, context in module.nodes(ast.ClassDef):
        host = Class(node, context.scope)
        if len(node.bases) < 2 or not now.released_ancestors(host):
            continue
        for ancestor in now.members.readable(host)[1:]:
            is_own = module.importer.is_own(ancestor.scope.source)
            is_mixin = is_own and not now.released_ancestors(ancestor)
            if is_mixin and module.guards.fails(context, frozenset()):
                yield module.hosted(ancestor.node, ancestor.scope, _always(host))


def _always(cls: Class) -> Host:
    return lambda environment: cls


class _Subclass:
    """One class statement. If it is a mixin's, `host` is the class that it is mixed into."""

    def __init__(self, module: CheckedModule, cls: Class, context: Context) -> None:
        self._module = module
        self._cls = cls
        self._context = context

    def host(self, environment: Environment) -> Class:
        return environment.evaluator.classes.hosts.get(self._cls.node, self._cls)

    def check(self) -> None:
        body = self._module.now.evaluator.classes.scope(self._cls)
        for node in self._cls.node.body:
            if not isinstance(node, FunctionNode) or node.name.endswith("__"):
                continue
            if not has_decorator(node, "overload", "setter", "deleter"):
                self._check_method(Function(node, body))
        if not self._module.hosts:
            self._check_abstract_methods()

    def _bases(self, environment: Environment) -> Value:
        """What the class overrides: the ancestors after it, less the user's own."""
        lineage = environment.members.lineage(self.host(environment))
        nodes = [getattr(ancestor, "node", None) for ancestor in lineage]
        if self._cls.node not in nodes:
            return UNKNOWN
        later = []
        for ancestor in lineage[nodes.index(self._cls.node) + 1 :]:
            is_class = isinstance(ancestor, Class)
            if not is_class or not self._module.importer.is_own(ancestor.scope.source):
                later.append(ancestor)
        return Super(tuple(later))

    def _check_method(self, method: Function) -> None:
        module, name = self._module, method.node.name
        label = f"{self._cls.node.name}.{name}"
        span = header_span(method.node, module.source)

        def original(environment: Environment) -> Value:
            return environment.evaluator.attribute(self._bases(environment), name)

        if loss := find_loss(module, self._bases, name):
            if not loss.was_field and module.guards.fails(self._context, frozenset()):
                message = f"`{label}` overrides nothing: {loss.message}"
                module.report(
                    _CODE, "warning", label, loss.layout, span, self._context, message, loss.hint
                )
        elif layout := module.now.layout_of(original(module.now)):
            bound = replace(method, is_bound=not has_decorator(method.node, "staticmethod"))
            lineage = module.now.released_ancestors(self.host(module.now))
            check_override(
                module, Override(_CODE, label, bound, original, lineage, span, self._context)
            )
            if self._is_no_longer_called(name, layout):
                message = f"`{label}` overrides a method that nothing in {layout} calls any more"
                module.report(_CODE, "warning", label, layout, span, self._context, message)

    def _is_no_longer_called(self, name: str, layout: Layout) -> bool:
        """Whether its ancestors called it on `self`, and now the release has no use for it."""
        module = self._module

        def is_called(environment: Environment) -> bool:
            ancestors = environment.released_ancestors(self.host(environment))
            return any(cls.scope.source.mentions(f"self.{name}(") for cls in ancestors)

        if not module.before or is_called(module.now) or not is_called(module.before):
            return False
        if modules_with(layout, f".{name}") or modules_with(layout, f'"{name}"'):
            return False
        return bool(module.guards.fails(self._context, frozenset()))

    def _check_abstract_methods(self) -> None:
        """A class that could be instantiated and now can't be. Without a `before`, one that is."""
        module, cls = self._module, self._cls
        abstract = module.now.members.abstract_methods(cls) or {}
        layout = next(filter(None, map(module.now.layout_of, abstract.values())), None)
        if not layout or any(module.importer.is_own(c.scope.source) for c in abstract.values()):
            return

        def is_broken(environment: Environment) -> Truth:
            if not environment.released_ancestors(cls):
                return None
            missing = environment.members.abstract_methods(cls)
            return None if missing is None else bool(missing)

        worked = module.worked(is_broken)
        if not self._is_instantiated() and (not worked or self._is_subclassed()):
            return
        label, span = cls.node.name, header_span(cls.node, module.source)
        if module.surfaces(self._context, WRONG_ARGUMENTS, label, layout, span.line):
            names = some(f"`{name}`" for name in sorted(abstract))
            message = f"`{label}` can't be instantiated without {names}, abstract in {layout}"
            message += module.since(layout, is_broken)
            hint = "\n".join(filter(None, (self._shown(name) for name in sorted(abstract))))
            module.report(_CODE, "error", label, layout, span, self._context, message, hint or None)

    def _shown(self, method: str) -> str | None:
        now = self._module.now
        function = now.evaluator.attribute(Instance(self._cls), method)
        signature = now.signatures.signature(function) if isinstance(function, Function) else None
        return signature.shown(label_of(function)) if signature else None

    def _is_instantiated(self) -> bool:
        module = self._module
        for call, context in module.nodes(ast.Call):
            is_of_this = module.now.value(call.func, context) == self._cls
            if is_of_this and module.guards.fails(context, WRONG_ARGUMENTS):
                return True
        return False

    def _is_subclassed(self) -> bool:
        classes = self._module.nodes(ast.ClassDef)
        return any(self._cls.node.name in map(last_name, node.bases) for node, _ in classes)


def _check_is_class(module: CheckedModule, node: ast.expr, context: Context, use: str) -> None:
    function = module.now.value(node, context)
    layout = module.now.layout_of(function)
    if not isinstance(function, Function) or not layout:
        return

    def is_broken(environment: Environment) -> Truth:
        value = environment.value(node, context)
        return isinstance(value, Function) if isinstance(value, Class | Function) else None

    name, span = function.node.name, span_of(node, module.source)
    # A decorator may make a class of it, and so may a patch.
    if function.node.decorator_list or name in module.additions.names:
        return
    if module.surfaces(context, WRONG_ARGUMENTS, name, layout, span.line):
        message = f"`{name}` is a function in {layout}, so it can't be {use}"
        message += module.since(layout, is_broken)
        returns = function.node.returns
        hint = f"it returns `{ast.unparse(returns)}`" if returns else None
        module.report(_CODE, "error", name, layout, span, context, message, hint)


def _alternatives(kinds: ast.expr) -> list[ast.expr]:
    if isinstance(kinds, ast.Tuple):
        return [kind for part in kinds.elts for kind in _alternatives(part)]
    if isinstance(kinds, ast.BinOp):
        return _alternatives(kinds.left) + _alternatives(kinds.right)
    return [kinds]
