"""The charset of a file, as chardet finds it."""

import codecs
from functools import partial
from itertools import islice
from typing import IO

# What people save text as. Offered every code page that it knows, chardet reads a lone ’ or ® as an exotic letter.
CHARSETS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "koi8-u", "iso8859-2"),
)
START_BYTES, SAMPLE_BYTES = 150, 2**16


def charset_of(head: bytes, file: IO[bytes], most_lines: int | None) -> str:
    """`head` is the file's first bytes."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.count(0) * 8 > len(head):
        sample = head  # UTF-16, which cannot be cut into lines yet
    elif _is_mostly_utf8(sample := _accented_lines(file, most_lines)):
        return "utf-8"
    import chardet

    # The old Mac's code page would read Windows' "It’s" as "Itís", so it is offered only with its own line ends.
    offered = CHARSETS if b"\r\n" in sample or b"\r" not in sample else (*CHARSETS, "mac-roman")
    return codecs.lookup(chardet.detect(sample, include_encodings=offered)["encoding"] or "utf-8").name


def _accented_lines(file: IO[bytes], most_lines: int | None) -> bytes:
    """Among many plain lines they would be lost on chardet. The start comes too, for its language."""
    sample = bytearray()
    for line in islice(iter(partial(file.readline, SAMPLE_BYTES), b""), most_lines):
        if not line.isascii():
            sample += line
            if len(sample) > SAMPLE_BYTES:
                break
        elif len(sample) < START_BYTES:
            sample += line[: START_BYTES - len(sample)]
    return bytes(sample)


def _is_mostly_utf8(sample: bytes) -> bool:
    """For one character that a database cut in half, chardet rules UTF-8 out, which garbles every other accent."""
    text = sample.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
