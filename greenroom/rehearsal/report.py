"""Showing a rehearsal: in the terminal as it goes, then as a table and a page."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from rich.table import Table
from rich.text import Text

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import shorten
from greenroom.console import console, errors
from greenroom.pages import write_page
from greenroom.rehearsal.play import Rehearsal
from greenroom.rehearsal.results import Performance, Round, Verdict, check_rows, figure_rows
from greenroom.rehearsal.scenario import Scenario
from greenroom.wiring import open_models


async def rehearse_all(
    settings: Settings, scenario: Scenario, performances: list[Performance], user_model: str, report: Path
) -> None:
    def show(performance: Performance, round: Round) -> None:
        errors.print(f"{performance.label}, turn {len(performance.rounds)} of {len(scenario.lines())}", style="bold")
        for speaker, text in [(scenario.user.name, round.said), *((one.speaker, one.text) for one in round.shown)]:
            errors.print(printable(shorten(f"{speaker or 'Notice'}: {text}", 300)), style="dim")

    async with open_models(settings) as models:
        rehearsal = Rehearsal(settings, models, scenario, user_model or models.helper, show)
        try:
            for performance in performances:
                await rehearsal.play(performance)
        finally:
            if performances[0].model:
                write_report(report, rehearsal, performances)
    console.print(table(performances), soft_wrap=False)
    console.print(f"The report is in {report}")


def printable(text: str) -> str:
    """Without the control characters by which a model's words could drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def table(performances: Sequence[Performance]) -> Table:
    result = Table()
    for title in ("", *(performance.label for performance in performances)):
        result.add_column(Text(title), overflow="fold")
    for place, label, verdicts in check_rows(performances):
        result.add_row(Text(printable(f"{place}: {label}")), *map(_cell, verdicts))
    result.add_section()
    for name, values in figure_rows(performances):
        result.add_row(name, *map(Text, values))
    return result


def _cell(verdict: Verdict | None) -> Text:
    if not verdict:
        return Text("not reached")
    if verdict.passed:
        return Text("passed", "green")
    return Text.assemble(("FAILED", "bold red"), printable(f" {verdict.reason}"))


def write_report(path: Path, rehearsal: Rehearsal, performances: Sequence[Performance]) -> None:
    checks = check_rows(performances)
    write_page(
        path,
        "rehearsal.html",
        performances=performances,
        checks=checks,
        figures=figure_rows(performances),
        turns=max(len(performance.rounds) for performance in performances),
        user=rehearsal.scenario.user,
        user_model=rehearsal.user_model,
        improvised=any(line.improvise for line in rehearsal.scenario.lines()),
        judged=any(verdict and verdict.judged for *_, verdicts in checks for verdict in verdicts),
        when=f"{datetime.now(rehearsal.settings.zone):%Y-%m-%d %H:%M %Z}",
    )
