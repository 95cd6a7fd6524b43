"""Daily budgets, and who may talk."""

from math import isfinite

from aiohttp import web

from greenroom.bot.base.text import fold
from greenroom.bot.chats import members, moderation
from greenroom.bot.chats.access import ADMINS
from greenroom.bot.chats.usage import Budget
from greenroom.records.names import everyone_named, id_meant
from greenroom.web.forms import Paging, Typed
from greenroom.web.rendering import redirect, render
from greenroom.web.state import services_of

routes = web.RouteTableDef()

GENERAL = ("person", "space")
SUGGESTED = 500


@routes.get("/usage/budgets")
async def budgets(request: web.Request) -> web.Response:
    return await _budgets(request, Typed())


async def _budgets(request: web.Request, form: Typed) -> web.Response:
    services = services_of(request)
    by_space, names = await services.usage.all_budgets(), await everyone_named(services)
    own, today = by_space.pop("", {}), await services.usage.totals(1)
    form.values = {who: own.pop(who, "") for who in GENERAL} | form.values
    rows = [
        (who, space, Budget.parse(written))
        for space, written_for in [("", own), *sorted(by_space.items())]
        for who, written in sorted(written_for.items(), key=lambda pair: fold(names.get(pair[0], pair[0])))
    ]
    defaults = {"person": services.settings.person_budget, "space": services.settings.space_budget}
    return render(
        request,
        "usage/budgets.html",
        status=422 if form.errors else 200,
        form=form,
        defaults={who: Budget.parse(written) for who, written in defaults.items()},
        rows=rows,
        today=today["space"] | today["person"],
        names=names,
        suggested=list(names.items())[:SUGGESTED],
        zone=services.settings.zone.key,
        paging=Paging.of(request, len(rows)),
    )


@routes.post("/usage/budgets")
async def set_budgets(request: web.Request) -> web.Response:
    services, form = services_of(request), await Typed.read(request)
    tx = services.redis.pipeline()
    for who in form.values.keys() & GENERAL:
        with form.checking(who):
            services.usage.set_budget(tx, who, form[who].strip() or "reset")
    if "who" in form.values:
        with form.checking("who"):
            who = await id_meant(services, form["who"])
            with form.checking("amount"):
                services.usage.set_budget(tx, who, form["amount"].strip() or "?")
    if form.errors:
        return await _budgets(request, form)
    await tx.execute()
    return redirect(request, "/usage/budgets", "Saved. It holds from the next message.")


@routes.post("/usage/budgets/remove")
async def remove_budget(request: web.Request) -> web.Response:
    services, form = services_of(request), await Typed.read(request)
    services.usage.set_budget(tx := services.redis.pipeline(), form["who"], "reset", form["space"])
    await tx.execute()
    return redirect(request, "/usage/budgets", "That budget is gone, so the general one holds.")


@routes.get("/usage/access")
async def access(request: web.Request) -> web.Response:
    return await _access(request, Typed())


async def _access(request: web.Request, form: Typed) -> web.Response:
    services = services_of(request)
    settings, names = services.settings, await everyone_named(services)
    claimed = [account.decode() for account in await services.redis.smembers(ADMINS)]
    standings = {id: ("allow", "the settings") for id in settings.allow if id != "everyone"}
    standings |= {id: (rule, "") for id, rule in (await services.access.rules()).items()}
    standings |= dict.fromkeys(claimed, ("admin", "/claim")) | dict.fromkeys(settings.admins, ("admin", "the settings"))
    rules = sorted(standings.items(), key=lambda pair: (pair[1][0], fold(names.get(pair[0], pair[0]))))
    every_mute = sorted((await moderation.all_mutes(services.redis)).items())
    mutes = [(space, account, until) for space, muted in every_mute for account, until in muted.items()]
    mute_paging = Paging.of(request, len(mutes), 10, "mutes")
    for space, account, _ in mute_paging.slice(mutes):
        names = await members.names_of(services.redis, [account], space) | names
    return render(
        request,
        "usage/access.html",
        status=422 if form.errors else 200,
        form=form,
        everyone="everyone" in settings.allow,
        rules=rules,
        mutes=[(space, account, until if isfinite(until) else 0) for space, account, until in mute_paging.slice(mutes)],
        names=names,
        suggested=list(names.items())[:SUGGESTED],
        paging=Paging.of(request, len(rules)),
        mute_paging=mute_paging,
    )


@routes.post("/usage/access")
async def set_rule(request: web.Request) -> web.Response:
    services, form = services_of(request), await Typed.read(request)
    tx, denied = services.redis.pipeline(), form["rule"] == "deny"
    with form.checking("who"):
        who = await id_meant(services, form["who"])
        await services.access.rule(tx, who, "deny" if denied else "allow")
        await tx.execute()
        return redirect(request, "/usage/access", f"{'Denied' if denied else 'Allowed'}: {who}.")
    return await _access(request, form)


@routes.post("/usage/access/remove")
async def remove_rule(request: web.Request) -> web.Response:
    services, form = services_of(request), await Typed.read(request)
    services.access.drop_rule(tx := services.redis.pipeline(), form["who"])
    await tx.execute()
    return redirect(request, "/usage/access", f"There is no rule for {form['who']} any more.")


@routes.post("/usage/access/unmute")
async def unmute(request: web.Request) -> web.Response:
    form = await Typed.read(request)
    moderation.unmute(tx := services_of(request).redis.pipeline(), form["space"], form["who"])
    await tx.execute()
    return redirect(request, "/usage/access", f"No longer muted: {form['who']}.")
