from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from greenroom.bot.chats.usage import Payer
from greenroom.web.charts import stacked
from tests.web.forms import error_at
from tests.web.support import PHONE, accessible


def table(seen, id):
    return [
        [" ".join(cell.text.split()) for cell in row.select("th, .figure")] for row in seen.html.select(f"#{id} tr")
    ]


def test_bars_stack_under_a_round_top():
    chart = stacked([[3, 0], [4, 1]])
    assert chart.lines == [(0, 100), (2, 75), (4, 50), (6, 25), (8, 0)]
    assert [(bar.column, bar.y, bar.height) for bar in chart.bars] == [(0, 62.5, 37.5), (0, 12.5, 50), (1, 87.5, 12.5)]


async def test_cost_is_split_by_names_and_what_the_first_release_stored_counts(greenroom, visitor):
    assert "Nothing spent yet" in (await visitor.get("/usage")).text
    ana, redis, usage = greenroom.person("<i>Ana"), greenroom.services.redis, greenroom.services.usage
    orchard = replace(greenroom.group("Orchard"), space_name="The Orchard")
    await ana.says("Juniper, hello", orchard)
    await redis.delete(*await redis.keys("gr:usage:*"))
    await usage.add(Payer(ana.id, orchard.space, "juniper"), "large", tokens=1000, cost=2)
    await usage.add(Payer(ana.id, ana.id, "tobiah"), "small", tokens=300, cost=0.5)
    await usage.add(Payer(), "small", tokens=20, cost=0.25)
    day = datetime.now(UTC) - timedelta(days=9)
    accounts = ("all all", "person telegram:7", "space telegram:-9", "persona juniper", "model large")
    amounts = {"calls": 4, "tokens": 50, "microdollars": 1_000_000}
    old = {f"{account} {measure}": amount for account in accounts for measure, amount in amounts.items()}
    await redis.hset(f"gr:usage:{day.date()}", mapping=old)

    expected = {
        "persona": {"Juniper": "$3.00", "Tobiah": "$0.50", "Not assigned": "$0.25"},
        "model": {"large": "$3.00", "small": "$0.75"},
        "server": {
            f"The Orchard {orchard.space}": "$2.00",
            "telegram:-9": "$1.00",
            "Private chats": "$0.50",
            "Not assigned": "$0.25",
        },
        "person": {f"<i>Ana {ana.id}": "$2.50", "telegram:7": "$1.00", "Not assigned": "$0.25"},
    }
    for by, costs in expected.items():
        seen = await visitor.get("/usage", by=by)
        assert [(row[0], row[-1]) for row in table(seen, "totals")[1:]] == list(costs.items())
        assert [row[-1] for row in table(seen, "daily")] == ["All", "$2.75", "$1.00"]
    assert f"telegram:7, {day.day} {day:%b}: $1.00" in [title.text for title in seen.html.select("rect title")]
    week = await visitor.get("/usage", by="model", days=7, measure="tokens")
    assert table(week, "daily")[1][1:] == ["1,000", "320", "1,320"] and len(table(week, "daily")) == 2


@pytest.mark.settings(allow="")
async def test_rules_budgets_and_mutes_hold_in_the_chats(greenroom, visitor):
    ana, root = greenroom.person("Ana"), greenroom.person("Root", admin=True)
    assert "private" in await ana.says("Hello")
    assert "Give an id" in error_at(await visitor.post("/usage/access", who="Ana", rule="allow"), "who")
    assert "is an admin" in error_at(await visitor.post("/usage/access", who=root.id, rule="deny"), "who")
    await visitor.post("/usage/access", who=f" {ana.id.upper()} ", rule="allow")
    assert await ana.says("Hello") == "Noted."

    seen = await visitor.post("/usage/budgets", person="1", space="plenty")
    assert "in dollars" in error_at(seen, "space") and seen.html.find(attrs={"name": "person"})["value"] == "1"
    assert await ana.says("Hello") == "Noted."
    await visitor.post("/usage/budgets", person="1", space="")
    assert "budget of 1 token is used up" in await ana.says("Hello")
    assert "Ana : 2,000,000 tokens" in (await visitor.post("/usage/budgets", who="ana", amount="2m")).text
    assert await ana.says("Hello") == "Noted."
    await visitor.post("/usage/budgets/remove", who=ana.id)
    assert "used up" in await ana.says("Hello")
    await visitor.post("/usage/budgets", person="", space="")

    await root.says(f"/mute {ana.id}", "Orchard")
    await root.says("/usage budget person $3 here", "Orchard")
    assert "Each person : $3.00" in (await visitor.get("/usage/budgets")).text
    assert "until unmuted" in (await visitor.get("/usage/access")).text
    await visitor.post("/usage/access/unmute", who=ana.id, space=greenroom.group("Orchard").space)
    assert await ana.says("Juniper, hello", "Orchard") == "Noted."
    await visitor.post("/usage/access/remove", who=ana.id)
    assert "Noted" not in await ana.says("Hello")


async def test_in_a_browser_the_chart_is_switched_and_a_budget_is_set(greenroom, page):
    await greenroom.person("Ana").says("Hello")
    await page.set_viewport_size(PHONE)
    await page.emulate_media(color_scheme="dark")
    await page.goto("/usage")
    await page.get_by_role("link", name="Person", exact=True).press("Enter")
    await page.get_by_text("The chart as a table").press("Enter")
    await expect(page.get_by_role("columnheader", name="Ana")).to_be_visible()
    await accessible(page)
    await page.get_by_role("link", name="Budgets").press("Enter")
    await page.get_by_label("Person, server or group").fill("Ana")
    await page.get_by_label("Budget a day").press_sequentially("$2\n")
    await expect(page.get_by_text("Ana: $2.00")).to_be_visible()
    await accessible(page)
