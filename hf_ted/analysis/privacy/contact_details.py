"""E-mail addresses, and phone, card and account numbers, told apart from the order numbers that stay.

What a number is comes before what stands near it: a word such as "order" never keeps one that could be dialled.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

EMAIL, PHONE, CARD, ACCOUNT, KEEP = "[email]", "[phone]", "[card]", "[account]", "keep"
# The words that say what the number after them is, in English and a few other languages.
CUES = {
    PHONE: r"(?:tele|cell)?phone|mobile|cell|tel|fax|whatsapp|call|text|ring|reach|my(?= number)|tel[eé]fon\w*"
    r"|t[eé]l[eé]phone|电话|電話|手机|手機|전화",
    CARD: r"card|visa|mastercard|amex|cvv|cvc|(?:kredit)?karte\w*|carte|cart[aã]o|tarjeta|卡",
    ACCOUNT: r"account|acct?|a/c|iban|sort code|routing|policy|(?:customer|member(?:ship)?|client)(?= n)|konto\w*"
    r"|kundennummer|compte|conta|cuenta|账号|帐号|帳號|口座",
    KEEP: r"orders?|invoice|ticket|tracking|booking|case|ref(?:erence)?|parcel|shipment|confirmation|serial|receipt|rma"
    r"|bestell\w*|commande|pedido|encomenda",
}
_ANY_CUE = "|".join(f"({pattern})" for pattern in CUES.values())
_FILLER = (
    r"numbers?|no|nr|num|id|n[uú]m[eé]ro|is|was|are|it'?s|s|me|us|on|at|end(?:s|ing)(?: in| with)?|ist|lautet|[eé]s?t?"
)
CUE_BEFORE = re.compile(
    rf"(?<![a-zà-ÿ])(?:{_ANY_CUE})(?:[\s:#.,=*'’º°-]+(?:{_FILLER}))*[\s:#.=*º°：号码碼番號是为は-]*$", re.I
)
ASKED_FOR = re.compile(rf"\b(?:{_ANY_CUE}) ?(?:number|no\b|nr\b|id\b|details)", re.I)

# Scripts with no spaces between words, where a whole sentence would pass for part of an address.
_UNSPACED = "\u0e00-\u0eff\u3040-\ud7ff"
_LETTER = rf"[^\W{_UNSPACED}]"
ADDRESS = re.compile(
    rf"(?:(?:{_LETTER}|[.+'%-]){{1,64}}|[{_UNSPACED}]{{1,4}})(?:[@＠]|%40| ?[(\[]at[)\]] ?)"
    rf"[\w-]{{1,63}}(?:\.(?:{_LETTER}|-){{1,63}}){{0,8}}\.(?:[^\W\d_{_UNSPACED}]{{2,24}}|[{_UNSPACED}]{{2}})"
)
_GAP = r"[ \u00a0\u202f.‐‑–-]"
_DATE = r"(?:\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?[/.-]\d\d?[/.-](?:\d{4}|\d\d))(?![/.-]?\d)"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[+-]\d\d:?\d\d)?"
NUMBER = re.compile(
    rf"(?P<date>{_DATE}|{_TIME})"
    r"|(?P<iban>(?a:\b[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b))"
    rf"|(?P<card>(?<![\d+])\d{{4}}(?:(?:{_GAP}\d{{4}}){{3}}|{_GAP}\d{{6}}{_GAP}\d{{4,5}})(?!\d))"
    r"|(?P<prefix>(?a:\b)[A-Z]{1,5}-?)?"
    rf"(?P<digits>\(?\+?\d(?:(?! (?:{_DATE}|{_TIME}))\)?(?:{_GAP}|/| [/-] )?\(?\d){{2,40}})"
)
WRITTEN_AS_PHONE = re.compile(r"[ (]|^\d{3}[.-]\d{3}[.-]\d{4}$")
WRITTEN_AS_CARD = re.compile(rf"[A-Z-]*(?:\d{{13,}}|\d{{4}}{_GAP}.*)")
UNIX_TIME = re.compile(r"1[2-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?")  # 2008 to 2033, in seconds or finer
TIME_BEFORE = re.compile(r"(?:time|stamp|epoch|unix|(?<![a-z])(?:ts|at|date|created|updated))[\s\"':=]+$", re.I)
# Numbers with no country code are tried as those of these countries.
REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "PT", "BR", "IN", "AU", "CN", "JP", "KR")
DIALLED_WITHOUT_ZERO = ("US", "IN", "BR")
CHINESE_MOBILE = re.compile(r"1[3-9]\d[ -]?\d{4}[ -]?\d{4}")


class Numbers:
    """The numbers of one conversation. What one is said to be in any place, it is in every place."""

    def __init__(self) -> None:
        self._private: dict[str, str] = {}
        self._orders: set[str] = set()

    def note(self, number: str, kind: str) -> None:
        """Only a column of the export may say that a number is to be kept."""
        if kind == KEEP:
            self._orders.add(_digits(number))
        elif len(_key(number)) >= (3 if kind == CARD else 4):
            self._private.setdefault(_key(number), kind)

    def learn(self, text: str, asked_by: str = "") -> None:
        """`asked_by` is the turn before, whose "What is your account number?" says what a bare number is."""
        asked = set(_kinds(ASKED_FOR, asked_by))
        for found in NUMBER.finditer(text):
            cue = next(_kinds(CUE_BEFORE, _before(found)), None)
            if cue is None and asked and KEEP not in asked and len(_digits(found[0])) > 4:
                cue = _by_check_digits(found) or min(asked)
            # A sort code looks like a date.
            if cue not in (None, KEEP) and (not found["date"] or cue == ACCOUNT and _is_sort_code(found[0])):
                self.note(found[0], cue)

    def redacted(self, text: str, is_id: bool = False) -> str:
        """With `is_id`, plain digits are kept unless they are known to be private."""
        return NUMBER.sub(lambda found: self._replacement(found, is_id), text)

    def _replacement(self, found: re.Match[str], is_id: bool) -> str:
        text = found[0]
        if kind := self._private.get(_key(text)):
            return kind
        if found["date"] or (is_id and text.isdecimal()):
            return text
        if certain := _by_check_digits(found):
            return certain
        if _digits(text) in self._orders or (is_id and not WRITTEN_AS_PHONE.search(text)):
            return text
        if found["iban"]:
            return text[:4] + self.redacted(text[4:])
        if _before(found).endswith(tuple("$€£")) or (UNIX_TIME.fullmatch(text) and TIME_BEFORE.search(_before(found))):
            return text
        if found["card"]:
            return CARD  # mistyped, perhaps, and still most of a card's number
        return self._side_by_side(text)

    def _side_by_side(self, text: str) -> str:
        """The pattern takes in numbers that stand side by side, such as an order's and then a phone's."""
        parts = re.split(r"( / | - |[ /])", text)  # every other one is a gap
        spans = [(start, stop) for start in range(0, len(parts), 2) for stop in range(start + 1, len(parts) + 1, 2)]
        for start, stop in sorted(spans, key=lambda span: (span[0] - span[1], -span[0])):
            span = "".join(parts[start:stop])
            kind = CARD if WRITTEN_AS_CARD.fullmatch(span) and _is_card(_digits(span)) else None
            if kind := kind or (PHONE if _could_be_dialled(span) else self._private.get(_key(span))):
                return self.redacted("".join(parts[:start])) + kind + self.redacted("".join(parts[stop:]))
        return text


def without_addresses(text: str) -> str:
    return ADDRESS.sub(EMAIL, text) if re.search(r"[@＠]|%40|[(\[]at", text) else text


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 60) : found.start()]


def _kinds(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    return (list(CUES)[(found.lastindex or 1) - 1] for found in pattern.finditer(text))


def _digits(number: str) -> str:
    return "".join(str(int(character)) for character in number if character.isdecimal())


def _key(number: str) -> str:
    """The same with and without a country code."""
    return _digits(number)[-9:]


def _is_sort_code(text: str) -> bool:
    return len(text) == 8 and "-" in text


def _by_check_digits(found: re.Match[str]) -> str | None:
    """What a number is beyond doubt, whatever the words before it say."""
    import phonenumbers

    text = found[0]
    if found["iban"]:
        # The pattern may have taken in short words that follow.
        return ACCOUNT if any(_is_iban(text.rsplit(" ", cut)[0].replace(" ", "")) for cut in range(5)) else None
    if (found["card"] or text.isdecimal()) and _is_card(_digits(text)):
        return CARD
    return PHONE if text.lstrip("(")[0] == "+" and phonenumbers.is_possible_number_string(text, "US") else None


def _is_iban(text: str) -> bool:
    return len(text) >= 15 and int("".join(str(int(character, 36)) for character in text[4:] + text[:4])) % 97 == 1


def _is_card(digits: str) -> bool:
    """Luhn's check."""
    total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return 13 <= len(digits) <= 19 and digits[0] in "23456" and total % 10 == 0


def _could_be_dialled(text: str) -> bool:
    import phonenumbers

    size, groups = len(_digits(text)), re.findall(r"\d+", text)
    # Not a code with letters in front, a price, or an order's number with another after it.
    if not 7 <= size <= 15 or re.fullmatch(r"[A-Z].*|\d+\.\d+|[1-9]\d{4,} .{9,}", text):
        return False
    if CHINESE_MOBILE.fullmatch(text) or re.fullmatch(r"\d{3}-\d{4}|\d{4,5}-\d{4}(?<!20\d\d)", text):
        return True
    if size > 8 and (text[0] in "+(0" or len(groups) > 2):
        return any(phonenumbers.is_possible_number_string(text, region) for region in REGIONS)
    readings = [(text, region) for region in DIALLED_WITHOUT_ZERO] + [(f"+{text}", "US")] * (size > 10)
    for number, region in readings if size >= 10 else ():
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.is_valid_number(phonenumbers.parse(number, region)):
                return True
    return False
