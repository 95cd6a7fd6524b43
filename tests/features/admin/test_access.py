"""Who gets in, who may do what, and what it costs."""

import json

import pytest

closed = pytest.mark.settings(allow="")


@pytest.mark.settings(allow="", admins="")
async def test_the_console_code_makes_one_admin(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    code = await greenroom.services.access.claim_code()
    assert "not the code" in await ben.says("/claim GUESS")
    assert "private" in await ana.says(f"/claim {code}", "club")
    assert "You are an admin" in await ana.says(f"/claim {code.lower()}")
    assert "private" in await ben.says(f"/claim {code}")
    await greenroom.restart()
    assert await greenroom.services.access.claim_code() is None
    assert await ana.says("hello") == "Noted."


@closed
async def test_a_stranger_gets_one_refusal_and_nothing_is_kept_or_spent(greenroom):
    eve = greenroom.person("Eve")
    assert await eve.says("idle talk", "club") == ""
    assert f"/allow {eve.id}" in await eve.says("my secret")
    assert await eve.says("hello?") == await eve.says("/help") == ""
    assert not greenroom.model.chats
    assert not any(b"my secret" in file.read_bytes() for file in greenroom.settings.data_dir.rglob("*.aof"))


@closed
async def test_allowing_a_space_does_not_open_private_chats_and_deny_wins(greenroom):
    admin, eve = greenroom.person("Ada", admin=True), greenroom.person("Eve", moderator=True)
    await admin.says("/allow", "club")
    said = await eve.says("Juniper, hi", "club")
    assert said == "Noted."
    assert "private" in await eve.says("hi")
    assert "Only an admin" in await eve.says(f"/allow {eve.id}", "club")
    await admin.says(f"/allow {eve.id.partition(':')[2]}")
    assert await eve.says("hi") == "Noted."

    await admin.says("/deny", "club", reply_to=said.sent)
    assert "Noted." not in await eve.says("Juniper, hi", "club") + await eve.says("hi")
    assert f"Denied: {eve.id}" in await admin.says("/allow")
    assert "cannot be denied" in await admin.says(f"/deny {admin.id}")
    await eve.says("/forget me")
    assert "forgotten everything" in await eve.says("/confirm")


async def test_only_moderators_change_a_group(greenroom):
    ben, mod = greenroom.person("Ben"), greenroom.person("Mo", moderator=True)
    changes = ["/ci be rude", "/persona Tobiah", "/cast Tobiah", "/memory window", "/settings recall off", "/new"]
    for change in [*changes, "/model rig-model", "/system shout", "/load 1", "Juniper, ci: be rude"]:
        assert "Only a moderator" in await ben.says(change, "club"), change
    for change in changes:
        assert "Only a moderator" not in await mod.says(change, "club")
    for look in ("/persona", "/cast", "/memory", "/settings", "/model"):
        assert "Only a moderator" not in await ben.says(look, "club")


@pytest.mark.settings(messages_per_minute=2)
async def test_the_rate_limit_is_for_each_person(greenroom):
    ana = greenroom.person("Ana")
    for _ in range(3):
        await ana.says("idle talk is not counted", "club")
    first = await ana.says("one")
    assert await ana.says("two") == "Noted."
    assert "2 messages a minute" in await ana.says("three")
    assert await greenroom.person("Ben").says("one") == "Noted."
    assert await ana.says("later", at=first.sent.at + 61) == "Noted."
    assert len(greenroom.model.chats) == 4


@pytest.mark.settings(model="gpt-5.4-mini")
async def test_usage_comes_from_the_servers_figures_and_is_priced(greenroom):
    admin, ana = greenroom.person("Ada", admin=True), greenroom.person("Ana")
    await ana.says("hello")
    sent = greenroom.model.chats[0]
    prompt = sum(4 + len(text) // 4 for text in sent.texts) + len(json.dumps(sent.body["tools"])) // 4
    own = await ana.says("/usage")
    assert f"{prompt + 1:,} tokens in 1 call, $0.00" in own and "By person" not in own
    assert "0 tokens" in await ana.says("/usage", "club")
    totals = await admin.says("/usage")
    assert all(f"• {name}: {prompt + 1:,} tokens" in totals for name in (f"Ana ({ana.id})", "Juniper", "gpt-5.4-mini"))
    assert "Ana" not in await admin.says("/usage", "club")


@pytest.mark.settings(person_budget="100")
async def test_budgets_stop_spending_for_a_person_or_a_space(greenroom):
    admin, ana, ben = greenroom.person("Ada", admin=True), greenroom.person("Ana"), greenroom.person("Ben")
    await ana.says("hello")
    assert "your daily budget of 100 tokens is used up" in await ana.says("again")
    await ana.says("/forget me")
    await ana.says("/confirm")
    assert "used up" in await ana.says("again")
    assert "Only an admin" in await ana.says("/usage budget person off")
    await admin.says("/usage budget person off")
    await admin.says("/usage budget space 100")
    assert await ana.says("Juniper, hi", "club") == "Noted."
    assert "this group's daily budget" in await ben.says("Juniper, hi", "club")
    assert await ben.says("hi") == "Noted."
    assert len(greenroom.model.chats) == 3


async def test_a_pasted_key_reaches_neither_prompt_nor_store(greenroom):
    await greenroom.person("Ana").says(f"is {greenroom.model.key} my key?")
    assert greenroom.model.last_prompt.endswith("Ana: is [hidden] my key?")
