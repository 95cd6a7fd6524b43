"""First names, and being called as against being talked about."""

import pytest

from greenroom.bot.personas.names import calling, named
from greenroom.bot.personas.schema import Persona


def cast(*names):
    return [Persona(id=name, name=name, instructions="Be kind.") for name in names]


CAST = cast("Tobiah", "Corvane", "토비아", "トビア", "小明", "Товия")


@pytest.mark.parametrize(
    "text",
    [
        "Tobiah",
        "Tobiah, help",
        "hi Tobiah!",
        "hi tobiah how was it",
        "@Tobiah look at this",
        "**Tobiah**: look",
        "Tobiah?",
        "Tobiah 👋",
        "Tobiah\nlook at this",
        "Tobiah - look at this",
        "Tobiah can you look at this",
        "tobiah what is a monad",
        "Tobiah explain monads",
        "Tobiah I need help",
        "Tobiah is this right?",
        "morning Tobiah!",
        "Tobiah, my code is broken, help",
        "Tobiah, my friend, is this right?",
        "Tobiah, Corvane told me to ask",
        "¡Hola Tobiah! ¿Qué tal?",
        "Привет, Товия!",
        "토비아야 도와줘",
        "토비아님, 도와주세요",
        "토비아 안녕",
        "トビアさん、教えて",
        "小明，帮我",
        "小明你在吗",
    ],
)
def test_a_call_is_heard(text):
    assert len(calling(text, CAST)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Tobiah told me to learn Rust. Should I?",
        "Corvane's riddle was too hard",
        "Corvane’s riddle was too hard",
        "Tobiah is my dog's name",
        "Tobiah, my dog, is ill.",
        "Tobiah can be rude, you know",
        "Hi, Tobiah sent me",
        "hey Tobiah told me something",
        "Tobiah and Corvane disagree",
        "Tobiah and Corvane write badly",
        "Tobiah is that friend of mine, remember?",
        "Tobiah, Corvane and I went out",
        "Tobiah.py will not start",
        "Tobiah-style advice, please",
        "Tobiah me dijo que aprendiera Rust",
        "Tobiah hat mir das gesagt",
        "Товия сказал, что пора",
        "토비아가 러스트를 배우래",
        "토비아는, 좀 이상해",
        "トビアさんが言ってた",
        "トビアは、変だ",
        "小明告诉我要学习",
    ],
)
def test_a_name_in_passing_is_no_call(text):
    assert calling(text, CAST) == []


@pytest.mark.parametrize(
    ("name", "heard", "unheard"),
    [
        ("Mirelle Vane", ["Mirelle, are you there?", "what about it mirelle", "Mirelle의 배"], ["a weather vane"]),
        ("Lady Mirelle Vane", ["I bow to Mirelle"], ["Lady, are you there?"]),
        ("Sherlock Holmes", ["Sherlock, look", "I follow Sherlock"], []),
        ("Rose Tyler", ["Rose, run!", "thanks, rose", "hi rose", "I call Rose"], ["I pick a rose", "Rose petals fall"]),
        ("Cassius Thorne", ["Cassius, wait"], []),
        ("Ольга Смирнова", ["Ольга, привет"], []),
        ("ミレル・ヴェイン", ["ミレルさんはどう？"], []),
    ],
)
def test_a_first_name_calls(name, heard, unheard):
    assert [text for text in heard + unheard if named(text, cast(name))] == heard


def test_articles_titles_and_everyday_words_call_nobody():
    words = """
        The Old Captain Doctor Dr. Mrs Lady Sir Countess Professor Dungeon Will Los Doña Don Señor Capitán Madame Vieux
        Der Herr Gräfin Alte Signora Senhor Pani Капитан Старый Госпожа 기사 선생님 魔女 老师 الدكتور
        Innkeeper Archmage Friar Necromancer Tabernero Erzmagier Трактирщик 대마법사
    """
    assert [word for word in words.split() if named(f"{word}, hello. I see {word}", cast(f"{word} Vrell"))] == []


def test_a_first_name_that_two_share_calls_neither():
    assert named("Mirelle, hello", cast("Mirelle Vane", "Mirelle Ash")) == []
    assert [one.name for one in named("Mirelle, hello", cast("Mirelle Vane", "Mirelle"))] == ["Mirelle"]
