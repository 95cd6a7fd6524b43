from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import shorten
from greenroom.bot.features.pictures.making import SECONDS, make
from greenroom.bot.reply import Feature, Request, command, tool
from greenroom.bot.reply.journal import once

LONGEST_PROMPT = 8000
PAINTING = translatable("Making the picture…")


def _needs(settings: Settings) -> str:
    if settings.local_model:
        return tr("GREENROOM_IMAGE_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL")
    return "" if settings.image_model else "GREENROOM_IMAGE_MODEL"


@tool(spends=True, outside=False, needs=_needs, does="make pictures", progress=PAINTING, seconds=SECONDS + 10)
async def make_picture(request: Request, prompt: str) -> Notice:
    """Make a picture from a description, when asked for one."""
    if not 0 < len(prompt) <= LONGEST_PROMPT:
        raise UserError(tr("Describe the picture in up to {most:,} characters.", most=LONGEST_PROMPT))
    picture = await make(request.services, request.payer, prompt)
    return Notice(tr("Picture made: {prompt}", prompt=shorten(prompt, 200)), files=[picture])


@command("Tools", menu="help", example="a lighthouse in a storm, in watercolour")
async def imagine(request: Request, prompt: str) -> Notice | None:
    """Make a picture.

    It counts towards your budget. The operator turns it on with `GREENROOM_IMAGE_MODEL`.
    """
    if missing := _needs(request.services.settings):
        raise UserError(
            tr(
                "Pictures are off until the operator sets {missing}. /midjourney can write you a prompt.",
                missing=missing,
            )
        )
    request.screen.progress(tr(PAINTING))
    return (await once(request, make_picture, {"prompt": prompt})).receipt


feature = Feature(commands=[imagine], tools=[make_picture])
