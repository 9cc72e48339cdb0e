"""How a command ends when it cannot go on."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from occaware.core.errors import OccawareError

_INTERRUPTED = 130


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except (OccawareError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).split("\n")).strip())
    except ModuleNotFoundError as error:  # as in the small install, which is for analysis alone
        sys.exit(f"error: this needs {error.name}, which is not installed; a full install of occaware has it")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def _stop(number: int, frame: object) -> None:
    with suppress(OSError):  # after SIGHUP there may be no terminal
        os.write(2, f"\nstopped by {signal.Signals(number).name}\n".encode())  # `print` is not re-entrant
    sys.exit(128 + number)


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Says so, and unwinds as Ctrl-C does. A signal that is ignored, as under `nohup`, stays so."""
    wanted = (number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP"))
    numbers = [number for number in wanted if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
