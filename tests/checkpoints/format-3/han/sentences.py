"""Splitting text into sentences, in English and in Chinese. Free of torch and transformers."""

import re

# A Latin sentence ends before white space, so "3.5" and "a.com" hold together. A Chinese one needs none.
_END = re.compile(
    r"""[。！？；][。！？；!?]*[”’」』）)"']*"""
    r"""|(?<![.!?…])[.!?…]+[”’)\]"']*(?=\s|[\u3400-\u9fff])"""
    r"""|\n"""
)
# A full stop after one of these, or after an initial, ends no sentence.
_ABBREVIATION = re.compile(r"(?:\b(?i:mr|mrs|ms|dr|prof|st|jr|sr|vs|approx|e\.g|i\.e|[ap]\.m)|\b[A-HJ-Z]|^\s*\d+)\.$")
_NUMBER_SIGN = re.compile(r"\b(?i:no|nr)\. ?\d")


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each a stripped slice of it. Nothing but white space is lost.

    >>> split_sentences("Dr. Lee paid $3.50. Really? 好的。谢谢！")
    ['Dr. Lee paid $3.50.', 'Really?', '好的。', '谢谢！']
    """
    sentences, start = [], 0
    for end in _END.finditer(text):
        if end.group() == "." and (
            _ABBREVIATION.search(text[max(start, end.end() - 12) : end.end()])
            or _NUMBER_SIGN.match(text, max(0, end.start() - 2))
        ):
            continue
        sentences.append(text[start : end.end()])
        start = end.end()
    return [stripped for sentence in [*sentences, text[start:]] if (stripped := sentence.strip())]
