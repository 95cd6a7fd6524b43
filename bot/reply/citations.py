"""Turning a model's answer into citations that code can vouch for."""

import re
from collections.abc import Sequence

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.index import words
from greenroom.bot.reply.invented import SEAL, carry_numbers
from greenroom.bot.reply.places import place_in_words
from greenroom.bot.reply.references import CODE, MARK, MARKS, Known, is_notation, numbers
from greenroom.bot.reply.source_lists import without_source_lists

NOT_COVERED = "[none]"
QUOTE_CHARS = 200
SUPPORT = 0.5  # the share of a sentence's new words that a source must hold to be credited without a number
CLOSEST = 2

_NONE = re.compile(rf"{CODE}|(?P<none>(?:\s|(?<![\w\]]))(?i:{re.escape(NOT_COVERED)}))", re.DOTALL)
_CHOICE = re.compile(r"^\W{0,4}?(\[\d+\])\W{0,3} \w", re.MULTILINE)
_SENTENCE = re.compile(rf"\S.*?(?:(?:[.!?]+[\"'”’)]*(?=\s|$|\[)|[。！？])(?: ?{MARK})*|$)", re.MULTILINE)
_MID_SENTENCE_BREAK = re.compile(r"(?<=[^\W\d_]|,)\n(?=[a-zà-ÿа-я]\w*[ .,])")
_MATERIAL = r"(?:files?|documents?|sources?|passages?|excerpts?|texts?|context|materials?|notes|pages)"
_DENIAL = re.compile(
    rf"\b{_MATERIAL}\b[^.!?]{{0,40}}(?:n['’]t|\bnot|\bnever) (?:\w+ ){{0,2}}"
    r"(?:cover|mention|say|contain|address|includ|answer|specif|provid|stat|discuss|tell|have)"
    rf"|(?:\bnot|n['’]t|\bcannot|\bnothing|\bno|\bnone)\b[^.!?]{{0,70}}\b(?:in|by|from|of) (?:\w+ ){{1,2}}{_MATERIAL}\b"
    rf"|\b{_MATERIAL} (?:says? nothing|(?:is|are) silent|(?:makes?|contains?|has|have) no)\b"
    r"|\bI (?:do not|don['’]t) know\b|\bI (?:can ?not|can['’]t|could not|couldn['’]t) (?:find|answer)\b",
    re.IGNORECASE,
)


def conclude(answer: str, sources: Sequence[Source], question: str, asked: bool = True) -> tuple[str, Notice | None]:
    """The answer without citations that match no source, and the source list to put under it.

    `asked` is false for ordinary talk, which may have nothing to do with the sources that it was shown.
    """
    marked = _NONE.sub(lambda found: "" if found["none"] else found[0], answer)
    known = Known(sources, question)
    unlisted = without_source_lists(marked, known)
    text, claims = _check_numbers(carry_numbers(unlisted.text, unlisted, known), sources, question)
    if claims:
        return text, _listing(tr("Sources:"), claims, sources, question)
    if marked != answer or any(_denies(sentence, sources) for sentence in _SENTENCE.findall(text)):
        return text or tr("The files do not cover that."), None
    if matches := _by_wording(text, sources, question):
        return text, _listing(tr("Sources (matched by wording):"), matches, sources, question)
    closest = dict.fromkeys(range(1, min(len(sources), CLOSEST) + 1), "") if asked else {}
    return text, _listing(tr("Closest passages (the answer cites none):"), closest, sources, question)


def _check_numbers(answer: str, sources: Sequence[Source], question: str) -> tuple[str, dict[int, str]]:
    """The answer with only its true citations, and for each source the sentences that cite it."""
    material = "\n".join([question, *(source.text for source in sources)])
    sentences = list(_SENTENCE.finditer(answer))
    claims: dict[int, str] = {}
    choices = {found.start(1) for found in _CHOICE.finditer(answer)}

    def check(found: re.Match[str]) -> str:
        if not found["marks"] or is_notation(found, material) or (len(choices) > 1 and found.start("marks") in choices):
            return found[0]
        sentence = next((s[0] for s in sentences if s.end() > found.start("marks")), "")
        cited = [number for number in dict.fromkeys(numbers(found["marks"])) if 1 <= number <= len(sources)]
        if _denies(sentence, sources):
            return ""
        for number in cited:
            claims[number] = f"{claims.get(number, '')} {re.sub(MARK, '', sentence)}"
        return found["space"] + "".join(f"[{number}]" for number in cited) if cited else ""

    return MARKS.sub(check, answer).strip(), claims


def _denies(sentence: str, sources: Sequence[Source]) -> bool:
    """Whether the sentence says that the answer is missing, rather than repeating a source that has a `not` in it."""
    if not (denial := _DENIAL.search(sentence)) or re.search(r"\b(but|though|although|however)\b", sentence):
        return False
    own = set(words(sentence[denial.start() :]))
    return not any(own and len(own & set(words(source.text))) >= 0.8 * len(own) for source in sources)


def _by_wording(answer: str, sources: Sequence[Source], question: str) -> dict[int, str]:
    """For a model that writes no numbers: the source that holds most of what each sentence adds to the question."""
    held = [set(words(source.text)) for source in sources]
    matches: dict[int, str] = {}
    for sentence in _SENTENCE.findall(answer) if sources else ():
        said = set(words(sentence))
        new = said - set(words(question))
        best = max(range(len(held)), key=lambda index: (len(new & held[index]), len(said & held[index])))
        if new and len(new & held[best]) >= SUPPORT * len(new):
            matches[best + 1] = f"{matches.get(best + 1, '')} {sentence}"
    return matches


def quotation(source: Source, claim: str, question: str) -> str:
    """The words of the source that bear most on the claim. They are cut from its text, so they cannot be invented."""
    asked = set(words(question))
    said = set(words(claim)) - asked

    def bearing(text: str) -> tuple[int, bool]:
        held = set(words(text))
        return 2 * len(said & held) + len(asked & held), len(text) > QUOTE_CHARS / 5

    flowing = source.text if " | " in source.text else _MID_SENTENCE_BREAK.sub(" ", source.text)
    sentence = max((" ".join(found.split()) for found in _SENTENCE.findall(flowing)), key=bearing, default="")
    if len(sentence) <= QUOTE_CHARS:
        return sentence
    starts = [0, *(found.end() for found in re.finditer(r"[,;:|] |[，、；]|\S{1,20} (?=\S)|\S{20}", sentence))]
    windows = [sentence[start : start + QUOTE_CHARS] for start in starts]
    best = max(windows, key=bearing)
    return best if sentence.endswith(best) or " " not in best[-30:] else best.rpartition(" ")[0]


def _listing(title: str, claims: dict[int, str], sources: Sequence[Source], question: str) -> Notice | None:
    lines = []
    for number, claim in sorted(claims.items()):
        source = sources[number - 1]
        quoted = quotation(source, claim, question)
        label = f"[{number}] {', '.join(filter(None, [source.title, place_in_words(source.place)]))}"
        lines.append(f"{label}: “{quoted}”" if quoted and quoted in " ".join(source.text.split()) else label)
    return Notice("\n".join([f"{SEAL} {title}", *lines])) if lines else None
