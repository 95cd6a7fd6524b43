from datetime import datetime

import pytest
from hypothesis import given, settings, strategies as st
from pydantic import ValidationError

from greenroom.bot.personas.lore import Lore, select
from greenroom.bot.personas.macros import expand


def fired(lore, *texts, budget=1000):
    return [entry.content for entry in select([Lore.model_validate(lore)], texts, len, budget)]


@pytest.mark.parametrize(
    ("key", "text", "fires"),
    [
        ("cat", "My CAT!", True),
        ("cat", "two cats", True),
        ("cat", "concatenate the category", False),
        ("Straße", "STRASSE", True),
        ("C++", "I write c++.", True),
        ("a.b", "axb", False),
        ("дракон", "Я видел Дракона", True),
        ("кот", "который", False),
        ("龍", "那條龍在哪", True),
        ("ドラゴン", "あのﾄﾞﾗｺﾞﾝは", True),
        ("마법사", "그 마법사가 왔다", True),
        ("มังกร", "เห็นมังกรไหม", True),
        ("تنين", "رأيت التنين", True),
        ("राजा", "वह राजा है", True),
        ("Eldoria", "私はEldoriaに行く", True),
        ("/dr[ao]gons?/i", "DROGON", True),
        ("/dragon/", "DRAGON", False),
        (r"/\d{2,3} gold/", "pay 50 gold", True),
    ],
)
def test_keys_match_in_any_script(key, text, fires):
    assert bool(fired([{"keys": key, "content": "x"}], text)) is fires


@pytest.mark.parametrize(
    ("logic", "expected"),
    [("any", [0, 1, 1]), ("all", [0, 0, 1]), ("none", [1, 0, 0]), ("not-all", [1, 1, 0])],
)
def test_secondary_keys(logic, expected):
    lore = [{"keys": "door", "secondary_keys": "red, iron", "logic": logic, "content": "x"}]
    assert [len(fired(lore, text)) for text in ("door", "red door", "red iron door", "red iron")] == [*expected, 0]


def test_entries_go_in_once_by_order_and_the_least_important_is_dropped_first():
    lore = [
        {"keys": "a, b", "content": "late", "order": 9},
        {"keys": "a", "content": "soon", "order": 1},
        {"always": True, "content": "ever", "order": 0},
        {"always": True, "content": "off", "enabled": False},
    ]
    assert fired(lore, "a b a") == ["ever", "soon", "late"]
    assert fired(lore, "a", budget=8) == ["ever", "late"]
    assert fired({"entries": lore, "token_budget": 4}, "a") == ["ever"]
    lore[1]["priority"] = 50
    assert fired(lore, "a", budget=8) == ["ever", "soon"]


def test_only_the_newest_messages_are_searched():
    entries = [{"keys": "reef", "content": "x"}]
    assert not fired(entries, "reef", "two", "three")
    assert fired({"entries": entries, "scan_depth": 3}, "reef", "two", "three")


def test_entries_call_for_each_other_only_when_asked():
    entries = [{"keys": "king", "content": "The queen"}, {"keys": "queen", "content": "The king"}]
    assert fired(entries, "king") == ["The queen"]
    assert fired({"entries": entries, "recursive": True}, "king") == ["The queen", "The king"]


def test_patterns_that_would_never_finish_do_not_stop_the_other_entries():
    slow = [{"keys": [f"/(a|aa)+b{number}$/", "/^(a|a)*$/"], "content": "slow"} for number in range(500)]
    assert fired([*slow, {"keys": "reef", "content": "fine"}], "a" * 5000 + "! reef") == ["fine"]


@pytest.mark.parametrize("source", ["(a{9999}){9999}", "(" * 30 + "a" + ")+" * 30, "(?x)a{9 999 999}", "a(?R)", "("])
def test_a_pattern_that_cannot_be_compiled_safely_is_refused(source):
    with pytest.raises(ValidationError, match="the pattern"):
        Lore.model_validate([{"keys": [f"/{source}/"], "content": "x"}])


def filled(text, user="Ana", seed="chat"):
    return expand(text, char="Mirelle", user=user, now=datetime(2031, 3, 4, 17, 5), seed=seed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{char}} {{CHAR}} <bot> <Char> {{User}} <USER>", "Mirelle Mirelle Mirelle Mirelle Ana Ana"),
        ("{{weekday}} {{date}} {{time}}", "Tuesday March 4, 2031 17:05"),
        ("a{{// for {{user}} }}{{comment: b}}{{hidden_key:c}}{{original}}d", "ad"),
        ("{{reverse:{{user}}}}{{newline}}{{roll:3d1+2}}", "anA\n5"),
        ("a\n{{trim}}\nb", "ab"),
        (r"{{random:a\,b}} {{pick::x,y::x,y}}", "a,b x,y"),
        ("{{{char}}}", "{Mirelle}"),
    ],
)
def test_the_usual_macros(text, expected):
    assert filled(text) == expected


@pytest.mark.parametrize(
    "text",
    ["{{7*7}}", "{0.__class__} {user} %s", "{% for x in y %}", "{{char.name}}", "{{roll:9999d9999}}", "{{ }} {{"],
)
def test_nothing_else_is_evaluated(text):
    assert filled(text) == text


def test_a_name_is_never_read_as_a_macro():
    assert filled("{{user}}", user=r"{{char}} <bot> \1") == r"{{char}} <bot> \1"


def test_pick_keeps_its_choice_and_random_does_not():
    assert len({filled("{{pick:a,b,c}}") for _ in range(60)}) == 1
    assert {filled("{{pick:a,b,c}}", seed=str(seed)) for seed in range(60)} == set("abc")
    assert {filled("{{random:a, b,c}}") for _ in range(200)} == set("abc")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["{{", "}}", "{", "}", "x", ":", "<", "\n", " "])).map("".join))
def test_text_with_no_known_macro_is_unchanged(text):
    assert filled(text) == text
