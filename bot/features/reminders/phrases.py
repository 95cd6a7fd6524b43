"""The words for a time: finding them in a request, and sorting them by kind."""

import re
from collections import defaultdict
from typing import TypeAlias

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import fold, shorten
from greenroom.bot.features.reminders.foreign import in_english

Said: TypeAlias = defaultdict[str, list[re.Match[str]]]  # by kind

HOW = translatable(
    "Write it as /remind WHEN: TEXT, where WHEN is like in 20 minutes, 6pm, tomorrow 9:00, 3 May 18:30 or every "
    "Monday 8am."
)
MOST_WORDS = 14  # of a time
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
UNIT = r"sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|w(?:ee)?ks?|mo(?:nth)?s?|y(?:ea)?rs?|[smhdwy]"
AMOUNT = r"\d{1,7}(?:\.\d+)?"

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?: (?P<year>\d{4}))?"
_CLOCK = r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)|h)?(?P<half>[ap]m)?(?: o['’]?clock)?"
# The first that fits is taken.
_KINDS = [
    (kind, re.compile(f"(?:{pattern})(?: |$)"))
    for kind, pattern in (
        ("stamp", r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d(?::?\d\d)?)?(?! ?[ap]m)"),
        ("date", r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
        ("date", r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})?"),
        ("date", r"(?P<first>\d\d?)/(?P<second>\d\d?)(?:/(?P<year>\d{4}))?"),
        ("date", rf"{_DAY}\.? (?:of )?{_MONTH}{_YEAR}"),
        ("date", rf"{_MONTH} (?:the )?{_DAY}{_YEAR}"),
        ("date", r"(?P<day>\d\d?)(?:st|nd|rd|th)|(?P<last>last day)"),
        ("every", rf"(?:of )?(?:every|each) (?:(?P<count>\d{{1,6}}) ?)?(?P<unit>{UNIT})"),
        ("clock", rf"(?P<at>at|around|by|@) ?{_CLOCK}"),
        ("span", rf"(?P<in>in |after )?(?:(?: | and )?{AMOUNT} ?(?:{UNIT}))+(?P<later> from now| later|['’]? time)?"),
        ("clock", _CLOCK),
        ("ahead", r"today|tomorrow|day after tomorrow"),
        ("weekday", rf"(?P<first>{_WEEKDAY})(?: ?[-–] ?| to | through )(?P<last>{_WEEKDAY})"),
        ("weekday", rf"(?P<next>next )?(?P<first>{_WEEKDAY})\.?"),
        ("part", r"morning|afternoon|evening|night"),
        ("repeats", r"every|each"),
        ("zone", r"(?:utc|gmt)(?:[+-]\d\d?(?::\d\d)?)?|[a-z_]{4,}/[a-z_/-]+"),
        ("filler", r"on|at|in(?! \d)|the|this|and|coming"),
    )
]
_NUMBERS = {
    word: number
    for numbers, words in (
        (range(1, 11), "one two three four five six seven eight nine ten"),
        (range(11, 20), "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
        (range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety"),
    )
    for number, word in zip(numbers, words.split(), strict=True)
}
_NUMBER = re.compile(rf"\b(?:(\w+ty)[ -](?={'|'.join(list(_NUMBERS)[:9])}))?({'|'.join(_NUMBERS)})\b")
# Other ways to say what the kinds above take, in order.
_SAME = [
    (re.compile(rf"\b(?:{pattern})(?!\w)"), meaning)
    for pattern, meaning in (
        (r"([\d:.]+) ?([ap])\.?m\.?", r"\1\2m"),
        (r"half an hour|a half hour", "30 minutes"),
        (r"(?:a )?quarter of an hour", "15 minutes"),
        (rf"every other ({_WEEKDAY})", r"every 2 weeks \1"),
        (r"(?:a )?couple(?: of)?|(?<=every )other", "2"),
        (r"an?(?= (?:sec|min|hour|day|week|month|year))", "1"),
        (r"(\d+) (\w+) and a half", r"\1.5 \2"),
        (r"(\d+) and a half", r"\1.5"),
        (r"(in \d+h\d\d)", r"\1m"),
        (r"half past (\d\d?)", r"\1:30"),
        (r"(?:a )?quarter past (\d\d?)", r"\1:15"),
        (r"(?:12 )?(?:noon|midday)", "12pm"),
        (r"(?:12 )?midnight", "24:00"),
        (r"tmrw?|tomm?orr?ow", "tomorrow"),
        (r"tonight", "today night"),
        (r"this (morning|afternoon|evening)", r"today \1"),
        (r"next (week|month|year)", r"in 1 \1"),
        (r"daily|everyday", "every day"),
        (r"annually", "every year"),
        (r"(hour|week|month|year)ly", r"every \1"),
        (r"(?:every )?weekdays|every weekday", "every mon-fri"),
        (r"(?:every )?weekends|every weekend", "every sat-sun"),
        (r"(morning|afternoon|evening|night)s", r"every \1"),
    )
]
_COLON = re.compile(r"(?:(?<!\d)[:：]|[:：](?!\d\d))(?!//)")
# It would otherwise pass for the beginning of the text, and the reminder would come at the wrong time.
_MORE_TIME = re.compile(
    r"(?:[ECMP][SD]?T|[CEW]ES?T|[BIJK]ST|A[ECW][SD]T|(?i:(?:utc|gmt)[+-]\S+|[ecmp][sd]t|cest?|cet|next|before|after|until"
    r"|every|starting|from \d+|\w+ time|menos|antes|después|hasta|vor|nach|bis|до|после|전에?|부터|까지))(?!\w)"
    r"|[以之]?前|到|至|个"
)
# Likewise in a text that comes first: it ends in a word that changes the time, or holds a day of its own.
_TIME_BEFORE = re.compile(
    r"(?i)\b(?:before|after|until|till|from|except|but|or|past|antes de|después de|hasta|vor|nach|bis|до|после"
    r"|last|first|second|third|fourth|\d+(?:st|nd|rd|th))$"
    r"|\b(?:every|each|daily|weekly|monthly|tomorrow|tonight|next|(?:mon|tues|wednes|thurs|fri|satur|sun)days?)\b"
)
UNSURE = translatable("I am not sure which of those words are the time.")
_INTRODUCTION = re.compile(r"(?i)^(?:(?:to|that|about|que|dass|что)\s+|提醒我)")
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\s\u4e00-\u9fff]+")  # Chinese may end its time at any character
_DAYS = {"date", "ahead", "weekday", "every", "repeats"}


def sort(words: str) -> Said | None:
    """None unless all the words are about a time."""
    text = " ".join(re.sub(r"(?<=\d),(?=\d\d?(?!\d) ?[a-z])", ".", fold(words)).replace(",", " ").split())
    return _sort_english(text) or next(filter(None, map(_sort_english, in_english(text))), None)


def _sort_english(text: str) -> Said | None:
    text = _NUMBER.sub(lambda found: str(_NUMBERS.get(found[1], 0) + _NUMBERS[found[2]]), text).rstrip("!?")
    for pattern, meaning in _SAME:
        text = pattern.sub(meaning, text)
    said: Said = defaultdict(list)
    text, end, kind = re.sub(r"(?<!\.\d)(?<!\.\d\d)\.$", "", text), 0, "filler"
    while end < len(text):
        kind, found = next(((kind, found) for kind, one in _KINDS if (found := one.match(text, end))), ("", None))
        if not found:
            return None
        said[kind].append(found)
        end = found.end()
    said.pop("filler", None)
    return said if kind not in ("filler", "repeats") else None


def split(request: str) -> tuple[str, str]:
    """The time and the text, from `WHEN: TEXT`, or from a sentence that begins or ends with the time."""
    request = re.sub(r"(?i)^(?:please )?(?:me|us|mich|мне)\b[ ,]*|^提醒我", "", request.strip())
    when, *rest = _COLON.split(request, maxsplit=1)
    if rest and (when.lower().startswith("cron ") or (len(when.split()) <= MOST_WORDS and sort(when))):
        return when.strip(), rest[0].strip()
    words = list(_WORD.finditer(request))
    first = next((word.end() for word in words[:MOST_WORDS][::-1] if _stands_out(request[: word.end()])), 0)
    later = [word.start() for word in words[-MOST_WORDS:] if word.start() > first]
    last = next((start for start in later if _stands_out(request[start:], at_end=True)), 0)
    if first:
        when, text = request[:first], request[first:].lstrip(" \n,，-–—")
        said = set(sort(when) or ())
        whole = "span" in said or "stamp" in said or (_DAYS & said and {"clock", "part"} & said)
        # Words between a time and a colon are most likely more of the time, unless they are introduced as the text.
        before_colon = (
            rest and len(request.removesuffix(rest[0]).split()) <= MOST_WORDS and not _INTRODUCTION.match(text)
        )
        if (last and not whole) or before_colon or _MORE_TIME.match(text):
            raise UserError(tr(UNSURE) + " " + tr(HOW))
    elif last and not rest:
        when, text = request[last:], request[:last].rstrip(" \n,-–—")
        if _TIME_BEFORE.search(text):
            raise UserError(tr(UNSURE) + " " + tr(HOW))
    else:
        raise UserError(
            tr("When should that be? I cannot read a time in “{when}”.", when=shorten(when, 60)) + " " + tr(HOW)
        )
    return when, _INTRODUCTION.sub("", text)


def _stands_out(words: str, at_end: bool = False) -> bool:
    """With no colon to go by, the 5 of `tomorrow 5 apples` and the end of `run for 20 minutes` are no times."""
    if not (said := sort(words)):
        return False
    bare = any(clock[0].strip().isdigit() for clock in said.get("clock", ()))
    return not bare and not (at_end and any(not (span["in"] or span["later"]) for span in said.get("span", ())))
