"""One picture from the images route, and what it cost."""

import asyncio
from base64 import b64decode
from contextlib import suppress
from io import BytesIO
from typing import Any

import genai_prices

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import File, UserError
from greenroom.bot.chats.usage import Payer
from greenroom.bot.models.quirks import Failure
from greenroom.bot.reply import Services

SECONDS = 180
# What a picture counts as where the server or the price list is silent, so that no budget is passed by.
ASSUMED_TOKENS, ASSUMED_DOLLARS = 4000, 0.05
ENDINGS = {"PNG": "png", "JPEG": "jpg", "WEBP": "webp"}


async def make(services: Services, payer: Payer, prompt: str) -> File:
    """It is never tried twice: a request that seemed to fail may have been charged."""
    model = services.settings.image_model
    await services.usage.check(payer)
    try:
        async with services.models.gate.turn(payer.space, None):
            answer = await (await services.models.server()).picture(model, prompt, SECONDS)
    except Failure as failure:
        raise _explained(failure, model) from None
    except asyncio.CancelledError:  # the server goes on after /stop, and charges
        await asyncio.shield(_count(services, payer, None))
        raise
    await _count(services, payer, answer.get("usage") if isinstance(answer, dict) else None)
    from PIL import Image

    try:
        data = b64decode(answer["data"][0]["b64_json"])
        return File(f"picture.{ENDINGS[Image.open(BytesIO(data), formats=list(ENDINGS)).format or '']}", data)
    except (LookupError, TypeError, ValueError, OSError, Image.DecompressionBombError):
        raise UserError(
            tr("The model's server sent no picture that I can read. It must answer with b64_json.")
        ) from None


def _explained(failure: Failure, model: str) -> UserError:
    if failure.status in (404, 405, 501):
        return UserError(
            tr(
                "The server makes no pictures with {model}. The operator should check GREENROOM_IMAGE_MODEL.",
                model=model,
            )
        )
    if failure.status == 400 and any(word in failure.text.lower() for word in ("safety", "moderation", "policy")):
        return UserError(tr("The model's provider refused to make that picture. Try describing something else."))
    return failure.explain(model)


async def _count(services: Services, payer: Payer, usage: Any) -> None:
    model, tokens, cost = services.settings.image_model, ASSUMED_TOKENS, None
    match usage:
        case {"input_tokens": int(read), "output_tokens": int(drawn)} if drawn > 0:
            tokens = read + drawn
            used = genai_prices.Usage(input_tokens=read, output_tokens=drawn, output_image_tokens=drawn)
            with suppress(LookupError, ValueError):
                cost = float(genai_prices.calc_price(used, model).total_price)
    await services.usage.add(payer, model, tokens=tokens, cost=cost or ASSUMED_DOLLARS, estimated=not cost)
