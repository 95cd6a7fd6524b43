"""`greenroom rehearse`."""

from pathlib import Path
from typing import Annotated

import typer

from greenroom.cli import common

app = typer.Typer()
REPORT = "rehearsal.html"


@app.command()
def rehearse(
    persona: Annotated[str, typer.Argument(help="A persona's name, or its YAML file.")],
    against: Annotated[str, typer.Option("--against", "--compare", help="A second version, to compare.")] = "",
    scenario: Annotated[Path | None, typer.Option(help="A YAML file of scripted lines and checks.")] = None,
    character: Annotated[str, typer.Option(help="Who the simulated user is.")] = "",
    goal: Annotated[str, typer.Option(help="What the simulated user wants.")] = "",
    turns: Annotated[int | None, typer.Option("--turns", "-n", min=1, max=500, help="6, or the script's own.")] = None,
    judge: Annotated[bool, typer.Option("--judge", help="Have a model judge whether the role held.")] = False,
    model: Annotated[str, typer.Option(help="The model that plays the persona.")] = "",
    user_model: Annotated[str, typer.Option(help="The model that plays the user and judges.")] = "",
    out: Annotated[Path, typer.Option(help="Where the HTML report goes.")] = Path(REPORT),
) -> None:
    """Try a persona on a simulated user, in a throw-away store. A failed check ends with status 1."""
    from greenroom.bot.base.messages import UserError
    from greenroom.bot.features.chains.files import read_yaml
    from greenroom.bot.personas.roster import installed_personas
    from greenroom.rehearsal.report import rehearse_all
    from greenroom.rehearsal.scenario import Scenario
    from greenroom.rehearsal.versions import versions

    settings = common.settings()
    with common.explained():
        performances = versions([persona, *filter(None, [against])], installed_personas(settings), model)
        plan = read_yaml(scenario, Scenario) if scenario else Scenario()
        plan.turns = turns or plan.turns
        plan.user.character, plan.user.goal = character or plan.user.character, goal or plan.user.goal
        plan.checks.role_held |= judge
        if user_model and settings.local_model:
            raise UserError("A local model plays every part, so --user-model needs OPENAI_BASE_URL or OPENAI_API_KEY.")
        report = _writable(out)
    chosen = settings.model_copy(update={"model": model or settings.model})
    common.run(rehearse_all(chosen, plan, performances, user_model, report))
    raise typer.Exit(0 if all(performance.passed for performance in performances) else 1)


def _writable(out: Path) -> Path:
    """Found out before the rehearsal, not after it."""
    report = out / REPORT if out.is_dir() or not out.suffix else out
    report.parent.mkdir(parents=True, exist_ok=True)
    new = not report.exists()
    report.open("a").close()
    if new:
        report.unlink()
    return report
