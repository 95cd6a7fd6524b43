"""A passage's place, such as `p. 6`. It is stored and shown to the model in English, and translated for the screen."""

import re

from greenroom.bot.base.language import tr, translatable

_PLACES = {
    "p.": translatable("p. {numbers}"),
    "printed": translatable("printed {numbers}"),
    "cell": translatable("cell {numbers}"),
    "line": translatable("line {numbers}"),
    "lines": translatable("lines {numbers}"),
    "paragraph": translatable("paragraph {numbers}"),
    "paragraphs": translatable("paragraphs {numbers}"),
    "part": translatable("part {numbers}"),
    "row": translatable("row {numbers}"),
    "rows": translatable("rows {numbers}"),
    "slide": translatable("slide {numbers}"),
    "table": translatable("table {numbers}"),
}
# Only a whole item of the place: a heading may hold such words too.
_PLACE = re.compile(rf"(?:^|(?<=, )|(?<=\())({'|'.join(map(re.escape, _PLACES))}) ([\d–]+|[ivxlc]+)(?=$|[,)]| \()")


def place_in_words(place: str) -> str:
    return _PLACE.sub(lambda found: tr(_PLACES[found[1]], numbers=found[2]), place)
