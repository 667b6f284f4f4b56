"""Tests in Python that raise or warn when the installed package is too new.

A comparison that only chooses between two ways to do a thing is no site: it stays true.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from engine_pins.formats.text import printable, to_lf
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION, whole

_SIGN_OF_LITERAL = r"""["']v?\d+\.\d|\(\d+, *\d+[,)]"""
_COMPLAINT = r"(?i)(?:^|\.)(?:\w*warn\w*|error|critical|fatal|exit|fail)$"
_MAX_ASSIGNMENTS_FOLLOWED = 4

_OPERATORS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.In: "==",
    ast.NotIn: "!=",
}
_SWAPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def tested_caps(file: SiteFile) -> Iterator[Site]:
    """A site for each version above which the code complains, and for those in its message."""
    asks_for_version = any(file.search("(?i)version", file.name))
    if not asks_for_version or not re.search(_SIGN_OF_LITERAL, file.code):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(printable(to_lf(file.text.content)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # The scan lists the files that don't parse.
    module = _Module(file, tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            yield from module.caps(node.test, True, [node.msg] if node.msg else [])
        elif isinstance(node, ast.If) and _complains(node.body):
            yield from module.caps(node.test, False, node.body)
        elif isinstance(node, ast.If) and _complains(node.orelse):
            yield from module.caps(node.test, True, node.orelse)


def _complains(block: Sequence[ast.stmt]) -> bool:
    for statement in block:
        call = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(statement, ast.Raise):
            return True
        if isinstance(call, ast.Call) and re.search(_COMPLAINT, ast.unparse(call.func)):
            return True
    return False


class _Module:
    """One file's tree, with what each name in it is assigned."""

    def __init__(self, file: SiteFile, tree: ast.Module) -> None:
        self._file = file
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign):
                self._assign(node.targets[0], node.value)
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
                self._assign(node.target, node.value)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        """`None`, as an `except ImportError` assigns it, is no second value."""
        if isinstance(value, ast.Constant) and value.value is None:
            return
        for name in ast.walk(target):
            if isinstance(name, ast.Name):
                self._assigned[name.id].append(value)

    def caps(
        self, test: ast.expr, must_be: bool, complaint: Sequence[ast.stmt | ast.expr]
    ) -> Iterator[Site]:
        """The caps that `test` sets, where the code complains unless it is `must_be`."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            yield from self.caps(test.operand, not must_be, complaint)
        elif isinstance(test, ast.BoolOp):
            for part in test.values:
                yield from self.caps(part, must_be, complaint)
        for operator, bound in self._comparisons(test):
            required = operator if must_be else _NEGATED[operator]
            if required in ("<", "<=", "=="):
                yield from self._sites(ast.unparse(test), required, bound, complaint)

    def _comparisons(self, test: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        """Each as `installed OPERATOR bound`."""
        if not isinstance(test, ast.Compare):
            return
        sides = pairwise([test.left, *test.comparators])
        for node, (left, right) in zip(test.ops, sides, strict=True):
            operator = _OPERATORS.get(type(node))
            if operator and self._literals(right) and self._is_installed_version(left):
                yield operator, right
            elif operator and self._literals(left) and self._is_installed_version(right):
                yield _SWAPPED[operator], left

    def _sites(
        self, shown: str, operator: str, bound: ast.expr, complaint: Sequence[ast.stmt | ast.expr]
    ) -> Iterator[Site]:
        file = self._file
        for version, literal in self._literals(bound):
            spans = self._spans(version, literal)
            if not spans:
                why = "it would refuse the new version"
                yield file.site("supported", shown, self._span(literal), operator + version, why)
                continue
            for span in spans:
                yield file.site("supported", shown, span, operator + version)
            for node in complaint if operator == "<=" else ():
                for span in self._spans(version, node):
                    line = file.at(file.statement(span[0]))
                    yield file.site("supported", line, span, operator + version)

    def _is_installed_version(self, node: ast.expr, depth: int = 0) -> bool:
        if self._file.is_named_alone_in(ast.unparse(node)):
            return True
        if depth == _MAX_ASSIGNMENTS_FOLLOWED:
            return False
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        values = [self._only_value(name) for name in names]
        return any(value and self._is_installed_version(value, depth + 1) for value in values)

    def _literals(self, node: ast.expr | None, depth: int = 0) -> list[tuple[str, ast.expr]]:
        """The versions in `"0.27.1"`, `Version(LIMIT)`, `(0, 27, 1)` or a list of such."""
        if isinstance(node, ast.Constant):
            version = re.fullmatch(rf"v?({VERSION})", str(node.value))
            return [(version[1], node)] if version and isinstance(node.value, str) else []
        if isinstance(node, ast.Call) and len(node.args) == 1:
            return self._literals(node.args[0], depth)
        if isinstance(node, ast.Name) and depth < _MAX_ASSIGNMENTS_FOLLOWED:
            return self._literals(self._only_value(node.id), depth + 1)
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            dotted = ".".join(map(ast.unparse, node.elts))
            if re.fullmatch(VERSION, dotted):
                return [(dotted, node)]
            return [found for item in node.elts for found in self._literals(item, depth)]
        return []

    def _only_value(self, name: str) -> ast.expr | None:
        values = self._assigned.get(name, [])
        return values[0] if len(values) == 1 else None

    def _spans(self, version: str, node: ast.stmt | ast.expr) -> list[Span]:
        found = re.compile(whole(version)).finditer(self._file.code, *self._span(node))
        return [each.span() for each in found]

    def _span(self, node: ast.stmt | ast.expr) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        return start, self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        """The tree counts a column in bytes."""
        start = self._file.start_of_line(line)
        text = printable(self._file.text.content[start : start + column])
        return start + len(text.encode()[:column].decode(errors="ignore"))
