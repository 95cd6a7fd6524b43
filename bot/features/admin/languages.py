"""The `language` row of /settings."""

from greenroom.bot.base.language import find_language, languages, own_name, speaking, tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import fold, listed, shorten
from greenroom.bot.reply import Request

CHOICES = [*languages(), "auto"]


async def value(request: Request) -> str:
    return request.state.language or "auto"


async def change(request: Request, typed: str) -> Notice:
    if typed.lower() in ("auto", "reset", "off"):
        request.effects.change(language="")
        return Notice(tr("My notices here now follow the language of each person's app."))
    if not (language := find_language(typed) or _called(typed)):
        choices = listed([f"{code} ({own_name(code)})" for code in languages()], "or")
        how = tr("Write /settings language with {choices}, or with auto to follow each person's app.", choices=choices)
        raise UserError(f"{tr('I have no notices in {name}.', name=shorten(typed, 40))} {how}" if typed else how)
    request.effects.change(language=language)
    with speaking(language):
        return Notice(tr("The language of my notices here is now {name}, for everyone.", name=own_name(language)))


def _called(name: str) -> str | None:
    """The language with this name in any of them, such as `Korean`, `한국어` or `coreano`."""
    from babel import Locale

    names = ((Locale.parse(one).get_display_name(other), one) for one in languages() for other in languages())
    return next((language for known, language in names if known and fold(known) == fold(name)), None)
