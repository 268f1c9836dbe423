"""What the messages are written in."""

import html
import re
from collections.abc import Sequence

from ..formats.markup import ENTITY, SIGN_OF_HTML, text_in_object
from ..plan import Grouping, Plan
from ..records import Rows
from ..vocabulary.names import TEXT, named, plain_word

SIGN_OF_SLACK = re.compile(r"<@[UW][A-Z\d]{2,}[|>]|<https?://[^\s<>|]+\|[^<>]+>")


def plan_markup(plan: Plan, sample: Rows) -> None:
    columns, given = plan.columns, plan.given.markup
    types = named("content type", columns.seen) if given is None else []
    columns.content_type = next((name for name in types if any("html" in str(row.get(name)) for row in sample)), None)
    # In a list of messages a model may well answer in HTML, which is then its words.
    is_body = columns.content_type or columns.text.lower().endswith(("body", "html"))
    if given or plan.grouping is Grouping.FORMAT or (plan.list_column and not is_body):
        plan.markup = given or "none"
        return
    texts = [text.strip() for row in sample if isinstance(text := row.get(columns.text), str) and text.strip()]
    if not plan.vendor and _are_objects(texts):
        plan.markup = "json"
    elif columns.text != TEXT:
        is_tweets = "tweetid" in map(plain_word, columns.seen)
        plan.markup = "html" if columns.content_type else _likely_markup(texts, is_tweets)


def _likely_markup(texts: Sequence[str], is_tweets: bool) -> str:
    """Judged on the whole column, since a tag in the odd message is something that a person typed."""
    if sum(bool(SIGN_OF_HTML.search(text)) for text in texts) >= max(len(texts) / 3, 1 if len(texts) == 1 else 2):
        return "html"
    if any(map(SIGN_OF_SLACK.search, texts)):
        return "slack"
    if _looks_escaped(texts):
        return "html" if any(map(SIGN_OF_HTML.search, texts)) else "entities"
    return "entities" if is_tweets else "none"


def _are_objects(texts: Sequence[str]) -> bool:
    """Whether a table keeps its messages, or every answer, as JSON with a `text`."""
    return sum(text_in_object(text) is not text for text in texts) >= max(len(texts) * 0.4, 2)


def _looks_escaped(texts: Sequence[str]) -> bool:
    """Whether several messages have entities or <br>, not only "&amp;", and none has such a character as itself."""
    escaped = [text for text in texts if ENTITY.search(text)]
    found = {entity for text in escaped for entity in ENTITY.findall(text)}
    characters = {"&", *("\n" if entity[0] == "<" else html.unescape(entity) for entity in found)}
    return min(len(escaped), len(characters)) > 1 and all(characters.isdisjoint(ENTITY.sub("", text)) for text in texts)
