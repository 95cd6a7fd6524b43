"""Where in a turn its author says something about themselves."""

from collections.abc import Iterator
from itertools import islice

import regex

from greenroom.bot.index import wording
from greenroom.bot.memory.turns import Turn

Span = tuple[int, int]

MOST_IN_A_TURN = 64
LONGEST = 400  # characters; a longer sentence is taken clause by clause
READ_CHARS = 8000  # what is longer has been pasted
LONGEST_TITLE, SHORTEST_BESIDE_SPEECH = 60, 30
GAP, FILLER = "\0", "x"

_NOT_OWN = regex.compile(r"(?ms)```.*?(?:```|\Z)|^>>> .*|^> [^\n]*|`[^`\n]+`")
_SCRIPT_LINE = regex.compile(r"(?m)^(?:\[[^\]\n]{1,30}\] ?)?\p{Lu}[\w .'-]{0,24}: .*")
_QUOTED = regex.compile(
    r'"[^"]{1,1000}"|[“„][^“”„]{1,1000}[”“]|«[^«»]{1,1000}»|»[^«»]{1,1000}«|「[^「」]{1,1000}」|『[^『』]{1,1000}』'
    r"|(?<!\w)['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,1000}['’](?!\w)"
)
_SENTENCE_END = regex.compile(
    r"(?<!\b(?:Mrs?|Ms|Dr|St|Prof|Sra?|vs|e\.g|i\.e|\p{Lu}\.\p{Lu}))[.!?…؟।]+[)\]]*(?=\s|$)|[。！？]+|[\n\0]+"
)
_CLAUSE_END = regex.compile(
    r"[,;:](?=\s)|[，、；،]|\s[-–]\s|—|(?=\s(?:because|since|given that|porque|parce que|weil)\s)"
)
_REASON = regex.compile(r"(?i)(?:because|since|as|given|porque|parce|weil|I['’]m|I am|I have)\b")
_TRIMMED = regex.compile(r"[^\s\0,;:，、*•–—-](?:.*[^\s\0,;:，、–—-])?", regex.DOTALL)


def statements_in(turn: Turn) -> list[Span]:
    """Spans of `turn.text`: its first-person sentences that are no question or request."""
    is_own = turn.role == "person" and not turn.scripted
    return list(islice(_statements(turn.text[:READ_CHARS]), MOST_IN_A_TURN)) if is_own else []


def sentences_in(turn: Turn) -> list[Span]:
    """Every sentence in which the author tells something, about anyone."""
    own = _own_words(turn.text[:READ_CHARS])
    sentences = _pieces(own, (0, len(own)), _SENTENCE_END)
    return [
        span for start, end in sentences if not wording.asks(own[start:end]) for span in _shortened(own, (start, end))
    ]


def _statements(text: str) -> Iterator[Span]:
    own = _own_words(text)
    for start, end in _pieces(own, (0, len(own)), _SENTENCE_END):
        telling = _told_in_passing if wording.asks(own[start:end]) else _shortened
        for first, last in telling(own, (start, end)):
            # "My boss said" tells nothing without what he said.
            if last - first < SHORTEST_BESIDE_SPEECH and _is_beside_speech(own, first, last):
                continue
            if wording.is_first_person(own[first:last]) and not wording.is_small_talk(text[first:last]):
                yield first, last


def _own_words(text: str) -> str:
    """The text at the same length, with gaps for what others said, and with quoted titles made plain words."""

    def gap(found: regex.Match[str]) -> str:
        return "\n" * len(found[0])

    def quoted(found: regex.Match[str]) -> str:
        inner = found[0][1:-1]
        speech = len(inner) > LONGEST_TITLE or wording.says_i(inner) or inner.endswith(tuple(".!?。！？,"))
        return (GAP if speech else FILLER) * len(found[0])

    text = _NOT_OWN.sub(gap, text)
    labels = [line.partition(": ")[0].rpartition("]")[2] for line in _SCRIPT_LINE.findall(text)]
    if len(set(labels)) < len(labels):  # a pasted chat, in which someone speaks twice
        text = _SCRIPT_LINE.sub(gap, text)
    return _QUOTED.sub(quoted, text)


def _is_beside_speech(own: str, start: int, end: int) -> bool:
    before, after = own[max(start - 3, 0) : start].rstrip(" ,"), own[end : end + 3].lstrip(" ,:：、")
    opens_sentence, ends_sentence = own[start].isupper(), own[end - 1] in ".!。！"
    return (before.endswith(GAP) and not opens_sentence) or (after.startswith(GAP) and not ends_sentence)


def _pieces(text: str, span: Span, boundary: regex.Pattern[str]) -> list[Span]:
    ends = [found.end() for found in boundary.finditer(text, *span)]
    pieces = (_TRIMMED.search(text, start, end) for start, end in zip([span[0], *ends], [*ends, span[1]], strict=True))
    return [piece.span() for piece in pieces if piece]


def _told_in_passing(text: str, question: Span) -> list[Span]:
    """ "Since I can't drive" in "Since I can't drive, how do I get there?", and a reason that comes after."""
    clauses = _pieces(text, question, _CLAUSE_END)
    asking = [place for place, (start, end) in enumerate(clauses) if wording.asks(text[start:end].rstrip("?？؟"))]
    first = asking[0] if asking else len(clauses) - 1
    reason = next((start for start, _ in clauses[first + 1 :] if _REASON.match(text, start)), None)
    before = _shortened(text, (clauses[0][0], clauses[first - 1][1])) if first > 0 else []
    return before + ([] if reason is None else _shortened(text, (reason, question[1])))


def _shortened(text: str, sentence: Span) -> list[Span]:
    if sentence[1] - sentence[0] <= LONGEST:
        return [sentence]
    spans: list[Span] = []
    for start, end in _pieces(text, sentence, _CLAUSE_END):
        if spans and end - spans[-1][0] <= LONGEST // 2:
            spans[-1] = spans[-1][0], end
        else:
            spans += [(at, min(at + LONGEST, end)) for at in range(start, end, LONGEST)]
    return spans
