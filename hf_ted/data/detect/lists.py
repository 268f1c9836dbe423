"""Whether a record is a whole conversation, and where it keeps its messages."""

import re
from operator import eq

from ..assemble.calls import HISTORIES, is_exchange, is_role_and_words
from ..assemble.message_lists import (
    CHOSEN_KEYS,
    inner_lists,
    is_columnar,
    is_list_in_cell,
    is_message,
    is_pair,
    lifted,
    list_rank,
    only_chat,
)
from ..journal import BadRecord, listed
from ..options import Options
from ..records import Fields, Json
from ..vocabulary.names import find_column, has_named, named, plain_word, rank
from ..vocabulary.values import flattened

ORIGINAL = re.compile(r"(?i)orig|raw|verbatim")


def find_list(record: Fields, options: Options) -> str | None:
    """The key or the dotted path of the record's messages, or None if the record is itself one message."""
    text_key = options.text_column
    if options.list_column and (given := _named_key(record, options.list_column)):
        return given
    if text_key and (given := _named_key(record, text_key)):
        return given if given != "content" and _own_list({"messages": lifted(record, given)[given]}) else None
    if (key := _own_list(record, text_key)) or is_message(record):
        return key
    found = [(".".join(path), value) for path, value in inner_lists(record, ())]
    found = [(path, value) for path, value in found if _has_key(value, text_key) or _is_exchanged(path, value)]
    return (
        min(found, key=lambda each: (list_rank(each[0]) > 2, each[0].count("."), -len(each[1])))[0] if found else None
    )


def _named_key(record: Fields, wanted: str) -> str | None:
    return find_column(wanted, list(lifted(record, wanted)))


def _has_key(items: Json, key: str | None) -> bool:
    rows = (flattened(item) for item in items[:50] if isinstance(item, dict)) if key and isinstance(items, list) else ()
    return any(key in row for row in rows)


def _own_list(record: Fields, text_key: str | None = None) -> str | None:
    if isinstance(record.get("turns"), list):
        return "turns"
    lists = [key for key, value in record.items() if isinstance(value, list | dict) or is_list_in_cell(value)]
    if not lists:
        return None
    for key in lists if text_key else ():
        if _has_key(record[key], text_key):
            return key
    has_speaker = has_named(record.keys() - lists, "speaker", "role")
    has_text = any(
        isinstance(record[key], str) and rank("conversation", key) is None
        for key in named("text", record.keys() - lists)
    )
    if has_speaker and (has_text or "content" in record or "text" in lists or ("parts" in lists)):
        return None
    if is_pair(record) and not any(list_rank(key) == 0 for key in lists):
        return next((key for key in lists if key in HISTORIES and _holds_messages(record[key], True)), None)
    ranked = sorted((place, key) for key in lists if (place := list_rank(key)) < (2 if has_text else 3))
    by_name = [key for place, key in ranked if _holds_messages(record[key], by_name=place < 2)]
    if by_name:
        return next((key for key in by_name if record[key]), by_name[0])
    if has_text or ("type" in record and not any("." in key for key in lists)):
        return None
    by_content = [key for key in lists if _holds_messages(record[key], by_name=False)]
    # A speaker's words in pieces are no conversation.
    by_content = [key for key in by_content if not has_speaker or any(map(_names_speaker, record[key][:20]))]
    if set(CHOSEN_KEYS) & set(by_content) and any(list_rank(path[-1]) == 0 for path, _ in inner_lists(record, ())):
        return None  # these only answer the list that lies deeper
    if len(by_content) > 1:
        return _original(record, by_content)
    return by_content[0] if by_content else None


def _is_exchanged(key: str, items: list[Json]) -> bool:
    if list_rank(key) == 0 and any(map(is_exchange, items[:1])):
        return True
    return (list_rank(key) == 0 or any(map(_names_speaker, items[:50]))) and _holds_messages(items, by_name=False)


def holds_named_list(record: Fields) -> bool:
    """Whether this is surely a conversation."""
    try:
        column = None if is_message(record) else find_list(record, Options())
    except BadRecord:
        return False
    return column is not None and list_rank(column) <= 2


def _holds_messages(value: Json, by_name: bool) -> bool:
    if isinstance(value, str):
        return by_name
    if isinstance(value, dict):
        is_keyed_by_id = bool(value) and all(map(_names_speaker, value.values()))
        # `{"messages": [{...}]}` is no column of texts: its list lies one level down.
        texts = [value[name] for name in named("text", value)] if is_columnar(value) else []
        return by_name and (is_keyed_by_id or any(not any(map(_names_speaker, each[:1])) for each in texts))
    if by_name:
        return all(isinstance(item, dict | str) or is_exchange(item) for item in only_chat(value)[:1])
    return any(is_message(item) or is_role_and_words(item) for item in only_chat(value)[:20])


def _names_speaker(value: object) -> bool:
    return isinstance(value, dict) and has_named(flattened(value), "speaker", "role", "person", "answer")


def _original(record: Fields, keys: list[str]) -> str:
    """Of two copies of a chat, the one that was not lower-cased, split into tokens or masked."""
    said = {key: [_words_of(item) for item in record[key]] for key in keys}
    first, *others = ([plain_word(text) for text in texts] for texts in said.values())
    are_copies = all(len(each) == len(first) and sum(map(eq, each, first)) * 2 >= len(first) for each in others)
    called = [key for key in keys if ORIGINAL.search(key)]
    capitals = {key: sum(map(str.isupper, re.sub(r"[\[<]\w+[]>]", "", "".join(said[key])))) for key in keys}
    if len(called) == 1 and all(len(each) == len(first) for each in others):
        return called[0]
    # Two answers to one question also begin alike, but no message of theirs differs in its form alone.
    if are_copies and any(
        len(set(texts)) > len(set(map(plain_word, texts))) for texts in zip(*said.values(), strict=True)
    ):
        return max(keys, key=capitals.__getitem__)
    raise BadRecord(f"it has several lists of messages: {listed(keys)}. Name one with `list_column=`")


def _words_of(item: Json) -> str:
    if isinstance(item, dict):
        return str(next((item[name] for name in named("text", item)), ""))
    return str(item[-1] if isinstance(item, list) and item else item)
