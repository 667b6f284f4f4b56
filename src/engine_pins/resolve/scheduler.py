"""Running jobs side by side, each after those that it needs."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from typing import TypeVar

Job = TypeVar("Job", bound=Hashable)
Result = TypeVar("Result")


def default_workers() -> int:
    # uv waits on the index for much of its time, so more runs than cores still pay.
    return min(2 * (os.cpu_count() or 1), 16)


def side_by_side(
    needs: Mapping[Job, Iterable[Job]],
    run: Callable[[Job], Result],
    *,
    stop: Callable[[], None],
    workers: int | None = None,
) -> dict[Job, Result]:
    """Results in the order of `needs`. On an error or Ctrl-C, `stop` ends the running jobs."""
    order = TopologicalSorter({job: [n for n in needs[job] if n in needs] for job in needs})
    order.prepare()
    results: dict[Job, Result] = {}
    running: dict[Future[Result], Job] = {}
    with ThreadPoolExecutor(workers or default_workers()) as pool:
        try:
            while order.is_active():
                running.update({pool.submit(run, job): job for job in order.get_ready()})
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    results[job] = future.result()
                    order.done(job)
        except BaseException:
            for future in running:
                future.cancel()
            stop()
            raise
    return {job: results[job] for job in needs}
