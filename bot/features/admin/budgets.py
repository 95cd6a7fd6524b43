"""/usage budget: the operator's limits, which bind everywhere, and a space's own, which bind only there."""

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.chats.usage import Budget, Limit, Payer
from greenroom.bot.features.admin.access import require_admin
from greenroom.bot.features.admin.naming import ids_in, labels, with_ids
from greenroom.bot.reply import Request

GENERAL = ("person", "space")
UNITS = ("token", "tokens", "usd", "dollar", "dollars", "k", "m", "$")


def describe(limit: Limit) -> str:
    if limit.whose == "space" and limit.local:
        return tr("The group’s daily budget, set by its moderators: {budget}", budget=limit.budget)
    if limit.whose == "space":
        return tr("The group’s daily budget: {budget}", budget=limit.budget)
    if limit.local:
        return tr("Your daily budget here, set by the moderators: {budget}", budget=limit.budget)
    return tr("Your daily budget: {budget}", budget=limit.budget)


async def set_budget(request: Request, text: str) -> Notice:
    if request.chat.private:
        require_admin(request)
    await request.require_moderator("set budgets")
    words = with_ids(request, text).split()
    says_here = len(words) > 1 and words[-1].lower() == "here"
    words = words[:-1] if says_here else words
    if says_here and request.chat.private:
        raise UserError(tr("To set a budget for one server or group alone, send the command there."))
    local = says_here or not request.admin
    if local and [word.lower() for word in words] in (["off"], ["reset"]):
        await request.services.usage.lift_budgets(request.tx, request.chat.space)
        return Notice(tr("This server or group now has no budgets of its own. The operator's still hold."))
    who, amount = await _who_and_amount(request, words)
    if local and who == request.chat.space:
        who = "space"
    request.services.usage.set_budget(request.tx, who, amount, request.chat.space if local else "")
    resets = amount.lower() == "reset"
    budget = None if resets else Budget.parse(amount)
    said = await (_about_local if local else _about_operators)(request, who, budget, resets)
    if budget and budget.measure != "tokens":
        said.append(tr("Models of unknown price count only toward token budgets."))
    return Notice(" ".join(said))


async def _who_and_amount(request: Request, words: list[str]) -> tuple[str, str]:
    size = 1 if words and words[0].lower() in GENERAL else len(words) - 1
    while size > 1 and (words[size].lower() in UNITS or words[size - 1] == "$"):
        size -= 1
    who, amount = " ".join(words[:size]), " ".join(words[size:])
    if who and amount and who.lower() in GENERAL:
        return who.lower(), amount
    if who and amount and len(ids := await ids_in(request, who)) == 1:
        return ids[0], amount
    raise UserError(tr("Write it as /usage budget person $0.50, with person, space or an id, and dollars or tokens."))


async def _about_local(request: Request, who: str, budget: Budget | None, resets: bool) -> list[str]:
    amount = budget or tr("unlimited")
    if who == "space":
        said = tr("This server or group's own daily budget is now {budget}.", budget=amount)
    elif who == "person":
        said = tr("The daily budget for each person here is now {budget}.", budget=amount)
    elif resets:
        said = tr("The daily budget for {name} is the general one again.", name=(await labels(request, [who]))[0])
    else:
        said = tr("The daily budget for {name} is now {budget}.", name=(await labels(request, [who]))[0], budget=amount)
    lines = [said, tr("That binds only in this server or group.")]
    # The general one: what the operator has set for one person is no business of this space.
    payer = Payer(space=request.chat.space) if who == "space" else Payer(person="person")
    for limit in await request.services.usage.limits(payer):
        above = not budget or budget.measure != limit.budget.measure or budget.amount > limit.budget.amount
        if above and not limit.local:
            lines.append(tr("The operator's budget of {budget} still holds.", budget=limit.budget))
    return lines


async def _about_operators(request: Request, who: str, budget: Budget | None, resets: bool) -> list[str]:
    amount = budget or tr("unlimited")
    if resets and who in GENERAL:
        said = tr("That daily budget is the one in the settings again.")
    elif resets:
        said = tr("The daily budget for {name} is the general one again.", name=who)
    elif who == "person":
        said = tr("The daily budget for each person is now {budget}.", budget=amount)
    elif who == "space":
        said = tr("The daily budget for each space is now {budget}.", budget=amount)
    else:
        said = tr("The daily budget for {name} is now {budget}.", name=who, budget=amount)
    if who == request.chat.space and not request.chat.private:
        return [said, tr("That binds only in this server or group, and its moderators cannot lift it.")]
    lines = [said, tr("That is the operator's budget, which binds everywhere, in every server and chat.")]
    if not request.chat.private:
        lines.append(tr("End the command with `here` to set one for this server or group alone."))
    return lines
