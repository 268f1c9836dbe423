"""Taking the messages out of a record that is a whole conversation."""

import json
import re
from collections.abc import Iterator
from itertools import count

from .. import limits
from ..formats.speaker_lines import is_role
from ..journal import BadRecord
from ..records import Fields, Json
from ..vocabulary.names import CALL, ID, PARENT, has_named, named, rank
from ..vocabulary.values import flattened, is_parts
from .calls import HISTORIES, chat_messages, exchanges, history_of

LIST_IN_CELL = re.compile(r"""\s*\[\s*(\{\s*["']\w+["']\s*:|\[\s*("|null))""")
PYTHON_TOKEN = re.compile(r"""(['"])((?:(?!\1)[^\\]|\\.?)*+)(?:\1|\Z)|True|False|None""", re.S)
# A logged request keeps the model's answer apart from the messages that it answers.
ANSWER_KEYS = ("output", "outputs", "completion", "choices", "response", "response_body", "answer")
# A record of a preference has the better answer there, alone or after the messages again.
CHOSEN_KEYS = ("chosen", "preferred_output")
DEEPEST_LIST = 3


def lifted(record: Fields, wanted: str) -> Fields:
    """The record with a list that lies deeper, such as `thread.events`, moved up under that name."""
    for path, value in () if wanted in record and not replies_key(record[wanted]) else inner_lists(record, ()):
        if ".".join(path) == wanted:
            return _without(record, path) | {wanted: value}
    return record


def at_path(value: Json, path: str) -> Json:
    if not path or not isinstance(value, dict):
        return None if path else value
    inner = (at_path(value[key], path[len(key) + 1 :]) for key in value if f"{path}.".startswith(f"{key}."))
    return next((each for each in inner if each is not None), None)


def only_chat(value: list[Json]) -> list[Json]:
    """The messages, which may stand in one more list."""
    is_wrapped = len(value) == 1 and isinstance(value[0], list) and all(isinstance(each, dict) for each in value[0])
    return value[0] if is_wrapped else value


def is_message(value: object) -> bool:
    """Whether this has words of its own: a text, or a question and its answer."""
    if not isinstance(value, dict):
        return False
    flat = flattened(value)
    texts = [name for name in named("text", flat) if list_rank(name) > 2 or not isinstance(flat[name], list)]
    return bool(texts) or isinstance(flat.get("text"), list) or is_pair(flat)


def take_messages(record: Fields, column: str) -> list[Json]:
    """Remove a record's messages from it, and return them as a list. `CALL` is set if an answer was among them."""
    value = record.pop(column)
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(value, dict) and is_columnar(value):
        value = rows_of(value)
    elif isinstance(value, dict) and all(map(is_message, value.values())):
        value = list(value.values())
    if not isinstance(value, list):
        raise BadRecord(f"its {column!r} is not a list of messages. Make it one")
    value = only_chat(value)
    if column != "turns":
        value = list(with_replies(value)) if any(map(replies_key, value)) else exchanges(value)
    if column in HISTORIES and is_pair(record):
        said = [
            max(named(side, _worded(record)), key=lambda name: bool(record[name])) for side in ("question", "answer")
        ]
        value, record[CALL] = [*history_of(value), *exchanges([list(map(record.pop, said))])], True
    if column in ("comments", "replies"):
        value = [*_opening(record, value), *value]
    if column == "output" and isinstance(record.get("input"), str):
        value = [{"role": "user", "content": record.pop("input")}, *value]
        record[CALL] = True
    for key in () if column == "turns" else filter(record.get, ANSWER_KEYS):
        answers, last = record[key], value[-1] if value else None
        if key != "choices" and isinstance(answers, list) and all(isinstance(each, dict) for each in answers):
            answers = answers if any(map(is_message, answers)) else []
            answers = chat_messages(answers[0], "assistant") if answers and "finish_reason" in answers[0] else answers
        elif isinstance(last, str) and isinstance(answers, str):
            answers = [answers]
        else:
            is_open = isinstance(last, dict) and last.get("role") not in (None, "assistant", "model")
            answers = chat_messages(answers, "assistant") if is_open or key == "choices" else []
            # The answer's words go where the other messages have theirs.
            if is_open and isinstance(last, dict) and "content" not in last:
                words = next(iter(named("text", last)), "content")
                answers = [{"role": each.get("role"), words: each.get("content")} for each in answers]
        if answers:
            value, record[CALL] = [*value, *answers], True
            del record[key]
    for key in () if column == "turns" else filter(record.get, CHOSEN_KEYS):
        if answers := _chosen_answers(record[key], value):
            value = [*value, *answers]
            del record[key]
    if len(value) > limits.CONVERSATION_TURNS:
        raise BadRecord(limits.TOO_MANY_TURNS)
    return value


def _chosen_answers(chosen: Json, messages: list[Json]) -> list[Json]:
    last = messages[-1] if messages else None
    if isinstance(chosen, str) and isinstance(last, dict) and last.get("role") == "user":
        return [{"role": "assistant", next(iter(named("text", last)), "content"): chosen}]
    answers = chosen if isinstance(chosen, list) else [chosen]
    if not all(map(is_message, answers)):
        return []
    return answers[len(messages) :] if answers[:1] == messages[:1] else answers if last not in answers else []


def own_words(ticket: Fields) -> tuple[Json, str] | None:
    """Who opened a ticket and with which words, if it says both."""
    own = flattened(ticket)
    said = next((own[key].strip() for key in ("body", "description") if isinstance(own.get(key), str)), "")
    openers = named("author", own) + named("customer", own)
    return (own[openers[0]], said) if said and openers else None


def _opening(ticket: Fields, replies: list[Json]) -> list[Fields]:
    """A ticket's own words, as a message like its replies, unless one of them repeats them."""
    first = flattened(replies[0]) if replies and isinstance(replies[0], dict) else {}
    own = flattened(ticket)
    texts, authors = named("text", first), named("author", first)
    if not (texts and authors and (opening := own_words(own))):
        return []
    opener, said = opening
    if any(isinstance(each, dict) and said[:200] in str(flattened(each).get(texts[0])) for each in replies[:3]):
        return []
    shared = {key: own[key] for key in authors + named("time", first) if key in own}
    return [{authors[0]: opener, **shared, texts[0]: said}]


def is_pair(fields: Fields) -> bool:
    words = _worded(fields)
    return all(any(rank(purpose, name) == 0 for name in words) for purpose in ("question", "answer"))


def _worded(fields: Fields) -> list[str]:
    said = [name for name, item in fields.items() if isinstance(item, str) and not is_list_in_cell(item)]
    return said + [name for name in named("answer", fields) if is_parts(fields[name])]


def with_replies(messages: list[Json], prefix: str = "") -> Iterator[Json]:
    """Each message, and then the replies that are nested in it, linked to it and in its conversation."""
    waiting = [(message, "") for message in reversed(messages)]
    for number in count(1):
        if not waiting:
            return
        message, parent = waiting.pop()
        if isinstance(message, dict):
            # The first message names its thread. Those below it may be numbered afresh in each.
            links = [message[key] for key in named("parent", message)]
            own = [message[key] for key in named("id", message) if isinstance(message[key], str | int)]
            own = own if links or not parent else []
            name = str(own[0]) if own else f"{prefix}{number}"
            if key := replies_key(message):
                shared = {each: message[each] for each in named("conversation", message)}
                waiting += [(shared | each if isinstance(each, dict) else each, name) for each in message[key][::-1]]
                message = _without(message, (key,))
            message = message | {ID: name, PARENT: parent or next(iter(links), "")}
        yield message


def replies_key(message: Json) -> str | None:
    for key in ("replies", "children") if type(message) is dict else ():
        if isinstance(message.get(key), list) and any(map(is_message, message[key][:1])):
            return key
    return None


def list_rank(key: str) -> int:
    place = rank("list", key.rpartition(".")[2])
    return 3 if place is None else place


def inner_lists(record: Fields, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Json]]]:
    for key, value in record.items():
        if isinstance(value, list) and above:
            yield (*above, key), value
        elif above and list_rank(key) == 0 and isinstance(value, dict) and all(map(is_message, value.values())):
            yield (*above, key), list(value.values())
        elif replies_key(value) and is_message(value):
            yield (*above, key), [value]
        elif isinstance(value, dict) and len(above) < DEEPEST_LIST:
            yield from inner_lists(value, (*above, key))


def _without(record: Fields, path: tuple[str, ...]) -> Fields:
    rest = {key: value for key, value in record.items() if key != path[0]}
    return rest | {path[0]: inner} if path[1:] and (inner := _without(record[path[0]], path[1:])) else rest


def is_columnar(value: Fields) -> bool:
    """Older `datasets` keep a list of objects as an object of lists."""
    return all(isinstance(item, list) for item in value.values()) and len({len(item) for item in value.values()}) == 1


def rows_of(columns: Fields) -> list[Fields]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def is_list_in_cell(value: object) -> bool:
    return isinstance(value, str) and LIST_IN_CELL.match(value) is not None


def _as_json(token: re.Match[str]) -> str:
    if token[2] is None:
        return "null" if token[0] == "None" else token[0].lower()
    return json.dumps(token[2].encode("latin-1", "backslashreplace").decode("unicode_escape"))


def _parsed(cell: str) -> Json:
    """pandas writes a list as Python prints it. That is spelt again as JSON, and never evaluated."""
    try:
        cell = PYTHON_TOKEN.sub(_as_json, cell) if re.match(r"\s*\[\s*\{\s*'", cell) else cell
        return json.loads(cell) if cell.strip() else []
    except RecursionError:
        raise BadRecord(limits.TOO_DEEP) from None
    except ValueError as error:
        raise BadRecord(f"its list of messages is not JSON ({error}). Write the cell with `json.dumps`") from None


def from_strings(messages: list[Json], fields: Fields) -> list[Json]:
    """Plain strings as messages. Lists beside them give their speakers and labels; else two speakers alternate."""
    beside = [
        key
        for purpose in ("speaker", "role", "label")
        for key in named(purpose, fields)
        if isinstance(fields[key], list)
    ]
    for key in beside:
        if len(fields[key]) != len(messages):
            raise BadRecord(f"it has {len(messages)} messages but {len(fields[key])} values in {key!r}. Give one each")
    signals = fields.get("signals")
    if isinstance(signals, list) and len(signals) == len(messages) and list in map(type, signals):
        beside.append("signals")
    has_speakers = has_named(beside, "speaker", "role")
    lists = {key: fields.pop(key) for key in beside}
    parts = [re.split(r":\s|：", each, maxsplit=1) if isinstance(each, str) else [] for each in messages]
    if not has_speakers and all(len(part) == 2 and is_role(part[0][:40]) for part in parts):
        lists["speaker"], messages = map(list, zip(*parts, strict=True))
        has_speakers = True
    return [
        {
            **({} if has_speakers else {"speaker": "AB"[position % 2]}),
            "text": message,
            **{key: values[position] for key, values in lists.items()},
        }
        if isinstance(message, str | None)
        else message
        for position, message in enumerate(messages)
    ]
