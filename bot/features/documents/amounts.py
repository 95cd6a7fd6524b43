"""How much a file holds. It is stored in English, and put into each reader's language where it is shown."""

import re

from greenroom.bot.base.language import ENGLISH, countable, speaking, tr, tr_count
from greenroom.bot.base.text import listed

UNITS = {
    "attachment": countable("{count} attachment", "{count} attachments"),
    "cell": countable("{count} cell", "{count} cells"),
    "entry": countable("{count} entry", "{count} entries"),
    "hidden column": countable("{count} hidden column", "{count} hidden columns"),
    "hidden row": countable("{count} hidden row", "{count} hidden rows"),
    "hidden sheet": countable("{count} hidden sheet", "{count} hidden sheets"),
    "line": countable("{count} line", "{count} lines"),
    "message": countable("{count} message", "{count} messages"),
    "page": countable("{count} page", "{count} pages"),
    "row": countable("{count} row", "{count} rows"),
    "section": countable("{count} section", "{count} sections"),
    "sheet": countable("{count} sheet", "{count} sheets"),
    "slide": countable("{count} slide", "{count} slides"),
    "word": countable("{count} word", "{count} words"),
}
_FORMS = {form.removeprefix("{count} "): forms for forms in UNITS.values() for form in forms}
_AMOUNT = re.compile(rf"(\d[\d,]*) ({'|'.join(_FORMS)})\b")


def amount(count: int, unit: str) -> str:
    """To be stored."""
    with speaking(ENGLISH):
        return tr_count(*UNITS[unit], count)


def shown(extent: str) -> str:
    """A stored extent, such as `2 sheets, 40 rows (without 1 hidden row)`, in the current language."""
    counted = _AMOUNT.sub(lambda found: tr_count(*_FORMS[found[2]], int(found[1].replace(",", ""))), extent)
    held, _, hidden = counted.removesuffix(")").partition(" (without ")
    return tr("{held} (without {hidden})", held=held, hidden=listed(hidden.split(" and "))) if hidden else counted
