"""Python's strings, lists and dictionaries as traced words. What is computed is left unknown."""

import ast
import re
from dataclasses import dataclass, field

from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import split_words
from engine_pins.python.source import dotted_name, last_name

_PLACEHOLDER = r"\{[\w.\[\]:!]*\}|%(?:\(\w+\))?[sdrf]"


@dataclass(eq=False)
class Words:
    """A list that may be a command."""

    items: list[Traced]
    is_run: bool = False
    """It was given to a function that starts a process."""
    is_part: bool = False
    """It was put into another list."""


@dataclass(eq=False)
class Entries:
    """A dictionary with names for keys."""

    items: dict[str, tuple[Traced, "Held"]] = field(default_factory=dict)


Held = Traced | Words | Entries


class PythonWords:
    """Reads the expressions of one file, with the variables that have been set so far."""

    def __init__(self, source: Traced) -> None:
        self.source = source
        self.variables: dict[str, Held] = {}
        self.lists: dict[ast.AST, Words] = {}
        """Every list met, by the expression that made it."""
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source.text))]

    def read(self, node: ast.expr) -> Held:
        match node:
            case ast.Name() | ast.Attribute() if dotted_name(node) in self.variables:
                return self.variables[dotted_name(node)]
            case ast.Constant(value=str(text)):
                return self.written(node).decoded_as(text)
            case ast.Constant(value=bool() | int() | float() as number):
                return Traced.at(str(number), self.written(node).origin)
            case ast.JoinedStr():
                return self._formatted(node)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                words = []
                for item in items:
                    if isinstance(item, ast.Starred):
                        words += self.spread(item.value)
                    else:
                        words.append(self.text(item))
                return self._list(node, words)
            case ast.Dict(keys=keys, values=values):
                return self._entries(list(zip(keys, values, strict=True)))
            case ast.BinOp(op=ast.Add()):
                return self._sum(node)
            case ast.BinOp(op=ast.Mod(), left=template):
                return self._filled(template)
            case ast.Call():
                return self._call(node)
        return self.unknown(node)

    def text(self, node: ast.expr) -> Traced:
        held = self.read(node)
        return held if isinstance(held, Traced) else self.unknown(node)

    def spread(self, node: ast.expr) -> list[Traced]:
        """The words that a list adds to another."""
        if isinstance(node, ast.IfExp):
            return self.spread(node.body) + self.spread(node.orelse)
        held = self.read(node)
        if not isinstance(held, Words):
            return [self.unknown(node)]
        held.is_part = True
        return list(held.items)

    def written(self, node: ast.expr | ast.keyword) -> Traced:
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.source[start : max(end, start + 1)]

    def unknown(self, node: ast.expr) -> Traced:
        return Traced.unknown(last_name(node), self.written(node).origin)

    def keywords(self, call: ast.Call) -> Entries:
        entries = Entries()
        for keyword in call.keywords:
            value = self.read(keyword.value)
            if keyword.arg:
                name = Traced.at(keyword.arg, self.written(keyword).origin)
                entries.items[keyword.arg] = name, value
            elif isinstance(value, Entries):
                entries.items.update(value.items)
        return entries

    def _offset(self, line: int, byte: int) -> int:
        start = self._line_starts[min(line, len(self._line_starts)) - 1]
        before = self.source.text[start : start + byte].encode()[:byte].decode(errors="ignore")
        return min(start + len(before), len(self.source) - 1)

    def _list(self, node: ast.expr, words: list[Traced]) -> Words:
        return self.lists.setdefault(node, Words(words))

    def _formatted(self, node: ast.JoinedStr) -> Traced:
        texts = [str(part.value) for part in node.values if isinstance(part, ast.Constant)]
        literal = self.written(node).decoded_as("".join(texts))
        pieces = []
        for part in node.values:
            if isinstance(part, ast.Constant):
                length = len(str(part.value))
                pieces.append(literal[:length])
                literal = literal[length:]
            elif isinstance(part, ast.FormattedValue):
                pieces.append(self.text(part.value))
        return Traced.join(pieces)

    def _filled(self, template: ast.expr) -> Traced:
        text = self.text(template)
        text = text.sub(_PLACEHOLDER, lambda match: Traced.unknown("", text.origins[match.start()]))
        return text.sub(r"\{\{", "{").sub(r"\}\}", "}")

    def _sum(self, node: ast.BinOp) -> Held:
        left, right = self.read(node.left), self.read(node.right)
        if isinstance(left, Traced) and isinstance(right, Traced):
            return left + right
        return self._list(node, self.spread(node.left) + self.spread(node.right))

    def _entries(self, pairs: list[tuple[ast.expr | None, ast.expr]]) -> Entries:
        entries = Entries()
        for key, value in pairs:
            held = self.read(value)
            if key is None and isinstance(held, Entries):
                entries.items.update(held.items)
            elif key and (name := self.text(key)) and name.is_known:
                entries.items[name.text] = name, held
        return entries

    def _call(self, call: ast.Call) -> Held:
        name = last_name(call.func)
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        match name, call.args:
            case "dict", []:
                return self.keywords(call)
            case "str" | "list" | "tuple" | "dedent" | "quote" | "join", [argument]:
                return self.read(argument)
            case "format", _ if receiver:
                return self._filled(receiver)
            case "strip" | "copy", [] if receiver:
                return self.read(receiver)
            case "split", [] if receiver:
                return self._list(call, self.text(receiver).find_all(r"\S+"))
            case "split", [argument] if dotted_name(receiver) == "shlex":
                text = self.text(argument)
                return self._list(call, list(split_words(text, {}) or text.find_all(r"\S+")))
        return self.unknown(call)
