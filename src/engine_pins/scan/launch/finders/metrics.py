"""The metrics that dashboards, alert rules and autoscalers name."""

import re
from pathlib import Path
from typing import NamedTuple

from engine_pins.engines.metrics import metric_stem
from engine_pins.findings import Location
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import to_lf

# What comes before a name that a recording rule, an adapter or the repository's code makes.
_DEFINES = re.compile(
    r"""(?:\b(?:record|as)["']?:|(?:Gauge|Counter|Histogram|Summary)\((?:\s*name=)?|\bName:)"""
    r"""\s*["']?\Z"""
)
_QUERIES = re.compile(r"(?i)expr|query|metric|definition|\b(?:rate|sum|avg|max)\b")
_UNDER_METRIC = re.compile(r"""(?i)(?:metric:\s*name:|(?:query|expr): *[|>]-?|\()[\s"']*\Z""")
_COMMENT = re.compile(r"\s*(?:#|//)")
_NOT_A_METRIC = re.compile(r"""(?i)\b(?:image|from|docker|tag|description|title)\b\W*[\w./-]*\Z""")


class MetricUse(NamedTuple):
    """A place that names a metric."""

    word: Traced
    name: str
    """As the engine spells it. A scraper may turn the colon into `_`, and Ray adds `ray_`."""
    is_alternative: bool
    """Its line has an `or`."""


class Metrics:
    """The uses of one engine's prefix in all files."""

    def __init__(self, engine: str) -> None:
        self._engine = engine
        self._name = re.compile(
            rf"(?<![-\w./:$@])(?:ray_)?{engine}([:_])([a-z]\w*_\w*[a-z\d])(?![-\w:./])"
        )
        self._uses: list[MetricUse] = []
        self._defined: set[str] = set()

    def search(self, content: str, path: Path, *, is_data: bool) -> None:
        """In code, `vllm_x` is a variable, so only a data file can name a metric in that way."""
        # A test's sample of what a server exports is no query.
        if not is_data and (f"{self._engine}:" not in content or "test" in path.name):
            return
        content = to_lf(content)
        number, counted = 1, 0
        for match in self._name.finditer(content):
            start = match.start()
            number, counted = number + content.count("\n", counted, start), start
            line_start = content.rfind("\n", 0, start) + 1
            before = content[max(line_start, start - 200) : start]
            name = f"{self._engine}:{match[2]}"
            earlier = content[max(start - 80, 0) : start]
            if _DEFINES.search(earlier):
                self._defined.add(metric_stem(name) if match[1] == ":" else match[0])
                continue
            # An autoscaler gives the name a line below the word `metric`.
            is_queried = _QUERIES.search(before) or _UNDER_METRIC.search(earlier)
            is_metric = match[1] == ":" or (is_data and is_queried)
            if is_metric and not (_COMMENT.match(before) or _NOT_A_METRIC.search(before)):
                near = before + content[start : start + 200].partition("\n")[0]
                word = Traced.at(match[0], Location(path, number))
                self._uses.append(MetricUse(word, name, bool(re.search(r"(?i)\bor\b", near))))

    def of_the_engine(self) -> list[MetricUse]:
        """Without those that the repository exports or records itself."""
        uses = []
        for use in self._uses:
            if not {metric_stem(use.name), use.word.text} & self._defined:
                uses.append(use)
        return uses
