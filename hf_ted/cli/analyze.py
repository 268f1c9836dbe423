"""Rank conversations by how badly they went and say why, with the trend and the groups that stand out."""

import argparse
import json
import math
import sys
from pathlib import Path

from ..analysis.settings import PERIODS, TRANSCRIPTS
from ..models.errors import InputError
from . import flags
from .reading import add_reading_flags, reading_options

OVER_THRESHOLD = 3  # 1 is a crash, and 2 a mistake in the input


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help="an export of conversations, a corpus folder or a dataset")
    add("--output-dir", type=Path, metavar="DIR", help="write report.html, the CSV files and summary.json here")
    purpose = "outcome, mood, or a quality criterion (default: outcome, or mood with a --model of your own)"
    add("--rank-by", metavar="NAME", help=purpose)
    add("--period", choices=PERIODS, help="the step of the trend (default: one that suits the export's span)")
    add("--compare", metavar="COLUMN", help="say whether this column's second value does better than its first")
    purpose = (
        "how many topics to find, 0 for none, or an earlier run's folder to keep its topics (default: by the size)"
    )
    add("--topics", type=count_or_folder, metavar="N|DIR", help=purpose)
    add("--parquet", action="store_true", help="write the conversations and the turns as Parquet too")
    purpose = "how many of the first ranks have their transcript in the report (default: %(default)s)"
    add("--transcripts", type=flags.whole_number, default=TRANSCRIPTS, metavar="N", help=purpose)
    purpose = "answers that an earlier report downloaded: this one shows them, and its download keeps them"
    add("--corrections", metavar="FILE", help=purpose)
    add("--json", action="store_true", help="print the summary as one JSON object")
    purpose = f"exit with status {OVER_THRESHOLD} if more than this share went badly, such as 0.2 or 20%%"
    add("--fail-above", type=share, metavar="SHARE", help=purpose)

    add = parser.add_argument_group("sending it on").add_argument
    purpose = "replace customers' names, e-mail addresses, and phone, card and account numbers"
    add("--redact", action="store_true", help=purpose)
    add("--drop-column", action="append", default=[], metavar="NAME", help="leave out a column of yours; repeatable")
    add("--no-text", action="store_true", help="figures only: numbers, and values that many conversations share")

    add = parser.add_argument
    flags.add_model_flags(parser, "an emotion checkpoint or Hub id (default: a starter for each language)")
    add("--quality-model", metavar="DIR", help="a quality checkpoint or Hub id, whose scores are added")
    for sign, effect in (("negative", "lower"), ("positive", "raise")):
        purpose = f"the labels that {effect} the mood, for a model with labels other than the starter's"
        add(f"--{sign}", action="extend", nargs="+", default=[], metavar="LABEL", help=purpose)
    flags.add_device_flags(parser)
    add_reading_flags(parser)


def count_or_folder(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def share(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share. Give 0 to 1, or 0% to 100%")
    return value


def run(args: argparse.Namespace) -> int:
    from ..analysis.run import analyze
    from ..inference.workers import joined_workers

    if args.parquet and args.output_dir is None:
        raise InputError("--parquet needs a folder to write to. Add --output-dir DIR.")
    flags.quiet_libraries()
    with joined_workers(args.source, args.device) as args.device:
        analysis = analyze(**flags.arguments_of(analyze, args), **reading_options(args))
    print(json.dumps(analysis.summary) if args.json else analysis)
    if args.fail_above is None:
        return 0

    summary = analysis.summary
    badly, judged, not_judged = summary["went_badly"]["count"], summary["judged"], summary["not_judged"]
    if summary["failed_to_load"]:
        raise InputError(
            f"The starter {summary['failed_to_load']} could not be loaded, so --fail-above has only part of the export "
            "to test. Run again with a network, or give --starter support to test the English conversations alone."
        )
    if not judged or (not_judged > judged and args.starter is None):
        raise InputError(
            f"Only {judged:,} of {summary['conversations']:,} were judged, too few for --fail-above to test."
        )
    if badly / judged <= args.fail_above:
        return 0
    print(f"hf-ted: {badly / judged:.1%} went badly, which is above {args.fail_above:.1%}.", file=sys.stderr)
    return OVER_THRESHOLD
