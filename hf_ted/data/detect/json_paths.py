"""Where the records lie in a JSON document that is one object."""

import re
from collections.abc import Iterator, Sequence

from ..assemble.message_lists import DEEPEST_LIST, at_path, is_message, only_chat, own_words
from ..formats.json_document import outline
from ..formats.source import Source
from ..journal import BadRecord, listed
from ..options import Options
from ..records import Fields, Json
from ..vocabulary.names import SPLITS, has_named, named, plain_word
from ..vocabulary.values import flattened
from .lists import find_list, holds_named_list
from .vendor import find_vendor

COLLECTION = re.compile(r"(?i)(chats|conversations|tickets|sessions|rooms|calls|dialog(ue)?s|transcripts)$")
WRAPPER = re.compile(rf"{COLLECTION.pattern}|(data|results?|response|payload|export|embedded|hits|store)$")


def record_paths(source: Source) -> Sequence[str]:
    """None are needed where the document is a list, or is itself one record."""
    fields = outline(source)
    if source.options.records is not None:
        for path in source.options.records:
            if not isinstance(at_path(fields, path.removesuffix("*").rstrip(".")), dict if "*" in path else list):
                raise source.journal.error(f"it has no records at {path!r}. Its keys are {listed(fields)}")
        return source.options.records
    lists = dict(_lists_of_records(fields, "", source.options))
    # A list of messages beside a ticket's own words is its replies.
    if lists and not (all(map(is_message, lists.values())) and own_words(fields)):
        vendor = find_vendor([fields], source.options)
        is_whole = vendor and vendor.id and vendor.messages_of(fields)
        return [] if is_whole else list(lists)
    return [keyed] if (keyed := _keyed_by_id(fields)) else []


def _lists_of_records(
    fields: Fields, above: str, options: Options, is_wrapper: bool = True
) -> Iterator[tuple[str, Json]]:
    """Each list's path with its first record. Inside an object of no known name, the list's own name must tell."""
    for key, value in fields.items():
        if isinstance(value, dict) and above.count(".") < DEEPEST_LIST - 1:
            yield from _lists_of_records(value, f"{above}{key}.", options, is_wrapper and bool(WRAPPER.search(key)))
        elif isinstance(value, list) and value and (only_chat(value) is value or key in SPLITS):
            first = value[0]
            is_likely = above and (COLLECTION.search(key) or options.text_column or options.list_column)
            is_named = is_likely and not is_message(first) and _is_conversation(first, options)
            if is_named or (is_wrapper and (_is_record(first, options, bool(above)) or _is_vendors(first, options))):
                yield above + key, first


def _is_record(value: Json, options: Options, is_deep: bool) -> bool:
    """Whether this is a conversation, or a message that says which conversation it belongs to."""
    if is_message(value) and (
        named("conversation", flattened(value)) or named("recipient", value) and "direction" in value
    ):
        return True
    return isinstance(value, dict) and holds_named_list(value) if is_deep else _is_conversation(value, options)


def _is_vendors(value: Json, options: Options) -> bool:
    """The messages of one conversation stay with what lies beside them, such as the list of its people."""
    vendor = find_vendor([value], options)
    return bool(vendor and (vendor.conversation or not vendor.messages or vendor.messages_of(value) is not None))


def _is_conversation(value: object, options: Options) -> bool:
    if isinstance(value, list):
        return any(map(is_message, only_chat(value)[:20]))
    try:
        key = find_list(value, options) if isinstance(value, dict) else None
        return key is not None and plain_word(options.list_column or key) == plain_word(key)
    except BadRecord:
        return True


def _keyed_by_id(fields: Fields, above: str = "") -> str | None:
    """The path of the object, or of one inside it, if each value is a conversation and each key an id or a person."""
    # Two lists may be two versions of one chat, but hardly three.
    is_collection = (len(fields) > 1 and WRAPPER.search(above[:-1])) or len(fields) > 2
    are_ids = not has_named(fields, "list", "question", "answer") and all(
        re.search(r"\d", key) or is_collection or _is_with(key, item) for key, item in fields.items()
    )
    if are_ids and len(fields) > bool(above) and all(_is_conversation(each, Options()) for each in fields.values()):
        return f"{above}*"
    inner = (_keyed_by_id(item, f"{above}{key}.") for key, item in fields.items() if isinstance(item, dict))
    is_open = above.count(".") < DEEPEST_LIST and not any(
        isinstance(fields[key], list) for key in named("list", fields)
    )
    return next(filter(None, inner), None) if is_open else None


def _is_with(key: str, messages: Json) -> bool:
    """Whether the key names one of the speakers."""
    rows = [row for row in messages[:50] if isinstance(row, dict)] if isinstance(messages, list) else []
    return any(row[name] and str(row[name]) in key for row in rows for name in named("speaker", row))
