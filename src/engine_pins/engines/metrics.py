"""The Prometheus metrics that a release exports, which are named `ENGINE:what`."""

import ast
import re
from collections.abc import Iterable, Iterator

from engine_pins.engines.notes import advice_in
from engine_pins.engines.options import ReleaseFiles
from engine_pins.engines.source import python_texts
from engine_pins.python.source import Unparsable, parse_source, strings_in

_LIKELY_PLACES = re.compile(r"metric|stats|observab")
_READS_METRICS = re.compile(r"/(?:tests?|bench\w*)[/.]")
_SERIES = re.compile(r"(?:_total|_created|_bucket|_count|_sum)+\Z")


def metric_stem(name: str) -> str:
    """Without the endings that Prometheus gives the series of a counter or a histogram."""
    return _SERIES.sub("", name)


def read_metrics(files: ReleaseFiles, engine: str, *, everywhere: bool) -> dict[str, str | None]:
    """Their stems, each with the release's advice if it is deprecated.

    Unless `everywhere`, the files whose names suggest metrics suffice, if they have any.
    """
    paths = [path for path in files.names if not _READS_METRICS.search(path)]
    if not everywhere:
        paths = list(filter(_LIKELY_PLACES.search, paths))
    metrics: dict[str, str | None] = {}
    for _, text in python_texts(files, paths, f"{engine}:"):
        if re.search(rf"""["']{engine}:[\w{{"']""", text):
            for name, advice in _exported(text, f"{engine}:"):
                stem = metric_stem(name)
                metrics[stem] = metrics.get(stem) or advice
    if not metrics and not everywhere:
        return read_metrics(files, engine, everywhere=True)
    return metrics


def _exported(text: str, prefix: str) -> Iterator[tuple[str, str | None]]:
    try:
        tree = parse_source("", False, text).tree
    except Unparsable:
        yield from dict.fromkeys(re.findall(rf"{prefix}\w+", text)).items()
        return
    pending: list[tuple[ast.AST, ast.AST]] = [(tree, tree)]
    for node, holder in pending:
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        match node:
            case ast.If() if "show_hidden" in ast.unparse(node.test):
                # A hidden metric is exported only on request.
                children = node.orelse
            case ast.JoinedStr(values=[ast.Constant(value=start), _, *_]) if start == prefix:
                # The rest of the name may be any of the file's words.
                for word in filter(str.isidentifier, strings_in(tree)):
                    yield prefix + word, None
            case ast.Constant(value=str(name)) if re.fullmatch(rf"{prefix}\w+", name):
                yield name, _advice(holder)
            case ast.Call():
                holder = node
        pending += [(child, holder) for child in children]


def _advice(declaration: ast.AST) -> str | None:
    texts = strings_in(declaration) if isinstance(declaration, ast.Call) else ()
    for text in sorted(texts):
        if notice := re.search(r"(?is)deprecated\W*(.+)", text):
            return advice_in(notice[1])
    return None
