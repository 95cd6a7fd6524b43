"""The personas on offer: the operator's files, reloaded when they change, and each space's own."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from cachetools import LRUCache

from greenroom.bot.base.bundled import bundled
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.personas import made
from greenroom.bot.personas.files import SUFFIXES, parse_persona
from greenroom.bot.personas.first_names import first_name
from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import Store, unpack

log = logging.getLogger(__name__)

BUNDLED_DEFAULT = "juniper"
# Stated, since in a checkout the operator's files may lie in the same folder.
BUNDLED_FILES = ("corvane.yaml", "juniper.yaml", "ottoline.yaml", "tobiah.yaml")
CHECK_SECONDS = 0.25
KEPT_BYTES = 64 << 20  # of stored personas; more than one space may hold


class Bundled(Persona):
    """One of those that come with Greenroom, as it came. An operator's or a space's edit of it is theirs."""


class _Kept(NamedTuple):
    stamp: bytes
    personas: list[Persona]
    size: int


class Personas:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.personas_dir or bundled("personas")
        # The bundled folder is never written. The operator's files lie over those of the same name in it.
        self.own = settings.data_dir / "personas" if self.folder.resolve() == bundled("personas") else self.folder
        self.problems: dict[Path, str] = {}
        self._default = settings.default_persona
        self._stamps: dict[Path, tuple[int, int, int]] = {}
        self._loaded: dict[Path, Persona] = {}
        self._checked = float("-inf")
        self._kept: LRUCache[str, _Kept] = LRUCache(KEPT_BYTES, lambda kept: min(kept.size, KEPT_BYTES))

    def require_some(self) -> None:
        """Raise UserError if the bot could not answer with these settings."""
        if not self.folder.is_dir():
            raise UserError(f"GREENROOM_PERSONAS_DIR names {self.folder}, which is not a folder.")  # for the operator
        if not self.all():
            raise UserError(next(iter(self.problems.values()), f"{self.folder} holds no persona files (*.yaml)."))
        if self._default:
            try:
                choose(self._default, self.all())
            except UserError as error:
                raise UserError(f"Mend GREENROOM_DEFAULT_PERSONA. {error}") from None  # for the operator

    def all(self) -> list[Persona]:
        """The operator's personas, the default first."""
        if monotonic() - self._checked > CHECK_SECONDS:
            self._reload()
            self._checked = monotonic()
        personas = list(self._loaded.values())
        default = find(self._default or BUNDLED_DEFAULT, personas)
        return sorted(personas, key=lambda persona: (persona is not default, persona.id))

    def files(self) -> dict[Path, Persona | None]:
        """The files as they are just now, each with the last good persona that it held."""
        self._reload()
        return {path: self._loaded.get(path) for path in self._stamps}

    def roster(self, stored: Iterable[bytes]) -> list[Persona]:
        """With a space's own personas, as stored. One with the id of an operator's takes its place."""
        return self._with(_made(stored))

    async def of_space(self, redis: Store, space: str, stamp: bytes | None) -> list[Persona]:
        """The space's roster, given what `made.STAMP` holds. Its personas are fetched only when they have changed."""
        if not stamp:
            return self.all()
        if not (kept := self._kept.get(space)) or kept.stamp != stamp:
            stored = await redis.hvals(made.MADE(space))
            kept = self._kept[space] = _Kept(stamp, await asyncio.to_thread(_made, stored), sum(map(len, stored)))
        return self._with(kept.personas)

    def _with(self, own: Sequence[Persona]) -> list[Persona]:
        found = {persona.id: persona for persona in self.all()}
        for persona in own:  # a space's edit keeps the operator's safety rules
            safety = found[persona.id].safety if persona.id in found else ""
            found[persona.id] = persona.model_copy(update={"safety": safety}) if safety else persona
        return list(found.values())

    async def picture(self, redis: Store, picture_id: str) -> bytes | None:
        """A persona's avatar: the PNG beside an operator's file, or one that came with a card."""
        for path, persona in self._loaded.items():
            if persona.picture == picture_id and path.with_suffix(".png").is_file():
                return await asyncio.to_thread(path.with_suffix(".png").read_bytes)
        return await redis.get(made.AVATAR(picture_id))

    def _reload(self) -> None:
        try:
            paths = _persona_files(self.folder)
            if self.own != self.folder and self.own.is_dir():
                own = _persona_files(self.own)
                paths = own + [path for path in paths if all(path.stem != other.stem for other in own)]
            stamps = {path: (now.st_mtime_ns, now.st_size, now.st_ino) for path in paths if (now := path.stat())}
        except OSError:
            return  # a file is being replaced, or the folder is away: keep what we have
        if not stamps:
            return
        for path in self._stamps.keys() - stamps.keys():
            self._loaded.pop(path, None)
            self.problems.pop(path, None)
        for path, stamp in stamps.items():
            if self._stamps.get(path) != stamp:
                self._load(path)
        self._stamps = stamps

    def _load(self, path: Path) -> None:
        try:
            persona = parse_persona(data := path.read_bytes(), path.name)
            if _is_bundled(path.name, data):
                persona = Bundled.model_construct(persona.model_fields_set, **dict(persona))
            if (picture := path.with_suffix(".png")).is_file():
                persona = persona.model_copy(update={"picture": f"file/{persona.id}/{picture.stat().st_mtime_ns}"})
            for other, loaded in self._loaded.items():
                if other != path and (loaded.id == persona.id or fold(loaded.name) == fold(persona.name)):
                    raise UserError(
                        f"{path.name}, line 1, name: {other.name} has the same name or id."
                    )  # for the operator
        except (UserError, OSError) as error:
            self.problems[path] = str(error)
            log.error("%s%s", error, " Its last good version stays in use." if path in self._loaded else "")
        else:
            self._loaded[path] = persona
            self.problems.pop(path, None)


def _persona_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")


def _made(stored: Iterable[bytes]) -> list[Persona]:
    personas = sorted((unpack(Persona, raw) for raw in stored), key=lambda persona: fold(persona.name))
    for persona in personas:
        first_name(persona.name)  # a space may have many, so they are looked up here, off the event loop
    return personas


def _is_bundled(name: str, data: bytes) -> bool:
    """By its contents, since the Compose file mounts them as the operator's folder."""
    return name in BUNDLED_FILES and (path := bundled("personas") / name).is_file() and path.read_bytes() == data


def find(name: str, personas: Sequence[Persona]) -> Persona | None:
    wanted = fold(name.strip().removeprefix("@"))
    by_name = (persona for persona in personas if wanted in (fold(persona.name), fold(persona.id)))
    by_alias = (persona for persona in personas if wanted in map(fold, persona.aliases))
    return next(by_name, None) or next(by_alias, None)


def choose(name: str, personas: Sequence[Persona]) -> Persona:
    """Like `find`, but a unique beginning or first name will do, and a miss raises UserError."""
    wanted = fold(name.strip())
    begun = [persona for persona in personas if fold(persona.name).startswith(wanted)]
    begun = begun or [one for one in personas if (first := first_name(one.name)) and fold(first.word) == wanted]
    if found := find(name, personas) or (begun[0] if len(begun) == 1 else None):
        return found
    names = [persona.name for persona in personas]
    hint = did_you_mean(name, names) or " " + tr("Choose from {choices}.", choices=listed(names, "or"))
    raise UserError(tr("There is no persona called {name}.", name=shorten(name, 60)) + hint)


def installed_personas(settings: Settings) -> list[Persona]:
    """The operator's personas, for commands that open no store."""
    personas = Personas(settings)
    personas.require_some()
    return personas.all()
