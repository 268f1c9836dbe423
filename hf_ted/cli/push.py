"""Upload a checkpoint, a joint model or a starter to the Hub, with its code and card. Run `hf auth login` first."""

import argparse
from pathlib import Path

from ..models.errors import InputError
from ..starters.registry import EMOTION, QUALITY, STARTERS

TASKS = {"emotion": EMOTION, "quality": QUALITY}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", metavar="DIR")
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME")
    parser.add_argument("--starter", choices=STARTERS, help="a starter to upload as a checkpoint, in place of DIR")
    parser.add_argument("--task", choices=TASKS, help="which of the starter's models (default: emotion)")
    parser.add_argument(
        "--private",
        action="store_true",
        default=None,
        help="make a new repository private, and refuse one that is public",
    )


def run(args: argparse.Namespace) -> None:
    from ..hub.pushing import push, push_starter

    if bool(args.folder) == bool(args.starter) or args.task and args.folder:
        raise InputError("Give either DIR REPO_ID, or --starter NAME [--task TASK] REPO_ID.")
    if args.starter:
        print(push_starter(args.starter, TASKS[args.task or "emotion"], args.repo_id, private=args.private))
    else:
        print(push(args.folder, args.repo_id, private=args.private))
