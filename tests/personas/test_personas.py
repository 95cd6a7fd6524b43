"""Persona files, and hearing a persona's name."""

import codecs
from time import monotonic

import pytest
from hypothesis import given, strategies as st

from greenroom.bot.base.messages import UserError
from greenroom.bot.personas.files import parse_persona
from greenroom.bot.personas.names import named, opening
from greenroom.bot.personas.schema import Persona

CLEAN = "name: Zoë\ninstructions: |\n  Be kind.\n  Be brief.\naliases: [no, 12:30]\ntemperature: 0.5\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        # One accent alone does not tell a Western code page from a Baltic one.
        (CLEAN + "greeting: Ça va très bien, et vous-même ?\n").encode("cp1252"),
        CLEAN.replace(": ", ":\xa0").replace("  ", "\xa0 ").encode(),
        CLEAN.replace("name: Zoë", "Name:   'Zoë'  ").encode() + b"greeting:\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    persona = parse_persona(data, "Zoe.YAML")
    assert (persona.id, persona.name, persona.instructions) == ("zoe", "Zoë", "Be kind.\nBe brief.")
    assert (persona.aliases, persona.temperature) == (["no", "12:30"], 0.5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name: A\ninstuctions: x", "a.yaml, line 2, instuctions: there is no such key. Did you mean instructions?"),
        ("name: A\ninstructions: x\ntemperature: 9", "a.yaml, line 3, temperature: it should be less than"),
        ("name: A", "a.yaml, line 1, instructions: it is needed"),
        ("name: A\ninstructions: x\nname: B", "a.yaml, line 3, name: it is given twice"),
        ("name: A\ninstructions: Rule one: be kind", "a.yaml, line 2: this is not valid YAML"),
        ("name: A\ninstructions: x\ntemplate: 'USER: hi'", "a.yaml, line 3, template: it needs {question}"),
        ("name: A\ninstructions: !!python/object/apply:os.getcwd []", "a.yaml, line 2: this is not valid YAML"),
        ("name: A\ninstructions: x\ncard: &loop {a: *loop}", "more than 200,000 values"),
        ("", "needs at least"),
    ],
)
def test_a_mistake_is_named_by_file_line_and_field(text, expected):
    with pytest.raises(UserError) as error:
        parse_persona(text.encode(), "a.yaml")
    assert expected in str(error.value)


@given(
    st.lists(
        st.sampled_from(
            ["name", "lore", "examples", ": ", "\n", "  ", "- ", "[", "]", "{", "}", "x", "1", "\0", "&a ", "*a", "? "]
        )
    )
)
def test_any_text_gives_a_persona_or_a_sentence(pieces):
    try:
        assert parse_persona(("instructions: x\n" + "".join(pieces)).encode(), "a.yaml").name
    except UserError as error:
        assert str(error).startswith("a.yaml")


@pytest.mark.logs_errors("sage.yaml, line 1")
async def test_files_reload_and_a_broken_one_keeps_its_last_good_version(greenroom, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("greenroom.bot.personas.roster.CHECK_SECONDS", -monotonic())
    file, ana, model = tmp_path / "sage.yaml", greenroom.person("Ana"), greenroom.model
    file.write_text(
        "name: Sage\ninstructions: Be wise.\nmodel: deep\ntemperature: 0\naddresses: {default: 'young {{user}}'}"
    )
    await greenroom.restart(personas_dir=tmp_path)
    await ana.says("my boat is red")
    assert (model.chats[-1].body["model"], model.chats[-1].body["temperature"]) == ("deep", 0)
    assert "addresses Ana as: young Ana" in model.last_prompt

    file.write_text("name: Magus\ninstructions: Be very wise.")
    assert (await ana.says("hello")).speakers == ["Magus"]
    assert "Be very wise." in model.last_prompt and "my boat is red" in model.last_prompt
    file.write_text("name: [broken")
    assert (await ana.says("hello")).speakers == ["Magus"]
    assert "sage.yaml, line 1" in caplog.text


def cast(*names):
    return [Persona(id=name, name=name, instructions="x") for name in names]


@pytest.mark.parametrize(
    ("name", "heard", "unheard"),
    [
        (
            "Sage",
            ["SAGE?", "hi, sage's turn", "Sage야 안녕", "ねえSageさん", "Ｓａｇｅ"],
            ["message", "sages", "https://x.org/sage"],
        ),
        ("Straße", ["STRASSE, hallo"], ["Straßen"]),
        ("Мира", ["привет, мира!"], ["мираж"]),
        ("민지", ["민지야 안녕", "민지님은 어때요", "안녕 민지", "민지한테도"], ["국민지원금", "민지수"]),
        ("さくら", ["さくらちゃん、おはよう", "ねえさくらは元気？"], ["さくらんぼ"]),
        ("ミカ", ["ミカさんはどう？", "おはようミカ"], ["ミカンを食べた", "ケミカル"]),
        ("小明", ["你好小明你在吗"], ["小红"]),
        ("Dr. C++", ["ask dr.  c++ now"], ["Dr, C"]),
    ],
)
def test_a_name_is_heard_as_a_whole_word_in_any_script(name, heard, unheard):
    assert [text for text in heard + unheard if named(text, cast(name))] == heard


def test_the_longer_name_wins_and_an_opening_is_told_from_a_mention():
    personas = cast("Mary", "Mary Jane", "Tom")
    assert [persona.name for persona in named("Tom, meet Mary Jane", personas)] == ["Tom", "Mary Jane"]
    found, rest = opening("hey Tom and mary: wiki: Mary Jane", personas)
    assert ([persona.name for persona in found], rest) == (["Tom", "Mary"], "wiki: Mary Jane")
    assert opening("I dislike Tom", personas) == ([], "I dislike Tom")
