"""The author's note: a moderator's steer for the story in one chat."""

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.reply import Request, command, reads_when_bare

MOST_CHARACTERS = 4000
OFF = ("off", "none", "reset", "clear", "delete", "remove")


@command("Personas", lane=reads_when_bare, menu="moderators", example="Keep the storm coming.", private=True)
async def note(request: Request, text: str = "") -> Notice | None:
    """Set the author's note, which steers every persona here and is hidden from players.

    Alone it shows you the note, in private. `/note off` removes it. To have a fact remembered, use `/remember`.
    """
    await request.require_moderator("see or change the author's note")
    if text.lower().rstrip(".") in OFF:
        request.effects.change(note="")
        return Notice(tr("This chat now has no author's note."))
    if len(text) > MOST_CHARACTERS:
        raise UserError(tr("An author's note can be up to {most:,} characters long.", most=MOST_CHARACTERS))
    if text:
        request.effects.change(note=text)
        said = tr("Every persona in this chat is now given that note, until /note off.")
        return Notice(await request.screen.receipt_for_secret(said))
    if request.state.note:
        await request.screen.confide(Notice(tr("The author's note:"), block=request.state.note))
    else:  # whether there is one is a secret too
        await request.screen.confide(Notice(tr("This chat has no author's note. /note TEXT sets one.")))
    return None
