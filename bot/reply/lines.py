"""Keeping a persona to its own lines."""

import re
from collections.abc import Sequence
from functools import lru_cache

from greenroom.bot.memory.turns import Turn

STOCK_SPEAKERS = ("User", "Human")
COPIED_CONTEXT = re.compile(r"\A<context>\s*Now: .*?(?:</context>|\Z)|\A<context>|\s*</context>\Z", re.S)
COPIED_CONTEXT_SO_FAR = re.compile(r"\A<context>.*?(?:</context>|\Z)|\A<\w*\Z", re.S)


@lru_cache(maxsize=1024)
def label_pattern(names: frozenset[str]) -> re.Pattern[str]:
    """A line that opens with one of these speakers' labels, plain, in bold or after a date."""
    choices = "|".join(re.escape(name) for name in sorted(names) if name) or "(?!)"
    label = rf"(?:{choices})[:：]|\*\*(?:{choices})(?:[:：]\*\*|\*\*[:：])"
    return re.compile(rf"^(?:\[[\d :-]{{10,16}}\]\s)?(?:{label})[ \t]*", re.M)


def own_lines(
    text: str, speaker: str, others: frozenset[str], said: Sequence[Turn] = (), finished: bool = True
) -> tuple[str, bool]:
    """The text without the speaker's own label, up to where it makes up another's lines; and whether it did."""
    if not finished and f"{speaker}:".startswith(text.strip("*")):
        return "", False
    if "<" in text:  # a weak model copies the prompt's quotation marks
        text = (COPIED_CONTEXT if finished else COPIED_CONTEXT_SO_FAR).sub("", text).lstrip()
    if ":" not in text and "：" not in text:
        return text, False
    if label := label_pattern(frozenset([speaker, "Assistant"])).match(text):
        text = text[label.end() :].lstrip()
    for label in label_pattern(others.union(STOCK_SPEAKERS) - {speaker}).finditer(text):
        # In a code block it is data. At the very start it is more likely a way to address someone.
        if not label.start() or text.count("```", 0, label.start()) % 2:
            continue
        words, ended, _ = text[label.end() :].partition("\n")
        real = [turn.text.partition("\n")[0].strip() for turn in said if turn.name in label[0]]
        if words.strip() not in real:  # quoting what was really said is not speaking for someone
            undecided = not (finished or ended) and any(line.startswith(words) for line in real)
            return text[: label.start()].rstrip(), not undecided
    return text, False
