from datetime import date

import pytest
from hypothesis import given, strategies as st

from greenroom.bot.index import words
from greenroom.bot.index.keywords import encode_question, encode_text
from greenroom.bot.index.wording import is_small_talk
from greenroom.bot.recall.dates import named_days
from greenroom.bot.recall.question import possible_names, without

DATE_PARTS = ["0", "7", "31", "999", "2023", "may", "in", "last", "years", "ago", "of", "月", "日", "-", ".", "٣", " "]
TODAY = date(2024, 3, 13)  # a Wednesday


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("She was PAINTING boats", "paints"),
        ("Ben’s café", "cafe"),
        ("l'école", "ecole"),
        ("ＷＩＦＩ password", "wifi"),
        ("Я купила красную лодку", "лодка"),
        ("우리 고양이는 나비예요", "고양이가"),
        ("집에 갔어요", "집"),
        ("私の猫はタマです", "猫"),
        ("ラーメンを食べた", "ラーメン"),
        ("我的护照在抽屉里", "护照"),
        ("新しいiPhoneを買った", "iphone"),
        ("मेरी किताबें कहाँ हैं", "किताबें"),
    ],
)
def test_a_word_is_found_in_its_other_forms(written, asked):
    assert words(asked) and set(words(asked)) & set(words(written))


def test_stop_words_and_signs_are_no_words():
    assert words("I'm sure it isn't what they've done... 🙂 --") == ["sure", "done"]


@given(st.text(st.characters()))
def test_any_text_gives_a_valid_sparse_vector_that_its_own_words_match(text):
    stored = encode_text(text, 15)
    assert stored.terms == sorted(set(stored.terms)) == encode_question(text).terms
    assert len(stored.weights) == len(stored.terms) and all(weight > 0 for weight in stored.weights)


@given(st.text(st.characters()))
def test_possible_names_lie_within_the_question(text):
    names = possible_names(text)
    assert all(0 <= name.start < name.end <= len(text) for name in names)
    assert len(without(text, names)) <= len(text)


@pytest.mark.parametrize(
    "text", ["hi", "Thanks lol", "hahaha ok!", "How are you?", "👍", "ㅋㅋㅋ 고마워", "谢谢", "Привет"]
)
def test_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize("text", ["hi, where is my passport?", "Marigold", "고양이 이름?", "你好，我的护照呢", "4711"])
def test_not_small_talk(text):
    assert not is_small_talk(text)


@pytest.mark.parametrize(
    ("question", "first", "last"),
    [
        ("What happened on 7 May, 2023?", "2023-05-07", "2023-05-07"),
        ("¿Qué hice el 7 de mayo de 2023?", "2023-05-07", "2023-05-07"),
        ("Was war am 7. Mai?", "2023-05-07", "2023-05-07"),
        ("Что было 7 мая 2023 года?", "2023-05-07", "2023-05-07"),
        ("7 मई 2023", "2023-05-07", "2023-05-07"),
        ("le 1er avril", "2023-04-01", "2023-04-01"),
        ("em março do ano passado", "2023-03-01", "2023-03-31"),
        ("hace tres días", "2024-03-10", "2024-03-10"),
        ("3일 전에", "2024-03-10", "2024-03-10"),
        ("我两个月前说了什么", "2024-01-01", "2024-01-31"),
        ("il y a 2 semaines", "2024-02-26", "2024-03-03"),
        ("venerdì scorso", "2024-03-08", "2024-03-08"),
        ("and on May 7th?", "2023-05-07", "2023-05-07"),
        ("on the 2nd of Feb", "2024-02-02", "2024-02-02"),
        ("2022-11-30", "2022-11-30", "2022-11-30"),
        ("am 30.11.2022", "2022-11-30", "2022-11-30"),
        ("around June 2022", "2022-06-01", "2022-06-30"),
        ("in February", "2024-02-01", "2024-02-29"),
        ("last March", "2023-03-01", "2023-03-31"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("2023년 5월 7일에 뭐 했지?", "2023-05-07", "2023-05-07"),
        ("5月に何をした", "2023-05-01", "2023-05-31"),
        ("What did I say yesterday?", "2024-03-12", "2024-03-12"),
        ("어제 뭐라고 했지?", "2024-03-12", "2024-03-12"),
        ("the day before yesterday", "2024-03-11", "2024-03-11"),
        ("last week", "2024-03-04", "2024-03-10"),
        ("three months ago", "2023-12-01", "2023-12-31"),
        ("10 days ago", "2024-03-03", "2024-03-03"),
        ("last Wednesday", "2024-03-06", "2024-03-06"),
        ("What did we say on Monday?", "2024-03-11", "2024-03-11"),
    ],
)
def test_dates(question, first, last):
    assert named_days(question, TODAY) == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("text", ["May I ask Jan?", "We march on Friday", "31 February 2023", "It costs 2023 euros"])
def test_no_date(text):
    assert named_days(text, TODAY) is None


@given(
    st.lists(st.sampled_from(DATE_PARTS)),
    st.dates(date(2000, 1, 1), date(2100, 1, 1)),
)
def test_any_date_like_text_gives_ordered_days_or_none(parts, today):
    for text in (" ".join(parts), "".join(parts)):
        days = named_days(text, today)
        assert days is None or days[0] <= days[1]
