"""Running a generator ahead of its reader, in a thread."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Prefetcher(Generic[T]):
    """Starts at once, and holds at most `depth` items. Its errors are raised in the reader."""

    def __init__(self, source: Generator[T, None, None], depth: int) -> None:
        self._items: queue.Queue[tuple[T] | Exception | None] = queue.Queue(depth)
        self._stopped = False
        self._thread = threading.Thread(target=self._fill, args=[source], daemon=True)
        self._thread.start()

    def _fill(self, source: Generator[T, None, None]) -> None:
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
