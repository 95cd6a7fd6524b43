"""Which engines the settings ask for, in the order that they are tried."""

from typing import Literal

from greenroom.bot.base.language import tr
from greenroom.bot.base.settings import Settings
from greenroom.bot.speech.eleven import ElevenHearer, ElevenTalker
from greenroom.bot.speech.engine import Absent, Hearer, Talker, how_to_install, installed
from greenroom.bot.speech.piper import Piper, is_piper
from greenroom.bot.speech.server import ServerHearer, ServerTalker, addresses
from greenroom.bot.speech.whisper import Whisper, is_whisper


def hearers(settings: Settings) -> list[Hearer]:
    model = settings.hearing_model
    eleven: list[Hearer] = [ElevenHearer(settings, model)] if settings.elevenlabs_api_key else []
    servers: list[Hearer] = [ServerHearer(address, model) for address in addresses(settings)]
    if settings.hearing != "auto":
        whisper: list[Hearer] = [Whisper(model)]
        return {"elevenlabs": eleven, "openai": servers, "whisper": whisper, "off": []}[settings.hearing]
    # A model's name that was meant for a server would mean nothing to the engine that stands in for it.
    local = [Whisper("" if servers and not is_whisper(model) else model)] if installed(Whisper.module) else []
    return eleven or [*servers, *local]


def talkers(settings: Settings) -> list[Talker]:
    model = settings.speaking_model
    eleven: list[Talker] = [ElevenTalker(settings, model)] if settings.elevenlabs_api_key else []
    servers: list[Talker] = [ServerTalker(address, model) for address in addresses(settings)]
    piper: list[Talker] = [Piper([*settings.voices, model])]
    if settings.speaking != "auto":
        return {"elevenlabs": eleven, "openai": servers, "piper": piper, "off": []}[settings.speaking]
    local = piper if installed(Piper.module) else []
    # Few chat servers speak, and OpenAI is retiring the endpoint: unless one was asked for, Piper comes first.
    return eleven or ([*servers, *local] if names_a_speech_server(settings) else local or servers)


def names_a_speech_server(settings: Settings) -> bool:
    model = settings.speaking_model
    return bool(settings.speech_url or settings.speech_api_key or (model and not is_piper(model)))


def cannot(task: Literal["listen", "speak"], chosen: str, extra: str, reason: Absent | None = None) -> Absent:
    """Why nothing can do `task`, and how the operator changes that."""
    if chosen == "off":
        return Absent(
            tr("I cannot speak: the operator has turned that off.")
            if task == "speak"
            else tr("I cannot listen to audio: the operator has turned that off.")
        )
    if reason and chosen != "auto":
        return reason
    ways = {
        "elevenlabs": tr("The operator can set ELEVENLABS_API_KEY."),
        "openai": tr("The operator can set GREENROOM_SPEECH_URL or OPENAI_API_KEY."),
    }
    any_way = tr(
        "The operator can set ELEVENLABS_API_KEY or GREENROOM_SPEECH_URL, or {install}.", install=how_to_install(extra)
    )
    not_yet = tr("I cannot speak yet." if task == "speak" else "I cannot listen to audio yet.")
    return Absent(" ".join(filter(None, [not_yet, str(reason or ""), ways.get(chosen, any_way)])))
