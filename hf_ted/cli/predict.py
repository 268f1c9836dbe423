"""Label each turn or score each conversation, as JSON Lines."""

import argparse
from functools import partial
from pathlib import Path

from ..models.errors import InputError
from . import flags
from .reading import add_reading_flags, reading_options


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="an export, a folder, a corpus, a Hub id, or - for standard input")
    model = parser.add_mutually_exclusive_group()
    flags.add_model_flags(model, "a checkpoint or a joint model, as a folder or Hub id (default: the starter)")
    add("--task", choices=flags.TASKS, help="which half of a starter or a joint model to use (default: emotion)")
    target = parser.add_mutually_exclusive_group().add_argument
    target("--output", type=Path, metavar="FILE", help="write here, and resume if interrupted")
    target("--submission", type=Path, metavar="FILE", help="write an NTCIR submission here")
    add("--split", type=flags.split, help="only the conversations of train, validation or test")
    add(
        "--top-k", type=flags.positive, metavar="K", help="emotion: add the scores of the K likeliest labels, from 2 up"
    )
    add("--attention", action="store_true", help="quality: add the weight of each turn and sentence")
    add("--batch-size", type=flags.positive, metavar="N", help="the most rows in a batch")
    flags.add_device_flags(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ..data.reading import read_conversations
    from ..data.splits import only_split
    from ..inference.loading import load
    from ..inference.predicting import write_predictions
    from ..inference.workers import joined_workers

    if args.submission and args.attention:
        raise InputError("A submission has no place for attention. Leave out --attention.")
    given = {"--top-k": args.top_k, "--attention": args.attention, "--submission": args.submission}
    needs = {flag: "emotion" if flag == "--top-k" else "quality" for flag, value in given.items() if value}
    needs |= {f"--task {args.task}": args.task} if args.task else {}
    if len(tasks := set(needs.values())) > 1:
        raise InputError(f"{' and '.join(needs)} need different models. Run the command once for each.")
    flags.quiet_libraries()
    task = flags.TASKS[tasks.pop()] if tasks else None
    options = {"top_k": args.top_k, "output_attentions": args.attention}
    with joined_workers(args.file, args.device) as device:
        write_predictions(
            args.file,
            only_split(read_conversations(args.file, stream=True, **reading_options(args)), args.split),
            partial(load, args.model, starter=args.starter, task=task, device=device, precision=args.precision),
            args.output or args.submission,
            as_submission=bool(args.submission),
            batch_size=args.batch_size,
            **{name: value for name, value in options.items() if value},
        )
