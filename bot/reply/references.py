"""The shapes that a reference to a source takes in a model's words, in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from greenroom.bot.base.messages import Source

CODE = r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]+`|\$\$.*?\$\$"
_NUMBER = r"(?:\^|(?i:source) ?)?\d{1,3}"
MARK = rf"[\[【]{_NUMBER}(?: ?[-–,，;] ?{_NUMBER})*[\]】]"
MARKS = re.compile(rf"{CODE}|(?P<space>[ \t]?)(?P<marks>(?:{MARK})+)(?!\()", re.DOTALL)

FILE = re.compile(r"(?<![\w-])[\w-]{1,80}\.(?:pdf|docx?|odt|rtf|txt|md|epub|pptx?|xlsx?|csv|html?)(?![a-z\d])", re.I)
PAGE = re.compile(
    r"(?:(?<![\w.'’])(?:(?:pp?|pg|s|p[aá]gs?|str|стр|с|σ|sid|blz|hal|tr)\.|pages?|seiten?|p[aá]gina|strona|страниц[аеы]"
    r"|sayfa|slide|صفحة|ص|पृष्ठ)|§) ?\d{1,4}(?: ?[-–] ?\d{1,4})?(?!\d)|第? ?\d{1,4} ?(?:页|頁|ページ|쪽|페이지)",
    re.I,
)
PUBLICATION = re.compile(r"https?://|www\.|\bdoi\b|\bisbn\b|\bet al\b|[(,] ?(?:1[5-9]|20)\d\d[a-z]?(?:[).,;]|$)", re.I)
# Shape decides first. These words only settle what has no telling shape, such as a bare title.
SOURCE_WORD = (
    r"(?:sources?|r[eé]f[eé]rences?|citations?|bibliograph(?:y|ie)|works cited|footnotes?|quellen?(?:angaben?)?"
    r"|fuentes?|refer[eê]ncias?|font[ei]s?(?<!font)(?<!fonts)|bron(?:nen)?|źródł[ao]|zdroje?|käll(?:a|or)|kilder?|lähteet"
    r"|kaynak(?:lar|ça)?|sumber|nguồn|источники?|джерел[ао]|πηγ[ήέ]ς?|المصادر|المصدر|المراجع|מקורות|स्रोत"
    r"|(?:资料|資料)?[来來]源|参考(?:资料|資料|文献)|出典|출처|참고 ?(?:문헌|자료))"
)


def numbers(marks: str) -> list[int]:
    spans = re.findall(r"(\d+)(?: ?[-–] ?(\d+))?", marks)
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


def is_notation(found: re.Match[str], material: str) -> bool:
    """Whether the brackets are an index, a list or an interval that was written outside a code span."""
    marks, before, after = found["marks"], found.string[: found.start("marks")], found.string[found.end() :]
    if re.search(r"[=∈] ?$", before[-2:]) or ("," in marks and (marks in material or 0 in numbers(marks))):
        return True
    if not (name := re.search(r"[A-Za-z_][\w.]*(?<=\w)$", before[-80:], re.ASCII)):
        return False
    in_code = "_" in name[0] or re.search(rf"{re.escape(name[0])}\[", material) or re.match(r"\.\w| ?=|\[", after)
    return bool(in_code or marks == "[0]" or (name[0][0].islower() and re.match(r" [a-z]", after)))


@dataclass(frozen=True)
class Known:
    """What a reply may name without making it up."""

    sources: Sequence[Source] = ()
    question: str = ""
    earlier: Sequence[str] = ()  # what else people said in the model's view

    @cached_property
    def material(self) -> str:
        return "\n".join([self.question, *self.earlier, *(source.text for source in self.sources)])

    def vouches_for(self, reference: str) -> bool:
        """Whether the files and pages that it names were retrieved, or are only repeated from what was shown."""
        said, reference = self.material.casefold(), reference.casefold()
        files, pages = FILE.findall(reference), PAGE.findall(reference)
        named = [
            s for s in self.sources if s.title.casefold() in reference or any(map(s.title.casefold().endswith, files))
        ]
        if not all(file in said or any(s.title.casefold().endswith(file) for s in named) for file in files):
            return False
        retrieved = {page for source in named or self.sources for page in numbers(" ".join(PAGE.findall(source.place)))}
        if not retrieved.issuperset(cited := numbers(" ".join(pages))):
            return set(numbers(" ".join(PAGE.findall(said)))).issuperset(cited)
        return bool(files or pages or named)
