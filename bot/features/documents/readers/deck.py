"""Slides as passages, whichever program made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from greenroom.bot.base.language import translatable
from greenroom.bot.base.text import shorten
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import Contents, prose
from greenroom.bot.features.documents.outline import Block
from greenroom.bot.features.documents.tables import Found, table


@dataclass
class Slide:
    title: str = ""
    blocks: list[Block] = field(default_factory=list)
    hidden: bool = False


def deck(slides: Sequence[Slide]) -> Contents:
    found = Found()
    for number, slide in enumerate(slides, 1):
        place, heading = f"slide {number}{' (hidden)' * slide.hidden}", shorten(slide.title, 200)
        lines = [slide.title, *(block.text for block in slide.blocks)]
        found.chunks += prose("\n".join(filter(None, lines)), place, number, heading)
        for grid in (table(block.rows, place, number, heading) for block in slide.blocks if block.rows):
            found.add(Found([replace(chunk, place=place) for chunk in grid.chunks], grid.tables))
    blank = tuple(sorted(set(range(1, len(slides) + 1)) - {chunk.page for chunk in found.chunks}))
    return Contents(
        translatable("slide deck"), amount(len(slides), "slide"), found.chunks, len(slides), blank, tables=found.tables
    )
