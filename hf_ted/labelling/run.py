"""A whole labelling, in the order in which its data flows: read, choose, redact, ask, add to the file."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from random import Random
from threading import Event
from typing import Any, NamedTuple

from ..analysis.chats import Chat, chat_of
from ..analysis.predicting import Model
from ..analysis.privacy.policy import Privacy
from ..analysis.settings import Settings
from ..analysis.store import Store
from ..data.settled import read_settled
from ..models.errors import InputError, require_number
from ..utils.locks import locked_file
from ..utils.notices import announce, counted
from ..utils.overwrite import check_apart
from ..utils.progress import with_progress
from .choice import by_usefulness, draw, lot_of
from .defaults import CONCURRENCY, JUDGE_CONTEXT, SAMPLE
from .endpoint import Endpoint
from .judge import Judge
from .labels_file import LabelsFile
from .question import SPARE_TOKENS, Answer, BadAnswer, Question, instructions, tokens_in
from .rubric import Rubric, read_rubric

GIVE_UP_AFTER = 10  # chats in a row without a usable answer
LEAST_ROOM = 500  # tokens for the chat itself


@dataclass
class Labelling:
    """What a run did. Printing it says so."""

    output: Path
    total: int = 0  # in the file, of which `test` many are the test split
    test: int = 0
    labelled: int = 0  # by this run, of which `shortened` many were too long for the judge
    shortened: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by the reason
    request: dict[str, Any] | None = None  # of a dry run, with the estimated `tokens` of all requests and all answers
    tokens: tuple[int, int] | None = None

    def __str__(self) -> str:
        if self.request and self.tokens:
            cost = "About {:,} tokens would be sent in all, and {:,} come back. Nothing was sent.".format(*self.tokens)
            return f"{json.dumps(self.request, ensure_ascii=False, indent=2)}\n{cost}"
        counts = counted(self.labelled, "conversation")
        counts += f", shortened {self.shortened:,}, skipped {self.skipped.total():,}"
        lines = [f"Labelled {counts}. {self.output} has {self.total:,}, model-labelled, with {self.test:,} to test on."]
        return "\n".join(lines + [f"Skipped {count:,}: {reason}" for reason, count in self.skipped.most_common(3)])


class Chosen(NamedTuple):
    chat: Chat
    shown: Chat  # as the judge gets it
    split: str


def label(
    source: Any,
    *,
    endpoint: str,
    judge: str,
    output: str | os.PathLike[str],
    sample: int = SAMPLE,
    rubric: str | os.PathLike[str] | None = None,
    redact: bool | None = None,
    judge_context: int = JUDGE_CONTEXT,
    concurrency: int = CONCURRENCY,
    dry_run: bool = False,
    model: Model = None,
    starter: str | None = None,
    device: str | None = None,
    **reading_options: Any,
) -> Labelling:
    """Have a language model label conversations, until `output` has `sample` of those in `source`.

    >>> chats = [[{"speaker": "customer", "text": "Where is my parcel?"}]]
    >>> done = label(chats, endpoint="http://localhost:11434/v1", judge="qwen3", output="labels.jsonl", dry_run=True)
    >>> done.request["messages"][-1]["content"]
    '{"turn": 1, "customer": "Where is my parcel?"}'

    `source` is whatever `read_conversations` takes. The other arguments are the flags of `hf-ted label`, and the
    options of `read_conversations`. By default the text is redacted if it leaves this machine.
    """
    if model is not None and starter is not None:
        raise InputError("Give either `model=` or `starter=`, not both.")
    server, rules, path = Endpoint.of(endpoint, judge), read_rubric(rubric), Path(output).expanduser()
    require_number("sample", sample, 1, whole=True)
    require_number("concurrency", concurrency, 1, whole=True)
    require_number(
        "judge_context", judge_context, tokens_in(instructions(rules)) + SPARE_TOKENS + LEAST_ROOM, whole=True
    )
    check_apart(source, [path], "output")
    redacts = not server.is_local if redact is None else redact
    privacy = Privacy(Settings(source=None, redact=redacts))
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(locked_file(path))
        file, done = LabelsFile(path, rules, judge), Labelling(path)
        store, numbers = _read(source, reading_options, privacy)

        plan = draw(numbers, sample)
        held = Counter(file.splits[lot] for lot in numbers.keys() & file.splits.keys())
        lacking = max(0, len(plan.test) + plan.train - held.total())
        wanted = {numbers[lot] for lot in plan.test + plan.candidates}
        chats = {lot_of(chat["turns"]): chat for chat in store.chats() if chat["number"] in wanted}
        test = [chats[lot] for lot in plan.test if lot not in file.splits]
        test = test[: min(lacking, max(0, len(plan.test) - held["test"]))]
        candidates = [chats[lot] for lot in plan.candidates]
        if lacking and not dry_run:
            asker = stack.enter_context(closing(Judge(server, rules, judge_context)))
            asker.check_reachable()
            if len(candidates) > plan.train and lacking > len(test):
                candidates = by_usefulness(candidates, plan.train, model, starter, device)
        train = [chat for chat in candidates if lot_of(chat["turns"]) not in file.splits][: lacking - len(test)]
        chosen = [Chosen(x, privacy.shown(x), split) for split, xs in (("test", test), ("train", train)) for x in xs]
        # Chats that an earlier run skipped would come first, and could end this one by failing in a row.
        Random(len(file.splits)).shuffle(chosen)

        what = f"the text of {counted(len(chosen), 'conversation')} {server.notice(redacts)}."
        if not chosen:
            more = "Raise `sample=` for more." if held.total() < len(numbers) else "The export has no others."
            announce(f"Nothing to send: {path} has {held.total():,} of these conversations. {more}")
        elif dry_run:
            announce(f"This would send {what}")
            _estimate(chosen, rules, judge, judge_context, done)
        else:
            announce(f"Sending {what}")
            _ask_all(chosen, asker, concurrency, file, done)
    if done.shortened:
        announce(
            f"If the judge reads more than {judge_context:,} tokens, say so with `judge_context=` to shorten less."
        )
    done.total, done.test = len(file.splits), sum(split == "test" for split in file.splits.values())
    return done


def _read(source: Any, options: dict[str, Any], privacy: Privacy) -> tuple[Store, dict[bytes, int]]:
    """The chats in which a customer speaks, and the number of each by its lot. Of identical ones, the first."""
    store, numbers = Store(), dict[bytes, int]()
    for settled in with_progress(read_settled(source, **options), "Reading"):
        chat = chat_of(settled, store.size)
        privacy.learn(chat)
        if any(x["is_customer"] and x["has_text"] for x in chat["turns"]) and lot_of(chat["turns"]) not in numbers:
            numbers[lot_of(chat["turns"])] = chat["number"]
            store.add_chat(chat)
    privacy.settle()
    if not numbers:
        raise InputError("No customer speaks in any conversation, so there is nothing to label. Name one: `customer=`.")
    return store, numbers


def _estimate(chosen: Sequence[Chosen], rubric: Rubric, judge: str, context: int, done: Labelling) -> None:
    """A dry run loads no model, so its chats are random ones in place of those that the starter would choose."""
    questions = [Question.about(each.shown, rubric, context) for each in chosen]
    sent, answered = zip(*(question.tokens() for question in questions), strict=True)
    done.request, done.tokens = {"model": judge, **questions[0].request()}, (sum(sent), sum(answered))
    done.shortened = sum(question.shortened for question in questions)


def _ask_all(chosen: Sequence[Chosen], judge: Judge, concurrency: int, file: LabelsFile, done: Labelling) -> None:
    stopped = Event()

    def ask(each: Chosen) -> tuple[Chosen, Answer | BadAnswer | InputError | None]:
        try:
            return each, None if stopped.is_set() else judge.ask(each.shown)
        except BadAnswer as error:
            return each, error
        except InputError as error:
            stopped.set()
            return each, error

    failure, in_a_row = None, 0
    # Its threads, unlike an executor's, do not keep an interrupted program waiting for their answers.
    with ThreadPool(min(concurrency, len(chosen))) as pool:
        # After a failure the loop goes on, to keep the answers that were already on their way.
        for each, answer in with_progress(pool.imap_unordered(ask, chosen), "Labelling", len(chosen)):
            if isinstance(answer, Answer):
                file.add(each.chat, answer, each.split)
                done.labelled, done.shortened, in_a_row = done.labelled + 1, done.shortened + answer.shortened, 0
            elif isinstance(answer, BadAnswer):
                done.skipped[str(answer)] += 1
                in_a_row += 1
                # A later run asks only the chats that were skipped, and their failing again is no news.
                if in_a_row == GIVE_UP_AFTER or (in_a_row == len(chosen) and not file.splits):
                    stopped.set()
                    failure = failure or (
                        f"No usable answer for {counted(in_a_row, 'conversation')} in a row. The last: {answer}. Try a "
                        "larger `judge=`, on a server that takes a `response_format` of type json_schema."
                    )
            elif answer:
                failure = failure or str(answer)
    if failure:
        kept = f" {file.path} keeps its {len(file.splits):,} labelled, and the same command goes on from there."
        raise InputError(failure + kept * bool(file.splits))
