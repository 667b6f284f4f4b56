"""Pairing benchmark runs from before and after an upgrade."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import NamedTuple

from engine_pins.bench.results import Run
from engine_pins.engines.results import Metric

ALIKE = 0.1
"""How far sizes may differ between like runs, and figures between repeats of one run."""

Runs = tuple[Run, ...]


class Row(NamedTuple):
    """One figure, before and after."""

    metric: Metric
    before: float
    after: float

    @property
    def change(self) -> float | None:
        """In percent, to two places. None from zero."""
        if not self.before:
            return None
        # Adding zero turns -0.0 into 0.0.
        return round((self.after / self.before - 1) * 100, 2) + 0.0

    @property
    def loss(self) -> float:
        """By how many percent it got worse."""
        change = self.change or 0
        return -change if self.metric.higher_is_better else change


@dataclass(frozen=True, slots=True)
class Pair:
    """A run and its partner. Each side holds repeats, and counts as their median."""

    before: Runs
    after: Runs
    is_best: bool = False

    @property
    def title(self) -> str:
        old, new = self.before[0], self.after[0]
        label = ""
        if old.label or new.label:
            label = _either(old.label or "no label", new.label or "no label")
        if self.is_best:
            label = f"best against best ({label or 'no label'})"
        parts = (new.tool, _either(old.model, new.model), _either(old.load, new.load), label)
        return ", ".join(filter(None, parts))

    @property
    def rows(self) -> list[Row]:
        old, new = _medians(self.before), _medians(self.after)
        return [Row(metric, old[metric], new[metric]) for metric in old if metric in new]


class Comparison(NamedTuple):
    """The pairs, and the runs of each side that found no partner."""

    pairs: list[Pair]
    only_before: list[Run]
    only_after: list[Run]


def compare(before: Sequence[Run], after: Sequence[Run]) -> Comparison:
    """Pair runs by tool, model, load and label."""
    pairs: list[Pair] = []
    for old, new in _same_setting(before, after):
        pairs += _by_label(old, new)
    if not pairs and len(before) == len(after) == 1 and before[0].tool == after[0].tool:
        pairs = [Pair(tuple(before), tuple(after))]
    pairs = [pair for pair in pairs if pair.rows]
    paired = {id(run) for pair in pairs for run in pair.before + pair.after}
    only_before = [run for run in before if id(run) not in paired]
    only_after = [run for run in after if id(run) not in paired]
    return Comparison(pairs, only_before, only_after)


def title_of(run: Run) -> str:
    return Pair((run,), (run,)).title


def differences(one: Run, other: Run) -> dict[str, str]:
    """What makes two runs unlike, in words, by the size's title, `model` or `load`."""
    found = {}
    for title, size in one.workload.items():
        other_size = other.workload.get(title, size)
        if not math.isclose(size, other_size, rel_tol=ALIKE):
            found[title] = f"{size:.0f} against {other_size:.0f} {title}"
    if one.model and other.model and one.model != other.model:
        found["model"] = "the models differ"
    if one.load != other.load:
        found["load"] = "the loads differ"
    return found


def _same_setting(before: Sequence[Run], after: Sequence[Run]) -> Iterator[tuple[Runs, Runs]]:
    # Older releases of some tools record no model.
    unnamed = {run.tool for run in (*before, *after) if not run.model}

    def setting(run: Run) -> tuple[str, str, str]:
        model = "" if run.tool in unnamed else run.model
        return run.tool, model, run.load

    for key in dict.fromkeys(map(setting, before)):
        old = _by_workload([run for run in before if setting(run) == key])
        new = _by_workload([run for run in after if setting(run) == key])
        if len(old) == len(new) == 1:
            yield tuple(old[0]), tuple(new[0])
            continue
        for runs in old:
            if partners := _group_like(runs[0], new):
                yield tuple(runs), tuple(partners)


def _by_workload(runs: list[Run]) -> list[list[Run]]:
    """Runs that share a label but not a size are separate experiments, not repeats."""
    separate = any(a.label == b.label and differences(a, b) for a, b in combinations(runs, 2))
    if runs and not separate:
        return [runs]
    groups: list[list[Run]] = []
    for run in runs:
        if group := _group_like(run, groups):
            group.append(run)
        else:
            groups.append([run])
    return groups


def _group_like(run: Run, groups: list[list[Run]]) -> list[Run] | None:
    for group in groups:
        if not differences(run, group[0]):
            return group
    return None


def _by_label(before: Runs, after: Runs) -> list[Pair]:
    old, new = _labelled(before), _labelled(after)
    if len(old) == len(new) == 1:
        return [Pair(before, after)]
    pairs = [Pair(old[label], new[label]) for label in old if label in new]
    best = Pair(max(old.values(), key=_merit), max(new.values(), key=_merit), is_best=True)
    return [*pairs, best]


def _labelled(runs: Runs) -> dict[str, Runs]:
    by_label: dict[str, Runs] = {}
    for run in runs:
        by_label[run.label] = (*by_label.get(run.label, ()), run)
    return by_label


def _medians(runs: Runs) -> dict[Metric, float]:
    figures: dict[Metric, list[float]] = {}
    for run in runs:
        for metric, value in run.values.items():
            figures.setdefault(metric, []).append(value)
    return {metric: median(values) for metric, values in figures.items()}


def _merit(runs: Runs) -> float:
    headline, value = next(iter(_medians(runs).items()))
    return value if headline.higher_is_better else -value


def _either(old: str, new: str) -> str:
    if old and new and old != new:
        return f"{old} to {new}"
    return old or new
