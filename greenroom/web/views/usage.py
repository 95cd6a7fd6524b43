"""What was spent, as a chart and as tables."""

from aiohttp import web
from babel.numbers import format_compact_decimal

from greenroom.bot.chats.usage import DAYS_KEPT, Spent
from greenroom.records.spending import Kind, Series, spending, summed
from greenroom.web.charts import stacked
from greenroom.web.forms import Paging
from greenroom.web.rendering import render
from greenroom.web.state import services_of

routes = web.RouteTableDef()

KINDS: dict[str, Kind] = {"persona": "persona", "model": "model", "server": "space", "person": "person"}
CHARTED = 6


@routes.get("/usage")
async def usage(request: web.Request) -> web.Response:
    query = request.query
    by, days = query["by"] if query.get("by") in KINDS else "persona", 7 if query.get("days") == "7" else DAYS_KEPT
    whole, shares = await spending(services_of(request), KINDS[by], days)
    # A local or unknown model has no price, and a chart of its cost would be empty.
    measure = query.get("measure") or ("cost" if whole.total.microdollars else "tokens")
    measure = "cost" if measure == "cost" else "tokens"

    def amount(spent: Spent | None) -> float:
        return 0 if not spent else spent.dollars if measure == "cost" else spent.tokens

    totals = [(share, share.total) for share in shares]
    totals.sort(key=lambda pair: (-amount(pair[1]), -pair[1].tokens, pair[0].name))
    charted, rest = [share for share, _ in totals[:CHARTED]], [share for share, _ in totals[CHARTED:]]
    if rest:
        others = {day: summed([one.days[day] for one in rest if day in one.days]) for day in whole.days}
        charted.append(Series(f"{len(rest):,} more", days=others))
    table = [[amount(series.days.get(day)) for day in whole.days] for series in charted]
    return render(
        request,
        "usage/spending.html",
        by=by,
        span=days,
        measure=measure,
        whole=whole,
        days=list(whole.days),
        totals=totals,
        charted=charted,
        tint=lambda place: f"tint-{place if place < CHARTED else 'rest'}",
        chart=stacked(table) if any(map(any, table)) else None,
        amount=amount,
        brief=lambda number: _brief(number, measure),
        paging=Paging.of(request, len(totals), 20),
    )


def _brief(number: float, measure: str) -> str:
    if measure == "cost" and number < 1000:
        return (
            f"${number:,.6f}".rstrip("0").removesuffix(".") if number < 0.01 else f"${number:.2f}".removesuffix(".00")
        )
    return "$" * (measure == "cost") + format_compact_decimal(number, fraction_digits=1, locale="en")
