"""What an import used, and what it did not."""

from dataclasses import dataclass, field

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.text import listed, shorten

MAX_LISTED = 12
USED, DROPPED = translatable("Used: {items}."), translatable("Dropped: {items}.")
KEPT = translatable("Not used, but kept for export: {items}.")


@dataclass
class Receipt:
    """Anyone in the chat may read it, so it quotes no lore and no instructions."""

    used: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # has no effect here, and goes back out in an export
    dropped: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        groups = {USED: self.used, KEPT: self.kept, DROPPED: self.dropped}
        return [tr(line, items=_some(items)) for line, items in groups.items() if items]


def _some(items: list[str]) -> str:
    distinct = [shorten(item, 140) for item in dict.fromkeys(items)]
    more = len(distinct) - MAX_LISTED
    return listed(distinct[:MAX_LISTED] + [tr("{count} more", count=more)] * (more > 0))


def lore_entries(count: int) -> str:
    return tr_count("{count} lore entry", "{count} lore entries", count)
