"""The roles and directions that name a side in an export, beyond those of `models/roles.py`."""

import re
from functools import lru_cache

from ...models.sides import known_side
from ..vocabulary.names import has_named, plain_word
from ..vocabulary.values import TRUTHS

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
