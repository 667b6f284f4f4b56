"""Finding the pins that really have to move."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Pin = TypeVar("Pin")
Solution = TypeVar("Solution")


def put_back(
    pins: Sequence[Pin],
    attempt: Callable[[Sequence[Pin]], Solution | None],
    holds: Callable[[Pin, Solution], bool],
    start: Solution,
) -> tuple[Solution, list[Pin]]:
    """Put moved pins back until no single one can return; give the solution and those left.

    `start` is a solution with none of the pins forced, and `attempt` resolves with the given
    ones forced. The forced set only grows, so a pin that failed once would fail at the end too.
    """
    solution = start
    held = [pin for pin in pins if holds(pin, solution)]
    moved = [pin for pin in pins if not holds(pin, solution)]
    if len(moved) > 1 and (with_all := attempt([*held, *moved])) is not None:
        return with_all, []
    blockers = []
    for pin in moved:
        if holds(pin, solution):
            held.append(pin)
        elif (with_pin := attempt([*held, pin])) is not None:
            solution = with_pin
            held.append(pin)
        else:
            blockers.append(pin)
    return solution, blockers
