"""SGLang: how it is started, and what is released with it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.engines.engine import OTHER_TOOLS, Certainty, Engine, Start

if TYPE_CHECKING:
    from engine_pins.engines.options import Reader
    from engine_pins.engines.results import ResultFormat

SERVE_COMMAND = "sglang.cli.serve"
"""The entry of `sglang serve`, which early releases lack."""

SERVER_MODULE = "sglang.launch_server"


def _find_start(words: Sequence[str]) -> Start | None:
    for position, word in enumerate(words[:-1]):
        following, after = words[position + 1], position + 2
        program = word.rpartition("/")[2].partition("@")[0]
        if following == "serve" and program in ("sglang", "sglang.cli.main"):
            return Start(after, Certainty.ENGINE, SERVE_COMMAND)
        is_script = word.endswith("sglang/launch_server.py") and "python" in words[position - 1]
        if is_script or word == f"-m{SERVER_MODULE}":
            return Start(position + 1, Certainty.ENGINE)
        if word not in ("-m", "-um") or following == "sglang.cli.main":
            continue
        if following == SERVER_MODULE:
            return Start(after, Certainty.ENGINE)
        if re.fullmatch(r"sglang\.[\w.]+", following):
            return Start(after, Certainty.ENGINE, following)
        is_wrapper = "sglang" in following.split(".")[1:] and not re.search(OTHER_TOOLS, following)
        # The router's own `launch_server` starts the engine too, and passes its flags on.
        if is_wrapper or following == "sglang_router.launch_server":
            return Start(after, Certainty.WRAPPER)
    return None


def _load_reader() -> "Reader":
    from engine_pins.engines.sglang.reader import READER

    return READER


def _load_result_formats() -> Sequence["ResultFormat"]:
    from engine_pins.engines.sglang.results import FORMATS

    return FORMATS


ENGINE = Engine(
    name="sglang",
    title="SGLang",
    image="lmsysorg/sglang",
    image_starts_server=False,
    companions=(
        ("sglang-kernel", "sgl-kernel"),
        ("flashinfer-python",),
        ("flashinfer-cubin",),
        ("flashinfer-jit-cache",),
    ),
    variable_prefixes=("SGLANG_", "SGL_"),
    server_command=f"python -m {SERVER_MODULE}",
    config_flag="--config",
    # Each choice starts with plain text, which makes the search several times faster.
    command_pattern=(
        r"""sglang(?<![-\w.]sglang)["',\s]+serve\b"""
        r"""|-m["',\s]*(?:sglang\.\w|sglang_router\.launch_server|\w+\.sglang\b)"""
    ),
    keyword_calls=r"sglang\.(?:(?:srt|api|lang)\.[\w.]*)?(?:Engine|Runtime|ServerArgs)",
    default_in=None,
    plugin_variable="SGLANG_PLUGINS",
    find_start=_find_start,
    oldest="0.4.6",
    series_length=3,
    load_reader=_load_reader,
    load_result_formats=_load_result_formats,
)
