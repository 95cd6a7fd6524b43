"""Our reader of `.po` files agrees with Babel's."""

from gettext import GNUTranslations
from io import BytesIO

import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from greenroom.bot.base.catalogue import Catalogue
from greenroom.bot.base.language import CATALOGUES

EDITED = r"""#, fuzzy
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=2; plural=n > 1;\n"

# A translator's comment, which names msgid "Hidden".
#, fuzzy, python-brace-format
#| msgid "Older"
msgid "Doubtful"
msgstr "Douteux"
msgid "Empty"
msgstr ""

#, fuzzy
#~ msgid "Gone"
#~ msgstr "Parti"

msgid   ""
  "Say \"msgstr\", "
"a \\n and\ttwo\nlines"
msgstr "Dis \"msgstr \" \\n"
  " et\tdeux\nlignes"

msgid "{count} cat"
msgid_plural "{count} cats"
msgstr[0] "{count} chat"
msgstr[1] ""

msgid "Last"
msgstr "Dernier"
""".rstrip()


@pytest.mark.parametrize("path", [None, *sorted(CATALOGUES.glob("*.po"))], ids=lambda path: path and path.stem)
def test_every_entry_reads_as_babel_reads_it(path):
    text = path.read_text() if path else EDITED
    write_mo(compiled := BytesIO(), entries := read_po(BytesIO(text.encode())))
    ours, babels = Catalogue(text), GNUTranslations(BytesIO(compiled.getvalue()))
    for source in ["Gone", "Older", *(entry.id for entry in entries if entry.id)]:
        if isinstance(source, str):
            assert ours.gettext(source) == babels.gettext(source)
        else:
            for count in (0, 1, 2, 5, 11, 21):
                # For a missing form, Babel would choose among the English ones by this language's rule: "21 note".
                expected = babels.ngettext(*source, count)
                assert ours.ngettext(*source, count) == (source[count != 1] if expected in source else expected)
