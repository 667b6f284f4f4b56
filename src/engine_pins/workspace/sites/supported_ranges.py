"""Tests in Python that raise or warn when the installed package is too new.

A comparison that only chooses between two ways to do a thing is no site: it stays true.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from engine_pins.formats.text import printable, to_lf
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION, whole

_SIGN_OF_LITERAL = r"""["'=<]v?\d+\.\d|\(\d+, *\d+[,)]"""
_COMPLAINT = r"(?i)(?:^|\.)(?:\w*warn\w*|error|critical|fatal|exit|fail)$"
_SAYS_IF_SUPPORTED = r"(?:^|_)(?:supported|compatible)(?:_|$)"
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

_Node = ast.stmt | ast.expr


class _Test(NamedTuple):
    """A condition, what it must be for the code to go on quietly, and what it says otherwise."""

    condition: ast.expr
    must_be: bool
    complaint: Sequence[_Node] = ()


class _Literal(NamedTuple):
    """A version that is written out. It has an operator of its own in a specifier."""

    node: ast.expr
    version: str
    operator: str | None = None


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
    nodes = list(ast.walk(tree))
    module = _Module(file, nodes)
    for node in nodes:
        if test := _test_in(node):
            yield from module.caps(test)


def _test_in(node: ast.AST) -> _Test | None:
    match node:
        case ast.Assert(test=condition, msg=message):
            return _Test(condition, True, [message] if message else [])
        case ast.If(test=condition, body=body) if _complains(body):
            return _Test(condition, False, body)
        case ast.If(test=condition, orelse=orelse) if _complains(orelse):
            return _Test(condition, True, orelse)
        case ast.FunctionDef(name=name, body=[*_, ast.Return(value=ast.expr() as condition)]):
            return _Test(condition, True) if re.search(_SAYS_IF_SUPPORTED, name) else None
    return None


def _complains(block: Sequence[ast.stmt]) -> bool:
    for statement in block:
        match statement:
            case ast.Raise():
                return True
            case ast.Expr(ast.Call(func=called)) if re.search(_COMPLAINT, ast.unparse(called)):
                return True
    return False


class _Module:
    """One file, with what each name in it is assigned."""

    def __init__(self, file: SiteFile, nodes: Sequence[ast.AST]) -> None:
        self._file = file
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.Assign):
                self._assign(node.targets[0], node.value)
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
                self._assign(node.target, node.value)

    def caps(self, test: _Test) -> Iterator[Site]:
        match test.condition:
            case ast.UnaryOp(ast.Not(), operand):
                yield from self.caps(test._replace(condition=operand, must_be=not test.must_be))
            case ast.BoolOp(values=parts):
                for part in parts:
                    yield from self.caps(test._replace(condition=part))
        for installed, operator, bound in _comparisons(test.condition):
            required = operator if test.must_be else _NEGATED[operator]
            literals = self._literals(bound) if required in ("<", "<=", "==") else []
            if literals and self._is_installed_version(installed):
                for literal in literals:
                    yield from self._sites(literal, literal.operator or required, test)

    def _sites(self, literal: _Literal, operator: str, test: _Test) -> Iterator[Site]:
        file, cap = self._file, operator + literal.version
        shown = ast.unparse(test.condition)
        spans = self._spans(literal.version, literal.node)
        if not spans:
            why = "it will refuse the new version"  # A tuple of numbers.
            yield file.site("supported", shown, self._span(literal.node), cap, why)
            return
        for span in spans:
            yield file.site("supported", shown, span, cap)
        for node in test.complaint if operator == "<=" else ():
            for span in self._spans(literal.version, node):
                yield file.site("supported", file.at(file.statement(span[0])), span, cap)

    def _is_installed_version(self, node: ast.expr, depth: int = 0) -> bool:
        if self._file.is_named_alone_in(ast.unparse(node)):
            return True
        if depth == _MAX_ASSIGNMENTS_FOLLOWED:
            return False
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        values = filter(None, map(self._only_value, names))
        return any(self._is_installed_version(value, depth + 1) for value in values)

    def _literals(self, node: ast.expr | None, depth: int = 0) -> list[_Literal]:
        """Those in `"0.27.1"`, `Version(LIMIT)`, `">=0.9,<0.28"`, `(0, 27)`, or a list of such."""
        match node:
            case ast.Constant(str(text)):
                if version := re.fullmatch(rf"v?({VERSION})\.?", text):
                    return [_Literal(node, version[1])]
                caps = re.findall(rf"(?:^|,)\s*(<=?)\s*({VERSION})", text)
                return [_Literal(node, version, operator) for operator, version in caps]
            case ast.Call(args=[argument]):
                return self._literals(argument, depth)
            case ast.Name(name) if depth < _MAX_ASSIGNMENTS_FOLLOWED:
                return self._literals(self._only_value(name), depth + 1)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                dotted = ".".join(map(ast.unparse, items))
                if re.fullmatch(VERSION, dotted):
                    return [_Literal(node, dotted)]
                return [found for item in items for found in self._literals(item, depth)]
        return []

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        """`None`, as an `except ImportError` assigns it, is no second value."""
        if isinstance(value, ast.Constant) and value.value is None:
            return
        for name in ast.walk(target):
            if isinstance(name, ast.Name):
                self._assigned[name.id].append(value)

    def _only_value(self, name: str) -> ast.expr | None:
        values = self._assigned.get(name, [])
        return values[0] if len(values) == 1 else None

    def _spans(self, version: str, node: _Node) -> list[Span]:
        found = re.compile(whole(version)).finditer(self._file.code, *self._span(node))
        return [each.span() for each in found]

    def _span(self, node: _Node) -> Span:
        start = self._offset(node.lineno, node.col_offset)
        return start, self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        """The tree counts a column in bytes."""
        start = self._file.start_of_line(line)
        text = printable(self._file.text.content[start : start + column])
        return start + len(text.encode()[:column].decode(errors="ignore"))


def _comparisons(condition: ast.expr) -> Iterator[tuple[ast.expr, str, ast.expr]]:
    """Each way to read the condition as `installed OPERATOR bound`."""
    match condition:
        case ast.Compare(first, operators, others):
            for node, (left, right) in zip(operators, pairwise([first, *others]), strict=True):
                if operator := _OPERATORS.get(type(node)):
                    yield left, operator, right
                    yield right, _SWAPPED[operator], left
        case ast.Call(ast.Attribute(installed, "startswith"), [bound]):
            yield installed, "==", bound
        case ast.Call(ast.Attribute(bound, "contains"), [installed, *_]):
            yield installed, "==", bound
