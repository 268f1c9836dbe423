"""The charset of a file, as chardet finds it."""

import codecs
from functools import partial
from itertools import islice
from typing import IO

# What people save text as. Offered every code page that it knows, chardet reads a lone ’ or ® as an exotic letter.
CHARSETS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "koi8-u", "iso8859-2"),
)
START_BYTES, LINE_BYTES, LINES_SHOWN = 150, 2**16, 500


def charset_of(file: IO[bytes], most_lines: int | None) -> str:
    """chardet sees the start and the lines that have accents, which would be lost among many plain ones."""
    sample = file.read(START_BYTES)
    if sample.count(0) > 2:  # UTF-16, which cannot be cut into lines yet
        sample += file.read(LINE_BYTES)
    else:
        lines = islice(iter(partial(file.readline, LINE_BYTES), b""), most_lines)
        sample += file.readline(START_BYTES) + b"".join(islice((x for x in lines if not x.isascii()), LINES_SHOWN))
        if _is_mostly_utf8(sample):
            return "utf-8"
    import chardet

    # The old Mac's code page fits a short text as well as Windows' does, so it is offered only with its line ends.
    offered = CHARSETS if b"\r\n" in sample or b"\r" not in sample else (*CHARSETS, "mac-roman")
    return codecs.lookup(chardet.detect(sample, include_encodings=offered)["encoding"] or "utf-8").name


def _is_mostly_utf8(sample: bytes) -> bool:
    """chardet takes UTF-8 with one damaged byte for a code page, which would garble every accent without a word."""
    text = sample.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
