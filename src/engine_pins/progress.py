"""How the library tells a caller about long work without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called, from any thread, with a task's label, the steps done and the steps in all."""


def no_progress(label: str, done: int, total: int) -> None:
    """The default: say nothing."""
