"""ChatGPT's data export: each conversation is a tree, of which one branch was kept."""

import re
from typing import Any

from pydantic import Field

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.features.transfer.archive import NO_TEXT, NOT_SPEECH, Archive, Line, Sender, Thread, digest
from greenroom.bot.features.transfer.formats.shape import Shape, one_by_one, unix_time

SENDERS = {"user": Sender("user", ""), "assistant": Sender("assistant", "ChatGPT", bot=True)}
UNSPOKEN = {"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context", "system_error"}
# ChatGPT draws citations and widgets from markup that is fenced by private-use characters.
ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*",\\s*"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
WIDGET = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")


class Author(Shape):
    role: str


class Content(Shape):
    content_type: str = "text"
    parts: list[Any] = Field(default_factory=list)
    text: str = ""


class Message(Shape):
    author: Author
    content: Content = Content()
    create_time: float = 0
    recipient: str = "all"
    metadata: dict[str, Any] = Field(default_factory=dict)


class Node(Shape):
    message: Message | None = None
    parent: str = ""


class Conversation(Shape):
    mapping: dict[str, Node]
    id: str = ""
    conversation_id: str = ""
    title: str = ""
    create_time: float = 0
    current_node: str = ""
    is_do_not_remember: bool = False


def read(items: list[Any]) -> Archive:
    archive = Archive("ChatGPT")
    for conversation in one_by_one(Conversation, items):
        messages = _kept_branch(conversation)
        spoken = [message for message in messages if _is_spoken(message)]
        if conversation.is_do_not_remember:
            archive.skipped[translatable("{messages:,} in conversations marked “do not remember”")] += len(spoken)
            continue
        archive.skipped[NOT_SPEECH] += len(messages) - len(spoken)
        lines, at = [], 0.0
        for message in spoken:
            at = max(at, unix_time(message.create_time))  # an answer is often stamped just before its question
            if text := _text(message.content):
                lines.append(Line(SENDERS[message.author.role], text, at))
            else:
                archive.skipped[NO_TEXT] += 1
        known_as = conversation.conversation_id or conversation.id or (conversation.create_time, conversation.title)
        archive.threads.append(Thread(digest("chatgpt", known_as), conversation.title, lines, conversation.create_time))
    return archive


def _kept_branch(conversation: Conversation) -> list[Message]:
    nodes = conversation.mapping
    place = conversation.current_node if conversation.current_node in nodes else _newest_leaf(nodes)
    branch: dict[str, Message | None] = {}
    while place in nodes:
        if place in branch:
            raise ValueError(tr("the messages of one conversation form a loop"))
        branch[place] = nodes[place].message
        place = nodes[place].parent
    return [message for message in reversed(branch.values()) if message]


def _newest_leaf(nodes: dict[str, Node]) -> str:
    parents = {node.parent for node in nodes.values()}
    times = {name: node.message.create_time if node.message else 0 for name, node in nodes.items()}
    leaves = [name for name in reversed(nodes) if name not in parents]
    return max(leaves or nodes, key=times.__getitem__, default="")


def _is_spoken(message: Message) -> bool:
    return (
        message.author.role in SENDERS
        and message.recipient == "all"
        and message.content.content_type not in UNSPOKEN
        and not message.metadata.get("is_visually_hidden_from_conversation")
    )


def _text(content: Content) -> str:
    # Parts that are objects are pictures and sounds; the transcript of a voice chat is one of them.
    parts = [part.get("text") if isinstance(part, dict) else part for part in content.parts]
    text = "\n".join(part for part in parts if isinstance(part, str)) or content.text
    return WIDGET.sub("", ENTITY.sub(r"\1", text)).strip()
