"""What one release of an engine accepts, as its reader finds it in the release's source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

Takes = Literal["nothing", "one", "optional", "some", "any"]
"""How many values follow a flag. `some` is one or more, and `any` may be none."""


class ReleaseFiles(Protocol):
    """A release's files."""

    @property
    def names(self) -> Sequence[str]: ...

    def read(self, name: str) -> bytes: ...

    def prefetch(self, names: Sequence[str]) -> None: ...


@dataclass(frozen=True, slots=True)
class Option:
    """A flag, a keyword, a key of a JSON-valued flag, an environment variable or a metric."""

    name: str
    """The main spelling, where there are several."""
    takes: Takes = "one"
    choices: Sequence[str] | None = None
    plugin_flag: str | None = None
    """A flag that loads more choices."""
    numeric: bool = False
    is_json: bool = False
    config: str | None = None
    """The entry of `Options.configs` that has the keys of its JSON value."""
    normalised: bool = False
    """The engine tidies the value first, so that case and dashes may not matter."""
    setting: str | None = None
    """The field that a flag sets. Several flags may set one."""
    default: str | None = None
    """As JSON. None where the source doesn't fix it."""
    deprecated: bool = False
    advice: str | None = None
    """What the engine says to use instead."""
    renamed_to: str | None = None
    """The one name that, as the engine says, takes its place."""


@dataclass(frozen=True, slots=True)
class Options:
    """All that one entry of one release accepts."""

    flags: Mapping[str, Option] = field(default_factory=dict)
    shorthands: Mapping[str, Option] = field(default_factory=dict)
    """Spellings rewritten before parsing. One that ends in a dot is for dotted keys alone."""
    configs: Mapping[str, Mapping[str, Option]] = field(default_factory=dict)
    keywords: Mapping[str, Option] = field(default_factory=dict)
    """Of the engine's Python classes."""
    variables: Mapping[str, Option] = field(default_factory=dict)
    farewells: Mapping[str, str] = field(default_factory=dict)
    """The engine's advice on names that it knows only to refuse them."""
    positionals: int = 0
    """How many words it takes that belong to no flag."""
    takes_underscores: bool = False
    """Whether `--a_b` is `--a-b`."""
    other_flags: Sequence[str] = ()
    """Those of another server, which the same command starts for some models."""
    gaps: Sequence[str] = ()
    """Why `flags` may be incomplete. With a gap, no flag can be called unknown."""
    entry_exists: bool = True

    def find(self, name: str, keys: Sequence[str] = ()) -> Option | None:
        """A flag, a keyword or a variable, or the key at a path inside its JSON value."""
        tables = (self.flags, self.shorthands, self.keywords, self.variables)
        option = next((table[name] for table in tables if name in table), None)
        for key in keys:
            option = self.keys_of(option).get(key)
        return option

    def keys_of(self, option: Option | None) -> Mapping[str, Option]:
        """Empty where any key will do."""
        return self.configs.get(option.config or "", {}) if option else {}


class Reader(NamedTuple):
    """The functions that read an engine's releases. Nothing that they read is run."""

    read_options: Callable[[ReleaseFiles, str], Options]
    """Of one entry."""
    read_declarations: Callable[[ReleaseFiles], str]
    """The text in which its options are declared. A name that isn't in it is no option."""
    read_stray_variables: Callable[[ReleaseFiles], Sequence[str]]
    """Variables that it reads without declaring them. This may read the whole release."""


def as_flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def as_keyword(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")
