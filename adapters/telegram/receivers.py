"""The two ways in which updates arrive. Either way, Telegram hears that one was received only once it is stored."""

import asyncio
import hmac
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import sha256
from typing import Any

import orjson
from aiohttp import web
from telegram import Bot, Update
from telegram.error import Conflict, InvalidToken

from greenroom.adapters.streaming.failures import Refused, retry_until_answered
from greenroom.adapters.telegram.api import WRONG_TOKEN, translated
from greenroom.bot.base.messages import Undeliverable, UserError
from greenroom.bot.base.settings import Settings

StoreUpdate = Callable[[dict[str, Any]], Awaitable[None]]

WANTED = [Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY, Update.MY_CHAT_MEMBER]
POLL_SECONDS = 25
PAUSE_AFTER_CONFLICT = 3
SECOND_POLLER = "Another program is reading this Telegram bot's messages: stop it, or give each its own TELEGRAM_TOKEN."

log = logging.getLogger(__name__)


async def poll(bot: Bot, store: StoreUpdate) -> None:
    offset: int | None = None
    warned = False

    async def fetch() -> Any:
        try:
            # Not `get_updates`, where one update that the SDK cannot read would hold up all others for a day.
            options = {"offset": offset, "timeout": POLL_SECONDS, "allowed_updates": WANTED}
            return await bot._post("getUpdates", options)
        except Conflict as error:
            if "webhook" not in error.message.lower():
                raise
        log.info("Removing the bot's Telegram webhook, in order to poll.")
        await bot.delete_webhook()
        return ()

    while True:
        try:
            updates = await retry_until_answered(lambda: translated(fetch()))
        except InvalidToken:
            raise UserError(WRONG_TOKEN) from None
        except (Refused, Undeliverable) as error:
            raise UserError(f"Telegram refuses to hand over messages: {error}.") from None
        except Conflict:
            log.log(logging.DEBUG if warned else logging.WARNING, SECOND_POLLER)
            warned = True
            await asyncio.sleep(PAUSE_AFTER_CONFLICT)
        else:
            await asyncio.gather(*map(store, updates))
            # An old offset is not kept: after an idle week the numbers restart, and it could confirm unseen updates.
            offset = updates[-1]["update_id"] + 1 if updates else None


def webhook_secret(settings: Settings) -> str:
    secret = settings.telegram_webhook_secret.get_secret_value()
    if secret and not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret):
        raise UserError(
            "Mend GREENROOM_TELEGRAM_WEBHOOK_SECRET: use up to 256 letters, digits, hyphens or underscores."
        )
    return secret or sha256(b"webhook " + settings.telegram_token.get_secret_value().encode()).hexdigest()


async def listen(bot: Bot, store: StoreUpdate, settings: Settings) -> None:
    secret = webhook_secret(settings)

    async def receive(request: web.Request) -> web.Response:
        given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
            return web.Response(status=403)
        try:
            update = orjson.loads(await request.read())
        except orjson.JSONDecodeError:
            update = None
        if not isinstance(update, dict):
            return web.Response(status=400)
        await asyncio.shield(store(update))
        return web.Response()

    app = web.Application()
    app.router.add_post("/{path:.*}", receive)  # a proxy may keep the public path, or strip it
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        await _bind(runner, settings.telegram_webhook_listen)
        await _register(bot, settings.telegram_webhook_url, secret)
        log.info("Listening for Telegram's webhook on %s.", settings.telegram_webhook_listen)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


async def _bind(runner: web.AppRunner, address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        await web.TCPSite(runner, host.strip("[]") or "127.0.0.1", int(port)).start()
    except (OSError, ValueError, OverflowError):
        raise UserError(
            f"Greenroom cannot listen on {address}: set GREENROOM_TELEGRAM_WEBHOOK_LISTEN to a free host:port."
        ) from None


async def _register(bot: Bot, url: str, secret: str) -> None:
    set_webhook = partial(bot.set_webhook, url, allowed_updates=WANTED, secret_token=secret)
    try:
        await retry_until_answered(lambda: translated(set_webhook()))
    except Refused as error:
        raise UserError(f"Mend GREENROOM_TELEGRAM_WEBHOOK_URL, which Telegram refuses: {error}.") from None
    except InvalidToken:
        raise UserError("This Telegram server takes no webhook: unset GREENROOM_TELEGRAM_WEBHOOK_URL.") from None
