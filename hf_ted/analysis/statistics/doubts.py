"""Whether the model is out of its depth on this export."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..findings import Finding
from ..predicting import Scheme
from ..reasons import ENDING
from ..wording import UNCLEAR, percent
from .agreement import Agreement
from .shares import ENOUGH

ADVICE = (
    "To teach it your own conversations, label a few hundred with `hf-ted label`, learn from them with "
    "`hf-ted train joint`, and analyse with that model."
)
MOST_TURNS, MOST_SPEAKERS = 100, 4
USUAL, MOSTLY_UNCLEAR = 0.5, 0.8
LEAST_AGREEMENT, ENOUGH_RATINGS = 0.2, 30


class Doubts:
    """The support starters were measured on chats of some dozens of turns between a customer and who helps them."""

    def __init__(self) -> None:
        self._judged = self._unclear = 0
        self._oddities: Counter[str] = Counter()

    def add(self, finding: Finding) -> None:
        turns = finding["turns"]
        oddities = {
            "have nobody who answers the customer": all(turn["is_customer"] for turn in turns),
            "do not say who the customer is": finding["customer_is_guessed"],
            f"have over {MOST_TURNS} turns": len(turns) > MOST_TURNS,
            f"have over {MOST_SPEAKERS} speakers": len({turn["speaker"] for turn in turns}) > MOST_SPEAKERS,
        }
        self._oddities.update(words for words, holds in oddities.items() if holds)
        self._judged += 1
        self._unclear += finding["classes"].get(ENDING) == UNCLEAR

    def notices(self, scheme: Scheme, agreements: Sequence[Agreement]) -> list[str]:
        found = [*self._of_export(scheme), *(words for each in agreements for words in _of_agreement(each))]
        return [*found, ADVICE] if found else []

    def _of_export(self, scheme: Scheme) -> Iterator[str]:
        if self._judged < ENOUGH:
            return
        odd = [
            f"{percent(n / self._judged)} {words}" for words, n in self._oddities.items() if n > USUAL * self._judged
        ]
        if odd and scheme.is_support_starter:
            yield f"These conversations are unlike those that the starter was measured on: {', and '.join(odd)}."
        if self._unclear > MOSTLY_UNCLEAR * self._judged:
            share = percent(self._unclear / self._judged)
            yield f"The model cannot tell how {share} of these conversations ended, so they may be unlike any it knows."


def _of_agreement(found: Agreement) -> Iterator[str]:
    """With few ratings, the whole interval must be low."""
    figure = found["spearman"] if found["conversations"] >= ENOUGH_RATINGS else found["high"]
    if figure is not None and figure < LEAST_AGREEMENT:
        yield f"The rank disagrees with {found['rating']} (Spearman {found['spearman']:.2f}). Do not rely on it."
