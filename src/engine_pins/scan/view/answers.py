"""The answer to a question about a release."""

from typing import NamedTuple


class Answer(NamedTuple):
    """Yes, no, or None for unknown."""

    holds: bool | None
    why: str = ""
    """For an unknown: what hides the answer."""


YES, NO = Answer(True), Answer(False)

UNREADABLE = "this Python can't parse the module"
COMPILED = "it comes from a compiled extension"
CONDITIONAL = "it is bound under a condition"
STARRED = "a star import of compiled or dynamic code may bind it"
RUN_TIME = "the module makes names at run time"
NOT_READ = "it comes from a package that is not scanned"
GATED = "it is under a condition that can't be decided"
PATCHED = "this file puts it there itself"


def unknown(why: str) -> Answer:
    return Answer(None, why)
