"""A vendor's records in a shape that the general rules read: the fields that its row names become computed columns."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..formats.markup import decoded
from ..journal import BadRecord, Journal
from ..options import Options
from ..records import Fields, Json, Record
from ..vendors import Scope, Vendor, composed, is_true, keys_in, value_of
from ..vocabulary.names import AGENTS, CALL, CONVERSATION, ROLE, SKIP, SPEAKER, TEXT, TIME, TOOLS, named, plain_word
from ..vocabulary.not_turns import EVENT, NOTE
from ..vocabulary.times import written_order
from ..vocabulary.values import as_text, text_of
from .calls import logged_call
from .message_lists import replies_key, with_replies
from .tool_calls import calls_in_parts


class Reshaper:
    def __init__(self, vendor: Vendor, options: Options, journal: Journal) -> None:
        self.vendor = vendor
        self.options = options
        self.journal = journal
        self.markup = vendor.markup if options.markup is None else "none"
        self.names: dict[str, str] = {}
        self.kept = r"\g<keep>" if "keep" in re.compile(vendor.remove).groupindex else ""
        self.dropped = keys_in(vendor.text) | set(map(plain_word, vendor.drop))

    def _learn_names(self, record: Json) -> None:
        pairs = value_of(self.vendor.names, Scope(record, record)) if isinstance(record, dict) else None
        for pair in pairs if isinstance(pairs, list) else ():
            if isinstance(pair, list) and len(pair) == 2 and None not in pair:
                self.names.setdefault(as_text(pair[0]), as_text(pair[1]))

    def records(self, records: Iterable[Record], names: Iterable[Json]) -> Iterator[Record]:
        for named_record in names:
            self._learn_names(named_record)
        for record in records:
            if record.group is not None:
                yield record._replace(value=self._said(record.value))
                continue
            try:
                if not isinstance(record.value, dict):
                    raise BadRecord(f"it is not an object, as the other records of {self.vendor.name} are. Remove it")
                values = self._reshaped(_unescaped(record.value) if self.vendor.escaped_bytes else record.value)
            except BadRecord as error:
                self.journal.bad(error, record.place)
                continue
            for value in values:
                yield Record(record.place, record.row, value)

    def _said(self, message: Fields) -> Fields:
        """A message that was found in lines of text."""
        text, is_event = self._words(message["text"], "none")
        return message | {"text": text, SKIP: EVENT if is_event or not message["speaker"] else ""}

    def _reshaped(self, record: Fields) -> list[Fields]:
        """One conversation, or a row for each message."""
        vendor, scope = self.vendor, Scope(record, record)
        if vendor.names:
            self.names = self.names if vendor.conversation else {}
            self._learn_names(record)
        found: Fields = {CONVERSATION: value_of(vendor.id, scope)} if vendor.id else {}
        if vendor.request:
            if is_true(vendor.event, scope):
                self.journal.skipped[EVENT] += 1
                return []
            answer = value_of(vendor.answer, scope) if vendor.answer else None
            messages, found[CALL] = logged_call(value_of(vendor.request, scope), answer), True
            if vendor.remove:
                messages = [
                    each | {"content": self._words(text_of(each.get("content")), "none")[0]} for each in messages
                ]
        elif vendor.transcript:
            cell = as_text(value_of(vendor.transcript, scope))
            lines = self._words(cell.replace("\r\n", "\n"), vendor.markup)[0].split("\n")
            said = [self._said(each) | {TIME: None} for _, each in vendor.messages_in(enumerate(lines))]
            messages = [said[index] for index in written_order([each["time"] for each in said])]
            found[AGENTS] = [decoded(name, "entities") for name in re.findall(vendor.agents or "(?!)", cell)]
        elif (listed := vendor.messages_of(record)) is None:
            return [self._message(record, record)]
        else:
            listed = list(with_replies(listed)) if any(map(replies_key, listed)) else listed
            messages = [self._message(message, record) for message in listed]
            messages = self._joined(messages) if vendor.words else messages
        if vendor.conversation and not vendor.request:
            shared = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
            return [shared | message for message in messages]
        read = keys_in(f"{vendor.request} {vendor.answer} {vendor.transcript}")
        rest = {
            key: value
            for key, value in record.items()
            if plain_word(key) not in (read | keys_in(vendor.messages) if isinstance(value, list | dict) else read)
        }
        return [rest | found | {"messages": messages}]

    def _message(self, message: Json, record: Fields) -> Fields:
        if not isinstance(message, dict):
            raise BadRecord("one of its messages is not an object. Remove it")
        vendor, scope = self.vendor, Scope(message, record)
        row = {key: value for key, value in message.items() if plain_word(key) not in self.dropped}
        is_event = False
        if vendor.text:
            row[TEXT], is_event = self._words(text_of(value_of(vendor.text, scope)), self.markup)
            if calls := calls_in_parts(message.get("content") or message.get("parts")):
                row[TOOLS] = calls
        if vendor.speaker:
            speaker = as_text(value_of(vendor.speaker, scope))
            row[SPEAKER] = self.names.get(speaker, speaker)
            if vendor.speaker in row and not self.options.speaker_column and not self.names:
                del row[vendor.speaker]
        if vendor.time:
            row[TIME] = value_of(vendor.time, scope)
            if len(named("time", row)) == 1:
                row["time"] = row[TIME]
        if vendor.customer:
            row[ROLE] = "customer" if is_true(vendor.customer, scope) else "agent"
        if vendor.conversation:
            parts = (as_text(value_of(part, scope)) for part in vendor.conversation)
            row[CONVERSATION] = "/".join(filter(None, parts)) or vendor.name
        if vendor.note or vendor.event or vendor.event_text:
            row[SKIP] = (
                NOTE if is_true(vendor.note, scope) else EVENT if is_event or is_true(vendor.event, scope) else ""
            )
        return row

    def _words(self, text: str, markup: str) -> tuple[str, bool]:
        """The text without the program's own marks, and whether the program wrote all of it."""
        vendor = self.vendor
        # The patterns spell each accent and syllable as one character, which a file may not.
        if vendor.remove and (cut := re.subn(vendor.remove, self.kept, composed(text).rstrip()))[1]:
            text = cut[0]
        if vendor.mention:
            text = re.sub(vendor.mention, lambda found: f"@{self.names.get(found[1], found[1])}", text)
        text = text.strip() if markup == "none" else decoded(text, markup, self.names)
        return text, bool(vendor.event_text and re.fullmatch(vendor.event_text, composed(text)))

    def _joined(self, words: list[Fields]) -> list[Fields]:
        """A message for each run of one speaker's words. Punctuation joins the word before it."""
        runs: list[tuple[Fields, list[str]]] = []
        for word in words:
            if word.get(SKIP):
                self.journal.skipped[word[SKIP]] += 1
            elif text := word.get(TEXT):
                is_word = any(map(str.isalnum, text))
                if not runs or (is_word and word.get(SPEAKER) != runs[-1][0].get(SPEAKER)):
                    runs.append((word, []))
                runs[-1][1].append(" " * is_word + text)
        return [first | {TEXT: "".join(texts)} for first, texts in runs]


def _unescaped(value: object, depth: int = 0) -> Json:
    """Facebook writes each byte of UTF-8 as a character of its own."""
    if isinstance(value, str):
        with suppress(UnicodeError):
            return composed(value).encode("latin-1").decode()
    elif isinstance(value, list) and depth < 10:
        return [_unescaped(item, depth + 1) for item in value]
    elif isinstance(value, dict) and depth < 10:
        return {key: _unescaped(item, depth + 1) for key, item in value.items()}
    return value
