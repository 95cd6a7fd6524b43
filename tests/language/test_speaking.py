"""Whose language is spoken, and where."""

import ast
import re
from gettext import NullTranslations

import pytest

from docs.catalogues import sources
from greenroom.bot.base import language
from greenroom.bot.base.language import language_of, language_of_environment, speaking, tr
from greenroom.bot.chats.locales import LAST_LANGUAGE
from greenroom.bot.reply import menu

NOTHING = "There is nothing to undo in this conversation."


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
    assert await ana.says("/undo", "hall", locale="ko") == said("ko", NOTHING)
    assert await ben.says("/undo", "hall") == NOTHING
    await greenroom.restart()
    assert await ana.says("/undo") == said("ko", NOTHING)
    assert await ana.says("/undo", locale="fi") == await ana.says("/undo") == NOTHING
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
    assert await ana.says("/undo", "hall", locale="en-GB") == said("ko", NOTHING)
    assert await ana.says("/undo") == NOTHING
    await mod.says("/settings language auto", "hall")
    assert await ana.says("/undo", "hall") == NOTHING


async def test_it_holds_in_a_job_and_in_a_readers_process(greenroom):
    answer = await greenroom.person("Ana").says(files=[("blank.txt", b" \n ")], locale="ko", jobs=True)
    assert said("ko", "It is empty.") in answer


class Pseudo(NullTranslations):
    """Every marked text, in full-width letters."""

    def gettext(self, text):
        return re.sub(r"(\{.*?\})|[A-Za-z]", lambda found: found[1] or chr(ord(found[0]) + 0xFEE0), text)

    def ngettext(self, one, many, count):
        return self.gettext(one if count == 1 else many)


@pytest.fixture
def pseudo(monkeypatch):
    monkeypatch.setattr(language, "_catalogue", lambda code: NullTranslations() if code == "en" else Pseudo())


@pytest.mark.usefixtures("pseudo")
async def test_no_command_shows_english_under_a_pseudo_locale(greenroom):
    await greenroom.restart(messages_per_minute=0)
    ana, ben = greenroom.person("Ana", admin=True), greenroom.person("Ben")
    # These would go out to other hosts, or start the calculator's process, which has no pseudo-locale.
    examples = {one.name: one.example for one in menu() if one.name not in ("read", "wiki", "math")}
    nodes = (node for _, tree in sources() for node in ast.walk(tree))
    code = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    quoted = " ".join([*examples.values(), *(str(persona) for persona in greenroom.services.personas.all())])
    left = set()
    for actor, place in ((ana, None), (ben, "hall")):
        await actor.says("Juniper, hello", place, locale="ko")
        for text in [f"/{one.name} {words}" for one in menu() for words in {"", examples.get(one.name, "")}]:
            for post in (await actor.says(text.strip(), place, locale="ko")).posts:
                shown = "\n".join([post.notice.text, *(button.label for button in post.notice.buttons)])
                phrases = re.findall(r"(?<![\w/])[A-Za-z]+(?: [A-Za-z']+)+", shown)
                left |= {(text, phrase) for phrase in phrases if phrase in code and phrase not in quoted}
    assert not left, sorted(left)


@pytest.mark.usefixtures("pseudo")
async def test_the_model_is_shown_the_same_and_what_is_stored_serves_every_reader(greenroom):
    ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
    prompts = []
    for name, locale in (("Cy", "en"), ("Di", "ru")):
        await greenroom.person(name).says("Hello.", locale=locale)
        prompts.append(greenroom.model.chats[-1].texts[0].replace(name, ""))
    assert prompts[0] == prompts[1]

    await ana.says(
        "Juniper", "hall", files=[("exam.txt", b"The exam is on 3 May.\nBring a pen.")], locale="ko", jobs=True
    )
    assert "2 lines" in await ben.says("/docs", "hall")
    assert "2 ｌｉｎｅｓ" in await ana.says("/docs", "hall")
    greenroom.model.reply = lambda _: "On 3 May [1]."
    assert "📎 Ｓｏｕｒｃｅｓ:\n[1] exam.txt, ｌｉｎｅｓ 1–2" in await ana.says("/qa when is the exam?", "hall")
    assert "lines 1–2" in greenroom.model.last_prompt
