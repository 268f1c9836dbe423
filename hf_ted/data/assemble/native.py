"""Turns in this package's own form, which are kept exactly as they are."""

from ...models.conversation import TurnRecord
from .. import limits
from ..journal import BadRecord, Journal, Place
from ..records import Fields, Json
from ..vocabulary.names import has_named
from ..vocabulary.values import as_label, as_plain, as_signals, single_text

KEYS = frozenset({"speaker", "text", "label", "meta"})


def is_native(turns: list[Json]) -> bool:
    """Whether nothing about these turns needs a guess."""
    return all(
        isinstance(turn, dict)
        and isinstance(turn.get("text"), str)
        and not isinstance(turn.get("speaker"), dict)
        and (KEYS.issuperset(turn) or not has_named(turn.keys() - KEYS, "speaker", "role", "label"))
        for turn in turns
    )


def native_turn(given: Fields, place: Place, journal: Journal) -> TurnRecord:
    if len(given["text"]) > limits.MESSAGE_CHARACTERS:
        raise BadRecord(limits.TOO_LONG)
    if len(given) == 2 and type(speaker := given.get("speaker")) is str:
        return {"speaker": speaker, "text": given["text"]}
    turn: Fields = {}
    if "speaker" in given:
        turn["speaker"] = _name(given, "speaker", place, journal)
    turn["text"] = given["text"]
    if (label := _name(given, "label", place, journal)) is not None:
        turn["label"] = as_label(label)
    others = {key: value for key, value in given.items() if key not in KEYS and value is not None}
    if others and others.get("signals") != "" and (signals := as_signals(others.get("signals"))) is not None:
        turn["signals"] = signals
        del others["signals"]
    if not isinstance(meta := given.get("meta"), dict | None):
        others["meta"], meta = meta, None
    if others or meta is not None:
        turn["meta"] = with_meta(others, meta)
    return turn  # type: ignore[return-value]


def with_meta(others: Fields, meta: Fields | None) -> Fields:
    """A record's `meta`, with its unknown keys added."""
    merged = dict(meta or {})
    for key, value in others.items():
        if value is not None:
            merged[f"{key}_column" if key in merged else key] = value
    return as_plain(merged)


def _name(given: Fields, key: str, place: Place, journal: Journal) -> str | None:
    value = given.get(key)
    return value if value is None or type(value) is str else single_text(value, key, place, journal) or None
