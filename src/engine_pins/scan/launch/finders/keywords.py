"""Which dictionaries, in YAML, in Python or on a Hydra command line, hold an engine's keywords."""

import re
from collections.abc import Sequence

from engine_pins.engines.engine import Certainty
from engine_pins.scan.launch.finders.search import Search

KEYWORDS = r"(?:init_?)?(?:kwargs|args|arguments|params)"


def holder_pattern(engine: str) -> str:
    """For text that may name such a dictionary."""
    return rf"(?i)(?:engine|{engine})_?{KEYWORDS}\b"


def holds_keywords(search: Search, keys: Sequence[str], text: str) -> Certainty | None:
    """How sure it is that the dictionary under these keys does. `text` is that of its file."""
    engine = search.engine
    parent, key = (each.lower() for each in ["", *keys][-2:])
    if "engine" not in key and engine.name not in key:
        return None
    if any(map(search.mentions_another_engine, keys)):
        return None
    if re.fullmatch(rf"(?:\w*_)?{engine.name}_?(?:engine_?|server_?|extra_?)?{KEYWORDS}", key):
        return Certainty.LIKELY
    if key == engine.name and re.search(holder_pattern(engine.name), parent):
        return Certainty.LIKELY
    if re.fullmatch(rf"{engine.name}(?:_cfg|_config)?", key):
        # A framework's section for the engine has its own keys among the engine's.
        return Certainty.WRAPPER
    if not re.fullmatch(rf"(?:\w*_)?engine_?{KEYWORDS}", key):
        return None
    if any(map(search.mentions_engine, keys)):
        return Certainty.LIKELY
    if search.mentions_another_engine(text):
        return Certainty.GUESS if search.mentions_engine(text) else None
    is_default = engine.default_in and re.search(engine.default_in, text)
    return Certainty.ENGINE if is_default and key == "engine_kwargs" else Certainty.GUESS
