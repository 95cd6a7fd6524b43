"""Reading a `.po` file. Every start needs them all for the menus, and Babel's reader took a third of a second."""

import re
from gettext import NullTranslations, c2py

_TEXT = r'(?:[ \t]*"[^\n]*"[ \t]*(?:\n|\Z))+'
_ENTRY = re.compile(
    rf"(?P<comments>(?:^#(?!~).*\n)*)^(?P<context>msgctxt{_TEXT})?msgid(?P<source>{_TEXT})(?:msgid_plural{_TEXT})?"
    rf"(?P<forms>(?:msgstr(?:\[\d+\])?{_TEXT})+)",
    re.MULTILINE,
)
_FORM = re.compile(rf"msgstr(?:\[\d+\])?({_TEXT})")
_FUZZY = re.compile(r"^#,.*\bfuzzy\b", re.MULTILINE)
_ESCAPE, _ESCAPED = re.compile(r'\\([\\"nrt])'), {"n": "\n", "r": "\r", "t": "\t"}


class Catalogue(NullTranslations):
    """An entry that is empty or fuzzy stays in English."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._forms: dict[str, str] = {}  # as they are written, since most are never shown
        for entry in _ENTRY.finditer(text):
            source = _unquoted(entry["source"])
            if not entry["context"] and not (source and _FUZZY.search(entry["comments"])):
                self._forms[source] = entry["forms"]
        rule = re.search(r"^Plural-Forms:.*\bplural=([^;\n]+)", self._form("", 0), re.MULTILINE)
        self._plural = c2py(rule[1] if rule else "n != 1")

    def gettext(self, message: str) -> str:
        return self._form(message, 0) or message

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return self._form(msgid1, self._plural(n)) or super().ngettext(msgid1, msgid2, n)

    def _form(self, source: str, index: int) -> str:
        forms = _FORM.findall(self._forms.get(source, ""))
        return _unquoted(forms[index]) if index < len(forms) else ""


def _unquoted(lines: str) -> str:
    text = "".join(line.strip()[1:-1] for line in lines.split("\n"))
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), text)
