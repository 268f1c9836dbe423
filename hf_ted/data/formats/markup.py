"""Messages that are exported as HTML, or in other markup.

The HTML converters that were tried change what people wrote. inscriptis and html-text drop the rest of "x<y and z",
inscriptis adds bullets and padding, html-text splits un<i>believ</i>able, and selectolax joins paragraphs.
"""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from html.parser import HTMLParser
from itertools import chain

from ..journal import BadRecord

SIGN_OF_HTML = re.compile(r"^<(p|div|html|span)[ >].*>$|<br ?/?>", re.I | re.S)
ELEMENTS = frozenset(
    re.findall(
        r"\w+",
        "a abbr address article aside b big blockquote body br button caption center cite code col colgroup dd del "
        "details div dl dt em figcaption figure font footer h1 h2 h3 h4 h5 h6 head header hr html i iframe img input "
        "ins kbd label li link main mark meta nav ol p pre q s section small source span strike strong sub summary sup "
        "table tbody td tfoot th thead tr tt u ul video wbr",
    )
)
TAG_OR_BRACKET = re.compile(r"<(?:(/?)([A-Za-z][\w:-]*)(\s[^<>]*|/)?>|(?:!doctype|\?xml|!\[)[^<>]*>)?", re.I)
CLOSING_TAG = re.compile(r"</([A-Za-z][\w:-]*)\s*>")
UNCLOSED_MARKUP = re.compile(r"\A<(?:p|div)[ >]|<[bh]r ?/?>|<(?:img|br|hr) [^<>=]*=", re.I)
BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")
SLACK_TAG = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
THOUGHTS = re.compile(r"\A<(think(?:ing)?)>.*?</\1>\s*", re.S)
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{2,6}|#x[\da-fA-F]{2,5});|<br ?/?>")
LINE_BREAKS = frozenset({"p", "div", "li", "tr", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"})
UNSEEN = frozenset({"script", "style", "title"})


def text_in_object(cell: str) -> str:
    with suppress(ValueError, RecursionError):
        if cell.startswith("{") and isinstance(text := json.loads(cell).get("text"), str):
            return text.strip()
    return cell


def decoded(text: str, markup: str, names: Mapping[str, str] | None = None) -> str:
    """`names` are those of the user ids that Slack's mentions hold."""
    try:
        if markup == "slack":
            text = SLACK_TAG.sub(lambda tag: _slack_words(tag[1], tag[2], tag[3], names or {}), text)
            return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
        if markup == "json":
            return text_in_object(text)
        if markup == "entities":
            return html.unescape(text).strip()
        if "<" not in text and "&" not in text:
            return text
        page = _VisibleText()
        page.feed(_only_markup(text))
        page.close()
    except (AssertionError, ValueError) as error:
        raise BadRecord(f"its HTML is broken ({error}). Fix it, or keep it as text with `markup='none'`") from None
    return page.text()


def _only_markup(text: str) -> str:
    """The text with whatever a person may have typed escaped, such as <order number>, or a comment that never ends."""
    text = BARE_AMPERSAND.sub("&amp;", text)
    closed = {name.lower() for name in CLOSING_TAG.findall(text)}
    if closed.isdisjoint(ELEMENTS | UNSEEN) and not UNCLOSED_MARKUP.search(text):
        return text.replace("<", "&lt;")

    def kept(tag: re.Match[str]) -> str:
        name, attributes = (tag[2] or "").lower(), (tag[3] or "").strip(" /")
        is_element = (name in ELEMENTS or re.fullmatch(r"[ovw]:\w+", name)) and (not attributes or "=" in attributes)
        is_markup = name in closed or is_element if name else len(tag[0]) > 1
        return tag[0] if is_markup else f"&lt;{tag[0][1:]}"

    *commented, rest = text.split("-->")
    parts = [part.partition("<!--")[0] if "<!--" in part else f"{part}-->" for part in commented]
    return TAG_OR_BRACKET.sub(kept, "".join([*parts, rest]))


def as_quotation(text: str) -> str:
    """As plain mail marks a quotation."""
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def _slack_words(sign: str, target: str, label: str | None, names: Mapping[str, str]) -> str:
    if sign == "!":
        return label or f"@{target}"
    return sign + (names.get(target) or label or target.removeprefix("mailto:"))


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.hidden = False
        self.outside: list[list[str]] = []  # the parts before each quotation that is open

    def text(self) -> str:
        """A quotation that never ends may hold the reply too, and so is not marked."""
        return "".join(chain(*self.outside, self.parts)).strip()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.hidden = tag in UNSEEN
        if tag == "br":
            self.parts.append("\n")
        elif tag in LINE_BREAKS:
            self._end_line()
        if tag == "blockquote":
            self.outside.append(self.parts)
            self.parts = []

    def handle_endtag(self, tag: str) -> None:
        self.hidden = False
        if tag == "blockquote" and self.outside:
            words, self.parts = "".join(self.parts).strip(), self.outside.pop()
            # Deeper ones are inside a quotation already, and marking each again would take quadratic time.
            self.parts += [f"\n{as_quotation(words) if len(self.outside) < 5 else words}\n\n"] if words else []
        elif tag in LINE_BREAKS:
            self._end_line()
        elif tag in ("td", "th"):
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self.hidden and (data.strip() or not self._at_line_start()):
            self.parts.append(data.lstrip("\n") if self._at_line_start() else data)

    def _at_line_start(self) -> bool:
        return not self.parts or self.parts[-1].endswith("\n")

    def _end_line(self) -> None:
        if not self._at_line_start():
            self.parts.append("\n")
