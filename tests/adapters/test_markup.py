"""Markup and splitting: nothing but formatting marks is lost, and every part fits."""

import re

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.adapters.discord import markup
from greenroom.adapters.discord.sending import CAPACITY as DISCORD
from greenroom.adapters.discord.webhooks import username
from greenroom.adapters.streaming.layout import lay_out
from greenroom.adapters.streaming.markdown import read_markdown
from greenroom.adapters.streaming.rich import Rich, split, units
from greenroom.adapters.telegram import entities
from greenroom.adapters.telegram.outbox import capacity
from greenroom.bot.base.messages import Button, File, Notice, Speaker
from rig import telegram_text
from rig.discord_rules import check_name

seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)
BITS = ["*", "**", "_", "__", "`", "```", "~~", "||", "\n", "\n\n", " ", "> ", "# ", "|", "\\", "@name", "😀", "한"]
BITS += [
    "word",
    "2",
    "[a](https://example.org/x)",
    "](",
    "<b>",
    "```py\n",
    "\n```\n",
    "| a |\n|--|\n",
    "👩‍👩‍👧",
    "&amp;",
]
markdown = st.lists(st.sampled_from(BITS) | st.text(max_size=4), max_size=40).map("".join)
long_markdown = st.builds(lambda text, times: text * times, markdown, st.integers(1, 120))
SAGE = Speaker("Sage")

AS_WRITTEN = [
    "2*3*4 and 2 * 3 * 4 and x**2 + y**2 and (a+b)*(c+d)*(e)",
    "List<int> x = a_b_c & <b>no</b> &amp;",
    "__init__ and _private and snake_case_name",
    r"C:\temp\*.txt and \(x86 files\) and src/*/*.py and /*note*/",
    "[bad](javascript:alert(1)) [local](http://localhost/x) [me](tg://user?id=1)",
    '[1]: https://example.org/a_b_c_ "title"',
    "3. three\n7. seven\n---\n===",
    "f(*args, **kwargs) and a || b || c",
    "**never closed",
    "``````",
]


def shown_on_telegram(part, group=True):
    """Through the stand-in's own rules, which raise what Telegram would."""
    text, found = entities.render(part.labelled if group else part.body, part.plain, group)
    assert len(found) <= 100
    return telegram_text.render(text, None, [entity.to_dict() for entity in found])


def solid(text):
    return "".join(text.split())


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_what_is_not_formatting_stays_as_written(text):
    assert read_markdown(text) == Rich(text)


@pytest.mark.parametrize(
    ("source", "text", "styles"),
    [
        (
            "a **b** *c* `d*e*` ~~f~~",
            "a b c d*e* f",
            {"bold": "b", "italic": "c", "code": "d*e*", "strikethrough": "f"},
        ),
        ("***both***", "both", {"bold": "both", "italic": "both"}),
        ("*she says **no** firmly*", "she says no firmly", {"italic": "she says no firmly", "bold": "no"}),
        ("**중요**합니다", "중요합니다", {"bold": "중요"}),
        ("**Note:** see [it](https://example.org/a_(b))", "Note: see it", {"bold": "Note:", "text_link": "it"}),
        ("## Plan\n* one\n> said", "Plan\n• one\nsaid", {"bold": "Plan", "blockquote": "said"}),
        ("1. run\n   ```sh\n   ls *\n   ```\nok", "1. run\nls *\nok", {"pre": "ls *"}),
        ("```py\nx = 1", "x = 1", {"pre": "x = 1"}),
        ("| a |\n|---|\n| 1 | 2 |", "| a |\n|---|\n| 1 | 2 |", {"pre": "| a |\n|---|\n| 1 | 2 |"}),
    ],
)
def test_formatting_is_read(source, text, styles):
    rich = read_markdown(source)
    assert (rich.text, {span.style: rich.text[span.start : span.end] for span in rich.spans}) == (text, styles)


@seeded
@given(markdown)
def test_only_marks_leave_the_text(source):
    rich = read_markdown(source)
    kept = rich.text + "".join(span.detail for span in rich.spans)
    assert sorted(filter(str.isalnum, kept)) == sorted(filter(str.isalnum, source))
    assert set(solid(source)) - set(kept) <= set("*_`~|#>[]()")


@seeded
@given(long_markdown, st.integers(8, 300))
def test_splitting_keeps_every_character_in_order(source, limit):
    whole = read_markdown(source[:1500])
    pieces = list(split(whole, limit, lambda piece: units(piece.text)))
    assert solid("".join(piece.text for piece in pieces)) == solid(whole.text)
    assert all(piece and units(piece.text) <= limit for piece in pieces)


@settings(seeded, max_examples=60)
@given(long_markdown, st.sampled_from(["formatted", "plain"]))
def test_every_part_fits_its_platform(source, finish):
    for part in lay_out(capacity(True), SAGE, source, Notice(), finish):
        assert shown_on_telegram(part)[0].startswith("Sage\n")
    for part in lay_out(DISCORD, SAGE, source, Notice(), finish):
        assert units(markup.render(part.labelled)) <= 2000


@seeded
@given(markdown)
def test_a_notice_reads_on_discord_as_it_was_written(text):
    rendered = markup.render(Rich(text))
    outside_addresses = r"(https?://[^\s<]+)|\\([^\sA-Za-z0-9])"
    assert re.sub(outside_addresses, lambda found: found[1] or found[2], rendered) == text


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("2*3*4", r"2\*3\*4"),
        ("2 * 3 * 4, my_file_name.pdf, 5*, <topic>, #1", None),
        ("__init__", r"\_\_init\_\_"),
        ("# big\n> quote\n`a` ||b||", "\\# big\n\\> quote\n\\`a\\` \\|\\|b\\|\\|"),
        ("https://example.org/_a_/*b* is it", None),
        ("[click](https://example.org) <@1>", r"\[click](https://example.org) \<@1>"),
    ],
)
def test_discord_escapes_only_what_it_would_interpret(text, sent):
    assert markup.render(Rich(text)) == (sent or text)


def test_a_personas_formatting_reaches_discord_unchanged():
    source = (
        "## Plan\n*waves* at **you**, see [it](https://example.org/a_b_) and `a*b*c`\n> said\n```py\nx = a*b*c\n```"
    )
    assert markup.render(read_markdown(source)) == source


def test_a_long_code_block_is_closed_and_reopened():
    lines = [f"    print('😀', {number})" for number in range(300)]
    source = "Here:\n```python\n" + "\n".join(lines) + "\n```\nDone."
    sent = [markup.render(part.body) for part in lay_out(DISCORD, SAGE, source, Notice())]
    assert len(sent) > 2
    assert "\n".join(re.search(r"```python\n(.*)\n```", text, re.S)[1] for text in sent).split("\n") == lines
    for part in lay_out(capacity(False), SAGE, source, Notice()):
        assert [entity["language"] for entity in shown_on_telegram(part, group=False)[1]] == ["python"]


def test_cuts_fall_between_paragraphs_sentences_and_whole_emoji():
    def cut(text):
        return [piece.text for piece in split(read_markdown(text), 30, lambda piece: units(piece.text))]

    assert cut("The first paragraph.\n\nA second. It goes on") == ["The first paragraph.", "A second. It goes on"]
    assert cut("One sentence is here. And then another") == ["One sentence is here.", "And then another"]
    assert set(cut("👩‍👩‍👧" * 6)) == {"👩‍👩‍👧" * 3}


def test_no_link_is_lost_to_telegrams_cap_on_entities():
    source = " ".join(f"[{number}](https://example.org/{number})" for number in range(250))
    found = [e for part in lay_out(capacity(False), SAGE, source, Notice()) for e in shown_on_telegram(part, False)[1]]
    assert [entity["url"] for entity in found] == [f"https://example.org/{number}" for number in range(250)]


def test_a_username_pings_nobody_in_a_telegram_group():
    source = "😀 @alice, **@bob** and a@b.org at https://example.org/@carol"
    (part,) = lay_out(capacity(True), None, source, Notice())
    text, found = shown_on_telegram(part)
    raw = text.encode("utf-16-le")
    code = [raw[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le") for e in found if e["type"] == "code"]
    assert code == ["@alice", "@bob"]
    (plain,) = lay_out(capacity(True), None, source, Notice(), "plain")
    assert "@alice" not in shown_on_telegram(plain)[0]


def test_buttons_and_files_beyond_one_message_get_more():
    buttons = [Button(str(number), f"/load {number}") for number in range(30)]
    files = [File("a.txt", b"a"), File("huge.bin", bytes(11 << 20)), File("b.txt", b"b")]
    parts = lay_out(DISCORD, None, "", Notice("Pick", buttons=buttons, files=files))
    assert [(part.file and part.file.name, len(part.buttons)) for part in parts] == [
        ("a.txt", 0),
        ("b.txt", 25),
        (None, 5),
    ]
    assert parts[0].body.text == "Pick\nI could not send huge.bin: Discord takes files of up to 10 MB."


@pytest.mark.parametrize("name", ["Clyde", "Discordia", "x" * 90, "everyone", "a````b", "clyde" * 30])
def test_any_name_suits_a_webhook(name):
    assert check_name("username", username(name)).replace("\u200a", "")[:5] == name[:5]
