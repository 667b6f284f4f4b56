"""`pins bench`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Finding, InputError, Report
from engine_pins.formats.text import absolute, read_text

if TYPE_CHECKING:
    from engine_pins.bench.results import Run

_FILES: dict[str, Any] = {
    "multiple": True,
    "required": True,
    "metavar": "FILE...",
    "type": click.Path(path_type=Path, readable=False),
}


def _percent(text: str) -> float:
    percent = float(text.removesuffix("%"))
    if not math.isfinite(percent) or percent < 0:
        raise ValueError("give a percentage of 0 or more")
    return percent


@pins_command("bench")
@click.option("--before", help="Results from the old version.", **_FILES)
@click.option("--after", help="Results from the new version.", **_FILES)
@click.option(
    "--max-regression",
    type=_percent,
    metavar="PERCENT",
    help="Exit 1 if a figure is worse by more than this, or a run can't be judged.",
)
def _bench(
    run: Invocation, before: Sequence[Path], after: Sequence[Path], max_regression: float | None
) -> Outcome:
    """Compare an engine's benchmark results from before and after an upgrade, as Markdown.

    \b
    Example:
      pins bench --before old/*.json --after new/*.json --max-regression 5
    """
    from engine_pins.bench import doubts
    from engine_pins.bench.gate import regressions
    from engine_pins.bench.pairs import compare
    from engine_pins.bench.table import comparison_data, render_comparison

    comparison = compare(*_read(before, after))
    unpaired = doubts.unpaired(comparison, run.root)
    if not comparison.pairs:
        runs = "; ".join(item.what for item in unpaired) or "the files hold no run"
        message = f"no run before has the tool, model and load of a run after: {runs}"
        raise InputError.at(None, None, message)
    findings = [] if max_regression is None else regressions(comparison, max_regression)
    warnings = doubts.warnings(comparison, run.root)
    return Outcome(
        Report(tuple(findings), tuple(unpaired)),
        render_comparison(comparison.pairs, warnings),
        data=comparison_data(comparison.pairs, warnings),
        text_is_answer=True,
    )


class _TakesSeveralFiles(click.Command):
    """Click gives an option one value, but a glob puts several after one `--before`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                name = word.partition("=")[0]
                option = name if name in ("--before", "--after") else None
            elif option and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


command = _TakesSeveralFiles(
    _bench.name, callback=_bench.callback, params=_bench.params, help=_bench.help
)


def _read(*sides: Sequence[Path]) -> "list[list[Run]]":
    """The runs of each side, or the problems of every file in one error."""
    from engine_pins.bench.results import read_runs

    problems: list[Finding] = []
    runs: list[list[Run]] = []
    for paths in sides:
        runs.append([])
        for path in dict.fromkeys(map(absolute, paths)):
            try:
                runs[-1] += read_runs(read_text(path), path)
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(*problems)
    return runs
