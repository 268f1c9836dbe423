"""The words for who speaks, and for what nobody says."""

import re
from functools import lru_cache

from ...models.conversation import MACHINE_ROLES, known_side
from .names import has_named, plain_word
from .values import TRUTHS

MACHINE, NOTE, EVENT, NO_TEXT = "system or tool messages", "internal notes", "events", "no text"
ABOVE_SPEAKERS, WITHDRAWN = "lines above the first speaker", "deleted or unsent messages"
SPEAKERS = MACHINE_ROLES | {"functioncall", "functionresponse", "toolcall", "toolresult", "observation", "ipython"}
REPEATS, REJECTED = "repeats of earlier messages", "answers that were not chosen"
EVENT_LINE = re.compile(
    r"\W*(?:[^\s:]+ ){1,4}(?:joined|left|entered) the (?:chat|conversation|call|room|meeting|session)\W*"
    r"|\W*(?:chat|conversation|call|session) (?:has )?(?:started|ended|closed)\W*"
    r"|(?:transcribed|transcript generated) (?:by|with) (?:https?://\S+|[\w-]+\.(?:ai|com|io))\W*",
    re.I,
)
MORE_SIDES = {
    **dict.fromkeys(("incoming", "lead", "prompter", "usermessage", "humanmessage", "question", "buyer"), True),
    **{"external": True, "internal": False},
    **dict.fromkeys(("outgoing", "outboundapi", "outboundreply", "outboundcall", "ai", "model", "staff"), False),
    **dict.fromkeys(("apimessage", "botmessage", "aimessage", "answer", "seller", "liveagent", "virtualagent"), False),
    **dict.fromkeys(("representative", "rep", "advisor", "csr", "supportagent"), False),
    **dict.fromkeys(("adviser", "therapist", "counsellor", "counselor", "supporter", "helper", "technician"), False),
    **dict.fromkeys(("seeker", "helpseeker", "patient", "shopper", "passenger"), True),
    **dict.fromkeys(("consumer", "kunde", "kundin", "cliente", "klant", "usuario", "utilisateur", "nutzer"), True),
    **dict.fromkeys(("mitarbeiter", "berater", "agente", "atendente", "asesor", "conseiller", "medewerker"), False),
}
# MO and MT are a text message that a phone sent, and one that it got.
DIRECTIONS = {
    **dict.fromkeys(("in", "inbound", "incoming", "received", "mo"), "inbound"),
    **dict.fromkeys(("out", "outbound", "outgoing", "sent", "mt"), "outbound"),
}


@lru_cache(maxsize=4096)
def side_of(word: str, column: str | None = None) -> bool | None:
    """True for the customer and False for the helpdesk. `column` gives a yes, a no or a direction its meaning."""
    plain = plain_word(word)
    if column and (truth := TRUTHS.get(plain)) is not None:
        return truth if has_named([column], "inbound") else not truth if has_named([column], "outbound") else None
    if column and (plain_word(column).endswith("direction") or has_named([column], "kind")):
        plain = DIRECTIONS.get(plain, plain)
    # As in "Customer (Una)" or "Una - Visitor". A meeting's "(Guest)" may be anyone.
    is_customer = not {"customer", "visitor", "caller"}.isdisjoint(map(plain_word, re.split(r"\(| [-–] ", word)))
    return is_customer or MORE_SIDES.get(plain, known_side(plain))


def is_event(text: object) -> bool:
    """Whether words that nobody speaks announce a coming or going. "I left the chat" is a person's own."""
    return isinstance(text, str) and len(text) < 120 and not text.startswith("I ") and bool(EVENT_LINE.fullmatch(text))
