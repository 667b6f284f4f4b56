"""What the launch check needs to know of an engine, and what it finds in the user's files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, Protocol

from engine_pins.formats.shell_text import Traced

SERVER = ""
"""The entry of the engine's own server command. Any other entry is a module run with `-m`."""


class Source(Protocol):
    """A release's files."""

    @property
    def names(self) -> Sequence[str]: ...

    def read(self, name: str) -> bytes: ...

    def prefetch(self, names: Sequence[str]) -> None: ...


@dataclass(frozen=True, slots=True)
class Option:
    """A flag, a key of a JSON-valued flag, or an environment variable."""

    name: str
    """The main spelling, where there are several."""
    takes: Literal["nothing", "one", "optional", "many"] = "one"
    choices: Sequence[str] | None = None
    numeric: bool = False
    is_json: bool = False
    config: str | None = None
    """The entry of `Options.configs` that has the keys of its JSON value."""
    normalised: bool = False
    """The engine tidies the value first, so that case and dashes may not matter."""
    deprecated: bool = False
    advice: str | None = None
    """What the engine says to use instead."""


@dataclass(frozen=True, slots=True)
class Options:
    """All that one entry of one release accepts."""

    flags: Mapping[str, Option] = field(default_factory=dict)
    shorthands: Mapping[str, Option] = field(default_factory=dict)
    """Spellings rewritten before parsing. One that ends in a dot is for dotted keys alone."""
    configs: Mapping[str, Mapping[str, Option]] = field(default_factory=dict)
    variables: Mapping[str, Option] = field(default_factory=dict)
    farewells: Mapping[str, str] = field(default_factory=dict)
    """The engine's advice on names that it has already removed."""
    gaps: Sequence[str] = ()
    """Why `flags` may be incomplete. With a gap, no flag can be called unknown."""
    entry_exists: bool = True

    def find(self, name: str, keys: Sequence[str] = ()) -> Option | None:
        """A flag or a variable, or the key at a path inside a flag's JSON value."""
        option = self.flags.get(name) or self.shorthands.get(name) or self.variables.get(name)
        for key in keys:
            option = self.configs.get(option.config or "", {}).get(key) if option else None
        return option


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


@dataclass(frozen=True, slots=True)
class Start:
    """Where, in a command's words, the engine's arguments begin."""

    position: int
    certainty: Certainty
    entry: str = SERVER


@dataclass(frozen=True, slots=True)
class Launch:
    program: Traced
    """The word that shows it to be a launch."""
    arguments: tuple[Traced, ...]
    certainty: Certainty
    entry: str = SERVER


@dataclass(frozen=True, slots=True)
class Engine:
    name: str
    """Its package. A file that never has this word, in any case, starts no command of it."""
    variable_prefix: str
    config_flag: str
    """The flag that names a YAML file of more flags."""
    command_pattern: str
    """A regular expression for text that looks like a launch."""
    oldest: str
    """The first release that `read_options` is known to read."""
    find_start: Callable[[Sequence[str]], Start | None]
    judge_image: Callable[[str], Certainty | None]
    """Whether a container of this image, given only arguments, runs the engine's server."""
    read_options: Callable[[Source, str], Options]
    read_declarations: Callable[[Source], str]
    """The text in which its options are declared. A name that isn't in it is no option."""
    read_stray_variables: Callable[[Source], Sequence[str]]
    """Variables that it reads without declaring them. This may read the whole release."""
