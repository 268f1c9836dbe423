"""Have a language model that you name label a few hundred of your chats, to train on."""

import argparse

from ..labelling.defaults import CONCURRENCY, JUDGE_CONTEXT, SAMPLE
from ..labelling.endpoint import KEY_VARIABLE
from ..utils.terminal import printable
from . import flags
from .reading import add_reading_flags, reading_options


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help="an export of conversations, a corpus folder or a dataset")
    purpose = "a server that speaks OpenAI's chat completions, such as http://localhost:11434/v1"
    add("--endpoint", required=True, metavar="URL", help=f"{purpose}. Its key is read from {KEY_VARIABLE}")
    add("--judge", required=True, metavar="MODEL", help="the language model, as that server names it")
    add("--output", required=True, metavar="FILE", help="native JSON Lines; a second run adds to it")
    purpose = "how many of the export's conversations the file is to have (default: %(default)s)"
    add("--sample", type=flags.positive, default=SAMPLE, metavar="N", help=purpose)
    add("--rubric", metavar="FILE", help="a TOML file of your own signals and criteria")
    purpose = "replace customers' names and contact details in what is sent (default: if it leaves this machine)"
    add("--redact", action=argparse.BooleanOptionalAction, help=purpose)
    purpose = "what the judge can read; longer chats are shortened (default: %(default)s)"
    add("--judge-context", type=flags.positive, default=JUDGE_CONTEXT, metavar="TOKENS", help=purpose)
    purpose = "requests at once (default: %(default)s)"
    add("--concurrency", type=flags.positive, default=CONCURRENCY, metavar="N", help=purpose)
    add("--dry-run", action="store_true", help="print one request and the estimated tokens, and send nothing")
    flags.add_model_flags(parser, "favour the chats of which this model is unsure (default: a starter)")
    add("--device", help="where that model runs, such as cpu or cuda:1 (default: a GPU if there is one)")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ..labelling.run import label

    flags.quiet_libraries()
    done = label(**flags.arguments_of(label, args), **reading_options(args))
    print(printable(str(done)))
