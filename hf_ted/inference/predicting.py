"""Predictions for a whole file."""

import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ..data.submission import submission_lines
from ..models.conversation import Conversation
from ..models.pipeline_base import ConversationPipeline
from ..utils.atomic import naming_full_disk
from ..utils.locks import locked_file
from ..utils.overwrite import replacing_file
from ..utils.progress import with_progress
from .lines import line_of
from .loading import fingerprint
from .output_file import COMMAND, check_output
from .resume import Results, resumable
from .workers import shared_out


def write_predictions(
    source: str,
    conversations: Iterable[Conversation],
    load_pipeline: Callable[[], ConversationPipeline],
    output: Path | None,
    *,
    as_submission: bool = False,
    batch_size: int | None = None,
    **options: Any,
) -> None:
    """Write JSON Lines, or an NTCIR submission, to a file or to standard output. A run that writes a file resumes."""
    check_output(source, output)
    with ExitStack() as stack:
        resume_file, settings = None, ""
        if output is not None:
            stack.enter_context(locked_file(output))
        pipeline = load_pipeline()
        predict = stack.enter_context(shared_out(partial(pipeline, batch_size=batch_size, **options)))
        if output is not None and (output.is_file() or not output.exists()):
            resume_file = output.with_name(f".{output.name}.journal")
            settings = f"{fingerprint(pipeline)}{options}"
        lines = _lines(stack.enter_context(resumable(conversations, predict, resume_file, settings)), as_submission)
        if output is None:
            with naming_full_disk("the output"):
                sys.stdout.writelines(lines)
                sys.stdout.flush()
            return
        with replacing_file(output, COMMAND) as temporary, temporary.open("w") as file:
            file.writelines(lines)


def _lines(results: Results[Conversation, Any], as_submission: bool) -> Iterable[str]:
    results = with_progress(results, "Predicting")
    if as_submission:
        return submission_lines((conversation["id"], result) for conversation, result in results)
    return (json.dumps(line_of(*pair)) + "\n" for pair in results)
