"""Cuts articles into passages, and passages into quotations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from greenroom.bot.base.messages import Source
from greenroom.bot.tools.wiki.api import Hit
from greenroom.bot.tools.wiki.ranking import by_words

LONGEST = 1800  # characters; nearly every paragraph stays whole
SHORT_LINE = 70
BACK_MATTER = ("references", "external links", "see also", "further reading", "notes", "bibliography", "sources")
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+(?![a-z])|(?<=[。！？])|\n")


@dataclass(frozen=True, slots=True)
class Passage:
    title: str
    url: str
    section: str
    text: str

    @property
    def headed(self) -> str:
        return f"{self.title}{f' ({self.section})' if self.section else ''}: {self.text}"

    @property
    def source(self) -> Source:
        return Source(self.title, self.text, self.section, self.url)

    def exact(self, quotation: str) -> str:
        """The passage's own words for what a model quoted from it, or nothing if they are not there."""
        words = quotation.strip(" \"'“”….").split()
        whole_words = r"(?<![a-z\d])" + r"\s+".join(map(re.escape, words)) + r"(?![a-z\d])[.。]?"
        found = re.search(whole_words, self.text, re.IGNORECASE) if words else None
        return found[0] if found else ""

    def best_sentence(self, question: str) -> str:
        sentences = [sentence for sentence in SENTENCE_END.split(self.text) if sentence.strip()]
        return sentences[int(by_words(question, sentences).argmax())].strip()


def cut(hit: Hit, article: str) -> list[Passage]:
    """A passage for each paragraph. Short lines, such as a list's items, stay with the text before them."""
    blocks: list[tuple[str, str]] = []
    section = ""
    for line in filter(None, map(str.strip, article.splitlines())):
        if len(line) < 300 and (heading := re.fullmatch(r"={2,6}([^=].*?)={2,6}", line)):
            section = heading[1].strip()
        elif section.lower() in BACK_MATTER:
            continue
        elif blocks and blocks[-1][0] == section and len(line) < SHORT_LINE and len(blocks[-1][1]) < LONGEST / 2:
            blocks[-1] = (section, f"{blocks[-1][1]}\n{line}")
        else:
            blocks.append((section, line))
    return [Passage(hit.title, hit.url, section, piece) for section, text in blocks for piece in _pieces(text)]


def _pieces(text: str) -> Iterator[str]:
    while len(text) > LONGEST:
        ends = [found.end() for found in SENTENCE_END.finditer(text, LONGEST // 3, LONGEST * 2 // 3)]
        end = ends[-1] if ends else text.rfind(" ", LONGEST // 3, LONGEST) + 1 or LONGEST
        yield text[:end].strip()
        text = text[end:].strip()
    if text:
        yield text
