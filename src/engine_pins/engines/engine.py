"""The description of an engine. `pins check` imports it, so what is slow is loaded on demand."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from engine_pins.engines.options import Reader
    from engine_pins.engines.results import ResultFormat

SERVER = ""
"""The entry of the engine's own server command. Any other entry is a module run with `-m`."""

OTHER_TOOLS = "router|proxy|gateway|operator|controller|bench|exporter|client|sim|webui|sidecar"
"""Words that, beside an engine's name, mean another program."""

_VENDORS = (
    r"(?<![a-z])(?:gaudi|habana|hpu|ascend|npu|rocm|xpu|tpu|neuronx?|openvino|ipex|intel|musa"
    r"|metax|spyre|kunlun|mlu|jetson|rhaiis|fork)(?![a-z])|nvcr\.io/nvidia/\w+:"
)
"""Words in an image's name that mean a port to other hardware, or a vendor's own build."""


class Certainty(Enum):
    """How sure we are that the engine's own parser gets a launch's flags."""

    ENGINE = auto()
    LIKELY = auto()
    """Someone else's image of it, or a chart's list of extra arguments."""
    GUESS = auto()
    """Only the shape suggests it. It counts as likely if half of its flags are the engine's."""
    PATCH = auto()
    """A guess, for a container that was not found. If it fails, the flags are unchecked."""
    WRAPPER = auto()
    """A program that takes the engine's flags, and its own."""
    UNTRACED = auto()
    """A guess, for flags that no launch was seen to get. One that was just removed counts too."""


class Start(NamedTuple):
    """Where, in a command's words, the engine's arguments begin."""

    position: int
    certainty: Certainty
    entry: str = SERVER


class Engine(NamedTuple):
    """All that holds for every release of one engine. The rest is read from the release."""

    name: str
    """Its package. A file that never has this word, in any case, starts no command of it."""
    title: str
    """As its makers spell it."""
    image: str
    """The repository of its makers' image. A tag is `v` and the version, and perhaps a variant."""
    image_starts_server: bool
    """Whether that image's entry point is the server, so that a container gives only flags."""
    companions: tuple[tuple[str, ...], ...]
    """Packages that are built for one release of it, each under all the names that it has had."""
    variable_prefixes: tuple[str, ...]
    """The one in use comes first."""
    server_command: str
    """One that starts its server in every release."""
    config_flag: str
    """The flag that names a YAML file of more flags."""
    command_pattern: str
    """A regular expression for text that looks like a launch."""
    keyword_calls: str | None
    """One for the dotted names of classes that take its keywords, though no signature shows it."""
    default_in: str | None
    """One for files of a framework whose `engine_kwargs` go to it, unless they name another."""
    plugin_variable: str
    """The variable that names the plugins to load."""
    find_start: Callable[[Sequence[str]], Start | None]
    oldest: str
    """The first release that its reader is known to read."""
    series_length: int
    """How many numbers of a version name a series, within which options seldom come and go."""
    load_reader: Callable[[], "Reader"]
    load_result_formats: Callable[[], Sequence["ResultFormat"]]

    def is_official_image(self, image: str) -> bool:
        """True also through a mirror, and for a variant such as `vllm/vllm-openai-rocm`."""
        return bool(re.search(rf"(?:^|/){self.image}(?:-[-\w]+)?$", _split_image(image)[0]))

    def judge_image(self, image: str) -> Certainty | None:
        """Whether a container of this image, given only arguments, runs the engine's server."""
        name = _split_image(image)[0].rpartition("/")[2]
        if self.name not in name or re.search(OTHER_TOOLS, name):
            return None
        if self.image_starts_server and self.is_official_image(image):
            return Certainty.ENGINE
        return Certainty.LIKELY

    def release_in(self, image: str) -> str | None:
        """The version in the tag of an image that is named for the engine alone."""
        repository, tag = _split_image(image)
        is_plain = re.search(rf"(?:^|/){self.name}(?:-(?:openai|cpu|gpu|cuda)[-\w]*)?$", repository)
        version = re.search(r"(?:^v?|-v)(\d+(?:\.\d+)+(?:rc\d+)?(?:\.post\d+)?)(?:-|$)", tag)
        return version[1] if version and (is_plain or self.is_official_image(image)) else None

    def is_own_build(self, image: str) -> bool:
        """Whether an image of the engine is known to hold something other than a release."""
        repository, tag = _split_image(image)
        if not self.is_official_image(image):
            is_dated = re.search(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d", tag)
            return bool(is_dated or re.search(_VENDORS, f"{repository}:{tag}"))
        return not re.match(r"$|latest|v?\d|.*[$<]", tag)

    def declares_plugin(self, text: str) -> bool:
        """Whether a package's entry points, in any notation, have a group that the engine loads."""
        return bool(re.search(rf"\b{self.name}\.[\w.]*(?:plugins|platforms)[\"'\]\s]*[]=:]", text))


def _split_image(image: str) -> tuple[str, str]:
    """The repository and the tag, in lower case."""
    path, slash, name = image.lower().partition("@")[0].rpartition("/")
    name, _, tag = name.partition(":")
    return path + slash + name, tag
