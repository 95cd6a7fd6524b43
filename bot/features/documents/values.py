"""From cells as people write them to the numbers and dates that they mean."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache

from greenroom.bot.features.documents.chunks import Value

SAMPLE = 1000  # rows
_CURRENCY = (
    r"[A-Z]{0,2}[$¢-¥₠-⃀฿円元원]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|RUB|TRY|ZAR"
    r"|kr\.?|zł|Kč|Ft|lei|руб\.?|Rs\.?|Rp|Fr\."
)
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-−(])?"
    r"(?P<digits>\d(?:[\d.,'’ ]*\d)?|[.,]\d+)(?P<power>[eE][-+]?\d{1,2})?(?:[.,][-–])?"
    rf" ?(?P<after>%|{_CURRENCY})?(?P<minus>-)?(?P<close>\))?"
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:([{other}'’ ])(?:\d{{2,3}}\2)*\d{{3}}))(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_CODE = re.compile(r"0\d+|\d{16,}|\+\d[\d ]{9,}")  # postcodes, accounts and telephones
_FIGURE = re.compile(r"\d[\d\s.,:/T-]*")
_CLOCK = r"(?:,?[ T](\d\d?):(\d\d)(:\d\d)?(?: ?([AaPp])[Mm])?)?"
_DATE = re.compile(rf"(\d{{4}}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d?){_CLOCK}")
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_WORDED = re.compile(r"(?:(\d\d?)(?:\w\w|\.)?[ -]([A-Za-z]+)\.?|([A-Za-z]+)\.? (\d\d?)(?:[a-z]{2})?),?[ -](\d{4}|\d\d)")
_MISSING = re.compile(r"(?i)[-–—?.]+|n/?\.?a\.?|nan|null|none|#[A-Z/0]+[!?]?|Err:\d+")
_TOTAL = re.compile(
    r"(?i)\b((sub|sous|grand)?[- ]?tota(l|ls|le|al|ux)|sum|summ[ae]|suma|som[am]|(zwischen|gesamt)summe|(ins)?gesamt"
    r"|razem|celkem|toplam|yhteensä|итого|всего|разом|σύνολο|المجموع|الإجمالي)\b|[合小総总總][計计]|[합소총]계"
)
_MEAN = re.compile(r"(?i)\b(average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|среднее)\b|平均|평균")
_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # East Asian keyboards' digits and signs


class Shown(str):
    """A cell's text, where the file also holds its exact value."""

    __slots__ = ("value",)
    value: Value


def shown(text: str, value: Value) -> Shown:
    cell = Shown(text)
    cell.value = value
    return cell


def _amount(cell: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(cell if cell.isascii() else cell.translate(_WIDE))


def is_missing(cell: str) -> bool:
    return not cell or bool(_MISSING.fullmatch(cell))


def is_figure(cell: str) -> bool:
    """Whether it is a number, a date or a time."""
    if isinstance(cell, Shown):
        return cell.value is not None
    return bool(_FIGURE.fullmatch(cell) or _amount(cell))


def plain_columns(columns: Sequence[Sequence[str]], decimal: str) -> tuple[list[list[Value]], tuple[str, ...]]:
    """Each column's values and unit. A column's own cells say how to read `1,200`, or else the table's others do."""
    marks = [_decimal_marks(set(column[:SAMPLE])) for column in columns]
    usual = _commonest(sum(marks, Counter()), decimal)
    values, units = [], []
    for column in columns:
        cells = {cell for cell in column if cell and not isinstance(cell, Shown)}
        meant: dict[str, Value] = {**(_dates(cells) or _numbers(cells, _commonest(_decimal_marks(cells), usual)))}
        exact = any(isinstance(cell, Shown) for cell in column)
        missing = {cell for cell in cells - meant.keys() if is_missing(cell)}
        if exact or len(meant) * 2 >= max(len(cells) - len(missing), 1):
            meant |= dict.fromkeys(missing)
        else:
            meant = {}
        values.append([cell.value if isinstance(cell, Shown) else meant.get(cell, cell or None) for cell in column])
        units.append(_unit(column[:SAMPLE]) if exact or meant else "")
    return values, tuple(units)


def _commonest(counts: Counter[str], otherwise: str) -> str:
    return max(counts, key=counts.__getitem__, default=otherwise)


def _decimal_marks(cells: Iterable[str]) -> Counter[str]:
    """How many numbers can be read with only the one mark, or only the other."""
    amounts = (_amount(cell) for cell in cells if ("." in cell or "," in cell) and not isinstance(cell, Shown))
    digits = (found["digits"] for found in amounts if found)
    fitting = ([mark for mark, form in _DIGITS.items() if form.fullmatch(number)] for number in digits)
    return Counter(marks[0] for marks in fitting if len(marks) == 1)


def _numbers(cells: set[str], mark: str) -> dict[str, int | float]:
    if any(map(_CODE.fullmatch, cells)):
        return {}
    numbers: dict[str, int | float] = {}
    for cell in cells:
        if not (found := _amount(cell)):
            continue
        digits = _DIGITS[mark].fullmatch(found["digits"]) or _DIGITS[".,"[mark == "."]].fullmatch(found["digits"])
        bracket = bool(found["open"] or found["inner"] == "(")
        if not digits or bracket != bool(found["close"]):
            continue
        whole = digits[1].replace(digits[2], "") if digits[2] else digits[1]
        power = int((found["power"] or "e0")[1:]) - 2 * (found["after"] == "%")
        number = float(f"{whole}.{digits[3] or 0}e{power}") if digits[3] or power or len(whole) > 18 else int(whole)
        negative = bracket or found["inner"] or found["minus"] or found["sign"] not in (None, "+")
        numbers[cell] = -number if negative else number
    return numbers


def _unit(cells: Sequence[str]) -> str:
    units = {amount["before"] or amount["after"] or "" for amount in map(_amount, cells) if amount}
    units |= {"hours" for cell in cells if isinstance(cell, Shown) and ":" in cell and isinstance(cell.value, float)}
    return ", ".join(sorted(units - {""}))


def _dates(cells: set[str]) -> dict[str, str]:
    """ISO 8601. Where no cell tells `01/02/2026` from `02/01/2026`, they stay as they were written."""
    numeric = {cell: found for cell in cells if (found := _DATE.fullmatch(cell))}
    yearless = [found for found in numeric.values() if len(found[1]) < 4]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in yearless)
    month_first = any(int(found[3]) > 12 for found in yearless)
    dates = {}
    for cell, found in numeric.items():
        first, _, second, third, hour, minute, seconds, half = found.groups()
        if len(first) == 4:
            day = _iso(first, int(second), third)
        elif day_first != month_first and len(third) > 1 and (len(third) == 4 or found[2] != "." or len(second) == 2):
            day = _iso(third, int(second), first) if day_first else _iso(third, int(first), second)
        else:
            continue
        if day and hour:
            hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
            day += f" {hours:02}:{minute}{seconds or ':00'}"
        dates[cell] = day
    for cell in cells - numeric.keys():
        if (found := _WORDED.fullmatch(cell)) and (month := _MONTH.get((found[2] or found[3]).lower())):
            dates[cell] = _iso(found[5], month, found[1] or found[4])
    dates = {cell: day for cell, day in dates.items() if day}
    return dates if len(dates) * 2 >= len(cells) else {}


@lru_cache(4096)
def _iso(year: str, month: int, day: str) -> str:
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    try:
        return date(century + int(year), month, int(day)).isoformat()
    except ValueError:
        return ""


def total_rows(rows: Sequence[Sequence[Value]]) -> set[int]:
    """The rows that sum up others. A word alone does not make one: Total is a company, and Average a rating."""
    totals: set[int] = set()
    whole, counts = [0.0] * len(rows[0]), [0] * len(rows[0])
    group, members = list(whole), 0  # since the last subtotal
    usual_words = sum(isinstance(cell, str) for cell in rows[0])
    for index, row in enumerate(rows):
        words = [cell for cell in row if isinstance(cell, str)]
        figures = [(at, cell) for at, cell in enumerate(row) if isinstance(cell, int | float)]
        label, last = words[0][:60] if words else "", index == len(rows) - 1
        named = _TOTAL.search(label)
        sums = sum(_same(cell, whole[at]) or _same(cell, group[at]) for at, cell in figures) if named or last else 0
        sparse = len(words) < usual_words
        if named:
            bare = len(words) == 1 and _TOTAL.fullmatch(re.sub(r"\(.*\)", "", label).strip(" :*"))
            at_foot = index > 1 and (last or sparse or index - 1 in totals)
            is_total = bool((sums and (members > 1 or sparse or bare)) or (bare and at_foot))
        elif index >= max(len(rows) - 4, 2) and _MEAN.search(label):
            is_total = any(counts[at] and _rounds_to(whole[at] / counts[at], cell) for at, cell in figures)
        else:  # unlabelled, or in a language that is not listed
            likely = (members > 1 and sums > 0 and sparse and len(words) < 2) or (members > 3 and sums > 1)
            is_total = likely and sums * 2 >= len(figures)
        if is_total:
            totals.add(index)
            group, members = [0.0] * len(row), 0
            continue
        members += 1
        for at, cell in figures:
            whole[at] += cell
            group[at] += cell
            counts[at] += 1
    return totals


def _rounds_to(exact: float, cell: float) -> bool:
    return any(math.isclose(round(exact, places), cell) for places in (0, 1, 2, 3, 12))


def _same(cell: float, total: float) -> bool:
    return bool(cell) and math.isclose(cell, total, rel_tol=1e-9, abs_tol=0.011 if abs(cell) > 1 else 1e-9)
