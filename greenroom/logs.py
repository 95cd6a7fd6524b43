"""Logs: one line an event, as text or JSON, with no secrets and none of people's words."""

import json
import logging
import re
import sys
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from types import TracebackType
from urllib.parse import quote

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import HIDDEN, hiding, well_formed

OURS = "greenroom"
# Secrets that no setting holds: passwords and keys in addresses, and the tokens of webhooks and interactions.
SECRET_SHAPES = re.compile(
    r"(://[^/@\s:]*:)[^/@\s]+(?=@)"
    r"|(/(?:webhooks|interactions)/\d+/)[\w.-]+"
    r"|(/bot)\d+(?::|%3A)[\w-]+"
    r"|(\bBearer )[\w.~+/=-]{8,}"
    r"|([?&](?:api_?key|key|token|password|secret|q|query|search|srsearch|gsrsearch|titles)=)[^&\s'\"]+",
    re.IGNORECASE,
)
# Errors that describe the machine. Any other may quote its input, as `KeyError` and `ValidationError` do.
PLAIN_ERRORS = (OSError, ImportError, AttributeError, NameError, TypeError, MemoryError, RecursionError, UserError)
PLAIN_REDIS_ERRORS = ("ConnectionError", "TimeoutError", "BusyLoadingError", "AuthenticationError")
RECORD_FIELDS = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "taskName"}
LOGGED: Counter[str] = Counter()  # entries by level, for /metrics
MOST_RECENT = 100


@dataclass(frozen=True)
class Trouble:
    """A warning or an error, as redacted as in the log."""

    at: float
    level: str
    message: str
    trace: str = ""


RECENT: deque[Trouble] = deque(maxlen=MOST_RECENT)


def redactor(secrets: Iterable[str]) -> Callable[[str], str]:
    """A function that hides these values, also where they are escaped, and anything shaped like a secret."""
    forms = {form for secret in secrets for form in (secret, quote(secret, safe=""), repr(secret)[1:-1])}
    return lambda text: SECRET_SHAPES.sub(lambda found: found[found.lastindex or 0] + HIDDEN, hiding(forms, text))


def _headline(error: BaseException) -> str:
    kind = type(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    from_redis = kind.__module__ == "redis.exceptions" and kind.__name__ in PLAIN_REDIS_ERRORS
    return f"{name}: {error}" if from_redis or isinstance(error, PLAIN_ERRORS) else name


def _trace(error: BaseException, seen: set[int]) -> Iterator[str]:
    """A traceback with its causes, leaving out each error's text unless it cannot hold someone's words."""
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for inner in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if inner and id(inner) not in seen:
            yield from _trace(inner, seen)
            yield "which led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield _headline(error) + "\n"


class Formatter(logging.Formatter):
    """Whatever is passed as `extra` becomes a field."""

    def __init__(self, settings: Settings, quiet: bool = False) -> None:
        super().__init__()
        self._json, self._quiet = settings.log_format == "json", quiet
        self._redact = redactor(settings.secrets)

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC)
        message, trace = self.redacted(record)
        fields = {
            name: value if isinstance(value, int | float | None) else self._redact(str(value))
            for name, value in vars(record).items()
            if name not in RECORD_FIELDS and record.name.partition(".")[0] == OURS
        }
        level = record.levelname.lower()
        if self._json:
            head = {"time": at.isoformat(timespec="milliseconds"), "level": level, "logger": record.name}
            return json.dumps(head | {"message": message} | fields | ({"traceback": trace} if trace else {}))
        start = f"{level}:" if self._quiet else f"{at.astimezone():%Y-%m-%d %H:%M:%S} {level:<7} {record.name}:"
        line = " ".join([start, message, *(f"{name}={value}" for name, value in fields.items())])
        # Indented, so that no text can pass for an entry of its own.
        return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", f"{line}\n{trace}".rstrip()).replace("\n", "\n  ")

    def redacted(self, record: logging.LogRecord) -> tuple[str, str]:
        """The message and the traceback."""
        error = record.exc_info[1] if record.exc_info else None
        trace = self._redact("".join(_trace(error, set())).rstrip()) if error else ""
        return self._redact(self._message(record)), trace

    @staticmethod
    def _message(record: logging.LogRecord) -> str:
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            return str(record.msg)
        # asyncio goes on to print the task with its arguments and its error.
        return message.partition("\n")[0] if record.name == "asyncio" else message


class _Handler(logging.Handler):
    """Looks up stderr at each write, since progress bars and the chat's prompt replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        LOGGED[record.levelname.lower()] += 1
        if record.levelno >= logging.WARNING and isinstance(self.formatter, Formatter):
            message, trace = map(well_formed, self.formatter.redacted(record))
            RECENT.append(Trouble(record.created, record.levelname.lower(), message, trace))
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except (OSError, ValueError):
            return  # a full disk or a closed terminal must not stop the bot


def set_up_logging(settings: Settings, quiet: bool = False) -> None:
    """Send every logger's output, warnings and uncaught errors to stderr. `quiet` keeps only warnings and worse."""
    handler = _Handler()
    handler.setFormatter(Formatter(settings, quiet))
    # Libraries log whole requests and updates below this level, so even `debug` never lowers it for them.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    theirs = logging.ERROR if quiet else max(level, logging.WARNING)
    handler.addFilter(lambda record: record.levelno >= theirs or record.name.partition(".")[0] == OURS)
    root = logging.getLogger()
    root.handlers = [*(other for other in root.handlers if not isinstance(other, _Handler)), handler]
    root.setLevel(theirs)
    logging.getLogger(OURS).setLevel(logging.WARNING if quiet and level == logging.INFO else level)
    logging.captureWarnings(True)
    sys.excepthook = _log_uncaught


def _log_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if not isinstance(error, KeyboardInterrupt):
        logging.getLogger("greenroom").critical("Greenroom stopped on an error.", exc_info=(kind, error, trace))
