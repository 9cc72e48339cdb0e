"""Ending in good order when a scheduler stops the job, or its terminal closes."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exit_on_hangup() -> Iterator[None]:
    """SIGTERM and SIGHUP raise SystemExit, with a shell's code. One that `nohup` ignores stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP") and is_main]
    caught = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]
    for stop in caught:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in caught:
            signal.signal(stop, signal.SIG_DFL)
