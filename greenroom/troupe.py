"""The operator's personas, for commands that open no store."""

from greenroom.bot.base.settings import Settings
from greenroom.bot.personas.roster import Personas
from greenroom.bot.personas.schema import Persona


def installed_personas(settings: Settings) -> list[Persona]:
    personas = Personas(settings)
    personas.require_some()
    return personas.all()
