"""Finding a message whose send was never confirmed, although a bot can read no history.

Messages are numbered in order: a supergroup's by themselves, and those of all other chats together. So it has one of
the next few numbers. Only the bot's own messages take a change of buttons, and the answer holds the whole message.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from hashlib import blake2s
from secrets import token_hex
from time import time

from cachetools import LRUCache
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, Message

from greenroom.adapters.streaming.failures import Refused, retry_until_answered

SetButtons = Callable[[int, InlineKeyboardMarkup | None], Awaitable[Message]]

LOOK_AHEAD = 12
CLOCK_ERROR = 5
SUPERGROUPS_BELOW = -(10**12)


class Numbering:
    def __init__(self) -> None:
        self._highest: LRUCache[int, int] = LRUCache(10_000)
        # When each recent message was sent, and its digest. These need no asking, and so keep their buttons.
        self._known: LRUCache[tuple[int, int], tuple[float, str]] = LRUCache(2000)

    def seen(self, chat: int, number: int) -> None:
        self._highest[_counter(chat)] = max(number, self._highest.get(_counter(chat), 0))

    def sent(self, chat: int, number: int, text: str) -> None:
        self.seen(chat, number)
        self._known[chat, number] = time(), _digest(text)

    def intent(self, chat: int, question: int, text: str) -> str:
        return f"{max(question, self._highest.get(_counter(chat), 0))} {int(time())} {_digest(text)}"

    async def find(self, chat: int, intent: str, set_buttons: SetButtons) -> int | None:
        if intent.count(" ") != 2:
            return None
        after, began, digest = intent.split()

        def matches(at: float, found: str) -> bool:
            return found == digest and at >= int(began) - CLOCK_ERROR

        for number in range(int(after) + 1, int(after) + 1 + LOOK_AHEAD):
            if known := self._known.get((chat, number)):
                if matches(*known):
                    return number
                continue
            with suppress(Refused):  # it is someone else's, or not in this chat
                mark = InlineKeyboardMarkup([[InlineKeyboardButton("…", callback_data=token_hex(4))]])
                own = await retry_until_answered(partial(set_buttons, number, mark))
                if matches(own.date.timestamp(), _digest(own.text or own.caption or "")):
                    self.seen(chat, number)
                    return number  # the mark goes with the next edit
                await retry_until_answered(partial(set_buttons, number, None))
        return None


def _counter(chat: int) -> int:
    return chat if chat < SUPERGROUPS_BELOW else 0


def _digest(text: str) -> str:
    # Telegram trims white space.
    return blake2s("".join(text.split()).encode(), digest_size=8).hexdigest()
