"""With every marked text in other letters, what is left in English shows."""

import ast
import re
from gettext import NullTranslations

import pytest

from docs.catalogues import sources
from greenroom.bot.base import language
from greenroom.bot.reply import menu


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
    quoted += " Telegram Desktop"
    # A setting and its value are typed in English, and so are shown in it.
    keywords = set(re.findall(r"`(\w+)`", next(one.details for one in menu() if one.name == "settings")))
    left = set()
    for actor, place in ((ana, None), (ben, "hall")):
        await actor.says("Juniper, hello", place, locale="ko")
        for text in [f"/{one.name} {words}" for one in menu() for words in {"", examples.get(one.name, "")}]:
            for post in (await actor.says(text.strip(), place, locale="ko")).posts:
                shown = "\n".join([post.notice.text, *(button.label for button in post.notice.buttons)])
                phrases = re.findall(r"(?<![\w/])[A-Za-z]+(?: [A-Za-z']+)+", shown)
                phrases = [phrase for phrase in phrases if not keywords.issuperset(phrase.split())]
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
