"""What `greenroom chain run` does."""

from collections.abc import Callable
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import plural
from greenroom.bot.features.chains.installed import installed
from greenroom.bot.features.chains.project import SLOT, Project, load_project
from greenroom.bot.features.chains.record import ExecutionRun, claim_folder, file_name, plan
from greenroom.bot.features.chains.runner import Runner
from greenroom.bot.personas.roster import choose, installed_personas
from greenroom.bot.personas.schema import Persona
from greenroom.console import console, errors
from greenroom.pages import write_page
from greenroom.wiring import open_models

AT_ONCE = 8


async def run_project(
    settings: Settings, project: Path, block: str, model: str, dry_run: bool, out: Path | None
) -> bool:
    """Return whether every execution finished."""

    def find_persona(name: str) -> Persona:
        return choose(name, installed_personas(settings))

    path = project if project.exists() else installed(settings).get(str(project), project)
    loaded = load_project(path, find_persona)
    loaded = loaded.only(block) if block else loaded
    for warning in loaded.warnings:
        errors.print(f"Warning: {warning}", style="yellow")
    if dry_run:
        _preview(loaded, model)
        return True
    takes = await _run(settings, loaded, model, out or Path("output", file_name(loaded.name)), find_persona)
    return all(take.done for take in takes)


def _preview(project: Project, model: str) -> None:
    for block in project.blocks:
        for execution in block.executions:
            calls, values = plural(block.runs * execution.steps, "call"), dict(execution.values)
            console.print(
                f"{block.id} / {execution.id}: {calls} to {model or execution.model or 'the default model'}",
                style="bold",
            )
            for place, prompt in enumerate(execution.prompts):
                awaited = {name: f"<{name}, if a reply gives it>" for name in SLOT.findall(prompt.template)}
                console.print(f"--- {prompt.file}{', sent alone' if prompt.alone else ''}", style="dim")
                console.print(prompt.fill(awaited | values if execution.json and place else values).strip() + "\n")
                values[prompt.save_as] = f"<the reply to {prompt.file}>"
    console.print(f"The project is in order. It would make {plural(project.calls, 'call')}; none was made.")


async def _run(
    settings: Settings, project: Project, model: str, out: Path, find_persona: Callable[[str], Persona]
) -> list[ExecutionRun]:
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    task, warned = bar.add_task("Prompts", total=project.calls), set(project.warnings)

    def changed(take: ExecutionRun) -> None:
        for warning in take.progress.warnings:
            if warning not in warned:
                warned.add(warning)
                errors.print(f"Warning: {warning}", style="yellow")
        bar.advance(task, take.execution.steps - take.progress.step if take.error else 1)
        if take.error or take.done:
            place = f"{take.block} / run {take.run} / {take.execution.id}"
            errors.print(f"{place}: {take.error or 'done'}", style="red" if take.error else "green")

    async with open_models(settings.model_copy(update={"model": model or settings.model})) as models:
        if settings.local_model:
            errors.print(f"With no API key or server set, the local {models.default} answers every prompt.")
        folder = claim_folder(out)
        takes = plan(project, folder)
        # A local model answers one call at a time, and a call's time must not count its wait for the others.
        at_once = settings.model_concurrency or (1 if settings.local_model else AT_ONCE)
        try:
            with bar:
                await Runner(settings, models, folder, find_persona, model, changed).run(takes, at_once)
        finally:
            write_page(folder / "report.html", "chain.html", project=project, takes=takes)
    _summarise(takes, folder)
    return takes


def _summarise(takes: list[ExecutionRun], folder: Path) -> None:
    done, calls = sum(take.done for take in takes), sum(len(take.exchanges) for take in takes)
    spent = f"{plural(calls, 'call')} and {plural(sum(take.tokens for take in takes), 'token')}"
    console.print(f"{done} of {plural(len(takes), 'execution')} finished, with {spent}.")
    console.print(f"Read them in {folder / 'report.html'}; the requests, responses and metrics.csv are beside it.")
