"""Reading the result files of the engines' benchmarks."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine_pins.engines import known_engines
from engine_pins.engines.results import Metric, ResultFormat
from engine_pins.findings import InputError
from engine_pins.formats.text import Text

INPUT_SIZE = "input tokens a request"
_SIZES = {
    "total_input_tokens": INPUT_SIZE,
    "total_output_tokens": "output tokens a request",
    "total_num_tokens": "tokens a request",
}
# The settings that make up a run's load, each with the value that goes without saying.
_LOAD_SETTINGS = {
    "max_concurrency": "",
    "request_rate": "inf",
    "burstiness": "1",
    "ramp_up_strategy": "",
    "ramp_up_start_rps": "",
    "ramp_up_end_rps": "",
}
_Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Run:
    """One run of a benchmark, as its result file records it."""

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
    completed: int | None
    failed: int | None
    """Counts of requests. None where the tool doesn't record them."""

    @property
    def headline(self) -> float:
        return next(iter(self.values.values()))


def read_runs(text: Text, path: Path) -> list[Run]:
    """The runs of a file: one object, one a line, or a sweep's list."""
    records = list(_records(text, path))
    if not records:
        raise _refusal(path, 1, "this file holds no benchmark result")
    runs = []
    for line, record in records:
        if not isinstance(record, dict):
            raise _refusal(path, line, "this is not a benchmark result")
        # A glob may pick up the copy that is written for PyTorch's benchmark database.
        is_copy = "benchmark" in record and "metric" in record
        if not is_copy:
            runs.append(_run(record, path, line))
    return runs


def _formats() -> list[ResultFormat]:
    formats: list[ResultFormat] = []
    for engine in known_engines().values():
        formats += engine.load_result_formats()
    return formats


def _refusal(path: Path, line: int, message: str) -> InputError:
    commands = ", ".join(f"`{format.command}`" for format in _formats())
    return InputError.at(path, line, message, f"give files that one of these wrote: {commands}")


def _records(text: Text, path: Path) -> Iterator[tuple[int, object]]:
    decoder, position = json.JSONDecoder(parse_int=float), 0
    while start := re.compile(r"[^\s\ufeff]").search(text.content, position):
        line = text.line_at(start.start())
        try:
            value, position = decoder.raw_decode(text.content, start.start())
        except json.JSONDecodeError as error:
            message = f"this is not valid JSON: {error.msg}"
            raise _refusal(path, text.line_at(error.pos), message) from error
        except RecursionError as error:
            raise InputError.at(path, line, "this JSON nests too deeply to read") from error
        for record in value if isinstance(value, list) else [value]:
            yield line, record


def _run(record: _Record, path: Path, line: int) -> Run:
    fitting = [format for format in _formats() if format.marks <= record.keys()]
    if not fitting:
        raise _refusal(path, line, "this is not a benchmark result")
    format = max(fitting, key=lambda format: len(format.marks))
    try:
        run = Run(
            path,
            line,
            tool=format.kind,
            model=_word(_value(record, format.model_key)),
            label=_word(_value(record, format.label_key)),
            load=_load(record),
            values=_figures(record, format),
            workload=_workload(record),
            completed=_completed(record),
            failed=_failed(record),
        )
    except ValueError as error:
        raise InputError.at(path, line, str(error)) from error
    if not run.values:
        raise _refusal(path, line, f"this result has no `{format.metrics[0].key}`")
    return run


def _value(record: _Record, dotted_key: str) -> object:
    value: object = record
    for key in dotted_key.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _number(record: _Record, *keys: str) -> float | None:
    """The measurement under the first of these keys that the record has."""
    for key in keys:
        value = _value(record, key)
        if value is None:
            continue
        if not isinstance(value, float) or not math.isfinite(value) or value < 0:
            raise ValueError(f"`{key}` is {json.dumps(value)[:40]}, which is not a measurement")
        return value
    return None


def _figures(record: _Record, format: ResultFormat) -> dict[Metric, float]:
    figures = {}
    for metric in format.metrics:
        value = _number(record, metric.key)
        if value is not None:
            figures[metric] = value
    return figures


def _sent(record: _Record) -> float | None:
    return _number(record, "num_prompts", "num_requests")


def _completed(record: _Record) -> int | None:
    completed = _number(record, "completed", "successful_requests")
    return None if completed is None else int(completed)


def _failed(record: _Record) -> int | None:
    failed = _number(record, "failed")
    if failed is not None:
        return int(failed)
    errors = record.get("errors")
    if isinstance(errors, list):
        return sum(map(bool, errors))
    sent, completed = _sent(record), _completed(record)
    if sent is None or completed is None:
        return None
    return max(int(sent) - completed, 0)


def _workload(record: _Record) -> dict[str, float]:
    sizes = {}
    if sent := _sent(record):
        sizes["requests"] = sent
    done = _completed(record) or sent
    for key, title in _SIZES.items():
        total = _number(record, key)
        if done and total:
            sizes[title] = total / done
    return sizes


def _load(record: _Record) -> str:
    settings = []
    for key, usual in _LOAD_SETTINGS.items():
        value = _word(record.get(key))
        if value not in ("", usual):
            title = key.removeprefix("max_").replace("_", " ")
            settings.append(f"{title} {value}")
    return ", ".join(settings)


def _word(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else str(value)
