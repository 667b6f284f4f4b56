"""The calls by which SGLang makes flags of annotated fields, and its actions for retired flags."""

import ast
from collections.abc import Iterator
from functools import cached_property

from engine_pins.engines.annotations import Field, default_of, read_fields
from engine_pins.engines.options import as_flag
from engine_pins.engines.parser import Declaration, ParserTrace
from engine_pins.engines.source import ReleaseModules, head_name
from engine_pins.python.scopes import Scope
from engine_pins.python.source import last_name
from engine_pins.python.values import UNKNOWN, Class, Function, Value, elements

SERVER_ARGS = "sglang.srt.server_args"


class SglangTrace(ParserTrace):
    """Knows `ServerArgs`, which later releases assemble from other classes as they start."""

    @cached_property
    def server_args(self) -> Class | None:
        """As it is written: its name may later be given to the assembled class."""
        module = self.release.scope(SERVER_ARGS)
        for binding in module.bindings.get("ServerArgs", ()) if module else ():
            if module and isinstance(binding.node, ast.ClassDef):
                return Class(binding.node, module)
        return None

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Of `ServerArgs`. Empty if they can't all be read."""
        fields: dict[str, Field] = {}
        for part in self._parts():
            if not isinstance(part, Class):
                return {}
            fields.update(read_fields(self.release, part))
        return fields

    def value_or_raise(self, node: ast.AST | None, scope: Scope) -> Value:
        if isinstance(node, ast.Name) and node.id == "ServerArgs":
            found = self.release.definition(scope, node.id)
            if found and found.scope.source.name == SERVER_ARGS:
                return self.server_args or UNKNOWN
        return super().value_or_raise(node, scope)

    def engine_call(self, call: ast.Call, scope: Scope) -> Value | None:
        if head_name(call) != "add_cli_args_from_dataclass" or len(call.args) != 2:
            return None
        cls = self.value(call.args[1], scope)
        fields = self.fields if cls == self.server_args else {}
        if isinstance(cls, Class) and cls != self.server_args:
            fields = read_fields(self.release, cls)
        if call.keywords or not fields:
            self.gaps.append("can't tell which fields become flags")
        for name, field in fields.items():
            settings = self.settings_of(field)
            if settings is not None and settings.get("no_cli") is not True:
                self.declarations.append(self._declaration(name, field, settings))
        return UNKNOWN

    def settings_of(self, field: Field) -> dict[str, Value] | None:
        """The keywords of a field's `Arg(...)`. A bare string is its help."""
        scope = field.owner.scope
        for item in field.hints.metadata:
            if isinstance(item, ast.Call) and last_name(item.func) == "Arg":
                return {word.arg or "": self.value(word.value, scope) for word in item.keywords}
            if not isinstance(item, ast.Call):
                return {"help": self.value(item, scope)}
        return None

    def _parts(self) -> Iterator[Value]:
        if self.server_args is None:
            return
        module = self.server_args.scope
        for statement in module.source.tree.body:
            match statement:
                case ast.Assign(value=ast.Call(args=[classes]) as call):
                    if head_name(call) == "collect_input_fields":
                        yield from elements(self.value(classes, module))
        yield self.server_args

    def _declaration(self, name: str, field: Field, settings: dict[str, Value]) -> Declaration:
        names = [
            settings.get("cli_name") or as_flag(name),
            *elements(settings.get("aliases") or []),
        ]
        if not all(isinstance(each, str) for each in names):
            self.gaps.append(f"can't tell the flags of the field {name}")
            names = [as_flag(name)]
        keywords: dict[Value, Value] = {"dest": name, "help": settings.get("help")}
        keywords["default"] = default_of(self.release, field)
        if "action" in settings:
            more = settings.get("action_kwargs") or {}
            keywords.update(more if isinstance(more, dict) else {UNKNOWN: UNKNOWN})
            return Declaration(names, {"action": settings["action"], **keywords})
        hints = field.hints
        keywords["type"] = settings.get("type_parser")
        if hints.plain_type in ("int", "float"):
            keywords["type"] = settings.get("type_parser", hints.plain_type)
        keywords["choices"] = settings.get("choices")
        keywords["nargs"] = settings.get("nargs")
        if hints.literals and not hints.types - {"None"}:
            keywords["choices"] = settings.get("choices") or hints.literals
        elif hints.plain_type in ("list", "List") and "type_parser" not in settings:
            keywords["nargs"] = settings.get("nargs", "+")
        elif hints.plain_type == "bool":
            keywords["action"] = "store_true"
        return Declaration(names, keywords)


def with_action_defaults(release: ReleaseModules, declaration: Declaration) -> Declaration:
    """With the `nargs` that the release's own action gives argparse, if the call gives none."""
    action = declaration.named("action")
    if not isinstance(action, Class) or "nargs" in declaration.keywords:
        return declaration
    constructor = release.evaluator.attribute(action, "__init__")
    count: Value = 1
    if isinstance(constructor, Function):
        declared = constructor.node.args
        for parameter, default in zip(declared.args[::-1], declared.defaults[::-1], strict=False):
            if parameter.arg == "nargs":
                count = release.evaluator.value(default, constructor.scope)
    return declaration._replace(
        keywords={**declaration.keywords, "nargs": 1 if count is None else count}
    )


def refusal(release: ReleaseModules, declaration: Declaration) -> str | None:
    """The message with which a flag stops the launch, though the parser has it."""
    action = declaration.named("action")
    if not isinstance(action, Class):
        return None
    message = declaration.named("error_message")
    method = release.evaluator.attribute(action, "__call__")
    if isinstance(method, Function) and isinstance(method.node.body[-1], ast.Raise):
        message = message or declaration.named("help") or UNKNOWN
    if message is None:
        return None
    return message if isinstance(message, str) else "it is no longer supported"
