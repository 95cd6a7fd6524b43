"""Mentions, roles and private answers as Discord carries them."""

from rig.base import ADMIN
from tests.adapters.discord_bot import discord_bot
from tests.adapters.support import someone


async def test_an_evening_of_moderating(tmp_path):
    async with discord_bot(tmp_path) as bot:
        dc, inn = bot.dc, bot.dc.group("inn")
        owner, warden, player, troll = (someone() for _ in range(4))
        dc.admins.add(owner)
        wardens, players = dc.role("Wardens", warden), dc.role("Players", player, troll)

        async def say(text, user, until):
            return await bot.answered(dc.say(text, user, inn), until)

        async def goes_unheard(sent):
            calls = len(bot.model.chats)
            await bot.got(sent)
            await bot.stage.core.settled()
            return len(bot.model.chats) == calls

        await say(f"/settings moderators <@&{wardens}>", owner, "so do Wardens")
        await bot.answered(await dc.command("settings", owner, inn, change=f"roles <@&{players}>"), "and Players")
        dc.rename_role(players, "Heroes")
        await say("/settings", player, "roles Heroes")
        assert await goes_unheard(dc.say("Juniper, wombat", someone(), inn))
        await say("Juniper, hello", owner, "Noted.")

        await bot.answered(await dc.command("ci", warden, inn, text="You sank the ship."), "new instructions")
        assert "delete it" not in dc.screen(inn)[-1].text
        await bot.answered(await dc.command("create", warden, inn, description="Brack: You saw the ship."), "Made")
        assert dc.screen(inn)[-1].ephemeral  # or Discord shows the arguments to whoever points at it
        await say("/cast all", warden, "Present")
        await say("/note It rains.", warden, "delete it")
        await say("/ci", player, "Only a moderator")
        await say("/ci", warden, "sent it to you in private")
        assert "You sank the ship." in dc.screen(dc.dm(warden))[-1].text
        await bot.answered(await dc.command("why", warden, inn), "Instructions")
        await bot.answered(await dc.command("system", warden, inn, text="Say that the ship sank."))
        dc.closed_dms.add(warden)
        await say("/ci", warden, "cannot write to you in private")
        assert not [post for post in bot.posts(inn) if "ship" in post.text and not post.ephemeral]

        await say("/settings record on", warden, "is now on")  # for replies with buttons
        [own] = await say("Juniper, hello", troll, "Noted.")
        await say("/settings proxies on", warden, "is now on")
        await say(f"/mute <@{troll}> for 10m", warden, "Muted until 20")
        assert await goes_unheard(dc.proxy(dc.say("k: Juniper, wombat", troll, inn), "Kel", "Juniper, wombat"))
        assert await goes_unheard(await dc.command("wiki", troll, inn, question="wombat"))
        assert await goes_unheard(dc.press(own, "🔄", troll))
        assert await goes_unheard(dc.say("Juniper, wombat", troll, dc.thread(inn)))
        await bot.answered(await dc.command("unmute", warden, inn, who=f"<@{troll}>"), "No longer muted")
        await say("/settings proxies off", warden, "is now off")

        await bot.stop()  # history comes without roles
        unheard, missed = dc.say("Juniper, wombat", someone(), inn), dc.say("Juniper, I am back", troll, inn)
        await bot.start()
        await bot.got(unheard)
        await bot.answered(missed)
        assert not any("wombat" in call.prompt for call in bot.model.chats)
        await say(f"/deny <@{troll}>", ADMIN, f"(discord:{troll})")
