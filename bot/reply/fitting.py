"""Cutting a prompt's material to a budget of tokens."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from greenroom.bot.base.messages import Source
from greenroom.bot.chats.players import Character
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.material import Insert, Material
from greenroom.bot.reply.prompt import AUTHORS_NOTE, OWN_NOTES, PLAYERS, RULES, introduced, layout, numbered

T = TypeVar("T")
Count = Callable[[str], int]

FRAME_TOKENS = 110  # tags, headings, the time and the first messages' own cost
LINE_TOKENS = 7  # a line break, and the message that a turn may begin
DATE_TOKENS = 12
QUOTE_TOKENS = 10
PLAYED_BY_TOKENS = 3
PICTURE_TOKENS = 800
TRIM_STEP = 8
TAG_TOKENS = 14  # a pair of them


def clip(text: str, tokens: int, count: Count) -> str:
    """The longest beginning of the text that fits, marked if it is not the whole."""
    if count(text) <= tokens:
        return text
    low, high = 0, min(len(text), tokens * 12)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if count(text[:middle] + "…") <= tokens else (low, middle - 1)
    return text[:low] + "…" if low else ""


@dataclass
class TokenBudget:
    """The tokens that are left."""

    left: int
    count: Count

    def text(self, text: str, share: float) -> str:
        if not text:
            return ""
        kept = clip(text, int(self.left * share) - LINE_TOKENS, self.count)
        self.left -= self.count(kept) + LINE_TOKENS
        return kept

    def items(self, items: Iterable[T], cost: Callable[[T], int], limit: float) -> list[T]:
        """The first items, up to the one that would pass `limit` tokens."""
        kept, limit = [], min(limit, self.left)
        for item in items:
            if (tokens := cost(item)) > limit:
                break
            kept.append(item)
            limit -= tokens
            self.left -= tokens
        return kept

    def headed(self, heading: str, items: Sequence[T], cost: Callable[[T], int], limit: float) -> list[T]:
        """Like `items`, for those that come under a heading and in tags of their own."""
        frame = self.count(heading) + TAG_TOKENS if items else 0
        kept = self.items(items, cost, limit - frame)
        self.left -= frame * bool(kept)
        return kept

    def first_of(self, wordings: Iterable[str], limit: float) -> list[str]:
        return self.items([text for text in wordings if text and self.line(text) <= limit][:1], self.line, limit)

    def line(self, text: str) -> int:
        return self.count(text) + LINE_TOKENS

    def turn(self, turn: Turn) -> int:
        marks = QUOTE_TOKENS * bool(turn.parts) + PLAYED_BY_TOKENS * bool(turn.character)
        return self.line(turn.line) + turn.whole_text.count("\n") + marks

    def insert(self, insert: Insert) -> int:
        # Among the messages it has its own tags, and may split one message in two.
        return self.line(insert.text) + (0 if insert.depth is None else TAG_TOKENS + 2 * LINE_TOKENS)

    def dated(self, turn: Turn) -> int:
        return self.turn(turn) + DATE_TOKENS


def fit(material: Material, budget: int, count: Count, for_recall: int = 0) -> Material:
    """Cut the material to the budget, least needed first. `for_recall` tokens are kept from the history."""
    m = material
    frame = FRAME_TOKENS + count(RULES + m.template + m.address) + 3 * count(m.name)
    room = TokenBudget(budget - frame - _for_pictures(m, budget), count)
    # Each part takes its share of what those before it have left.
    return replace(
        m,
        operator=room.text(m.operator, 0.4),
        safety=room.text(m.safety, 0.5),
        instruction=room.text(m.instruction, 0.4),
        instructions=room.text(m.instructions, 0.65),
        setting=room.text(m.setting, 0.2),
        direction=room.text(m.direction, 0.3),
        newest=_fit_newest(m.newest, room, 0.4 if m.sources else 0.95),
        reminder=room.text(m.reminder, 0.25),
        depth_prompt=m.depth_prompt and _fit_insert(m.depth_prompt, room, 0.25),
        note=_fit_insert(Insert(m.note), room, 0.3, AUTHORS_NOTE).text,
        abilities=room.first_of(m.abilities, min(budget * 0.1, room.left * 0.3)),
        already_done=[room.text(text, 0.2) for text in m.already_done],
        sources=fit_sources(m.sources, room),
        quoted=room.text(m.quoted, 0.4),
        opening=room.text(m.opening, 0.2),
        lore=room.headed("Lore:", m.lore, room.insert, room.left * 0.7),
        characters=_fit_characters(m.characters, room),
        notes=room.headed(OWN_NOTES, m.notes[::-1], room.dated, room.left * 0.3)[::-1],
        summary=room.text(m.summary, 0.4),
        examples=room.items(m.examples, room.line, room.left * 0.2),
        history=_fit_history(m, room, room.left - min(for_recall, room.left * 0.4)),
        recalled=room.items(m.recalled, room.dated, room.left),
    )


def with_recalled(fitted: Material, recalled: Sequence[Turn], budget: int, count: Count) -> Material:
    """Add as many of the recalled turns as the fitted material leaves room for."""
    used = sum(LINE_TOKENS + count(text) for _, text, _ in layout(fitted))
    room = TokenBudget(budget - used - _for_pictures(fitted, budget) - 2 * DATE_TOKENS, count)
    return replace(fitted, recalled=room.items(recalled, room.dated, room.left))


def _for_pictures(material: Material, budget: int) -> int:
    return min(PICTURE_TOKENS * sum(map(len, material.pictures.values())), budget // 3)


def _fit_insert(insert: Insert, room: TokenBudget, share: float, heading: str = "") -> Insert:
    if not insert.text:
        return insert
    frame = room.insert(Insert(heading, depth=0))
    text = clip(insert.text, int(room.left * share) - frame, room.count)
    room.left -= (frame + room.count(text)) * bool(text)
    return replace(insert, text=text)


def _fit_characters(characters: Sequence[Character], room: TokenBudget) -> list[Character]:
    """As many as possible are named. Short descriptions stay whole, and long ones share the rest."""
    limit, before = room.left * 0.4, room.left
    named = room.headed(PLAYERS, characters, lambda one: room.line(introduced(replace(one, description=""))), limit)
    kept: dict[str, str] = {}
    for one in sorted(named, key=lambda one: len(one.description)):
        share = (limit - before + room.left) / (len(named) - len(kept))
        kept[one.account] = clip(one.description, int(share), room.count)
        room.left -= room.count(kept[one.account])
    return [replace(one, description=kept[one.account]) for one in named]


def _fit_newest(turns: Sequence[Turn], room: TokenBudget, share: float) -> list[Turn]:
    limit = room.left * share
    if sum(map(room.turn, turns)) <= limit:
        return room.items(turns, room.turn, limit)
    kept: list[Turn] = []
    for turn in sorted(turns, key=room.turn):  # short ones stay whole, and long ones share the rest
        allowed = limit / (len(turns) - len(kept))
        kept.append(_clipped(turn, int(allowed), room.count))
        if kept[-1].whole_text:
            limit -= room.turn(kept[-1])
            room.left -= room.turn(kept[-1])
    return sorted((turn for turn in kept if turn.whole_text), key=lambda turn: turn.id)


def _clipped(turn: Turn, tokens: int, count: Count) -> Turn:
    """The author's own words come first, but leave room for what they are about."""
    tokens -= count(f"{turn.speaker}: ") + QUOTE_TOKENS * bool(turn.parts) + PLAYED_BY_TOKENS * bool(turn.character)
    room = TokenBudget(tokens, lambda text: count(text) + text.count("\n"))
    text, parts = room.text(turn.text, 0.7 if turn.parts else 1), []
    for part in turn.parts:
        room.left -= count(part.heading)
        if room.left > 0:
            parts.append(replace(part, text=room.text(part.text, 1)))
    return replace(turn, text=text, parts=tuple(parts))


def fit_sources(sources: Sequence[Source], room: TokenBudget) -> list[Source]:
    kept = room.items(sources, lambda source: room.line(numbered(10, source)), room.left * 0.85)
    if sources and not kept:
        heading = room.line(numbered(1, replace(sources[0], text="")))
        room.left -= heading
        if text := room.text(sources[0].text, 0.85):
            return [replace(sources[0], text=text)]
        room.left += heading
    return kept


def _fit_history(m: Material, room: TokenBudget, limit: float) -> list[Turn]:
    days = {m.day_of(turn) for turn in m.history} - {m.now.date().isoformat()}
    seen: set[str] = set()

    def cost(turn: Turn) -> int:
        new_day = bool(days) and m.day_of(turn) not in seen
        seen.clear()
        seen.add(m.day_of(turn))
        return room.turn(turn) + 2 * DATE_TOKENS * new_day

    kept = room.items(reversed(m.history), cost, limit)[::-1]
    if len(kept) < len(m.history):
        # Starting at a round id keeps the beginning the same for several replies, so that prompt caches hit.
        start = next((place for place, turn in enumerate(kept[: len(kept) // 3]) if turn.id % TRIM_STEP == 1), 0)
        kept = kept[start:]
    return kept
