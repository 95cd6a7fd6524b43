"""The addresses that settings tell Greenroom to listen on."""

import asyncio
import logging
import re

from aiohttp import web

from greenroom.bot.base.messages import UserError

log = logging.getLogger(__name__)

REBIND_SECONDS = 2


def address(listen: str, variable: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(.*):)?(\d{1,5})", listen)
    if not found or not 0 < int(found[2]) < 65536:
        raise UserError(f"Mend {variable}: write a port, such as 8080, or a host and a port.")
    return (found[1] or "127.0.0.1").strip("[]"), int(found[2])


async def bind_when_free(runner: web.AppRunner, host: str, port: int, waiting: str) -> None:
    """Keep trying: a standby with the bot's own settings gets the port when it gets the chats.

    `waiting` is logged with the host, the port and the cause.
    """
    level = logging.WARNING
    while True:
        site = web.TCPSite(runner, host, port)
        try:
            return await site.start()
        except OSError as error:
            await site.stop()
            log.log(level, waiting, host, port, error.strerror)
            level = logging.DEBUG
            await asyncio.sleep(REBIND_SECONDS)
