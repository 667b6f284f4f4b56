"""What `pins` knows of each engine. Every folder here is one, and defines `ENGINE`."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

from engine_pins.engines.engine import Engine


@cache
def known_engines() -> Mapping[str, Engine]:
    """By package name, in alphabetical order."""
    engines = {}
    for description in sorted(Path(__file__).parent.glob("*/__init__.py")):
        engine: Engine = import_module(f"{__name__}.{description.parent.name}").ENGINE
        engines[engine.name] = engine
    return engines
