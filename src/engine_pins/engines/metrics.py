"""The Prometheus metrics that a release exports, which are named `ENGINE:what`."""

import ast
import re
from collections.abc import Iterator

from engine_pins.engines.options import ReleaseFiles
from engine_pins.engines.source import python_texts
from engine_pins.python.source import Unparsable, parse_source, strings_in

_LIKELY_PLACES = re.compile(r"metric|stats|observab")
_READS_METRICS = re.compile(r"/(?:tests?|bench\w*)[/.]")
_SERIES = re.compile(r"(?:_total|_created|_bucket|_count|_sum)+\Z")


def metric_stem(name: str) -> str:
    """Without the endings that Prometheus gives the series of a counter or a histogram."""
    return _SERIES.sub("", name)


def read_metrics(files: ReleaseFiles, engine: str, *, everywhere: bool) -> list[str]:
    """Their stems. Unless `everywhere`, only the files whose names suggest metrics are read."""
    paths = [path for path in files.names if not _READS_METRICS.search(path)]
    if not everywhere:
        paths = list(filter(_LIKELY_PLACES.search, paths))
    names: set[str] = set()
    for _, text in python_texts(files, paths, f"{engine}:"):
        if re.search(rf"""["']{engine}:[\w{{"']""", text):
            names.update(map(metric_stem, _exported(text, f"{engine}:")))
    return sorted(names)


def _exported(text: str, prefix: str) -> Iterator[str]:
    try:
        tree = parse_source("", False, text).tree
    except Unparsable:
        yield from re.findall(rf"{prefix}\w+", text)
        return
    pending: list[ast.AST] = [tree]
    for node in pending:
        match node:
            case ast.If() if "show_hidden" in ast.unparse(node.test):
                # A hidden metric is exported only on request.
                pending += node.orelse
            case ast.JoinedStr(values=[ast.Constant(value=start), _, *_]) if start == prefix:
                # The rest of the name may be any of the file's words.
                yield from (prefix + word for word in strings_in(tree) if word.isidentifier())
            case ast.Constant(value=str(name)) if re.fullmatch(rf"{prefix}\w+", name):
                yield name
            case _:
                pending += ast.iter_child_nodes(node)
