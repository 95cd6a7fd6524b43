"""Building the services from the settings."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import ClientSession
from redis.exceptions import RedisError

from greenroom.bot.app.migrations import migrate
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.pool import Pool
from greenroom.bot.base.settings import Settings, variable
from greenroom.bot.chats.access import Access
from greenroom.bot.chats.inbox import Inbox
from greenroom.bot.chats.state import Chats
from greenroom.bot.chats.usage import Budget, Usage
from greenroom.bot.index import open_index
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.models.client import Models
from greenroom.bot.models.local.server import local_server
from greenroom.bot.personas.roster import Personas
from greenroom.bot.reply.services import Services
from greenroom.bot.speech.speech import Speech
from greenroom.bot.store import Store, describe_failure
from greenroom.bot.store.connection import connect
from greenroom.bot.store.redis_server import private_redis
from greenroom.bot.tools.toolbox import Tools


def platforms_with_tokens(settings: Settings) -> list[str]:
    tokens = {"discord": settings.discord_token, "telegram": settings.telegram_token}
    return [name for name, token in tokens.items() if token]


@asynccontextmanager
async def open_redis(settings: Settings) -> AsyncIterator[Store]:
    """The operator's server, or the private one, in the current format."""
    async with AsyncExitStack() as stack:
        url = settings.redis_url.get_secret_value() or await stack.enter_async_context(private_redis(settings.data_dir))
        redis = await stack.enter_async_context(connect(url))
        try:
            await migrate(redis)
        except RedisError as error:
            raise UserError(describe_failure(error)) from None
        yield redis


@asynccontextmanager
async def open_models(settings: Settings, start: bool = True, redis: Store | None = None) -> AsyncIterator[Models]:
    """With `start` false nothing is downloaded, started or asked, and no model can be called."""
    async with AsyncExitStack() as stack:
        local = await stack.enter_async_context(local_server(settings)) if start and settings.local_model else None
        models = Models(settings, local, ready=start, store=redis)
        stack.push_async_callback(models.close)
        if start:
            await models.choose_default()
        yield models


@asynccontextmanager
async def open_services(settings: Settings, model: bool = True) -> AsyncIterator[Services]:
    """Everything but the job runner and the platforms. `model=False` is for commands that call none."""
    for name in ("person_budget", "space_budget"):
        try:
            Budget.parse(getattr(settings, name))
        except ValueError as error:
            raise UserError(f"Mend {variable(name)}. {error}") from None
    async with AsyncExitStack() as stack:
        redis = await stack.enter_async_context(open_redis(settings))
        personas = Personas(settings)
        personas.require_some()
        index = await stack.enter_async_context(open_index(settings, redis))
        http = await stack.enter_async_context(ClientSession(trust_env=True))
        pool, speech, tools = Pool(2), Speech(settings), Tools(settings, redis, http, index.embed)
        for part in (pool, speech, tools.calculator):
            stack.push_async_callback(part.close)
        yield Services(
            settings=settings,
            redis=redis,
            http=http,
            pool=pool,
            models=await stack.enter_async_context(open_models(settings, model, redis)),
            personas=personas,
            transcript=Transcript(redis),
            chats=Chats(redis),
            access=Access(settings, redis),
            usage=Usage(settings, redis),
            inbox=Inbox(redis),
            index=index,
            speech=speech,
            tools=tools,
        )
