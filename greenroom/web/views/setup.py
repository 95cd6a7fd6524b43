"""The first run: a model, a bot's token, and the way in. Each is tried before it is written to `.env`."""

import os
from pathlib import Path

from aiohttp import web

from greenroom import doctor, init
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings, load_settings, read_environment
from greenroom.bot.chats.access import ADMINS, CLAIM
from greenroom.bot.models.local.server import DEFAULT_MODEL
from greenroom.logs import redactor
from greenroom.web.forms import Typed
from greenroom.web.rendering import redirect, render
from greenroom.web.state import CONSOLE
from greenroom.wiring import platforms_with_tokens

routes = web.RouteTableDef()

ENV = Path(".env")
MODEL_STEP, BOT_STEP, LAST_STEP = "/status/setup", "/status/setup/bot", "/status/setup/invite"
ADDRESS, KEY, MODEL = "OPENAI_BASE_URL", "OPENAI_API_KEY", "GREENROOM_MODEL"
TOKENS = {"DISCORD_TOKEN": "Discord", "TELEGRAM_TOKEN": "Telegram"}
QUESTIONS = {question.variable: question for question in init.QUESTIONS}


@routes.get(MODEL_STEP)
async def model_step(request: web.Request) -> web.Response:
    saved = load_settings()
    return _model_page(
        request, Typed({ADDRESS: _shown_address(saved), MODEL: "" if saved.local_model else saved.model})
    )


@routes.post(MODEL_STEP)
async def save_model(request: web.Request) -> web.Response:
    form, saved = await Typed.read(request), load_settings()
    answers = _answers(form, ADDRESS, KEY, MODEL)
    if not form.errors:
        if answers[ADDRESS].rstrip("/") == _shown_address(saved):
            answers[ADDRESS] = saved.openai_base_url
            # Only the address that a key was saved for is ever sent it.
            answers[KEY] = answers[KEY] or saved.openai_api_key.get_secret_value()
        if not (answers[ADDRESS] or answers[KEY]):
            form.errors[KEY] = "Give OpenAI's key here, or another server's address above."
    if not form.errors:
        with form.checking():
            settings = _with(answers)
            # The models that the operator names elsewhere may belong to the server that this one replaces.
            alone = settings.model_copy(update={"models": [], "helper_model": "", "qa_model": ""})
            answered = _require_first(await _try("Model", alone))
            return _save(request, answers, BOT_STEP, answered)
    return _model_page(request, form)


@routes.post(f"{MODEL_STEP}/local")
async def save_local_model(request: web.Request) -> web.Response:
    """Only from our own list, since a model's repository may hold code."""
    if (name := (await Typed.read(request))["model"]) not in _local_models():
        raise UserError("Choose one of the local models that the page offers.")
    _with(answers := {ADDRESS: "", KEY: "", MODEL: name})
    return _save(request, answers, BOT_STEP, f"{name} will run on this machine.")


@routes.get(BOT_STEP)
async def bot_step(request: web.Request) -> web.Response:
    return _bot_page(request, Typed())


@routes.post(BOT_STEP)
async def save_tokens(request: web.Request) -> web.Response:
    form = await Typed.read(request)
    answers = {name: token for name, token in _answers(form, *TOKENS).items() if token}
    if not (answers or form.errors):
        form.errors[""] = "Paste a token for Discord, for Telegram or for both."
    accepted = []
    for name, token in answers.items():
        with form.checking(name):
            accepted.append(_require_first(await _try(TOKENS[name], _with({name: token}))))
    if not form.errors:
        with form.checking():
            return _save(request, answers, LAST_STEP, "The token works." if len(accepted) == 1 else "Both tokens work.")
    return _bot_page(request, form)


@routes.get(LAST_STEP)
async def last_step(request: web.Request) -> web.Response:
    console, saved = request.app[CONSOLE], load_settings()
    redis = console.services and console.services.redis
    has_admin = bool(saved.admins or (redis and await redis.exists(ADMINS)))
    polling = "HX-Request" in request.headers  # for the bot's state alone
    platforms = [] if polling else platforms_with_tokens(saved)
    return render(
        request,
        "status/progress.html" if polling else "status/invite.html",
        console=console,
        problem=redactor(saved.secrets)(console.problem),
        findings={name.title(): await _try(name.title(), saved) for name in platforms},
        has_admin=has_admin,
        claim=((redis and await redis.get(CLAIM)) or b"").decode(),
    )


def _model_page(request: web.Request, form: Typed) -> web.Response:
    # A password in the address is not shown again, even beside an error.
    form.values[ADDRESS] = redactor([])(form[ADDRESS])
    values = {"form": form, "has_key": bool(load_settings().openai_api_key), "local_models": _local_models()}
    return render(request, "status/model.html", status=422 if form.errors else 200, **values)


def _bot_page(request: web.Request, form: Typed) -> web.Response:
    values = {"form": form, "saved": platforms_with_tokens(load_settings())}
    return render(request, "status/bot.html", status=422 if form.errors else 200, **values)


def _shown_address(saved: Settings) -> str:
    return redactor(saved.secrets)(saved.openai_base_url)


def _local_models() -> dict[str, str]:
    models = {DEFAULT_MODEL: "A small demo. It makes things up, and has no tools."}
    return models | (
        {init.TOOLS_MODEL: "A 6 GB download that can use tools, though not reliably."}
        if init.fits_tools_model()
        else {}
    )


def _answers(form: Typed, *variables: str) -> dict[str, str]:
    answers = {}
    for name in variables:
        with form.checking(name):
            answers[name] = QUESTIONS[name].read(form[name])
    return answers


def _with(answers: dict[str, str]) -> Settings:
    """The settings as they would be."""
    now = read_environment(ENV)
    for name, answer in answers.items():
        if os.environ.get(name, "").strip() and answer.rstrip("/") != now.get(name, "").rstrip("/"):
            raise UserError(f"{name} is set in Greenroom's environment, which wins over .env. Change it there.")
    return load_settings({name: value for name, value in (now | answers).items() if value})


async def _try(title: str, settings: Settings) -> list[doctor.Finding]:
    redact = redactor(settings.secrets)
    found = await doctor.findings_of(doctor.checks(settings, {})[title], settings)
    return [(well, redact(words)) for well, words in found]


def _require_first(findings: list[doctor.Finding]) -> str:
    """The first says whether it works at all. The others are advice, which the last step gives."""
    well, words = findings[0]
    if not well:
        raise UserError(words)
    return words


def _save(request: web.Request, answers: dict[str, str], next_step: str, done: str) -> web.Response:
    console = request.app[CONSOLE]
    # What the environment holds is not copied to disk.
    init.save(ENV, {name: answer for name, answer in answers.items() if not os.environ.get(name, "").strip()})
    elsewhere = not console.restart or "elsewhere" in console.roles.values()
    console.start_anew()
    return redirect(request, next_step, f"{done} Saved in .env.{' Restart the running bot to use it.' * elsewhere}")
