"""Readers for public corpora, in the form in which each was released."""

from pathlib import Path

from . import ab_redial, dailydialog, emorynlp, emorynlp_json, goemotions, iemocap, maia, meld, stc3, uss
from .corpus import Corpus

__all__ = ["CORPORA", "Corpus", "find_corpus"]

CORPORA: dict[str, Corpus] = {
    module.CORPUS.key: module.CORPUS
    for module in (meld, emorynlp, emorynlp_json, dailydialog, iemocap, goemotions, maia, stc3, ab_redial, uss)
}


def find_corpus(path: Path) -> Corpus | None:
    """The corpus that this folder holds or this file belongs to, judged by names and the first bytes of files."""
    return next((corpus for corpus in CORPORA.values() if corpus.locate(Path(path))), None)
