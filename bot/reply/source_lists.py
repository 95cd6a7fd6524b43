"""Telling a list of sources that a model wrote from its other lists, by shape and by place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from greenroom.bot.reply.references import FILE, MARK, MARKS, PAGE, PUBLICATION, SOURCE_WORD, Known, numbers

LONGEST_ENTRY = 200  # characters of an unfinished line, after which a preview no longer waits to see what it is
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(RAISED, "0123456789")

_DRESS = re.compile(r"^(?:\s|>|-#|#)+|[*_`\\\u200b-\u200f\u2060\ufeff](?! )|(?<=\S)[*_]+")
_ENTRY = re.compile(
    rf"(?P<bullet>[-*•+–—] ?|\(?(?P<count>\d{{1,3}})[.)、](?!\d) ?)?(?P<note>(?:{MARK})+|[{RAISED}]+)?:? *(?P<rest>.*)"
)
_LABEL = re.compile(r"(?P<label>[^:：.!?。,\[]{1,40}?) ?[:：](?!//|\d) *(?P<rest>.*)")
_SOURCES = re.compile(rf"\W*(?:my |cited )?{SOURCE_WORD}(?: (?:used|cited|consulted)| (?:and|&) \w+)?\W*", re.I)
_READING = re.compile(rf"(?<![a-z]){SOURCE_WORD}|\b(?:books?|read(?:ing)?|papers|articles|links|literatur)", re.I)
_RULE = re.compile(r"\s*(?:[-*_—─] ?){3,}\s*")
_CLAUSE_END = re.compile(r" ?(?:[.,;:!?)。，、！？]|$)", re.M)
_EITHER = re.compile(rf"{MARK}(?:(?:, ?| ?/ ?){MARK})*(?:,? [^\W\d]{{1,4}} |/){MARK}")
_RAISED_MARK = re.compile(rf"(?:(?<=[.!?,:\d])|(?<=\w{{3}}))[{RAISED}]+")


@dataclass
class _List:
    start: int  # lines, with the heading
    end: int
    heading: str  # a label of a few words, if there is one
    introduced: bool  # by a sentence that ends in a colon
    entries: list[re.Match[str]]


@dataclass(frozen=True)
class Unlisted:
    text: str
    numbers: frozenset[int] = frozenset()  # of the entries that went
    doubtful: bool = False  # a list stayed that may be of sources, or may be what was asked for


def without_source_lists(text: str, known: Known, finished: bool = True) -> Unlisted:
    lines = text.split("\n")
    bare = list(_undressed(lines))
    if not finished:
        del lines[(settled := _settled(bare)) :], bare[settled:]
    gone: set[int] = set()
    listed: set[int] = set()
    doubtful = False
    for found in _lists(lines, bare):
        before = "\n".join(line for at, line in enumerate(lines[: found.start]) if at not in gone).strip()
        if _cites(found, before, known):
            gone.update(range(_with_lead_in(found, bare), found.end))
            listed.update(number for entry in found.entries for number in _numbers(entry))
        elif _SOURCES.fullmatch(found.heading) and found.entries:
            published = any(_refers(entry["rest"]) for entry in found.entries)
            doubtful = doubtful or published or not _READING.search(known.question)
    kept = [line for at, line in enumerate(lines) if at not in gone]
    return Unlisted("\n".join(kept).strip() if gone or not finished else text, frozenset(listed), doubtful)


def ends_a_clause(mark: re.Match[str]) -> bool:
    """Whether the mark hangs on a statement, as a citation does, rather than being a word of it: `[1] or [2]?`"""
    text, start = mark.string, mark.start("marks")
    if not text[text.rfind("\n", 0, start) + 1 : start].strip(" -*>"):
        return False
    if any(choice.start() <= start < choice.end() for choice in _EITHER.finditer(text, max(0, start - 60), start + 60)):
        return False
    return bool(_CLAUSE_END.match(text, mark.end()) or text[: mark.start()].endswith((".", "!", "?", "。")))


def _with_lead_in(found: _List, bare: list[str | None]) -> int:
    """Where a list starts, with the paragraph that does nothing but announce it."""
    at = found.start - 1
    announces = found.introduced and at > 1 and bare[at - 1] == "" and not re.search(r"[\d.!?。]", bare[at] or "")
    return at - 1 if announces else found.start


def _undressed(lines: list[str]) -> Iterator[str | None]:
    """Each line without its markup; None for code."""
    fenced = False
    for line in lines:
        fences = line.count("```") + line.count("~~~")
        yield None if fenced or fences else "" if _RULE.fullmatch(line) else _DRESS.sub("", line).strip()
        fenced ^= fences % 2 == 1


def _entry(line: str) -> re.Match[str]:
    found = _ENTRY.match(line)
    assert found
    return found


def _numbers(entry: re.Match[str]) -> list[int]:
    return numbers((entry["note"] or entry["count"] or "").translate(_LOWERED))


def _is_marked(line: str) -> bool:
    return _entry(line).start("rest") > 0


def _is_label(line: str) -> bool:
    return 0 < len(line) <= 40 and len(line.split()) <= 3 and not re.search(r"[.!?。！？,]|[:：].", line)


def _refers(text: str) -> bool:
    return bool(FILE.search(text) or PAGE.search(text) or PUBLICATION.search(text))


def _locates(text: str) -> bool:
    """Whether it is a name and a place in it, or a file and words from it, and no sentence about them."""
    if (page := PAGE.search(text)) and re.search(r"[,(，、（:–—-] ?$|\.\w{2,4} $", text[: page.start()]):
        return not re.match(r",? \w", text[page.end() :])
    return bool((file := FILE.search(text)) and re.match(r"[^:]{0,40}: ?[\"“„«「]", text[file.end() :]))


def _settled(bare: list[str | None]) -> int:
    """How many lines of an unfinished text are known not to be the beginning of a list of sources."""
    *above, last = bare
    if last is None or len(last) > LONGEST_ENTRY:
        return len(bare)
    written = [at for at, line in enumerate(above) if line != ""]
    previous = above[written[-1]] or "" if written else ""
    if not written:
        undecided = last.startswith(("[", "【")) or _SOURCES.fullmatch(re.split("[:：]", last)[0])
        return 0 if undecided else len(bare)
    if _is_label(previous) and not _is_marked(previous):
        return written[-1]
    labelled = (label := _LABEL.match(last)) and _is_label(label["label"])
    barely_begun = len(last.split()) <= 3 and len(last) <= 20 and not re.search(r"[!?。！？]|\w{3}\.$", last)
    like_a_list = labelled or _is_label(last) or _is_marked(last) or _refers(last)
    return len(above) if barely_begun or like_a_list else len(bare)


def _lists(lines: list[str], bare: list[str | None]) -> Iterator[_List]:
    at = floor = 0
    while at < len(bare):
        line, at = bare[at], at + 1
        if not line:
            continue
        start, heading, entries = at - 1, "", []
        label = _LABEL.fullmatch(line)
        if _is_marked(line) or (_locates(line) and not label):
            entries = [_entry(line)]
        elif _is_label(line):
            heading = line
        elif label and _is_label(label["label"]) and label["rest"]:
            heading, entries = label["label"], [_entry(label["rest"])]
        elif _locates(line):
            entries = [_entry(line)]
        else:
            continue
        at = _read_entries(lines, bare, at, entries)
        while start > floor and bare[start - 1] == "":
            start -= 1
        introduced = not heading and start > 0 and (bare[start - 1] or "").endswith((":", "："))
        yield _List(start, at, heading, introduced, entries)
        floor = at


def _read_entries(lines: list[str], bare: list[str | None], end: int, entries: list[re.Match[str]]) -> int:
    """Add the entries that follow line `end`, and return where they end."""
    for at in range(end, len(bare)):
        if (line := bare[at]) == "":
            continue
        if line is None or (_is_label(line) and line.endswith((":", "：")) and not _is_marked(line)):
            break
        entry, adjoins = _entry(line), at == end
        if entries and adjoins and not entry["note"] and (lines[at][0] in ' \t"“' or line.startswith("http")):
            end = at + 1  # more of the entry above
            continue
        if entries and any(bool(entry[part]) != bool(entries[0][part]) for part in ("note", "bullet", "count")):
            break
        if not _is_marked(line) and not (_refers(line) and (adjoins or not entries)):
            break
        entries.append(entry)
        end = at + 1
    return end


def _cites(found: _List, before: str, known: Known) -> bool:
    """Whether the list backs up what was said before it, rather than being a part of the answer."""
    rests = [entry["rest"] for entry in found.entries]
    headed, asked = bool(_SOURCES.fullmatch(found.heading)), bool(_READING.search(known.question))
    if not rests:
        return headed and bool(before) and not asked and found.heading.endswith((":", "："))
    repeated = known.material if asked else known.question
    if all(len(rest) > 8 and rest.rstrip(".") in repeated for rest in rests):
        return False
    noted, referring = bool(found.entries[0]["note"]), sum(map(_refers, rests)) * 2 >= len(rests)
    own = {number for entry in found.entries for number in _numbers(entry)}
    if own and (noted or headed or (referring and not found.introduced)):
        cited = {
            n for mark in MARKS.finditer(before) if mark["marks"] and ends_a_clause(mark) for n in numbers(mark[0])
        }
        cited.update(numbers(" ".join(_RAISED_MARK.findall(before)).translate(_LOWERED)))
        if own <= cited or (own & cited and (referring or headed)):
            return True
    located = sum(map(_locates, rests)) * 2 > len(rests)
    filed = any(FILE.search(rest) for rest in rests)
    if noted and (located or any(rest.startswith(source.title) for rest in rests for source in known.sources)):
        return not asked or filed or bool(known.sources)
    if headed:
        return (located and filed) or (not asked and (referring or noted or bool(known.sources and before)))
    if asked or found.introduced or not before:
        return False
    return (located and (filed or bool(found.heading))) or (noted and all(map(_is_bare_reference, rests)))


def _is_bare_reference(text: str) -> bool:
    """`[1] Read letter.txt` may be a choice in a game; `[1] letter.txt` is not."""
    return bool(FILE.match(text) or PUBLICATION.search(text))
