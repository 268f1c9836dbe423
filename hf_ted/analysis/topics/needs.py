"""The sentences in which a customer may state their need. Nothing here runs a model, so that little is encoded."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ...models.quotations import quoted_spans
from ...models.sentences import split_sentences
from ..chats import Chat
from .words import MASK, substance, words_of

MOST_TURNS, MOST_SENTENCES = 6, 4
TURN_CHARACTERS, SENTENCE_CHARACTERS = 2000, 240
ENOUGH_WORDS = 10  # telling ones, after which no further sentence is read
SHARED_COUNT, SHARED_SHARE, SCRIPT_SHARE = 4, 0.01, 0.4

GREETING = re.compile(r"(?i)^(?:\W*(?:hi|hello|hey|dear|good (?:morning|afternoon|evening|day)|there|yes|ok|okay)\b)+")
# What a form asks for: "my name is Ana Ruiz", "my order number is 4471", "Size: 2048".
PARTICULARS = re.compile(
    r"(?i:\b(?:my (?:first |full |last )?name(?: is|'s)|this is|i am|i'm|call me|name:))"
    r" [A-Z][a-z]+\b(?: [A-Z][a-z]+\b)?"
    r"|(?i:\b(?:(?:my|the) )?(?:(?:order|account|invoice|ticket|case|booking|reference|customer|phone|tracking) "
    r"(?:number|no\b\.?|nr\b\.?|id)|e-?mail(?: address)?|(?:user|first )?name|id)(?: is\b| ?:)? *\0)"
    r"|\b[^\W\d]+(?: [a-z]+)?: *\0"
)
FORM_WORDS = frozenset(
    ["order", "number", "account", "reference", "ref", "id", "email", "e-mail", "address", "name", "first", "ticket"]
)


class Sentence(NamedTuple):
    said: str  # as the customer wrote it
    text: str  # without greeting, masks and particulars
    substance: int
    is_shared: bool = False


def plain(said: str) -> str:
    """A sentence as it is encoded.

    >>> plain("Hello, my order number is A-44710 and the #PRODUCT# lamp is broken.")
    'and the lamp is broken.'
    """
    marked = PARTICULARS.sub(" ", GREETING.sub("", MASK.sub("\0", said[:SENTENCE_CHARACTERS])))
    beyond_form = " ".join(word for word in words_of(marked) if word not in FORM_WORDS)
    if "\0" in marked and "?" not in marked and not substance(beyond_form):
        return ""
    return " ".join(marked.replace("\0", " ").split()).lstrip(",.:;!-– ")


def unquoted(text: str) -> str:
    """A message without quoted mail, or as it is where nothing else would be left."""
    own, start = [], 0
    for quoted, after in sorted(quoted_spans(text)):
        own.append(text[start:quoted].strip())
        start = max(start, after)
    return "\n".join(filter(None, [*own, text[start:].strip()])) or text


def sentences_of(chat: Chat) -> Iterator[Sentence]:
    """Those of the customer's first turns that have a telling word."""
    for turn in islice((turn for turn in chat["turns"] if turn["is_customer"]), MOST_TURNS):
        for said in split_sentences(unquoted(turn["text"][:TURN_CHARACTERS])):
            if count := substance(text := plain(said)):
                yield Sentence(said, text, count)


def shared_among(openings: Sequence[Iterable[Sentence]]) -> dict[str, float]:
    """The sentences that several chats have word for word, each with its share of the chats."""
    counts = Counter(key for sentences in openings for key in set(map(_key, sentences)))
    least = max(SHARED_COUNT, SHARED_SHARE * len(openings))
    return {key: count / len(openings) for key, count in counts.items() if count >= least}


def need_in(sentences: Iterable[Sentence], shared: Mapping[str, float]) -> list[Sentence]:
    """The first few that are not surely a script. A customer who only pressed a button has its words for a need."""
    kept: list[Sentence] = []
    scripts: list[Sentence] = []
    for sentence in sentences:
        share = shared.get(_key(sentence), 0)
        (scripts if share >= SCRIPT_SHARE else kept).append(sentence._replace(is_shared=share > 0))
        if len(kept) == MOST_SENTENCES or sum(each.substance for each in kept if not each.is_shared) >= ENOUGH_WORDS:
            break
    return kept or scripts[:MOST_SENTENCES]


def _key(sentence: Sentence) -> str:
    return " ".join(words_of(sentence.text))
