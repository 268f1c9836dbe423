"""Subtitles as one conversation: WebVTT from Teams and Zoom, SubRip from most transcribers, SubViewer from YouTube."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .. import limits
from ..journal import BadRecord
from ..records import Record
from ..vocabulary.not_turns import EVENT
from .markup import decoded
from .paragraphs import paragraphs
from .source import Source
from .speaker_lines import NAME_IN_BRACKETS, is_name, is_role, opening

NAMES = ("subtitles", "vtt", "webvtt", "srt")
SUFFIXES = (".vtt", ".srt", ".sbv")
STAMP = r"(?:(\d{1,6}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,9}))?"
TIMES = re.compile(rf"\s*{STAMP}(?: *-[ -] *> *|,(?=\d+:)){STAMP}(?:\s|$)")
MISTYPED_TIMES = re.compile(r"\s*\S*\d:\S* *-->")
SUBRIP = re.compile(r"(\d+\s*\n)?\d+:\d\d:\d\d[,.]\d+( *--> *\d[\d:,.]*( +[XY][12]:\d+)*|,\d+:\d\d:\d\d\.\d+) *\n")
STYLING = re.compile(r"</?(?:i|b|u|font)(?: [^<>]*)?>|\{\\an?\d+\}", re.I)
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Only the format's own tags: some programs do not escape a "<" that was spoken.
TAG = re.compile(r"</?(?:v|c|i|b|u|ruby|rt|lang)(?:[.\s][^<>]*)?>|<[\d:.]+>")
NAMED_CUE = re.compile(r'\d+ "(.+)" \(\d+\)$')  # as Webex has it
NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
SOUND = re.compile(r"\[[^\[\]:]{1,40}\]|[♪♫ ]+")


class Cue(NamedTuple):
    start: float
    end: float
    voice: str | None
    words: str


def recognises(source: Source) -> bool:
    return source.head.startswith("WEBVTT") or bool(SUBRIP.match(source.head))


def records(source: Source) -> Iterator[Record]:
    is_webvtt = source.head.startswith("WEBVTT") or source.path.suffix.lower() == ".vtt" and not recognises(source)
    read_cue = _webvtt_cues if is_webvtt else _subrip_cues
    cues: list[tuple[int, Cue]] = []
    times = "00:00.000 --> 00:00.000"
    for numbers, lines in _whole_cues(source):
        for start, end in _cue_spans(lines):
            for at in range(start, min(start + 2, end)):
                if TIMES.match(lines[at]):
                    times = lines[at]
                elif MISTYPED_TIMES.match(lines[at]):
                    source.journal.mend(f"{lines[at]!r:.60} are no times", "it has those of the cue above", numbers[at])
                    lines[at] = times
            try:
                cues += [(numbers[start], cue) for cue in read_cue(lines[start:end])]
            except BadRecord as error:
                source.journal.bad(error, numbers[start])
        if len(cues) > limits.CONVERSATION_TURNS:
            raise source.journal.error(limits.TOO_MANY_TURNS, cues[0][0])
    cues.sort(key=lambda entry: entry[1].start)
    shown = _unrolled(cues, source)
    # Captions mark a change of speaker with ">>".
    cues = [(line, cue._replace(words=cue.words.removeprefix(">> "))) for line, cue in shown if not _is_sound(cue)]
    if len(cues) < len(shown):
        source.journal.skipped[EVENT] += len(shown) - len(cues)
    openings = [None if cue.voice else _opening(cue.words) for _, cue in cues]
    # "(Laughing)" opens the odd cue, and a name nearly all.
    inside = [NAME_IN_BRACKETS.match(cue.words) for _, cue in cues]
    if not any(cue.voice for _, cue in cues) and inside.count(None) * 10 <= len(cues) > 1:
        openings = [(each[1], each.string[each.end() :]) if each else None for each in inside]
    given = [name.casefold() for name in source.options.speakers or ()]
    # Where every cue opens with something like a name, it is one however it is spelt.
    found = [each[0] for each in openings if each]
    is_always = len(found) >= 0.9 * len(cues) and len(set(found)) < len(found)
    names = [
        each if each and (each[0].casefold() in given if given else is_always or is_name(each[0])) else None
        for each in openings
    ]
    # Where few cues start with a name, those that do are sentences such as "Refund: five days".
    is_named = given or sum(map(bool, names)) * 2 >= len(cues)
    for (line, cue), name in zip(cues, names, strict=True):
        speaker, words = cue.voice, cue.words
        if name and (is_named or is_role(name[0]) or name[0].isupper()):
            speaker, words = name
        yield Record(line, line, {"speaker": speaker, "text": words, "start": cue.start, "end": cue.end}, 1)


def _webvtt_cues(lines: list[str]) -> list[Cue]:
    if NOT_A_CUE.match(lines[0]):
        timing = next((index for index, line in enumerate(lines) if "-->" in line), None)
        if timing is None or not lines[0].startswith("WEBVTT"):
            return []
        lines = lines[timing:]
    start, end, words = _timed(lines, "the WebVTT cue has no times like 00:00:01.000 --> 00:00:04.000")
    unvoiced, *voiced = VOICE.split(words)
    spans = list(zip(voiced[::2], voiced[1::2], strict=True))
    if _plain(unvoiced) or not spans:
        spans.insert(0, (named[1] if (named := NAMED_CUE.match(lines[0])) else "", unvoiced))
    return [Cue(start, end, _plain(voice) or None, _plain(words)) for voice, words in spans]


def _subrip_cues(lines: list[str]) -> list[Cue]:
    start, end, words = _timed(lines, "the SRT cue has no number and times like 00:00:01,000 --> 00:00:04,000")
    return [Cue(start, end, None, STYLING.sub("", words).strip())]


def _timed(lines: list[str], fault: str) -> tuple[float, float, str]:
    """A cue's start, its end and its words. Its name or number may stand above the times."""
    for index, line in enumerate(lines[:2]):
        if found := TIMES.match(line):
            words = "\n".join(map(str.strip, lines[index + 1 :]))
            return _seconds(*found.groups()[:4]), _seconds(*found.groups()[4:]), words
    raise BadRecord(f"{fault}. Fix them")


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return round(int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + float(f"0.{fraction or 0}"), 3)


def _plain(text: str) -> str:
    return decoded(TAG.sub("", text), "entities")


def _cue_spans(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Where each cue lies in a paragraph, which holds several if the blank lines between them were lost."""
    timings = [index for index, line in enumerate(lines) if "-->" in line and line.lstrip()[:1].isdigit()]
    starts = [0, *(index - lines[index - 1].isdigit() for index in timings[1:])]
    return zip(starts, [*starts[1:], len(lines)], strict=True)


def _whole_cues(source: Source) -> Iterator[tuple[list[int], list[str]]]:
    """YouTube pads a cue with a line of one space, so words may follow their times as a paragraph of their own."""
    numbers: list[int] = []
    lines: list[str] = []
    for paragraph in paragraphs(source):
        is_rest = lines and "-->" in lines[-1] and not any("->" in line for line in paragraph.lines[:2])
        if lines and not (is_rest and not paragraph.lines[0].startswith("NOTE")):
            yield numbers, lines
            numbers, lines = [], []
        numbers += paragraph.numbers
        lines += paragraph.lines
    if lines:
        yield numbers, lines


def _unrolled(cues: list[tuple[int, Cue]], source: Source) -> list[tuple[int, Cue]]:
    """Each cue's words on one line. Live captions show a line again as it rolls up, or again as it grows."""
    shown = [[line for line in map(str.strip, cue.words.split("\n")) if line] for _, cue in cues]
    repeated, grows = [0] * len(cues), [False] * len(cues)
    for index, ((_, before), (_, cue)) in enumerate(pairwise(cues), 1):
        if cue.start - before.end < 0.1 and cue.voice == before.voice:
            above, lines = ([" ".join(line.split()) for line in shown[at]] for at in (index - 1, index))
            sizes = range(min(len(above), len(lines), 4), 0, -1)
            repeated[index] = next((size for size in sizes if above[-size:] == lines[:size]), 0)
            grows[index - 1] = bool(above) and " ".join(lines).startswith(" ".join(above) + " ")
    # Anyone may say "yes" twice, so it takes a good share of the cues.
    if sum(0 < size < len(lines) for size, lines in zip(repeated, shown, strict=True)) * 5 >= max(len(cues), 5):
        kept = [lines[size:] for size, lines in zip(repeated, shown, strict=True)]
    elif sum(grows) * 3 >= max(len(cues), 4):
        kept = [[] if is_partial else lines for is_partial, lines in zip(grows, shown, strict=True)]
    else:
        kept = shown
    if kept is not shown:
        source.journal.chose("rolling captions")
    return [
        (number, cue._replace(words=" ".join(lines)))
        for (number, cue), lines in zip(cues, kept, strict=True)
        if lines or kept is shown
    ]


def _is_sound(cue: Cue) -> bool:
    """Such as "[Music]"."""
    return not cue.voice and SOUND.fullmatch(cue.words) is not None


def _opening(words: str) -> tuple[str, str] | None:
    found = opening(words)
    return (found.name, found.words) if found and found.name and found.spaced and not found.time else None
