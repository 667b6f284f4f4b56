"""What the check of one module finds, as plain data that can be cached."""

import ast
from typing import Any, NamedTuple

from engine_pins.findings import Severity
from engine_pins.python.source import Source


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
    is_guess: bool = False
    """The source doesn't show the object's class, so it was inferred from names."""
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

    @classmethod
    def from_json(cls, data: Any) -> "Results":
        """JSON gives every tuple back as a list."""
        problems = []
        for fields in data[0]:
            problem = Problem(*fields)
            fix = tuple(Rewrite(Span(*span), text) for span, text in problem.fix)
            problems.append(problem._replace(span=Span(*problem.span), fix=fix))
        return cls(problems, [Doubt(*fields) for fields in data[1]])


Placed = ast.expr | ast.stmt | ast.alias | ast.keyword | ast.arg


def span_of(node: Placed, source: Source) -> Span:
    end_line = node.end_lineno or node.lineno
    column = source.column(node.lineno, node.col_offset)
    return Span(node.lineno, column, end_line, source.column(end_line, node.end_col_offset or 0))
