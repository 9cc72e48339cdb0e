"""Work in threads: a generator that runs ahead of its reader, and a pool that survives a fork."""

import atexit
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any
from weakref import WeakSet


class Prefetcher[T]:
    """Starts at once, and holds at most `depth` items. Its errors are raised in the reader."""

    def __init__(self, source: Generator[T], depth: int) -> None:
        self._items: queue.Queue[tuple[T] | Exception | None] = queue.Queue(depth)
        self._stopped = False
        self._thread = threading.Thread(target=self._fill, args=[source], daemon=True)
        _STARTED.add(self)
        self._thread.start()

    def _fill(self, source: Generator[T]) -> None:
        try:
            with closing(source):
                for item in source:
                    self._items.put((item,))
                    if self._stopped:
                        break
        except Exception as error:
            self._items.put(error)
        else:
            self._items.put(None)

    def __iter__(self) -> Iterator[T]:
        while (item := self._items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item[0]
        self._thread.join()

    def close(self) -> None:
        self._stopped = True
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self._items.get_nowait()
            self._thread.join(0.005)


_STARTED: WeakSet[Prefetcher[Any]] = WeakSet()


@atexit.register
def _close_all() -> None:
    """Ctrl-C can come before a new one has an owner, and a thread in native code would abort the exit."""
    for prefetcher in list(_STARTED):
        prefetcher.close()


class ThreadPool(Executor):
    """A forked process has none of its parent's threads, so there it starts new ones."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool, self._process = ThreadPoolExecutor(workers), os.getpid()

    def submit[T](self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self._workers), os.getpid()
        return self._pool.submit(work, *args, **kwargs)
