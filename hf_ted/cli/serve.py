"""Answer POST /v1/emotion and /v1/quality over HTTP."""

import argparse
import os
from functools import partial
from ipaddress import ip_address
from typing import TYPE_CHECKING

from ..inference.server.settings import Limits
from ..models.errors import InputError
from ..starters.registry import EMOTION, QUALITY
from ..utils.notices import announce
from . import flags

if TYPE_CHECKING:
    from ..models.pipeline_emotion import ConversationEmotionPipeline
    from ..models.pipeline_quality import DialogueQualityPipeline

TOKEN_VARIABLE = "HF_TED_SERVE_TOKEN"
LIMITS = {
    "max_bytes": "the largest request",
    "max_turns": "the most messages in a conversation",
    "max_characters": "the most text in a conversation",
    "max_requests": "the most requests that wait for an answer; others get a 503",
    "cache_megabytes": "the memory for conversations seen lately, so that only their new turns are computed",
}


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    flags.add_model_flags(
        parser, "a checkpoint or a joint model, as a folder or Hub id (default: the starter's two models)"
    )
    add("--quality-model", metavar="DIR", help="a quality checkpoint or Hub id")
    add("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (default: %(default)s)")
    port = partial(flags.whole_number, most=65535)
    add("--port", type=port, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--token", help=f"require this bearer token. Better set {TOKEN_VARIABLE}, which other users cannot see")
    flags.add_device_flags(parser)
    add = parser.add_argument_group("limits").add_argument
    for name, about in LIMITS.items():
        flag, default = f"--{name.replace('_', '-')}", getattr(Limits, name)
        add(flag, type=flags.positive, default=default, metavar="N", help=f"{about} (default: {default})")


def run(args: argparse.Namespace) -> None:
    from ..inference.server.app import create_app, listen, serve

    token = os.environ.get(TOKEN_VARIABLE) if args.token is None else args.token
    if token is not None:
        token = token.strip()  # a secret kept in a file often ends in a line break
        if not token or not (token.isascii() and token.isprintable()):
            raise InputError(f"The token of --token or {TOKEN_VARIABLE} is empty or not ASCII, as a header must be.")
    flags.quiet_libraries()
    with listen(args.host, args.port) as listener:
        if token is None and not ip_address(listener.getsockname()[0]).is_loopback:
            announce(f"Anyone who can reach this machine can use the server. Set {TOKEN_VARIABLE} to require a token.")
        serve(create_app(*pipelines(args), Limits(**flags.arguments_of(Limits, args)), token), listener)


def pipelines(args: argparse.Namespace) -> "tuple[ConversationEmotionPipeline | None, DialogueQualityPipeline | None]":
    """For emotion and for quality. With --model, only the models that are named are served."""
    from ..inference.joint import load_all
    from ..inference.loading import load

    options = {"device": args.device, "precision": args.precision}
    if args.quality_model is None:
        served = load_all(args.starter, model=args.model, **options)
        return served.get(EMOTION), served.get(QUALITY)
    emotion = load(args.model, starter=args.starter, task=EMOTION, **options)
    return emotion, load(args.quality_model, task=QUALITY, **options)
