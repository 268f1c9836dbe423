"""Chats on known subjects, and a stand-in for the encoder that knows them by their words."""

import random
import zlib

import numpy as np

from hf_ted.analysis.topics import finder, vectors
from hf_ted.analysis.topics.words import is_telling, words_of
from tests.analysis.fakes import chat

SUBJECTS = {
    "parcel": "My parcel is late",
    "password": "I forgot my password",
    "invoice": "The invoice is wrong",
    "lamp": "The lamp arrived broken",
}


class WordEmbedder(vectors.Embedder):
    """A random direction for each telling word."""

    width = 384
    most_at_once = 0

    def __init__(self, encoder, device=None):
        pass

    def of_texts(self, texts):
        WordEmbedder.most_at_once = max(WordEmbedder.most_at_once, len(texts))
        sums = np.zeros((len(texts), self.width), np.float32)
        for row, text in zip(sums, texts, strict=True):
            for word in filter(is_telling, words_of(text)):
                row += np.random.default_rng(zlib.crc32(word.encode())).normal(size=self.width)
        return vectors.unit(sums)


def install_embedder(monkeypatch):
    monkeypatch.setattr(finder, "Embedder", WordEmbedder)
    monkeypatch.setattr(finder, "local_copy", lambda encoder: "somewhere")


def chats_on(counts, before="", seed=0):
    """Each has one word of its own, so that no two are alike. Only those on the invoice fail."""
    chance, chats = random.Random(seed), []
    for subject, count in counts.items():
        for number in range(count):
            said = f"{before}{SUBJECTS[subject]} with the {''.join(chance.sample('abcdefghijklmnop', 6))}."
            chats.append(chat(f"{subject}-{number}", said, "It failed." if subject == "invoice" else "Thanks."))
    return chats
