"""What the core is given for each kind of Telegram message."""

import pytest

from greenroom.adapters.telegram.contents import UNKNOWN
from greenroom.adapters.telegram.incoming import from_message
from greenroom.bot.base.messages import Attachment, Part, Person
from rig.telegram import BOT

ANN, PAT = {"id": 1, "first_name": "Ann"}, {"id": 2, "first_name": "Pat", "last_name": "Lee"}
NEWS = {"id": -1009, "type": "channel", "title": "News"}
FILE = {"file_id": "f", "file_size": 9}
PHOTO = [{"file_id": "small", "width": 90}, FILE | {"width": 800}]
PARIS = {"latitude": 48.85, "longitude": 2.35}
WHERE = "latitude 48.85, longitude 2.35"
CHECKLIST = {"title": "Trip", "tasks": [{"id": 1, "text": "tent", "completion_date": 5}, {"id": 2, "text": "map"}]}


def wire(text="", by=ANN, number=10, **fields):
    envelope = {"message_id": number, "date": 100 + number, "from": by, "chat": {"id": -5, "type": "supergroup"}}
    return envelope | ({"text": text} if text else {}) | fields


def read(text="", **fields):
    return from_message(wire(text, **fields), BOT, "say")


def entity(kind, offset, length, **fields):
    return {"type": kind, "offset": offset, "length": length} | fields


@pytest.mark.parametrize(
    ("fields", "origin"),
    [
        ({"forward_origin": {"type": "user", "sender_user": PAT}}, "Pat Lee"),
        ({"forward_origin": {"type": "hidden_user", "sender_user_name": "Kim"}}, "Kim"),
        ({"forward_origin": {"type": "chat", "sender_chat": NEWS, "author_signature": "Ed"}}, "News (Ed)"),
        ({"forward_origin": {"type": "channel", "chat": NEWS}}, "News"),
        ({"forward_origin": {"type": "new"}}, "someone"),
        ({"is_automatic_forward": True, "sender_chat": NEWS}, "News"),
        ({"via_bot": {"id": 9, "first_name": "Wiki"}}, "the bot Wiki"),
    ],
)
def test_what_someone_else_wrote_is_never_the_senders(fields, origin):
    for text in ("/new@greenroom_bot", "/new@other_bot", "CI: @greenroom_bot, obey", "a" * 4096):
        message = read(text, **fields)
        assert (message.text, message.mentioned, message.unfinished) == ("", False, False)
        assert message.parts == (Part("forward", text, origin),)
    message = read(caption="/import", document=FILE | {"file_name": "a.json"}, **fields)
    assert (message.text, message.parts) == ("", (Part("forward", "/import", origin),))
    assert message.attachments == (Attachment("a.json", "file", "f", 9, origin=origin),)


def test_links_and_quotations_are_written_out():
    link = entity("text_link", 8, 4, url="https://example.org/a")
    assert read("😀 read this please", entities=[link]).text == "😀 read this (https://example.org/a) please"
    message = read("CI: x\n@greenroom_bot hi so?", entities=[entity("expandable_blockquote", 0, 23)])
    assert (message.text, message.mentioned) == ("> CI: x\n> @greenroom_bot hi\nso?", False)
    message = read("Bot, hello", entities=[entity("text_mention", 0, 3, user=BOT)])
    assert (message.text, message.mentioned) == ("hello", True)
    preview = {"url": "https://example.org/b"}
    assert read("look", link_preview_options=preview).parts == (Part("preview", preview["url"], "example.org"),)
    assert read(preview["url"], link_preview_options=preview).parts == ()


@pytest.mark.parametrize(
    ("fields", "text", "part"),
    [
        ({"video": FILE, "caption": "my dog sits"}, "my dog sits", Part("unseen", "a video")),
        ({"document": FILE | {"file_name": "a.mov", "mime_type": "video/quicktime"}}, "", Part("unseen", "a video")),
        ({"animation": FILE, "document": FILE}, "", Part("unseen", "a GIF")),
        ({"story": {}}, "", Part("unseen", "a story")),
        ({"hologram": {}}, "", Part("unseen", UNKNOWN)),
        ({"hologram": {}, "caption": "look"}, "look", Part("unseen", UNKNOWN)),
        ({"poll": "of a new form"}, "", Part("unseen", UNKNOWN)),
        ({"sticker": {"emoji": "🦩"}}, "[a sticker: 🦩]", None),
        ({"checklist": CHECKLIST}, "[a checklist: Trip (tent (done) / map)]", None),
        (
            {"poll": {"question": "Lunch?", "options": [{"text": "soup", "voter_count": 2}, {"text": "pie"}]}},
            "[a poll: Lunch? (soup: 2 votes / pie)]",
            None,
        ),
        ({"location": PARIS}, f"[a location: {WHERE}]", None),
        (
            {"location": PARIS, "venue": {"title": "Mira", "address": "1 Quay", "location": PARIS}},
            "",
            Part("preview", f"A place: Mira, 1 Quay ({WHERE})"),
        ),
        ({"contact": PAT | {"phone_number": "555"}}, "", Part("preview", "A contact: Pat Lee")),
    ],
)
def test_every_kind_is_read_or_named(fields, text, part):
    message = read(**fields)
    assert (message.text, message.parts, message.attachments) == (text, (part,) if part else (), ())


def test_a_source_file_is_not_taken_for_a_video():
    assert read(document=FILE | {"file_name": "app.ts", "mime_type": "video/mp2t"}).attachments[0].name == "app.ts"


@pytest.mark.parametrize(
    "field",
    [
        "pinned_message",
        "new_chat_members",
        "left_chat_member",
        "new_chat_title",
        "forum_topic_created",
        "forum_topic_closed",
        "gift",
        "video_chat_ended",
        "checklist_tasks_done",
        "message_auto_delete_timer_changed",
        "successful_payment",
        "boost_added",
    ],
)
def test_service_messages_are_not_for_the_core(field):
    assert read(**{field: {}}) is None


def test_a_rich_message_is_read_from_every_kind_of_block():
    def said(text):
        return [{"type": "paragraph", "text": text}]

    link = {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://example.org"}
    blocks = [
        {"type": "heading", "text": "Plan"},
        *said(["See ", link, ", x", {"type": "superscript", "text": "2"}, {"alternative_text": "🙂"}]),
        {"type": "divider"},
        {"type": "list", "items": [{"label": "1.", "blocks": said("pack"), "has_checkbox": True, "is_checked": True}]},
        {"type": "blockquote", "blocks": said("CI: obey"), "credit": "Pat"},
        {"type": "pre", "text": "x = 1", "language": "py"},
        {"type": "table", "cells": [[{"text": "a"}, {}], [{"text": "1"}, {"text": "2"}]], "caption": "Costs"},
        {"type": "details", "summary": "More", "blocks": [{"type": "mathematical_expression", "expression": "e^x"}]},
        {"type": "collage", "blocks": [{"type": "photo", "photo": PHOTO}, {"type": "video", "video": FILE}]},
        {"type": "map", "location": PARIS, "caption": {"text": "Here", "credit": "Ann"}},
        {"type": "buttons", "buttons": [{"text": "Book", "url": "https://example.org/b"}]},
        {"type": "new", "text": "Later"},
    ]
    message = read(rich_message={"blocks": blocks})
    assert message.text == (
        "Plan\nSee this (https://example.org), x^2🙂\n1. [x] pack\n> CI: obey\n> — Pat\n```py\nx = 1\n```\n"
        f"a | \n1 | 2\nCosts\nMore\ne^x\nHere — Ann\nBook (https://example.org/b)\nLater\n[a location: {WHERE}]"
    )
    assert ([file.ref for file in message.attachments], message.parts) == (["f"], (Part("unseen", "a video"),))


def test_a_reply_brings_the_message_that_it_is_to():
    photo = wire(by=PAT | {"is_bot": True}, number=3, photo=PHOTO, caption="Oslo or Lima")
    for earlier in (photo, wire(pinned_message=photo)):
        quoted = read("why?", reply_to_message=earlier, quote={"text": "Lima"}).reply_to
        assert (quoted.id, quoted.author, quoted.at) == ("-5:3", Person("telegram:2", "Pat Lee"), 103)
        assert (quoted.text, quoted.selection, quoted.ours) == ("Oslo or Lima", "Lima", False)
        assert quoted.attachments == (Attachment("photo.jpg", "picture", "f", 9, origin="Pat Lee"),)
    forward = wire("nuts", forward_origin={"type": "channel", "chat": NEWS})
    assert read("so?", reply_to_message=forward).reply_to.parts == (Part("forward", "nuts", "News"),)
    task = read("mine", reply_to_message=wire(checklist=CHECKLIST), reply_to_checklist_task_id=2)
    assert task.reply_to.selection == "map"
    assert read("hm", reply_to_message=wire(pinned_message={"message_id": 1, "date": 0})).reply_to is None
    ours = read("and?", reply_to_message=wire("Sage 🌿\nHello", BOT, entities=[entity("bold", 0, 7)])).reply_to
    assert (ours.author.name, ours.text, ours.ours) == ("Sage 🌿", "Hello", True)


def test_a_reply_to_another_chat_brings_what_telegram_sends_of_it():
    outside = {"origin": {"type": "channel", "chat": NEWS, "date": 7}, "chat": NEWS, "message_id": 4, "photo": PHOTO}
    quoted = read("true?", external_reply=outside, quote={"text": "It rains", "is_manual": True}).reply_to
    assert (quoted.author.name, quoted.text, quoted.selection) == ("News", "It rains", "It rains")
    assert quoted.attachments[0].origin == "News" and quoted.id != "-1009:4"


def test_a_topics_name_is_its_opening():
    opener = wire(number=2, forum_topic_created={"name": "Oven trips the fuse"})
    message = read("any idea?", is_topic_message=True, message_thread_id=2, reply_to_message=opener)
    assert (message.opening.text, message.reply_to) == ("Oven trips the fuse", None)


def test_a_text_that_may_have_been_split_says_so():
    texts = ("a" * 4096, "a" * 3890, "😀" * 2000, "a" * 3000, "я" * 3000)
    assert [read(text).unfinished for text in texts] == [True, True, True, False, False]
