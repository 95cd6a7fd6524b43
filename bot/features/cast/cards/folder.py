"""The operator's folder of personas, as the command line and the console check it and import into it."""

from pathlib import Path

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import fold
from greenroom.bot.features.cast.cards import editing
from greenroom.bot.features.cast.cards.reading import MAX_FILE, Found, read_file
from greenroom.bot.features.cast.cards.saving import Folder
from greenroom.bot.personas import macros
from greenroom.bot.personas.roster import Personas, choose
from greenroom.bot.personas.schema import Persona

Finding = tuple[bool, str]  # whether the file is sound, and what there is to say


class NameTaken(UserError):
    pass


class NeedsPersona(UserError):
    """A world file came with nobody to give it to."""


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
    return " ".join([f"{persona.name} is fine.", *remarks(persona)])


def remarks(persona: Persona) -> list[str]:
    """What is allowed, but hardly meant."""
    text = "\n".join([persona.instructions, persona.greeting, *(entry.content for entry in persona.lore.entries)])
    notes = [f"{{{{{name}}}}} is not a macro, and stays as text." for name in macros.unsupported(text)]
    idle = [entry for entry in persona.lore.entries if entry.enabled and not (entry.keys or entry.always)]
    return notes + [f"The lore entry “{entry.label}” has no keys, and never fires." for entry in idle]


def _read(path: Path) -> Found:
    with path.open("rb") as file:
        return read_file(file.read(MAX_FILE + 1), path.name)


def import_file(settings: Settings, path: Path, *, into: str, name: str, replace: bool) -> list[str]:
    """Return the lines of a receipt."""
    found, folder = _read(path), Folder.of(settings, Personas(settings))
    # The operator answers for their own YAML. A card is a stranger's.
    trusted = found.persona if found.kind == "persona file" else None
    try:
        return import_found(folder, found, trusted, into=into, name=name, replace=replace)
    except NameTaken as error:
        raise UserError(f"{error} Add --replace, or --name and another.") from None
    except NeedsPersona as error:
        raise UserError(f"{error} Say whose lore it is with --into NAME.") from None


def import_found(
    folder: Folder, found: Found, trusted: Persona | None, *, into: str, name: str, replace: bool
) -> list[str]:
    """`trusted` has the model, avatar and voice that may stay, although a card could not set them."""
    files = folder.sound
    if found.persona:
        persona = editing.edited(found.persona, {"name": name}) if name else found.persona
        path = next((file for file, other in files.items() if fold(other.name) == fold(persona.name)), None)
        if path and not replace:
            raise NameTaken(f"{path.name} is already called {persona.name}.")
        others = [other for file, other in files.items() if file != path]
        models = [folder.settings.model, *folder.settings.models]
        persona = editing.made_safe(persona, trusted, others, models, found.receipt)
        written, backup = folder.put_whole(persona, found.picture, folder.open(path) if path else None)
    elif into:
        chosen = choose(into, list(files.values()))
        before = folder.open(next(file for file, other in files.items() if other is chosen))
        persona = editing.with_lore(before.persona, found.lore)
        written, backup = folder.change(before, persona), None
    else:
        raise NeedsPersona("That is a world file.")
    kept = [f"The earlier file, with its comments, is {backup.name}."] if backup else []
    return [f"{persona.name}: wrote {written} from a {found.kind}.", *found.receipt.lines(), *kept]
