"""A picture of the formulas that text serves badly, such as matrices."""

import asyncio
import logging
import re
from io import BytesIO

from greenroom.adapters.streaming.formulas import worth_a_picture
from greenroom.bot.base.messages import File
from greenroom.bot.base.pool import Crashed, Pool

MOST_FORMULAS = 8
SECONDS = 15  # with the wait for a process, and its start
LARGEST = 1200  # points a side, for one formula
ZOOM = 2

log = logging.getLogger(__name__)


async def picture_for(words: str, pool: Pool) -> File | None:
    """None if there is no call for one, or it cannot be made: the text says the same."""
    if not (formulas := worth_a_picture(words)[:MOST_FORMULAS]):
        return None
    try:
        async with asyncio.timeout(SECONDS):
            data = await pool.run(typeset, formulas, timeout=SECONDS)
    except (TimeoutError, Crashed) as error:
        log.warning("A reply's formulas were not typeset (%s).", type(error).__name__)
        return None
    return File("formulas.png", data) if data else None


def typeset(formulas: list[str]) -> bytes:
    """A PNG with one formula under the other, or nothing if none can be set."""
    from PIL import Image

    if not (pictures := [Image.open(BytesIO(data)) for data in map(_typeset_one, formulas) if data]):
        return b""
    width, height = max(one.width for one in pictures), sum(one.height for one in pictures)
    sheet, top = Image.new("L", (width, height), "white"), 0
    for picture in pictures:
        sheet.paste(picture, (0, top))
        top += picture.height
    sheet.save(saved := BytesIO(), "PNG")
    return saved.getvalue()


def _typeset_one(formula: str) -> bytes:
    import resvg_py
    import ziamath

    # The typesetter knows neither these wrappers nor `aligned`, and would number the lines of `align`.
    formula = re.sub(r"\\(begin|end)\{(equation|displaymath|math)\*?\}|\\label\{[^{}]*\}", "", formula)
    try:
        drawing = ziamath.Latex(re.sub(r"\{align(ed)?\}", "{align*}", formula), margin=14)
        if max(drawing.getsize()) > LARGEST:
            return b""
        svg = drawing.svg()
        return bytes(resvg_py.svg_to_bytes(svg_string=svg, background="white", zoom=ZOOM, skip_system_fonts=True))
    except Exception:  # the typesetter has no error of its own for what it does not know
        return b""
