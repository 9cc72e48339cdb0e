"""Printing to a console whose encoding lacks some of our characters, or some of a file's name."""

import codecs
import io
import sys

_PLAIN = {"\u2010": "-", "\u2013": "-", "\u2014": "-", "\u2212": "-", "\u00d7": "x", "\u00b1": "+/-"}
_PLAIN |= {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2026": "...", "\u00b0": " deg"}


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans(_PLAIN))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def print_any_text() -> None:
    codecs.register_error("occaware", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="occaware")
