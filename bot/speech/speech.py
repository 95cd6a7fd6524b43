"""Hearing and speaking, whichever engines do it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import TypeVar

from cachetools import TTLCache

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.base.settings import Settings
from greenroom.bot.personas.schema import Persona
from greenroom.bot.speech import choice
from greenroom.bot.speech.casting import named_voice, share_out
from greenroom.bot.speech.engine import Absent, Engine, Hearer, NoSuchVoice, Recording, Talker, Voice
from greenroom.bot.speech.local import LocalEngine

log = logging.getLogger(__name__)
E = TypeVar("E", bound=Engine)
T = TypeVar("T")

MOST_SECONDS = 600
MOST_BYTES = 20 << 20
MOST_CHARS = 20_000  # about 25 minutes, and 6 MB
REMEMBER_SECONDS = 600
VOICE_TRIES = 3
# What speech counts as in a budget of tokens.
TOKENS_A_SECOND = 10
CHARS_A_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Spent:
    model: str
    cost: float | None
    tokens: int


Meter = Callable[[Spent], Awaitable[None]]


async def _unmetered(spent: Spent) -> None:
    pass


def require_short(seconds: float) -> None:
    if seconds > MOST_SECONDS + 1:  # an encoder pads the end
        raise UserError(
            tr(
                "That recording is too long: I listen to {most} minutes at most. Send it in parts.",
                most=MOST_SECONDS // 60,
            )
        )


class Speech:
    """Nothing is loaded, started or called before it is needed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._decoder = Pool(1, idle=REMEMBER_SECONDS)
        self._absent: TTLCache[Engine, Absent] = TTLCache(16, REMEMBER_SECONDS)
        self._voices: TTLCache[Engine, list[Voice]] = TTLCache(16, REMEMBER_SECONDS)
        self._refused: TTLCache[tuple[Engine, str], bool] = TTLCache(1000, REMEMBER_SECONDS)

    @cached_property
    def hearers(self) -> list[Hearer]:
        return choice.hearers(self.settings)

    @cached_property
    def talkers(self) -> list[Talker]:
        return choice.talkers(self.settings)

    @property
    def meant_to_speak(self) -> bool:
        """Whether the operator chose an engine, so that its absence is a fault."""
        chosen = self.settings.speaking
        return chosen != "off" and (chosen != "auto" or choice.names_a_speech_server(self.settings))

    def require_hearing(self) -> None:
        self._require(self.hearers, self._deaf)

    def require_speaking(self) -> None:
        self._require(self.talkers, self._mute)

    async def hear(self, data: bytes, name: str = "", names: Sequence[str] = (), meter: Meter = _unmetered) -> str:
        """The words in an audio or video file called `name`; empty for silence. `names` may be among them."""
        recording = await self._examine(data, name)
        require_short(recording.seconds)
        if recording.silent:
            return ""

        async def transcribe(engine: Hearer) -> str:
            text = await engine.transcribe(recording, names)
            await meter(Spent(engine.model, engine.cost(recording.seconds), ceil(recording.seconds * TOKENS_A_SECOND)))
            return " ".join(text.split()) if any(map(str.isalnum, text)) else ""

        return await self._first(self.hearers, transcribe, self._deaf)

    async def say(
        self, text: str, persona: Persona, roster: Sequence[Persona] = (), meter: Meter = _unmetered
    ) -> tuple[bytes, float]:
        """Plain `text` as one Ogg Opus file, and its seconds. The persona's voice differs from the `roster`'s."""
        from greenroom.bot.speech.words import pieces

        if len(text) > MOST_CHARS:
            raise UserError(tr("That is too long to read aloud: the limit is {most:,} characters.", most=MOST_CHARS))

        async def speak(engine: Talker) -> list[bytes]:
            files = []
            for piece in await asyncio.to_thread(pieces, text, engine.chars):
                files.append(await self._say(engine, piece, persona, roster))
                await meter(Spent(engine.model, engine.cost(len(piece)), ceil(len(piece) / CHARS_A_TOKEN)))
            return files

        return await asyncio.to_thread(_voice_note, await self._first(self.talkers, speak, self._mute))

    async def voices(self) -> tuple[Talker, list[Voice]]:
        """The engine that speaks, and all that it offers."""

        async def listing(engine: Talker) -> tuple[Talker, list[Voice]]:
            return engine, await self._listed(engine)

        return await self._first(self.talkers, listing, self._mute)

    async def voice_of(self, engine: Talker, persona: Persona, roster: Sequence[Persona]) -> str:
        """Its own voice, unless the engine has refused that; else its share of the others."""
        listed: list[Voice] = []
        with suppress(UserError):  # a key may be allowed to speak, but not to list
            listed = await self._listed(engine) if persona.voice or self.settings.voices else []
        own = named_voice(persona.voice, listed)
        if own and engine.may_have(own) and (engine, own) not in self._refused:
            return own
        shared = self._chosen(engine, listed) or await self._listed(engine)
        everyone = roster if any(other.id == persona.id for other in roster) else [*roster, persona]
        usable = [voice for voice in shared if (engine, voice.id) not in self._refused]
        if not usable:
            raise NoSuchVoice(tr("The speech service has no voice that I can use. The operator should add one there."))
        return share_out(everyone, usable)[persona.id]

    async def close(self) -> None:
        made: list[Engine] = [*vars(self).get("hearers", ()), *vars(self).get("talkers", ())]
        await asyncio.gather(self._decoder.close(), *(engine.close() for engine in made))

    def _chosen(self, engine: Talker, listed: Sequence[Voice]) -> list[Voice]:
        """Those that the operator set aside for sharing, with their variants."""
        ids = [id for name in self.settings.voices if engine.may_have(id := named_voice(name, listed))]
        known = [voice for voice in listed if voice.id in ids or voice.variant_of in ids]
        return known + [Voice(id) for id in ids if all(voice.id != id for voice in known)]

    async def _listed(self, engine: Talker) -> list[Voice]:
        if (found := self._voices.get(engine)) is None:
            found = self._voices[engine] = await engine.voices()
        return found

    async def _say(self, engine: Talker, text: str, persona: Persona, roster: Sequence[Persona]) -> bytes:
        """Voices are retired, and a persona may name another engine's: any voice is better than none."""
        tries = 0
        while True:
            voice = await self.voice_of(engine, persona, roster)
            try:
                return await engine.say(text, voice)
            except NoSuchVoice:
                log.warning("The voice %r was refused by %s; see `greenroom voices`.", voice, engine.name)
                self._refused[engine, voice] = True
                if (tries := tries + 1) == VOICE_TRIES:
                    raise

    async def _examine(self, data: bytes, name: str) -> Recording:
        if not data:
            return Recording(b"", "", 0, silent=True)
        try:
            found = await self._decoder.run(_examine, data, timeout=120)
        except (TimeoutError, Crashed):
            raise UserError(
                tr("That recording could not be read. Send it again as MP3, M4A, Ogg, FLAC or WAV.")
            ) from None
        if found:
            return found
        # A service may know a format that PyAV does not. Its length is judged by its size, at 32 kbit/s.
        extension = name.rpartition(".")[2].lower()
        usable = "." in name and extension.isascii() and extension.isalnum() and extension not in ("oga", "opus")
        return Recording(data, extension if usable else "ogg", min(len(data) / 4000, MOST_SECONDS))

    async def _first(
        self, engines: Sequence[E], use: Callable[[E], Awaitable[T]], explain: Callable[[Absent | None], Absent]
    ) -> T:
        """Use the first engine that is there. Any other failure is reported: it is no reason to change engines."""
        for engine in engines:
            if engine not in self._absent:
                try:
                    return await use(engine)
                except Absent as error:
                    log.info("%s", error)
                    self._absent[engine] = Absent(str(error))  # without the traceback, which holds people's words
        raise explain(next(map(self._absent.get, engines), None))

    def _require(self, engines: Sequence[Engine], explain: Callable[[Absent | None], Absent]) -> None:
        """Raise if it is known, without a call, that none of the engines is there."""
        reasons = [
            engine.missing() if isinstance(engine, LocalEngine) else self._absent.get(engine) for engine in engines
        ]
        if all(reasons):
            raise explain(next(iter(reasons), None))

    def _deaf(self, reason: Absent | None) -> Absent:
        return choice.cannot("listen", self.settings.hearing, "whisper", reason)

    def _mute(self, reason: Absent | None) -> Absent:
        return choice.cannot("speak", self.settings.speaking, "piper", reason)


def _examine(data: bytes) -> Recording | None:
    from greenroom.bot.speech.audio import examine

    return examine(data, MOST_SECONDS + 1)


def _voice_note(files: list[bytes]) -> tuple[bytes, float]:
    from greenroom.bot.speech.audio import NotAudio, join

    try:
        return join(files)
    except NotAudio:
        if len(files) == 1 and files[0].startswith(b"OggS"):
            return files[0], 0  # it is in the right container already, and a player may know its codec
        raise UserError(tr("The speech service sent something that is not audio.")) from None
