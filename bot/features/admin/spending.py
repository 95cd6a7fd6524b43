"""What was spent, under the names that people know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from greenroom.bot.base.language import tr
from greenroom.bot.chats import members
from greenroom.bot.chats.usage import Spent
from greenroom.bot.personas import made
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Services
from greenroom.bot.store import unpack

Totals = Mapping[str, Mapping[str, Spent]]  # as `Usage.totals` returns them


@dataclass(frozen=True)
class Row:
    id: str
    name: str  # the id, if no name is known
    spent: Spent


async def by_person(services: Services, totals: Totals, space: str = "") -> list[Row]:
    """Everywhere, or only what was spent in one space."""
    spent, here = totals["person"], f" in {space}"
    if space:
        spent = {name.removesuffix(here): one for name, one in totals["member"].items() if name.endswith(here)}
    names = await members.names_of(services.redis, list(spent))
    return _ranked(spent, names | await members.names_of(services.redis, list(spent), space) if space else names)


async def by_persona(services: Services, totals: Totals) -> list[Row]:
    return _ranked(totals["persona"], await persona_names(services, list(totals["persona"]), list(totals["space"])))


def by_model(totals: Totals) -> list[Row]:
    return _ranked(totals["model"], {})


async def persona_names(services: Services, ids: Sequence[str], spaces: Sequence[str]) -> dict[str, str]:
    """By id: the operator's personas, and those that were made in these spaces."""
    names = {persona.id: persona.name for persona in services.personas.all()}
    if own := [id for id in ids if made.is_made_id(id)]:
        read = services.redis.pipeline(transaction=False)
        for space in spaces:
            read.hmget(made.MADE(space), own)
        stored = [unpack(Persona, raw) for found in await read.execute() for raw in found if raw]
        names |= dict.fromkeys(own, tr("a deleted persona")) | {persona.id: persona.name for persona in stored}
    return names


def _ranked(spent: Mapping[str, Spent], names: Mapping[str, str]) -> list[Row]:
    rows = [Row(id, names.get(id, id), one) for id, one in spent.items() if one.calls]
    return sorted(rows, key=lambda row: (-row.spent.microdollars, -row.spent.tokens))
