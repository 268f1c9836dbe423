"""An export's topics: fitted on a sample, named from what may be shown, and given to every conversation."""

import heapq
import os
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ...models.errors import InputError, require_number
from ...utils.progress import with_progress
from ..chats import Chat, ChatTurn
from ..privacy.policy import Privacy
from ..settings import Settings
from ..wording import shortened
from .clusters import FEWEST_CHATS, OTHER, Clusters, fit_clusters
from .kept import OTHER_NAME, KeptTopics, read_kept
from .names import candidates, common_phrases, name_from, phrases_of
from .needs import Sentence, need_in, plain, sentences_of, shared_among
from .vectors import ENCODERS, Embedder, Need, encoder_for, local_copy
from .words import MASK, words_of

SAMPLE, POOL = 2000, 512  # conversations fitted on, and assigned at once
FEWEST, MOST_ASKED = 40, 200
OPENING_SENTENCES = 12
MESSAGE_LENGTH = 160

Chats = Callable[[], Iterable[Chat]]  # a fresh pass over the export


@dataclass
class Topics:
    """Without `kept` the run has no topics, and a `notice` says why unless none were wanted."""

    kept: KeptTopics | None = None
    typical: list[str] = field(default_factory=list)
    places: Sequence[int] = ()  # each conversation's topic, by its number
    notice: str | None = None

    def of(self, chat: Chat) -> str | None:
        if self.kept is None:
            return None
        return OTHER_NAME if (place := self.places[chat["number"]]) == OTHER else self.kept.names[place]


class Sampled(NamedTuple):
    number: int
    need: Need
    shown: list[str]  # its sentences, as privacy leaves them


class TopicFinder:
    """Made before the export is read, so that a wrong `topics=` costs no time."""

    def __init__(self, wanted: int | str | os.PathLike[str] | None, settings: Settings) -> None:
        self._settings, self._is_asked_for = settings, wanted is not None
        self._count, self._kept = None, None
        if isinstance(wanted, str | os.PathLike):
            self._kept = read_kept(wanted)
        elif wanted is not None:
            require_number("topics", wanted, 0, whole=True)
            if wanted > MOST_ASKED:
                raise InputError(f"`topics={wanted}` is more than a sample can show. Give at most {MOST_ASKED}.")
            self._count = wanted

    def find(self, chats: Chats, size: int, languages: Counter[str], privacy: Privacy, device: object) -> Topics:
        """`languages` counts the conversations that the run's models read."""
        fewest = FEWEST if self._count is None else FEWEST_CHATS * self._count
        too_few = f"Too few conversations for topics: {fewest:,} must state a need, and {{}}."
        if self._count == 0:
            return Topics()
        if size < fewest and not self._kept:
            return Topics(notice=too_few.format(f"the export has {size:,}"))
        encoder = ENCODERS[self._kept.encoder] if self._kept else encoder_for(languages)
        if not (self._is_asked_for or local_copy(encoder)):
            command = f"hf download {encoder.name} --revision {encoder.revision}"
            return Topics(notice=f"No topics, since their encoder is not on this machine. Fetch it with `{command}`.")
        self._embedder = Embedder(encoder, device)

        def readable() -> Iterator[Chat]:
            return (chat for chat in chats() if chat["language"] in encoder.languages)

        chosen = {number for _, number in heapq.nsmallest(SAMPLE, ((_lot(x), x["number"]) for x in readable()))}
        self._shared = shared_among([_opening(chat) for chat in readable() if chat["number"] in chosen])
        needs = self._needs(chat for chat in readable() if chat["number"] in chosen)
        sample = [Sampled(x["number"], need, _shown(x, need.sentences, privacy)) for x, need in needs if need.sentences]
        sample.sort(key=lambda each: [x.text for x in each.need.sentences])  # the export's order decides nothing
        vectors = np.array([each.need.vector for each in sample]).reshape(len(sample), self._embedder.width)
        clusters = self._kept.clusters if self._kept else None
        if len(sample) >= fewest:
            clusters = fit_clusters(vectors, self._count, clusters)
            if self._count is None:
                clusters = _with_a_subject(clusters, sample, vectors, len(self._kept.names) if self._kept else 0)
        if clusters is None:
            return Topics(notice=too_few.format(f"only {len(sample):,} do"))
        if not len(clusters.centres):
            return Topics(notice=f"No topics: no {FEWEST_CHATS} conversations are about the same thing.")

        places, labels = array("h", [OTHER]) * size, clusters.assign(vectors)
        for each, label in zip(sample, labels, strict=True):
            places[each.number] = label
        rest = (chat for chat in readable() if chat["number"] not in chosen)
        for chat, need in self._needs(with_progress(rest, "Finding topics", size - len(chosen))):
            places[chat["number"]] = clusters.assign(need.vector[None])[0]

        members = [[sample[at] for at in np.flatnonzero(labels == label)] for label in range(len(clusters.centres))]
        kept = KeptTopics(encoder.name, self._names(members, clusters), clusters, self._settings.redact)
        return Topics(kept, [_typical(own, clusters, label) for label, own in enumerate(members)], places)

    def _needs(self, chats: Iterator[Chat]) -> Iterator[tuple[Chat, Need]]:
        while pool := list(islice(chats, POOL)):
            needs = self._embedder.of_needs([need_in(_opening(chat), self._shared) for chat in pool])
            yield from zip(pool, needs, strict=True)

    def _names(self, members: list[list[Sampled]], clusters: Clusters) -> list[str]:
        counts = [Counter(x for each in own for x in phrases_of(map(plain, each.shown))) for own in members]
        everywhere, total = Counter[str](), sum(map(len, members))
        for count in counts:
            everywhere.update(count)
        names = self._kept_names(members)
        unnamed = [label for label in range(len(members)) if label not in names]
        phrases = {label: candidates(counts[label], len(members[label]), everywhere, total) for label in unnamed}
        for label, own in phrases.items():
            taken = {OTHER_NAME, *(name.casefold() for name in names.values())}
            centre = Clusters(clusters.origin, clusters.centres[[label]])
            names[label] = name_from(own, self._embedder.of_texts(own), centre, taken) or f"topic {label + 1}"
        return [names[label] for label in range(len(members))]

    def _kept_names(self, members: list[list[Sampled]]) -> dict[int, str]:
        """A name that was made of unredacted text stays only if this run may show each of its words."""
        if self._kept is None or self._settings.no_text:
            return {}
        names = dict(enumerate(self._kept.names))
        if self._kept.redacted or not self._settings.redact:
            return names
        shown = {word for own in members for each in own for word in words_of(" ".join(each.shown))}
        return {label: name for label, name in names.items() if shown.issuperset(words_of(name))}


def _lot(chat: Chat) -> int:
    return zlib.crc32(repr((chat["id"], [turn["text"] for turn in chat["turns"][:2]])).encode())


def _opening(chat: Chat) -> Iterator[Sentence]:
    return islice(sentences_of(chat), OPENING_SENTENCES)


def _shown(chat: Chat, sentences: Sequence[Sentence], privacy: Privacy) -> list[str]:
    """The sentences pass as further turns, since the rest of a chat tells which words are names and numbers."""
    own = next(turn for turn in chat["turns"] if turn["is_customer"])
    added: list[ChatTurn] = [{**own, "text": sentence.said} for sentence in sentences]
    return [turn["text"] for turn in privacy.shown({**chat, "turns": chat["turns"] + added})["turns"][-len(added) :]]


def _with_a_subject(clusters: Clusters, sample: list[Sampled], vectors: np.ndarray, kept: int) -> Clusters:
    """A new cluster whose needs have no words in common, such as one of bare names, is no topic."""
    labels = clusters.assign(vectors)
    stays = np.ones(len(clusters.centres), bool)
    for label in range(kept, len(stays)):
        own = [phrases_of(x.text for x in sample[at].need.sentences) for at in np.flatnonzero(labels == label)]
        stays[label] = bool(common_phrases(Counter(chain.from_iterable(own)), len(own)))
    return Clusters(clusters.origin, clusters.centres[stays])


def _typical(members: list[Sampled], clusters: Clusters, label: int) -> str:
    """The sentence nearest the centre. One that must be cut, or that holds a mask or a code, has to be much nearer."""
    scored = [
        (round(near - 0.2 * (len(shown) > MESSAGE_LENGTH) - 0.1 * bool(MASK.search(shown)), 4), shown)
        for each in members
        for near, shown in zip(clusters.closeness(each.need.parts)[:, label].tolist(), each.shown, strict=True)
    ]
    return shortened(max(scored)[1], MESSAGE_LENGTH) if scored else ""
