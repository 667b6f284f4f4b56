"""How another tool makes a lock: all that is needed to make the same bytes."""

from dataclasses import dataclass, field
from pathlib import Path

from engine_pins.findings import Location
from engine_pins.formats.compile_command import CompileCommand


@dataclass(frozen=True, slots=True)
class StripHook:
    """A pre-hook that is `pins strip`, so that its effect is known without running it."""

    constraints: Path
    overrides: tuple[Path, ...]
    repins: tuple[Path, ...]
    output: Path
    keep_index_options: bool = False
    origin: Location | None = field(default=None, compare=False)

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (self.constraints, *self.overrides, *self.repins)


@dataclass(frozen=True, slots=True)
class ScriptHook:
    """Any other pre-hook."""

    words: tuple[str, ...]
    folder: Path
    origin: Location = field(compare=False)


Hook = StripHook | ScriptHook


@dataclass(frozen=True, slots=True)
class Relax:
    """The lock is another one without these packages."""

    source: Path
    packages: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Recipe:
    """With neither `command` nor `relax`, the lock is made by `uv lock`."""

    folder: Path
    """Where the tool runs. The command's paths are relative to it."""
    command: CompileCommand | None = None
    header: str = ""
    """The comment that goes above uv's output."""
    drops_index_line: bool = False
    """The tool takes `--index-url` out of uv's output, as newer raydepsets do."""
    relax: Relax | None = None
    pre_hooks: tuple[Hook, ...] = ()
    """Those of the depsets below it, then its own, in listed order."""
    settings: Path | None = None
    """The repository's uv.toml or pyproject.toml, where uv would take settings from it."""
    cutoff: str | None = None
    """The `exclude-newer` value as it is written."""

    @property
    def strip_hooks(self) -> tuple[StripHook, ...]:
        return tuple(hook for hook in self.pre_hooks if isinstance(hook, StripHook))
