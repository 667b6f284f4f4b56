"""Progress on stderr: bars on a terminal, and elsewhere a line for each task that runs long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from engine_pins.progress import Progress

_SECONDS_BETWEEN_LINES = 3.0


@contextmanager
def progress_display() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _lines()
        return

    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}
    guard = threading.Lock()

    def update(label: str, done: int, total: int) -> None:
        with guard:
            if label not in tasks:
                tasks[label] = display.add_task(label)
            display.update(tasks[label], completed=done, total=total, visible=done < total)

    with display:
        yield update


def _lines() -> Progress:
    last_line = time.monotonic()

    def update(label: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            sys.stderr.write(f"{label}: {done}/{total}\n")

    return update
