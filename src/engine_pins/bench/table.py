"""A benchmark comparison as Markdown and as JSON."""

from typing import Any

from engine_pins.bench.pairs import Pair, Row
from engine_pins.formats.markdown import escape, table


def render_comparison(pairs: list[Pair], warnings: list[str]) -> str:
    sections = [f"**Warning:** {escape(warning)}." for warning in warnings]
    for pair in pairs:
        header = (
            "metric",
            _heading("before", len(pair.before)),
            _heading("after", len(pair.after)),
        )
        sections += [
            f"### {escape(pair.title)}",
            table((*header, "change"), map(_cells, pair.rows), numbers=3),
        ]
    return "\n\n".join(sections)


def comparison_data(pairs: list[Pair], warnings: list[str]) -> dict[str, Any]:
    return {"comparisons": list(map(_pair_data, pairs)), "warnings": warnings}


def _heading(side: str, repeats: int) -> str:
    return side if repeats == 1 else f"{side} (median of {repeats})"


def _cells(row: Row) -> tuple[str, ...]:
    places = 2 if max(row.before, row.after) >= 1 else 4
    change = "n/a" if row.change is None else f"{row.change:+.2f}%"
    return row.metric.title, f"{row.before:.{places}f}", f"{row.after:.{places}f}", change


def _pair_data(pair: Pair) -> dict[str, Any]:
    sides = {
        side: {
            "model": runs[0].model or None,
            "load": runs[0].load or None,
            "label": runs[0].label or None,
            "paths": [run.path for run in runs],
        }
        for side, runs in (("before", pair.before), ("after", pair.after))
    }
    metrics = [
        {"name": row.metric.key, "before": row.before, "after": row.after, "percent": row.change}
        for row in pair.rows
    ]
    return {"tool": pair.after[0].tool, "best": pair.is_best, **sides, "metrics": metrics}
