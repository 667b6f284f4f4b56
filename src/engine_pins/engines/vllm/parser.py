"""The calls by which vLLM makes flags of its config classes."""

import ast

from engine_pins.engines.annotations import default_of, read_hints
from engine_pins.engines.parser import BOOLEAN, ParserTrace
from engine_pins.engines.source import head_name
from engine_pins.engines.vllm.configs import Configs, Key
from engine_pins.python.scopes import Scope
from engine_pins.python.values import UNKNOWN, Class, Value


class VllmTrace(ParserTrace):
    """A declaration that comes from a config class has that class's `Key` as its keyword `key`."""

    def __init__(self, configs: Configs) -> None:
        super().__init__(configs.release)
        self._configs = configs

    def engine_call(self, call: ast.Call, scope: Scope) -> Value | None:
        match call:
            case ast.Call(func=ast.Attribute(value=owner)) if head_name(owner).endswith("platform"):
                # A platform plugin may add flags, but none of them is the release's own.
                return UNKNOWN
            case ast.Call(args=[alias]) if head_name(call) == "get_args":
                hints = read_hints(self.release, alias, scope)
                return UNKNOWN if hints.types or hints.classes else hints.literals
            case ast.Call(args=[argument, *_]) if head_name(call) == "get_kwargs":
                cls = self.value(argument, scope)
                keys = self._configs.keys(cls) if isinstance(cls, Class) else {}
                return {name: self._keywords(key) for name, key in keys.items()} or UNKNOWN
        return None

    def _keywords(self, key: Key) -> dict[str, Value]:
        """What `get_kwargs` gives argparse for a field."""
        hints = key.field.hints
        keywords = {"key": key, "help": "", "default": default_of(self.release, key.field)}
        plain = hints.types - {"None"}
        if hints.classes:
            return keywords
        if hints.types == {"bool", "str", "None"}:
            keywords["nargs"] = "?"
        elif "bool" in plain:
            keywords["action"] = BOOLEAN
        elif hints.literals:
            if not plain & {"str", "Any"}:
                keywords["choices"] = list(hints.literals)
        elif hints.items:
            keywords["nargs"] = "+"
            if hints.items.literals and not hints.items.types:
                keywords["choices"] = list(hints.items.literals)
        elif hints.plain_type in ("int", "float"):
            keywords["type"] = hints.plain_type
        return keywords
