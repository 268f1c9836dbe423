"""The words of a message that can tell its subject."""

import re

# Links, addresses, attachments, masks such as [name], <EMAIL>, #NAME# or PRS-ORG, and codes with three digits.
MASK = re.compile(
    r"(?<!\S)\S*(?:://|www\.|@)\S*|\[[^\]\n]{1,30}\]|<[^>\n]{1,30}>|\{+[^}\n]{1,30}\}+|#\w+#|\*{3,}|\b[xX]{4,}\b"
    r"|\b[A-Z]{2,}(?:[-_][A-Z]+)+\b|\b(?:EMAIL|NAME|URL|ADDRESS|PHONE(?:NUMBER)?|ALPHANUMERICID|REDACTED)\b"
    r"|(?<!\S)\S+\.(?i:jpe?g|png|gif|heic|pdf)\b|\b(?i:image|video|application)/[a-z]+\b"
    r"|(?<![\w#-])#?(?=(?:[A-Za-z-]*\d){3})[A-Za-z\d-]+"
)
WORD = re.compile(r"[^\W_](?:[\w\u0300-\u036f\u0900-\u0dff]|['-](?=\w))*")
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")

_GRAMMAR = """
a about after again all already also always am an and another any anymore anyone anything are aren't as at be because
been before being both but by can can't cannot cant could couldn't did didn't didnt do does doesn't doesnt doing don't
done dont each either else even ever every for from had hadn't has hasn't have haven't having he her here him his how
however i i'd i'll i'm i've if im in into is isn't it it's its ive just let let's may maybe me might mine more most much
must my myself never no nor not nothing now of off on once one only onto or other our out over really same she should
since so some somebody someone something still such than that that's the their them then there there's these they this
those though through to too u until up us very was wasn't we we're we've were what what's when where whether which while
who whom why will with without won't would wouldn't yet you you'd you'll you're you've your yours
"""
_COURTESY = """
able actually advance afternoon alright apologies appreciate ask asked asking assist assistance awesome best bye chat
cheers contact contacting cool correct course day dear evening exactly excuse fine give glad going good goodbye got
great greetings guys hello help helping hey hi hiya hmm hope hoping kind kindly know like look looking lot madam matter
meet moment morning need needed needs nice night nope oh ok okay perfect please pls plz possible query question
questions quick regarding regards right say see sir sorry sure team tell thank thanks thanx think thx today tried try
trying understand unfortunately want wanted wants welcome well wondering yeah yep yes yo issue issues problem problems
get getting seem seems apparently keep keeps colleague colleagues request
"""
# The commonest grammar and courtesy of the other languages in Latin letters that chats most often come in.
_ABROAD = """
aber auch auf bei bin bitte danke das dass dem den der die ein eine einen es für guten habe haben hallo ich ihr ist ja
kann mein meine meinem meinen meiner mich mir mit möchte nein nicht noch sie sind tag und von wie wir wurde zu
au avec avez bonjour bonsoir c'est ce dans de des du elle en est et il j'ai je la le les ma mais merci mes mon n'ai
ne non oui pas pour que qui suis sur un une vous
al buenas buenos con cómo del días el está gracias hola las lo los mi mis para pero por puedo qué quiero se sí tengo
una y bom boa com da dia e em eu meu minha na não o obrigada obrigado olá os quero sim um uma
buongiorno che ciao di grazie ho mia mio per sono bedankt dat een heb het ik kan maar mijn niet op te van voor
"""
EMPTY_WORDS = frozenset(f"{_GRAMMAR} {_COURTESY} {_ABROAD}".split())


def words_of(text: str) -> list[str]:
    return WORD.findall(text.replace("’", "'").lower())


def is_telling(word: str) -> bool:
    return word not in EMPTY_WORDS and not word.isdecimal() and (len(word) > 1 or not word.isascii())


def substance(text: str) -> int:
    """The number of telling words. Where a script has no spaces, two characters make one."""
    return sum(map(is_telling, words_of(UNSPACED_SCRIPT.sub(" ", text)))) + len(UNSPACED_SCRIPT.findall(text)) // 2
