"""How an epoch shows the chats: as messy as real ones, and changed in ways that must not change the verdict."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from .support_text import NEGATIVE, Chat, raters

MOST_IN_A_ROW = 6
MASKS = ["#NAME#", "#NUMBER#", "#COMPANY#", "[EMAIL]", "<URL>", "XXXX"]
DECIDING = {"fixed", "resolved", "refused", "deferred", "timed_out"}
POLITE_ENDINGS = ("solved", "handed_on", "refused")
CLOSING_SIDES = ["agent", "customer", "agent"]  # "Anything else?", "No, thanks.", and a goodbye
# The share of chats that get each change, of those that it suits.
MESSY, SIDES_HIDDEN, CUT_SHORT, LONGER_ANSWERS = 0.3, 0.06, 0.07, 0.15
CALM_START, ROCKY_START, BOAST, CLOSING = 0.1, 0.25, 0.3, 0.25
SHOUTED = {"anger": 0.15, "disgust": 0.15, "neutral": 0.01}  # of a customer's turns


def as_taught(turn: Chat) -> Chat:
    """An agent's turn is neutral, since an apology is no sadness, and "it still fails" is mild disappointment."""
    if "signals" not in turn or turn.get("label", "neutral") != "neutral":
        return turn
    return turn | {"label": "sadness" if "unresolved" in turn["signals"] else "neutral"}


def strung_together(singles: list[Chat], chance: random.Random) -> Iterator[Chat]:
    """Unrelated messages as made-up chats, so that a sentence counts wherever it stands and whatever came before."""
    turns = [chat["turns"][0] for chat in chance.sample(singles, len(singles))]
    while turns:
        taken = [turns.pop() for _ in range(min(len(turns), chance.randint(1, MOST_IN_A_ROW)))]
        yield {"turns": [turn | {"speaker": turn.get("speaker") or chance.choice(["customer", "A"])} for turn in taken]}


def _ending(chat: Chat) -> str | None:
    return chat.get("ratings", {}).get("ending", [None])[0]


def _is_plain(turn: Chat) -> bool:
    return turn.get("signals") == [] and turn.get("label", "neutral") in ("neutral", "joy")


@dataclass
class Variety:
    """What is put into a chat comes from the other written chats."""

    calm_chats: list[list[Chat]]
    rocky_chats: list[list[Chat]]
    plain_answers: list[str]
    boasts: list[str]
    closings: list[list[Chat]]
    chance: random.Random

    @classmethod
    def of(cls, written: list[Chat], chance: random.Random) -> "Variety":
        english = [chat for chat in written if chat.get("meta", {}).get("language", "en") == "en"]
        answers = [turn for chat in english for turn in chat["turns"] if turn["speaker"] == "agent"]
        # Without its last turns a solved chat has no goodbye.
        solved = [chat["turns"][:-2] for chat in english if _ending(chat) == "solved" and len(chat["turns"]) > 5]
        calm = [turns for turns in solved if all(_is_plain(x) or set(x["signals"]) == {"fixed"} for x in turns)]
        failed = [x["turns"][:-2] for x in english if _ending(x) in ("unsolved", "handed_on") and len(x["turns"]) > 7]
        rocky = [turns for turns in failed if any("unresolved" in turn["signals"] for turn in turns)]
        plain = [turn["text"] for turn in answers if not turn["signals"] and len(turn["text"]) > 60]
        boasts = [turn["text"] for turn in answers if turn["signals"] == ["fixed"]]
        ends = [chat["turns"][-3:] for chat in english if _ending(chat) in POLITE_ENDINGS and len(chat["turns"]) > 12]
        closings = [x for x in ends if all(map(_is_plain, x)) and [turn["speaker"] for turn in x] == CLOSING_SIDES]
        return cls(calm, rocky, plain, boasts, closings, chance)

    def __call__(self, chat: Chat) -> Chat:
        chance = self.chance
        chat = {key: chat[key] for key in ("turns", "ratings") if key in chat}
        if _ending(chat) in POLITE_ENDINGS and chance.random() < CUT_SHORT:
            chat = self._broken_off(chat)
        turns = chat["turns"]
        if _ending(chat) == "unsolved" and chance.random() < BOAST:
            turns = self._with_boasts(turns)
        if (
            _ending(chat) == "solved"
            and DECIDING & {x for turn in turns for x in turn["signals"]}
            and chance.random() < ROCKY_START
        ):
            turns = [turn for rocky in chance.sample(self.rocky_chats, chance.randint(1, 2)) for turn in rocky] + turns[
                1:
            ]
            satisfaction = [min(4, score) for score in chat["ratings"]["satisfaction"]]
            chat["ratings"] = chat["ratings"] | {"satisfaction": satisfaction, "efficiency": [3]}
        elif _ending(chat) and chance.random() < CALM_START:
            turns = [turn for calm in chance.sample(self.calm_chats, chance.randint(1, 3)) for turn in calm] + turns
        if _ending(chat) in POLITE_ENDINGS and turns[-1]["speaker"] == "customer" and chance.random() < CLOSING:
            turns = turns + chance.choice(self.closings)
        if _ending(chat) and chance.random() < LONGER_ANSWERS:
            turns = [self._longer(turn) if turn["speaker"] == "agent" else turn for turn in turns]
        turns = [self._shouted(as_taught(turn)) for turn in turns]
        if chance.random() < MESSY:
            turns = self._messy(turns)
        if chance.random() < SIDES_HIDDEN:  # as many users' are. HAN always has sides, so the ratings go
            return {"turns": [x | {"speaker": {"customer": "A", "agent": "B"}.get(x["speaker"], "A")} for x in turns]}
        return chat | {"turns": turns}

    def _broken_off(self, chat: Chat) -> Chat:
        """Cut short before anything is decided. Real chats often just stop, with nobody upset and nothing done."""
        decided = next((n for n, turn in enumerate(chat["turns"]) if DECIDING & set(turn["signals"])), 0)
        if decided < 7 or not all(map(_is_plain, chat["turns"][:decided])):
            return chat
        ratings = {"accomplishment": raters(2.1), "satisfaction": raters(2.8), "efficiency": [3]}
        turns = chat["turns"][: self.chance.randint(3, decided - 3)]
        return {"turns": turns, "ratings": ratings | {"ending": ["broke_off"]}}

    def _with_boasts(self, turns: list[Chat]) -> list[Chat]:
        """The agent claims success just before the customer complains."""
        changed = list(turns)
        for number, (turn, reply) in enumerate(zip(turns, turns[1:], strict=False)):
            if turn["speaker"] == "agent" and {"unresolved", "frustrated"} & set(reply["signals"]):
                changed[number] = turn | {"text": self.chance.choice(self.boasts), "signals": ["fixed"]}
        return changed

    def _longer(self, turn: Chat) -> Chat:
        return turn | {
            "text": "\n".join([turn["text"], *self.chance.sample(self.plain_answers, self.chance.randint(0, 2))])
        }

    def _shouted(self, turn: Chat) -> Chat:
        shouts = turn["speaker"] == "customer" and self.chance.random() < SHOUTED.get(turn.get("label", ""), 0)
        return turn | {"text": turn["text"].upper()} if shouts else turn

    def _messy(self, turns: list[Chat]) -> list[Chat]:
        """No stops, run-ons, and lost and masked words."""
        messy: list[Chat] = []
        for turn in turns:
            words = turn["text"].rstrip(".").split(" ")
            if len(words) > 4 and self.chance.random() < 0.4:
                place = self.chance.randrange(len(words))
                words[place : place + self.chance.randint(0, 1)] = self.chance.choice([[], [self.chance.choice(MASKS)]])
            turn = turn | {"text": " ".join(words)}
            same_side = messy and messy[-1]["speaker"] == turn["speaker"]
            if same_side and "signals" in turn and "signals" in messy[-1] and self.chance.random() < 0.5:
                turn = _run_on(messy.pop(), turn)
            messy.append(turn)
        return messy


def _run_on(first: Chat, second: Chat) -> Chat:
    label = max(first["label"], second["label"], key=["neutral", "joy", "surprise", *NEGATIVE].index)
    signals = first["signals"] + second["signals"]
    return second | {"text": f"{first['text']} {second['text']}", "label": label, "signals": signals}
