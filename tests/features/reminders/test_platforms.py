from tests.adapters.support import answer, greenroom, soon


async def test_in_a_group_it_calls_its_author_once_across_a_kill():
    async with greenroom() as rig:
        tg, dc = rig.telegram, rig.discord
        asked = {one: one.say("/remind in 8 seconds: tea, @everyone", chat=one.group()) for one in (tg, dc)}
        for platform, sent in asked.items():
            await answer(platform, sent, "is set for")
        await rig.restart()

        def reminders(platform):
            return [post for post in platform.screen(asked[platform].chat) if "Reminder for" in post.text]

        await soon(lambda: reminders(tg) and reminders(dc))
        for platform, sent in asked.items():
            await answer(platform, platform.say("/reminders", chat=sent.chat), "no reminders")
        (on_telegram,), (on_discord,) = reminders(tg), reminders(dc)
        assert on_discord.speaker == "Juniper"
        assert on_telegram.reply_to == asked[tg].id
        assert on_discord.pings == [f"<@{asked[dc].wire['author']['id']}>"]
