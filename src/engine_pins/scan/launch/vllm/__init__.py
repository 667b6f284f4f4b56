"""All that the launch check knows of vLLM: how it is started, and how it declares options."""

import re
from collections.abc import Sequence

from engine_pins.scan.launch.engine import Certainty, Engine, Start
from engine_pins.scan.launch.vllm.options import read_declarations, read_options
from engine_pins.scan.launch.vllm.variables import PREFIX, read_stray_variables

_OTHER_TOOLS = "router|proxy|gateway|operator|controller|bench|exporter|client|sim|webui|sidecar"


def find_start(words: Sequence[str]) -> Start | None:
    for position, word in enumerate(words[:-1]):
        following, after = words[position + 1], position + 2
        program = word.rpartition("/")[2]
        if following == "serve":
            if program.partition("@")[0] in ("vllm", "vllm.exe", "vllm.entrypoints.cli.main"):
                # This switch hands the whole command to vllm-omni, which has more flags.
                return Start(after, Certainty.WRAPPER if "--omni" in words else Certainty.ENGINE)
            if re.fullmatch(r"(?i)\$\{\w*vllm\w*\}", program):
                return Start(after, Certainty.LIKELY)
        elif module := re.search(
            r"(?:\A-m|(?:\A|/))(vllm[./]entrypoints[./][\w./]*api_server)", word
        ):
            is_run = word.startswith("-m") or (position and "python" in words[position - 1])
            if is_run:
                return Start(position + 1, Certainty.ENGINE, module[1].replace("/", "."))
        elif word in ("-m", "-um") and following != "vllm.entrypoints.cli.main":
            if following.startswith("vllm.entrypoints."):
                return Start(after, Certainty.ENGINE, following)
            if "vllm" in following.split(".")[1:] and not re.search(_OTHER_TOOLS, following):
                return Start(after, Certainty.WRAPPER)
    return None


def judge_image(image: str) -> Certainty | None:
    repository = re.sub(r"(?::[^/]*|@.*)$", "", image.lower())
    name = repository.rpartition("/")[2]
    if "vllm" not in name or re.search(_OTHER_TOOLS, name):
        return None
    is_official = re.search(r"(?:^|/)vllm/vllm-openai[-\w]*$", repository)
    return Certainty.ENGINE if is_official else Certainty.LIKELY


ENGINE = Engine(
    name="vllm",
    variable_prefix=PREFIX,
    config_flag="--config",
    command_pattern=r"""(?<![-\w.])vllm["',\s]+serve\b|-m["',\s]+(?:vllm\.entrypoints\.|\w+\.vllm\b)""",
    oldest="0.10.0",
    find_start=find_start,
    judge_image=judge_image,
    read_options=read_options,
    read_declarations=read_declarations,
    read_stray_variables=read_stray_variables,
)
