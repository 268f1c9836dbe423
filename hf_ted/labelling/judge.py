"""Asking a server that speaks OpenAI's chat completions. Its client waits out a 429 or a 5xx, as Retry-After says."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

import openai

from ..analysis.chats import Chat
from ..analysis.wording import shortened
from ..models.errors import InputError
from .endpoint import KEY_VARIABLE, Endpoint
from .question import Answer, BadAnswer, Question
from .rubric import Rubric

TRIES, RETRIES = 3, 6  # for a usable answer, and within each for any answer
TOO_LONG = re.compile("context|too (long|large)|max_model_len", re.I)


class Judge:
    def __init__(self, endpoint: Endpoint, rubric: Rubric, context: int) -> None:
        self._endpoint, self._rubric, self._context, self._key = endpoint, rubric, context, endpoint.key()
        self._temperature: float | openai.Omit = 0
        # A redirect or a proxy would take the text somewhere other than where the user was told.
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not endpoint.is_loopback)
        not_ours: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=self._key or "none",
            max_retries=RETRIES,
            http_client=http,
            default_headers=None if urlsplit(endpoint.url).hostname == "api.openai.com" else not_ours,
        )

    def close(self) -> None:
        self._client.close()

    def check_reachable(self) -> None:
        """Sends no text. Any answer will do, since not every server lists its models."""
        try:
            self._client.with_options(max_retries=0, timeout=30).get("/models", cast_to=bytes)
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except openai.APIStatusError:
            pass

    def ask(self, chat: Chat) -> Answer:
        """Raises `BadAnswer` where this chat is to be skipped, and `InputError` where no other would fare better."""
        question, fault = Question.about(chat, self._rubric, self._context), None
        for _ in range(TRIES):
            try:
                return question.read(self._completion(question, fault))
            except TooLong as error:
                question, reason = Question.about(chat, self._rubric, question.context_for_half()), str(error)
            except BadAnswer as error:
                fault = reason = str(error)
            except Failed as error:
                raise BadAnswer(str(error)) from None
        raise BadAnswer(reason)

    def _completion(self, question: Question, fault: str | None) -> str:
        temperature = self._temperature
        try:
            reply = self._client.chat.completions.with_raw_response.create(
                model=self._endpoint.judge, temperature=temperature, **question.request(fault)
            )
        except openai.APITimeoutError:
            raise Failed("the server did not answer in time") from None
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except openai.APIStatusError as error:
            if error.status_code == 400 and temperature == 0 and "temperature" in error.message:
                self._temperature = openai.omit  # OpenAI's reasoning models take only their default
                return self._completion(question, fault)
            raise self._meaning_of(error) from None
        try:
            choice = json.loads(reply.content)["choices"][0]
            content, is_cut = choice["message"].get("content"), choice.get("finish_reason") == "length"
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadAnswer("the server's reply is no chat completion") from None
        if is_cut:
            raise TooLong("the answer was cut off at the end of the judge's context")
        if not isinstance(content, str) or not content.strip():
            raise BadAnswer("the judge declined, or gave an empty answer")
        return content

    def _meaning_of(self, error: openai.APIStatusError) -> Exception:
        status, url = error.status_code, self._endpoint.url
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = shortened(f"{status} {self._without_key(said or '')}", 300)
        if status in (401, 402, 403):
            return InputError(f"{url} refused the request ({said}). Check the key in {KEY_VARIABLE}.")
        if status in (404, 405):
            return InputError(f"{url} answered {said}. Check the name in `judge=`, and that `endpoint=` ends in /v1.")
        if status == 429:
            return InputError(f"{url} is still over its limit ({said}). Try later, or with `concurrency=1`.")
        if status < 400:
            return InputError(
                f"{url} redirects elsewhere, and no text is sent there. Give that address if you trust it."
            )
        return (TooLong if status == 413 or TOO_LONG.search(said) else Failed)(f"the server answered {said}")

    def _unreachable(self, error: Exception) -> InputError:
        cause = self._without_key(error.__cause__ or error)
        return InputError(f"Cannot reach {self._endpoint.url}: {cause}. Start the server, or check `endpoint=`.")

    def _without_key(self, said: object) -> str:
        """Some servers repeat a wrong key."""
        return str(said).replace(self._key, "[key]") if self._key else str(said)


class TooLong(Exception):
    """A shorter question may do."""


class Failed(Exception):
    """Asking again would not help this chat."""
