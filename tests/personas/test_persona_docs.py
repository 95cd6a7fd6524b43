import re
from pathlib import Path

from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.lore import Entry, Lore
from greenroom.bot.personas.schema import Persona

PAGE = Path(__file__).parents[2] / "docs/personas.md"


def test_the_guide_names_every_key():
    keys = {*Persona.model_fields, *Lore.model_fields, *Entry.model_fields}
    assert keys <= set(re.findall(r"`(\w+)`", PAGE.read_text()))


async def test_the_guides_examples_work(greenroom):
    ana = greenroom.person("Ana")
    examples = re.findall(r"(?ms)^( *)```yaml\n(.*?)^\1```", PAGE.read_text())
    shown = ["Fresher than your manners", "smokehouse chimney", "in answer to this. Ana: Open the trapdoor."]
    for (_, example), expected in zip(examples, shown, strict=True):
        assert parse_persona(example.encode(), "brack.yaml").name == "Brack"
        await ana.says("/card", files=[("brack.yaml", example.encode())])
        await ana.says("Open the trapdoor.")
        assert expected in greenroom.model.last_prompt
