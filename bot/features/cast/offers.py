"""Offering to install a card or a world file that came with no command."""

from collections.abc import Iterator, Sequence
from secrets import token_hex

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, Button, Notice, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.features.cast.cards import install
from greenroom.bot.features.cast.cards.reading import MAX_FILE, Found, NotACard, looks_like_card
from greenroom.bot.reply import Request, ask_first
from greenroom.bot.store import HOUR, Key, pack

OFFER = Key("chat:{chat}:offer:{code}", seconds=HOUR, holds_words=True)  # with the file's name
CARD_SUFFIXES = (".png", ".apng", ".jpg", ".jpeg", ".charx", ".zip", ".json", ".yaml", ".yml")


async def offer_cards(request: Request, files: Sequence[Attachment]) -> list[Attachment]:
    """Return the files that are no cards."""
    others = []
    for file in files:
        if (file.kind == "file" or file.name.lower().endswith(".png")) and (offer := await _offer(request, file)):
            await request.screen.notify(offer)
        else:
            others.append(file)
    return others


async def _offer(request: Request, attachment: Attachment) -> Notice | None:
    """Offer to install an upload that came with no command, or return None if it is no card."""
    if attachment.size > MAX_FILE or not attachment.name.lower().endswith(CARD_SUFFIXES):
        if attachment.name.lower().endswith(".charx"):
            return Notice(tr("That card is over {megabytes} MB, which is the limit.", megabytes=MAX_FILE >> 20))
        return None
    data = await request.screen.download(attachment, MAX_FILE)
    if not (looks_like_card(data, attachment.name) or attachment.name.lower().endswith(".charx")):
        return None
    try:
        found = await install.read_upload(request, attachment)
    except NotACard:
        return None
    except UserError as error:
        return Notice(tr("{file} looks like a character card.", file=shorten(attachment.name, 60)) + " " + str(error))
    # Only the platform's reference to the file is kept, so that nobody can fill the store with offers.
    code = token_hex(3)
    for name in (code, "last"):
        offer: dict[str, str | bytes] = {"file": pack(attachment), "for": "" if found.persona else request.persona.id}
        request.tx.hset(OFFER(request.chat.id, name), mapping=offer).expire(OFFER(request.chat.id, name), OFFER.seconds)
    ask_first(request, "", f"install {code}", command="card")
    moderator = await request.is_moderator()
    how = tr(
        "Press Install, or send /card install."
        if moderator
        else "A moderator can press Install, or send /card install."
    )
    return Notice(
        " ".join([*_what_it_is(request, found), how]), buttons=[Button(tr("Install"), f"/card install {code}")]
    )


def _what_it_is(request: Request, found: Found) -> Iterator[str]:
    if not found.persona:
        yield tr("That is a world file. Sent with /lore, it is shared by every persona.")
        yield tr("Add its lore to {name}?", name=request.persona.name)
        return
    name = found.persona.name
    if found.kind == "persona file":
        yield tr("That is a persona file for {name}.", name=name)
    else:
        yield tr("That is a {format} card for {name}.", format=found.format, name=name)
    yield tr("Replace the {name} that is here?", name=name) if install.namesake(request, name) else tr("Install them?")
