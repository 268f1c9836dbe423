"""From text to token ids. Free of torch and transformers."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tokenizers import Tokenizer

# Byte-level vocabularies spend two extra tokens on a curly apostrophe.
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
# One symbol, its repeats, and the invisible characters and skin tones that modify it.
EMOJI = re.compile("([\u2190-\u2bff\U0001f000-\U0001faff])(?:\\1|[\ufe0f\u200d\U0001f3fb-\U0001f3ff])*")


class TokenSettings(NamedTuple):
    """What rows need to know of a tokenizer, besides tokenizer.json. Tokens are given by id."""

    start: int
    separator: int
    padding: int
    unknown: int | None
    special: Sequence[int]
    turn: int | None  # [TURN]
    speakers: Sequence[int]  # [SPK0] and so on
    sentence_window: int | None  # HAN's longest row
    names_emoji: bool  # off in format 1, whose checkpoints tokenize as they were trained


class Vocabulary:
    """Text to token ids in which nothing that a person typed, such as `</s>` or `[TURN]`, is a control token."""

    def __init__(self, tokenizer_json: str, settings: TokenSettings) -> None:
        self.tokenizer_json, self.settings = tokenizer_json, settings
        # Its own copy, because every ordinary call of a transformers tokenizer resets padding and truncation.
        self.backend: Any = Tokenizer.from_str(tokenizer_json)
        self._encode: Callable[..., list[Any]]
        if hasattr(self.backend, "compile"):  # tokenizers 1, which an export may be run with
            self.backend = self.backend.compile()
            self._encode = partial(self.backend.encode_batch, encode_special_tokens=True, padding=None, truncation=None)
        else:
            self.backend.no_truncation()
            self.backend.no_padding()
            self.backend.encode_special_tokens = True
            self._encode = self.backend.encode_batch_fast
        # From the file, since tokenizers 1 turns this step into others.
        self.prefix = " " if "ByteLevel" in str(json.loads(tokenizer_json).get("pre_tokenizer")) else ""
        self.control = frozenset(settings.special) - {settings.unknown}
        self.emoji_words: dict[str, str] = {}

    def __reduce__(self) -> tuple[type["Vocabulary"], tuple[str, TokenSettings]]:
        # A copy of the backend would forget `encode_special_tokens`.
        return type(self), (self.tokenizer_json, self.settings)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's own token ids, with no markers."""
        return [self._spell_out(ids) for ids in self._ids([self._clean(text) for text in texts])]

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._encode(texts, add_special_tokens=False)]

    def _clean(self, text: str) -> str:
        if not text.isascii():
            # Half of an emoji, which JSON can hold, is not valid UTF-8.
            text = text.translate(STRAIGHT_QUOTES).encode(errors="replace").decode()
            if self.settings.names_emoji:
                text = EMOJI.sub(self._name_emoji, text)
        text = text.strip()
        return self.prefix + text if text else ""

    def _name_emoji(self, match: re.Match[str]) -> str:
        """An emoji outside the vocabulary would turn the word beside it into the unknown token, so it is named."""
        if self.prefix:
            return match[0]  # a byte-level vocabulary has every character
        symbol = match[1]
        if symbol not in self.emoji_words:
            known = self.settings.unknown not in self._ids([symbol])[0]
            self.emoji_words[symbol] = f" {symbol if known else unicodedata.name(symbol, '').lower()} "
        return self.emoji_words[symbol]

    def _spell_out(self, ids: list[int]) -> list[int]:
        """A SentencePiece vocabulary holds `</s>` as an ordinary piece too, so it can still come out whole."""
        if self.control.isdisjoint(ids):
            return ids
        spelt = []
        for token_id in ids:
            if token_id in self.control:
                characters = " ".join(self.backend.id_to_token(token_id) or "")
                spelt += self._ids([characters])[0]
            else:
                spelt.append(token_id)
        return [token_id for token_id in spelt if token_id not in self.control]
