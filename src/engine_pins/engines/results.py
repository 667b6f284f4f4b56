"""How an engine describes the result files of its benchmarks."""

from typing import NamedTuple


class Metric(NamedTuple):
    """One figure of a run. Figures of two tools are the same figure if their titles are equal."""

    key: str
    """A dot leads into a nested object."""
    title: str
    higher_is_better: bool = False
    is_tail: bool = False
    """Too noisy in one run to fail a build on."""


class ResultFormat(NamedTuple):
    """The JSON object that one benchmark tool writes for a run."""

    kind: str
    """What it measures: `serve`, `throughput` or `latency`."""
    command: str
    """How to have such a file written."""
    marks: frozenset[str]
    """Keys that every such object has. Of several formats that fit, the one with most is meant."""
    metrics: tuple[Metric, ...]
    """The headline figure comes first."""
    model_key: str = "model_id"
    label_key: str = "label"


def serving_metrics(end_to_end: str) -> tuple[Metric, ...]:
    """Serving benchmarks name their figures alike, but for the end-to-end latency."""
    metrics = [
        Metric("output_throughput", "output throughput (tok/s)", higher_is_better=True),
        Metric("request_throughput", "request throughput (req/s)", higher_is_better=True),
    ]
    latencies = {"TTFT": "ttft", "TPOT": "tpot", "ITL": "itl", "E2EL": end_to_end}
    for title, name in latencies.items():
        for statistic in ("mean", "median", "p99"):
            key = f"{statistic}_{name}_ms"
            metrics.append(Metric(key, f"{statistic} {title} (ms)", is_tail=statistic == "p99"))
    return tuple(metrics)
