"""What the user's files give an engine: arguments and environment variables."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from engine_pins.engines.engine import SERVER, Certainty
from engine_pins.findings import Location
from engine_pins.formats.shell_text import Traced

MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown")


class Form(Enum):
    """How a launch's arguments are written."""

    COMMAND = auto()
    OPTIONS_FILE = auto()
    """The keys of a YAML file, which the engine turns into flags."""
    CALL = auto()
    """The keywords of a call of the engine's class. Each argument is `--keyword=value`."""
    DICTIONARY = auto()
    """Likewise, but for a framework that may pass them on as keywords or as flags."""


@dataclass(frozen=True, slots=True)
class Launch:
    """The arguments that one command, container, file or dictionary gives the engine."""

    program: Traced
    """The word that shows it to be a launch. An options file shares its command's."""
    arguments: tuple[Traced, ...]
    certainty: Certainty
    entry: str = SERVER
    form: Form = Form.COMMAND
    image: str | None = None
    """The image that it runs in, if that is a build of the engine."""
    pasted: tuple[Traced, ...] = ()
    """The words, as written, in which a pasted character stands for a space, dash or quote."""
    is_whole: bool = True
    """False for arguments that are added to others, such as a patch's."""

    @property
    def has_keywords(self) -> bool:
        return self.form in (Form.CALL, Form.DICTIONARY)


class Variable(NamedTuple):
    """A name that is set in some environment, and begins as the engine's variables do."""

    name: Traced
    image: str | None = None


def is_example(where: Location) -> bool:
    """A command in a manual may be wrong, but nothing runs it."""
    return where.path.suffix.lower() in MARKDOWN_SUFFIXES


def keyword_argument(name: Traced, value: Traced) -> Traced:
    return Traced.at("--", name.origin) + name + Traced.at("=", name.origin) + value
