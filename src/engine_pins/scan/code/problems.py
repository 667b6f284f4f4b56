"""What the check of one module finds, as plain data that can be cached."""

import ast
from typing import Any, NamedTuple

from engine_pins.findings import Severity
from engine_pins.python.source import FunctionNode, Source


class Span(NamedTuple):
    """A stretch of source. Lines and characters count from 1, and the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Rewrite(NamedTuple):
    """New text for a span of the module that a problem is in."""

    span: Span
    text: str


class Problem(NamedTuple):
    """One use that a release breaks."""

    code: str
    severity: Severity
    subject: str
    package: str
    module: str
    """Where the use is: the module that was checked, or one that holds a mixin or a patch of it."""
    span: Span
    message: str
    hint: str | None = None
    in_function: bool = False
    fix: tuple[Rewrite, ...] = ()


class Doubt(NamedTuple):
    """One use that could not be judged."""

    subject: str
    package: str
    line: int
    why: str


class Results(NamedTuple):
    """All that was found in one module."""

    problems: list[Problem]
    doubts: list[Doubt]
    supplied: list[str]
    """The dotted names that it adds to other modules, or to `sys.modules`."""

    @classmethod
    def from_json(cls, data: Any) -> "Results":
        """JSON gives every tuple back as a list."""
        problems = []
        for fields in data[0]:
            problem = Problem(*fields)
            fix = tuple(Rewrite(Span(*span), text) for span, text in problem.fix)
            problems.append(problem._replace(span=Span(*problem.span), fix=fix))
        return cls(problems, [Doubt(*fields) for fields in data[1]], data[2])


Placed = ast.expr | ast.stmt | ast.alias | ast.keyword | ast.arg


def span_of(node: Placed, source: Source) -> Span:
    end_line = node.end_lineno or node.lineno
    column = source.column(node.lineno, node.col_offset)
    return Span(node.lineno, column, end_line, source.column(end_line, node.end_col_offset or 0))


def name_span(node: ast.Attribute, source: Source) -> Span:
    """The attribute's own name, which in a chain of calls is not on the first line."""
    end = span_of(node, source)
    return end._replace(line=end.end_line, column=max(1, end.end_column - len(node.attr)))


def header_span(node: FunctionNode | ast.ClassDef, source: Source) -> Span:
    """From `def` or `class` to the last line before the body."""
    start = span_of(node, source)
    end_line = max(node.lineno, node.body[0].lineno - 1) if node.body else node.lineno
    return start._replace(end_line=end_line, end_column=len(source.lines[end_line - 1]) + 1)
