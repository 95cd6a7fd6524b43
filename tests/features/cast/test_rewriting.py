import re
from difflib import ndiff
from random import Random

import pytest

from greenroom.bot.features.cast.cards.rewriting import rewritten
from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.schema import Persona

FILE = """\
# c1 at the top
Name: Brack   # c2 beside
aliases:
    - Fishwife  # c3 in a list
    # c4 between items
    - 'Eel #1'

# c5 above the voice
voice:
temperature: 0.70 # c6
instructions: |  # c7 on a block
    You sell eels.
    # not a comment

# c8 after a block
description: a long line
  that goes on
examples:
- user: Fresh?  # c9
  reply: Fresher than you.
presets: {kind: Be kind.}  # c10
lore:
  # c11 above an entry
  - key: quay  # c12
    content: The quay is wet.
    constant: no
  -
    # c13 under a dash
    content: >
      The tide
      is out.
    keys: [tide]
# c14 at the end"""
ODD_FILES = [
    '# c1\n{"name": "Brack", # c2\n "instructions": "Sell.", "voice": "male"}',
    "name: &n Brack # c1\n# c2\ninstructions: *n\ndescription: *n\n",
    "---\n  name: Brack # c1\n  instructions: Sell.\n  lore:\n    entries:\n    - {keys: a, content: b} # c2\n...\n",
]
TEXTS = [
    "no",
    "12:30",
    "a: b",
    "# hash",
    "two\nlines",
    "one\n\n  indented\n# hash",
    "é 猫 🙂",
    "'\"",
    "null",
    "x\u2028y",
]


def changed(text, change):
    old = parse_persona(text.encode(), "brack.yaml")
    change(values := old.model_dump())
    new = Persona.model_validate(values)
    written = rewritten(text.encode(), "brack.yaml", old, new)
    assert parse_persona(written, "brack.yaml") == new
    assert sorted(re.findall(r"# c\d+", written.decode())) == sorted(re.findall(r"# c\d+", text))
    return written.decode()


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (lambda v: v.update(temperature=1.2), ["- temperature: 0.70 # c6", "+ temperature: 1.2  # c6"]),
        (lambda v: v.update(temperature=None), ["- temperature: 0.70 # c6", "+ # c6"]),
        (lambda v: v.update(voice="male"), ["- voice:", "+ voice: male"]),
        (lambda v: v.update(model="small"), ["+ model: small"]),
        (lambda v: v["aliases"].append("Ma"), ["+     - Ma"]),
        (lambda v: v["lore"]["entries"][0].update(always=True), ["-     constant: no", "+     always: true"]),
    ],
)
def test_only_the_lines_of_a_changed_value_change(change, lines):
    written = changed(FILE, change)
    assert [line for line in ndiff(FILE.splitlines(), written.splitlines()) if line[0] in "+-"] == lines


def test_windows_line_ends_stay():
    written = changed(FILE.replace("\n", "\r\n"), lambda values: values.update(greeting="Eels!\nEels!"))
    assert written.count("\n") == written.count("\r\n")


def test_any_changes_give_the_wanted_persona_and_lose_no_comment():
    random = Random(0)

    def change(values):
        entries, text = values["lore"]["entries"], lambda: random.choice(TEXTS)
        entry = random.choice(entries or [{}])
        steps = [
            lambda: values.update({random.choice(["name", "instructions", "id"]): text()}),
            lambda: values.update({random.choice(["description", "voice", "reminder"]): random.choice(["", text()])}),
            lambda: values.update(aliases=random.sample([*values["aliases"], text(), text()], random.randrange(3))),
            lambda: values["examples"].insert(random.randrange(2), text()),
            lambda: values.update(presets=random.choice([{}, values["presets"] | {text(): text()}])),
            lambda: values.update(card={"number": 1, "more": [True, text()]}),
            lambda: values["lore"].update(scan_depth=5),
            lambda: entries.insert(random.randrange(3), {"content": text(), "keys": ["new"]}),
            lambda: entries and entries.pop(random.randrange(len(entries))),
            lambda: entry.update(content=text(), keys=random.choice([[], ["a", "b"]]), order=3),
        ]
        for step in random.sample(steps, random.randint(1, 4)):
            step()

    for _ in range(60):
        written = changed(FILE, change)
        assert written.rstrip().endswith("# c14 at the end")
    for text in ODD_FILES * 8:
        changed(text, change)
