"""The parts of a message that are someone's earlier words. Free of torch and transformers.

Text is a quotation only on proof: it is marked as one, it stands under a whole mail header, or it repeats a turn of
another speaker. In doubt it is read, so signatures and legal footers are too.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Span = tuple[int, int]  # of characters

LONGEST_HEADER_LINE = 300  # longer lines are not searched, which keeps the time linear
SHORTEST_REPEAT = 20  # characters. Anyone may write "Thank you." again
_LINE = re.compile(r"\S[^\n]*")
_BLOCKQUOTE = re.compile(r"(?i)<(/?)blockquote\b[^<>]*>")
_MARK = re.compile(r">+(?:\s|$)")
_MORE_THAN = re.compile(r"(?i)> ?(?:[\d$€£¥]|\w+ (?:minute|hour|day|week|month|year|time))")
_ADDRESS = re.compile(r"[<(\[] ?[^\s<(\[@]+@\w|^[^:]{1,12}: ?\S+@\w")  # in brackets or a field, as programs write it
_YEAR = re.compile(r"(?:19|20)\d\d|\d[/.]\d\d?[/.]\d\d")
_WROTE = re.compile(
    r"(?i)wrote|schrieb|écrit|escribió|escreveu|scritto|schreef|napisał|napsal|skrev|kirjoitti|yazdı|пишет|написал|"
    r"写道|寫道|작성|書き"
)
_FIELDS = {
    "from": "from|von|de|da|van|od|från|fra|от|发件人|寄件者|差出人|보낸 ?사람",
    "subject": "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|temat|předmět|ämne|emne|"
    "тема|主题|主旨|件名|제목",
    "date": "sent|date|gesendet|datum|envoyé|enviad[oa](?: el| em)?|fecha|inviato|data|verzonden|wysłano|skickat|sendt|"
    "отправлено|дата|发送时间|日期|送信日時|보낸 ?날짜",
    "to": "to|cc|reply-to|an|à|a|para|aan|do|komu|till|til|кому|收件人|收件者|宛先|받는 ?사람",
}
_FIELD = re.compile(rf"(?i)\**(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _FIELDS.items())}) ?[:：]")
_RULE = re.compile(r"[-_=]{3,}")  # as in "-----Original Message-----"


class Line(NamedTuple):
    start: int
    stop: int
    text: str


def plain(text: str) -> str:
    """The form in which texts are compared, since mail programs wrap and mark what they quote."""
    return " ".join(text.replace(">", " ").casefold().split())


def quoted_spans(text: str, others: Sequence[str] = ()) -> list[Span]:
    """`others` are the `plain` texts of other speakers' earlier turns.

    >>> quoted_spans("Still late.\\n> Have a great day!")
    [(12, 31)]
    """
    spans = list(_blockquotes(text))
    if "\n" not in text:
        return spans
    lines = [Line(*found.span(), found[0].rstrip()) for found in _LINE.finditer(text)]
    quoted = _marked(lines, others) | _repeated(lines, others)
    for first in range(len(lines)):
        if not (stop := first + _header_length(lines[first : first + 8])) > first or first in quoted:
            continue
        first -= first > 0 and bool(_RULE.match(lines[first - 1].text))
        # Under marks the new words may go on. With nothing above but a greeting, they must be further down.
        is_marked = stop in quoted and lines[stop].text[0] == ">"
        is_greeting = first == 1 and len(lines[0].text.split()) <= 4 and lines[0].text[-1] not in ".!?。！？"
        is_proof = stop - first > 1 or _ADDRESS.search(lines[first].text)  # a person may type a date and "wrote:"
        if is_proof and first and not is_marked and not is_greeting:
            stop = len(lines)
        if is_proof or stop in quoted:
            quoted |= set(range(first, stop))
    return spans + [lines[number][:2] for number in sorted(quoted)]


def _blockquotes(text: str) -> Iterator[Span]:
    depth = start = 0
    for tag in _BLOCKQUOTE.finditer(text):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield start, tag.end()


def _marked(lines: Sequence[Line], others: Sequence[str]) -> set[int]:
    """A lone ">" may also mean "more than", or start a face."""
    sure = [bool(_MARK.match(line.text)) and not _MORE_THAN.match(line.text) for line in lines]
    marked: set[int] = set()
    for number, line in enumerate(lines):
        if line.text[0] != ">":
            continue
        follows = number - 1 in marked or number > 0 and _is_attribution(lines[number - 1].text)
        repeats = len(words := plain(line.text)) >= SHORTEST_REPEAT and any(words in other for other in others)
        if sure[number] or follows or repeats or any(sure[number + 1 : number + 2]):
            marked.add(number)
    return marked


def _repeated(lines: Sequence[Line], others: Sequence[str]) -> set[int]:
    """Whole lines that together are the whole of an earlier turn."""
    texts, repeated = [plain(line.text) for line in lines], set()
    for other in others:
        if len(other) < SHORTEST_REPEAT:
            continue
        first = at = 0
        for number, words in enumerate(texts):
            if not other.startswith(words, at):
                first, at = number, 0
            if not other.startswith(words, at):
                first = number + 1
            elif (at := at + len(words) + bool(words)) >= len(other):
                repeated |= set(range(first, number + 1))
                first, at = number + 1, 0
    return repeated


def _header_length(lines: Sequence[Line]) -> int:
    """How many of these lines a whole mail header takes up from the first on, or 0."""
    if _is_attribution(lines[0].text):
        return 1
    wrapped = " ".join(line.text[:LONGEST_HEADER_LINE] for line in lines[:2])  # as a mail program does a long one
    if _is_attribution(wrapped) and _ADDRESS.search(wrapped) and not _is_attribution(lines[1].text):
        return 2 if _YEAR.search(lines[0].text) else 0
    fields: list[tuple[str | None, str]] = []
    for line in lines:
        if not (field := _FIELD.match(line.text)):
            break
        fields.append((field.lastgroup, line.text[:LONGEST_HEADER_LINE]))
    # A journey has "From", "To" and "Date" too, but neither a subject nor an address.
    found = dict(reversed(fields))
    is_mail = "subject" in found or _ADDRESS.search(found.get("from", ""))
    return len(fields) if {"from", "date"} <= found.keys() and len(found) >= 3 and is_mail else 0


def _is_attribution(line: str) -> bool:
    """Such as "On 2 May 2026 at 09:12, Pat <pat@example.org> wrote:". Some languages end it with the address."""
    if len(line) > LONGEST_HEADER_LINE or line[-1] not in ":：" or not _YEAR.search(line):
        return False
    return bool(_WROTE.search(line) or _ADDRESS.search(line) and line[-2] == ">")
