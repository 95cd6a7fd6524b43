"""Erasing on request."""

from collections import Counter
from typing import Any

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.features.remembering.commands import SHOWN, and_more, dated
from greenroom.bot.memory.erase import scrub_disk
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Found, Request, Wanted, accounts_and_chats, ask_first, command, find_or_erase


@command("Memory", example="my address", private=True, despite_mute=True)
async def forget(request: Request, words: str) -> Notice:
    """Erase what you said that holds these words; `/forget me` erases all your data.

    Replies that answer, repeat or retell it go too. It first shows what would go.
    In a group it looks in what that chat may recall; in private, everywhere.
    """
    if request.author.anonymous:
        raise UserError(
            tr("I cannot tell whose words these are while you post anonymously. Ask from your own account.")
        )
    everything = words.lower() == "me"
    if not everything and await request.is_shut_out():  # the answer would repeat their words to the group
        raise UserError(tr("Send that to me in private. Here, only /forget me works for you."))
    if everything and not request.confirmed and not request.chat.private:
        # Even a count would tell the group something of what was said elsewhere.
        return ask_first(
            request, tr("This would erase everything of yours, in every chat: words, notes and files."), "me"
        )
    wanted = await _wanted(request, "" if everything else words)
    if not (found := await find_or_erase(request.services, wanted)):
        # They may have deleted the words just now, and this command has written them to Redis's files again.
        scrub_disk(request.tx)
        request.effects.keep()
        raise UserError(
            tr("I have nothing of yours here with the words {words}. /memories can search.", words=shorten(words, 60))
        )
    if not request.confirmed:
        return ask_first(request, _preview(request, wanted, found), words)
    scrub_disk(request.tx)
    if everything:
        return Notice(tr("Done. I have forgotten everything of yours."))
    return Notice(tr("Forgotten: {what}.", what=_count(found)))


async def _wanted(request: Request, words: str) -> Wanted:
    accounts, chats = await accounts_and_chats(request.services, request.author.id, request.chat.private or not words)
    erasing = request.tx if request.confirmed else None
    return Wanted(accounts, chats, request.reach, words, request.message.at, request.message.id, erasing)


def _preview(request: Request, wanted: Wanted, found: list[Found[Any]]) -> str:
    if not wanted.words:
        also = [tr("That includes your linked account, {other}.", other=linked) for linked in wanted.accounts[1:]]
        said = tr(
            "This would erase everything of yours, in every chat: {what}, and this private chat's settings and "
            "personas.",
            what=_count(found),
        )
        return " ".join([said, *also])
    shown = sorted((one for one in found if one.line), key=lambda one: (one.follows, one.at))
    heading = tr("This would erase {what}:", what=_count(found))
    return "\n".join([heading, *dated(request, shown[:SHOWN]), *and_more(len(shown))])


def _count(found: list[Found[Any]]) -> str:
    # A reply may be found both for a message and for a file.
    distinct = {one.item if isinstance(one.item, Turn) else place: one for place, one in enumerate(found)}
    counts = Counter(one.nouns for one in distinct.values() if one.nouns)
    return listed([tr_count(*nouns, count) for nouns, count in sorted(counts.items())]) or tr("no messages")
