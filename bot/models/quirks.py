"""What servers refuse, and what we learn from each refusal."""

import re
from dataclasses import dataclass, field
from typing import Any

from greenroom.bot.base.messages import UserError

REASONING_ALLOWANCE = 4000
TOO_LONG = re.compile(
    r"context.(length|size|window)|maximum context|too many (input )?tokens|prompt is too long|input token count", re.I
)
BLIND = re.compile(r"image|vision|multi-?modal|mmproj|only 'text' content|content must be a string", re.I)
NO_CREDIT = re.compile(r"insufficient_quota|credit_balance|spend_limit|billing", re.I)
NO_MODEL = re.compile(
    r"model_not_found|model.{0,80}(not found|not exist|deprecated|retired|decommissioned)|(invalid|unknown) model", re.I
)
ESSENTIAL = {"model", "messages", "stream"}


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


class NoSuchModel(ModelError):
    """The server does not have the model."""


@dataclass
class Failure(Exception):
    """One failed attempt. `status` is 0 if the connection failed, stalled or ended early."""

    status: int
    text: str = ""
    retry_after: float = 0
    stalled: bool = False

    @property
    def passing(self) -> bool:
        return (self.status in (0, 408, 409, 429) or self.status >= 500) and not NO_CREDIT.search(self.text)

    def explain(self, model: str) -> ModelError:
        """In our own words, since a server's may quote the key or the prompt."""
        if self.status == 402 or NO_CREDIT.search(self.text):
            return ModelError("The model's account is out of credit. The bot's operator needs to top it up.")
        if self.status == 401:
            return ModelError("The model's server refused the key. The bot's operator needs to check OPENAI_API_KEY.")
        if self.status == 404 or (self.status < 500 and NO_MODEL.search(self.text)):
            return NoSuchModel(f"The server has no model called {model}.")
        if self.status == 403:
            return ModelError("The model's server would not take this request.")
        if self.status == 429:
            return Outage("The model's server is over its rate limit just now.")
        if self.stalled:
            return Outage("The model took too long to answer.")
        if not self.status:
            return Outage("I could not reach the model, or it broke off its answer.")
        return (Outage if self.passing else ModelError)(f"The model's server answered with an error ({self.status}).")


@dataclass
class Quirks:
    """What one model has shown of itself since start-up."""

    context_tokens: int
    limit_field: str  # OpenAI's reasoning models refuse `max_tokens`; Ollama and LM Studio know nothing else
    blind: bool = False
    reasons: bool = False  # its reasoning counts against the reply's limit
    unmarked_reasoning: bool = False
    refused: set[str] = field(default_factory=set)

    def shape(self, options: dict[str, Any]) -> dict[str, Any]:
        body = {name: value for name, value in options.items() if value is not None}
        if limit := body.pop("max_tokens", 0):
            body[self.limit_field] = limit + (REASONING_ALLOWANCE if self.reasons else 0)
        return {name: value for name, value in body.items() if name not in self.refused}

    def adapt(self, failure: Failure, body: dict[str, Any]) -> bool:
        """Leave out the parameter that the server named. Return whether there was one."""
        if failure.status not in (400, 422):
            return False
        text = failure.text.replace("json_schema", "response_format").replace("include_usage", "stream_options")
        named = [name for name in body.keys() - ESSENTIAL if re.search(rf"\b{name}\b", text)]
        for name in named:
            other = "max_tokens" if name == "max_completion_tokens" else "max_completion_tokens"
            self.refused.add(name)
            if name == self.limit_field and other not in self.refused:
                self.limit_field = other
        return bool(named)

    def shrink(self, failure: Failure, sent: int) -> None:
        """Lower the budget, by the server's own figures where it gives them: its tokens may not be ours."""
        figures = sorted({int(found) for found in re.findall(r"\b\d{3,7}\b", failure.text)} - {failure.status})
        window = re.search(r"(?:context (?:length|size|window)\D{0,8}|n_ctx\W{1,4})(\d{3,7})", failure.text)
        share = int(window[1]) / figures[-1] if window and int(window[1]) < figures[-1] else 0.7
        self.context_tokens = max(200, min(self.context_tokens, int(sent * share * 0.95)))
