"""One thread runs the models. What arrives while it is busy is its next batch, so a lone request never waits."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ...models.conversation import Conversation
from ..lines import Result
from .models import Question

Answer = Callable[[Question, list[Conversation]], Sequence[Result]]


class Waiting(NamedTuple):
    question: Question
    conversation: Conversation
    characters: int
    result: asyncio.Future[Result]


class Batcher:
    """All but `answer` happens in the event loop. A batch closes once it has `batch_characters`."""

    def __init__(self, answer: Answer, batch_characters: int) -> None:
        self.answer, self.batch_characters = answer, batch_characters
        self.unanswered = 0
        self._queue: deque[Waiting] = deque()
        self._thread = ThreadPoolExecutor(1, "models")
        self._working: asyncio.Task[None] | None = None

    async def ask(self, question: Question, conversation: Conversation) -> Result:
        result = asyncio.get_running_loop().create_future()
        self._queue.append(Waiting(question, conversation, sum(len(x["text"]) for x in conversation["turns"]), result))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        self.unanswered += 1
        try:
            return await result
        finally:
            self.unanswered -= 1

    async def _work(self) -> None:
        while self._queue:
            batches: dict[Question, list[Waiting]] = {}
            characters = 0
            while self._queue and characters < self.batch_characters:
                waiting = self._queue.popleft()
                batches.setdefault(waiting.question, []).append(waiting)
                characters += waiting.characters
            for question, batch in batches.items():
                await self._run(question, batch)

    async def _run(self, question: Question, batch: list[Waiting]) -> None:
        loop, conversations = asyncio.get_running_loop(), [waiting.conversation for waiting in batch]
        try:
            results = await loop.run_in_executor(self._thread, self.answer, question, conversations)
        except Exception as error:
            if len(batch) > 1:  # one bad request must not fail the others
                for waiting in batch:
                    await self._run(question, [waiting])
            elif not batch[0].result.done():
                batch[0].result.set_exception(error)
            return
        for waiting, result in zip(batch, results, strict=True):
            if not waiting.result.done():
                waiting.result.set_result(result)
