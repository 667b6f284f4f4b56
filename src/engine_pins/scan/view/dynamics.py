"""Names and submodules that a module may make by writing to its namespace or to `sys.modules`."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from engine_pins.python.evaluate import Evaluator
from engine_pins.python.scopes import Scope, inner_scope, module_scope, parameters
from engine_pins.python.source import (
    FunctionNode,
    Source,
    dotted_name,
    last_name,
    parse_source,
    strings_in,
)
from engine_pins.python.values import (
    Class,
    External,
    Function,
    Module,
    either,
    identity,
    options,
)

ANYTHING = ".*"

_SIGNS = ("globals(", "locals(", "vars(", "modules", "meta_path", "__path__", "setattr", "__dict__")
_READING_CALLS = frozenset(
    {"getattr", "hasattr", "dir", "list", "sorted", "set", "tuple", "dict", "len", "eval"}
    | {"isinstance", "get_type_hints", "__import__", "getmembers", "delattr", "format_map"}
)
_WRITING_METHODS = frozenset({"update", "setdefault", "__setitem__", "__setattr__"})
_SERVES_MODULES = re.compile(r"sys\.modules\[.*\] =|meta_path")
_READS_FRAMES = re.compile(r"f_globals|f_locals")
_OWN_NAME = r"""(?<![.\w])(?<!getLogger\()(__name__|__package__|__spec__\.)|["']{top_level}["'.]"""
_TEST_OF_A_PREFIX = re.compile(r"""\.startswith\(["']\w+\.""")
_DELETED = re.compile(r"(?:del \S*globals\[|globals\.pop\()'?(\w+)")
_NESTED = (FunctionNode, ast.ClassDef, ast.Lambda, ast.ListComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Dynamics:
    """Regular expressions for what may come to exist."""

    names: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """Full dotted names, put in `sys.modules` or served by a finder."""
    extends_path: bool = False

    def may_bind(self, name: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in self.names)

    def may_serve(self, module: str) -> bool:
        return any(re.fullmatch(rf"(?:{pattern})(\..*)?", module) for pattern in self.modules)


def read_dynamics(outline: Scope, evaluator: Evaluator) -> Dynamics:
    source = outline.source
    dynamics = Dynamics()
    if any(map(source.mentions, _SIGNS)):
        _Reader(source, evaluator, dynamics).read()
    for node in source.tree.body:
        if isinstance(node, ast.ClassDef) and "global_enum" in map(last_name, node.decorator_list):
            dynamics.names.update(inner_scope(node, outline).bindings)
    for call in _bare_calls(source.tree.body):
        if last_name(call.func).strip("_") == "exec" and len(call.args) == 1:
            code = call.args[0]
            words = re.findall(r"\w+", " ".join(strings_in(code)))
            dynamics.names.update(words if isinstance(code, ast.Constant) else [ANYTHING])
        elif _helper_reaches_back(call, outline, evaluator):
            dynamics.names.add(ANYTHING)
            dynamics.modules.add(re.escape(source.name) + ANYTHING)
    return dynamics


def deleted_names(outline: Scope, evaluator: Evaluator) -> set[str]:
    """Those that a helper may take out of the package that calls it, its own name among them."""
    names: set[str] = set()
    body = outline.source.tree.body if outline.source.is_package else []
    tests = (part for node in body if isinstance(node, ast.If) for part in ast.walk(node.test))
    for call in (*_bare_calls(body), *(part for part in tests if isinstance(part, ast.Call))):
        helper = evaluator.value(call.func, outline) if isinstance(call.func, ast.Name) else None
        if isinstance(helper, Function) and helper.scope.source.mentions("f_globals"):
            names.update(_DELETED.findall(helper.text))
    return names


def is_own_entry(node: ast.AST) -> bool:
    """Whether this is `sys.modules[__name__]`."""
    return (
        isinstance(node, ast.Subscript)
        and last_name(node.value) == "modules"
        and last_name(node.slice) in ("__name__", "__package__")
    )


def _bare_calls(block: list[ast.stmt]) -> Iterator[ast.Call]:
    """Calls made on import for their effect alone."""
    for node in block:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield node.value
        elif not isinstance(node, FunctionNode | ast.ClassDef):
            for part in ("body", "orelse", "handlers"):
                yield from _bare_calls(getattr(node, part, []))


def _helper_reaches_back(call: ast.Call, scope: Scope, evaluator: Evaluator) -> bool:
    """Whether another module's function may write into the module that calls it."""
    arguments = (*call.args, *(word.value for word in call.keywords))
    is_named = any(last_name(node) in ("__name__", "__package__") for node in arguments)
    callee = evaluator.value(call.func, scope)
    if isinstance(callee, Function) and callee.scope.source.name != scope.source.name:
        text = callee.text
        if _READS_FRAMES.search(text) or (is_named and "module" in text):
            return True
        return bool(_SERVES_MODULES.search(text)) and _may_serve(callee.scope.source, scope.source)
    is_foreign = isinstance(callee, External) and identity(callee)[0] not in sys.stdlib_module_names
    return is_named and is_foreign


def _may_serve(helper: Source, package: Source) -> bool:
    """False for code that looks for another package's modules, and has no way to name this one."""
    text, top_level = helper.decoded(), re.escape(package.name.partition(".")[0])
    names_it = re.search(_OWN_NAME.format(top_level=top_level), text)
    return bool(names_it) or not _TEST_OF_A_PREFIX.search(text)


class _Reader:
    """Goes through one module's whole tree for writes to its namespace and to `sys.modules`."""

    def __init__(self, outline: Source, evaluator: Evaluator, dynamics: Dynamics) -> None:
        self.source = parse_source(outline.name, outline.is_package, outline.text)
        self.evaluator, self.dynamics = evaluator, dynamics
        self.places: dict[ast.AST, tuple[ast.AST, Scope]] = {}
        """Each node's parent and scope."""
        self.aliasing_scopes: set[Scope] = set()

    def read(self) -> None:
        pending: list[tuple[ast.AST, Scope]] = [(self.source.tree, module_scope(self.source))]
        while pending:
            parent, scope = pending.pop()
            # A `__getattr__` stores what it has just served, and it is followed elsewhere.
            if getattr(parent, "name", None) == "__getattr__" and scope.parent is None:
                continue
            scope = inner_scope(parent, scope) if isinstance(parent, _NESTED) else scope
            for child in ast.iter_child_nodes(parent):
                self.places[child] = parent, scope
                pending.append((child, scope))
        for node, (parent, scope) in self.places.items():
            self._note_modules(node, parent, scope)
        for node, (parent, scope) in self.places.items():
            if self._is_namespace(node, scope):
                self.dynamics.names.update(self._written_names(node, parent, scope))

    def _note_modules(self, node: ast.AST, parent: ast.AST, scope: Scope) -> None:
        name, method = last_name(node), last_name(parent)
        is_store = isinstance(getattr(parent, "ctx", None), ast.Store)
        if name == "__path__" and isinstance(node, ast.Name):
            changed = isinstance(node.ctx, ast.Store) or method in ("append", "insert", "extend")
            self.dynamics.extends_path |= changed or is_store
        elif name == "meta_path" and (is_store or method in ("append", "insert", "extend")):
            if _may_serve(self.source, self.source):
                package = self.source.package or self.source.name
                self.dynamics.modules.add(re.escape(package) + ANYTHING)
        elif name == "modules" and dotted_name(node).lstrip("_") in ("sys.modules", "modules"):
            call = self.places.get(parent, (None,))[0]
            if isinstance(parent, ast.Subscript) and is_store and not is_own_entry(parent):
                self.dynamics.modules.add(self._pattern(parent.slice, scope))
                self.aliasing_scopes.add(scope)
            elif method in _WRITING_METHODS and isinstance(call, ast.Call):
                keyed = method != "update" and call.args
                self.dynamics.modules.add(self._pattern(call.args[0], scope) if keyed else ANYTHING)

    def _is_namespace(self, node: ast.AST | None, scope: Scope, follow: bool = True) -> bool:
        """Whether the expression gives this module itself, or its dictionary."""
        match node:
            case ast.Call(func=ast.Name(id="globals")):
                return True
            case ast.Call(func=ast.Name(id="locals" | "vars"), args=[]):
                return scope.parent is None
            case ast.Call(func=ast.Name(id="vars"), args=[inner]):
                return self._is_namespace(inner, scope)
            case ast.Call(args=[ast.Name(id="__name__")]):
                return dotted_name(node.func).endswith(("import_module", "modules.get"))
            case ast.Attribute(attr="__dict__"):
                return self._is_namespace(node.value, scope)
            case ast.Subscript(ctx=ast.Load()):
                return is_own_entry(node)
            case ast.Name(ctx=ast.Load()) if follow:
                return any(
                    self._is_namespace(binding.node, scope, follow=False)
                    or f"{binding.module}.{binding.name}".rstrip(".") == self.source.name
                    for binding in scope.bindings_of(node.id)
                    if binding.kind in ("assign", "import")
                )
        return False

    def _written_names(self, namespace: ast.AST, user: ast.AST, scope: Scope) -> list[str]:
        match user:
            case ast.Subscript(ctx=ast.Store()):
                return [self._pattern(user.slice, scope)]
            case ast.Attribute(ctx=ast.Store()):
                return [ANYTHING if user.attr in ("__class__", "__getattr__") else user.attr]
            case ast.Attribute():
                return [ANYTHING] if user.attr in _WRITING_METHODS else []
            case ast.Call(func=ast.Name(id="setattr"), args=[_, name, _]):
                # Beside an alias in `sys.modules`, it gives the alias its attribute.
                is_alias = scope.parent and scope in self.aliasing_scopes
                return [] if is_alias else [self._pattern(name, scope)]
            case ast.Call():
                return [] if last_name(user.func) in {*_READING_CALLS, "vars"} else [ANYTHING]
            case ast.keyword(arg=str()) | ast.Return() | ast.AnnAssign():
                return [ANYTHING]
        return []

    def _pattern(self, node: ast.AST, scope: Scope, depth: int = 0) -> str:
        """A regular expression for the strings that the expression may give."""
        values = options(self.evaluator.value(node, scope))
        if all(isinstance(value, str) for value in values):
            return f"(?:{'|'.join(map(re.escape, values))})"
        parts: list[ast.expr] = []
        match node:
            case ast.JoinedStr():
                parts = node.values
            case ast.FormattedValue():
                parts = [node.value]
            case ast.BinOp(op=ast.Add()):
                parts = [node.left, node.right]
            case ast.Attribute(attr="__name__"):
                module = self.evaluator.value(node.value, scope)
                return re.escape(module.name) if isinstance(module, Module) else ANYTHING
            case ast.Attribute(attr="name", value=ast.Name(id=member)):
                return self._enum_members(member, scope)
            case ast.Name() if depth < 2 and (sites := self._given_for(node.id, scope)):
                return f"(?:{'|'.join(self._pattern(*site, depth + 1) for site in sites)})"
        pattern = "".join(self._pattern(part, scope, depth) for part in parts)
        return re.sub(r"(\.\*)+", ANYTHING, pattern) or ANYTHING

    def _enum_members(self, variable: str, scope: Scope) -> str:
        """For `for variable in SomeEnum`."""
        loops = scope.bindings_of(variable)
        values = (self.evaluator.value(b.node, scope) if b.kind == "loop" else None for b in loops)
        enums = options(either(values))
        if not all(isinstance(enum, Class) for enum in enums):
            return ANYTHING
        members = (name for enum in enums for name in self.evaluator.classes.scope(enum).bindings)
        return f"(?:{'|'.join(members)})"

    def _given_for(self, name: str, scope: Scope) -> list[tuple[ast.AST, Scope]]:
        """What a variable is assigned, or what this module passes for a parameter."""
        function, bindings = scope.node, scope.bindings.get(name, [])
        if len(bindings) != 1:
            return []
        if bindings[0].kind == "assign" and bindings[0].node and not bindings[0].unpack:
            return [(bindings[0].node, scope)]
        names = (
            [p.arg for p in parameters(function.args)] if isinstance(function, FunctionNode) else []
        )
        if name not in names or not isinstance(function, FunctionNode):
            return []
        position = names.index(name)
        users = [self.places[node] for node in self.places if last_name(node) == function.name]
        return [
            (
                user.args[position]
                if position < len(getattr(user, "args", ())) and isinstance(user, ast.Call)
                else user,
                at,
            )
            for user, at in users
        ]
