"""The one decoder of people's text files."""

import codecs
import re
from collections.abc import Callable
from functools import cache

from greenroom.bot.base.messages import UserError

MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
SAMPLE_BYTES = 16_000
PUNCTUATION = "\xa0‘’‚“”„«»–—…•·°€£¥§©®™±×÷½¼¾²³µ№¿¡ºª"
CJK_PUNCTUATION = "[\u3000-\u301f\uff01-\uff5e・]"
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]")

Judge = Callable[[str], float]


class NotText(UserError):
    """The bytes are binary data."""


def decode_text(data: bytes, declared: str = "") -> str:
    """The text, with `\\n` line ends and no byte-order mark. Raises NotText, a UserError, for binary data.

    `declared` is the encoding that the file names for itself; it is used only if the bytes are not Unicode.
    """
    text = _decode(data, declared).lstrip("\ufeff").rstrip("\x00\x1a")
    if len(_CONTROLS.findall(text, 0, SAMPLE_BYTES)) > min(len(text), SAMPLE_BYTES) / 50:
        raise NotText("That file does not hold text.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes, declared: str) -> str:
    if wide := next((name for mark, name in MARKS if data.startswith(mark)), None) or _unmarked_utf16(data):
        return data.decode(wide, "replace")
    if b"\x1b$B" in data and data.isascii():
        return data.decode("iso2022_jp_ext", "replace")
    text = data.decode("utf-8", "surrogateescape")
    stray = len(_STRAY_BYTES.findall(text))
    if not stray:
        return text
    if data.startswith(codecs.BOM_UTF8) or len(text) - len(text.encode("ascii", "ignore")) > 4 * stray:
        # UTF-8 that was cut short, or had a line pasted in from an older program.
        return _STRAY_BYTES.sub(lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252", "replace"), text)
    return data.decode(_usable(declared) or _guess(data), "replace")


def _unmarked_utf16(data: bytes) -> str:
    """Spaces, digits and line ends put their zero byte on one side, whatever the language."""
    sample = data[:SAMPLE_BYTES].rstrip(b"\0")
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if len(data) % 2 or max(even, odd) <= max(2 * min(even, odd), len(sample) / 100):
        return ""
    return "utf-16-le" if odd > even else "utf-16-be"


def _usable(declared: str) -> str:
    try:
        name = codecs.lookup(declared).name
        b"a".decode(name)
    except (LookupError, ValueError):
        return ""
    # Files that name the narrow standard nearly always hold the vendor's wider one.
    wider = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
    return "" if name.startswith(("utf", "ascii")) else wider.get(name, name)


def _guess(data: bytes) -> str:
    """The legacy encoding under which the text looks most like a real language.

    General detectors need a few hundred accented letters; a price list with one `é` has to come out right too.
    """
    runs = re.finditer(rb"[^\s]{0,20}[\x80-\xff][^\s]*", data[max(_first_high(data) - 20, 0) :][: 20 * SAMPLE_BYTES])
    sample = b" ".join(run[0] for run in runs)[:SAMPLE_BYTES]
    return max(_judges(), key=lambda pair: pair[1](sample.decode(pair[0], "replace")))[0]


def _first_high(data: bytes) -> int:
    found = re.search(rb"[\x80-\xff]", data)
    return found.start() if found else 0


def _share(text: str, worth: Callable[[str], float]) -> float:
    """The mean worth of the characters beyond ASCII, each judged with its word."""
    words = [word for word in re.findall(r"[^\W\d_]+|[^\x00-\x7f]", text) if not word.isascii()]
    sizes = [sum(not letter.isascii() for letter in word) for word in words]
    values = [1 if word in PUNCTUATION else -1 if word == "\ufffd" else worth(word) for word in words]
    return sum(size * value for size, value in zip(sizes, values, strict=True)) / max(sum(sizes), 1)


def _well_cased(word: str) -> bool:
    return word.isupper() or word[1:] == word[1:].lower()


def _latin(*alphabets: str) -> Judge:
    """Accents come from one language, and do not make up a whole word."""

    def worth(word: str, alphabet: str) -> float:
        accented = [letter for letter in word.lower() if not letter.isascii()]
        if not _well_cased(word) or len(accented) == len(word) > 2 or len(accented) > max(3, len(word) * 0.6):
            return 0
        return sum(1 if letter in alphabet else 0.5 if letter.isalpha() else 0 for letter in accented) / len(
            accented or "?"
        )

    def in_language(text: str, alphabet: str) -> float:
        return _share(text, lambda word: worth(word, alphabet))

    return lambda text: max(in_language(text, alphabet) for alphabet in alphabets)


def _alphabet(letters: str, frequent: str) -> Judge:
    """Words are of one script, and mostly of its frequent letters."""

    def worth(word: str) -> float:
        if not (re.fullmatch(f"[{letters}]+", word) and _well_cased(word)):
            return 0
        usual = sum(letter in frequent for letter in word.lower()) / len(word)
        return (0.6 + 0.45 * usual) * (0.97 if word.isupper() else 1) * (0.8 if len(word) < 3 else 1)

    return lambda text: _share(text, worth)


def _ideographic(codec: str, *common: tuple[int, int], weight: float = 0.98) -> Judge:
    """Each national standard keeps its everyday characters in a block of their own."""

    def worth(letter: str) -> float:
        code = int.from_bytes(letter.encode(codec, "ignore"))
        if re.match(CJK_PUNCTUATION, letter) or letter in PUNCTUATION:
            return 1
        return 1 if any(low <= code <= high for low, high in common) else -1 if letter == "\ufffd" else 0.2

    def judge(text: str) -> float:
        letters = re.findall(r"[^\x00-\x7f]", text)
        # One ideograph inside a Latin word is an accented letter that swallowed its neighbour.
        swallowed = len(re.findall(r"[A-Za-z][^\x00-\x7f](?![^\x00-\x7f])|(?<![^\x00-\x7f])[^\x00-\x7f][a-z]", text))
        return weight * (sum(map(worth, letters)) - swallowed / 2) / max(len(letters), 1)

    return judge


@cache
def _judges() -> list[tuple[str, Judge]]:
    """The first wins a tie."""
    western = _latin("àâæçéèêëîïôœùûü", "äöüßé", "áéíóúñü", "ãõáéíóúâêôçà", "àèéìòù", "åäöæøé", "áéíóúþðæö", "äöõüšž")
    cyrillic = _alphabet("Ѐ-ӿ", "оеаинтсрвлкмдпуіяы")
    return [
        ("cp1252", western),
        ("cp1250", _latin("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľňóôšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž")),
        ("cp1254", _latin("çğıöşüâî\u0307")),
        ("mac_roman", western),
        ("cp850", western),
        ("cp1251", cyrillic),
        ("koi8_u", cyrillic),
        ("cp866", cyrillic),
        ("iso8859_5", cyrillic),
        ("cp1253", _alphabet("Ά-ώ", "αοιετσνηυρπκμςάέίό")),
        ("cp1255", _alphabet("א-ת", "יוהלארתבמשנם")),
        ("cp1256", _alphabet("ء-ي", "اليمونرتبةعد")),
        ("cp949", _ideographic("cp949", (0xB0A1, 0xC8FE), weight=0.99)),
        ("gb18030", _ideographic("gb18030", (0xB0A1, 0xD7F9))),
        ("cp932", _ideographic("cp932", (0x8141, 0x815B), (0x829F, 0x8396), (0x889F, 0x9872))),
        ("euc_jp", _ideographic("euc_jp", (0xA1A2, 0xA1BC), (0xA4A1, 0xA5F6), (0xB0A1, 0xCFD3))),
        ("cp950", _ideographic("cp950", (0xA440, 0xC67E))),
    ]
