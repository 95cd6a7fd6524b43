"""How much goes in and out at once."""

from dataclasses import dataclass

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.pool import MEMORY

MEGABYTE = 1_000_000
DOWNLOAD_LIMIT = 50 * MEGABYTE  # for all the files of one /import
UPLOAD_LIMIT = 10 * MEGABYTE  # for one message of an /export: just under the lowest of the platforms' limits
MOST_WAITING = 3  # imports of one person


@dataclass(frozen=True)
class Limits:
    size: int  # bytes, once unpacked
    turns: int
    seconds: float  # for parsing
    advice: str  # what to do with more
    memory: int | None = MEMORY  # for parsing

    def admit(self, messages: int) -> None:
        if messages > self.turns:
            raise UserError(tr("That is more than {turns:,} messages.", turns=self.turns) + " " + tr(self.advice))


ASK_OPERATOR = translatable("Whoever runs this bot can bring in larger exports with greenroom import.")
FROM_CHAT = Limits(100 * MEGABYTE, 100_000, 300, ASK_OPERATOR)
FROM_OPERATOR = Limits(2000 * MEGABYTE, 2_000_000, 3600, "Export a shorter period, or import one file at a time.", None)
