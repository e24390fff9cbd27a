"""Users' text as a terminal may be given it."""

import codecs
import io
import re
from typing import Any, TextIO

# All control characters but the tab and line ends, and the marks that reverse the text after them.
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def escape_controls(text: str) -> str:
    """With what a terminal would obey spelled out, in escapes that JSON knows too."""
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def guard_terminal(stream: TextIO) -> TextIO:
    """A stream that escapes text and UTF-8 bytes for a terminal. A pipe gets them as they are."""
    if not stream.isatty():
        return stream
    return io.TextIOWrapper(_Escaper(stream), "utf-8", "backslashreplace", "", write_through=True)


class _Escaper(io.BytesIO):
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, content: Any) -> int:
        self.stream.write(escape_controls(self.decoder.decode(bytes(content))))
        self.stream.flush()
        return len(content)
