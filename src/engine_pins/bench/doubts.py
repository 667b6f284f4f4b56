"""What a reader of a comparison should know before trusting its figures."""

import math
from collections.abc import Iterator
from pathlib import Path

from engine_pins.bench.pairs import ALIKE, Comparison, Pair, differences, title_of
from engine_pins.bench.results import Run
from engine_pins.findings import Unchecked
from engine_pins.formats.text import relative


def unpaired(comparison: Comparison, root: Path) -> list[Unchecked]:
    items = []
    for runs, other_side in ((comparison.only_before, "after"), (comparison.only_after, "before")):
        for run in runs:
            what = f"{_place(run, root)} ({title_of(run)})"
            items.append(Unchecked(what, f"no run {other_side} matches it"))
    return items


def warnings(comparison: Comparison, root: Path) -> list[str]:
    found = []
    for pair in comparison.pairs:
        for run in pair.before + pair.after:
            if run.failed:
                doubt = f"{run.failed} of its requests failed, which skews its figures"
                found.append(f"{_place(run, root)}: {doubt}")
        found += [f"{pair.title}: {doubt}" for doubt in _doubts(pair)]
    return list(dict.fromkeys(found))


def _doubts(pair: Pair) -> Iterator[str]:
    if unlike := differences(pair.before[0], pair.after[0]):
        yield f"the runs are unlike: {'; '.join(unlike.values())}"
    for side, runs in (("before", pair.before), ("after", pair.after)):
        figures = [run.headline for run in runs]
        if not math.isclose(min(figures), max(figures), rel_tol=ALIKE):
            yield (
                f"the {len(runs)} runs {side} count as repeats, but range from {min(figures):.2f}"
                f" to {max(figures):.2f}; give each set-up its own label"
            )
    if pair.rows[0].change is None:
        yield "the run before measured nothing, so no change can be given"
    for metric in pair.before[0].values:
        if not metric.is_tail and metric not in pair.after[0].values:
            yield f"the run after has no {metric.title}, so that was not compared"


def _place(run: Run, root: Path) -> str:
    return f"{relative(run.path, root)}:{run.line}"
