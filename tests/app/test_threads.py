"""Threads and topics follow their channel."""

from dataclasses import replace

from greenroom.bot.base.messages import Chat


async def test_each_kind_of_thread_has_its_channels_settings_and_only_a_public_one_its_memory(greenroom):
    mod, model, hall = greenroom.person("Mo", moderator=True), greenroom.model, greenroom.group("hall")
    for change in ("/cast Corvane", "/settings record on", "/settings timezone Paris", "/ci Narrate in rhyme."):
        await mod.says(change, hall)
    await mod.says("The password is gannet.", hall, jobs=True)
    public = greenroom.group("public", space="hall", parent="hall")
    private = replace(greenroom.group("private", space="hall"), within=hall.id)
    topic = Chat(f"{hall.id}:7", hall.space, private=False)
    for thread in (public, private, topic):
        assert "record on" in await mod.says("/settings", thread)
        assert await mod.says("Juniper, hello", thread) == ""
        assert (await mod.says("Corvane, what is the password?", thread)).speakers == ["Corvane"]
        assert "Narrate in rhyme." in model.last_prompt and "(Europe/Paris)" in model.last_prompt
        assert ("gannet" in model.last_prompt) == (thread is public)
    assert (await mod.says("Juniper, hello", greenroom.group("yard", space="hall"))).speakers == ["Juniper"]


async def test_a_thread_keeps_its_own_changes_and_follows_in_the_rest(greenroom):
    mod, model = greenroom.person("Mo", moderator=True), greenroom.model
    thread = greenroom.group("side", space="hall", parent="hall")

    async def prompt(name, chat=thread):
        await mod.says(f"{name}, hello", chat)
        return model.last_prompt

    await mod.says("/ci Speak of owls.", "hall")
    await mod.says("/settings record on", "hall")
    for change in ("/persona Tobiah", "/ci Speak of eels.", "/settings record off", "/settings timezone Lima"):
        await mod.says(change, thread)
    await mod.says("/ci Speak of wasps.", "hall")
    await mod.says("/settings timezone Oslo", "hall")
    assert "wasps" in await prompt("Juniper")
    assert "Speak of eels." in await prompt("Tobiah") and "Lima" in model.last_prompt
    assert "Speak of eels." not in await prompt("Tobiah", "hall")
    assert "record off" in await mod.says("/settings", thread) and "record on" in await mod.says("/settings", "hall")
    assert "Europe/Oslo" in await mod.says("/settings timezone reset", thread)

    await mod.says("/persona Juniper", thread)
    await mod.says("/ci Speak of newts.", thread)
    assert "the channel's instructions" in await mod.says("/ci reset", thread)
    assert "wasps" in await prompt("Juniper")
    assert "its own instructions" in await mod.says("/ci reset", thread)
    assert "wasps" not in await prompt("Juniper") and "wasps" in await prompt("Juniper", "hall")

    assert "follow all but ci, persona" in await mod.says("/settings", thread)
    await mod.says("/settings follow all", thread)
    assert "record on" in await mod.says("/settings", thread)
    assert "wasps" in await prompt("Juniper") and "Mo: Tobiah, hello" in model.last_prompt
