"""What a run of a project leaves on disk."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.chains.project import Execution, Project
from greenroom.bot.features.chains.steps import Progress
from greenroom.bot.models.helper import ChatMessage, Completion

METRICS = "metrics.csv"
COLUMNS = ("request_id", "prompt_name", "request_time", "prompt_tokens", "completion_tokens", "total_tokens")


@dataclass(frozen=True)
class Exchange:
    prompt: str  # the file
    sent: str
    answer: Completion
    milliseconds: int

    @property
    def tokens(self) -> int:
        return self.answer.prompt_tokens + self.answer.completion_tokens


@dataclass
class ExecutionRun:
    """One run of one execution."""

    block: str
    run: int
    execution: Execution
    folder: Path
    progress: Progress
    requests: int = 0
    exchanges: list[Exchange] = field(default_factory=list)
    error: str = ""

    @property
    def done(self) -> bool:
        return self.progress.step == self.execution.steps

    @property
    def tokens(self) -> int:
        return sum(exchange.tokens for exchange in self.exchanges)

    def save(self, name: str, content: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, ensure_ascii=False, indent=2)
        (self.folder / f"{name}.json").write_text(f"{text}\n", "utf-8", "replace")

    def save_call(self, kind: str, content: Any) -> None:
        prompt = Path(self.execution.prompt(self.progress.step).file).stem
        self.save(f"{self.requests:03}-{file_name(prompt)}.{kind}", content)

    def save_result(self) -> None:
        status = "done" if self.done else "failed" if self.error else "stopped"
        place = {"block": self.block, "run": self.run, "execution": self.execution.id}
        self.save("result", place | {"status": status, "error": self.error, "properties": self.progress.values})


def file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:50].strip(".-") or "unnamed"


def _distinct(ids: Sequence[str]) -> list[str]:
    """A folder's name for each id, distinct even on a disk that ignores case."""
    taken, names = {METRICS, "report.html"}, []
    for base in map(file_name, ids):
        tries = (base if number == 1 else f"{base}-{number}" for number in count(1))
        names.append(next(name for name in tries if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names


def plan(project: Project, folder: Path) -> list[ExecutionRun]:
    return [
        ExecutionRun(block.id, run, execution, folder / outer / f"run-{run}" / inner, Progress(dict(execution.values)))
        for block, outer in zip(project.blocks, _distinct([block.id for block in project.blocks]), strict=True)
        for run in range(1, block.runs + 1)
        for execution, inner in zip(block.executions, _distinct([e.id for e in block.executions]), strict=True)
    ]


def claim_folder(wanted: Path) -> Path:
    """`wanted`, or a numbered folder inside it if it holds an earlier run, which is never overwritten."""
    folder, numbers = wanted, count(2)
    try:
        while True:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                (folder / METRICS).touch(exist_ok=False)
            except FileExistsError:
                folder = wanted / f"again-{next(numbers)}"
            else:
                _append(folder, COLUMNS)
                return folder
    except OSError as error:
        raise UserError(f"Nothing can be written to {wanted}: {error.strerror}. Choose a folder with --out.") from None


def add_metrics(folder: Path, exchange: Exchange) -> None:
    answer = exchange.answer
    counts = (exchange.milliseconds, answer.prompt_tokens, answer.completion_tokens, exchange.tokens)
    _append(folder, (_inert(answer.id), _inert(exchange.prompt), *counts))


def _append(folder: Path, row: Sequence[object]) -> None:
    with (folder / METRICS).open("a", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerow(row)


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, and in some countries splits cells at `;`."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", cell)


def as_response(answer: Completion) -> dict[str, Any]:
    """In the protocol's shape, though it may have arrived as a stream."""
    message: ChatMessage = {"role": "assistant", "content": answer.text}
    usage = {
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": answer.completion_tokens,
        "total_tokens": answer.prompt_tokens + answer.completion_tokens,
        "estimated": answer.estimated,
    }
    choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
    return {"id": answer.id, "model": answer.model, "choices": [choice], "usage": usage}
