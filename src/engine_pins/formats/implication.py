"""Whether one marker follows from another."""

import re

from engine_pins.formats.markers import always_applies, overlap
from engine_pins.formats.target import Target

ALWAYS = "python_version >= '0'"
NEVER = "python_version < '0'"

# Each comparison is turned round. The brackets keep the grouping as `and` and `or` swap.
_OPPOSITES = {
    "==": "!=",
    "!=": "==",
    "<": ">=",
    ">=": "<",
    ">": "<=",
    "<=": ">",
    "in": "not in",
    "not in": "in",
    "and": "or",
    "or": ") and (",
    "(": "((",
    ")": "))",
}
_TOKEN = r""""[^"]*"|'[^']*'|[<>=!~]+|\b(?:not in|in|and|or)\b|[()]"""


def implies(given: str | None, claim: str | None, target: Target) -> bool:
    """Whether `claim` holds in every environment of the target in which `given` does."""
    if given == claim or always_applies(claim, target):
        return True
    if not given or not claim or "~=" in claim or "===" in claim:
        return False
    from packaging.markers import Marker

    opposite = re.sub(_TOKEN, lambda token: _OPPOSITES.get(token[0], token[0]), str(Marker(claim)))
    return not overlap(given, f"({opposite})", target)


def all_of(*markers: str | None) -> str | None:
    given = [marker for marker in markers if marker]
    return given[0] if len(given) == 1 else " and ".join(f"({it})" for it in given) or None


def python_marker(requires_python: str) -> str:
    clauses = re.findall(r"([<>=!~]{1,2}) *(\d[\d.*]*)", requires_python)
    tests = (f"python_full_version {operator} '{version}'" for operator, version in clauses)
    return " and ".join(tests) or ALWAYS
