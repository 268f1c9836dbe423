"""The flags that override each guess about an input file. Every command that reads conversations has them."""

import argparse
from typing import Any

from ..data.formats import FORMATS
from ..data.options import DATE_ORDERS, HISTORIES, LAYOUTS, MARKUPS, OPTION_NAMES

COLUMNS = {
    "list": "holds the list of messages, where a record is a conversation",
    "conversation": "says which conversation a row belongs to",
    "speaker": "names who speaks",
    "role": "says whether the speaker is the customer",
    "text": "holds the message or the transcript",
    "answer": "holds the reply to the text, where a row is two turns",
    "turn": "numbers the turns",
    "time": "times the turns",
    "label": "labels the turns",
    "signals": "lists each turn's signals",
    "split": "says train, validation or test",
}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "reading", "Each of these is found from the content unless given. '' as a column says that there is none."
    )
    add = group.add_argument
    add("--plan", metavar="FILE", help="a plan that `hf-ted convert --preview` printed; other flags override it")
    add("--format", metavar="NAME", help=f"one of {', '.join(FORMATS)}")
    add(
        "--vendor",
        metavar="NAME|FILE",
        help="the program that wrote the export, or a TOML row of your own; '' for none",
    )
    add("--charset", metavar="NAME", help="the text encoding, such as utf-8 or cp1252")
    add("--delimiter", metavar="CHAR", help="one character, or comma, semicolon, tab or pipe")
    add("--header-row", type=int, metavar="N", help="the row of column names, from 1; 0 if there is none")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    repeated: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add("--records", help="the dotted path of the records in a JSON document; repeatable", **repeated)
    add("--layout", choices=LAYOUTS, help="what one record holds")
    for role, purpose in COLUMNS.items():
        add(f"--{role}-column", metavar="NAME", help=f"the column that {purpose}")
    add("--rating-column", dest="rating_columns", help="a column that rates the conversation; repeatable", **repeated)
    add("--date-order", choices=DATE_ORDERS, help="how to read 01/02/03")
    add("--markup", choices=MARKUPS, help="what to decode in the messages")
    add("--history", choices=HISTORIES, help="what to do with records that repeat the conversation so far")
    add("--speaker", dest="speakers", help="a name that opens turns in a transcript; repeatable", **repeated)
    add("--customer", help="a speaker who is the customer; repeatable", **repeated)
    add("--helpdesk", help="a speaker who is not the customer; repeatable", **repeated)
    add("--keep-notes", action="store_true", help="keep system messages, internal notes and events as turns")
    add("--skip-bad", action="store_true", help="go on past broken rows and files, and list them")
    add("--corpus-variant", metavar="NAME", help="which labels or language of a corpus to read")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as options of `read_conversations`."""
    given = {name: getattr(args, name) for name in OPTION_NAMES}
    return {name: value for name, value in given.items() if value is not None and value is not False}
