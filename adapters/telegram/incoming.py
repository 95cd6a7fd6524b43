"""Telegram's messages as the core's.

They are read from the JSON itself. The SDK's classes lag behind the service: they hide new kinds of content, and refuse
a whole update over one field that they did not expect.
"""

import re
from dataclasses import replace
from typing import Literal

from greenroom.adapters.streaming.rich import units
from greenroom.adapters.telegram.contents import contents_of, name_of, person_behind
from greenroom.adapters.telegram.words import Json, mentions_in
from greenroom.bot.base.messages import Chat, Message, Part, Person, Quoted
from greenroom.bot.base.text import well_formed

# Apps cut a long paste at a space or a line before Telegram's 4,096 UTF-16 units, from about 3,900.
MAY_BE_SPLIT = 3800
_COMMAND = re.compile(r"(?P<command>/\w+)@(?P<bot>\w+)", re.A)
# The fields of Telegram's own notices, by whole name or by family.
_SERVICE = re.compile(
    r"(new_chat|left_chat|delete_chat|chat_owner|migrate|forum_topic|general_forum_topic|video_chat|voice_chat"
    r"|checklist_tasks|poll_option|community_chat)_\w+|suggested_post_(?!info)\w+|\w+_(created|changed|shared|payment)"
    r"|pinned_message|gift|unique_gift|gift_upgrade_sent|giveaway_completed|connected_website|write_access_allowed"
    r"|passport_data|web_app_data|proximity_alert_triggered|boost_added|chat_background_set"
)


def message_id(chat: int, number: int) -> str:
    """Numbers start afresh in each chat, and again when a group becomes a supergroup."""
    return f"{chat}:{number}"


def chat_of(chat: Json, topic: int | None = None) -> Chat:
    space = f"telegram:{chat['id']}"
    private, title = chat["type"] == "private", well_formed(chat.get("title", ""))
    return Chat(f"{space}:{topic}" if topic else space, space, private, space_name=title)


def from_message(seen: Json, me: Json, kind: Literal["say", "edit"]) -> Message | None:
    """None for what no person said to this bot: service messages, other bots, and commands for those."""
    sender = seen.get("from")
    if not sender or (sender.get("is_bot") and "sender_chat" not in seen) or _is_service(seen):
        return None
    found = contents_of(seen, me)
    text = found.text
    if command := _COMMAND.match(text):
        if command["bot"].lower() != me["username"].lower():
            return None
        text = command["command"] + text[command.end() :]
    # A quoted line is kept as it is, so a mention in it calls nobody.
    words = re.sub(rf"^(> .*)|(?<![\w/])@{me['username']}\b[,:]?[ \t]*", r"\1", text, flags=re.I | re.A | re.M)
    route = _route(seen) | {"message": str(seen["message_id"]), "user": str(sender["id"])}
    if seen.get("sender_chat", {}).get("id") == seen["chat"]["id"]:
        route["anonymous_admin"] = "yes"
    return Message(
        id=_id(seen),
        chat=chat_of(seen["chat"], _topic(seen)),
        author=_author(seen),
        text=words.strip(),
        kind=kind,
        at=float((kind == "edit" and seen.get("edit_date")) or seen["date"]),
        mentioned=bool(command) or words != text,
        reply_to=_replied_to(seen, me),
        opening=_opening(seen),
        parts=tuple(found.parts),
        attachments=tuple(found.attachments),
        unfinished=kind == "say" and bool(text) and units(seen.get("text", "")) >= MAY_BE_SPLIT,
        album=seen.get("media_group_id", ""),
        locale=sender.get("language_code", ""),
        mentions=mentions_in(seen, me) if "/" in words else (),
        route=route,
    )


def from_press(press: Json) -> Message:
    """Without its text, which is the command that the button stands for."""
    under, user = press["message"], press["from"]
    return Message(
        id=f"press:{press['id']}",
        chat=chat_of(under["chat"], _topic(under)),
        author=_author(press),
        mentioned=True,
        locale=user.get("language_code", ""),
        route=_route(under) | {"user": str(user["id"])},
    )


def _is_service(seen: Json) -> bool:
    return not ("text" in seen or "caption" in seen) and any(map(_SERVICE.fullmatch, seen))


def _id(seen: Json) -> str:
    return message_id(seen["chat"]["id"], seen["message_id"])


def _topic(seen: Json) -> int | None:
    # Outside a topic, the thread is only a chain of replies, and cannot be sent to.
    return seen.get("message_thread_id") if seen.get("is_topic_message") else None


def _route(seen: Json) -> dict[str, str]:
    return {"chat": str(seen["chat"]["id"])} | ({"topic": str(topic)} if (topic := _topic(seen)) else {})


def _author(seen: Json) -> Person:
    id = f"telegram:{seen.get('from', {}).get('id', 0)}"
    if "from" in seen and "sender_chat" not in seen:
        return Person(id, name_of(seen["from"]), handle=seen["from"].get("username", ""))
    return Person(id, seen.get("author_signature") or name_of(seen.get("sender_chat", {})) or "Anonymous", True)


def _opening(seen: Json) -> Quoted | None:
    # A post in a topic that replies to nothing else looks like a reply to the notice that opened it.
    first = seen.get("reply_to_message", {})
    if (topic := first.get("forum_topic_created")) and not topic.get("is_name_implicit"):
        return Quoted(_id(first), _author(first), topic["name"], at=first["date"])
    return None


def _replied_to(seen: Json, me: Json) -> Quoted | None:
    quote = seen.get("quote", {})
    # What lies in another chat gets an id of its own, so that nothing which was stored there is looked up by it.
    elsewhere = f"{_id(seen)}:elsewhere"
    if outside := seen.get("external_reply"):
        # Only an excerpt of its text is sent along: the sender's choice, or else its beginning.
        whole = outside | quote | {"date": outside["origin"]["date"]}
        quoted = _quoted(elsewhere, person_behind(outside["origin"]), whole, me)
        return replace(quoted, selection=quote["text"]) if quote.get("is_manual") else quoted
    if story := seen.get("reply_to_story"):
        return Quoted(elsewhere, person_behind(story), parts=(Part("unseen", "a story"),))
    earlier = seen.get("reply_to_message", {})
    earlier = earlier.get("pinned_message", earlier)
    if not earlier.get("date") or _is_service(earlier):  # the date of a message that is out of reach is 0
        return None
    quoted = _quoted(_id(earlier), _author(earlier), earlier, me)
    quoted = replace(quoted, selection=quote.get("text") or _chosen_item(seen, earlier))
    if earlier.get("from", {}).get("id") != me["id"]:
        return quoted
    if seen["chat"]["type"] != "private" and (label := _label(earlier)):
        quoted = replace(quoted, author=Person(quoted.author.id, label), text=quoted.text.partition("\n")[2])
    return replace(quoted, ours=True)


def _quoted(id: str, author: Person, earlier: Json, me: Json) -> Quoted:
    found = contents_of(earlier, me)
    files = tuple(replace(file, origin=file.origin or author.name) for file in found.attachments)
    return Quoted(id, author, found.text, parts=tuple(found.parts), attachments=files, at=earlier["date"])


def _chosen_item(seen: Json, earlier: Json) -> str:
    """The task of a checklist, or the answer of a poll, that the reply is to."""
    tasks = {task.get("id"): task for task in earlier.get("checklist", {}).get("tasks", [])}
    options = {option.get("persistent_id"): option for option in earlier.get("poll", {}).get("options", [])}
    item = tasks.get(seen.get("reply_to_checklist_task_id", "")) or options.get(seen.get("reply_to_poll_option_id", ""))
    return item.get("text", "") if item else ""


def _label(ours: Json) -> str:
    """The persona's name, which heads its messages in a group as a line in bold."""
    line: str = (ours.get("text") or ours.get("caption", "")).partition("\n")[0]
    entities = ours.get("entities") or ours.get("caption_entities", [])
    spans = [(entity["type"], entity["offset"], entity["length"]) for entity in entities]
    return line if ("bold", 0, units(line)) in spans else ""
