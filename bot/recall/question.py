"""Reading a question: whether it is about anything, and whose words it asks for."""

from dataclasses import dataclass

import regex

from greenroom.bot.base.text import UNSPACED, fold
from greenroom.bot.index.keywords import STOP_WORDS, TOKEN, words
from greenroom.bot.index.points import name_tag
from greenroom.bot.index.wording import any_word, telling_words

# Not a bare "you": "do you remember" and "can you tell me" ask for nothing that the persona said.
_SECOND_PERSON = regex.compile(
    r"\b(?:did you|have you|you(?: \w+ed| said| told| gave| wrote| made| thought)|your|we|our)\b"
    r"|\b(?:dijiste|recomendaste|disseste|tu (?:m['’])?as|hast du|du hast|hai detto|ты \w+ла?)\b"
    r"|[네니]가|你(?:曾经?|之前|给我|向我|和我|跟我)*(?:说|推荐|建议|告诉|提)|あなたが"
)
_ASKS = regex.compile(
    r"[?؟]|^(?:what|who|when|where|which|how|why|did|tell|remind|summari[sz]e|recap|list)\b|[吗呢]|什么|뭐"
)
_ABOUT_THE_PAST = regex.compile(
    r"\b(?:did|was|were|said|told|happened|talk\w*|discuss\w*|mention\w*|remember|recall|remind|recap|summari[sz]e)\b"
)
_RECALLS_TALK = regex.compile(
    r"\b(?:(?:what|when|where|who|which|why|how)(?: \w+){0,3} did|what was)\b"
    r"|\b(?:you(?: once)? (?:said|told|recommended|suggested))\b"
    r"|\b(?:dij(?:e|iste)|gesagt|avais dit|говорила?|сказала?)\b|曾|[说荐到]过|[했였았었]지|っけ"
)
# For when there is no embedder to tell it by meaning.
_ABOUT_SELF = regex.compile(r"\b(?:(?:about|remember) me|who am i|what (?:do|did) i (?:do|love|like))\W*$")
_FOLLOW_UP_WORDS = frozenset(
    words("""
        tell told say said mean meant happen happened else ago long time date year month often many remember recall
        remind know detail elaborate explain specific example next wait anything something anyone first last ever
    """)
)
_WANTS_MORE = regex.compile(
    any_word("what when where who whom whose which why how more else continue go_on elaborate details? remind explain")
    + r"|\b(?:and|then|really|sure|so|that|it|he|she|they|there|did|was|were|since|again)\b.*\?"
)
_HOW_ARE_YOU = regex.compile(
    r"\b(?:how(?:['’]?s| is| are| r| was| have) (?:it|you|u|things|your)|what['’]?s up|and you)\b.*"
)
_AGREES = regex.compile(any_word("yes yeah yep sure please sí si sim oui ja да") + "|네|응|はい|好的")
_POINTS_BACK = regex.compile(
    any_word("""
        it its that this those these them they their he him his she her there then one ones
        eso esa ese ella él allí isso ele ela lá ça cela elle là dort damals davon dazu quello lì lui lei
        это того там тогда он она они его её их
    """)
    + "|그[게거건걸때분녀]|거기|그 사람|そ[れこの]|あれ|彼|[那它他她]"
)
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


def subject_words(text: str) -> set[str]:
    """Its words without those that any follow-up has."""
    return telling_words(text) - _FOLLOW_UP_WORDS


def only_follows_up(text: str) -> bool:
    """ "When was that?" and "tell me more" have no subject of their own. "How are you?" and "thanks" want none."""
    return not subject_words(text) and bool(_WANTS_MORE.search(_HOW_ARE_YOU.sub("", fold(text))))


def agrees(text: str) -> bool:
    return bool(_AGREES.match(fold(text)))


def points_back(text: str) -> bool:
    return bool(_POINTS_BACK.search(fold(text)))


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


def recalls_talk(text: str) -> bool:
    """Whether it asks what was said or done, which whole turns answer best."""
    return bool(_RECALLS_TALK.search(fold(text)))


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
