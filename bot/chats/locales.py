"""Each person's last app language, for messages that come without one: typed ones on Discord, and reminders."""

from greenroom.bot.store import Key

LAST_LANGUAGE = Key("language:{account}")  # absent for English
