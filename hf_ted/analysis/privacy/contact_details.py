"""E-mail addresses, and phone, card and account numbers, told apart from the order numbers that stay."""

import re
from collections.abc import Iterator
from contextlib import suppress

EMAIL, PHONE, CARD, ACCOUNT, KEEP = "[email]", "[phone]", "[card]", "[account]", "keep"
# The words that say what the number after them is, in English and a few other languages.
CUES = {
    PHONE: r"(?:tele|cell)?phone|mobile|cell|tel|fax|whatsapp|call|text|ring|reach|my(?= number)|tel[eé]fon\w*"
    r"|t[eé]l[eé]phone",
    CARD: r"card|visa|mastercard|amex|cvv|cvc|(?:kredit)?karte\w*|carte|cart[aã]o|tarjeta",
    ACCOUNT: r"account|acct?|a/c|iban|sort code|routing|policy|(?:customer|member(?:ship)?|client)(?= n)|konto\w*"
    r"|kundennummer|compte|conta|cuenta",
    KEEP: r"orders?|invoice|ticket|tracking|booking|case|ref(?:erence)?|parcel|shipment|confirmation|serial|receipt|rma"
    r"|bestell\w*|commande|pedido|encomenda",
}
_ANY_CUE = "|".join(f"({pattern})" for pattern in CUES.values())
_FILLER = (
    r"numbers?|no|nr|num|id|n[uú]m[eé]ro|is|was|are|it'?s|s|me|us|on|at|end(?:s|ing)(?: in| with)?|ist|lautet|[eé]s?t?"
)
CUE_BEFORE = re.compile(rf"\b(?:{_ANY_CUE})(?:[\s:#.,=*'’º°-]+(?:{_FILLER}))*[\s:#.=*º°-]*$", re.I)
ASKED_FOR = re.compile(rf"\b(?:{_ANY_CUE}) ?(?:number|no\b|nr\b|id\b|details)", re.I)

ADDRESS = re.compile(r"[\w.+'%-]{1,64}(?:@|%40| ?[(\[]at[)\]] ?)[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}")
_GAP = r"[ \u00a0\u202f.‐‑–-]"
_DATE = r"(?:\d{4}[/.-]\d\d?[/.-]\d\d?|\d\d?[/.-]\d\d?[/.-](?:\d{4}|\d\d))(?![/.-]?\d)"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[+-]\d\d:?\d\d)?"
NUMBER = re.compile(
    rf"(?P<date>{_DATE}|{_TIME})"
    r"|(?P<iban>\b[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b)"
    rf"|(?P<card>(?<![\d+])\d{{4}}(?:(?:{_GAP}\d{{4}}){{3}}|{_GAP}\d{{6}}{_GAP}\d{{4,5}})(?!\d))"
    r"|(?P<prefix>\b[A-Z]{1,5}-?)?"
    rf"(?P<digits>\(?\+?\d(?:(?! (?:{_DATE}|{_TIME}))\)?(?:{_GAP}|/| [/-] )?\(?\d){{2,40}})"
)
WRITTEN_AS_PHONE = re.compile(r"[ (]|^\d{3}[.-]\d{3}[.-]\d{4}$")
# Numbers with no country code are tried as those of these countries.
REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "PT", "BR", "IN", "AU")
DIALLED_WITHOUT_ZERO = ("US", "IN", "BR")


class Numbers:
    """The numbers of one conversation. What one is said to be in any place, it is in every place."""

    def __init__(self) -> None:
        self._private: dict[str, str] = {}
        self._orders: set[str] = set()

    def note(self, number: str, kind: str) -> None:
        if kind == KEEP:
            self._orders.add(_digits(number))
        elif len(_key(number)) >= (3 if kind == CARD else 4):
            self._private.setdefault(_key(number), kind)

    def learn(self, text: str, asked_by: str = "") -> None:
        """`asked_by` is the turn before, whose "What is your account number?" says what a bare number is."""
        asked = set(_kinds(ASKED_FOR, asked_by))
        for found in NUMBER.finditer(text):
            cue = next(_kinds(CUE_BEFORE, text[max(0, found.start() - 60) : found.start()]), None)
            if cue is None and len(asked) == 1 and len(_digits(found[0])) > 4 and not _by_check_digits(found):
                cue = min(asked) if asked != {KEEP} or found[0].isdecimal() else None
            # A sort code looks like a date.
            if cue and (not found["date"] or cue == ACCOUNT and len(found[0]) == 8 and "-" in found[0]):
                self.note(found[0], cue)

    def redacted(self, text: str, is_id: bool = False) -> str:
        """With `is_id`, a number is kept unless it is known or certain to be private."""

        def replacement(found: re.Match[str]) -> str:
            kind = self._private.get(_key(found[0]), KEEP if _digits(found[0]) in self._orders else None)
            if kind in (None, KEEP) and not found["date"]:
                if not (found[0].isdecimal() and (kind or is_id)) and (certain := _by_check_digits(found)):
                    return certain
                if found["iban"] and not kind and not is_id:
                    return found[0][:4] + self.redacted(found[0][4:])
                marked = text[max(0, found.start() - 1) : found.start()] in tuple("#$€£")
                kind = kind or (
                    None if marked or (is_id and not WRITTEN_AS_PHONE.search(found[0])) else _by_shape(found)
                )
            first, _, rest = found[0].partition(" ")
            if kind == KEEP and rest and len(first) > 4:  # an order number, and another number after it
                return f"{first} {self.redacted(rest)}"
            return found[0] if kind is None or kind == KEEP else kind

        return NUMBER.sub(replacement, text)


def without_addresses(text: str) -> str:
    return ADDRESS.sub(EMAIL, text) if re.search(r"@|%40|[(\[]at", text) else text


def _kinds(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    return (list(CUES)[(found.lastindex or 1) - 1] for found in pattern.finditer(text))


def _digits(number: str) -> str:
    return "".join(str(int(character)) for character in number if character.isdecimal())


def _key(number: str) -> str:
    """The same with and without a country code."""
    return _digits(number)[-9:]


def _by_check_digits(found: re.Match[str]) -> str | None:
    """What a number is beyond doubt, whatever the words before it say."""
    import phonenumbers
    from stdnum import iban, luhn

    text = found[0]
    if found["iban"]:
        # The pattern may have taken in short words that follow.
        starts = (text.rsplit(" ", cut)[0] for cut in range(5))
        return ACCOUNT if any(iban.is_valid(start, check_country=False) for start in starts) else None
    if found["date"] or found["prefix"]:
        return None
    for part in [text] if found["card"] else filter(str.isdecimal, text.split()):
        if 13 <= len(digits := _digits(part)) <= 19 and digits[0] in "23456" and luhn.is_valid(digits):
            return CARD
    return PHONE if text.lstrip("(")[0] == "+" and phonenumbers.is_possible_number_string(text, "US") else None


def _by_shape(found: re.Match[str]) -> str | None:
    """What a number probably is, where nothing says."""
    import phonenumbers

    text, size = found[0], len(_digits(found[0]))
    if found["card"]:
        return CARD  # mistyped, perhaps, and still most of a card's number
    if found["prefix"] or size < 7 or re.fullmatch(r"\d+\.\d+", text):
        return None
    groups = len(re.findall(r"\d+", text))
    if size > 8 and (text[0] in "+(0" or groups > 2) or re.fullmatch(r"\d{3}-\d{4}|\d{4,5}-\d{4}(?<!20\d\d)", text):
        is_several = size > 15 and " " in text
        return PHONE if is_several or any(phonenumbers.is_possible_number_string(text, r) for r in REGIONS) else None
    readings = [(text, region) for region in DIALLED_WITHOUT_ZERO] + [(f"+{text}", "US")] * (size > 10)
    for number, region in readings if size >= 10 else ():
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.is_valid_number(phonenumbers.parse(number, region)):
                return PHONE
    return None
