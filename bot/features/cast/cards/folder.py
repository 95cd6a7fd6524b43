"""The operator's folder of personas, as the command line checks it and adds to it."""

import json
from itertools import count
from pathlib import Path
from shutil import copyfile

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import fold
from greenroom.bot.features.cast.cards import editing
from greenroom.bot.features.cast.cards.reading import MAX_FILE, Found, read_file
from greenroom.bot.features.cast.cards.writing import file_stem, write_file
from greenroom.bot.personas import macros
from greenroom.bot.personas.files import SUFFIXES, parse_persona
from greenroom.bot.personas.roster import Personas, choose
from greenroom.bot.personas.schema import Persona

Finding = tuple[bool, str]  # whether the file is sound, and what there is to say


def survey(settings: Settings) -> tuple[Path, list[Persona], list[str]]:
    """The folder, the personas that the bot would load from it, and why it would not load the others."""
    personas = Personas(settings)
    if not personas.folder.is_dir():
        raise UserError(f"There is no folder {personas.folder}. Mend GREENROOM_PERSONAS_DIR, or import a card.")
    return personas.folder, personas.all(), list(personas.problems.values())


def check_path(settings: Settings, path: Path | None = None) -> list[Finding]:
    """For a file or a folder; by default the personas folder."""
    if path and not path.is_dir():
        try:
            found = _read(path)
        except UserError as error:
            return [(False, naming(path, error))]
        about = _verdict(found.persona) if found.persona else "fine"
        return [(True, "\n  ".join([f"{path.name}, a {found.kind}: {about}", *found.receipt.lines()]))]
    folder, personas, problems = survey(settings.model_copy(update={"personas_dir": path}) if path else settings)
    problems += [f"{folder} holds no persona files (*.yaml)."] * (not personas and not problems)
    return [(True, _verdict(persona)) for persona in personas] + [(False, problem) for problem in problems]


def naming(path: Path, error: UserError) -> str:
    return str(error) if str(error).startswith(path.name) else f"{path.name}: {error}"


def _verdict(persona: Persona) -> str:
    text = "\n".join([persona.instructions, persona.greeting, *(entry.content for entry in persona.lore.entries)])
    notes = [f"{{{{{name}}}}} is not a macro, and stays as text." for name in macros.unsupported(text)]
    idle = [entry for entry in persona.lore.entries if entry.enabled and not (entry.keys or entry.always)]
    notes += [f"The lore entry “{entry.label}” has no keys, and never fires." for entry in idle]
    return " ".join([f"{persona.name} is fine.", *notes])


def _read(path: Path) -> Found:
    with path.open("rb") as file:
        return read_file(file.read(MAX_FILE + 1), path.name)


def import_file(settings: Settings, path: Path, *, into: str, name: str, replace: bool) -> list[str]:
    """Return the lines of a receipt."""
    found, folder = _read(path), Personas(settings).folder
    if "_bundled" in folder.parts:
        raise UserError("An upgrade would erase the bundled folder. Set GREENROOM_PERSONAS_DIR to one of your own.")
    folder.mkdir(parents=True, exist_ok=True)
    files = _sound_files(folder)
    if found.persona:
        persona = editing.edited(found.persona, {"name": name}) if name else found.persona
        target = next((file for file, other in files.items() if fold(other.name) == fold(persona.name)), None)
        if target and not replace:
            raise UserError(f"{target.name} is already called {persona.name}. Add --replace, or --name and another.")
        target = target or _free_path(folder, persona.name, {other.id for other in files.values()})
        others = [other for file, other in files.items() if file != target]
        # The operator answers for their own YAML. A card is a stranger's.
        trusted = persona if found.kind == "persona file" else None
        persona = editing.made_safe(persona, trusted, others, [settings.model, *settings.models], found.receipt)
    elif into:
        persona = choose(into, list(files.values()))
        target = next(file for file, other in files.items() if other is persona)
        persona = editing.with_lore(persona, found.lore)
    else:
        raise UserError("That is a world file. Say whose lore it is with --into NAME.")
    kept = _write(target, persona, found.picture, files[target].id if target in files else "")
    return [f"{persona.name}: wrote {target} from a {found.kind}.", *found.receipt.lines(), *kept]


def _sound_files(folder: Path) -> dict[Path, Persona]:
    found = {}
    for path in sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."):
        try:
            found[path] = parse_persona(path.read_bytes(), path.name)
        except UserError:
            continue  # `check` reports it, and `_free_path` never overwrites it
    return found


def _free_path(folder: Path, name: str, ids: set[str]) -> Path:
    taken = ids | {path.stem.lower() for path in folder.iterdir() if path.suffix.lower() in (*SUFFIXES, ".png")}
    stems = (file_stem(name) + f"-{number}" * (number > 1) for number in count(1))
    return folder / f"{next(stem for stem in stems if stem not in taken)}.yaml"


def _write(target: Path, persona: Persona, picture: bytes | None, earlier_id: str) -> list[str]:
    text = write_file(persona, None, "yaml").data
    if earlier_id not in ("", target.stem.lower()):  # its memories go by this
        text = f"id: {json.dumps(earlier_id, ensure_ascii=False)}\n".encode() + text
    parse_persona(text, target.name)
    backup = copyfile(target, target.with_name(f"{target.name}.bak")) if target.exists() else None
    if picture:
        target.with_suffix(".png").write_bytes(picture)
    partial = target.with_name(f".{target.name}")  # a running bot must never see half a file
    partial.write_bytes(text)
    partial.replace(target)
    return [f"The earlier file, with its comments, is {backup.name}."] if backup else []
