"""What of a conversation may be shown: `redact`, `drop_column` and `no_text`."""

from ...data.journal import listed
from ...data.vocabulary.names import plain_word
from ...models.errors import InputError
from ...utils.notices import announce
from ..chats import Chat
from ..settings import Settings
from .figures import MANY, Figures
from .names import FullNames, spellings
from .redaction import SPEAKERS, Redactor, given_names, redacted_file_name


class Privacy:
    """`learn` from every chat and `settle`, then ask how each is `shown`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._figures = Figures() if settings.no_text else None
        self._names: FullNames = set()
        self._name_columns: set[str] = set()
        self._columns: dict[str, None] = {}
        self._dropped: set[str] = set()

    def learn(self, chat: Chat) -> None:
        for column, name in given_names(chat) if self._settings.redact else ():
            if found := spellings(name):
                self._names |= found
                self._name_columns.add(column)
        if self._figures:
            self._figures.learn(chat)
        if self._settings.drop_column:
            for columns in (chat["columns"], *(turn["columns"] for turn in chat["turns"])):
                self._columns |= {name: None for name, value in columns.items() if value is not None}

    def settle(self) -> None:
        for wanted in self._settings.drop_column:
            found = {name for name in self._columns if _is_named(name, wanted)}
            # A misspelt name would send on the very column that was to be kept back.
            if not found:
                raise InputError(
                    f"`drop_column=` names {wanted!r}, but the columns that are copied are "
                    f"{listed(self._columns) or 'none'}. For messages and speakers, use `no_text=True`."
                )
            self._dropped |= found
        if self._figures:
            if thinned := self._figures.settle():
                announce(f"Left out: what is personal or in under {MANY} conversations, in {listed(thinned)}.")
        elif self._settings.redact:
            columns = sorted(self._name_columns - {SPEAKERS})
            sources = ["the speakers"] * (SPEAKERS in self._name_columns) + [listed(columns)] * bool(columns)
            found_none = "No speaker or column gives the customers' names, so names in the messages stay."
            announce(f"Customers' names are taken from {' and '.join(sources)}." if sources else found_none)

    def shown(self, chat: Chat) -> Chat:
        # Made first, since a dropped column may be the one that names the customer.
        redactor = Redactor(chat, self._names) if self._settings.redact else None
        if self._dropped:
            chat = {**chat, "columns": self._kept(chat["columns"])}
            chat["turns"] = [{**turn, "columns": self._kept(turn["columns"])} for turn in chat["turns"]]
        if self._figures:
            chat = self._figures.shown(chat)
        return redactor.chat(chat) if redactor else chat

    def shown_title(self, file_name: str) -> str:
        if self._settings.no_text:
            return ""
        return redacted_file_name(file_name, self._names) if self._settings.redact else file_name

    def _kept(self, columns: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in columns.items() if name not in self._dropped}


def _is_named(column: str, wanted: str) -> bool:
    """In any case and spacing. `customer` also names `customer.email`, a field of a nested record."""
    return column == wanted or plain_word(wanted) in {plain_word(column), plain_word(column.split(".")[0])} - {""}
