"""Which web addresses may be fetched: a model that could make one up could send anything out in it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from greenroom.bot.base.messages import Quoted
from greenroom.bot.memory import traces
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply.request import Request

_ADDRESS = re.compile(r"(?:https?://|(?<![\w@./-])(?=(?:[\w-]+\.)+[^\W\d_]{2}))[^\s<>\"“”«»`，。、！？]+", re.I)
_SCHEME = re.compile(r"^https?://", re.I)
_AROUND = ".,;:!?'’*_~|)]}）"


async def known_address(request: Request, url: str) -> str:
    """The address as a person wrote it or a look-up returned it, in this turn or in view. Empty if none did."""
    quoted = [one for one in (request.message.reply_to, request.message.opening) if one and not one.ours]
    people = [turn for turn in request.in_view if turn.role != "persona"]
    texts, sayings = [request.message.text], list[Quoted | Turn]([*quoted, *people])
    for said in sayings:
        texts += [said.text, *(part.text for part in said.parts if part.kind == "forward")]
    known = [*request.found, *(address for text in texts for address in addresses_in(text))]
    for turn in request.in_view:
        if turn.role == "persona" and (trace := await traces.read(request.services.redis, turn)):
            known += [last for source in trace.sources if _SCHEME.match(last := source.rpartition(", ")[2])]
    match = next((address for address in known if _plain(address) == _plain(url)), "")
    return match if not match or _SCHEME.match(match) else f"https://{match}"


def addresses_in(text: str) -> Iterator[str]:
    """Each without, and then with, the marks at its end, which may belong to it or to the sentence."""
    for found in _ADDRESS.findall(text.replace("](", "] (")):
        for end in range(max(len(found.rstrip(_AROUND)), len(found) - 8), len(found) + 1):
            yield found[:end]


def _plain(url: str) -> str:
    host, slash, rest = _SCHEME.sub("", url.strip()).partition("#")[0].partition("/")
    return host.lower() + unquote(slash + rest).rstrip("/")
