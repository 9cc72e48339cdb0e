"""How a command ends when it cannot go on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from occaware.core.errors import OccawareError

_INTERRUPTED = 130


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except (OccawareError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).split("\n")).strip())
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(_INTERRUPTED)
