"""Pairing benchmark runs from before and after an upgrade, and judging the difference."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from engine_pins.bench.results import Metric, Run
from engine_pins.findings import Finding, Unchecked

ALIKE = 0.1
"""How far sizes may differ between like runs, and figures between repeats of one run."""

_Runs = tuple[Run, ...]


class Row(NamedTuple):
    metric: Metric
    before: float
    after: float

    @property
    def change(self) -> float | None:
        """In percent, to two places. None from zero."""
        return round((self.after / self.before - 1) * 100, 2) + 0.0 if self.before else None

    @property
    def loss(self) -> float:
        """By how many percent it got worse."""
        return (self.change or 0) * (-1 if self.metric.higher_is_better else 1)


@dataclass(frozen=True, slots=True)
class Pair:
    """Each side holds the repeats of one run, and counts as their median."""

    before: _Runs
    after: _Runs
    is_best: bool = False

    @property
    def title(self) -> str:
        old, new = self.before[0], self.after[0]
        label = _either(old.label or "no label", new.label or "no label")
        label = f"best against best ({label})" if self.is_best else label
        parts = (_either(old.model, new.model), _either(old.load, new.load), label)
        return ", ".join(part for part in (new.tool, *parts) if part not in ("", "no label"))

    @property
    def rows(self) -> list[Row]:
        old, new = _medians(self.before), _medians(self.after)
        return [Row(metric, old[metric], new[metric]) for metric in old if metric in new]


class Comparison(NamedTuple):
    pairs: list[Pair]
    unpaired: list[Unchecked]
    warnings: list[str]


def compare(before: Sequence[Run], after: Sequence[Run], name: Callable[[Run], str]) -> Comparison:
    """Pair runs by tool, model, load and label. `name` gives a run's place, for messages."""
    pairs = [pair for old, new in _same_setting(before, after) for pair in _by_label(old, new)]
    if not pairs and len(before) == len(after) == 1 and before[0].tool == after[0].tool:
        pairs = [Pair(tuple(before), tuple(after))]
    pairs = [pair for pair in pairs if pair.rows]
    paired = {id(run) for pair in pairs for run in pair.before + pair.after}
    unpaired = [
        Unchecked(f"{name(run)} ({Pair((run,), (run,)).title})", f"no run {other} matches it")
        for runs, other in ((before, "after"), (after, "before"))
        for run in runs
        if id(run) not in paired
    ]
    warnings = [
        f"{name(run)}: {run.failed} of its requests failed, which skews its figures"
        for run in (*before, *after)
        if run.failed
    ]
    warnings += [f"{pair.title}: {doubt}" for pair in pairs for doubt in _doubts(pair)]
    return Comparison(pairs, unpaired, list(dict.fromkeys(warnings)))


def regressions(pairs: Sequence[Pair], limit: float) -> list[Finding]:
    """One finding for each pair with a figure that got worse by more than `limit` percent."""
    findings = []
    plain = [(pair.before, pair.after) for pair in pairs if not pair.is_best]
    for pair in pairs:
        worse = [row for row in pair.rows if row.loss > limit and not row.metric.is_tail]
        if worse and not (pair.is_best and (pair.before, pair.after) in plain):
            figures = ", ".join(f"{row.metric.title} {row.change:+.2f}%" for row in worse)
            message = f"{pair.title}: {figures}, past the limit of {limit:g}%"
            hint = "defaults change between releases: tune both, and compare best against best"
            run = pair.after[0]
            finding = Finding("regression", "error", message, None, run.path, run.line)
            findings.append(finding if pair.is_best else replace(finding, hint=hint))
    return findings


def _same_setting(before: Sequence[Run], after: Sequence[Run]) -> Iterator[tuple[_Runs, _Runs]]:
    # Older releases of some tools record no model.
    unnamed = {run.tool for run in (*before, *after) if not run.model}

    def setting(run: Run) -> tuple[str, str, str]:
        return run.tool, "" if run.tool in unnamed else run.model, run.load

    for key in dict.fromkeys(map(setting, before)):
        old = _by_workload([run for run in before if setting(run) == key])
        new = _by_workload([run for run in after if setting(run) == key])
        if len(old) == len(new) == 1:
            yield old[0], new[0]
            continue
        for runs in old:
            if match := next((other for other in new if not _unlike(runs[0], other[0])), None):
                yield runs, match


def _by_workload(runs: list[Run]) -> list[_Runs]:
    """Runs that share a label but not a size are separate experiments, not repeats."""
    if not any(one.label == other.label and _unlike(one, other) for one in runs for other in runs):
        return [tuple(runs)] if runs else []
    groups: list[list[Run]] = []
    for run in runs:
        if group := next((group for group in groups if not _unlike(group[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return [tuple(group) for group in groups]


def _by_label(before: _Runs, after: _Runs) -> Iterator[Pair]:
    old, new = _labelled(before), _labelled(after)
    if len(old) == len(new) == 1:
        yield Pair(before, after)
        return
    yield from (Pair(old[label], new[label]) for label in old if label in new)
    yield Pair(max(old.values(), key=_merit), max(new.values(), key=_merit), is_best=True)


def _labelled(runs: _Runs) -> dict[str, _Runs]:
    return {run.label: tuple(other for other in runs if other.label == run.label) for run in runs}


def _medians(runs: _Runs) -> dict[Metric, float]:
    metrics = dict.fromkeys(metric for run in runs for metric in run.values)
    return {m: median(run.values[m] for run in runs if m in run.values) for m in metrics}


def _merit(runs: _Runs) -> float:
    metric, value = next(iter(_medians(runs).items()))
    return value if metric.higher_is_better else -value


def _doubts(pair: Pair) -> Iterator[str]:
    if differences := _unlike(pair.before[0], pair.after[0]):
        yield f"the runs are unlike: {'; '.join(differences)}"
    for side, runs in (("before", pair.before), ("after", pair.after)):
        figures = [next(iter(run.values.values())) for run in runs]
        if not math.isclose(min(figures), max(figures), rel_tol=ALIKE):
            yield (
                f"the {len(runs)} runs {side} count as repeats, but range from {min(figures):.2f}"
                f" to {max(figures):.2f}; give each set-up its own label"
            )
    if pair.rows[0].change is None:
        yield "the run before measured nothing, so no change can be given"


def _unlike(one: Run, other: Run) -> list[str]:
    differences = [
        f"{size:.0f} against {other.workload[title]:.0f} {title}"
        for title, size in one.workload.items()
        if not math.isclose(size, other.workload.get(title, size), rel_tol=ALIKE)
    ]
    if one.model and other.model and one.model != other.model:
        differences.append("the models differ")
    if one.load != other.load:
        differences.append("the loads differ")
    return differences


def _either(old: str, new: str) -> str:
    return f"{old} to {new}" if old and new and old != new else old or new
