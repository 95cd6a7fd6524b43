"""Double brackets are out of character, and formulas and code are not."""

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import Part
from greenroom.bot.reply.asides import in_character

ASIDES = [
    "((sorry, I *really* have to go))",
    "((back at 5 (maybe 6) tonight))",
    "((back at 5 (maybe 6)))",
    "(((shh)))",
    "((thanks all <3))",
    "((my roll = 17))",
    "((hp = 17))",
    "((sad :( sorry))",
    "((sorry :())",
    "((sad ( sorry))",
    "((thanks :) bye))",
    "((thanks :)))",
    "((haha :)) see you))",
    "((see ((this)) first))",
    "((1) eat 2) sleep))",
    "((oops) sorry))",
    "((is f(g(x)) > 3?))",
    "(( one line\n\nand another ))",
    "((use `x))` here))",
    "((:P))",
    "((T_T))",
    "((1d20+5 = 17))",
    "((2d6+1))",
    "((dex+2))",
    "((😀))",
    "((brb/afk))",
    "((ㅋㅋ))",
    "((грустно( пока))",
    "（（ちょっと待って（5分））））",
    "（（等一下))",
]
NOTATION = [
    "What is ((a+b)*c)?",
    "((a+b)*(c+d))",
    "((1+2))",
    "((width + height) * (depth + rate))",
    "((price * (1 + tax)) + fee)",
    "Is (((price+tax)*rate)) right?",
    "Simplify ((x+y)) and 2*((width-height))",
    "((width-height))/2",
    "math: ((2+3))",
    "f((a)) and np.zeros((rows, cols))",
    'print(("hello there"))',
    "sum((item for item in items))",
    "pair = ((first, second))",
    "((1, 2), (3, 4))",
    "((alpha, beta), (gamma, delta))",
    "for ((i=0; i<10; i++)); do echo $((i + 1)); done",
    "if ((count > 3)); then",
    "if ((left && right) || (other)) {",
    "(let ((name 1) (other 2)) name)",
    "(let ((x 1)) x)",
    "(define (f x) ((g x) (h x)))",
    "What is ((price+tax))?",
    "why does if ((left && right)) fail",
    "((lambda (x) (* x x)) 5)",
    "`((not an aside))` and ``a ` ((nor this))``",
    "```\n((nor\nthis))\n```",
    "so sad :(( but glad :))",
    "((never closed",
]


@pytest.mark.parametrize("aside", ASIDES)
def test_an_aside_goes_whatever_it_holds(aside):
    assert in_character(aside) == ""
    assert in_character(f"I wait. {aside}") == "I wait."
    assert in_character(f"I draw {aside} and charge (fast).") == "I draw and charge (fast)."
    assert in_character(f"*nods*{aside}{aside}\nI go :)") == "*nods*\nI go :)"
    assert in_character(f"I wait.\n{aside}\nI go. {aside}") == "I wait.\nI go."


@pytest.mark.parametrize("text", NOTATION)
def test_formulas_and_code_stay(text):
    assert in_character(text) == text
    assert in_character(f"((brb)) {text}") == text


def test_an_aside_may_follow_a_word_that_code_has_too():
    assert in_character("I wait a while ((roll=17))") == "I wait a while"
    assert in_character("I strike ((5+3=8))") == "I strike"
    assert in_character("I return ((brb <3))") == "I return"
    assert in_character("I go (let me see ((brb)) now)") == "I go (let me see now)"


def test_an_aside_takes_its_own_italics_or_spoiler_along():
    assert in_character("*((brb))*") == in_character("||((he lies))||") == ""
    assert in_character("*((brb)) waves*").endswith("waves*")


def test_an_aside_needs_no_space_before_it():
    assert in_character("I wait((sorry, have to go))") == in_character("I wait((brb))") == "I wait"
    assert in_character("待つ（（ごめん））。") == "待つ。"
    assert in_character("грустно(( ладно ((brb))") == "грустно(( ладно"


ODDS = st.sampled_from([":)", ":(", ";-)", "<3", "=", "a+b", "*so*", "17", "\n", "2 > 1", "f(x)", "미안", "1)"])
HELD = st.recursive(
    st.lists(ODDS, max_size=4).map(lambda odds: " ".join(["zanthor says", *odds, "zanthor"])),
    lambda inner: st.tuples(inner, st.sampled_from(["({})", "(({}))", "（{}）"]), inner).map(
        lambda held: f"{held[0]} {held[1].format(held[2].replace('1)', ''))}"
    ),
    max_leaves=4,
)
ASIDE = st.tuples(st.sampled_from(["(({}))", "(( {} ))", "（（{}））"]), HELD).map(lambda held: held[0].format(held[1]))
FORMULA = st.recursive(
    st.sampled_from(["a", "2", "rate", "3.5"]),
    lambda inner: st.tuples(inner, st.sampled_from(["+", " * ", "-", "/"]), inner).map(lambda t: f"({''.join(t)})"),
    max_leaves=6,
)
STORY = st.sampled_from(["I wait.", "*waves*", "I go (slowly)", "Fine :(", "`x ((y z))`"]) | FORMULA


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(STORY, st.none() | ASIDE), max_size=4))
def test_the_story_is_what_is_left(pieces):
    text = " ".join(filter(None, (piece for pair in pieces for piece in pair)))
    assert in_character(text) == " ".join(story for story, _ in pieces)


async def test_an_aside_stays_out_of_the_story_when_it_is_alone_edited_in_or_holds_a_link(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    preview = (Part("preview", "All about zanthor", "example.org"),)
    alone = await ana.says("((can we slow down, zanthor? https://example.org/z))", parts=preview)
    assert "out of character" in alone and not alone.speakers and not model.chats
    assert await ana.says("((Juniper, zanthor))", "club", mentioned=True) == ""

    kept, withdrawn = await ana.says("I wait."), await ana.says("I whistle.")
    assert await ana.edits(kept, "I sit. ((zanthor :( (sorry)))") == ""
    assert await ana.edits(withdrawn, "((zanthor = 17))") == ""
    await ana.says("I stand. ((see https://example.org/z))", parts=preview, jobs=True)
    assert "I sit." in model.last_prompt
    assert "zanthor" not in model.last_prompt and "whistle" not in model.last_prompt
    assert "17" not in await ana.says("/memories zanthor")


@pytest.mark.settings(scene_turns=1)
async def test_an_aside_stays_out_of_a_premise_a_note_a_character_and_a_forward(greenroom):
    ana = greenroom.person("Ana")
    for text in ("/iam Kel: a thief", "/remember I am tall.", "/scene The lamp fails."):
        await ana.says(f"{text} ((zanthor, brb))", "club")
    await ana.says("Juniper, look", "club", parts=(Part("forward", "Ben bows. ((zanthor))", "Ben"),))
    prompt = greenroom.model.last_prompt
    assert all(words in prompt for words in ("a thief", "am tall", "lamp fails", "Ben bows"))
    assert "zanthor" not in prompt
