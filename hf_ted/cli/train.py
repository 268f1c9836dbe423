"""Train a model."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..training.job import DEFAULT_ENCODER, FITS, PRESETS, Job
from ..utils.notices import announce
from ..utils.terminal import printable
from . import flags
from .reading import add_reading_flags, reading_options

CRITERIA_HELP = "what to learn, as NAME, NAME=1..5, NAME=0,0.5,1 or NAME=solved,refused (default: all that is rated)"
HUB_ARGUMENTS = ("push_to_hub", "hub_model_id", "hub_token", "hub_private_repo", "hub_revision")


def add_flags(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(metavar="TASK", required=True)

    joint = _add_command(tasks, "joint", "teach TED and HAN your own chats together, on one encoder")
    about = "a support starter, or the folder of an earlier joint model, to go on from (default: support)"
    joint.add_argument("--starter", "--model", metavar="NAME", help=about)
    joint.add_argument("--encoder", metavar="NAME", help="a plain encoder to start from, in place of --starter")
    joint.add_argument("--criteria", nargs="+", type=flags.criterion, metavar="NAME", help=CRITERIA_HELP)
    joint.add_argument("--frozen-layers", type=int, metavar="N", help="leave the encoder's first N layers as they are")

    emotion = _add_task(tasks, "emotion", "train TED to label each turn")
    about = "default: shared where the other settings allow it"
    emotion.add_argument("--encoding", choices=("shared", "per_turn"), help=about)
    emotion.add_argument("--context", choices=("past", "future", "both", "none"), help="default: past")
    emotion.add_argument("--labels", nargs="+", metavar="NAME", help="the labels in order (default: those in the data)")
    emotion.add_argument("--class-weights", action="store_true", help="weight rare labels up in the loss")
    about = "leave the embeddings and the first N layers as they are, which trains faster"
    emotion.add_argument("--frozen-layers", type=int, metavar="N", help=about)
    about = "a larger model whose probabilities are learnt too, also on turns that have no label"
    emotion.add_argument("--teacher", metavar="DIR", help=about)

    quality = _add_task(tasks, "quality", "train HAN to score whole conversations")
    quality.add_argument("--criteria", nargs="+", type=flags.criterion, metavar="NAME", help=CRITERIA_HELP)
    quality.add_argument("--loss", choices=("ordinal", "cross_entropy"), help="default: ordinal")
    quality.add_argument("--fine-tune-encoder", action="store_true", help="train the encoder too, which is much slower")


def _add_task(tasks: argparse._SubParsersAction, task: str, summary: str) -> argparse.ArgumentParser:
    parser = _add_command(tasks, task, summary)
    add = parser.add_argument
    add("--encoder", metavar="NAME", help=f"a Hub id or a folder (default: {DEFAULT_ENCODER})")
    flags.add_model_flags(parser, "a checkpoint to go on from, in place of --encoder")
    about = "how much of a trained model to change; auto goes by the number of labels (default: auto with --starter)"
    add("--fit", choices=FITS, help=about)
    add("--preset", choices=PRESETS[task], help="a paper's encoder, settings and recipe")
    add("--patience", type=flags.positive, metavar="N", help="stop after N evaluations with no better dev score")
    add("--lora-rank", type=flags.positive, metavar="N", help="train a LoRA adapter, which is merged on saving")
    return parser


def _add_command(tasks: argparse._SubParsersAction, task: str, summary: str) -> argparse.ArgumentParser:
    parser = tasks.add_parser(task, help=summary, description=summary, epilog=flags.TRAINER_NOTE, allow_abbrev=False)
    add = parser.add_argument
    add("data", metavar="DATA", help="a corpus folder, an export, a datasets folder or a Hub id")
    add("--output-dir", "--output_dir", required=True, type=Path, metavar="DIR", help="the same command resumes here")
    flags.add_setting_flag(parser)
    add("--head-learning-rate", type=float, metavar="RATE", help="the rate for all but the encoder")
    flags.add_precision(parser, None, "auto, or float32 with --preset")
    add("--overwrite", action="store_true", help="start afresh, replacing whatever run DIR holds")
    add_reading_flags(parser)
    parser.set_defaults(task=task)
    return parser


def run(args: argparse.Namespace) -> None:
    from ..data.splits import Splits
    from ..evaluation.own_predictions import without_own_predictions
    from ..hub.pushing import check_destination, push
    from ..training.run import train
    from ..training.run_folder import check_input

    flags.quiet_libraries()
    pushes, repo_id, token, private, revision = (args.trainer_arguments.pop(name, None) for name in HUB_ARGUMENTS)
    repo_id = repo_id or args.output_dir.resolve().name
    if pushes:
        check_destination(repo_id, token)
    check_input(args.output_dir, args.data)

    splits = Splits.read(args.data, **reading_options(args))
    if args.task != "quality":
        splits = without_own_predictions(splits, reading_options(args))
    record = train(_job(args), splits, overwrite=args.overwrite)
    if record is None:
        return
    _print_results(args, record)
    if pushes:
        print(f"\nPushed to {push(args.output_dir, repo_id, private=private, token=token, revision=revision)}")


def _print_results(args: argparse.Namespace, record: Mapping[str, Any]) -> None:
    from ..evaluation.reports import format_results
    from ..training.joint.verdict import format_verdict

    if args.task == "joint":
        print(printable(f"Saved both models in {args.output_dir}.\n\n{format_verdict(record)}"))
        return
    results, recipe = format_results("ted" if args.task == "emotion" else "han", record), record["recipe"]
    if "fitted" in recipe:
        print(printable(f"Fitted {recipe['fitted']}, and saved the model in {args.output_dir}.\n"))
        print("\n\nOn test:\n\n".join(results.values()))
        if args.task == "quality" and args.starter:
            announce("Try `hf-ted train joint` on this file too: it learns more, from as few as 20 rated chats.")
    else:
        split = list(results)[-1]
        print(printable(f"Saved epoch {recipe['kept_epoch']:g}, the best on dev, in {args.output_dir}. On {split}:\n"))
        print(results[split])


def _job(args: argparse.Namespace) -> Job:
    if args.task == "emotion":
        targets, named = args.labels, {"encoding": args.encoding, "context": args.context}
    elif args.task == "joint":
        targets, named = args.criteria and dict(args.criteria), {}
    else:
        targets = args.criteria and dict(args.criteria)
        named = {"loss": args.loss, "freeze_encoder": False if args.fine_tune_encoder else None}
    settings = {name: value for name, value in named.items() if value is not None} | dict(args.set)
    return Job(targets=targets, settings=settings, arguments=args.trainer_arguments, **flags.arguments_of(Job, args))
