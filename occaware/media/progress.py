"""Long loops: spread over the cores, with a progress bar on standard error."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain


def track[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():  # a bar would litter a log
        return items
    from tqdm import tqdm  # slow to import

    return tqdm(items, description, total, leave=False, delay=1, mininterval=0.5)


def usable_cores() -> int:
    """A cluster gives a job fewer cores than its machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_all_cores[T, R](work: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
    """In order, with a progress bar. An error or Ctrl-C drops the items not yet started."""
    pool = ThreadPoolExecutor(usable_cores())
    try:
        return list(track(pool.map(work, items), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_processes[T, R](
    work: Callable[[T], R], items: Sequence[T], description: str, per_task: int
) -> list[R]:
    """The same, for work that holds the interpreter's lock. A single task runs in this process."""
    from joblib import Parallel, delayed  # slow to import

    tasks = [items[start : start + per_task] for start in range(0, len(items), per_task)]
    run = Parallel(min(usable_cores(), len(tasks)), return_as="generator")
    done = run(delayed(_map_to_list)(work, task) for task in tasks)
    return list(track(chain.from_iterable(done), description, len(items)))


def _map_to_list[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [work(item) for item in items]
