"""What the words beside a package's name say, in a variable's name or an image's."""

import re
from collections.abc import Iterable

PLUGIN_WORDS = frozenset({"ascend", "npu", "tpu", "hpu", "gaudi", "neuron", "openvino", "spyre"})
"""After the package's name, these mean a plugin for other hardware, or a build with one."""

BUILD_WORDS = PLUGIN_WORDS.union(
    ("openai", "cpu", "gpu", "cuda", "rocm", "xpu", "runtime", "server"),
    ("release", "repo", "dev", "fork", "nightly"),
)
"""After the package's name, these mean a build of it."""

_PRODUCT_WORDS = frozenset(
    {"router", "omni", "stack", "operator", "exporter", "proxy", "gateway", "chart", "sidecar"}
    | {"ui", "kernels", "plugin", "client", "controller", "sim", "flash"}
)


def words(identifier: str) -> list[str]:
    """`DEFAULT_TAG`, `default-tag` and `defaultTag` all give `default` and `tag`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*|\d+", identifier)]


def is_other_product(words_after_name: Iterable[str]) -> bool:
    """As `vllm-router` is, which has versions of its own."""
    return not _PRODUCT_WORDS.isdisjoint(words_after_name)


def name_pattern(package: str) -> str:
    """Matches every spelling of a normalised name, in lower case."""
    return "[-_.]+".join(map(re.escape, package.split("-")))
