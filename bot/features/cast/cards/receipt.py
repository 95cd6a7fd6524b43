"""What an import used, and what it did not."""

from dataclasses import dataclass, field

from greenroom.bot.base.text import listed, shorten

MAX_LISTED = 12


@dataclass
class Receipt:
    used: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # has no effect here, and goes back out in an export
    dropped: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        groups = {"Used": self.used, "Not used, but kept for export": self.kept, "Dropped": self.dropped}
        return [f"{title}: {_some(items)}." for title, items in groups.items() if items]


def _some(items: list[str]) -> str:
    distinct = [shorten(item, 140) for item in dict.fromkeys(items)]
    more = len(distinct) - MAX_LISTED
    return listed(distinct[:MAX_LISTED] + [f"{more} more"] * (more > 0))
