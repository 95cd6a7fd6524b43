"""What a persona may be shown for one reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from greenroom.bot.base.messages import Source
from greenroom.bot.chats.players import Character
from greenroom.bot.memory.turns import Turn
from greenroom.bot.personas.card_keys import Role


@dataclass(frozen=True)
class Insert:
    """Lore, or a persona's standing note."""

    text: str
    depth: int | None = None  # how many messages come after it; without one it goes just before the newest
    role: Role = "system"


@dataclass(frozen=True)
class Material:
    """Everything that goes into one prompt."""

    persona: str  # its id
    name: str
    instructions: str
    now: datetime
    operator: str = ""
    safety: str = ""
    setting: str = ""  # where it is, and with whom
    abilities: Sequence[str] = ()  # what it can and cannot do: the first of these wordings that fits
    already_done: Sequence[str] = ()  # by tools, before a crash
    instruction: str = ""  # for this reply only
    reminder: str = ""
    template: str = ""
    examples: Sequence[str] = ()
    summary: str = ""
    history: Sequence[Turn] = ()
    newest: Sequence[Turn] = ()  # what is answered now; none of it is the persona's own
    direction: str = ""  # the asker's wish for this take
    address: str = ""  # what the persona calls the asker
    quoted: str = ""  # the line that the newest message replies to
    opening: str = ""  # the message that began this thread
    depth_prompt: Insert | None = None
    lore: Sequence[Insert] = ()
    note: str = ""  # the author's
    characters: Sequence[Character] = ()  # the players', the most needed first
    personas: Sequence[str] = ()  # every name that one of this space's answers to
    notes: Sequence[Turn] = ()
    own_notes: frozenset[int] = frozenset()  # the ids of those that are the asker's own words
    recalled: Sequence[Turn] = ()  # best first
    sources: Sequence[Source] = ()
    pictures: Mapping[int, Sequence[str]] = field(default_factory=dict)  # by turn, as data addresses

    @property
    def told(self) -> list[str]:
        """What those who run the chat wrote."""
        inserts = (*filter(None, [self.depth_prompt]), *self.lore)
        return [self.instructions, self.safety, self.note, *(insert.text for insert in inserts)]

    def day_of(self, turn: Turn) -> str:
        return datetime.fromtimestamp(turn.at, self.now.tzinfo).date().isoformat()
