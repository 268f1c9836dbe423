"""A topic's name: phrases that its customers use and others do not, chosen for how near they come to its centre."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import log

import numpy as np

from .clusters import Clusters
from .vectors import unit
from .words import UNSPACED_SCRIPT, is_telling, words_of

MOST_WORDS, MOST_PHRASES, MOST_CHARACTERS = 4, 3, 44
CANDIDATES = 14
LEAST_GAIN = 0.01  # in cosine, for which a name is made longer
NEGATIONS = frozenset(["not", "no", "can't", "cannot", "won't", "doesn't", "didn't", "never", "haven't"])
PARTICLES = frozenset(["in", "up", "out"])  # log in, top up, locked out


def phrases_of(texts: Iterable[str]) -> set[str]:
    """
    >>> sorted(phrases_of(["I can't log in."]))
    ["can't log", "can't log in", 'log', 'log in']
    """
    clauses = (clause for text in texts for clause in re.split(r"[,;:.!?()，。]", text))
    return {phrase for clause in clauses for phrase in _phrases(clause) if len(phrase) <= MOST_CHARACTERS}


def _phrases(clause: str) -> Iterator[str]:
    for run in re.findall(f"{UNSPACED_SCRIPT.pattern}+", clause):
        yield from (run[at : at + size] for size in range(2, MOST_WORDS + 1) for at in range(len(run) - size + 1))
    words = words_of(UNSPACED_SCRIPT.sub(" ", clause))
    telling = list(map(is_telling, words))
    for start, first in enumerate(words):
        if telling[start] or first in NEGATIONS:
            for end in range(start, min(start + MOST_WORDS, len(words))):
                if telling[end] or (words[end] in PARTICLES and telling[end - 1]):
                    yield " ".join(words[start : end + 1])


def common_phrases(counts: Counter[str], size: int) -> list[str]:
    """Of a topic with `size` conversations. What only a few of its customers wrote is no name for it."""
    return sorted(phrase for phrase, count in counts.items() if count >= max(2 + (size > 10), size / 12))


def candidates(inside: Counter[str], size: int, everywhere: Counter[str], total: int) -> list[str]:
    """The phrases that mark a topic best."""

    def score(phrase: str) -> float:
        here, elsewhere = inside[phrase] / size, (everywhere[phrase] - inside[phrase] + 1) / (total - size + 20)
        return here * log(1 + here / elsewhere) * (1 + 0.6 * min(2, phrase.count(" ")))

    return sorted(common_phrases(inside, size), key=score, reverse=True)[:CANDIDATES]


def name_from(phrases: Sequence[str], vectors: np.ndarray, topic: Clusters, taken: Collection[str]) -> str | None:
    """Add the phrase that brings the name nearest, while one helps or the name is taken. `vectors` has a row each."""
    chosen: list[int] = []
    name, best = "", -1.0
    while len(chosen) < MOST_PHRASES:
        used = {stem for place in chosen for stem in _stems(phrases[place])}
        free = [
            place
            for place, phrase in enumerate(phrases)
            if not used & _stems(phrase) and len(name) + len(phrase) <= MOST_CHARACTERS
        ]
        if not free:
            break
        near = topic.closeness(unit(vectors[free] + vectors[chosen].sum(0)))[:, 0]
        # One word alone says little, so a second may cost some nearness.
        if name and name not in taken and near.max() < best + (LEAST_GAIN if " " in name else -5 * LEAST_GAIN):
            break
        chosen.append(free[near.argmax()])
        name, best = ", ".join(phrases[place] for place in chosen), near.max()
    return name if name and name not in taken else None


def _stems(phrase: str) -> set[str]:
    if UNSPACED_SCRIPT.match(phrase):
        return set(phrase)
    return {word.removeprefix("e-").rstrip("s")[:4] for word in phrase.split() if is_telling(word)}
