"""The result files of `vllm bench serve`, `vllm bench throughput` and `vllm bench latency`."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from engine_pins.findings import InputError
from engine_pins.formats.text import Text

_HINT = "give the files that `vllm bench` writes with `--save-result` or `--output-json`"
_Record = dict[str, Any]


class Metric(NamedTuple):
    key: str
    title: str
    higher_is_better: bool = False
    is_tail: bool = False
    """Too noisy in one run to fail a build on."""


_SERVE_METRICS = (
    Metric("output_throughput", "output throughput (tok/s)", higher_is_better=True),
    Metric("request_throughput", "request throughput (req/s)", higher_is_better=True),
    *(
        Metric(f"{stat}_{name}_ms", f"{stat} {name.upper()} (ms)", is_tail=stat == "p99")
        for name in ("ttft", "tpot", "itl", "e2el")
        for stat in ("mean", "median", "p99")
    ),
)
_THROUGHPUT_METRICS = (
    Metric("tokens_per_second", "throughput, prompt included (tok/s)", higher_is_better=True),
    Metric("requests_per_second", "request throughput (req/s)", higher_is_better=True),
)
_LATENCY_METRICS = (
    Metric("avg_latency", "mean latency (s)"),
    Metric("percentiles.50", "median latency (s)"),
    Metric("percentiles.99", "p99 latency (s)", is_tail=True),
)
# By the key that tells the tool's files from the others.
_TOOLS = {
    "request_throughput": ("serve", _SERVE_METRICS),
    "elapsed_time": ("throughput", _THROUGHPUT_METRICS),
    "avg_latency": ("latency", _LATENCY_METRICS),
}


@dataclass(frozen=True, slots=True)
class Run:
    path: Path
    line: int
    tool: str
    model: str
    label: str
    load: str
    """The concurrency and the request rate, in words."""
    values: Mapping[Metric, float]
    """The headline figure comes first."""
    workload: Mapping[str, float]
    """Sizes that must be alike for two runs to be comparable."""
    failed: int


def read_runs(text: Text, path: Path) -> list[Run]:
    """The runs of a file: one object, one a line, or a sweep's list.

    The `.pytorch.json` copy that vLLM can write beside a result has none.
    """
    records = list(_records(text, path))
    if not records:
        raise InputError.at(path, 1, "this file holds no benchmark result", _HINT)
    return [
        _run(record, path, line)
        for line, record in records
        if not (isinstance(record, dict) and {"benchmark", "metric"} <= record.keys())
    ]


def _records(text: Text, path: Path) -> Iterator[tuple[int, object]]:
    decoder, position = json.JSONDecoder(parse_int=float), 0
    while start := re.compile(r"[^\s\ufeff]").search(text.content, position):
        line = text.line_at(start.start())
        try:
            value, position = decoder.raw_decode(text.content, start.start())
        except json.JSONDecodeError as error:
            message = f"this is not valid JSON: {error.msg}"
            raise InputError.at(path, text.line_at(error.pos), message, _HINT) from error
        except RecursionError as error:
            raise InputError.at(path, line, "this JSON nests too deeply to read") from error
        for record in value if isinstance(value, list) else [value]:
            yield line, record


def _run(record: object, path: Path, line: int) -> Run:
    mark = next((key for key in _TOOLS if isinstance(record, dict) and key in record), None)
    if not isinstance(record, dict) or mark is None:
        raise InputError.at(path, line, "this is not a vLLM benchmark result", _HINT)
    tool, metrics = _TOOLS[mark]
    if isinstance(percentiles := record.get("percentiles"), dict):
        record |= {f"percentiles.{rank}": value for rank, value in percentiles.items()}
    try:
        values = {m: value for m in metrics if (value := _number(record, m.key)) is not None}
        workload, failed = _workload(record), _failed(record)
    except ValueError as error:
        raise InputError.at(path, line, str(error)) from error
    if not values:
        raise InputError.at(path, line, f"this result has no `{metrics[0].key}`", _HINT)
    model, label = _word(record.get("model_id")), _word(record.get("label"))
    return Run(path, line, tool, model, label, _load(record), values, workload, failed)


def _number(record: _Record, key: str) -> float | None:
    value = record.get(key)
    if value is None:
        return None
    if not isinstance(value, float) or not math.isfinite(value) or value < 0:
        raise ValueError(f"`{key}` is {json.dumps(value)[:40]}, which is not a measurement")
    return value


def _workload(record: _Record) -> dict[str, float]:
    requests = _number(record, "num_prompts") or _number(record, "num_requests")
    sizes = {"requests": requests} if requests else {}
    if done := _number(record, "completed") or requests:
        for key, title in (
            ("total_input_tokens", "input tokens a request"),
            ("total_output_tokens", "output tokens a request"),
            ("total_num_tokens", "tokens a request"),
        ):
            if total := _number(record, key):
                sizes[title] = total / done
    return sizes


def _failed(record: _Record) -> int:
    """Older releases record no `failed`, only fewer `completed` than were sent."""
    sent, completed = _number(record, "num_prompts"), _number(record, "completed")
    missing = sent - completed if sent and completed is not None else 0
    failed = _number(record, "failed")
    return int(max(missing if failed is None else failed, 0))


def _load(record: _Record) -> str:
    usual = {"request_rate": "inf", "burstiness": "1"}
    keys = ("max_concurrency", *usual, "ramp_up_strategy", "ramp_up_start_rps", "ramp_up_end_rps")
    settings = ((key, _word(record.get(key))) for key in keys)
    return ", ".join(
        f"{key.removeprefix('max_').replace('_', ' ')} {value}"
        for key, value in settings
        if value not in ("", usual.get(key))
    )


def _word(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else str(value)
