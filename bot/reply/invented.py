"""Taking out of every reply what would pass for a citation, though nothing retrieved stands behind it."""

import re

from greenroom.bot.base.language import translatable
from greenroom.bot.reply.references import CODE, FILE, MARKS, PAGE, SOURCE_WORD, Known, is_notation, numbers
from greenroom.bot.reply.source_lists import Unlisted, ends_a_clause, without_source_lists

SEAL = "📎"  # begins the heading of code's lists of sources, and no line of a persona's
UNCHECKED = translatable("The sources that this reply names were not looked up, and may not exist.")

_SEALS = rf"(?:[{SEAL}🖇]\ufe0f?|&#0*128206;|&#x0*1f4ce;|:paperclips?:)"
_FORGED_SEAL = re.compile(rf"^([^\w\n]{{0,20}}?|[\W_]{{0,8}}?)(?:{_SEALS} *)+(?=[^\n]*\w|\s*\n)", re.I | re.M)
_WORTH_READING = re.compile(rf"[\n\[(（【:：{SEAL}🖇&]|\w\.\w")
_ASIDE = re.compile(
    rf"{CODE}|(?P<aside>[ \t]?(?<!\])[*_]?[(（\[【](?P<inside>[^()（）\[\]【】\n]{{3,200}})[)）\]】][*_]?(?!\())"
    rf"|(?P<tail>(?:(?<=[.!?\]]) +|(?<=[。！？]))[*_]*{SOURCE_WORD}[*_]* ?[:：]"
    r"[^\n]*?(?:(?<=\w\w\w|..\d)\.(?= [^\W\d])|(?=\n|\Z)))",
    re.I | re.S,
)
_ASIDE_SO_FAR = re.compile(
    rf"[ \t]?[(（\[【][^()（）\[\]【】\n]{{0,200}}\Z"
    rf"|(?:(?<=[.!?\]]) +|(?<=[。！？]))[*_]*{SOURCE_WORD}[*_]* ?(?:[:：].*)?\Z",
    re.I,
)
_LABELLED = re.compile(rf"\W*{SOURCE_WORD}\W{{0,3}}[:：]\W*(?P<name>.*?)\W*$", re.I)
_FILE_AND_PAGE = re.compile(rf"{CODE}|(?P<reference>{FILE.pattern}[*_]*,? (?:\w+ )?(?:{PAGE.pattern}))", re.I | re.S)
# After these, brackets are a value or a choice: `it returns [1].`
_TAKES_A_VALUE = re.compile(
    r"(?:[:=→>+]|\b(?:is|are|was|be|becomes?|returns?|gives?|gets?|prints?|yields?|leaves|to|of|with|or|and|now|just"
    r"|list|array|index|press|type|choose|chose|pick|select|option))\Z",
    re.I,
)
_ABOUT_CODE = re.compile(r"`|\b(?:ind[ie]x|arrays?|lists?|elements?|variables?|functions?|code|python)\b", re.I)
_LINK = re.compile(r"(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)]", re.I)


def without_invented(text: str, known: Known, finished: bool = True) -> tuple[str, bool]:
    """The words to show; and whether they still name sources that could not be taken out, or checked.

    An unfinished text also loses whatever at its end may yet turn out to be a citation.
    """
    if not _WORTH_READING.search(text):
        return text, False
    while (unsealed := _FORGED_SEAL.sub(r"\1", text)) != text:
        text = unsealed
    unlisted = without_source_lists(text, known, finished)
    text = _without_marks(
        _ASIDE.sub(lambda found: "" if _is_invented(found, known) else found[0], unlisted.text), unlisted, known
    )
    if not finished:
        return _without_undecided(text, known), False
    in_prose = [found["reference"] for found in _FILE_AND_PAGE.finditer(text) if found["reference"]]
    return carry_numbers(text, unlisted, known), unlisted.doubtful or not all(map(known.vouches_for, in_prose))


def carry_numbers(text: str, unlisted: Unlisted, known: Known) -> str:
    """A model that cited only in its own list still meant those sources."""
    meant = [f"[{number}]" for number in sorted(unlisted.numbers) if 1 <= number <= len(known.sources)]
    if not text or not meant or text.endswith("```") or any(found["marks"] for found in MARKS.finditer(text)):
        return text
    return f"{text} {''.join(meant)}"


def _is_invented(found: re.Match[str], known: Known) -> bool:
    if not (said := found["inside"] or found["tail"]) or said in known.material:
        return False
    if "†" in said and found[0].endswith("】"):
        return True
    if label := _LABELLED.match(said):
        named = FILE.search(said) or PAGE.search(said)
        repeated = not named and label["name"].casefold() in known.material.casefold()
        return not (repeated or known.vouches_for(said))
    paged = any(_is_cited_page(page, known) for page in PAGE.finditer(said))
    # In plain talk, a file's name alone is more often an example than a source.
    filed = FILE.search(said) and len(said.split()) <= 3 and any(source.document for source in known.sources)
    return bool(paged or filed) and not known.vouches_for(said)


def _is_cited_page(page: re.Match[str], known: Known) -> bool:
    before, after = page.string[: page.start()], page.string[page.end() :]
    if FILE.search(page.string):
        return True
    # In plain talk these are a law, or a stage direction: (turning to page 4).
    is_talk = page[0].startswith("§") or (len(before.split()) > 1 and "," not in before and "." not in page[0])
    return not after.strip(" .*_") and bool(known.sources or not is_talk)


def _may_be_indexed(before: str, text: str, known: Known) -> bool:
    """`row[1]` and `items[1]` are; `the capital[1]` is only in talk about code."""
    name = re.search(r"(?:\b[a-z]\w*|[\])]|\b[A-Z])\Z", before, re.ASCII)
    like_a_word = name and re.fullmatch(r"[a-z]{4,}[a-rt-z]", name[0])
    return bool(name and (not like_a_word or _ABOUT_CODE.search(f"{known.question}\n{text}")))


def _without_marks(text: str, unlisted: Unlisted, known: Known) -> str:
    def checked(found: re.Match[str]) -> str:
        if not (marks := found["marks"]) or is_notation(found, known.material):
            return found[0]
        cited, before = numbers(marks), text[max(0, found.start() - 20) : found.start()]
        if any(1 <= number <= len(known.sources) for number in cited):
            return found[0]
        if unlisted.numbers.intersection(cited) or re.search(r"[\^【a-zA-Z]", marks):
            return ""
        is_index = not found["space"] and _may_be_indexed(before, text, known)
        is_value = 0 in cited or "," in marks or marks in known.question or _TAKES_A_VALUE.search(before)
        return found[0] if is_index or is_value or not ends_a_clause(found) else ""

    return MARKS.sub(checked, text)


def _without_undecided(text: str, known: Known) -> str:
    if text.count("```") % 2 == 0 and (begun := _ASIDE_SO_FAR.search(text, max(0, len(text) - 300))):
        text = text[: begun.start()]
    if real := {source.url for source in known.sources if source.url}:  # a look-up shows no other links
        return _LINK.sub(lambda link: link[0] if link[0] in real else "", text)
    return text
