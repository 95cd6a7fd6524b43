"""Telling a name that someone is called by from one that is talked about, by what stands around it.

Punctuation sets a call apart in every language. The words here only spare people a comma, so a doubt is no call.
"""

import regex


def _any(words: str) -> str:
    spelt = "|".join(words.split()).replace("_", " ")
    return rf"(?:{spelt})(?!(?<!\p{{Han}}|\p{{Hiragana}}|\p{{Hangul}})[\w'’])"


HELLO = _any("""
    hi hello hiya dear (?:good_)?(?:morning|evening) hola buenos_días querid[oa] hallo liebe?r?
    guten_(?:morgen|tag) bonjour bonsoir salut chère? ciao buongiorno olá oi привет здравствуй(?:те)? привіт cześć
    merhaba selam يا مرحبا नमस्ते 안녕(?:하세요)? 你好 您好 嗨 こんにちは こんばんは おはよう
""")
# These also open a remark about someone: "hey Tobiah told me".
INTERJECTION = _any("hey ok okay yo oh so oye ey hé эй слушай ねえ 喂")
GREETING = regex.compile(rf"[\s@¡¿*_]*(?:(?:{HELLO}|{INTERJECTION})[\s,!@、，！]*)?", regex.I)
GREETED = regex.compile(rf"(?<=(?:(?<!\w){HELLO} *|@))", regex.I)
CONJUNCTION = _any("and und et y e и と 和 그리고")
BETWEEN_NAMES = regex.compile(rf"[\s,&+/、，@]*(?:{CONJUNCTION}[\s@]*)?", regex.I)
LISTED = regex.compile(rf"\s*(?:&|{CONJUNCTION})", regex.I)

HONORIFIC = r"(?:-(?:san|chan|kun|sama)| ?[님씨]|さん|ちゃん|くん|君|さま|様|せんせい|先生|老师|啊|呀)?[*_]*"
PAUSE = r"[ \t]*(?:$|\n|[,:;!?…~—–、。，：！？～،؟]|\.(?:\s|$|\.)|\p{Extended_Pictographic})| -+ "
YOU = _any("""
    you(?:['’]\\w+)? u please pls (?:can|could|would|will|do|did|are|have)_(?:you|u) (?:help|tell|show|give)_me help$
    por_favor puedes podrías bitte (?:kannst|bist|hast)_du (?:peux|es)-tu puoi você ты вы пожалуйста 你 您 请 너
""")
ASKS = _any("""
    what(?:['’]?s)? how why where when qué cómo wie warum comment pourquoi что как почему
""")
# Said of someone, these verbs would end otherwise, unless it is of several.
ORDERS = regex.compile(
    r"(?<!(?:&|\b(?:and|y)) \S+) +"
    + _any("explain write describe summari[sz]e translate suggest teach tell ayúdame explícame dime I(?:['’]\\w+)?"),
    regex.I,
)
INVERTED = regex.compile(r" +(?:is|was|does) (?:this|that|it|there)\b[^.!,]*\?", regex.I)
# "Tobi, my dog, is ill."
APPOSITION = regex.compile(
    ", "
    + _any("my our the who mi meine? mon ma mio meu мо[йя]")
    + "[^,.!?]*, "
    + _any("is was has had said says told \\w+ed es está dijo ist war hat sagte est è é \\w+л[аи]?")
    + r"[^.!?]*+(?!\?)",
    regex.I,
)
CALLED = regex.compile(rf"{HONORIFIC}(?:{PAUSE}| *(?:{YOU}|{HELLO}| ¿| {ASKS}))", regex.I)
GOES_ON = regex.compile(rf"{HONORIFIC}[ \t]", regex.I)
CALLING_PARTICLES, POLITE_PARTICLES = ("아", "야", "님아"), ("", "님", "씨")
SENTENCE_START = regex.compile(rf"(?<=(?:^|[.!?\n。！？])[^\w]*(?:(?:{HELLO}|{INTERJECTION})\W*)?)", regex.I)
LAST_WORD = regex.compile(r"(?<=[,、，] *)\w+ *(?:$|[.!?。！？])")


def is_call(text: str, name: regex.Match[str]) -> bool:
    """Whether a name at the start of a sentence calls its bearer."""
    if (particle := name["particle"] or "") not in POLITE_PARTICLES:
        return particle in CALLING_PARTICLES
    if GREETED.match(text, name.start()) and GOES_ON.match(text, name.end()):
        return True
    if ORDERS.match(text, name.end()) or INVERTED.match(text, name.end()):
        return True
    return bool(CALLED.match(text, name.end())) and not APPOSITION.match(text, name.end())


def is_written_as_name(text: str, name: regex.Match[str]) -> bool:
    """Whether a word is set apart as a call, or has a capital that its place does not explain."""
    if SENTENCE_START.match(text, name.start()):
        return is_call(text, name)
    return name[0].istitle() or bool(LAST_WORD.match(text, name.start()))
