"""Whose language is spoken, and where."""

import pytest

from greenroom.bot.base.language import language_of, language_of_environment, speaking, tr
from greenroom.bot.chats.locales import LAST_LANGUAGE

NOTHING = "Nothing of yours is waiting to be confirmed here."


def said(code, text, **values):
    """The catalogue's words, which must be a translation."""
    with speaking(code):
        assert tr(text) != text, f"{code}.po does not translate {text!r}"
        return tr(text, **values)


@pytest.mark.parametrize(
    ("code", "served"),
    [("es-419", "es"), ("zh-hans", "zh"), ("zh-TW", "zh"), ("DE", "de"), ("pt-BR", "en"), ("../ko", "en"), ("", "en")],
)
def test_a_regional_code_gets_its_language(code, served):
    assert language_of(code) == served


def test_the_terminal_follows_the_environment(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "fi:de_AT:en")
    assert language_of_environment() == "de"
    monkeypatch.setenv("LANGUAGE", "")
    monkeypatch.setenv("LC_ALL", "ru_RU.UTF-8")
    assert language_of_environment() == "ru"


async def test_each_person_is_answered_in_their_last_apps_language_until_they_are_forgotten(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    assert await ana.says("/confirm", "hall", locale="ko") == said("ko", NOTHING)
    assert await ben.says("/confirm", "hall") == NOTHING
    await greenroom.restart()
    assert await ana.says("/confirm") == said("ko", NOTHING)
    assert await ana.says("/confirm", locale="fi") == await ana.says("/confirm") == NOTHING
    await ana.says("/forget me", locale="ko")
    await ana.says("/confirm", locale="ko")
    assert not await greenroom.services.redis.exists(LAST_LANGUAGE(ana.person.id))
    assert not greenroom.model.chats


async def test_a_moderator_can_choose_one_language_for_a_chat(greenroom):
    mod, ana = greenroom.person("Mod", moderator=True), greenroom.person("Ana")
    assert "Only a moderator" in await ana.says("/settings language ko", "hall")
    assert "ko (한국어)" in await mod.says("/settings language Klingon", "hall")
    chosen = "The language of my notices here is now {name}, for everyone."
    assert await mod.says("/settings language Korean", "hall") == said("ko", chosen, name="한국어")
    assert await ana.says("/confirm", "hall", locale="en-GB") == said("ko", NOTHING)
    assert await ana.says("/confirm") == NOTHING
    await mod.says("/settings language auto", "hall")
    assert await ana.says("/confirm", "hall") == NOTHING


async def test_it_holds_in_a_job_and_in_a_readers_process(greenroom):
    answer = await greenroom.person("Ana").says(files=[("blank.txt", b" \n ")], locale="ko", jobs=True)
    assert said("ko", "It is empty.") in answer


async def test_a_first_checkin_asks_where_in_the_persons_language_and_takes_their_answer(greenroom):
    await greenroom.restart(timezone="")
    ana = greenroom.person("Ana")
    question = await ana.says("/checkin daily 9:00", locale="ko")
    assert any("Asia/Seoul" in label for label in question.buttons)
    receipt = await ana.says("부산이요")
    assert "Asia/Seoul" in receipt and said("ko", "every day at {times}", times="09:00") in receipt
    assert "Asia/Seoul" in await ana.says("/checkin daily 10:00") and not greenroom.model.chats
