"""Write a model as a Python package that needs only onnxruntime, tokenizers and numpy."""

import argparse
from itertools import islice
from pathlib import Path

from ..utils.notices import announce
from . import flags

CHECKED_CONVERSATIONS = 200


def add_flags(parser: argparse.ArgumentParser) -> None:
    model = parser.add_mutually_exclusive_group()
    flags.add_model_flags(model, "a checkpoint or a joint model, as a folder or Hub id (default: the starter's models)")
    add = parser.add_argument
    add("--output-dir", type=Path, required=True, metavar="OUT", help="the package's folder, for `import OUT`")
    add("--int8", action="store_true", help="compute in 8-bit integers: smaller and quicker, and a few labels change")
    about = f"compare export and model on the first {CHECKED_CONVERSATIONS} conversations here, not on built-in ones"
    add("--check-on", metavar="FILE", help=about)


def run(args: argparse.Namespace) -> None:
    from ..data.reading import read_conversations
    from ..inference.export.package import export
    from ..inference.joint import load_all
    from ..models.pipeline_base import ConversationPipeline

    def load_pipelines() -> list[ConversationPipeline]:
        options = {"device": "cpu", "precision": "float32", "dtype": "float32"}
        return list(load_all(args.starter, model=args.model, **options).values())

    flags.quiet_libraries()
    own = list(islice(read_conversations(args.check_on, stream=True), CHECKED_CONVERSATIONS)) if args.check_on else []
    print(*export(load_pipelines, args.output_dir, int8=args.int8, check_on=own), sep="\n")
    announce(f"Wrote {args.output_dir}. Its README.md shows how to call it.")
