"""Adding to a reply the words that go on from it. Models often begin by repeating its end, or all of it."""

import regex

from greenroom.bot.memory.turns import Turn

LEAST_REPEATED = 12  # characters; less than that may be meant, unless the reply broke off in mid-sentence
_LEADING_DOTS = regex.compile(r"\A(?:…|\.{3})\s*")
_NO_SPACES = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}、。，！？」]"
_WORD_START = regex.compile(rf"(?<!\S)\S|{_NO_SPACES}")
_CLINGS = regex.compile(rf"[,.;:!?)\]](?!\w)|{_NO_SPACES}")
_ENDS_A_SENTENCE = regex.compile(r"[.!?。！？][\"'”’»」)*_]*\Z")
_BEGINS_A_BLOCK = regex.compile(r"[-*+•>] |#+ |\d+[.)] |\||```")


def joined(reply: Turn, further: str, finished: bool = True) -> str:
    before, further = reply.text, _LEADING_DOTS.sub("", further)
    if not finished and further in before:  # it may yet turn out to be a repetition
        return before
    for start in (found.start() for found in _WORD_START.finditer(before)):
        if _is_repeated(before[start:], further, reply.cut, whole=not start):
            return before[:start] + further
    return before + _gap(before, further) + further if further else before


def _is_repeated(end: str, further: str, cut: bool, whole: bool) -> bool:
    if not further.startswith(end):
        return False
    next_letter = further[len(end) : len(end) + 1]
    if whole or len(end) >= LEAST_REPEATED:
        return True
    # Only a reply that was cut off can end in half a word.
    return len(end) > 1 and end[-1].isalnum() and (not next_letter.isalnum() or (cut and len(end) > 3))


def _gap(before: str, further: str) -> str:
    if before.count("```") % 2 or before.endswith("```") or _BEGINS_A_BLOCK.match(further):
        return "\n"
    if _ENDS_A_SENTENCE.search(before[-10:]):
        return "\n\n"
    return "" if _CLINGS.match(further) else " "
