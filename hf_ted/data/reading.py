"""The one entry to reading: any file, folder, table or dataset in, native conversations out."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, Literal, overload

from ..models.conversation import Conversation
from ..utils.notices import announce
from .assemble.spool import SeenIds
from .doubts import CONVERSATIONS_JUDGED, Doubts
from .files import InventedId
from .journal import Journal
from .origins import name_of_source, read_source
from .plan import Plan
from .plan_file import options_with_plan
from .sides.settle import name_customers


@overload
def read_conversations(source: Any, *, stream: Literal[False] = False, **options: Any) -> list[Conversation]: ...
@overload
def read_conversations(source: Any, *, stream: Literal[True], **options: Any) -> Iterator[Conversation]: ...
def read_conversations(
    source: Any, *, stream: bool = False, **options: Any
) -> list[Conversation] | Iterator[Conversation]:
    """The conversations of an export or a corpus, in the native form.

    >>> read_conversations([{"chat_id": 42, "speaker": "customer", "text": "Hi"}])
    [{'id': '42', 'turns': [{'speaker': 'customer', 'text': 'Hi', 'meta': {'row': 1}}], 'customer': ['customer']}]

    `source` is a file, a folder, an archive, "-" for standard input, a list of records, a pandas `DataFrame`, a
    `Dataset`, a `DatasetDict` or the id of a dataset on the Hub. With `stream`, the result is an iterator that holds
    one conversation at a time.

    A notice on standard error says what was guessed, and what is in doubt. `plan` is a file that
    `hf-ted convert --preview` printed. The other options are that command's flags, such as `text_column`,
    `rating_columns` and `customer`, and each overrides one guess. Broken input raises a `ValueError` that names the
    place and the cause, unless `skip_bad` is set.
    """
    conversations = Reading(source, options).announced()
    return conversations if stream else list(conversations)


class Reading:
    """One pass over a source, and what there is to say about it."""

    def __init__(self, source: Any, options: dict[str, Any], is_preview: bool = False) -> None:
        self.source = source
        self.options = options_with_plan(options)
        self.journal = Journal(name_of_source(source), self.options.skip_bad, is_preview, is_heard=True)
        self.count = self.turns = 0
        self.signs = Doubts()
        # Of the latest conversation.
        self.plan: Plan | None = None
        self.is_inferred = False

    def conversations(self) -> Generator[Conversation, None, None]:
        options, journal = self.options, self.journal
        read = ((each, journal.plan) for each in read_source(self.source, options, journal))
        with closing(SeenIds()) as seen:
            for conversation, is_inferred, plan in name_customers(read, options, journal):
                self.is_inferred, self.plan = is_inferred, plan
                self.count += 1
                self.turns += len(conversation["turns"])
                _settle_id(conversation, self.count, seen, journal)
                if self.count <= CONVERSATIONS_JUDGED:
                    self.signs.see(conversation)
                yield conversation
        if not self.count:
            for check in journal.checks():
                announce(f"Check: {check}")
            reasons = f"; {journal.reasons()}" if journal.skipped else ""
            raise journal.error(f"there are no messages in it{reasons}. Check that the export is complete")

    def doubts(self) -> list[str]:
        """Nothing is guessed about a corpus or the native form."""
        journal = self.journal
        if not journal.choices or "native form" in journal.choices:
            return [f"Check: {doubt}" for doubt in journal.checks()]
        doubts = [*journal.checks(), *self.signs.found(self.turns, self.options, journal)]
        if self.options.vendor and not (journal.plan and journal.plan.vendor):
            doubts.insert(0, f"The vendor {self.options.vendor!r} does not fit, and was not used. Check `vendor=`.")
        return [f"Check: {doubt}" for doubt in doubts]

    def announced(self) -> Iterator[Conversation]:
        yield from self.conversations()
        # A corpus involves no choice, and reports on itself.
        if self.journal.choices:
            announce("\n".join([self.journal.summary(self.count, self.turns), *self.doubts()]))


def _settle_id(conversation: Conversation, position: int, seen: SeenIds, journal: Journal) -> None:
    """The source's own id is never changed, since results join back on it."""
    name = conversation["id"]
    if name and not isinstance(name, InventedId):
        if not seen.add(name):
            journal.remarks["conversations kept apart from an earlier one of the same id"] += 1
        return
    name = str(name or position)
    while not seen.add(name):
        name += "+"
    conversation["id"] = name
