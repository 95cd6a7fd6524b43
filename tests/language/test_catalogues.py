"""The check that CI runs on the catalogues."""

import pytest
from babel.messages.catalog import Catalog

from docs.catalogues import faults

ONE, MANY = "{count} note is in /memories.", "{count} notes are in /memories."
PLAIN = "Send /undo to {name}."
SOUND = {PLAIN: "{name}: отправьте/undo.", (ONE, MANY): ("{count} /memories",) * 3}


def found(changes, language="ru"):
    wanted, catalogue = Catalog(), Catalog(language)
    for text in SOUND:
        wanted.add(text)
    for text, translation in (SOUND | changes).items():
        if translation is not None:
            catalogue.add(text, translation)
    return " ".join(faults(catalogue, wanted))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({PLAIN: None}, "is missing"),
        ({PLAIN: ""}, "is not translated"),
        ({"Gone.": "Нет."}, "is no longer used"),
        ({PLAIN: "/undo"}, "loses {name}"),
        ({PLAIN: "/undo {name} {имя}"}, "invents {имя}"),
        ({PLAIN: "/отмена {name}"}, "loses /undo"),
        ({PLAIN: "/undo /help {name}"}, "invents /help"),
        ({PLAIN: "/undo {name"}, "stray brace"),
        ({(ONE, MANY): ("{count} /memories",) * 2}, "needs 3 plural forms"),
        ({(ONE, MANY): ("одна /memories", "{count} /memories", "{count} /memories")}, "loses {count}"),  # 21 too
    ],
)
def test_a_fault_is_named(changes, fault):
    assert fault in found(changes)


def test_sound_ones_pass():
    assert not found({})
    assert not found({(ONE, MANY): ("Eine Notiz: /memories", "{count} Notizen: /memories")}, "de")
