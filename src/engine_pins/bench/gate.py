"""`--max-regression`: a pass means that every run was compared, and none got worse."""

from collections.abc import Iterator
from statistics import median

from engine_pins.bench.pairs import Comparison, Pair, Runs, differences, title_of
from engine_pins.bench.results import INPUT_SIZE, Run
from engine_pins.findings import Finding

# The other sizes can differ between two runs of one experiment, as when a model stops earlier.
_ANOTHER_EXPERIMENT = ("model", "load", INPUT_SIZE)


def regressions(comparison: Comparison, limit: float) -> list[Finding]:
    """`limit` is how many percent worse a figure may get."""
    findings = []
    for runs, other_side in ((comparison.only_before, "after"), (comparison.only_after, "before")):
        for run in runs:
            message = f"{title_of(run)}: no run {other_side} matches it, so it can't be judged"
            findings.append(_regression(run, message, "run it on both sides, or leave it out"))
    by_label = [(pair.before, pair.after) for pair in comparison.pairs if not pair.is_best]
    for pair in comparison.pairs:
        already_judged = pair.is_best and (pair.before, pair.after) in by_label
        if not already_judged:
            findings += _judge(pair, limit)
    return list(dict.fromkeys(findings))


def _judge(pair: Pair, limit: float) -> Iterator[Finding]:
    dead = [run for run in pair.before + pair.after if run.headline == 0 or run.completed == 0]
    for run in dead:
        message = f"{title_of(run)}: this run measured nothing, so it can't be judged"
        yield _regression(run, message, "see that the server was up, and run it again")
    if dead:
        return

    run = pair.after[0]
    for aspect, difference in differences(pair.before[0], run).items():
        if aspect in _ANOTHER_EXPERIMENT:
            message = f"{pair.title}: {difference}, so the runs can't be judged"
            yield _regression(run, message, "run the same benchmark on both sides")
            return
    if rise := _rise_in_failures(pair):
        yield _regression(run, f"{pair.title}: {rise}", "the server's log has the cause")
    if worse := _figures_past(limit, pair):
        message = f"{pair.title}: {', '.join(worse)}, past the limit of {limit:g}%"
        hint = "defaults change between releases: tune both, and compare best against best"
        yield _regression(run, message, None if pair.is_best else hint)


def _figures_past(limit: float, pair: Pair) -> list[str]:
    worse = []
    for row in pair.rows:
        if row.loss > limit and not row.metric.is_tail:
            worse.append(f"{row.metric.title} {row.change:+.2f}%")
    return worse


def _rise_in_failures(pair: Pair) -> str | None:
    old_share, new_share = _failed_share(pair.before), _failed_share(pair.after)
    if old_share is not None and new_share is not None:
        if new_share > old_share:
            return f"failed requests rose from {old_share:.2%} to {new_share:.2%}"
        return None
    # A tool that counts no failures shows them only as fewer successes.
    old_count, new_count = _completed(pair.before), _completed(pair.after)
    if old_count is not None and new_count is not None and new_count < old_count:
        return f"completed requests fell from {old_count:g} to {new_count:g}"
    return None


def _failed_share(runs: Runs) -> float | None:
    failed = sent = 0
    for run in runs:
        if run.failed is None or run.completed is None:
            return None
        failed += run.failed
        sent += run.failed + run.completed
    return failed / sent


def _completed(runs: Runs) -> float | None:
    counts = [run.completed for run in runs if run.completed is not None]
    return median(counts) if counts else None


def _regression(run: Run, message: str, hint: str | None) -> Finding:
    return Finding("regression", "error", message, path=run.path, line=run.line, hint=hint)
