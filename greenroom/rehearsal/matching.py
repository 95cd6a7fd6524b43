"""Whether a reply holds some words."""

import regex

from greenroom.bot.base.text import fold

# In these scripts a word ends at a space or a mark, so `cat` is not in `category`. In others it can stand anywhere.
SPACED = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"
PLAIN = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"'})


def mentions(text: str, words: str) -> bool:
    """Whole words, whatever their case, spacing or kind of quotation mark."""
    wanted = fold(words).translate(PLAIN).strip()
    before = f"(?<!{SPACED})" if regex.match(SPACED, wanted[:1]) else ""
    after = f"(?!{SPACED})" if regex.match(SPACED, wanted[-1:]) else ""
    between = r"[*_]*\s+[*_]*"  # emphasis may begin or end inside the phrase
    pattern = before + between.join(map(regex.escape, wanted.split())) + after
    return bool(regex.search(pattern, fold(text).translate(PLAIN)))
