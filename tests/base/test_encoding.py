import codecs

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.text import NotText, decode_text

RUSSIAN = "Собрание состоится в пятницу в библиотеке."
JAPANESE = "会議は金曜日の午後に図書館で開かれます。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("item,price\ncafé,3\n", "cp1252"),
        ("Müller zahlt 5 € für die Größe – “gut”.", "cp1252"),
        ("¿Dónde está el niño?", "latin-1"),
        ("Não há informações sobre a reunião.", "cp1252"),
        ("L'élève a été reçu à l'école près du château.", "mac_roman"),
        ("Die Größe der Übung hängt von Müller ab.", "cp850"),
        ("Wczoraj poszliśmy kupić świeży chleb i masło.", "cp1250"),
        ("Öğrenciler yarın sınava girecek.", "cp1254"),
        ("Η συνάντηση είναι την Παρασκευή.", "cp1253"),
        (RUSSIAN, "cp1251"),
        ("ห้องสมุดจะปิดทำการในวันศุกร์นี้ กรุณาคืนหนังสือก่อนเที่ยง", "cp874"),
        ("Rytoj važiuosime į kaimą, todėl šiandien reikia nupirkti duonos ir sūrio.", "cp1257"),
        ("Proszę zamknąć okno, bo wieczorem będzie śnieżyca.", "iso8859_2"),
        ('(format t "~{ab~}" items)', "ascii"),
        ('<meta charset="iso-8859-1">Café “Zoë”', "cp1252"),
        (RUSSIAN, "koi8_r"),
        (RUSSIAN, "cp866"),
        ("会议将于星期五下午在图书馆举行。", "gbk"),
        ("會議將於星期五下午在圖書館舉行。", "big5"),
        (JAPANESE, "shift_jis"),
        (JAPANESE, "euc_jp"),
        (JAPANESE, "iso2022_jp"),
        ("회의는 금요일 오후에 도서관에서 열립니다.", "euc_kr"),
        *[(RUSSIAN, wide) for wide in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")],
    ],
)
def test_text_survives_the_encoding_it_was_saved_in(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_one_accent_far_into_a_file_is_found():
    text = "plain line\n" * 50_000 + "Zoë"
    assert decode_text(text.encode("cp1252")) == text


def test_a_stray_last_byte_does_not_spoil_utf8():
    assert decode_text(RUSSIAN.encode() + b" caf\xe9") == RUSSIAN + " caf\ufffd"


def test_binary_data_is_refused():
    with pytest.raises(NotText):
        decode_text(bytes(range(256)) * 4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text(st.characters(categories=("L", "N", "P", "Zs")))),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]),
)
def test_marks_and_line_ends_make_no_difference(lines, end, form):
    assert decode_text(form[0] + end.join(lines).encode(form[1])) == "\n".join(lines)
