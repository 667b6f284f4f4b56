"""One parsed module."""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import decode_source
from typing import TypeVar, cast

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = TypeVar("_Definition", bound=FunctionNode | ast.ClassDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_ASSIGNED = re.compile(r"\b(\w++)\.(\w++) *+=(?!=)")
_SET_BY_NAME = re.compile(r"""setattr\(\s*(\w+),\s*["'](\w+)["']""")
_SKIPS = ("pytest.skip", "pytest.xfail", "self.skipTest")


class Unparsable(Exception):
    """This Python can't parse the source."""


@dataclass(frozen=True, eq=False)
class Source:
    """A module's name, text and syntax tree."""

    name: str
    is_package: bool
    text: bytes | str
    tree: ast.Module
    """In an outline, functions have empty bodies: `whole` gives them back."""
    declared_global: frozenset[str]

    @property
    def package(self) -> str:
        return self.name if self.is_package else self.name.rpartition(".")[0]

    @cached_property
    def postpones_annotations(self) -> bool:
        return any(
            isinstance(node, ast.ImportFrom)
            and node.module == "__future__"
            and any(alias.name == "annotations" for alias in node.names)
            for node in self.tree.body
        )

    def decoded(self) -> str:
        return self.text if isinstance(self.text, str) else decode_source(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.decoded().split("\n")

    def column(self, line: int, offset: int) -> int:
        """The character, counted from 1, at a node's offset, which is in bytes of UTF-8."""
        return len(self.lines[line - 1].encode()[:offset].decode()) + 1

    def mentions(self, word: str) -> bool:
        if word not in self._mentioned:
            text = self.text
            self._mentioned[word] = word in text if isinstance(text, str) else word.encode() in text
        return self._mentioned[word]

    @cached_property
    def _mentioned(self) -> dict[str, bool]:
        return {}

    def assigns(self, dotted: str) -> bool:
        """Whether the text has `owner.name = ...`, or the same by `setattr`."""
        return dotted in self._assigned

    @cached_property
    def _assigned(self) -> frozenset[str]:
        text = self.decoded()
        return frozenset(map(".".join, (*_ASSIGNED.findall(text), *_SET_BY_NAME.findall(text))))

    def imports_in(self, node: ast.stmt) -> bool:
        """False where the statement's lines show that it holds no import."""
        first = bisect_left(self._import_lines, node.lineno)
        return first < bisect_right(self._import_lines, node.end_lineno or node.lineno)

    @cached_property
    def _import_lines(self) -> list[int]:
        text = self.text if isinstance(self.text, bytes) else self.text.encode(errors="replace")
        return [number for number, line in enumerate(text.splitlines(), 1) if b"import" in line]

    def whole_tree(self) -> ast.Module:
        return _recent_tree(self.text)

    def whole(self, definition: _Definition) -> _Definition:
        """A function or a class with all its bodies."""
        if not any(isinstance(n, FunctionNode) and not n.body for n in statements([definition])):
            return definition
        return cast(_Definition, _parsed_again(self, definition))

    def imported_by(self, node: ast.ImportFrom) -> str:
        return absolute_name("." * node.level + (node.module or ""), self.package)


def parse_source(name: str, is_package: bool, text: bytes | str) -> Source:
    tree = _parse(text)
    declared: frozenset[str] = frozenset()
    if (b"global " in text) if isinstance(text, bytes) else ("global " in text):
        found = (node for node in statements(tree.body) if isinstance(node, ast.Global))
        declared = frozenset(name for node in found for name in node.names)
    return Source(name, is_package, text, tree, declared)


@lru_cache(maxsize=512)
def parse_outline(name: str, is_package: bool, text: bytes) -> Source:
    """Without function bodies, which are most of a tree's memory and seldom needed."""
    source = parse_source(name, is_package, text)
    for node in statements(source.tree.body):
        if isinstance(node, FunctionNode):
            node.body = []
    return source


def statements(block: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every statement at any depth: much quicker than walking the expressions too."""
    pending = list(block)
    while pending:
        node = pending.pop()
        yield node
        for field in _BLOCKS:
            pending += getattr(node, field, ())


def absolute_name(name: str, package: str) -> str:
    tail = name.lstrip(".")
    if tail == name:
        return name
    base = package.rsplit(".", len(name) - len(tail) - 1)[0]
    return f"{base}.{tail}" if tail else base


def dotted_name(node: ast.AST | None) -> str:
    """`a.b.c` for a chain of attributes on a name; else empty."""
    if isinstance(node, ast.Attribute):
        return (base := dotted_name(node.value)) and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST | None) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def strings_in(node: ast.AST) -> set[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def leaves(block: list[ast.stmt]) -> bool:
    """Whether control never reaches what follows the block."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return leaves(last.body) and leaves(last.orelse)
    if isinstance(last, ast.Expr) and dotted_name(getattr(last.value, "func", None)) in _SKIPS:
        return True
    return isinstance(last, ast.Return | ast.Continue | ast.Break) or fails(block)


def fails(block: list[ast.stmt]) -> bool:
    """Whether the block ends by raising or exiting."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return fails(last.body) and fails(last.orelse)
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return dotted_name(last.value.func) in ("sys.exit", "exit")
    return isinstance(last, ast.Raise)


def _parse(text: bytes | str) -> ast.Module:
    try:
        # Naming the file makes the filter below apply to these warnings alone.
        return ast.parse(text, "<scanned>")
    except SyntaxError as error:
        raise Unparsable(f"line {error.lineno or 1}: {error.msg}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unparsable(str(error) or "it is nested too deeply") from error


@lru_cache(maxsize=192)
def _parsed_again(source: Source, definition: FunctionNode | ast.ClassDef) -> ast.AST:
    """From its own lines alone, which keep their numbers."""
    first = min(node.lineno for node in (definition, *definition.decorator_list))
    lines = source.decoded().split("\n")[first - 1 : definition.end_lineno]
    above = ["if 1:"] if definition.col_offset else []
    try:
        tree = _parse("\n".join([*[""] * (first - 1 - len(above)), *above, *lines]))
    except Unparsable:
        tree = source.whole_tree()
    found = (node for node in statements(tree.body) if isinstance(node, type(definition)))
    return next(node for node in found if node.lineno == definition.lineno)


_recent_tree = lru_cache(maxsize=2)(_parse)
warnings.filterwarnings("ignore", module="<scanned>")
