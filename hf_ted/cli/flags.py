"""Flags and value syntax that several commands share."""

import argparse
import inspect
import json
import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, NoReturn

from ..starters.registry import EMOTION, QUALITY, STARTERS

TASKS = {"emotion": EMOTION, "quality": QUALITY}
SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
TRAINER_NOTE = "Every flag of transformers' TrainingArguments works too: --learning-rate, --max-steps, --bf16, --seed."


class TrainerFlagsParser(argparse.ArgumentParser):
    """Learns the flags of `TrainingArguments` only when it comes to parse, since that imports torch."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.epilog != TRAINER_NOTE or not args or {"-h", "--help"} & set(args):
            parsed, rest = super().parse_known_args(args, namespace)
            vars(parsed).setdefault("parser", self)  # the command's own, which finishes first
            return parsed, rest
        from transformers import HfArgumentParser, TrainingArguments

        parents = [HfArgumentParser(TrainingArguments, add_help=False), self]
        both = type(self)(self.prog, parents=parents, conflict_handler="resolve", add_help=False, allow_abbrev=False)
        names = [field.name for field in fields(TrainingArguments) if field.name != "output_dir"]
        parsed, rest = both.parse_known_args(args, argparse.Namespace(**dict.fromkeys(names, ...)))
        parsed.trainer_arguments = {name: value for name in names if (value := vars(parsed).pop(name)) is not ...}
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n`{self.prog} --help` lists what it takes.\n")


def whole_number(text: str, least: int = 0, most: float = math.inf) -> int:
    if not text.isdecimal() or not least <= int(text) <= most:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {span}")
    return int(text)


positive = partial(whole_number, least=1)


def split(text: str) -> str:
    name = "validation" if text in ("dev", "valid", "val") else text
    if name not in ("train", "validation", "test", "all"):
        raise argparse.ArgumentTypeError(f"{text!r} is none of train, validation, test and all")
    return name


def starter(text: str) -> str:
    if text not in STARTERS and not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no folder, and none of {', '.join(STARTERS)}")
    return text


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def setting(text: str) -> tuple[str, object]:
    """`gamma=3`, `feed_forward=true` or `priority=normal`."""
    name, value = pair(text)
    name = name.replace("-", "_")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, SWITCH_WORDS.get(value.lower(), value)


def criterion(text: str) -> tuple[str, Sequence[float] | Sequence[str] | None]:
    """`csat`, `csat=1..5`, `csat=0,0.5,1` or `cause=product,policy`."""
    name, _, scale = text.partition("=")
    values = [value.strip() for value in scale.split(",")]
    try:
        if ".." in scale:
            low, high = map(int, scale.split(".."))
            return name, list(range(low, min(high, low + 1000) + 1)) or [low]
        return name, list(map(float, values)) if scale else None
    except ValueError:
        if len(values) > 1 and all(value and not re.fullmatch(r"[-+\d.]+", value) for value in values):
            return name, values
        forms = "NAME, NAME=1..5, NAME=0,0.5,1 and NAME=solved,refused"
        raise argparse.ArgumentTypeError(f"{text!r} is none of {forms}") from None


def add_setting_flag(parser: argparse.ArgumentParser) -> None:
    about = "any setting of the model's config, such as gamma=3; repeatable"
    parser.add_argument("--set", action="append", type=setting, default=[], metavar="NAME=VALUE", help=about)


def add_model_flags(parser: argparse._ActionsContainer, about: str) -> None:
    parser.add_argument("--model", metavar="DIR", help=about)
    about = f"in place of --model, one that ships with the package ({', '.join(STARTERS)}) or a joint model's folder"
    parser.add_argument("--starter", type=starter, metavar="NAME", help=about)


def add_precision(parser: argparse.ArgumentParser, default: str | None, default_words: str | None = None) -> None:
    about = f"auto is bfloat16 where the device computes in it (default: {default_words or default})"
    parser.add_argument("--precision", choices=("auto", "float32", "bfloat16"), default=default, help=about)


def add_device_flags(parser: argparse.ArgumentParser, precision: str = "auto") -> None:
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_precision(parser, precision)


def arguments_of(function: Callable[..., object], args: argparse.Namespace) -> dict[str, Any]:
    """The flags that have the name of one of the function's arguments."""
    return {name: getattr(args, name) for name in inspect.signature(function).parameters if name in args}


def quiet_libraries() -> None:
    """Bars for loading and writing weights say nothing that a user needs. Downloads keep theirs."""
    from huggingface_hub.utils import are_progress_bars_disabled, enable_progress_bars
    from transformers.utils import logging

    wanted = not are_progress_bars_disabled()
    logging.disable_progress_bar()
    if wanted and sys.stderr.isatty():
        enable_progress_bars()
