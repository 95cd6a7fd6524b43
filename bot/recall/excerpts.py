"""Cutting a long turn to the part that a question is about."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from greenroom.bot.index import words
from greenroom.bot.memory.turns import Turn


def excerpt(turn: Turn, subject: str, piece: Sequence[int] | None, limit: int) -> Turn:
    """`piece` is where the turn is nearest in meaning, if that is known. Outside text stays under its heading."""
    if len(turn.whole_text) <= limit or limit < 40:
        return turn
    asked, near = set(words(subject)), set(words(turn.whole_text[piece[0] : piece[1]])) if piece else set()

    def bearing(text: str) -> float:
        said = set(words(text))
        return sum(len(said & wanted) / len(wanted) for wanted in (asked, near) if wanted)

    if not turn.parts:
        return replace(turn, text=_best_window(turn.text, bearing, limit))
    text = _best_window(turn.text, bearing, limit // 2)
    part = max(turn.parts, key=lambda part: bearing(part.text[: 50 * limit]))
    room = limit - len(replace(turn, text=text, parts=(replace(part, text="…"),)).whole_text)
    parts = (replace(part, text=_best_window(part.text, bearing, room)),) if room >= 20 else ()
    return replace(turn, text=text, parts=parts)


def _best_window(text: str, bearing: Callable[[str], float], limit: int) -> str:
    if len(text) <= limit:
        return text
    size = limit - 2
    last = min(len(text) - size, 50 * size)
    start = max([*range(0, last, size // 2), last], key=lambda start: bearing(text[start : start + size]))
    end = start + size
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
