"""The names that exports give their columns, and the words that they put in them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain

from ..journal import NoSuchColumn, listed

_ID = "(s?id|uuid|key|no|nr|num|number|ref|reference)"
_INDEX = "(id|no|nr|num|number|index|idx|order|position|seq|sequence)"
_MESSAGE = "(message|msg|utterance|comment|chat|tweet|turn|post)"
_PERSON = "(speaker|sender|author|from|(segment)?participant|actor|sentby|createdby|poster)"
_INBOUND = "(is)?(inbound|incoming)|is(from|createdby)?(customer|user|client)|(from|(sent)?by)(customer|user|visitor)"
_OUTBOUND = "(is)?(outbound|outgoing)|is(from)?(agent|bot|staff)|(from|(sent)?by)agent"
_NAME = "(name|label|displayname|fullname|username|nickname|firstname|login)"
_KEY = f"({_NAME}|id|email)?"
_ASKER = "(user|customer|human|client|visitor|incoming|inbound)"
_ANSWERER = "(bot|chatbot|agent|assistant|ai|model|llm|system|(chat)?gpt|generated|outgoing|outbound)"

# For each purpose, patterns for the plain name of a column, the likeliest first.
PATTERNS: dict[str, tuple[str, ...]] = {
    "text": (
        "texts?",
        f"(plain|full|{_MESSAGE})(text|body|content)|(body|content)(text|plain)|textcontent",
        "messages?|msg|utterances?|utt",
        "contents?|body",
        "((chat|call|conversation|full)?(transcript|transcription))(text)?|htmlbody|bodyhtml",
        "comment|sentence|tweet|nachricht|mensaje|mensagem|messaggio|bericht|texte|texto|testo|tekst|inhalt",
        "conversations?|dialog(ue)?|chat|chatlog|conversationtext|turns|value|line",
        "(message|content)?(parts|blocks)|(message)?(data|kwargs|payload|parts)(text|content|message|body)"
        "|textbody|bodycontent|content(body|value)",
    ),
    # What a customer wrote, in a table of tickets that has no messages.
    "complaint": (
        "(ticket|issue|case|problem|complaint|request|incident|customer|consumer)?"
        "(description|details|narrative|complaint|complaintnarrative|inquiry|enquiry)|beschreibung|descripcion",
    ),
    "subject": ("(ticket|issue|case|email|short)?(subject|title|summary)",),
    "conversation": (
        f"(conversation|conv|convo|dialog|dialogue|dial){_ID}|conversationname"
        "|id(de|da|dela|della)?(conversation|conversacion|conversa|conversazione)",
        f"(ticket|chat|call|thread|case|interaction|complaint|incident|(message)?tree){_ID}",
        f"((chat)?session|transcript|meeting|room|scene){_ID}",
        "conversation|conv|convo|dialog(ue)?|ticket|chat|call|thread|case|(chat)?session|root|gesprach|conversacion",
    ),
    "speaker": (
        f"{_MESSAGE}?{_PERSON}s?|sprecher|absender|auteur|autor|remitente|expediteur",
        f"{_PERSON}(name|label|displayname)|who|character|interlocutor|talker",
        f"({_PERSON}|creator)(user|emailaddress)?{_NAME}",
    ),
    "role": (
        f"({_PERSON}|user|message)?roles?|rolle|rol",
        f"({_PERSON}|user)(account)?type|side|party",
        f"direction|{_INBOUND}|{_OUTBOUND}",
    ),
    "inbound": (_INBOUND,),
    "outbound": (_OUTBOUND,),
    # These name a speaker only if nothing better does: beside a role they are often the customer's on every row.
    "person": (
        "name|(user)?(username|displayname|nickname|login)|user|person",
        f"({_PERSON}|(end)?user|person)(id|email|handle)|(is)?fromme|mediachannel",
    ),
    "author": (f"({_PERSON}|user){_KEY}",),
    "recipient": (f"(to|recipient|receiver)(number|{_KEY})",),
    # Where nothing names the conversation, the messages to and from one of these make one.
    "counterpart": (f"(phone|mobile)(no|number)?|address|waid|(customer|contact|visitor){_KEY}|channel(id|name)",),
    # What a ticket says of its people.
    "customer": (f"(ticket)?(requester|(primary)?customer|contact|visitor|enduser|client|caller){_KEY}",),
    "agent": (f"(agent|assignee|operator){_KEY}",),
    "people": ("users|participants|members",),
    "turn": (
        f"turn{_INDEX}?|(message|msg|utterance)(pair)?(no|nr|num|number|index|idx|order|position|seq)|seq(uence)?{_INDEX}?",
    ),
    # These order the turns only if no time does: they may as well count the rows of a file sorted newest first.
    "counter": ("utteranceid|position|order|index|idx|line(no|number)",),
    "time": (
        f"{_MESSAGE}?(timestamp|datetime|sent(at|on|time|date)?)(utc|ms)?|ts|requesttime(stamp)?|absolutetime"
        "|originalarrivaltime|starttimeunixnano",
        f"{_MESSAGE}?(created?|posted|received|inserted)(at|on|time|date|datetime)?(utc)?|(client|server)timestamp",
        f"{_MESSAGE}?time(utc|created|sent)?|start(time|ms|seconds)?|when|zeit|uhrzeit|zeitstempel|heure|hora",
        f"{_MESSAGE}?date(utc|sent|created|received)?|datum|fecha",
    ),
    "date": (f"{_MESSAGE}?date|day|datum|fecha",),
    "label": ("(gold|turn|emotion)?labels?", "(gold)?emotions?", "sentiment(label)?"),
    "signals": ("(gold|turn)?signals",),
    "rating": (
        ".*(rating|csat|satisfaction)s?(score)?[0-9]*|(ratings?|csat).*",
        "nps(score)?|stars|(quality|qa|overall)score|quality|score",
    ),
    "thumbs": ("(user|customer|message|answer)?(feedback|thumbs?(up|updown)?|vote|liked|helpful)(score|value|type)?",),
    "ending": ("ending|(call|chat|ticket)?disposition(code)?",),
    "metadata": ("meta(data)?|extra|properties|custom(fields|attributes)",),
    "preference": ("rank",),
    "split": ("split|datasplit|partition|subset|set",),
    "id": (f"{_MESSAGE}id", "id|uuid"),
    "parent": (f"(in)?(reply|response)to{_MESSAGE}?(status)?(id)?|parent({_MESSAGE}|response)?(id|uuid)?|ancestors",),
    "leaf": ("(chat)?(history)?current(node|id|leaf(message)?(id|uuid))",),
    "kind": (f"({_MESSAGE}|part|event|item|entry)?(sub)?type|kind|event|visibility",),
    "content type": ("(body)?contenttype",),
    "public": ("(is|jsd)?public|ispublished",),
    "private": (f"(is)?(private|internal)(note|only|{_MESSAGE})?|isnote",),
    "chosen": ("(if|is|was)?chosen",),
    "withdrawn": ("(is)?unsent|(message|msg)?(is|soft)?deleted(at|on)?|isdraft",),
    "status": ("(message|msg)?(status|state)",),
    "automatic": ("is(system|event|thought)(message)?|system",),
    "question": (
        f"({_ASKER}|request)?(query|question|prompt|input)(text)?|{_ASKER}(message|msg|text|utterance|says|said)",
        f"{_ASKER}|request|instruction|q|frage|pregunta|pergunta",
    ),
    "answer": (
        f"({_ANSWERER}|response)?(response|answer|completion|output)(text)?"
        f"|{_ANSWERER}(reply|replies|responses|message|msg|text|utterances?|says|said)",
        f"{_ANSWERER}|reply(text|message)?|result|a|antwort|respuesta|resposta|reponse",
    ),
    "list": (
        "turns|messages|conversations?|dialog(ue)?|utterances|segments|(conversation|transcript)(items|segments)",
        "chat(bot)?|transcript|history|chathistory|thread|log|comments|posts|items|input|output|prompt|texts?",
        # These are a list of messages only if they hold some.
        "contents|chatmessages|events|activities|threads|replies|entries|exchanges|interactions|payload",
    ),
}
_COMPILED = {purpose: [re.compile(pattern) for pattern in patterns] for purpose, patterns in PATTERNS.items()}
# A database or an API wraps each record once more, and may wrap each value in the name of its type.
ENVELOPES = ("_source", "node", "fields", "attributes", "properties", "Item", "jsonPayload", "state")
_ENVELOPE = re.compile(rf"^({'|'.join(ENVELOPES)})\.")
_AROUND_NAME = re.compile(
    r"^meta(data)?\.|\.(\$\w+|S|N|BOOL|_?seconds|(string|integer|timestamp)Value)$|\(.{0,20}\)\s*$"
)

# Columns that are computed while reading. No file has names like these, and they never reach `meta`.
TEXT, SPEAKER, ROLE, TIME, CONVERSATION = "\0text", "\0speaker", "\0role", "\0time", "\0conversation"
SKIP, CALL, AGENTS, ID, PARENT, TOOLS = "\0skip", "\0is call", "\0agents", "\0id", "\0parent", "\0tools"
COMPUTED = frozenset({TEXT, SPEAKER, ROLE, TIME, CONVERSATION, SKIP, CALL, AGENTS, ID, PARENT, TOOLS})

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@lru_cache(maxsize=4096)
def plain_word(text: str) -> str:
    """A name or a keyword without case, accents, spaces and punctuation: "Chat ID" and "chat_id" are the same."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text[:200]).casefold()))


def numbered(column: str) -> tuple[str, int] | None:
    """The stem and the number of a column such as `turn1`, "Agent reply 2" or `turn_1_user`."""
    found = re.fullmatch(r"(\D{1,40}?)(\d{1,3})(\D{0,20})", plain_word(column))
    if found is None:
        return None
    return found[3] if found[1] == "turn" and found[3] else found[1] + found[3], int(found[2])


@lru_cache(maxsize=4096)
def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).rstrip(".")


@lru_cache(maxsize=4096)
def rank(purpose: str, column: str) -> int | None:
    """How likely the column is to serve the purpose, 0 being the likeliest, or None if its name is not one for it."""
    name = plain_word(_AROUND_NAME.sub("", _ENVELOPE.sub("", column)).replace("#", "no"))
    return next((place for place, pattern in enumerate(_COMPILED[purpose]) if pattern.fullmatch(name)), None)


def named(purpose: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names fit the purpose, the likeliest first, and in no way depending on their order."""
    ranked = [(place, column) for column in columns if (place := rank(purpose, column)) is not None]
    return [column for _, column in sorted(ranked, key=lambda entry: (bool(_ENVELOPE.match(entry[1])), entry))]


def has_named(columns: Collection[str], *purposes: str) -> bool:
    return any(rank(purpose, column) is not None for purpose in purposes for column in columns)


def column_names(rows: Iterable[Iterable[str]]) -> list[str]:
    """In order of first appearance."""
    return list(dict.fromkeys(chain.from_iterable(rows)))


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """The column that the user means, whatever the letter case and spacing."""
    if wanted in names:
        return wanted
    return next((name for name in names if plain_word(name) == plain_word(wanted) != ""), None)


def existing_column(wanted: str, names: Sequence[str]) -> str:
    names = [name for name in names if name not in COMPUTED]
    name = find_column(wanted, names)
    if name is None:
        raise NoSuchColumn(f"there is no column {wanted!r}. The columns are {listed(names)}")
    return name
