"""Reading a question: whether it is about anything, and whose words it asks for."""

from dataclasses import dataclass

import regex

from greenroom.bot.base.text import UNSPACED, fold
from greenroom.bot.index.keywords import STOP_WORDS, TOKEN, words
from greenroom.bot.index.points import name_tag

_SMALL_TALK = """
    hi hello hey heya hiya yo sup howdy greetings good morning afternoon evening night day today tonight bye goodbye
    goodnight later soon see cya gn gm brb thanks thank thx ty cheers please pls welcome sorry ok okay k kk yes yeah yep
    yup nope nah sure right alright fine cool nice great awesome amazing perfect wow oh ah aw hm um uh oops lol lmao
    rofl omg xd love lovely sounds got get go going gotcha really much lot well true indeed agreed exactly interesting
    fair enough makes sense continue maybe everyone guys mate buddy friend u ur ya worries problem let one thing
    hola gracias adios vale buenos buenas dias noches bonjour salut merci oui hallo danke tschuss ja nein ciao grazie
    ola obrigado obrigada привет спасибо пока да нет ок хорошо ладно
"""
_SMALL_WORDS = frozenset(words(_SMALL_TALK))
_NOISE = regex.compile(r"\b(?:a?(?:h[aei]|j[ae]|х[ае]){2,}h?|l+o+l+|h+m+|h+e+y+|h+i+|w{2,})\b")
_UNSPACED_SMALL_TALK = regex.compile(
    "안녕(?:하세요)?|고마워요?|감사(?:합니다|해요)|잘 ?자요?|좋아요?|알겠어요?|[네응]|[\u1100-\u11ff\u3131-\u318e]"
    "|こんにちは|こんばんは|おはよう|ありがとう|ございます|おやすみ(?:なさい)?|はい|うん|了解"
    "|[你您]好|[谢謝]{2}你?|早上好|晚安|再见|好的|[哈嗯好]"
)
_FIRST_PERSON = regex.compile(
    r"\b(?:i|im|my|mine|myself|about me|yo|mis?|je|j|mon|mes|ich|mein\w{0,2}|eu|meu|minha|mio|mia|я|меня|мо[йяеёию])\b"
    r"|\b(?:나는|내가|내|나의|난|제가|제|저는|저의)\b|私|僕|俺|我(?![们們])"
)
# Not a bare "you": "do you remember" and "can you tell me" ask for nothing that the persona said.
_SECOND_PERSON = regex.compile(
    r"\b(?:did you|have you|you(?: \w+ed| said| told| gave| wrote| made| thought)|your|we|our)\b|[네니]가|你(?:说|推荐)"
)
_ASKS = regex.compile(
    r"\?|^(?:what|who|when|where|which|how|why|did|tell|remind|summari[sz]e|recap|list)\b|[吗呢]|什么|뭐"
)
_ABOUT_THE_PAST = regex.compile(
    r"\b(?:did|was|were|said|told|happened|talk\w*|discuss\w*|mention\w*|remember|recall|remind|recap|summari[sz]e)\b"
)
_ABOUT_SELF = regex.compile(r"\b(?:about me|who am i|remember me|what (?:do|did) i (?:do|love|like))\b")
_POSSESSIVE = regex.compile(r"['’]s$")
MOST_WORDS = 80


@dataclass(frozen=True, slots=True)
class Mention:
    """Words of the question that may be a speaker's name."""

    tag: str
    start: int
    end: int
    calling: bool  # as in "Sage, what did I say?", which asks nothing about Sage
    leading: bool  # it opens the message, which is how a persona is called even without a comma


def is_small_talk(text: str) -> bool:
    return not set(words(_UNSPACED_SMALL_TALK.sub(" ", _NOISE.sub(" ", fold(text))))) - _SMALL_WORDS


def speaks_of_self(text: str) -> bool:
    return bool(_FIRST_PERSON.search(fold(text)))


def is_about_self(text: str) -> bool:
    return bool(_ABOUT_SELF.search(fold(text)))


def speaks_of_listener(text: str) -> bool:
    return bool(_SECOND_PERSON.search(fold(text)))


def is_question(text: str) -> bool:
    return bool(_ASKS.search(fold(text)))


def asks_about_the_past(text: str) -> bool:
    """Of a question that is not in English, only that it is a question can be told."""
    folded = fold(text)
    english = sum(token in STOP_WORDS for token in TOKEN.findall(folded)) > 1
    return bool(_ASKS.search(folded) and (not english or _ABOUT_THE_PAST.search(folded)))


def possible_names(text: str) -> list[Mention]:
    tokens = list(TOKEN.finditer(text))[:MOST_WORDS]
    found = []
    for place, token in enumerate(tokens):
        word, start = _POSSESSIVE.sub("", token[0]), token.start()
        if UNSPACED.match(word):
            found += _unspaced_names(text, start, min(token.end(), start + MOST_WORDS))
            continue
        # "Will" and "Who" are names only where a capital says so.
        if fold(word) not in STOP_WORDS or (word.istitle() and len(word) > 1 and place > 0):
            found.append(_mention(text, start, token.end()))
            if word[0].isupper():
                found.append(_mention(text, start, token.end(), "first"))
        found += [_mention(text, start, last.end()) for last in tokens[place + 1 : place + 3]]
    return found


def without(text: str, mentions: list[Mention]) -> str:
    if not mentions:
        return text
    kept = [char for place, char in enumerate(text) if not any(name.start <= place < name.end for name in mentions)]
    return " ".join("".join(kept).split()).lstrip(",:，、 ")


def _unspaced_names(text: str, start: int, end: int) -> list[Mention]:
    spans = [(first, first + size) for first in range(start, end) for size in (2, 3, 4) if first + size <= end]
    return [_mention(text, first, last) for first, last in spans]


def _mention(text: str, start: int, end: int, kind: str = "name") -> Mention:
    before, after = text[:start].strip(" @"), text[end:].strip()
    first = not before or (len(before) < 8 and before.lower().strip(",!") in ("hi", "hey", "hello", "ok", "so"))
    opens = first and after.startswith((",", ":", "，", "、", "!"))
    closes = before.endswith((",", "，", "、")) and not after.strip("?!.？！。")
    name = _POSSESSIVE.sub("", text[start:end])
    return Mention(name_tag(name, kind), start, end, opens or closes, first and name == text[start:end])
