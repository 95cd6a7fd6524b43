"""What each shipped catalogue gives a person."""

import pytest

from docs.catalogues import main
from greenroom.bot.base.language import ENGLISH, languages, speaking, tr
from greenroom.bot.reply import menu
from tests.language.test_speaking import said

each_language = pytest.mark.parametrize("code", [code for code in languages() if code != ENGLISH])


def test_every_catalogue_is_complete():
    main(["--check"])


@each_language
def test_no_summary_is_cut_in_a_menu(code):
    with speaking(code):
        assert [one.name for one in menu() if len(tr(one.summary).replace("`", "")) > 100] == []


async def test_a_members_menu_holds_about_a_dozen_commands_that_they_may_use(greenroom):
    await greenroom.restart(messages_per_minute=0)
    offered = [one for one in menu() if one.menu == "members" and one.only_in != "private"]
    assert 10 <= len(offered) <= 14
    ana = greenroom.person("Ana")
    for one in offered:
        assert "Only a" not in await ana.says(f"/{one.name}", "hall")


@each_language
async def test_notices_buttons_and_help_need_no_model(greenroom, code):
    ana = greenroom.person("Ana")
    assert await ana.says("/undo", locale=code) == said(code, "There is nothing to undo in this conversation.")
    listing = await ana.says("/help")
    assert all(said(code, one.summary).replace("`", "") in listing for one in menu())
    assert said(code, "Remind them of something later.") in await ana.says("/tools")
    assert said(code, "the summary alone") in await ana.says("/memory summary")
    assert said(code, "when is the exam?") in await ana.says("/qa")
    question = await ana.says("/forget me")
    assert await ana.presses(question, said(code, "Cancel")) == said(code, "Cancelled. Nothing was changed.")
    assert not greenroom.model.chats


@each_language
async def test_the_examples_that_a_command_must_parse_work_when_typed(greenroom, code):
    await greenroom.restart(messages_per_minute=0)
    with speaking(code):
        examples = {one.name: tr(one.example) for one in menu()}
    mod = greenroom.person("Mod", moderator=True)
    for name, place, receipt in [
        ("settings", None, "time zone is now"),
        ("remind", None, "Reminder 1 is set"),
        ("reminders", None, "There is no reminder 2"),
        ("checkin", None, "every day at 09:00"),
        ("memory", None, "Memory is now"),
        ("math", None, "= 187.5"),
        ("cast", "hall", "Present:"),
        ("create", "hall", "Made "),
        ("lore", "hall", "Added lore entry 1"),
        ("iam", "hall", "now plays"),
    ]:
        assert receipt in await mod.says(f"/{name} {examples[name]}", place)
