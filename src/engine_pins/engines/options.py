"""What one release of an engine accepts, as its reader finds it in the release's source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol


class ReleaseFiles(Protocol):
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


class Reader(NamedTuple):
    """The functions that read an engine's releases. Nothing that they read is run."""

    read_options: Callable[[ReleaseFiles, str], Options]
    """Of one entry."""
    read_declarations: Callable[[ReleaseFiles], str]
    """The text in which its options are declared. A name that isn't in it is no option."""
    read_stray_variables: Callable[[ReleaseFiles], Sequence[str]]
    """Variables that it reads without declaring them. This may read the whole release."""
