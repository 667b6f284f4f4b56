"""The result files of SGLang's benchmarks, which append one object a line."""

from engine_pins.engines.results import Metric, ResultFormat, serving_metrics

FORMATS = (
    ResultFormat(
        kind="serve",
        command="python -m sglang.bench_serving --output-file",
        marks=frozenset({"request_throughput", "mean_e2e_latency_ms"}),
        metrics=serving_metrics(end_to_end="e2e_latency"),
        model_key="server_info.model_path",
        label_key="tag",
    ),
    ResultFormat(
        kind="throughput",
        command="python -m sglang.bench_offline_throughput --result-filename",
        marks=frozenset({"request_throughput", "successful_requests", "total_latency"}),
        metrics=(
            Metric(
                "total_throughput", "throughput, prompt included (tok/s)", higher_is_better=True
            ),
            Metric("request_throughput", "request throughput (req/s)", higher_is_better=True),
        ),
    ),
)
