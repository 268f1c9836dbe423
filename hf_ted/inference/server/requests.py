"""From a request's body to a conversation, as `hf-ted predict` reads a line, or to a refusal that names the cause."""

import asyncio
import re
from typing import NoReturn

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from ...data.formats.json_scanner import DECODER
from ...data.journal import Journal, Place
from ...data.limits import TOO_DEEP
from ...data.options import Options
from ...data.pipeline import read_records
from ...data.plan import Plan
from ...data.records import Record
from ...models.conversation import Conversation
from ...models.errors import InputError
from .settings import Limits

BODY_SECONDS = 30  # a client that stalls would otherwise hold up a shutdown for ever
OPTION_ADVICE = re.compile(r"\. [^.`]{0,200}`\w+=[^.]*")  # a request has no reading options
FORM = 'Send one conversation: {"messages": [{"role": ..., "content": ...}]} or {"turns": [{"text": ...}]}.'


async def read_body(request: Request, max_bytes: int) -> bytes:
    too_large = f"The request is larger than the limit of {max_bytes:,} bytes. Leave out images, or earlier turns."
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise HTTPException(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > max_bytes:
                    raise HTTPException(413, too_large)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
    return bytes(body)


def read_conversation(body: bytes, limits: Limits) -> Conversation:
    try:
        record = DECODER.decode(body.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"The body is not UTF-8, at byte {error.start}. Encode it so.") from None
    except RecursionError:
        raise HTTPException(400, f"In the body, {TOO_DEEP}.") from None
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}. {FORM}") from None
    given = [record.get(key) for key in ("messages", "turns")] if isinstance(record, dict) else []
    if not (lists := [messages for messages in given if isinstance(messages, list)]):
        raise HTTPException(422, f"The body has no list of messages. {FORM}")
    _require_at_most(max(map(len, lists)), limits.max_turns, "messages")  # before they are read, which is the slow part
    # Trying every vendor's shape would take longer than the reading itself.
    is_plain = all(isinstance(x, dict) and ("role" in x or "speaker" in x) for x in lists[0][:1])
    options = Options(vendor="" if is_plain else None)
    try:
        conversations = list(read_records([Record(1, 1, record)], Plan(options), _Refusing("", False)))
    except InputError as error:
        cause = OPTION_ADVICE.sub("", str(error)).rstrip(".")
        raise HTTPException(422, f"Cannot read the conversation: {cause}. {FORM}") from None
    if len(conversations) > 1:
        raise HTTPException(422, f"The body holds {len(conversations):,} conversations. {FORM}")
    if not conversations or not (conversation := conversations[0])["turns"]:
        raise HTTPException(422, "The conversation has no turns. System and tool messages do not count.")
    _require_at_most(len(conversation["turns"]), limits.max_turns, "messages")
    _require_at_most(sum(len(turn["text"]) for turn in conversation["turns"]), limits.max_characters, "characters")
    conversation["id"] = conversation["id"] or "1"
    return conversation


def _require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise HTTPException(413, f"The conversation has {count:,} {what}, and the limit is {limit:,}. Send its end.")


class _Refusing(Journal):
    """A request has no lines to name, and none to skip."""

    def error(self, cause: object, place: Place | None = None) -> InputError:
        return InputError(str(cause))

    def bad(self, cause: object, place: Place) -> NoReturn:
        raise self.error(cause)
