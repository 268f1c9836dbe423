"""The top-level parser, and the turning of a user's mistake into a message and exit status 2."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version

from ..models.errors import InputError
from . import analyze, convert, evaluate, export, label, predict, push, reproduce, serve, train
from .flags import TrainerFlagsParser
from .wording import flags_of, reworded, with_flags

# Each has `add_flags(parser)` and `run(args)`, and its docstring is its help.
COMMANDS = (analyze, predict, convert, label, train, evaluate, reproduce, push, export, serve)


def build_parser() -> argparse.ArgumentParser:
    parser = TrainerFlagsParser(
        prog="hf-ted", description="An emotion for every turn, and a quality score for every conversation."
    )
    parser.add_argument("--version", action="version", version=f"hf-ted {version('hf-ted')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        own = commands.add_parser(command.__name__.split(".")[-1], help=command.__doc__, description=command.__doc__)
        own.set_defaults(run=command.run)
        command.add_flags(own)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # A file in cp1252 cannot hold every label or quotation, which is no reason to fail after the work is done.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    reword = partial(with_flags, flags=flags_of(args.parser))
    try:
        with reworded(reword):
            status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"hf-ted: error: {reword(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("hf-ted: interrupted", file=sys.stderr)
        return 130
    return 0
