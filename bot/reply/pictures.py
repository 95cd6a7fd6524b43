"""Taking in the pictures that people send, scaled down for a model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from secrets import token_hex
from typing import TYPE_CHECKING

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, UserError
from greenroom.bot.base.pool import Crashed
from greenroom.bot.base.text import shorten
from greenroom.bot.memory.photos import PHOTO, data_url
from greenroom.bot.reply.request import Request

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 1024
MOST_BYTES = 20 << 20
MOST_PIXELS = 80_000_000  # once decoded; a JPEG is decoded at a fraction of its size
MOST_PICTURES = 10
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


async def keep(request: Request, attachments: Sequence[Attachment]) -> tuple[str, ...]:
    """Store the pictures, and return their ids."""
    if len(attachments) > MOST_PICTURES:
        raise UserError(tr("I can look at {most} pictures at a time.", most=MOST_PICTURES))
    scaled = {token_hex(12): await _scaled(request, attachment) for attachment in attachments}
    # Not in the transaction: this turn's own prompt reads them back. The expiry clears what a failed turn leaves.
    for picture, data in scaled.items():
        await request.services.redis.set(PHOTO(picture), data, ex=PHOTO.seconds)
    return tuple(scaled)


async def glimpse(request: Request, attachments: Sequence[Attachment]) -> list[str]:
    """Someone else's pictures, as a model takes them. One that is gone or damaged does not stop the reply."""
    found = []
    for attachment in attachments[:MOST_PICTURES]:
        with suppress(UserError):
            found.append(data_url(await _scaled(request, attachment)))
    return found


async def _scaled(request: Request, attachment: Attachment) -> bytes:
    data = await request.screen.download(attachment, MOST_BYTES)
    try:
        return await request.services.pool.run(scale, data, timeout=30)
    except (UserError, TimeoutError, Crashed) as error:
        reason = error if isinstance(error, UserError) else tr("It takes too much time or memory to open.")
        name = shorten(attachment.name, 60)
        refusal = tr("I cannot look at {name}.", name=name) if name else tr("I cannot look at that picture.")
        raise UserError(f"{refusal} {reason}") from None


def scale(data: bytes) -> bytes:
    """An upright JPEG within `LONGEST_SIDE`, without the place and camera that a photo records."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, 210_000_000)  # the largest phone cameras
    too_large = UserError(tr("It has more than {most} million pixels.", most=MOST_PIXELS // 1_000_000))
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as opened:
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            if opened.width * opened.height > MOST_PIXELS:
                raise too_large
            if opened.mode in ("RGB", "RGBA"):  # or each step below would copy it at full size
                opened.thumbnail((2 * LONGEST_SIDE, 2 * LONGEST_SIDE))
            picture = _opaque(ImageOps.exif_transpose(opened))
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise UserError(tr("It is damaged, or is not JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF.")) from None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    picture.info.clear()
    picture.save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _opaque(picture: Image) -> Image:
    from PIL import Image, ImageStat

    if picture.mode.startswith("I"):  # 16 bits, which a plain conversion clips to white
        picture = picture.convert("I").point(lambda value: value / 256)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    drawing = picture.convert("RGBA")
    alpha = drawing.getchannel("A")
    # White ink on a clear ground would vanish on white.
    ink = ImageStat.Stat(drawing.convert("L"), alpha)
    ground = Image.new("RGB", picture.size, "black" if ink.count[0] and ink.mean[0] > 230 else "white")
    ground.paste(drawing, mask=alpha)
    return ground
