"""What of a conversation may be shown: `redact`, `drop_column` and `no_text`."""

import re

from ...data.journal import listed
from ...data.schema.names import plain_word
from ...models.errors import InputError
from ...utils.notices import announce
from ..chats import Chat, ChatTurn
from ..settings import Settings
from .redaction import FullNames, Redactor, full_names, redacted_file_name

# A column holds free text if its name says so, or if any value is more than a short name.
FREE_TEXT = re.compile(
    "subject|title|comment|note|descr|summary|feedback|body|message$|text|content|html|preview|snippet|query|question"
    "|answer|reply$|response$|transcript|verbatim"
)
MOST_WORDS, MOST_CHARACTERS = 3, 40


class Privacy:
    """`learn` from every chat and `settle`, then ask how each is `shown`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._names: FullNames = set()
        self._holds_text: dict[str, bool] = {}
        self._dropped: set[str] = set()

    def learn(self, chat: Chat) -> None:
        if self._settings.redact:
            self._names |= full_names(chat)
        if self._settings.drop_column or self._settings.no_text:
            for columns in (chat["columns"], *(turn["columns"] for turn in chat["turns"])):
                for name, value in columns.items():
                    if value is not None and not self._holds_text.get(name):
                        self._holds_text[name] = _is_free_text(name, value)

    def settle(self) -> None:
        for wanted in self._settings.drop_column:
            found = {name for name in self._holds_text if _is_named(name, wanted)}
            # A misspelt name would send on the very column that was to be kept back.
            if not found:
                raise InputError(
                    f"`drop_column=` names {wanted!r}, but the columns that are copied are "
                    f"{listed(self._holds_text) or 'none'}. For messages and speakers, use `no_text=True`."
                )
            self._dropped |= found
        if self._settings.no_text and (free := [name for name, holds in self._holds_text.items() if holds]):
            announce(f"Left out as free text: the columns {listed(free)}.")
            self._dropped.update(free)

    def shown(self, chat: Chat) -> Chat:
        # Made first, since a dropped column may be the one that names the customer.
        redactor = Redactor(chat, self._names) if self._settings.redact else None
        if self._dropped or self._settings.no_text:
            chat = {**chat, "columns": self._kept(chat["columns"]), "turns": list(map(self._turn, chat["turns"]))}
        if self._settings.no_text and len(chat["id"].split()) > MOST_WORDS:  # a subject line that serves as the id
            chat = {**chat, "id": f"#{chat['number'] + 1}"}
        return redactor.chat(chat) if redactor else chat

    def shown_title(self, file_name: str) -> str:
        return redacted_file_name(file_name, self._names) if self._settings.redact else file_name

    def _turn(self, turn: ChatTurn) -> ChatTurn:
        return {**turn, "columns": self._kept(turn["columns"]), "text": "" if self._settings.no_text else turn["text"]}

    def _kept(self, columns: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in columns.items() if name not in self._dropped}


def _is_named(column: str, wanted: str) -> bool:
    """In any case and spacing. `customer` also names `customer.email`, a field of a nested record."""
    return column == wanted or plain_word(wanted) in {plain_word(column), plain_word(column.split(".")[0])} - {""}


def _is_free_text(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return isinstance(value, dict | list)
    words = re.findall(r"[^\W\d_]+", value[: MOST_CHARACTERS + 1])
    # Chinese and Japanese have no spaces to count words by.
    is_long = len(value) > MOST_CHARACTERS or len(words) > MOST_WORDS or re.search("[\u3040-\u9fff]{7}", value)
    return bool(words and (is_long or FREE_TEXT.search(plain_word(name))))
