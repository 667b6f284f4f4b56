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
    config_flag: str
    """The flag that names a YAML file of more flags."""
    command_pattern: str
    """A regular expression for text that looks like a launch."""
    find_start: Callable[[Sequence[str]], Start | None]
    oldest: str
    """The first release that its reader is known to read."""
    load_reader: Callable[[], "Reader"]
    load_result_formats: Callable[[], Sequence["ResultFormat"]]

    def is_official_image(self, repository: str) -> bool:
        """True also through a mirror, and for a variant such as `vllm/vllm-openai-rocm`."""
        return bool(re.search(rf"(?:^|/){self.image}(?:-[-\w]+)?$", repository))

    def judge_image(self, image: str) -> Certainty | None:
        """Whether a container of this image, given only arguments, runs the engine's server."""
        repository = re.sub(r"(?::[^/]*|@.*)$", "", image.lower())
        name = repository.rpartition("/")[2]
        if self.name not in name or re.search(OTHER_TOOLS, name):
            return None
        if self.image_starts_server and self.is_official_image(repository):
            return Certainty.ENGINE
        return Certainty.LIKELY
