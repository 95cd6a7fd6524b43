"""A project with its files read and its mistakes found, before any model is called."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import did_you_mean, listed, plural
from greenroom.bot.features.chains import schema
from greenroom.bot.features.chains.files import mistakes, read_text, read_yaml
from greenroom.bot.features.chains.schema import BlockSection, ExecutionSection, Import, ProjectFile, as_text

SLOT = re.compile(r"\$\{\s*([^{}\n]+?)\s*\}")
MOST_CALLS = 100_000


@dataclass(frozen=True)
class Prompt:
    file: str
    template: str
    alone: bool = False  # sent without the history, and kept out of it
    save_as: str = ""  # the property that its reply becomes
    question: str = ""  # asked of the person in its place, in a chat

    def fill(self, values: Mapping[str, str]) -> str:
        """In one pass, so that a value which holds `${name}` stays as it is."""
        return SLOT.sub(lambda found: values.get(found[1], ""), self.template)

    def unknown(self, values: Mapping[str, str]) -> list[str]:
        """A warning for each name that has no value."""
        names = dict.fromkeys(name for name in SLOT.findall(self.template) if name not in values)
        return [
            f"{self.file}: ${{{name}}} has no value, and is left empty.{did_you_mean(name, values)}" for name in names
        ]


@dataclass(frozen=True)
class Execution:
    id: str
    key: str  # where the project file has it
    prompts: tuple[Prompt, ...]
    rounds: int
    values: dict[str, str]
    model: str
    options: dict[str, Any]
    json: bool
    fix_json: bool
    system: str
    persona: str

    @property
    def steps(self) -> int:
        return self.rounds * len(self.prompts)

    def prompt(self, step: int) -> Prompt:
        return self.prompts[step % len(self.prompts)]


@dataclass(frozen=True)
class Block:
    id: str
    runs: int
    executions: tuple[Execution, ...]


@dataclass(frozen=True)
class Project:
    path: Path
    name: str
    version: str
    description: str
    blocks: tuple[Block, ...]
    warnings: tuple[str, ...]

    @property
    def calls(self) -> int:
        return sum(block.runs * execution.steps for block in self.blocks for execution in block.executions)

    def only(self, wanted: str) -> "Project":
        """The blocks with this id, or else the executions."""
        narrowed = (replace(b, executions=tuple(e for e in b.executions if e.id == wanted)) for b in self.blocks)
        if found := [b for b in self.blocks if b.id == wanted] or [b for b in narrowed if b.executions]:
            return replace(self, blocks=tuple(found))
        known = list(dict.fromkeys(id for b in self.blocks for id in (b.id, *(e.id for e in b.executions))))
        raise UserError(f"{self.path} has nothing to run called {wanted}. It has {listed(known)}.")


def load_project(path: Path, find_persona: Callable[[str], object] = str) -> Project:
    """`path` may be the project's folder. `find_persona` raises UserError for an unknown name, as this does."""
    if path.is_dir():
        path = path / ("project.yml" if (path / "project.yml").is_file() else "project.yaml")
    written = read_yaml(path, ProjectFile)
    reader = _Reader(path, find_persona)
    reader.note_unused(written, "")
    blocks = tuple(filter(None, (reader.block(block, number) for number, block in enumerate(written.blocks))))
    name = written.project_name or path.absolute().parent.name
    project = Project(path, name, written.project_version, written.description, blocks, tuple(reader.warnings))
    if not blocks:
        reader.problems.append("blocks: none of them runs prompts.")
    if project.calls > MOST_CALLS:
        reader.problems.append(f"blocks: they would make {project.calls:,} calls, and the limit is {MOST_CALLS:,}.")
    if reader.problems:
        raise mistakes(path, reader.problems)
    return project


@dataclass
class _Reader:
    """Gathers every problem, so that the author can mend them all at once."""

    path: Path
    find_persona: Callable[[str], object]
    problems: list[str] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)  # an ordered set

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.problems.append(f"{key}: {error}")

    def warn(self, key: str, text: str) -> None:
        self.warnings[f"{self.path}: {key}: {text}"] = None

    def note_unused(self, section: BaseModel, prefix: str) -> None:
        for name in section.model_extra or {}:
            self.warn(prefix + name, "this key is not used.")

    def block(self, block: BlockSection, number: int) -> Block | None:
        key = f"blocks[{number}]"
        if block.plugin_name == schema.IMAGE:
            self.warn(key, "Greenroom makes no pictures, so this block is skipped.")
        if block.plugin_name in (schema.IMAGE, schema.REPORT):  # every run writes a report
            return None
        self.note_unused(block, f"{key}.")
        self.note_unused(block.configuration, f"{key}.configuration.")
        executions = [
            execution
            for place, section in enumerate(block.executions)
            for execution in self.executions(block, section, f"{key}.executions[{place}]", f"execution-{place + 1}")
        ]
        return Block(block.block_id or f"block-{number + 1}", block.block_runs, tuple(executions))

    def executions(self, block: BlockSection, section: ExecutionSection, key: str, unnamed: str) -> list[Execution]:
        """One, or one for each row of a batch."""
        self.note_unused(section, f"{key}.")
        batch, params, system = block.plugin_name == schema.BATCH, block.configuration.request_params, ""
        if section.persona:
            with self.at(f"{key}.persona"):
                self.find_persona(section.persona)
        if section.system_message_file:
            with self.at(f"{key}.systemMessageFile"):
                system = self.read(section.system_message_file)
        imported = self.imported(section.imports, f"{key}.import") if section.imports else {}
        execution = Execution(
            id=section.id or unnamed,
            key=key,
            prompts=self.prompts(section, key, batch),
            rounds=section.chain_runs,
            values=imported | section.properties,
            model=params.model,
            options=params.options(),
            json=section.response_format == "json",
            fix_json=section.fix_json,
            system=system,
            persona=section.persona,
        )
        rows = self.rows(section.data_file, f"{key}.dataFile") if batch else [{}]
        found = [replace(execution, values=execution.values | row) for row in rows]
        for one in found[:1]:
            self.warnings |= dict.fromkeys(_surely_unknown(one))
        return found

    def prompts(self, section: ExecutionSection, key: str, batch: bool) -> tuple[Prompt, ...]:
        names = [section.prompt] if batch and section.prompt else section.prompt_chain
        if not names:
            self.problems.append(f"{key}.{'prompt' if batch else 'promptChain'}: it must name a prompt file.")
        alone = set(map(_plain, section.excludes_message_history))
        for name in alone - set(map(_plain, names)):
            self.warn(f"{key}.excludesMessageHistory", f"{name} is not in the chain.{did_you_mean(name, names)}")
        for name in section.save_as.keys() - set(names):
            self.problems.append(f"{key}.saveAs: {name} is not in the chain.{did_you_mean(name, names)}")
        for name in section.ask_in_chat.keys() - section.save_as.keys():
            self.problems.append(f"{key}.askInChat: {name} must be in saveAs too, which says where the answer goes.")
        prompts = []
        for place, name in enumerate(names):
            with self.at(f"{key}.prompt" if batch else f"{key}.promptChain[{place}]"):
                if not (template := self.read(name)).strip():
                    raise UserError(f"{name} is empty.")
                saved, question = section.save_as.get(name, ""), section.ask_in_chat.get(name, "")
                prompts.append(Prompt(name, template, _plain(name) in alone, saved, question))
        return tuple(prompts)

    def imported(self, section: Import, key: str) -> dict[str, str]:
        self.note_unused(section, f"{key}.")
        values, file = {}, section.properties_file
        with self.at(f"{key}.propertiesFile"):
            lists = self.lists(file)
            for name, index in section.properties.items():
                with self.at(f"{key}.properties.{name}"):
                    if not isinstance(choices := lists.get(name), list):
                        raise UserError(f"{file} has no list of that name.{did_you_mean(name, lists.keys() - {name})}")
                    if not 1 <= index <= len(choices):
                        raise UserError(f"{file} has {plural(len(choices), 'value')}, counted from 1, and no {index}.")
                    values[name] = as_text(choices[index - 1])
        return values

    def rows(self, file: str, key: str) -> list[dict[str, str]]:
        with self.at(key):
            if not file:
                raise UserError("it is missing.")
            lists = self.lists(file)
            lengths = {len(values) if isinstance(values, list) else 0 for values in lists.values()}
            if len(lengths) != 1 or 0 in lengths:
                raise UserError(f"{file} must hold lists of one length.")
            return [dict(zip(lists, map(as_text, row), strict=True)) for row in zip(*lists.values(), strict=True)]
        return []

    def lists(self, file: str) -> dict[str, Any]:
        try:
            data = json.loads(self.read(file))
        except json.JSONDecodeError as error:
            raise UserError(f"{file}, line {error.lineno}, is not JSON: {error.msg.lower()}.") from None
        if not isinstance(data, dict):
            raise UserError(f"{file} must be a JSON object of lists.")
        return data

    def read(self, name: str) -> str:
        folder = self.path.parent
        file = folder / _plain(name)
        if not file.is_file():
            raise UserError(f"there is no file {name}.{did_you_mean(name, (near.name for near in folder.iterdir()))}")
        # Projects are passed around, and what they name is sent to a model's server.
        if file.resolve().suffix != ".prompt" and not file.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"{name} is outside the project's folder, where only .prompt files may be.")
        return read_text(file)


def _plain(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _surely_unknown(execution: Execution) -> Iterator[str]:
    """After the first JSON reply any name may have a value, so only the run itself can tell."""
    values = dict(execution.values)
    for prompt in execution.prompts[: 1 if execution.json else None]:
        yield from prompt.unknown(values)
        values[prompt.save_as] = ""
