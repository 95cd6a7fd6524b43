"""Who each of a file's senders becomes: the one place that decides which ids an import may use."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import did_you_mean, fold, shorten
from greenroom.bot.features.transfer.archive import Sender, Thread, digest
from greenroom.bot.features.transfer.order import ImportOrder, some_names

NOBODY = "nobody"


class Author(NamedTuple):
    id: str
    name: str
    role: Literal["person", "persona"]


def chosen_senders(threads: Sequence[Thread], order: ImportOrder) -> set[str] | None:
    """The keys of the senders that were named as the persona, or None if the choice is left to the file."""
    wanted = fold(order.persona_is.strip().strip("\"'“”‘’").removeprefix("@"))
    if not wanted:
        return None
    senders = Counter(line.sender for thread in threads for line in thread.lines)
    keys = {sender.key for sender in senders if wanted in _spellings(sender)}
    # A first name is enough if it fits only one sender.
    partly = {sender.key for sender in senders if wanted in fold(sender.name).split()}
    if keys or wanted == NOBODY:
        return keys
    if len(partly) == 1:
        return partly
    names = list(dict.fromkeys(sender.name or sender.key for sender, _ in senders.most_common()))
    raise UserError(
        tr(
            "No single sender in that export is called {persona_is}.{hint} Its senders are {names}.",
            persona_is=shorten(order.persona_is, 40),
            hint=did_you_mean(wanted, names[:1000]),
            names=some_names(names),
        )
    )


def _spellings(sender: Sender) -> set[str]:
    return {fold(spelling) for spelling in (sender.name, sender.key, f"user{sender.key}", sender.account)}


def authors(thread: Thread, order: ImportOrder, chosen: set[str] | None) -> dict[Sender, Author]:
    senders = Counter(line.sender for line in thread.lines)
    personas = _personas(senders, thread, order, chosen)
    found = {}
    for sender in senders:
        if sender in personas:
            found[sender] = Author(personas[sender], sender.name or order.owner, "persona")
        else:
            account = sender.account if order.trusted else ""
            own_id = "imported:" + digest(order.chat.id, order.importer, sender.key)
            role: Literal["person", "persona"] = "persona" if sender.bot and thread.native else "person"
            found[sender] = Author(account or own_id, sender.name or order.owner, role)
    return found


def _personas(
    senders: Counter[Sender], thread: Thread, order: ImportOrder, chosen: set[str] | None
) -> dict[Sender, str]:
    by_name = {fold(name): persona for persona, names in order.roster.items() for name in names}

    def namesake(sender: Sender) -> str:
        return sender.account if sender.account in order.roster else by_name.get(fold(sender.name), "")

    if chosen is not None:
        return {sender: namesake(sender) or order.persona for sender in senders if sender.key in chosen}
    if thread.native and order.trusted:
        return {}  # each keeps its own id and role
    bots = [sender for sender, _ in senders.most_common() if sender.bot]
    namesakes = {bot: persona for bot in bots if (persona := namesake(bot))}
    return namesakes or {bot: order.persona for bot in bots if bot.key == bots[0].key}
