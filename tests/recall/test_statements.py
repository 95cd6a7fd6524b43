"""Which sentences are statements."""

import pytest
from hypothesis import given, strategies as st

from greenroom.bot.base.messages import Part
from greenroom.bot.index.statements import LONGEST, statements_in
from greenroom.bot.memory.turns import Turn


def stated(text, **fields):
    turn = Turn(1, "test:1", True, "test:1", "Ana", text, 0, (), **fields)
    return [text[start:end] for start, end in statements_in(turn)]


@pytest.mark.parametrize(
    "text",
    [
        *("I'm vegan.", "im a night nurse", "Peanuts make me ill.", "We got the keys to the allotment."),
        *("Left Norvik last week.", "Teaching maths from Monday!", "I see Dr. Okafor on Fridays."),
        *('My favourite film is "Alien".', "I can't stand my neighbours' dog, it's so loud."),
        *("Mi hermano es bombero.", "Soy vegana.", "Vivo en Sevilla.", "Moro em Lisboa.", "J'habite à Lyon."),
        *("Ich arbeite bei der Post.", "Sono allergico alle noci.", "Ik woon in Gent.", "Mieszkam w Krakowie."),
        *("Я вегетарианка.", "Живу в Казани.", "Ankara'da yaşıyorum.", "أنا نباتي.", "मैं शाकाहारी हूँ।"),
        *("저는 매일 아침 수영을 해요.", "부산에 살아요.", "猫を飼っています。", "我对花生过敏。", "最近搬到了上海。"),
    ],
)
def test_a_first_person_sentence_is_a_statement(text):
    assert stated(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        *("Where do I work?", "what is my dog called", "Find me a good satay recipe.", "Sum me up in three lines."),
        *("The sky is blue.", "I agree!", "thanks lol", "¿Dónde vivo?", "Dime un chiste.", "Расскажи мне сказку."),
        *("내 이름이 뭐야", "猫の名前を教えてください。", "我住在哪里？", "请帮我写一封信。"),
        *("> I am a pilot.", ">>> Listen.\nI am a pilot.", 'Ben said "I am a pilot."', "“I am a pilot,” my boss said."),
        *("Er sagte: „Ich bin Pilot.“", "彼は「私はパイロットです」と言った。", "She wrote 'I am a pilot' on it"),
        *("```\n# I am a comment\n```", "Ben: I am a pilot.\nCy: I am not.\nBen: I fly daily."),
    ],
)
def test_questions_requests_and_others_words_are_none(text):
    assert stated(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Thanks! I live in Leeds. Any good pubs?", ["I live in Leeds."]),
        ("Since I can't drive, how do I get there?", ["Since I can't drive"]),
        ("Can you find a cafe, because I'm coeliac?", ["because I'm coeliac?"]),
        ("> I am a pilot.\nI am a nurse.", ["I am a nurse."]),
        ('Ben said "I am a pilot." I am a nurse.', ["I am a nurse."]),
        ("- I play chess\r\n- I keep bees", ["I play chess", "I keep bees"]),
    ],
)
def test_only_that_part_of_a_turn(text, expected):
    assert stated(text) == expected


def test_forwards_and_personas_state_nothing():
    assert stated("Look at this.", parts=(Part("forward", "I am a pilot."),)) == []
    assert stated("I am a pilot.", role="persona") == []


@given(st.lists(st.sampled_from([*"\"'“”«».,?!\n\0 >`。", "I am ", "my cat ", "x" * 300, "我", "since ", "Ben: "])))
def test_spans_are_short_and_in_order(pieces):
    text = "".join(pieces)
    spans = statements_in(Turn(1, "test:1", True, "test:1", "Ana", text, 0, ()))
    assert all(0 <= start < end <= min(len(text), start + LONGEST) for start, end in spans)
    assert (places := [place for span in spans for place in span]) == sorted(places)
