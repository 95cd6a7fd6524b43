"""The one setting that a persona may change, for a person who could."""

from typing import Annotated

from greenroom.bot.base.messages import Notice
from greenroom.bot.features.admin.settings import set_zone
from greenroom.bot.reply import Request, tool


async def _may_set(request: Request, zone: str) -> str:
    await request.require_moderator("change the time zone")
    return ""


@tool(stores=True, outside=False, preview=_may_set, does="set the time zone", command="/settings timezone")
async def set_timezone(request: Request, zone: Annotated[str, "such as Asia/Seoul"]) -> Notice:
    """Set this chat's time zone, when the person asks for that."""
    await _may_set(request, zone)
    return await set_zone(request, zone)
