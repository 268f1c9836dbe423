"""The parts of a message that are nobody's feeling: code, logs, tables, and text handed over to be worked on.

Free of torch and transformers.
"""

import re
from collections.abc import Iterator

from .quotations import Span

_FENCE = re.compile(r"(?m)```|^[ \t]*~~~")
_LINE = re.compile(r"[^\n]+")
LONGEST_SEARCH = 400  # characters of a line, which keeps the time linear
SHORTEST_UNMARKED = 120  # characters of handed-over text after a mere line break, which may also start a remark
# Lines that only a program writes.
_OUTPUT = re.compile(
    r"""\|.*\|$|Traceback \(most recent|File "[^"]+", line \d|at [\w$.<>]+ ?\(.*:\d+\)$"""
    r"|\[?\d[\d:TZ ,./+-]{7,40}\]? ?\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b"
)
# Lines that are code if they stand beside another.
_CODE = re.compile(
    r"(?:import|from) [\w.]+(?:$|;|,| import | as )|(?:def|class|function|fn|func) \w+ ?[(:{<]|#include|//|/\*"
    r"""|(?:const|let|var) \w+ ?[=:]|[\w.\[\]]+ [-+*/]?= (?:\S+$|.*[_;(\["])|[\w.]+\(.*\);?$|[{}\])]+[;,]?$"""
    r"|\w+(?:Error|Exception)\b|.*(?:\);|\{)$"
)
_INDENTED_CODE = re.compile(r"(?: {2,}|\t+)(?:if|elif|else|for|while|return|try|except|raise|throw|#)(?!\w)")
# "Review my complaint" and "fix this" are said to a helpdesk too, so only verbs that work on a text count.
_TEXT = r"(?:letter|e-?mail|message|text|draft|essay|paragraph|sentence|review|post|complaint|note|reply|story|tweet)s?"
_THIS_TEXT = rf"(?:this|these|my|the|the following)(?: \w+)? {_TEXT}\b"
_HANDOVER = re.compile(
    r"(?i)(?:^|[.!?,] |\b(?:please|pls|(?:can|could|would|will) you|help me|and) )"
    r"(?:(?:re-?write|rephrase|reword|paraphrase|proofread|polish|translate|summari[sz]e|shorten|tone down)"
    rf"(?: {_THIS_TEXT}| (?:this|these|the following|(?:in)?to \w+)\b|(?=:))|(?:make|edit|improve|soften) {_THIS_TEXT}"
    r"|make this (?:sound|more polite|more formal|more professional|less rude|less angry|shorter)\b"
    r"|(?:fix|check|correct) (?:the|my) (?:grammar|spelling)\b)"
    rf"""[^:\n"“.!?]{{0,80}}[.?]? ?(?::(?!//)|(?=["“])|\n(?=[\s\S]{{{SHORTEST_UNMARKED}}}|\s*["“]))\s*"""
)


def pasted_spans(text: str, hands_over: bool = True) -> list[Span]:
    """`hands_over` is False for an agent, who is given such work and gives none.

    >>> pasted_spans('Translate this: "I am furious." Thanks!')
    [(16, 31)]
    """
    spans = [*_fenced(text), *_program_lines(text)]
    if hands_over and (asked := _HANDOVER.search(text, 0, LONGEST_SEARCH)) and (start := asked.end()) < len(text):
        closing = max(text.rfind('"'), text.rfind("”")) if text[start] in '"“' else -1
        spans.append((start, closing + 1 if closing > start else len(text)))
    return spans


def _fenced(text: str) -> Iterator[Span]:
    """A fence that is never closed hides nothing."""
    fences = list(_FENCE.finditer(text))
    return ((opening.start(), closing.end()) for opening, closing in zip(fences[::2], fences[1::2], strict=False))


def _program_lines(text: str) -> Iterator[Span]:
    if "\n" not in text:
        return
    lines = list(_LINE.finditer(text))
    heads = [line[0][:LONGEST_SEARCH].strip() for line in lines]
    is_output = [bool(_OUTPUT.match(head)) for head in heads]
    triples = zip(lines, heads, is_output, strict=True)
    is_code = [
        False,
        *(output or _CODE.match(head) or _INDENTED_CODE.match(x[0]) for x, head, output in triples),
        False,
    ]
    for number, line in enumerate(lines):
        if is_output[number] or is_code[number + 1] and (is_code[number] or is_code[number + 2]):
            yield line.span()
