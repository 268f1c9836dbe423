"""A whole analysis, in the order in which its data flows: read, predict, find, rank."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..data.settled import read_settled
from ..inference.resume import resumable
from ..inference.workers import shared_out
from ..models.errors import InputError
from ..starters.registry import model_or_starter
from ..utils.locks import locked_folder
from ..utils.notices import announce
from ..utils.progress import with_progress
from .chats import chat_of
from .findings import finding_of, with_results
from .output.folder import check_output
from .predicting import Model, Models
from .privacy.policy import Privacy
from .replies import unanswered_turn
from .report.teaching import Teaching
from .result import Analysis
from .settings import TRANSCRIPTS, Settings
from .statistics.comparison import Compared
from .statistics.overview import Overview
from .store import Store
from .topics.finder import TopicFinder

RESUME_FILE = ".analyze.journal"


def analyze(
    source: Any,
    *,
    output_dir: str | os.PathLike[str] | None = None,
    model: Model = None,
    quality_model: Model = None,
    starter: str | None = None,
    rank_by: str | None = None,
    negative: Sequence[str] = (),
    positive: Sequence[str] = (),
    period: str | None = None,
    compare: str | None = None,
    topics: int | str | os.PathLike[str] | None = None,
    redact: bool = False,
    drop_column: str | Sequence[str] = (),
    no_text: bool = False,
    parquet: bool = False,
    transcripts: int = TRANSCRIPTS,
    corrections: str | os.PathLike[str] | None = None,
    device: str | None = None,
    precision: str = "auto",
    **reading_options: Any,
) -> Analysis:
    """Rank conversations by how badly they went.

    >>> said = ("Perfect, it works now. Thank you!", "It failed again. This is useless!")
    >>> analysis = analyze([[{"speaker": "customer", "text": text}] for text in said])
    >>> list(analysis.conversations["quote"])
    ['It failed again. This is useless!', 'Perfect, it works now. Thank you!']

    `source` is whatever `read_conversations` takes, or a list of conversations. The other arguments are the flags of
    `hf-ted analyze`, and the options of `read_conversations`. `model` and `quality_model` are each a path, a Hub id or
    a loaded pipeline. With `output_dir` the files are saved, and an interrupted run goes on from where it stopped.
    """
    model, starter = model_or_starter(model, starter)
    if model is not None and starter is not None:
        raise InputError("Give either `model=` or `starter=`, not both.")
    settings = Settings(
        source=Path(source).expanduser().resolve() if isinstance(source, str | os.PathLike) else None,
        period=period,
        redact=redact or no_text,
        drop_column=[drop_column] if isinstance(drop_column, str) else drop_column or (),
        no_text=no_text,
        parquet=parquet,
        transcripts=transcripts,
    )
    folder = None if output_dir is None else Path(output_dir)
    store, privacy, languages, answered = Store(), Privacy(settings), Counter[str](), 0
    finder = TopicFinder(topics, settings)
    teaching = Teaching(settings, source, starter, reading_options)
    with ExitStack() as stack:
        if folder:
            stack.enter_context(locked_folder(folder))
            check_output(folder, settings)

        # Read to the end before any model runs, so that a mistake on the last line costs seconds, not hours.
        for settled in with_progress(read_settled(source, **reading_options), "Reading"):
            chat = chat_of(settled, store.size)
            languages[chat["language"]] += 1
            answered += not all(turn["is_customer"] for turn in chat["turns"])
            privacy.learn(chat)
            store.add_chat(chat)
        if corrections is not None:
            teaching.read(corrections, privacy)
        privacy.settle()
        teaching.settle(privacy)
        overview = Overview(None if compare is None else Compared(compare, map(privacy.shown, store.chats())))

        models = Models(model, quality_model, starter, rank_by, device=device, precision=precision)
        if models.joint:
            teaching.go_on_from(models.joint, negative=negative, positive=positive)
        scheme = models.scheme(rank_by, negative or (), positive or ())
        overview.failed_to_load = models.assign(languages)
        predict = stack.enter_context(shared_out(models.predict))
        found = finder.find(store.chats, store.size, models.read_among(languages), privacy, models.device)
        resume_file, fingerprint = (folder / RESUME_FILE, models.fingerprint()) if folder else (None, "")
        results = stack.enter_context(resumable(store.chats(), predict, resume_file, fingerprint))
        for chat, prediction in with_progress(results, "Analysing", store.size):
            unanswered = unanswered_turn(chat["turns"], export_has_replies=2 * answered > store.size)
            # The models have read the chat as it was. Nothing after this line sees what `privacy` takes out.
            shown = privacy.shown(with_results(chat, prediction, scheme.polarity))
            finding = finding_of(shown, prediction, scheme, unanswered)
            finding["topic"] = found.of(chat)
            overview.add(finding)
            store.add_finding(finding)
        store.rank()

        title = privacy.shown_title(settings.source.name if settings.source else "")
        analysis = Analysis(store, overview, scheme, settings, title, found, teaching)
        if folder:
            analysis._write(folder)
    if overview.cut_turns:
        announce(f"Turns too long for the model, which read only their start: {overview.cut_turns:,}.")
    if overview.silent == store.size:
        announce("No customer speaks in any conversation, so the ranks mean nothing. Name one with `customer=`.")
    return analysis
