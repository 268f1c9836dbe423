"""A need as a vector, from a starter's encoder as it was pretrained. The tuned one knows feelings, not subjects."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...starters.registry import ENGLISH, MULTILINGUAL, Encoder
from .examples import NEEDS, SMALL_TALK
from .needs import Sentence

ENCODERS = {encoder.name: encoder for encoder in (ENGLISH, MULTILINGUAL)}
LEAST_SHARE_NOT_ENGLISH = 0.1  # below it, the larger encoder is not worth its time
BATCH, MOST_TOKENS = 32, 48

# In cosines with the nearest example. Chosen on BANKING77's training split, half of STAR, and HINT3.
SURELY_SMALL_TALK, FADES_OVER, LEAST_WORTH = 0.65, 0.2, 0.25
FREE_LEAN, SHARED_LEANS, LEAN_SCALE = 0.05, 0.25, 0.1
FULL_SUBSTANCE, LATER_COUNTS = 6, 0.85


class Need(NamedTuple):
    vector: np.ndarray  # [width], all zeros where the customer made only small talk
    sentences: list[Sentence]  # those that count
    parts: np.ndarray  # [sentences, width]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def local_copy(encoder: Encoder) -> str | None:
    """The folder that a starter opens it from, if it needs no download."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(encoder.name, "model.safetensors", revision=encoder.revision)
    return os.environ.get(encoder.variable) or (os.path.dirname(cached) if isinstance(cached, str) else None)


def encoder_for(languages: Counter[str]) -> Encoder:
    """The one that suits these languages, or else the other, if only that is on this machine."""
    others = sum(languages[code] for code in MULTILINGUAL.languages - ENGLISH.languages)
    order = (MULTILINGUAL, ENGLISH) if others > LEAST_SHARE_NOT_ENGLISH * languages.total() else (ENGLISH, MULTILINGUAL)
    return next(filter(local_copy, order), order[0])


class Embedder:
    """Always in float32, so that the topics do not depend on `precision`."""

    def __init__(self, encoder: Encoder, device: object = None) -> None:
        from transformers import AutoModel, AutoTokenizer

        place = local_copy(encoder) or encoder.name
        self._tokenizer = AutoTokenizer.from_pretrained(place, revision=encoder.revision, split_special_tokens=True)
        self._model = AutoModel.from_pretrained(place, revision=encoder.revision, use_safetensors=True).to(device)
        self.width = self._model.config.hidden_size

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """`[texts, width]`, each of length 1. A text that repeats is encoded once."""
        import torch

        distinct, found = sorted(set(texts), key=lambda text: (len(text), text)), dict[str, np.ndarray]()
        for start in range(0, len(distinct), BATCH):
            batch = distinct[start : start + BATCH]
            whole = [text.encode(errors="replace").decode() for text in batch]  # JSON can hold half of an emoji
            rows = self._tokenizer(whole, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
            rows = rows.to(self._model.device)
            with torch.inference_mode():
                sums = (self._model(**rows).last_hidden_state * rows["attention_mask"][..., None]).sum(1)
            found.update(zip(batch, unit(sums.float().cpu().numpy()), strict=True))
        return np.array([found[text] for text in texts]).reshape(len(texts), self.width)

    def of_needs(self, needs: Sequence[Sequence[Sentence]]) -> Iterator[Need]:
        """Plain small talk counts for nothing. Of the rest, what leans that way yields to what does not."""
        sentences = [sentence for need in needs for sentence in need]
        vectors, start = self.of_texts([sentence.text for sentence in sentences]), 0
        as_talk, as_need = ((vectors @ examples.T).max(1) for examples in self._examples)
        worths = np.clip((SURELY_SMALL_TALK - as_talk) / FADES_OVER, 0, 1)
        worths[worths < LEAST_WORTH] = 0
        leaning = as_talk - as_need - FREE_LEAN + SHARED_LEANS * np.array([each.is_shared for each in sentences])
        lengths = np.sqrt([min(each.substance, FULL_SUBSTANCE) for each in sentences])
        weights = worths * lengths * np.exp(-np.maximum(leaning, 0) / LEAN_SCALE)
        for need in needs:
            own = slice(start, start + len(need))
            weight = weights[own] * LATER_COUNTS ** (np.cumsum(worths[own]) - worths[own])
            counts = weight > LEAST_WORTH * weight.max(initial=0)
            parts, start = vectors[own][counts], own.stop
            yield Need(unit(weight[counts] @ parts).astype(np.float32), list(compress(need, counts)), parts)

    @cached_property
    def _examples(self) -> tuple[np.ndarray, np.ndarray]:
        return self.of_texts(SMALL_TALK), self.of_texts(NEEDS)
