"""A customer's names: which columns give them, and where they stand in a text."""

import re
from collections.abc import Collection
from functools import lru_cache

from ...data.vocabulary.names import plain_word
from ...models.sides import known_side

NAME = "[name]"
CUSTOMERS = (
    "customer|client|(?:end)?user|requeste?o?r|reporter|submitter|contact|visitor|caller|guest|member|buyer|lead|holder"
    "|patient|passenger|subscriber|applicant|tenant|student|shopper|complainant|kunden?|cliente|nutzer"
)
# In a table of messages these name whoever wrote the row, who may be the agent.
_WRITERS = "(?:(?<!end)user|sender|author|from|(?:created|raised|opened|submitted|reported|requested)by)"
_NAME = "(?:(?:first|last|full|sur|given|family|middle|display|screen|user|nick|real|vor|nach)?name|handle)"
NAME_COLUMN = re.compile(f".*(?:{CUSTOMERS}|{_WRITERS})|.*{_NAME}(?:of)?(?:the)?(?:{CUSTOMERS})?|nom(?:bre|e)?|naam")
WRITER_COLUMN = re.compile(f"(?:.*{_WRITERS}|speaker|participant|person|actor|sentby)?{_NAME}?")
# Any other "... name" is taken for a customer's, since a wrong guess that way hides too much and leaks nothing.
OTHER_NAMES = re.compile(
    "(?:agent|assignee|assignedto|owner|operator|admin|staff|teammate|rep|bot|assistant|team|group|queue|department"
    "|inbox|channel|brand|company|org|organi[sz]ation|store|product|item|plan|campaign|project|app|service|category"
    "|topic|intent|tag|skill|status|type|event|form|macro|file|host|domain|page|country|city|region|language|browser"
    "|device|model|prompt|variant|version|experiment|run|trace|span|chain|flow|function|tool|toolcalls)"
    f"(?:user|lead|member|contact)?{_NAME}?$|^(?:is|has|by|to|per)(?:{CUSTOMERS})$"
)
# A word with its accents, which may be characters of their own. Placeholders are matched so as to be left alone.
WORD = re.compile(r"\[[a-z]+\]|[\u3040-\ud7ff]+|(?:[^\W\d_\u3040-\ud7ff][\u0300-\u036f]*)+")
UNSPACED_SCRIPT = re.compile("[\u0900-\u0eff\u3040-\ud7ff]")
NO_NAME = re.compile("mrs?|ms|miss|dr|the|and|of|anonymous|unknown|speaker|web|end|none|null|yes|no|true|false|me|you")
# Names that are everyday words too. In lower case they are a name only where the words around them say so.
ALSO_A_WORD = re.compile(
    "an|so|in|to|he|do|go|on|or|my|be|de|da|di|du|el|la|le|del|der|den|van|von|can|may|will|bill|mark|grant|page|long"
    "|price|day|young|case|hope|joy|faith|grace|rose|dawn|summer|june|april|chase|pat|sue|rob|max|art|ray|frank|rich"
    "|chance|miles|lane|key|best|good|love|little|short|small|strong|new|read|call|cook|book|cash|bank|banks|power"
    "|free|field|hall|hill|park|street|house|home|ward|wood|stone|king|bell|ball|box|post|more|still|just|early|weeks"
    "|west|north|south|white|black|brown|green|gr[ae]y|gold|sharp|swift|wise|hunt|cross|rush|law|man|son|sun|low|hang"
    "|link|card|chip|major|mercy|patience|penny|guy|drew|carry|wait|way|said|than|them|song|soon|hour|money|friend"
)
INTRODUCED = re.compile(
    r"(?:^|\n|\b(?:i am|i['’]?m|this is|name is|name:|mrs?|ms|dr|hi|hello|dear|regards|thanks)[\s,.]+)\Z", re.I
)
ENDS_A_PHRASE = re.compile(r"\s*(?:[,.!\n]|here\b|$)")
STARTS_A_QUESTION = re.compile(r"(?:Do|Will|May|Can) (?:you|I|we|it|they|not|the|this|that|my)\b")
MOST_WORDS_IN_A_NAME = 5
FullNames = set[tuple[str, ...]]  # each as its words


@lru_cache(1024)
def is_name_column(plain_name: str, on_a_customers_row: bool) -> bool:
    if OTHER_NAMES.search(plain_name) or not NAME_COLUMN.fullmatch(plain_name):
        return False
    return on_a_customers_row or not WRITER_COLUMN.fullmatch(plain_name)


def name_words(name: str) -> tuple[str, ...]:
    words = (plain_word(word) for word in WORD.findall(name) if word[0] != "[")
    return tuple(word for word in words if len(word) > 1 and not NO_NAME.fullmatch(word) and known_side(word) is None)


def spellings(name: str) -> FullNames:
    """A name that is given as "Ferreira, Joaquim" is written the other way round too."""
    family, _, given = name.partition(",")
    return {name_words(name), name_words(f"{given} {family}")} - {()}


class Names:
    """`known` has every customer in the export, so that one is also found in another's conversation."""

    def __init__(self, names: Collection[str], known: FullNames) -> None:
        self._known, own = known, {words for name in names for words in spellings(name)}
        self._parts = {word for words in own for word in (*words, "".join(words))}
        # Handles such as zoe_m92, and names in scripts that put no spaces around them, are looked for as they are.
        whole = {part for name in names for part in name.split() if len(part) > 1 and UNSPACED_SCRIPT.search(part)}
        whole |= {name.replace(" ", "") for name in names if UNSPACED_SCRIPT.search(name) and len(name) > 1}
        patterns = [re.escape(name) for name in sorted(whole, key=len, reverse=True)]
        patterns += [rf"(?<!\w){re.escape(name)}(?!\w)" for name in names if re.fullmatch(r"(?=.*\d)\S{4,}", name)]
        self._whole = re.compile("|".join(patterns), re.I) if patterns else None

    def redacted(self, text: str) -> str:
        if self._whole:
            text = self._whole.sub(NAME, text)
        words = list(WORD.finditer(text))
        keys = ["" if word[0][0] == "[" else plain_word(word[0]) for word in words]
        hidden = {place for place, key in enumerate(keys) if key in self._parts and _is_name(key, words[place])}
        for size in range(2, MOST_WORDS_IN_A_NAME + 1):
            for start in range(len(keys) - size + 1):
                if tuple(keys[start : start + size]) in self._known:
                    hidden.update(range(start, start + size))
        pieces, end = [], 0
        for place in sorted(hidden):
            pieces += [text[end : words[place].start()], NAME]
            end = words[place].end()
        return re.sub(r"\[name\](?:[ '’-]\[name\])+", NAME, "".join([*pieces, text[end:]]))


def _is_name(key: str, word: re.Match[str]) -> bool:
    if not ALSO_A_WORD.fullmatch(key):
        return True
    if not word[0].islower():
        return not STARTS_A_QUESTION.match(word.string, word.start())
    before = word.string[max(0, word.start() - 20) : word.start()]
    return bool(INTRODUCED.search(before) and ENDS_A_PHRASE.match(word.string, word.end()))
