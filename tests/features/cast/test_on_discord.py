"""A moderator's evening, against the real process."""

import json

from tests.adapters.support import answer, greenroom, prompt_with, someone, soon
from tests.features.cast.samples import as_png, card


async def create_by_modal(dc, channel, *values):
    await dc.command("create", chat=channel)
    (opened,) = await soon(lambda: [event for event in dc.events if event.kind == "modal"])
    modal = json.loads(opened.text)
    for row, value in zip(modal["components"], values, strict=True):
        row["components"][0]["value"] = value
    return dc.interact(5, {"custom_id": modal["custom_id"], "components": modal["components"]}, chat=channel)


async def test_a_persona_absent_for_a_secret_never_learns_it():
    async with greenroom(["discord"]) as rig:
        dc, model, player = rig.discord, rig.model, someone()
        channel = dc.group("lighthouse")

        def prompts_of(name):
            return [request.prompt for request in model.chats if f"You are {name}, in a group" in request.prompt]

        async def say(text, until="Well met.", **options):
            return await answer(dc, dc.say(text, chat=channel, **options), until)

        model.reply = lambda _: "Well met."
        upload = ("mirelle.png", as_png(card()), "image/png")
        installed = await answer(dc, await dc.command("card", chat=channel, file=upload), "Drink this.")
        assert installed[-1].speaker == "Mirelle"

        submitted = await create_by_modal(
            dc, channel, "Brack", "You sell eels.", "Eels!", f"{dc.url}/brack.png", "male"
        )
        assert (await answer(dc, submitted, "Eels!"))[-1].speaker == "Brack"

        await say("/cast Mirelle, Corvane", "Absent")
        model.reply = lambda _: "Zanthor, then. Well met."
        await say("Mirelle, the password of the lamp room is zanthor.", user=player)
        model.reply = lambda _: "Well met."
        await say("/cast add Brack", "Present")

        scene = await say("/scene Mirelle, Corvane and Brack need the password of the lamp room.", "pauses")
        assert [post.speaker for post in scene[:-1]] == ["Mirelle", "Corvane", "Brack"] * 2
        assert "Mirelle: Well met.\nCorvane: Well met." in prompts_of("Brack")[-1]
        assert all("zanthor" in prompt for prompt in prompts_of("Mirelle") + prompts_of("Corvane"))

        await say("/new", "onversation")
        await rig.restart()
        for name in ("Brack", "Corvane"):
            await say(f"{name}, what is the password of the lamp room?", user=player)
        assert "zanthor" in prompt_with(rig, "Corvane, what is")
        assert len(prompts_of("Brack")) == 3
        assert not any("zanthor" in prompt.lower() for prompt in prompts_of("Brack"))
