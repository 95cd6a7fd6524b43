import json
import random
import struct
import zipfile
from contextlib import suppress
from dataclasses import replace
from time import time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import File, Part, UserError
from greenroom.bot.features.transfer.limits import Limits
from greenroom.bot.features.transfer.read import LONGEST_TURN, read_files
from tests.features.transfer.exports import (
    MARCH_3,
    as_json,
    chatgpt,
    claude,
    discord,
    discord_message,
    node,
    pippa,
    tavern,
    tavern_row,
    telegram,
    telegram_message,
    whatsapp,
    zipped,
)

LIMITS = Limits(size=1_000_000, turns=1000, seconds=10, advice="Use less.")
SEOUL = ZoneInfo("Asia/Seoul")


def read(data, name="export.json", zone=ZoneInfo("UTC"), limits=LIMITS, dates=""):  # noqa: B008
    return read_files([File(name, data if isinstance(data, bytes) else as_json(data))], zone, limits, dates)


def lines(archive):
    return [line for thread in archive.threads for line in thread.lines]


def texts(archive):
    return [line.text for line in lines(archive)]


def test_chatgpt_keeps_only_what_was_shown_on_the_kept_branch():
    mapping = {
        "root": {"message": None, "parent": None},
        "system": node("root", "system", "You are ChatGPT"),
        "profile": node("system", "user", "", content={"content_type": "user_editable_context"}),
        "hidden": node("profile", "user", "context", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("hidden", "user", "", content={"parts": [{"asset_pointer": "file"}, "What is this?"]}),
        "retried": node("ask", "assistant", "A discarded answer", MARCH_3 + 99),
        "think": node("ask", "assistant", "hmm", content={"content_type": "thoughts", "parts": ["hmm"]}),
        "call": node("think", "assistant", "search()", recipient="web"),
        "result": node("call", "tool", "results"),
        "answer": node(
            "result",
            "assistant",
            'A \ue200entity\ue202["bird", "heron", 0]\ue201. \ue200cite\ue202turn0search1\ue201',
            MARCH_3 - 1,
        ),
        "voice": node("answer", "user", "", None, content={"parts": [{"text": "Thanks"}]}),
    }
    archive = read([{"title": "Birds", "mapping": mapping, "current_node": "voice"}])

    assert [(line.text, line.sender.bot, line.at) for line in lines(archive)] == [
        ("What is this?", False, MARCH_3),
        ("A heron.", True, MARCH_3),
        ("Thanks", False, MARCH_3),
    ]


def test_chatgpt_without_a_current_node_takes_the_newest_branch():
    conversation = chatgpt("question", "first try", current_node=None)
    conversation["mapping"]["again"] = node("1", "assistant", "second try", MARCH_3 + 50)
    assert texts(read({"conversations": [conversation]})) == ["question", "second try"]


def test_a_chatgpt_zip_gives_its_split_files_and_nothing_else():
    files = {
        "export/conversations-001.json": as_json([chatgpt("second", id="b")]),
        "export/conversations-000.json": as_json([chatgpt("first"), chatgpt("secret", is_do_not_remember=True)]),
        "export/user.json": b"never opened",
        "export/shared_conversations.json": b"never opened",
        "__MACOSX/export/._conversations-000.json": b"\0\5",
    }
    archive = read(zipped(files), "export.zip")

    assert texts(archive) == ["first", "second"]
    assert "1 in conversations marked “do not remember”" in archive.left_out


def test_claude_gives_only_the_text_blocks_of_the_kept_branch():
    talk = claude("Why?", "Discarded", "", "", name="Tides")
    asked, retried, answer, old = talk["chat_messages"]
    blocks = [{"type": "thinking", "thinking": "hmm", "text": "hmm"}, {"type": "text", "text": "Let me look."}]
    blocks += [{"type": "tool_use", "input": {}}, {"type": "tool_result", "content": []}, {"text": "The moon."}]
    answer |= {"sender": "assistant", "text": "This block is not supported", "content": blocks}
    old |= {"sender": "human", "text": "Thanks", "content": None}
    for message, parent in [(asked, "root"), (retried, "m0"), (answer, "m0"), (old, "m2")]:
        message["parent_message_uuid"] = parent
    files = {"conversations.json": as_json([claude(id="empty"), talk]), "users.json": b"?", "projects.json": b"?"}

    archive = read(zipped(files), zone=SEOUL)

    assert [(line.sender.bot, line.text, line.at - MARCH_3) for line in lines(archive)] == [
        (False, "Why?", 0),
        (True, "Let me look.\n\nThe moon.", 2),
        (False, "Thanks", 3),
    ]
    assert (archive.program, archive.threads[0].title) == ("Claude", "Tides")


def test_forwards_and_previews_are_not_the_senders_words():
    export = discord(
        discord_message(0, "ana", 1, "", forwardedMessage={"content": "I am a pilot."}),
        discord_message(1, "ana", 1, "https://example.org", embeds=[{"description": "A page"}]),
    )
    hidden = telegram(messages=[telegram_message(0, "Ana", 1, "I am a pilot.", forwarded_from=None)])
    assert [(line.text, line.parts) for line in lines(read(export)) + lines(read(hidden))] == [
        ("", (Part("forward", "I am a pilot."),)),
        ("https://example.org", (Part("preview", "A page"),)),
        ("", (Part("forward", "I am a pilot."),)),
    ]


def test_a_folder_is_read_like_its_zip(tmp_path):
    (tmp_path / "result.json").write_bytes(as_json(telegram(("Ana", 1, "ahoy"))))
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "sent.json").write_text("a file that somebody sent")
    assert texts(read_files([tmp_path], SEOUL, LIMITS)) == ["ahoy"]


def test_telegram_text_dates_and_senders():
    link = {"type": "text_link", "text": "the chart", "href": "https://example.org/"}
    messages = [
        {"id": 1, "type": "service", "actor": "Ana", "action": "create_group", "text": ""},
        telegram_message(0, "Ana", 1, ["See ", link, {"type": "bold", "text": "!"}]),
        telegram_message(1, "Ana", 1, "", photo="(File not included.)"),
        telegram_message(2, None, 2, "news", forwarded_from="Harbour", date_unixtime=None),
        telegram_message(
            3, "Club", 3, "", from_id="channel3", poll={"question": "When?", "answers": [{"text": "May"}]}
        ),
    ]
    account = {"chats": {"list": [telegram(messages=messages)]}, "left_chats": {"list": [telegram(("Ben", 4, "bye"))]}}
    archive = read(account, zone=SEOUL)

    assert [(line.sender.name, line.sender.account, line.text, line.at - MARCH_3) for line in lines(archive)] == [
        ("Ana", "telegram:1", "See the chart (https://example.org/)!", 0),
        ("Deleted Account", "telegram:2", "", 0),
        ("Club", "", "[poll] When? (May)", 180),
        ("Ben", "telegram:4", "bye", 0),
    ]
    assert lines(archive)[1].parts == (Part("forward", "news", "Harbour"),)
    assert archive.left_out == " Messages left out: 1 hidden or from the system and 1 without text."


def test_discord_embeds_webhooks_repeats_and_order():
    export = discord(
        discord_message(4, "Yorick", 9, "Alas", bot=True),
        discord_message(3, "Ophelia", 9, "", bot=True, type="Reply", embeds=[{"description": "Rosemary"}]),
        discord_message(2, "ana", 1, "Pinned a message.", type="ChannelPinnedMessage"),
        discord_message(0, "ana", 1, "hello"),
        discord_message(0, "ana", 1, "hello"),
    )
    found = lines(read(export))

    assert [(line.sender.name, line.sender.account, line.text) for line in found] == [
        ("ana", "discord:1", "hello"),
        ("Ophelia", "", "Rosemary"),
        ("Yorick", "", "Alas"),
    ]
    assert found[0].at == MARCH_3 + 0.5
    assert found[1].sender.key != found[2].sender.key


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "date",
    [
        MARCH_3 * 1000,
        str(int(MARCH_3 * 1000)),
        "March 4, 2024 1:05am",
        "2024-3-4@01h05m00s",
        "2024-03-04 @01h 05m 00s 123ms",
        "2024-03-03T16:05:00.000Z",
    ],
)
def test_sillytavern_dates(date, header):
    rows = tavern_row("Mira", "Kept", date, swipes=["Rejected", "Kept"]), tavern_row("Ana", "Hidden", is_system=True)
    (line,) = lines(read(tavern(*rows, header=header), "chat.jsonl", SEOUL))
    assert (line.sender.name, line.sender.bot, line.text, line.at) == ("Mira", True, "Kept", MARCH_3)


def test_pippa_is_dated_by_its_name_and_a_snapshot_by_today():
    found = lines(read(pippa("Hello", "Hi, Dad"), "conversation-20240304-010500.json", SEOUL))
    assert [(line.sender.name, line.sender.bot, line.at) for line in found] == [
        ("Bundy", False, MARCH_3),
        ("Pippa", True, MARCH_3),
    ]
    assert lines(read(pippa("Hello"), "snapshot.json"))[0].at == pytest.approx(time(), abs=600)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_that_windows_saved(encoding):
    data = tavern(tavern_row("Ana", "café\tcrème"), tavern_row("Mira", "oui")).decode().replace("\n", "\r\n\r\n")
    assert texts(read(data.encode(encoding))) == ["café\tcrème", "oui"]


def test_half_an_emoji_wild_dates_and_huge_messages_are_mended():
    export = telegram(("Ana", 1, "cut \ud83d"), ("Ana\nBen", 1, "x" * (LONGEST_TURN + 1)))
    export["messages"][1]["date_unixtime"] = "99999999999999"
    found = lines(read(json.dumps(export).encode()))

    assert [line.text for line in found] == ["cut \ufffd", "x" * LONGEST_TURN, "x"]
    assert (found[1].sender.name, found[1].at) == ("Ana Ben", MARCH_3)


def looped():
    conversation = chatgpt("a", "b")
    conversation["mapping"]["1"]["parent"] = "2"
    return [conversation]


def with_header_field(data, offset, value, form="<H"):
    data = bytearray(data)
    struct.pack_into(form, data, data.index(b"PK\1\2") + offset, value)
    return bytes(data)


GOOD_ZIP = zipped({"conversations.json": as_json([chatgpt("a", "b")])})
BOMB = zipped({"conversations.json": b" " * 5_000_000})
DAMAGE = [
    (b"", "is empty"),
    (as_json([chatgpt("a", "b")])[:-40], "is cut off"),
    (tavern(tavern_row("Ana", "a"), tavern_row("Mira", "b"))[:-9], "stops at line 3"),
    (b'{"a": 1,\n "b" 2}', "line 2, column 6"),
    (b"[" * 30_000, "nested too deeply"),
    (b"<!DOCTYPE html><html>", "JSON as the format"),
    (bytes(range(256)), "not JSON or a zip"),
    ({"spec": "chara_card_v2"}, "not an export of conversations"),
    ([], "no messages"),
    (telegram(("Ana", 1, "")), "1 without text"),
    (looped(), "form a loop"),
    ([chatgpt("a"), {"title": "b"}], "item 2 > mapping is missing"),
    (discord(discord_message(0, "ana", 1, "a", timestamp="soon")), "messages > item 1 > timestamp should be"),
    (discord("text"), "messages > item 1 should be an object"),
    ({"format": "greenroom", "version": 2}, "Upgrade"),
    (GOOD_ZIP[:-30], "damaged or incomplete zip"),
    (with_header_field(GOOD_ZIP, 8, 1), "password"),
    (zipped({"a.json": b"[]"}, zipfile.ZIP_BZIP2), "unusual compression"),
    (zipped({"messages.html": b"<html>"}), "JSON as the format"),
    (zipped({"user.json": b"{}", "inner.zip": GOOD_ZIP}), "holds a zip"),
    (zipped({"conversations-000.json": as_json([chatgpt("a")]), "conversations-001.json": b"[{"}), "001.json is cut"),
    (zipped({"conversations.json": b"[" + b"{}," * 300_000 + b"{}]"}), "unfolds into 300,002 items"),
    (b"[" + b"0," * 300_000 + b"0]", "unfolds into 300,000 items"),
    (BOMB, "more than 1 MB of conversations. Use less."),
    (with_header_field(BOMB, 24, 100, "<I"), "damaged or incomplete zip"),
]


@pytest.mark.parametrize(("data", "cause"), DAMAGE, ids=[cause for _, cause in DAMAGE])
def test_damage_is_named(data, cause):
    with pytest.raises(UserError, match=cause):
        read(data)


def test_too_many_messages_are_refused():
    with pytest.raises(UserError, match="more than 2 messages"):
        read(pippa("a", "b", "c"), limits=replace(LIMITS, turns=2))


SAVED_TURN = {"author": "a", "name": "Ana", "text": "a", "at": "2024-03-03T16:05:00Z", "drew_on": [[1, 2]]}
SAVED_TURN |= {"parts": [{"kind": "forward", "text": "b", "origin": "c"}], "pieces": [["m", 1]], "cut": True}
SAVED = {"chat": {"id": "c", "space": "s", "private": True}, "started": "2024-03-03T16:05:00Z", "turns": [SAVED_TURN]}
SAMPLES = [
    [claude("a", "b")],
    [chatgpt("a", "b")],
    telegram(("Ana", 1, ["a", {"text": "b"}])),
    discord(discord_message(0, "ana", 1, "a")),
    [tavern_row("Ana", "a")],
    json.loads(pippa("a", "b")),
    {"format": "greenroom", "version": 1, "conversations": [SAVED]},
]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("0001-01-01T00:00:00"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@st.composite
def spoilt(draw, value):
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 7)) == 7:
        return draw(ANY_JSON)
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[place] = draw(spoilt(value[place]))
    return copy


def refused_or_sound(data):
    with suppress(UserError):
        for line in lines(read(data)):
            assert 0 < line.at < time() + 86_400
            assert "\n" not in line.sender.name
            "".join([line.text, line.sender.name, *map(str, line.parts)]).encode()  # as storing it will


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(SAMPLES).flatmap(spoilt))
def test_any_wrong_value_is_refused_or_read_into_sound_lines(document):
    refused_or_sound(json.dumps(document).encode())


def test_any_damaged_file_is_refused_or_read_into_sound_lines():
    chats = [
        whatsapp((5, "Ana", "one\ntwo"), (6, "Ben", "<Media omitted>"), (7, "Ben", "three: four")),
        "[3/24/24, 4:05:00\u202fPM] Ana: one\n\u200e[3/25/24, 4:06:00\u202fAM] Ben: a \u200eimage omitted".encode(),
    ]
    files = [*map(as_json, SAMPLES), *chats * 3, GOOD_ZIP, zipped({"_chat.txt": chats[1]}, zipfile.ZIP_STORED)]
    scraps = [b"", b"0", b"99", b"\n", b":", b"[", b'"', b"\\ud83d", b"\xff", b"\0", b"1e999", "\u200e\u0663".encode()]
    chance = random.Random(1)
    for _ in range(600):
        data = chance.choice(files)
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(data) + 1)
            scrap = chance.choice([*scraps, data[chance.randrange(len(data) + 1) :][:30]])
            data = data[:start] + scrap + data[start + chance.choice([0, 1, 1, 2, 20]) :]
        refused_or_sound(data)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1).map(lambda text: f"<{text}>"), min_size=1, max_size=4))
def test_words_come_through_unchanged(words):
    assert texts(read(tavern(*(tavern_row("Ana", text) for text in words)))) == words
    assert texts(read(telegram(*(("Ana", 1, text) for text in words)))) == words
