"""What people spend."""

from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.base.text import plural
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.chats.usage import BUDGETS, DAYS_KEPT, NAMES, Budget, Spent
from greenroom.bot.features.admin.access import id_of, require_admin
from greenroom.bot.reply import Request, command, reads_when_bare

SHOWN = 10


def _usage_lane(argument: str) -> Lane:
    return reads_when_bare(argument) if argument.lower().startswith("budget") else "quick"


@command("Running it", lane=_usage_lane, private=True)
async def usage(request: Request, budget: str = "") -> Notice:
    """Show your tokens and their cost. In private, admins also see totals by person, persona and model.

    Admins set daily budgets with `/usage budget person $0.50` or `/usage budget space 2000000`, for everyone or, with
    an id in place of `person`, for one. `off` lifts a budget, and `reset` goes back to the general one.
    """
    if budget.lower().startswith("budget"):
        return await _set_budget(request, budget.split()[1:])
    services = request.services
    today, month = await services.usage.totals(1), await services.usage.totals(DAYS_KEPT)
    # A group sees only what was spent in its own space.
    kind, name = ("person", request.author.id) if request.chat.private else ("member", request.payer.member)
    where = "" if request.chat.private else " here"
    lines = [f"You{where}, today: {_spent(today[kind][name])}", f"In {DAYS_KEPT} days: {_spent(month[kind][name])}"]
    for whose, limit in (await services.usage.budgets(request.payer)).items():
        lines.append(f"{'Your' if whose == 'person' else 'The group’s'} daily budget: {limit}")
    if request.admin and request.chat.private:
        lines += [
            "",
            f"Everyone, today: {_spent(today['all']['all'])}",
            f"In {DAYS_KEPT} days: {_spent(month['all']['all'])}",
        ]
        for kind in ("person", "persona", "model"):
            lines += await _ranking(request, kind, month[kind])
    return Notice("\n".join(lines))


async def _ranking(request: Request, kind: str, totals: dict[str, Spent]) -> list[str]:
    ranked = sorted(totals, key=lambda name: (-totals[name].microdollars, -totals[name].tokens))
    ranked = [name for name in ranked if totals[name].calls][:SHOWN]
    if not ranked:
        return []
    labels = {persona.id: persona.name for persona in request.roster} if kind == "persona" else {}
    if kind == "person":
        names = await request.services.redis.hmget(NAMES, ranked)
        labels = {account: f"{name.decode()} ({account})" for account, name in zip(ranked, names, strict=True) if name}
    return ["", f"By {kind}:", *(f"• {labels.get(name, name)}: {_spent(totals[name])}" for name in ranked)]


def _spent(spent: Spent) -> str:
    tokens = f"{spent.tokens:,} tokens{' (partly estimated)' * bool(spent.estimated)} in {plural(spent.calls, 'call')}"
    if spent.calls and spent.unpriced == spent.calls:
        return f"{tokens}, price unknown"
    unpriced = f", plus {plural(spent.unpriced, 'call')} of unknown price" if spent.unpriced else ""
    return f"{tokens}, ${spent.dollars:,.{4 if 0 < spent.dollars < 1 else 2}f}{unpriced}"


async def _set_budget(request: Request, words: list[str]) -> Notice:
    require_admin(request)
    if len(words) < 2:
        raise UserError("Write it as /usage budget person $0.50, with person, space or an id, and dollars or tokens.")
    who, amount = words[0].lower(), " ".join(words[1:])
    who = who if who in ("person", "space") else await id_of(request, who)
    whom = f"each {who}" if who in ("person", "space") else who
    if amount.lower() == "reset":
        request.tx.hdel(BUDGETS, who)
        return Notice(f"The daily budget for {whom} is the general one again.")
    try:
        limit = Budget.parse(amount)
    except ValueError as error:
        raise UserError(str(error)) from None
    request.tx.hset(BUDGETS, who, amount)
    caveat = " Models of unknown price count only toward token budgets." if limit and limit.measure != "tokens" else ""
    return Notice(f"The daily budget for {whom} is now {limit or 'unlimited'}.{caveat}")
