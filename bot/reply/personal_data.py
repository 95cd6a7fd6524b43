"""How whoever stores people's words answers for them. /forget, retention and deletions know nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from greenroom.bot.base.messages import Chat
from greenroom.bot.memory.turns import Audience, Turn
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.services import Services
from greenroom.bot.store import Transaction

T = TypeVar("T")


@dataclass(frozen=True)
class Wanted:
    """What a person wants erased: what they said with these `words` within `reach`, or with no words, everything."""

    accounts: Sequence[str]  # their own, and the one linked with it
    private_chats: Sequence[str]
    reach: Audience
    words: str
    asked_at: float
    asked_in: str = ""  # the id of the message that asks
    erasing: Transaction | None = None  # once it is confirmed

    def admits(self, turn: Turn) -> bool:
        """Whether their own turn is within reach. From a private chat, all of them are."""
        return bool(self.reach.authors) or self.reach.admits(turn)


@dataclass(frozen=True)
class Found(Generic[T]):
    item: T
    nouns: tuple[str, str] | None = None  # how the preview counts it: countable("{count} reply", "{count} replies")
    line: str = ""  # and lists it, with its date
    at: float = 0
    follows: bool = False  # it goes only because something else does, and is listed after that


class PersonalData(ABC, Generic[T]):
    first = False  # it stops what is on its way to being stored, so it is asked before those that store

    @abstractmethod
    async def find(self, services: Services, wanted: Wanted) -> list[Found[T]]: ...

    @abstractmethod
    async def erase(self, services: Services, tx: Transaction, items: Sequence[T]) -> None: ...

    async def expired(self, services: Services, before: float) -> list[T]:
        """What retention should erase."""
        return []

    async def follow(self, request: Request, text: str) -> None:
        """The request's message was edited or deleted. It now says `text`, which is empty if it was deleted."""
        return

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        """Erase what is held for a deleted chat. Keys that are declared with `{chat}` go by themselves."""
        return

    async def knows(self, services: Services, account: str) -> bool:
        """Whether anything of the account's is held, so that it may still /forget once it is denied."""
        return False

    def turns_erased(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        """Erase what was made from these turns, which were erased or have new words."""
        return


@dataclass
class WholeKeys(PersonalData[bytes]):
    """Keys that go whole with `/forget me`. `names` may hold `*`."""

    names: Callable[[Wanted], Iterable[str]]

    async def find(self, services: Services, wanted: Wanted) -> list[Found[bytes]]:
        found = []
        for name in () if wanted.words else self.names(wanted):
            found += [key async for key in services.redis.scan_iter(name, 5000)] if "*" in name else [name.encode()]
        return [Found(key) for key in found]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[bytes]) -> None:
        tx.delete(*items)
