"""The parts of a message that are nobody's feeling: code, logs, tables, and text handed over to be worked on.

Free of torch and transformers.
"""

import re
from collections.abc import Iterator

from .quotations import Span

_FENCE = re.compile(r"(?m)```|^[ \t]*~~~")
_LINE = re.compile(r"[^\n]+")
LONGEST_SEARCH = 400  # characters at either end of a line, which keeps the time linear
# Lines that only a program writes.
_OUTPUT = re.compile(
    r"""\s*(?:\|.*\|\s*$|Traceback \(most recent|File "[^"]+", line \d|at [\w$.<>]+ ?\(.*[:.]\w+\)\s*$"""
    r"|\[?[\d:TZ ,./+-]{8,}\]? *\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b)"
)
# Lines that are code if they stand beside another.
_CODE = re.compile(
    r"\s*(?:(?:import|from) [\w.]+(?:$|;|,| import | as )|(?:def|class|function|fn|func) \w+ ?[(:{<]|#include|//|/\*"
    r"|(?:const|let|var) \w+ ?[=:]|[\w.\[\]]+ [-+*/]?= \S|[\w.]+\(.*\);?\s*$|[{}\])]+[;,]?\s*$"
    r"|\w+(?:Error|Exception)\b)|(?: {2,}|\t)(?:if|elif|else|for|while|return|try|except|raise|throw|#)(?!\w)"
    r"|.*(?:\);|\{)\s*$"
)
# "Review my complaint" and "fix this" are said to a helpdesk too, so only verbs that work on a text count.
_TEXT = r"(?:letter|e-?mail|message|text|draft|essay|paragraph|sentence|review|post|complaint|note|reply|story|tweet)s?"
_HANDOVER = re.compile(
    r"(?i)(?:^|[.!?,] +|\b(?:please|pls|you|me|and) )"
    r"(?:(?:re-?write|rephrase|reword|paraphrase|proofread|polish|translate|summari[sz]e|shorten|tone down)\b"
    rf"|(?:make|edit|improve|soften) (?:this|these|my|the following)(?: \w+)? {_TEXT}\b"
    r"|make (?:this|it) (?:sound|more polite|more formal|more professional|less rude|less angry|shorter)\b"
    r"|(?:fix|check|correct) (?:the|my) (?:grammar|spelling)\b)"
    r"""[^:\n"“.!?]{0,80}(?:[.?]? *:(?!//)|[.?]? *\n|[.?]? +(?=["“]))\s*"""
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
    heads = [line[0] if len(line[0]) <= 2 * LONGEST_SEARCH else line[0][:LONGEST_SEARCH] for line in lines]
    is_output = [bool(_OUTPUT.match(head)) for head in heads]
    is_code = [False, *(output or bool(_CODE.match(x)) for x, output in zip(heads, is_output, strict=True)), False]
    for number, line in enumerate(lines):
        if is_output[number] or is_code[number + 1] and (is_code[number] or is_code[number + 2]):
            yield line.span()
