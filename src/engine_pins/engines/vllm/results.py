"""The result files of `vllm bench`."""

from engine_pins.engines.results import Metric, ResultFormat, serving_metrics

FORMATS = (
    ResultFormat(
        kind="serve",
        command="vllm bench serve --save-result",
        marks=frozenset({"request_throughput"}),
        metrics=serving_metrics(end_to_end="e2el"),
    ),
    ResultFormat(
        kind="throughput",
        command="vllm bench throughput --output-json",
        marks=frozenset({"elapsed_time"}),
        metrics=(
            Metric(
                "tokens_per_second", "throughput, prompt included (tok/s)", higher_is_better=True
            ),
            Metric("requests_per_second", "request throughput (req/s)", higher_is_better=True),
        ),
    ),
    ResultFormat(
        kind="latency",
        command="vllm bench latency --output-json",
        marks=frozenset({"avg_latency"}),
        metrics=(
            Metric("avg_latency", "mean latency (s)"),
            Metric("percentiles.50", "median latency (s)"),
            Metric("percentiles.99", "p99 latency (s)", is_tail=True),
        ),
    ),
)
