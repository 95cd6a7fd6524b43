"""What was spent over time, by name."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from datetime import date
from operator import attrgetter
from typing import Literal

from greenroom.bot.chats.access import OPERATOR
from greenroom.bot.chats.usage import Spent
from greenroom.bot.personas.made import is_made_id
from greenroom.bot.reply import Services, accounts_and_chats
from greenroom.records.names import groups_named, people_named, personas_named

Kind = Literal["persona", "model", "space", "person"]
Who = tuple[str, str]  # a name, and the id to show with it if there is one

UNASSIGNED: Who = "Not assigned", ""  # background work, and people who have since been forgotten
_measures = attrgetter(*vars(Spent()))


@dataclass
class Series:
    name: str
    id: str = ""
    days: dict[date, Spent] = field(default_factory=dict)

    @property
    def total(self) -> Spent:
        return summed(list(self.days.values()))


def summed(amounts: Sequence[Spent]) -> Spent:
    return Spent(*map(sum, zip(*map(_measures, amounts), strict=True)))


async def spending(services: Services, kind: Kind, days: int) -> tuple[Series, list[Series]]:
    """Everything, oldest day first and with no day left out, and its shares, which add up to it."""
    whole = await services.usage.overall_by_day(days)
    daily = {day: found[kind] for day, found in (await services.usage.by_day(days, kind)).items()}
    names = await _names(services, kind, sorted({id for found in daily.values() for id in found}), days)
    shares: dict[Who, dict[date, Spent]] = defaultdict(dict)
    for day, found in daily.items():
        for id, spent in found.items():
            share = shares[names[id]]
            share[day] = summed([share[day], spent]) if day in share else spent
        assigned = astuple(summed(list(found.values())))
        rest = Spent(
            *(max(0, all - some) for all, some in zip(astuple(whole.get(day, Spent())), assigned, strict=True))
        )
        if rest.calls:
            shares[UNASSIGNED][day] = rest
        await asyncio.sleep(0)  # chats go on
    return Series("All", days=dict(sorted(whole.items()))), [Series(*who, by_day) for who, by_day in shares.items()]


async def _names(services: Services, kind: Kind, ids: Sequence[str], days: int) -> dict[str, Who]:
    if kind == "model":
        return {id: (id, "") for id in ids}
    if kind == "person":
        people = await people_named(services, ids)
        return {id: (people[id], id) if id in people else (id, "") for id in ids}
    groups = await groups_named(services)
    if kind == "space":  # a private chat's space is its person
        private = set(await people_named(services, ids))
        if set(ids) - private - groups.keys():  # someone whose name was erased
            private.update((await services.usage.totals(days, "person"))["person"])
        named = {id: (groups[id], id) if groups.get(id) else (id, "") for id in ids}
        return named | dict.fromkeys(private - groups.keys(), ("Private chats", ""))
    # A persona that someone made in their private chat is theirs, and so is its name.
    own, _ = await accounts_and_chats(services, OPERATOR)
    personas = await personas_named(services, ids, [*groups, *own])
    unnamed = "Personas of private chats, or deleted"
    return {id: (personas[id], id) if id in personas else (unnamed if is_made_id(id) else id, "") for id in ids}
