"""What servers refuse, and what we learn from each refusal."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError

REASONING_ALLOWANCE = 4000
SMALLEST_WINDOW = 512  # no model has less, so a refusal of fewer tokens than this is about something else
LOWERED_SECONDS = 600  # then the whole budget is tried again, since the server may have been given more room
WARY_ANSWERS = 20  # plain answers that it takes to trust a model again, once it has begun in mid-reasoning
TOO_LONG = re.compile(
    r"context.(length|size|window)|maximum context|too many (input )?tokens|prompt is too long|input token count", re.I
)
BLIND = re.compile(r"image|vision|multi-?modal|mmproj|only 'text' content|content must be a string", re.I)
NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit|funds)|credit.balance|spend(ing)?.(limit|cap)|billing.(hard.limit|not.active)",
    re.I,
)
WAIT = re.compile(r"(?:(?:try again|retry) (?:in|after) |retry_?delay\W{1,6})((?:\d+(?:\.\d+)? ?[hms][a-z]* ?)+)", re.I)
WINDOW = re.compile(r"(?:context (?:length|size|window)\D{0,12}|n_ctx\W{1,4})(\d{3,7})", re.I)
NO_MODEL = re.compile(
    r"model_not_found|model.{0,80}(not found|not exist|deprecated|retired|decommissioned)|(invalid|unknown) model", re.I
)
NO_TOOLS = re.compile(r"\btools?(\b|_)|\bfunction.?(call\w*|declarations?)\b", re.I)
UNSUPPORTED = re.compile(r"support|require[sd] --|not (allowed|enabled|permitted)|un(known|recogni[sz]ed)", re.I)
ESSENTIAL = {"model", "messages", "stream", "tools"}


class ModelError(UserError):
    """The model gave no answer."""

    passing = False  # whether the same request may succeed later, with nobody changing anything


class Outage(ModelError):
    """The server is down, slow or busy."""

    passing = True


class TooLong(ModelError):
    """The prompt was over the server's window. The budget has been lowered, so a new prompt may fit."""


class CannotSee(ModelError):
    """The model takes no pictures."""


class NoTools(ModelError):
    """The model, or its server, took no tools."""

    lasting = False  # it says that it never will, and not that this list or this call was at fault


class NoSuchModel(ModelError):
    """The server does not have the model."""


def wait_asked(text: str) -> float:
    """The seconds that an error's text says to wait, as in `try again in 1m4.5s`."""
    found = WAIT.search(text)
    amounts = re.findall(r"([\d.]+) ?(ms|milli|[hms])", found[1].lower()) if found else []
    return sum(float(amount) * {"h": 3600, "m": 60, "s": 1}.get(unit, 0.001) for amount, unit in amounts)


def out_of_credit(text: str, retry_after: float = 0) -> bool:
    """Rate limits point to the billing page too, but they call themselves so, or say how long to wait."""
    passes = retry_after or wait_asked(text) or re.search(r"rate.?limit|per.?minute", text, re.I)
    return bool(NO_CREDIT.search(text) or ("billing" in text.lower() and not passes))


@dataclass
class Failure(Exception):
    """One failed attempt. `status` is 0 if the connection failed, stalled or ended early."""

    status: int
    text: str = ""
    retry_after: float = 0  # from the header
    stalled: bool = False
    advice: str = ""  # for the operator, if the server could not be reached

    @property
    def wait(self) -> float:
        return self.retry_after or wait_asked(self.text)

    @property
    def no_credit(self) -> bool:
        return self.status == 402 or (self.status < 500 and out_of_credit(self.text, self.retry_after))

    @property
    def passing(self) -> bool:
        return (self.status in (0, 408, 409, 429) or self.status >= 500) and not self.no_credit

    @property
    def window(self) -> int:
        """The size of the window, in the server's tokens, if it gives it."""
        return int(found[1]) if (found := WINDOW.search(self.text)) else 0

    @property
    def too_long(self) -> bool:
        """A 5xx without figures is not: llama-server says so when other requests have filled the cache they share."""
        about_this_request = self.status in (400, 422) or (self.status >= 500 and self.window > 0)
        return self.status == 413 or (about_this_request and bool(TOO_LONG.search(self.text)))

    def explain(self, model: str) -> ModelError:
        """In our own words, since a server's may quote the key or the prompt."""
        if self.no_credit:
            return ModelError(tr("The model's account is out of credit. The bot's operator needs to top it up."))
        if self.status == 401:
            return ModelError(
                tr("The model's server refused the key. The bot's operator needs to check OPENAI_API_KEY.")
            )
        if self.status == 404 or (self.status < 500 and NO_MODEL.search(self.text)):
            return NoSuchModel(tr("The server has no model called {model}.", model=model))
        if self.status == 403:
            return ModelError(tr("The model's server would not take this request."))
        if self.status == 429:
            return Outage(tr("The model's server is over its rate limit just now."))
        if self.stalled:
            return Outage(tr("The model took too long to answer."))
        if not self.status:
            return Outage(f"{tr('I could not reach the model, or it broke off its answer.')} {self.advice}".strip())
        return (Outage if self.passing else ModelError)(
            tr("The model's server answered with an error ({status}).", status=self.status)
        )


@dataclass
class Quirks:
    """What one model has shown of itself since start-up."""

    context_tokens: int
    limit_field: str  # OpenAI's reasoning models refuse `max_tokens`; Ollama and LM Studio know nothing else
    blind: bool = False
    toolless: bool = False
    told_without_tools: set[str] = field(default_factory=set)  # the causes that the operator has been given
    described: bool = False  # the server has been asked what it can do
    reasons: bool = False  # its reasoning counts against the reply's limit
    # For how many more answers it is expected to begin in mid-reasoning; None while nothing is known.
    wary: int | None = None
    refused: set[str] = field(default_factory=set)
    _window: int = 0
    _window_until: float = 0

    @property
    def window(self) -> int:
        """What a recent refusal showed that prompt and reply may hold together, in our tokens; else 0."""
        return self._window if monotonic() < self._window_until else 0

    def budget(self, reply_tokens: int) -> int:
        """What a prompt may hold. Some room is kept for the reply, as operators often give the whole window."""
        usual = self.context_tokens - min(reply_tokens, self.context_tokens // 4)
        if not (window := self.window):
            return usual
        return min(usual, window - (window // 3 if self.reasons else min(reply_tokens, window // 4)))

    def shape(self, options: dict[str, Any], prompt_tokens: Callable[[], int]) -> dict[str, Any]:
        body = {name: value for name, value in options.items() if value is not None}
        if limit := body.pop("max_tokens", 0):
            limit += REASONING_ALLOWANCE if self.reasons else 0
            if window := self.window:
                limit = min(limit, max(window - prompt_tokens(), window // 4))
            body[self.limit_field] = limit
        return {name: value for name, value in body.items() if name not in self.refused}

    def adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        """Leave out the parameter that the server named. Return whether there was one."""
        if failure.status not in (400, 422):
            return False
        text = failure.text.replace("json_schema", "response_format").replace("include_usage", "stream_options")
        text = text.replace("text.format", "response_format").replace("ncrypted content", " include ")
        named = [name for name in body.keys() - ESSENTIAL if re.search(rf"\b{name}\b", text)]
        for name in named:
            other = "max_tokens" if name == "max_completion_tokens" else "max_completion_tokens"
            self.refused.add(name)
            if name == self.limit_field and other not in self.refused:
                self.limit_field = other
        return bool(named)

    def shrink(self, failure: Failure, sent: int) -> bool:
        """Learn the window, by the server's own figures where it gives them: its tokens may not be ours.

        Return whether the refusal could be believed.
        """
        least = failure.window // 4  # no two tokenizers are further apart than this
        if sent < (least or SMALLEST_WINDOW):
            return False
        figures = {int(found) for found in re.findall(r"\b\d{3,7}\b", failure.text)} - {failure.status}
        asked = max([sent, *figures])
        share = failure.window / asked if 0 < failure.window < asked else 0.7
        self._window = max(200, least, min(self.window or sent, int(sent * share * 0.95)))
        self._window_until = monotonic() + LOWERED_SECONDS
        return True

    def note_beginning(self, unmarked: bool) -> None:
        """Learn from a whole answer whether this model begins in mid-reasoning."""
        self.wary = WARY_ANSWERS if unmarked else max((self.wary or 0) - 1, 0)
