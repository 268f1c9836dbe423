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


def charset_of(file: IO[bytes], most_lines: int | None) -> str:
    sample = _sample(file, most_lines)
    if _is_mostly_utf8(sample):
        return "utf-8"
    import chardet

    # The old Mac's code page would read Windows' "It’s" as "Itís", so it is offered only with its own line ends.
    offered = CHARSETS if b"\r\n" in sample or b"\r" not in sample else (*CHARSETS, "mac-roman")
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=offered)
    return codecs.lookup(found["encoding"] or "utf-8").name


def _sample(file: IO[bytes], most_lines: int | None) -> bytes:
    """The start, for its language, and the lines that are not plain ASCII. Among many plain ones they would be lost."""
    sample = bytearray()
    for line in islice(iter(partial(file.readline, SAMPLE_BYTES), b""), most_lines):
        if 0 in line or not line.isascii():
            sample += line
            if len(sample) > SAMPLE_BYTES:
                break
        elif len(sample) < START_BYTES:
            sample += line[: START_BYTES - len(sample)]
    return bytes(sample)


def _is_mostly_utf8(sample: bytes) -> bool:
    """For one character that a database cut in half, chardet rules UTF-8 out, which garbles every other accent."""
    text = sample.decode(errors="replace")
    return 0 not in sample[:START_BYTES] and 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
