"""A place in the user's files that starts an engine."""

from dataclasses import dataclass

from engine_pins.engines.engine import SERVER, Certainty
from engine_pins.formats.shell_text import Traced


@dataclass(frozen=True, slots=True)
class Launch:
    """The arguments that one command, container or options file gives the engine."""

    program: Traced
    """The word that shows it to be a launch."""
    arguments: tuple[Traced, ...]
    certainty: Certainty
    entry: str = SERVER
