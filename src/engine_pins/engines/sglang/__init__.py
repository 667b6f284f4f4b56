"""SGLang: how it is started, and what is released with it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine_pins.engines.engine import OTHER_TOOLS, Certainty, Engine, Start

if TYPE_CHECKING:
    from engine_pins.engines.options import Reader
    from engine_pins.engines.results import ResultFormat


def _find_start(words: Sequence[str]) -> Start | None:
    for position, word in enumerate(words[:-1]):
        following, after = words[position + 1], position + 2
        if word in ("-m", "-um") and following == "sglang.launch_server":
            return Start(after, Certainty.ENGINE, following)
        is_wrapper = "sglang" in following.split(".")[1:] and not re.search(OTHER_TOOLS, following)
        if word in ("-m", "-um") and is_wrapper:
            return Start(after, Certainty.WRAPPER)
    return None


def _load_reader() -> "Reader":
    from engine_pins.engines.options import Options, Reader

    unread = Options(gaps=["its options can't be read yet"])
    return Reader(lambda files, entry: unread, lambda files: "", lambda files: ())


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
    config_flag="--config",
    command_pattern=r"""-m["',\s]+(?:sglang\.launch_server|\w+\.sglang\b)""",
    find_start=_find_start,
    oldest="0.4.6",
    load_reader=_load_reader,
    load_result_formats=_load_result_formats,
)
