"""Turns, their parts and chunks as points. Tags say who may find a point; none of them holds anyone's words."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import chain
from zlib import crc32

from greenroom.bot.base.text import UNSPACED
from greenroom.bot.index.keywords import TOKEN, encode_text, tokens
from greenroom.bot.index.statements import MOST_IN_A_TURN, READ_CHARS, Span, statements_in
from greenroom.bot.index.vectors import Point, Scope, Sparse
from greenroom.bot.index.wording import gives_particulars, tells_of_change, tells_when
from greenroom.bot.memory.turns import Audience, Turn

TURNS = Scope((("turn",),))
CHUNKS = Scope((("chunk",),))
# One point in so many carries a tag, so that a search can learn how ordinary points score without fetching them all.
SAMPLES = {4: "1/4", 16: "1/16", 64: "1/64", 256: "1/256"}
DM_PERSON = "dm-person"
PERSONA = "persona"
STATED = "stated-"
CHANGE = "change"  # on a statement that may overturn an earlier one
# The cost of a dense vector grows with the text, and its meaning blurs. So a person's long turn has further pieces.
EMBEDDED_CHARS, OVERLAP = 500, 60
# A turn's parts are its statements, and after them those pieces.
FIRST_PART, PARTS = 1 << 61, MOST_IN_A_TURN + READ_CHARS // (EMBEDDED_CHARS - OVERLAP)
# In standard deviations of a chat's scores.
FOR_A_STATEMENT, FOR_PARTICULARS, FOR_A_TIME, FOR_A_QUESTION = 0.25, 0.4, 0.4, -0.3
WORDS_IN_A_TURN, WORDS_IN_A_STATEMENT, WORDS_IN_A_CHUNK = 15, 7, 100


def points_of(turn: Turn) -> list[Point]:
    """The turn's own point, then those of its parts."""
    stated, tags = statements_in(turn), [*_place_tags(turn), *_speaker_tags(turn)]
    size, substance = len(turn.line), _substance(turn, bool(stated))
    whole = Point(turn.id, Sparse([], []), tags, turn.at, turn.witnesses, size=size, substance=substance)
    sparse = encode_text(turn.whole_text, WORDS_IN_A_TURN)
    return [
        replace(whole, sparse=sparse, tags=["turn", *tags, *_sampled(turn.id)]),
        *_statement_points(turn, stated),
        *(replace(whole, id=point, span=span) for point, span in _pieces(turn).items()),
    ]


def texts_of(turn: Turn) -> dict[int, str]:
    """What to embed for each of its points."""
    text, stated = turn.whole_text, enumerate(statements_in(turn))
    return {
        turn.id: text[:EMBEDDED_CHARS],
        **{part_id(turn.id, number): turn.text[start:end] for number, (start, end) in stated},
        **{point: text[start:end] for point, (start, end) in _pieces(turn).items()},
    }


def _pieces(turn: Turn) -> dict[int, Span]:
    """A persona's replies have none: most are long, and the message that each answers leads to it."""
    length = 0 if turn.role == "persona" else min(len(turn.whole_text), READ_CHARS)
    step = EMBEDDED_CHARS - OVERLAP
    starts = enumerate(range(step, length - OVERLAP, step), MOST_IN_A_TURN)
    return {part_id(turn.id, number): (start, start + EMBEDDED_CHARS) for number, start in starts}


def _substance(turn: Turn, has_statements: bool) -> float:
    text = turn.whole_text[:EMBEDDED_CHARS]
    return round(
        FOR_A_STATEMENT * has_statements
        + FOR_PARTICULARS * gives_particulars(text)
        + FOR_A_TIME * tells_when(text)
        + FOR_A_QUESTION * turn.text.rstrip().endswith(("?", "？", "؟")),
        2,
    )


def part_id(turn: int, number: int) -> int:
    """Above any turn's id, and below any chunk's."""
    return FIRST_PART + turn * PARTS + number


def turn_of(part: int) -> int:
    return (part - FIRST_PART) // PARTS


def part_ids(turns: Iterable[int], most: int = PARTS) -> tuple[int, ...]:
    """The ids that the first `most` parts of each turn have, if they exist."""
    return tuple(chain.from_iterable(range(part_id(turn, 0), part_id(turn, most)) for turn in turns))


def checksum(turn: Turn) -> int:
    """A span means nothing once its turn has been edited."""
    return crc32(turn.text.encode(errors="replace"))


def _statement_points(turn: Turn, spans: Sequence[Span]) -> list[Point]:
    """Their tags differ from those of turns, so that no search of turns meets them."""
    tags = [STATED + tag for tag in (*_place_tags(turn), *owner_tags(turn))]
    found = []
    for number, (start, end) in enumerate(spans):
        point, text = part_id(turn.id, number), turn.text[start:end]
        marks = [CHANGE] if tells_of_change(text) else []
        sparse = as_stated(encode_text(text, WORDS_IN_A_STATEMENT))
        found.append(Point(point, sparse, tags + marks, turn.at, turn.witnesses, (start, end, checksum(turn))))
    return found


def as_stated(sparse: Sparse) -> Sparse:
    """Statements have terms of their own, or every keyword search of turns would have to step over them."""
    return Sparse([term ^ 0xFFFFFFFF for term in reversed(sparse.terms)], sparse.weights[::-1])


def statements_for(audience: Audience, owners: Iterable[str]) -> Scope:
    """Those that the audience may read, by the speakers with these tags."""
    groups = (*turns_for(audience).tags, owners)
    return Scope(tuple(tuple(STATED + tag for tag in group) for group in groups), audience.persona)


def turns_for(audience: Audience) -> Scope:
    """`Audience.admits`, as a filter."""
    places = [f"chat:{chat}" for chat in audience.chats] + [f"own:{author}" for author in audience.authors]
    return Scope((tuple(places),), audience.persona)


def chunk_id(document: str, number: int) -> int:
    """Far above any turn's id, and still a signed 64-bit number."""
    return 1 << 62 | int.from_bytes(blake2b(f"{document}:{number}".encode(), digest_size=8).digest()) >> 2


def chunk_point(document: str, chat: str, number: int, text: str) -> Point:
    point = chunk_id(document, number)
    tags = [f"document:{document}", "chunk", f"shelf:{chat}", *_sampled(point)]
    # Scripts that are matched by pairs of characters give about nine times the terms in a chunk of the same length.
    unspaced = sum(map(len, UNSPACED.findall(text))) / max(len(text), 1)
    return Point(point, encode_text(text, round(WORDS_IN_A_CHUNK * (1 + 8 * unspaced))), tags, number)


def document_of(tags: list[str]) -> str:
    return tags[0].removeprefix("document:")


def chunks_of(document: str) -> Scope:
    return Scope().tagged(f"document:{document}")


def chunks_for(chats: Collection[str], library: bool, documents: Collection[str]) -> Scope:
    scope = Scope().tagged(*(f"shelf:{chat}" for chat in chats if chat), *(["shelf:"] if library else []))
    return scope.tagged(*(f"document:{document}" for document in documents)) if documents else scope


def speaker_tag(account: str) -> str:
    return f"speaker:{account}"


def name_tag(name: str, kind: str = "name") -> str:
    """`kind` is `name`, `first` for a first name, or `imported` for the name of someone with no account here."""
    return f"{kind}:{crc32(' '.join(tokens(name)).encode()):x}"


def _place_tags(turn: Turn) -> list[str]:
    return [f"chat:{turn.chat}", *([] if turn.private or turn.role == "persona" else [f"own:{turn.author}"])]


def owner_tags(turn: Turn) -> list[str]:
    return [speaker_tag(turn.author), *([name_tag(turn.name, "imported")] if turn.importer else [])]


def _speaker_tags(turn: Turn) -> list[str]:
    tags = [speaker_tag(turn.author)]
    for name in (turn.name, turn.character) if turn.character else (turn.name,):
        tags.append(name_tag(name))
        if len(parts := TOKEN.findall(name)) > 1:
            tags.append(name_tag(parts[0], "first"))
    if turn.role == "persona":
        return [*tags, PERSONA]
    if turn.importer:
        tags.append(name_tag(turn.name, "imported"))
    return [*tags, DM_PERSON] if turn.private else tags


def _sampled(point: int) -> list[str]:
    lot = blake2b(point.to_bytes(8), digest_size=1).digest()[0]
    return [tag for one_in, tag in SAMPLES.items() if lot % one_in == 0]
