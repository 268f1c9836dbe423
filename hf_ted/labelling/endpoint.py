"""Where the text goes, and which key may go with it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from ..models.errors import InputError

KEY_VARIABLE = "HF_TED_JUDGE_KEY"
# A provider's usual variable is often set for other programs, so its key goes to that provider alone.
PROVIDERS_VARIABLES = {"https://api.openai.com": "OPENAI_API_KEY", "https://router.huggingface.co": "HF_TOKEN"}


@dataclass(frozen=True)
class Endpoint:
    url: str
    judge: str
    is_loopback: bool

    @classmethod
    def of(cls, url: str, judge: str) -> "Endpoint":
        example = "Give the base of the server's API as `endpoint=`, such as http://localhost:11434/v1."
        if any(mark in url for mark in "@?#\\"):  # not repeated, since it may hold a key
            raise InputError(f"The endpoint has a login or a query. {example} Put a key in {KEY_VARIABLE}.")
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or url.split() != [url]:
                raise ValueError
        except ValueError:
            raise InputError(f"The endpoint {url!r} is no http or https address. {example}") from None
        if not judge.strip():
            raise InputError("`judge=` is empty. Give the model's name as the server knows it.")
        is_loopback = parts.hostname == "localhost"
        with suppress(ValueError):
            is_loopback = ip_address(parts.hostname).is_loopback
        return cls(url.rstrip("/").removesuffix("/chat/completions"), judge, is_loopback)

    @property
    def is_local(self) -> bool:
        """Ollama passes a request for one of its cloud models on from this machine."""
        return self.is_loopback and not self.judge.lower().endswith((":cloud", "-cloud"))

    def key(self) -> str:
        parts = urlsplit(self.url)
        usual = PROVIDERS_VARIABLES.get(f"{parts.scheme}://{parts.netloc}", KEY_VARIABLE)
        key = (os.environ.get(KEY_VARIABLE) or os.environ.get(usual, "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"The key has a line break or a character that no key has. Set {KEY_VARIABLE} again.")
        return key

    def notice(self, redacts: bool) -> str:
        where = "on this machine" if self.is_local else "off this machine"
        where += ", unencrypted" * (not self.is_loopback and urlsplit(self.url).scheme == "http")
        what = "with customers' names and contact details replaced" if redacts else "as it is"
        return f"to {self.judge} at {self.url} ({where}), {what}"
