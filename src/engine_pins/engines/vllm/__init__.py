"""vLLM: how it is started, and what is released with it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.engines.engine import OTHER_TOOLS, Certainty, Engine, Start

if TYPE_CHECKING:
    from engine_pins.engines.options import Reader
    from engine_pins.engines.results import ResultFormat

_COMMAND_MODULE = "vllm.entrypoints.cli.main"
_SERVER_SCRIPT = r"(?:\A-m|\A|/)(vllm[./]entrypoints[./][\w./]*api_server)"


def _find_start(words: Sequence[str]) -> Start | None:
    for position, word in enumerate(words[:-1]):
        following, after = words[position + 1], position + 2
        program = word.rpartition("/")[2]
        if following == "serve":
            if program.partition("@")[0] in ("vllm", "vllm.exe", _COMMAND_MODULE):
                # This switch hands the whole command to vllm-omni, which has more flags.
                return Start(after, Certainty.WRAPPER if "--omni" in words else Certainty.ENGINE)
            if re.fullmatch(r"(?i)\$\{\w*vllm\w*\}", program):
                return Start(after, Certainty.LIKELY)
        elif module := re.search(_SERVER_SCRIPT, word):
            if word.startswith("-m") or (position and "python" in words[position - 1]):
                return Start(position + 1, Certainty.ENGINE, module[1].replace("/", "."))
        elif word in ("-m", "-um") and following != _COMMAND_MODULE:
            if following.startswith("vllm.entrypoints."):
                return Start(after, Certainty.ENGINE, following)
            if "vllm" in following.split(".")[1:] and not re.search(OTHER_TOOLS, following):
                return Start(after, Certainty.WRAPPER)
    return None


def _load_reader() -> "Reader":
    from engine_pins.engines.vllm.reader import READER

    return READER


def _load_result_formats() -> Sequence["ResultFormat"]:
    from engine_pins.engines.vllm.results import FORMATS

    return FORMATS


ENGINE = Engine(
    name="vllm",
    title="vLLM",
    image="vllm/vllm-openai",
    image_starts_server=True,
    companions=(("flashinfer-python",), ("flashinfer-cubin",), ("flashinfer-jit-cache",)),
    variable_prefixes=("VLLM_",),
    server_command="vllm serve",
    config_flag="--config",
    # Each choice starts with plain text, which makes the search several times faster.
    command_pattern=(
        r"""vllm(?<![-\w.]vllm)["',\s]+serve\b|-m["',\s]+(?:vllm\.entrypoints\.|\w+\.vllm\b)"""
    ),
    keyword_calls=None,
    default_in=r"ray\.serve\.llm|ray\.data\.llm|\bllm_configs\b|\bmodel_loading_config\b",
    plugin_variable="VLLM_PLUGINS",
    find_start=_find_start,
    oldest="0.10.0",
    series_length=2,
    load_reader=_load_reader,
    load_result_formats=_load_result_formats,
)
