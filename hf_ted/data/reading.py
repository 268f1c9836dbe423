"""The one entry to reading: any file, folder, table or dataset in, native conversations out."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, overload

from ..models.conversation import Conversation
from .options import Options, checked_options


@overload
def read_conversations(source: Any, *, stream: Literal[False] = False, **options: Any) -> list[Conversation]: ...
@overload
def read_conversations(source: Any, *, stream: Literal[True], **options: Any) -> Iterator[Conversation]: ...
def read_conversations(
    source: Any, *, stream: bool = False, **options: Any
) -> list[Conversation] | Iterator[Conversation]:
    """The conversations of a native JSON Lines file or a corpus."""
    conversations = _read(Path(source), checked_options(options))
    return conversations if stream else list(conversations)


def _read(path: Path, options: Options) -> Iterator[Conversation]:
    from . import corpora

    if corpus := corpora.find_corpus(path):
        yield from corpus.read(path, options.corpus_variant)
        return
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            yield {"id": str(number), **json.loads(line)}
