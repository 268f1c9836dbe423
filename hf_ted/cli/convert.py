"""Print what is read from a file, as native JSON Lines."""

import argparse
import json
import sys

from ..data.preview import preview
from ..data.reading import read_conversations
from ..utils.terminal import printable
from .reading import add_reading_flags, reading_options


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="an export, an archive, a folder, a corpus, a Hub id, or - for standard input"
    )
    parser.add_argument("--preview", action="store_true", help="print the plan by which the file is read, and stop")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    # JSON Lines is UTF-8 whatever the locale.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", newline="\n")
    if args.preview:
        print(preview(args.file, **reading_options(args)))
        return
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    for conversation in read_conversations(args.file, stream=True, **reading_options(args)):
        sys.stdout.write(printable(encode(conversation)) + "\n")
