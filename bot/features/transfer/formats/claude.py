"""Claude's data export: a list of conversations, whose messages are made of blocks."""

import re
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from greenroom.bot.base.language import translatable
from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Many, Shape, one_by_one, seconds

SENDERS = {"human": Sender("user", ""), "assistant": Sender("assistant", "Claude", bot=True)}
# Older exports have the markup of artifacts, and the reasoning before them, in the text itself.
MARKUP = re.compile(r"<antThinking>[^<]*</antThinking>\s*|</?antArtifact\b[^<>]*>")


class Block(Shape):
    type: str = "text"
    text: str = ""


class Message(Shape):
    sender: str
    uuid: str = ""
    parent_message_uuid: str = ""
    created_at: datetime | None = None
    text: str = ""
    content: Many[Block] = Field(default_factory=list)


class Conversation(Shape):
    chat_messages: Many[Message] = Field(default_factory=list)
    uuid: str = ""
    name: str = ""
    created_at: datetime | None = None
    current_leaf_message_uuid: str = ""


def read(items: list[Any]) -> Archive:
    archive, utc = Archive("Claude"), ZoneInfo("UTC")
    for conversation in one_by_one(Conversation, items):
        lines, at, kept = [], 0.0, _kept_branch(conversation)
        archive.skipped[translatable("{messages:,} edited or retried")] += len(conversation.chat_messages) - len(kept)
        for message in kept:
            at = max(at, seconds(message.created_at, utc))
            if message.sender not in SENDERS:
                archive.skipped[NOT_SPEECH] += 1
            elif text := _text(message):
                lines.append(Line(SENDERS[message.sender], text, at))
            else:
                archive.skipped[NO_TEXT] += 1
        started = seconds(conversation.created_at, utc)
        origin = digest("claude", conversation.uuid or started or (lines and lines[0].at))
        archive.threads.append(Thread(origin, conversation.name, lines, started))
    return archive


def _kept_branch(conversation: Conversation) -> list[Message]:
    """Where every message names its parent, discarded edits and retries can be told from what stayed."""
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages}
    roots = {message.parent_message_uuid for message in messages} - by_id.keys()
    if len(by_id) < len(messages) or len(roots) != 1 or not all(each.parent_message_uuid for each in messages[1:]):
        return messages
    branch = [by_id.pop(conversation.current_leaf_message_uuid, None) or by_id.pop(messages[-1].uuid)]
    while parent := by_id.pop(branch[-1].parent_message_uuid, None):
        branch.append(parent)
    return branch[::-1]


def _text(message: Message) -> str:
    blocks = [block.text.strip() for block in message.content if block.type == "text"]
    text = "\n\n".join(filter(None, blocks)) if message.content else message.text
    return (MARKUP.sub("", text) if message.sender == "assistant" else text).strip()
