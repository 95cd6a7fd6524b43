"""The chains that a chat may run: the bundled ones, and the operator's."""

from pathlib import Path

from greenroom.bot.base.bundled import bundled
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten


def installed(settings: Settings) -> dict[str, Path]:
    """Project files by their folder's name. The operator's takes the place of a bundled namesake."""
    folders = filter(None, [bundled("chains"), settings.chains_dir])
    files = (file for folder in folders for file in sorted(folder.glob("*/project.y*ml")))
    return {"-".join(fold(file.parent.name).split()): file for file in files}


def find_installed(name: str, settings: Settings) -> Path:
    chains = installed(settings)
    if found := chains.get(fold(name)):
        return found
    hint = did_you_mean(name, chains) or " " + tr("Choose from {choices}.", choices=listed(sorted(chains), "or"))
    raise UserError(tr("There is no chain called {name}.", name=shorten(name, 40)) + hint)
