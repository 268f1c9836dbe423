"""Score a model or an NTCIR submission beside the constant baselines."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from ..starters.registry import QUALITY, model_or_starter
from ..utils.notices import announce
from . import flags
from .reading import add_reading_flags, reading_options

if TYPE_CHECKING:
    from ..data.splits import Splits


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a corpus folder, an export, a datasets folder or a Hub id")
    scored = parser.add_mutually_exclusive_group()
    flags.add_model_flags(scored, "a checkpoint or a joint model, as a folder or Hub id (default: the starter)")
    scored.add_argument("--submission", type=Path, metavar="FILE", help="an NTCIR submission")
    about = "which half of a starter or a joint model to score (default: emotion, unless the data has only ratings)"
    add("--task", choices=flags.TASKS, help=about)
    add("--split", type=flags.split, help="train, validation, test or all (default: test, or all of unsplit data)")
    about = "score the data's label OLD as the model's NEW, or with OLD= leave it out"
    add("--label-map", nargs="+", type=flags.pair, default=[], metavar="OLD=NEW", help=about)
    add("--json", action="store_true", help="print one JSON object")
    add("--batch-size", type=flags.positive, metavar="N", help="the most rows in a batch")
    flags.add_device_flags(parser, "float32")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ..data.splits import Splits
    from ..data.submission import read_submission
    from ..evaluation import scoring
    from ..evaluation.own_predictions import without_own_predictions
    from ..evaluation.reports import format_report

    splits, model_type = Splits.read(args.data, **reading_options(args)), "han"
    report: scoring.EmotionReport | scoring.QualityReport
    if args.submission:
        report = scoring.score_submission(read_submission(args.submission), splits, args.split)
    else:
        from ..inference.loading import load

        flags.quiet_libraries()
        model, starter = model_or_starter(args.model, args.starter)
        task = flags.TASKS[args.task] if args.task else _default_task(model, splits)
        pipeline = load(model, starter=starter, task=task, device=args.device, precision=args.precision)
        if (model_type := pipeline.model.config.model_type) == "ted":
            splits = without_own_predictions(splits, reading_options(args))
        if model:
            _announce_flattery(Path(model), splits, args.split)
        if model_type == "ted":
            report = scoring.score_emotion(pipeline, splits, args.split, dict(args.label_map), args.batch_size)
        else:
            report = scoring.score_quality(pipeline, splits, args.split, args.batch_size)
    print(json.dumps(report) if args.json else format_report(model_type, report))


def _default_task(model: str | None, splits: "Splits") -> str | None:
    """None leaves a checkpoint its own task, and takes the emotion half of two."""
    from ..data.splits import has_labels, has_ratings
    from ..inference.loading import is_joint

    if not any(map(has_ratings, splits.conversations)) or not (model is None or is_joint(model)):
        return None
    if not any(map(has_labels, splits.conversations)):
        return QUALITY
    announce("The turns' labels are scored. `--task quality` scores the ratings.")
    return None


def _announce_flattery(folder: Path, splits: "Splits", split: str | None) -> None:
    from ..inference.loading import HALVES
    from ..training.run_folder import read_record

    record = read_record(folder) or (read_record(folder.parent) if folder.name in HALVES.values() else {})
    if record.get("identity", {}).get("data") != splits.digest():
        return
    if record.keys() & {"cross_validation", "held_out"} and not (split in (None, "test") and splits.named("test")):
        announce("The model was fitted to this data, so these figures flatter it. Its card has fair ones.")
    elif not splits.is_split and split != "validation":
        announce("The model was trained on this data, so these figures flatter it. Try --split validation.")
