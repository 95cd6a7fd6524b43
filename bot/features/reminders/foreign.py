"""The usual ways to say a time in Spanish, German, Russian, Korean and Chinese, reworded in English.

Rules run in order on folded text, and write capitals, so that what no rule took shows.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

Meaning = str | Callable[[re.Match[str]], str]
Rule = tuple[str, Meaning]

_DAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_UNITS = ("SECONDS", "MINUTES", "HOURS", "DAYS", "WEEKS", "MONTHS", "YEARS")
_NUMBERS = tuple(map(str, range(1, 13)))
_UNIT, _DAY = "|".join(_UNITS), "|".join(_DAYS)
_TIME = r"\d\d?(?:[:.]\d\d)?"
_HAN_DIGITS = {digit: place for place, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "兩": 2}


def _each(patterns: str, meanings: tuple[str, ...]) -> list[Rule]:
    return list(zip(patterns.split(), meanings, strict=True))


def _before_the_hour(minutes: int) -> Callable[[re.Match[str]], str]:
    return lambda found: f"AT {int(found[1]) - 1 or 12}:{60 - minutes}"


def _han_number(found: re.Match[str]) -> str:
    tens, ten, ones = found[0].rpartition("十")
    return str(10 * _HAN_DIGITS.get(tens, bool(ten)) + _HAN_DIGITS.get(ones[-1:], 0))


def _month_and_day(found: re.Match[str]) -> str:
    return f"{found['day']} {dict(enumerate(_MONTHS, 1)).get(int(found['month']), '?')} {found['year'] or ''}"


_SPANISH: list[Rule] = [
    ("media hora", "30 MINUTES"),
    ("un cuarto de hora", "15 MINUTES"),
    ("(?:una )?hora y media", "1.5 HOURS"),
    *_each("un[oa]? dos tres cuatro cinco seis siete ocho nueve diez once doce", _NUMBERS),
    *_each("quince veinte treinta", ("15", "20", "30")),
    ("(?:todas las|cada) mañanas?", "EVERY MORNING"),
    ("(?:de|por|en) la (?:mañana|madrugada)", "MORNING"),
    ("(?:(?:de|por|en) la )?tardes?", "AFTERNOON"),
    ("(?:(?:de|por|en) la )?noches?", "NIGHT"),
    ("esta mañana", "TODAY MORNING"),
    ("esta(?= AFTERNOON| NIGHT)|hoy", "TODAY"),
    ("pasado ma[ñn]ana", "DAY AFTER TOMORROW"),
    ("ma[ñn]ana", "TOMORROW"),
    ("(?:al? )?mediod[ií]a", "NOON"),
    ("(?:a )?(?:la )?medianoche", "MIDNIGHT"),
    ("entre semana|(?:los )?d[ií]as laborables", "EVERY MON-FRI"),
    ("(?:los )?fines de semana", "EVERY SAT-SUN"),
    ("a diario|diariamente", "EVERY DAY"),
    ("la (?:pr[oó]xima semana|semana que viene)", "IN 1 WEEKS"),
    *_each("lunes martes mi[eé]rcoles jueves viernes s[aá]bados? domingos?", _DAYS),
    *_each("enero febrero marzo abril mayo junio julio agosto sep?tiembre octubre noviembre diciembre", _MONTHS),
    *_each("seg(?:undos?)? min(?:utos?)? horas? d[ií]as? semanas? mes(?:es)? años?", _UNITS),
    (r"a las? (\d\d?) y media", r"AT \1:30"),
    (r"a las? (\d\d?) y cuarto", r"AT \1:15"),
    (r"a las? (\d\d?) y (\d\d)", r"AT \1:\2"),
    (r"a las? (\d\d?) menos cuarto", _before_the_hour(15)),
    (rf"a las? ({_TIME})(?: HOURS| en punto)?", r"AT \1"),
    (r"(\d+) HOURS y media", r"\1.5 HOURS"),
    (rf"de ({_DAY}) a ({_DAY})", r"EVERY \1-\2"),
    ("(?:tod[oa]s )?l[oa]s|cada", "EVERY"),
    ("dentro de|en", "IN"),
    ("pr[oó]ximo", "NEXT"),
    ("y", "AND"),
    ("el|este", "THE"),
    ("del?(?= [A-Z0-9])", ""),
]
_GERMAN: list[Rule] = [
    ("(?:einer )?halben? stunde", "30 MINUTES"),
    ("(?:einer )?viertelstunde", "15 MINUTES"),
    ("(?:andert|einein)halb", "1.5"),
    *_each("ein(?:e[mnr]?|s)? zwei drei vier fünf sechs sieben acht neun zehn elf zwölf", _NUMBERS),
    *_each("fünfzehn zwanzig dreissig", ("15", "20", "30")),
    ("(?:(?<=heute )|(?<=jeden )|am )morgen|morgens|früh|vormittags?", "MORNING"),
    ("übermorgen", "DAY AFTER TOMORROW"),
    *_each("heute morgen nachmittags? abends? nachts?", ("TODAY", "TOMORROW", "AFTERNOON", "EVENING", "NIGHT")),
    *_each("mittags? mitternacht", ("NOON", "MIDNIGHT")),
    ("werktags|wochentags|jeden werktag", "EVERY MON-FRI"),
    ("jedes wochenende", "EVERY SAT-SUN"),
    *_each("stündlich täglich wöchentlich monatlich", ("HOURLY", "DAILY", "WEEKLY", "MONTHLY")),
    (r"((?:mon|diens|donners|frei|sams|sonn)tag|mittwoch)s", r"EVERY \1"),
    *_each("montag dienstag mittwoch donnerstag freitag samstag|sonnabend sonntag", _DAYS),
    (r"(?<=[A-Z] und )EVERY", ""),
    *_each("januar februar märz april mai juni juli august september oktober november dezember", _MONTHS),
    *_each("sek(?:unden?)? min(?:uten?)? stunden?|std tag(?:en?)? wochen? monat(?:en?)? jahr(?:en?)?", _UNITS),
    (r"(?:um )?halb (\d\d?)", _before_the_hour(30)),
    (r"(?:um )?viertel vor (\d\d?)", _before_the_hour(15)),
    (r"(?:um )?viertel nach (\d\d?)", r"AT \1:15"),
    (r"(?:um )?(\d\d?) uhr (\d\d)", r"AT \1:\2"),
    (rf"(?:um )?({_TIME}) ?uhr", r"AT \1"),
    *_each("um|gegen in am|den jede[nrs]?|alle nächste[nrs]? und", ("AT", "IN", "ON", "EVERY", "NEXT", "AND")),
]
_RUSSIAN: list[Rule] = [
    ("полчаса", "30 MINUTES"),
    ("полтора|полторы", "1.5"),
    *_each("од(?:ин|ну) дв[ае] три четыре пять шесть семь восемь девять десять одиннадцать двенадцать", _NUMBERS),
    *_each("пятнадцать двадцать тридцать", ("15", "20", "30")),
    (rf"в ({_TIME})(?: час(?:а|ов)?)? дня", r"AT \1 AFTERNOON"),
    (r"в (\d\d?) час(?:а|ов)? (\d\d)(?: минут)?", r"AT \1:\2"),
    (rf"в ({_TIME})(?: час(?:а|ов)?)?", r"AT \1"),
    *_each("сегодня завтра послезавтра", ("TODAY", "TOMORROW", "DAY AFTER TOMORROW")),
    *_each("утр(?:ом?|а) дн[её]м вечер(?:ом|а)? ноч(?:ью?|и)", ("MORNING", "AFTERNOON", "EVENING", "NIGHT")),
    *_each("полдень полночь ежедневно еженедельно", ("NOON", "MIDNIGHT", "DAILY", "WEEKLY")),
    ("по будням|каждый будний день", "EVERY MON-FRI"),
    ("по выходным", "EVERY SAT-SUN"),
    (r"по(?= \w+[ая]м)", "EVERY"),
    *_each(r"понедельник\w* вторник\w* сред(?:[ау]|ам) четверг\w* пятниц\w+ суббот\w+ воскресень\w+", _DAYS),
    *_each("января февраля марта апреля мая июня июля августа сентября октября ноября декабря", _MONTHS),
    *_each("секунд[уы]? мин(?:ут[уы]?)? час(?:а|ов)? день|дн(?:я|ей) недел[июь] месяц(?:а|ев)? года?|лет", _UNITS),
    (rf"через ({_UNIT})", r"IN 1 \1"),
    *_each(r"через кажд\w\w следующ\w\w во? и", ("IN", "EVERY", "NEXT", "ON", "AND")),
]
_KOREAN: list[Rule] = [
    *(
        (rf"{word}(?= ?시)", hour)
        for word, hour in _each("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열 열한 열두", _NUMBERS)[::-1]
    ),
    *_each("하루 이틀 일주일", ("1일", "2일", "1주")),
    (r"(?:(?P<year>\d{4})년 ?)?(?P<month>\d\d?)월 ?(?P<day>\d\d?)일", _month_and_day),
    (r"(?:매주 ?)?(?:평일|주중)(?:마다)?", "EVERY MON-FRI"),
    (r"매주 ?주말|주말마다", "EVERY SAT-SUN"),
    *_each("월요일 화요일 수요일 목요일 금요일 토요일 일요일", _DAYS),
    *_each("오늘 내일\\s?모레|모레 내일 정오 자정", ("TODAY", "DAY AFTER TOMORROW", "TOMORROW", "NOON", "MIDNIGHT")),
    *_each("오전|아침|새벽 오후|낮 저녁 밤", ("MORNING", "AFTERNOON", "EVENING", "NIGHT")),
    *_each("매일 매주 매달|매월 매시간", ("EVERY DAY", "EVERY WEEK", "EVERY MONTH", "EVERY HOUR")),
    (r"(\d+) ?시간 ?반", r"\1.5 HOURS"),
    (r"(\d\d?) ?시 ?반", r"AT \1:30"),
    (
        r"(\d\d?) ?시(?!간)(?: ?(\d\d?) ?분)?",
        lambda found: f"AT {found[1]}:{int(found[2] or 0):02}".removesuffix(":00"),
    ),
    (r"(?<=MONTH)\s*(\d\d?)일", r"\1TH"),
    *_each(r"초 분 시간 (?<=\d)일(?=\s?[후뒤마]) (?<=\d)주일? 개월|달 년", _UNITS),
    (r"^(.*?)\s*마다", r"EVERY \1"),
    (r"^(.*?)\s*(?:후|뒤)", r"IN \1"),
    ("에|쯤", ""),
]
_CHINESE: list[Rule] = [
    ("(?:每[个個]?)?工作日", "EVERY MON-FRI"),
    ("每[个個]?[周週]末", "EVERY SAT-SUN"),
    *_each(" ".join(f"(?:[周週]|星期|[礼禮]拜){day}" for day in (*"一二三四五六", "[日天]")), _DAYS),
    (f"[{''.join(_HAN_DIGITS)}十]{{1,3}}", _han_number),
    (r"(?:(?P<year>\d{4})年)?(?P<month>\d\d?)月(?P<day>\d\d?)[日号號]", _month_and_day),
    *_each("今晚 明晚 明早", ("TODAY NIGHT", "TOMORROW NIGHT", "TOMORROW MORNING")),
    *_each("今天 明天 [后後]天 午夜", ("TODAY", "TOMORROW", "DAY AFTER TOMORROW", "MIDNIGHT")),
    (r"中午(?!\d)", "NOON"),
    *_each("早[上晨]|上午|凌晨 下午|中午(?!1[01]) 傍晚 晚上", ("MORNING", "AFTERNOON", "EVENING", "NIGHT")),
    (r"(\d+)[个個]半(?=小[时時])", r"\1.5"),
    ("半[个個]?小[时時]", "30 MINUTES"),
    (r"(\d\d?)[点點]半", r"AT \1:30"),
    (r"(\d\d?)[点點]([13])刻", lambda found: f"AT {found[1]}:{15 * int(found[2])}"),
    (r"(\d\d?)[点點](?:(\d\d)分?|(\d)分)", lambda found: f"AT {found[1]}:{int(found[2] or found[3]):02}"),
    (r"(\d\d?)[点點][钟鐘整]?(?!\d)", r"AT \1"),
    (r"(?<=月)(\d\d?)[日号號]", r"\1TH"),
    *_each("秒[钟鐘]? 分[钟鐘] [个個]?小[时時] 天 [个個]?(?:[周週]|星期) [个個]?月 年", _UNITS),
    (r"^(.*?)\s*[以之]?[后後]", r"IN \1"),
    ("每[隔个個]?", "EVERY"),
]


@cache
def _languages() -> list[list[tuple[re.Pattern[str], Meaning]]]:
    whole_word = r"(?<![^\W\d])(?:{})(?!\w)".format
    spaced: list[list[Rule]] = [
        [(whole_word(pattern), meaning) for pattern, meaning in one] for one in (_SPANISH, _GERMAN, _RUSSIAN)
    ]
    joined: list[list[Rule]] = [[(pattern, _apart(meaning)) for pattern, meaning in one] for one in (_KOREAN, _CHINESE)]
    return [[(re.compile(pattern), meaning) for pattern, meaning in rules] for rules in (*spaced, *joined)]


def _apart(meaning: Meaning) -> Callable[[re.Match[str]], str]:
    """With spaces round it, unless it is a number that a later rule must find beside its unit."""

    def write(found: re.Match[str]) -> str:
        words = meaning(found) if callable(meaning) else found.expand(meaning)
        return f" {words} " if re.search("[A-Z]", words) else words

    return write


def in_english(text: str) -> Iterator[str]:
    """What the folded text says, for each language that has a rule for all of its words."""
    for rules in _languages():
        reworded = text
        for pattern, meaning in rules:
            reworded = pattern.sub(meaning, reworded)
        if reworded != text and not re.search(r"[^\W\dA-Z]", re.sub(r"(?<=\d) ?(?:[ap]m|h)\b", "", reworded)):
            yield " ".join(reworded.lower().split())
