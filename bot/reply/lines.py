"""Keeping a persona to its own lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from greenroom.bot.base.language import translatable
from greenroom.bot.memory.turns import Turn

STOCK_SPEAKERS = ("User", "Human")
# Guidance is secret, so a copy of it goes whole, wherever it stands.
COPIED_GUIDANCE = re.compile(r"<(guidance|own-notes)>\n.*?(?:</\1>\s*|\Z)", re.S)
COPIED_CONTEXT = re.compile(r"\A<context>\s*Now: .*?(?:</context>|\Z)|\A<context>|\s*</context>\Z", re.S)
COPIED_CONTEXT_SO_FAR = re.compile(r"\A<context>.*?(?:</context>|\Z)|\A<[\w-]*>?\Z", re.S)
SPOKE_FOR_ANOTHER = translatable("{name} began to speak for someone else, so that part was left out.")


@dataclass(frozen=True)
class Voices:
    """Who is speaking, and whose lines they may not write."""

    speaker: str
    others: frozenset[str]
    narrator: bool = False
    continuing: bool = False  # the text goes on from a reply, so its start is in the middle of one


@lru_cache(maxsize=1024)
def label_pattern(names: frozenset[str]) -> re.Pattern[str]:
    """A line that opens with one of these speakers' labels, plain, in bold or after a date."""
    choices = "|".join(re.escape(name) for name in sorted(names) if name) or "(?!)"
    label = rf"(?:{choices})[:：]|\*\*(?:{choices})(?:[:：]\*\*|\*\*[:：])"
    return re.compile(rf"^(?:\[[\d :-]{{10,16}}\]\s)?(?:{label})[ \t]*", re.M)


@lru_cache(maxsize=1024)
def script_pattern(names: frozenset[str]) -> re.Pattern[str]:
    """A narrator writes a script's labels too: in any case or emphasis, by first name, or with a stage direction."""
    firsts = {words[0] for name in names if len(words := name.split()) > 1 and words[0].lower() != "the"}
    choices = "|".join(re.escape(name) for name in sorted(names | firsts) if name) or "(?!)"
    marks = r"[*_\]]{0,3}"
    label = rf"[*_\[]{{0,3}}(?:{choices}){marks}(?: ?[*_]?\([^()\n]{{1,60}}\){marks})? ?[:：]{marks}"
    return re.compile(rf"^(?:\[[\d :-]{{10,16}}\]\s)?[ \t>]*{label}[ \t]*", re.M | re.I)


def own_lines(text: str, voices: Voices, said: Sequence[Turn] = (), finished: bool = True) -> tuple[str, bool]:
    """The text without the speaker's own label, up to where it makes up another's lines; and whether it did."""
    speaker = voices.speaker
    if not finished and f"{speaker}:".startswith(text.strip("*")):
        return "", False
    if "<" in text:  # a weak model copies the prompt's quotation marks
        text = (COPIED_CONTEXT if finished else COPIED_CONTEXT_SO_FAR).sub("", COPIED_GUIDANCE.sub("", text)).strip()
    if ":" not in text and "：" not in text:
        return text, False
    if label := label_pattern(frozenset([speaker, "Assistant"])).match(text):
        text = text[label.end() :].lstrip()
    others = voices.others.union(STOCK_SPEAKERS) - {speaker}
    start = 0
    for label in (script_pattern(others) if voices.narrator else label_pattern(others)).finditer(text):
        # In a code block it is data. At the very start it is more likely a way to address someone.
        addressing = not (label.start() or voices.narrator or voices.continuing)
        if addressing or text.count("```", 0, label.start()) % 2:
            continue
        words, ended, _ = text[label.end() :].partition("\n")
        real = [turn.text.partition("\n")[0].strip() for turn in said if _is_by(turn, label[0])]
        if words.strip() in real:  # quoting what was really said is not speaking for someone
            continue
        if kept := text[start : label.start()].strip():
            undecided = not (finished or ended) and any(line.startswith(words) for line in real)
            return kept, not undecided
        start = label.end() + len(words)  # the narration is still to come
    return (text[start:].lstrip(), finished) if start else (text, False)


def _is_by(turn: Turn, label: str) -> bool:
    return any(name and name in label for name in (turn.name, turn.character))
