"""Telegram's messages as the core's."""

import re
from typing import Literal

import telegram

from greenroom.adapters.files import kind_of
from greenroom.bot.base.messages import Attachment, Chat, Message, Person, Quoted

_COMMAND = re.compile(r"(?P<command>/\w+)@(?P<bot>\w+)", re.A)


def message_id(chat: int, number: int) -> str:
    """Numbers start afresh in each chat, and again when a group becomes a supergroup."""
    return f"{chat}:{number}"


def chat_of(chat: telegram.Chat, topic: int | None = None) -> Chat:
    space = f"telegram:{chat.id}"
    return Chat(f"{space}:{topic}" if topic else space, space, private=chat.type == chat.PRIVATE)


def from_message(seen: telegram.Message, me: telegram.User, kind: Literal["say", "edit"]) -> Message | None:
    """None for what no person said to this bot: service messages, other bots, and commands for those."""
    if not seen.from_user or (seen.from_user.is_bot and not seen.sender_chat):
        return None
    text, attachments = _words(seen), _attachments(seen)
    if not (text or attachments):
        return None
    if command := _COMMAND.match(text):
        if command["bot"].lower() != (me.username or "").lower():
            return None
        text = command["command"] + text[command.end() :]
    text, mentions = re.subn(rf"(?<![\w/])@{me.username}\b[,:]?[ \t]*", "", text, flags=re.I | re.A)
    linked = any(entity.user == me for entity in seen.entities or seen.caption_entities)
    route = _route(seen)
    if seen.sender_chat and seen.sender_chat.id == seen.chat_id:
        route["anonymous_admin"] = "yes"
    return Message(
        id=message_id(seen.chat_id, seen.id),
        chat=chat_of(seen.chat, _topic(seen)),
        author=_author(seen, seen.from_user),
        text=text.strip(),
        kind=kind,
        at=(seen.edit_date if kind == "edit" and seen.edit_date else seen.date).timestamp(),
        mentioned=bool(command or mentions or linked),
        reply_to=_quoted(seen, me),
        attachments=attachments,
        album=seen.media_group_id or "",
        route=route | {"message": str(seen.id), "user": str(seen.from_user.id)},
    )


def from_press(press: telegram.CallbackQuery, under: telegram.Message, command: str) -> Message:
    return Message(
        id=f"press:{press.id}",
        chat=chat_of(under.chat, _topic(under)),
        author=_person(press.from_user),
        text=command,
        mentioned=True,
        route=_route(under) | {"user": str(press.from_user.id)},
    )


def _topic(seen: telegram.Message) -> int | None:
    # Outside a topic, the thread is only a chain of replies, and cannot be sent to.
    return seen.message_thread_id if seen.is_topic_message else None


def _route(seen: telegram.Message) -> dict[str, str]:
    return {"chat": str(seen.chat_id)} | ({"topic": str(topic)} if (topic := _topic(seen)) else {})


def _person(user: telegram.User) -> Person:
    return Person(f"telegram:{user.id}", user.full_name)


def _author(seen: telegram.Message, user: telegram.User) -> Person:
    if seen.sender_chat:
        return Person(f"telegram:{user.id}", seen.author_signature or seen.sender_chat.title or "Anonymous", True)
    return _person(user)


def _words(seen: telegram.Message) -> str:
    """What was written, or a few words for something that has none."""
    if text := seen.text or seen.caption:
        return text
    if seen.sticker:
        return seen.sticker.emoji or "[a sticker]"
    if seen.animation:
        return "[a GIF]"
    if seen.dice:
        return f"[{seen.dice.emoji} {seen.dice.value}]"
    if seen.poll:
        return f"[a poll: {seen.poll.question} ({' / '.join(option.text for option in seen.poll.options)})]"
    if seen.venue:
        return f"[a place: {seen.venue.title}, {seen.venue.address}]"
    if seen.location:
        return "[a location]"
    return f"[a contact: {seen.contact.first_name}]" if seen.contact else ""


def _attachments(seen: telegram.Message) -> tuple[Attachment, ...]:
    if seen.photo:
        photo = max(seen.photo, key=lambda size: size.width)
        return (Attachment("photo.jpg", "picture", photo.file_id, photo.file_size or 0),)
    if sound := seen.voice or seen.video_note or seen.audio:
        name = "voice.ogg" if seen.voice else "video-note.mp4" if seen.video_note else "audio.mp3"
        # The plain field, because the SDK's `duration` raises a deprecation warning.
        seconds = sound.to_dict().get("duration", 0)
        name = (seen.audio and seen.audio.file_name) or name
        return (Attachment(name, "audio", sound.file_id, sound.file_size or 0, seconds),)
    if (file := seen.document or seen.video) and not seen.animation:
        name = file.file_name or ("video.mp4" if seen.video else "file")
        return (Attachment(name, kind_of(name, file.mime_type), file.file_id, file.file_size or 0),)
    return ()


def _quoted(seen: telegram.Message, me: telegram.User) -> Quoted | None:
    earlier = seen.reply_to_message
    # Every post in a topic looks like a reply to the message that opened it.
    if not earlier or not earlier.from_user or earlier.forum_topic_created:
        return None
    author, text, ours = _author(earlier, earlier.from_user), _words(earlier), earlier.from_user.id == me.id
    if ours and seen.chat.type != seen.chat.PRIVATE:
        label, _, rest = text.partition("\n")
        bold = (earlier.parse_entities if earlier.text else earlier.parse_caption_entities)(["bold"])
        if any(entity.offset == 0 and words == label for entity, words in bold.items()):
            author, text = Person(author.id, label), rest
    return Quoted(message_id(seen.chat_id, earlier.id), author, text, ours)
