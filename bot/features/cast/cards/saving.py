"""Writing the operator's persona files: whole or not at all, in their folder, and never over someone else's change."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import count
from pathlib import Path
from secrets import token_hex
from shutil import copymode
from threading import Lock
from typing import Self

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import fold
from greenroom.bot.features.cast.cards.rewriting import rewritten
from greenroom.bot.features.cast.cards.writing import file_stem, write_file
from greenroom.bot.personas.files import SUFFIXES, parse_persona
from greenroom.bot.personas.made import is_made
from greenroom.bot.personas.roster import Personas, choose
from greenroom.bot.personas.schema import Persona

NO_PICTURE = b""  # takes the picture away, where None leaves it

_writing = Lock()
_parsed = lru_cache(maxsize=8)(parse_persona)


class Unfit(UserError):
    """The persona is sound by itself, but the folder cannot take it with this key as it is."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(reason)
        self.key = key


class ChangedOnDisk(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} was changed on disk after you opened it, so nothing was saved over it.")


@dataclass(frozen=True)
class Opened:
    path: Path
    data: bytes

    @property
    def version(self) -> str:
        return sha256(self.data).hexdigest()[:32]

    @property
    def persona(self) -> Persona:
        """Raises UserError if the file is broken."""
        return _parsed(self.data, self.path.name)

    @property
    def picture(self) -> bytes | None:
        beside = self.path.with_suffix(".png")
        return beside.read_bytes() if beside.is_file() else None


@dataclass(frozen=True)
class Folder:
    """The files at one moment. Its methods block, and raise UserError."""

    settings: Settings
    own: Path
    files: dict[Path, Persona | None]

    @classmethod
    def of(cls, settings: Settings, personas: Personas) -> Self:
        return cls(settings, personas.own, personas.files())

    @property
    def sound(self) -> dict[Path, Persona]:
        return {path: persona for path, persona in self.files.items() if persona}

    def is_bundled(self, path: Path) -> bool:
        return path.parent != self.own

    def open(self, path: Path) -> Opened:
        try:
            return Opened(path, path.read_bytes())
        except OSError as error:
            raise UserError(f"{path.name} cannot be read: {error.strerror}.") from None

    def change(self, before: Opened, persona: Persona, picture: bytes | None = None) -> Path:
        """Write only the keys that differ, and keep the rest of the file as its author laid it out."""
        return self.put_text(before, rewritten(before.data, before.path.name, before.persona, persona), picture)

    def put_text(self, before: Opened, text: bytes, picture: bytes | None = None) -> Path:
        self._put(target := self.own / before.path.name, text, picture, before)
        return target

    def put_whole(
        self, persona: Persona, picture: bytes | None, before: Opened | None = None, id: str = ""
    ) -> tuple[Path, Path | None]:
        """A new file, or one in place of `before`, whose memories it keeps. Return it, and the copy of the old one."""
        target = self.own / before.path.name if before else self._free_path(persona.name)
        earlier = self.files[before.path] if before else None
        text, id = write_file(persona, None, "yaml").data, earlier.id if earlier else id
        if id not in ("", target.stem.lower()):
            text = f"id: {json.dumps(id, ensure_ascii=False)}\n".encode() + text
        backup = _backup_of(target) if before and before.path == target else None
        self._put(target, text, picture, before, backup)
        return target, backup

    def remove(self, before: Opened) -> Path:
        """Set the file aside under another name, which is returned."""
        if self.is_bundled(before.path):
            raise UserError("A bundled persona cannot be removed. GREENROOM_PERSONAS_DIR names a folder without them.")
        if not self.original_of(before.path):
            if not (others := self._others(before)):
                raise UserError("That is the only persona, and the bot needs one.")
            self._require_default(others)
        with _writing:
            try:
                before.path.replace(backup := _backup_of(before.path))
                if (picture := before.path.with_suffix(".png")).is_file():
                    picture.replace(_backup_of(picture))
            except OSError as error:
                raise UserError(f"{before.path.name} cannot be removed: {error.strerror}.") from None
        return backup

    def original_of(self, path: Path) -> Path | None:
        """The bundled file that this one lies over."""
        original = Personas(self.settings).folder / f"{path.stem}.yaml"
        return original if self.is_bundled(original) and not self.is_bundled(path) and original.is_file() else None

    def _others(self, before: Opened | None) -> list[Persona]:
        return [persona for path, persona in self.sound.items() if not before or path != before.path]

    def _free_path(self, name: str) -> Path:
        present = [*self.files, *(self.own.iterdir() if self.own.is_dir() else ())]
        taken = {path.stem.lower() for path in present if path.suffix.lower() in (*SUFFIXES, ".png")}
        taken |= {persona.id for persona in self.sound.values()}
        stems = (file_stem(name) + f"-{number}" * (number > 1) for number in count(1))
        return self.own / f"{next(stem for stem in stems if stem not in taken)}.yaml"

    def _require_default(self, personas: list[Persona]) -> None:
        try:
            if self.settings.default_persona:
                choose(self.settings.default_persona, personas)
        except UserError:
            name = self.settings.default_persona
            raise Unfit("name", f"GREENROOM_DEFAULT_PERSONA names {name}, so someone has to answer to that.") from None

    def _check(self, persona: Persona, before: Opened | None) -> None:
        """Refuse what the bot would not load, or would not start with."""
        if is_made(persona):
            raise Unfit("id", "Ids that begin so belong to personas made in chats.")
        for other in (others := self._others(before)):
            if fold(other.name) == fold(persona.name):
                raise Unfit("name", f"There is already a persona called {other.name}.")
            if other.id == persona.id:
                raise Unfit("id", f"{other.name} has this id.")
        if before:
            self._require_default([persona, *others])

    def _put(
        self, target: Path, text: bytes, picture: bytes | None, before: Opened | None, backup: Path | None = None
    ) -> None:
        self._check(_parsed(text, target.name), before)
        beside, copying = target.with_suffix(".png"), before and before.path != target
        if before and copying and picture is None:
            picture = before.picture
        with _writing:
            try:
                self.own.mkdir(parents=True, exist_ok=True)
                if target.is_symlink():
                    raise UserError(f"{target.name} is a link to another file. Edit that file itself.")
                now = target.read_bytes() if target.exists() else None
                if now != (before.data if before and not copying else None):
                    raise ChangedOnDisk(target)
                if backup and now:
                    _replace(backup, now)
                if picture:
                    _replace(beside, picture)
                elif picture == NO_PICTURE:
                    beside.unlink(missing_ok=True)
                _replace(target, text)  # last, since it is this that makes a running bot look again
            except OSError as error:
                raise UserError(f"{self.own} cannot be written, so nothing was saved: {error.strerror}.") from None


def _backup_of(path: Path) -> Path:
    names = (path.with_name(f"{path.name}{f'.{number}' * (number > 1)}.bak") for number in count(1))
    return next(name for name in names if not name.exists())


def _replace(path: Path, data: bytes) -> None:
    """A running bot never sees half a file. A link is replaced, not followed."""
    partial = path.with_name(f".greenroom-{token_hex(6)}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                copymode(path, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
