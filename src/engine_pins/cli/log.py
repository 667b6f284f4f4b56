"""`--verbose`: the library's log on stderr."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from engine_pins.cli.render import inert, safe


class _SafeFormatter(logging.Formatter):
    """Holds a log line to the rules of all other output: no credential, no control character."""

    def format(self, record: logging.LogRecord) -> str:
        return inert(safe(super().format(record)))


@contextmanager
def show_log() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_SafeFormatter("pins: %(message)s"))
    logger = logging.getLogger("engine_pins")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
