"""A table whose text column holds "Name: words" lines, often a whole conversation in each cell."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...models.roles import CUSTOMER_ROLES, HELPDESK_ROLES
from ..formats.markup import SIGN_OF_HTML, decoded
from ..formats.speaker_lines import Said, TurnFinder
from ..journal import BadRecord, Journal, Scratch
from ..options import Options
from ..records import Record
from ..vocabulary.names import SPEAKER
from ..vocabulary.values import as_text

ROLE_INSIDE_LINE = re.compile(
    rf"(?: [|;])? (?=(?:{'|'.join(sorted(CUSTOMER_ROLES | HELPDESK_ROLES))})(?:\s?:\s|：))", re.I
)
# Copilot Studio's sessions, and the chat templates of models: ChatML, Llama, Zephyr, Guanaco.
MARKED_ROLE = re.compile(
    r"(?:^|;) ?(User|Bot|Agent) says:|<\|(?:im_start|start_header_id)\|>(\w+)(?:<\|end_header_id\|>|\n)"
    r"|<\|(system|user|assistant)\|>|### (Human|Assistant):|(\[/?INST\]|<</?SYS>>)"
)
END_OF_TURN = re.compile(r"(?:<\|\w+\|>|</s>(?:<s>)?|;)\s*\Z")
LLAMA_2 = {"[INST]": "user", "[/INST]": "assistant", "<<SYS>>": "system", "<</SYS>>": "user"}


def rows_of_turns(
    records: Iterable[Record], text: str, whole: bool, options: Options, journal: Journal
) -> Iterator[Record]:
    """A row for each turn. If cells hold `whole` conversations, each is a group."""
    for group, record in enumerate(records, 1):
        cell = record.value.get(text)
        of_cell = Scratch()
        turns = turns_in(cell, options, of_cell) if isinstance(cell, str) else []
        if turns:
            journal.absorb(of_cell)
        elif isinstance(cell, str) and as_text(cell):
            cause = f"no line of {text!r} starts with a speaker's name (see `speakers=`)"
            journal.mend(cause, "it is read as one turn of nobody's", record.place)
        record = record._replace(group=group if whole else None)
        if not turns:
            yield record
        time = "turn_time" if "time" in record.value else "time"
        for turn in turns:
            said = turn.fields()
            yield record._replace(value={**record.value, text: said["text"], SPEAKER: turn.speaker, time: turn.time})


def turns_in(cell: str, options: Options, journal: Journal) -> list[Said]:
    if options.markup is None and SIGN_OF_HTML.search(cell):
        with suppress(BadRecord):
            cell = decoded(cell, "html")
    if MARKED_ROLE.match(cell := cell.removeprefix("<|begin_of_text|>").removeprefix("<s>")):
        marks = list(MARKED_ROLE.finditer(cell))
        ends = [*(mark.start() for mark in marks[1:]), len(cell)]
        return [
            Said(
                0, LLAMA_2.get(mark[0], mark[mark.lastindex or 0]), None, [END_OF_TURN.sub("", cell[mark.end() : end])]
            )
            for mark, end in zip(marks, ends, strict=True)
        ]
    lines = cell.replace("\r\n", "\n").strip().split("\n")
    if len(lines) == 1:
        lines = ROLE_INSIDE_LINE.split(lines[0]) if ROLE_INSIDE_LINE.match(" " + lines[0][:40]) else lines
    finder = TurnFinder(options.speakers, journal)
    finder.add(enumerate(lines), finder.openings(lines))
    return finder.finish()
