"""`greenroom doctor`: trying each configured part, and saying how to mend what fails."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path

from redis.exceptions import RedisError
from rich.text import Text

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings, load_settings, misspelt, read_environment, variable
from greenroom.bot.base.text import listed, plural
from greenroom.bot.chats.access import ADMINS
from greenroom.bot.chats.usage import Budget
from greenroom.bot.features.mcp import health as mcp_health
from greenroom.bot.index import open_index
from greenroom.bot.models.client import Call, Models
from greenroom.bot.models.local.server import DEFAULT_MODEL, fetch
from greenroom.bot.personas.roster import Personas
from greenroom.bot.reply import Services
from greenroom.bot.store import Store, describe_failure
from greenroom.bot.store.lease import in_use
from greenroom.console import console
from greenroom.listening import address
from greenroom.logs import redactor, set_up_logging
from greenroom.wiring import open_models, open_redis, platforms_with_tokens

Finding = tuple[bool, str]  # whether all is well, and a sentence
Check = Callable[[Settings], AsyncIterator[Finding]]

CHECK_SECONDS = 300
LOW_DISK = 200 << 20


async def report() -> bool:
    """Print the findings, and return whether all is well."""
    environment = read_environment()
    settings = load_settings(environment)
    set_up_logging(settings, quiet=True)
    if settings.log_level != "debug":
        logging.disable(logging.ERROR)  # each part would log what is about to be printed
    redact, problems = redactor(settings.secrets), 0
    async with asyncio.TaskGroup() as group:
        every = checks(settings, environment)
        running = {title: group.create_task(findings_of(check, settings)) for title, check in every.items()}
        for title, task in running.items():
            console.print(title, style="bold")
            with console.status("checking") if console.is_terminal else nullcontext():
                findings = await task
            for well, sentence in findings:
                console.print(Text.assemble(("  ok    ", "green") if well else ("  MEND  ", "red"), redact(sentence)))
                problems += not well
    console.print(f"\n{plural(problems, 'thing')} to mend." if problems else "\nAll is well.")
    return not problems


def checks(settings: Settings, environment: Mapping[str, str], running: Services | None = None) -> dict[str, Check]:
    """By title. The parts of a bot that is `running` in this process are tried as they are, and not opened again."""
    found: dict[str, Check] = {"Settings": partial(_settings, misspelt(environment))}
    found["Personas"] = partial(_personas, running)
    for name in platforms_with_tokens(settings):
        found[name.title()] = partial(_offered_by, f"greenroom.adapters.{name}.adapter")
    found |= {"Model": partial(_model, running), "Storage": partial(_storage, running)}
    found["Voices"] = partial(_offered_by, "greenroom.bot.speech.health")
    if settings.mcp_config:
        found["MCP"] = partial(_mcp, running)
    return found


async def findings_of(check: Check, settings: Settings) -> list[Finding]:
    """Whatever goes wrong in one check is a finding, and the others still run."""
    found = []
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            async for finding in check(settings):
                found.append(finding)
    except UserError as error:
        found.append((False, str(error)))
    except RedisError as error:
        found.append((False, describe_failure(error)))
    except Exception as error:
        logging.getLogger(__name__).debug("A check failed.", exc_info=True)
        found.append((False, f"The check failed with {type(error).__name__}. GREENROOM_LOG_LEVEL=debug shows where."))
    return found


async def _offered_by(module: str, settings: Settings) -> AsyncIterator[Finding]:
    for finding in await import_module(module).check(settings):
        yield finding


async def _mcp(running: Services | None, settings: Settings) -> AsyncIterator[Finding]:
    servers = running and running.running.get("mcp")
    for finding in servers.findings() if servers else await mcp_health.check(settings):
        yield finding


async def _settings(warnings: list[str], settings: Settings) -> AsyncIterator[Finding]:
    for warning in warnings:
        yield False, warning
    if (env := Path(".env")).is_file() and env.stat().st_mode & 0o007:
        yield False, "Other accounts can read .env. Run: chmod 600 .env"
    for name in ("person_budget", "space_budget"):
        try:
            Budget.parse(getattr(settings, name))
        except ValueError as error:
            yield False, f"Mend {variable(name)}. {error}"
    for name in ("health_listen", "web_listen"):
        if listen := getattr(settings, name):
            address(listen, variable(name))
    platforms = listed([name.title() for name in platforms_with_tokens(settings)])
    yield (
        True,
        f"Serves {platforms}." if platforms else "No platform has a token, so `greenroom` opens the terminal chat.",
    )
    yield True, f"The time zone is {settings.zone.key}."
    if not settings.contact.strip():
        yield (
            True,
            "Wikipedia allows /wiki about one question a minute. For more, set GREENROOM_CONTACT to your e-mail.",
        )


async def _personas(running: Services | None, settings: Settings) -> AsyncIterator[Finding]:
    personas = running.personas if running else Personas(settings)
    if found := personas.all():
        yield True, f"{listed([persona.name for persona in found])}, from {personas.folder}."
    for problem in personas.problems.values():
        yield False, problem
    if found or not personas.problems:
        personas.require_some()


async def _model(running: Services | None, settings: Settings) -> AsyncIterator[Finding]:
    if running and settings.local_model and not running.models.ready:
        yield True, f"{settings.model or DEFAULT_MODEL} is not tried: it has not been started."
        return
    if settings.local_model and not (await fetch(name := settings.model or DEFAULT_MODEL, cached_only=True))["path"]:
        yield True, f"{name} is not tried: it is downloaded at the first start, to run on this machine."
        return
    async with nullcontext(running.models) if running and running.models.ready else open_models(settings) as models:
        others = [settings.qa_model, *(persona.model for persona in Personas(settings).all())]
        names = dict.fromkeys([*models.choices, models.helper, *map(models.resolve, others)])
        for finding in await asyncio.gather(*(_answers(models, name) for name in names)):
            yield finding


async def _answers(models: Models, name: str) -> Finding:
    async def unmetered(_: object) -> None:
        """The store may be the part that is broken."""

    try:
        await models.complete(Call(name, [{"role": "user", "content": "Say OK."}], {"max_tokens": 16}, unmetered, "me"))
    except UserError as error:
        return False, f"{name}: {error} See OPENAI_BASE_URL, OPENAI_API_KEY and GREENROOM_MODEL."
    return True, f"{name} answers."


async def _storage(running: Services | None, settings: Settings) -> AsyncIterator[Finding]:
    async with nullcontext(running.redis) if running else open_redis(settings) as redis:
        for finding in await _redis(settings, redis):
            yield finding
        if settings.data_dir.is_dir() and (free := shutil.disk_usage(settings.data_dir).free) < LOW_DISK:
            yield False, f"The disk under {settings.data_dir} has only {free >> 20} MB left. Free some space."
        if platforms_with_tokens(settings) and not (settings.admins or await redis.exists(ADMINS)):
            yield True, "There is no admin yet. The bot prints a /claim code when it starts."
        for finding in await _index(running, settings, redis):
            yield finding


async def _redis(settings: Settings, redis: Store) -> list[Finding]:
    info = await redis.info()
    version = f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {info['redis_version']}"
    where = "at REDIS_URL" if settings.redis_url else f"in {settings.data_dir}"
    findings = [(True, f"{version} {where}, {'in use by Greenroom' if await in_use(redis) else 'idle'}.")]
    if not info.get("aof_enabled", True):
        findings.append((False, "Redis keeps no append-only file, so a crash loses messages. Set `appendonly yes`."))
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        findings.append((False, "Redis drops data when its memory is full. Set `maxmemory-policy noeviction`."))
    return findings


async def _index(running: Services | None, settings: Settings, redis: Store) -> list[Finding]:
    async with nullcontext(running.index) if running else open_index(settings, redis) as index:
        status = await index.status(wait=not running)
    holds = f"holds {plural(status.turns, 'turn')} and {plural(status.chunks, 'chunk')}; {status.waiting:,} wait"
    mend = "Check QDRANT_URL and QDRANT_API_KEY" if settings.qdrant_url else "Run `greenroom db reindex`"
    store = (
        f"{status.store} cannot be used: {status.problem}. {mend}." if status.problem else f"{status.store} {holds}."
    )
    trouble = f"fails: {status.embedder_problem}. Check GREENROOM_EMBEDDING_MODEL; until then recall is by keywords"
    embedder = f"The embedder {status.embedder} {trouble if status.embedder_problem else 'works'}."
    return [(not status.problem, store), (not status.embedder_problem, embedder)]
