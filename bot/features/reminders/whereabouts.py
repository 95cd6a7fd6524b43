"""Finding out a person's time zone before their first check-in."""

from contextlib import suppress

from greenroom.bot.base.cities import NoSuchPlace, zone_buttons, zone_of
from greenroom.bot.base.language import current_language, tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import OFFSET
from greenroom.bot.features.reminders.schedule import parse
from greenroom.bot.features.reminders.waking import look_again
from greenroom.bot.reply import Request

MOST_WORDS = 4  # of a place's name
# Guesses by the language of a person's app, to save most of them typing.
USUAL_ZONES = {
    "de": ["Europe/Berlin"],
    "en": ["America/Los_Angeles", "America/Chicago", "America/New_York", "Europe/London", "Asia/Kolkata"],
    "es": ["America/Mexico_City", "America/Bogota", "America/Argentina/Buenos_Aires", "Europe/Madrid"],
    "ko": ["Asia/Seoul"],
    "ru": ["Europe/Moscow", "Asia/Yekaterinburg", "Asia/Novosibirsk"],
    "zh": ["Asia/Shanghai", "Asia/Taipei"],
}


def zone_is_known(request: Request) -> bool:
    return bool(request.state.timezone or request.services.settings.timezone)


def ask_where(request: Request) -> Notice:
    request.effects.change(asked_where=True)
    zones = [*USUAL_ZONES.get(current_language.get(), ()), request.setup.zone.key]
    question = tr("Where are you? I need your time zone to check in on time. Write your city, or press a button.")
    return Notice(question, buttons=zone_buttons(dict.fromkeys(zones), "/checkin on"))


async def move_to(request: Request, place: str, schedule: str) -> None:
    zone = await zone_of(place, f"/checkin {schedule}")
    request.effects.change(timezone=zone.key)
    look_again(request.tx, request.chat.id)


async def take_zone(request: Request, when: str) -> str:
    """A zone among the words, or a place's name at their end, becomes the chat's. Return the other words."""
    words = when.split()
    zones = [word for word in words if "/" in word or word.upper().startswith(("UTC", "GMT")) or _is_offset(word)]
    if zones:
        rest = " ".join(word for word in words if word not in zones)
        await move_to(request, "".join(zones).strip(","), rest)
        return rest
    for start in () if _is_schedule(when) else range(len(words) - 1, max(len(words) - 1 - MOST_WORDS, 0), -1):
        rest, place = " ".join(words[:start]), " ".join(words[start:])
        if _is_schedule(rest) and not place.islower():  # a word in lower case is more likely a slip than a town
            with suppress(NoSuchPlace):
                await move_to(request, place, rest)
                return rest
    return when


def _is_offset(word: str) -> bool:
    return word.startswith("+") and bool(OFFSET.fullmatch(word))


def _is_schedule(words: str) -> bool:
    try:
        parse(words)
    except UserError:
        return False
    return True
