"""Which words of a turn a model reads, as its settings say. Free of torch and transformers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .layout import Layout
from .pasted import pasted_spans
from .quotations import quoted_spans
from .sentences import split_sentences

FEWEST_CAPITALS = 6  # "OK" and "PS5" are no shout


class Unread(NamedTuple):
    """Characters of a turn's text that were left out, and why."""

    start: int
    stop: int
    why: Literal["quotation", "pasted", "middle"]


def own_words(layout: Layout, text: str, is_agent: bool, others: Sequence[str]) -> tuple[list[str], list[Unread]]:
    """The stretches of a turn that are read, and what lies between them. `others` is for `quoted_spans`."""
    unread: list[Unread] = []
    if layout.skip_quotes:
        unread = [Unread(*span, "quotation") for span in quoted_spans(text, others)]
        if unread and not _kept(text, unread):  # a forwarded message is all that its sender has to say
            unread = []
    if layout.skip_pasted:
        unread += [Unread(*span, "pasted") for span in pasted_spans(text, not is_agent)]
    if is_agent and 0 < layout.longest_answer < len(text):
        unread += _middle(text, _kept(text, unread), layout.longest_answer)
    if not unread:
        return [text], []
    return [text[start:stop] for start, stop in _kept(text, unread)], _merged(text, unread)


def with_shouting_marked(text: str) -> str:
    """An uncased vocabulary would lose the capitals, and a cased one knows few words in them."""
    shouts = text.isupper() and sum(map(str.isupper, text)) >= FEWEST_CAPITALS
    return f"{text.lower()} !!" if shouts else text


def _merged(text: str, unread: Sequence[Unread]) -> list[Unread]:
    """In order, with no overlap, and as one where only white space parts two of a kind."""
    merged: list[Unread] = []
    for part in sorted(unread):
        last = merged[-1] if merged else None
        if last and (part.start < last.stop or part.why == last.why and not text[last.stop : part.start].strip()):
            merged[-1] = last._replace(stop=max(last.stop, part.stop))
        else:
            merged.append(part)
    return merged


def _kept(text: str, unread: Sequence[Unread]) -> list[tuple[int, int]]:
    edges = [0, *(edge for part in _merged(text, unread) for edge in part[:2]), len(text)]
    return [(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if text[start:stop].strip()]


def _middle(text: str, kept: Sequence[tuple[int, int]], longest: int) -> list[Unread]:
    """Whole sentences are read until they fill two thirds of `longest` from the start, and a third from the end."""
    sentences = []
    for at, stop in kept:
        for sentence in split_sentences(text[at:stop]):
            at = text.index(sentence, at) + len(sentence)
            sentences.append((at - len(sentence), at))
    for end, room in ((0, 2 * longest / 3), (-1, longest / 3)):
        while sentences and room > 0:
            start, stop = sentences.pop(end)
            room -= stop - start
    return [Unread(sentences[0][0], sentences[-1][1], "middle")] if sentences else []
