"""What people spend."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import Notice
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.chats.usage import DAYS_KEPT, Spent
from greenroom.bot.features.admin import spending
from greenroom.bot.features.admin.budgets import describe, set_budget
from greenroom.bot.features.admin.spending import Row, Totals
from greenroom.bot.reply import Request, command

SHOWN = 10


def _usage_lane(argument: str) -> Lane:
    return "main" if argument.lower().startswith("budget") else "quick"


@command("Running it", lane=_usage_lane, menu="moderators", private=True)
async def usage(request: Request, budget: str = "") -> Notice:
    """Show your tokens and their cost. Moderators also see this server's, by person.

    In private, admins see totals by person, persona and model. Set daily budgets with `/usage budget person $0.50` or
    `/usage budget space 2000000`, or for one person with a mention or an id in place of `person`. `off` lifts a budget,
    and `reset` goes back to the general one. A moderator's binds only here, and never above the operator's. An admin's
    binds everywhere, unless it ends in `here`.
    """
    if budget.lower().startswith("budget"):
        return await set_budget(request, " ".join(budget.split(maxsplit=1)[1:]))
    services = request.services
    today, month = await services.usage.totals(1), await services.usage.totals(DAYS_KEPT)
    # A group sees only what was spent in its own space.
    kind, name = ("person", request.author.id) if request.chat.private else ("member", request.payer.member)
    lines = [
        tr(
            "You, today: {spent}" if request.chat.private else "You here, today: {spent}",
            spent=_spent(today[kind][name]),
        ),
        _in_month(month[kind][name]),
        *map(describe, await services.usage.limits(request.payer)),
    ]
    if request.chat.private and request.admin:
        lines += await _everyones(request, today, month)
    elif not request.chat.private and await request.is_moderator():
        lines += await _this_spaces(request, today, month)
    return Notice("\n".join(lines))


async def _everyones(request: Request, today: Totals, month: Totals) -> list[str]:
    people = await spending.by_person(request.services, month)
    people = [row if row.name == row.id else replace(row, name=f"{row.name} ({row.id})") for row in people]
    return [
        "",
        tr("Everyone, today: {spent}", spent=_spent(today["all"]["all"])),
        _in_month(month["all"]["all"]),
        *_ranking(tr("By person:"), people),
        *_ranking(tr("By persona:"), await spending.by_persona(request.services, month)),
        *_ranking(tr("By model:"), spending.by_model(month)),
    ]


async def _this_spaces(request: Request, today: Totals, month: Totals) -> list[str]:
    space = request.chat.space
    return [
        "",
        tr("Everyone here, today: {spent}", spent=_spent(today["space"][space])),
        _in_month(month["space"][space]),
        *_ranking(tr("By person:"), await spending.by_person(request.services, month, space)),
    ]


def _ranking(title: str, rows: Sequence[Row]) -> list[str]:
    more = [tr("… and {count:,} more", count=len(rows) - SHOWN)] if len(rows) > SHOWN else []
    return ["", title, *(f"• {row.name}: {_spent(row.spent)}" for row in rows[:SHOWN]), *more] if rows else []


def _in_month(spent: Spent) -> str:
    return tr("In {days} days: {spent}", days=DAYS_KEPT, spent=_spent(spent))


def _spent(spent: Spent) -> str:
    tokens = tr_count(
        "{tokens:,} tokens (partly estimated) in {count} call"
        if spent.estimated
        else "{tokens:,} tokens in {count} call",
        "{tokens:,} tokens (partly estimated) in {count} calls"
        if spent.estimated
        else "{tokens:,} tokens in {count} calls",
        spent.calls,
        tokens=spent.tokens,
    )
    if spent.calls and spent.unpriced == spent.calls:
        return f"{tokens}, {tr('price unknown')}"
    parts = [tokens, f"${spent.dollars:,.{4 if 0 < spent.dollars < 1 else 2}f}"]
    if spent.unpriced:
        parts.append(
            tr_count("plus {count} call of unknown price", "plus {count} calls of unknown price", spent.unpriced)
        )
    return ", ".join(parts)
