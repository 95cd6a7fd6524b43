"""The tool commands: a tool does the work, the persona words it, and code adds what must be exact."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Button, Notice, Source
from greenroom.bot.features.lookups import tools
from greenroom.bot.memory import traces
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Ask, Feature, Request, command
from greenroom.bot.reply.citations import conclude
from greenroom.bot.reply.followups import as_lines, last_exchanges, standing_alone
from greenroom.bot.reply.linking import link_lines, without_other_links
from greenroom.bot.tools.wiki import languages

FROM_SOURCES = (
    "Answer from the numbered sources alone, with no outside knowledge, in the language of the question. Cite them "
    "by number, like [1], and write no links. Where they do not answer the question, or a part of it, say so."
)
GAPS = " The look-up found no answer to some or all of it: say that plainly, and do not fill the gap."
CALCULATED = (
    "A calculator has worked this out: its result is the source, and is shown under your words with any picture. "
    "Give that result briefly and exactly. Do no arithmetic of your own."
)
COMPOSED = (
    "The source is an image prompt that is shown under your words, ready to copy. Introduce it in a sentence or two "
    "without repeating it. No image has been made."
)


@command("Tools", prefix=True, example="Which is heavier, Jupiter or Saturn, and by how much?")
async def wiki(request: Request, question: str) -> Ask:
    """Research a question on Wikipedia.

    A question with several parts is split, and each part is looked up. Start with a language code, as in
    `de: Wer war Goethe?`, to choose the Wikipedia.
    """
    bare = languages.named(question)[1]
    whole = await standing_alone(request, bare)
    wanted = question.removesuffix(bare) + whole
    research = await request.services.tools.research(wanted, request.helper(), request.screen.progress)
    remarks = [
        *_reading(bare, whole),
        *research.caveats,
        *research.calculations,
        *(tr("Nothing found for: {gap}", gap=gap) for gap in research.gaps),
    ]
    linked = partial(_with_links, question, remarks, research.quoted_links)
    instruction = FROM_SOURCES + (GAPS if research.gaps else "")
    return Ask(question, research.sources, instruction, conclude=linked, work=research.work)


@command("Tools", menu="help", prefix=True, example="15% of 1,250.5")
async def math(request: Request, problem: str) -> Ask:
    """Work out an expression, an equation or a word problem.

    Try `1/3 + 1/6`, `x + y = 10, x - y = 2`, `integrate x^2 from 0 to 1`, `det [[1, 2], [3, 4]]`, `5 km in miles`
    or `plot sin(x)/x`.
    """
    earlier = await _with_results(request, await last_exchanges(request))
    worked = await request.services.tools.calculate(problem, request.helper(), request.screen.progress, earlier)
    under = Notice(worked.caveat, block=worked.text, files=worked.files)
    source = Source("Calculator", f"{worked.text}\n\n{worked.caveat}".strip())
    return Ask(problem, [source], CALCULATED, conclude=lambda words, _: (words, under), work=source.text)


@command("Tools", menu="help", prefix=True, example="Who won the last World Cup?")
async def google(request: Request, question: str) -> Ask:
    """Search the web.

    A question that needs several searches gets them. Only the results' snippets are read, never the pages.
    """
    whole = await standing_alone(request, question)
    searched = await request.services.tools.search_web(whole, request.helper(), request.screen.progress)
    linked = partial(_with_links, question, [*_reading(question, whole), *searched.gaps], ())
    instruction = FROM_SOURCES + (GAPS if searched.gaps else "")
    return Ask(question, searched.sources, instruction, conclude=linked, work=searched.work)


@command("Tools", menu="help", prefix=True, example="a lighthouse in a storm --ar 16:9")
async def midjourney(request: Request, idea: str) -> Ask:
    """Turn an idea into an image prompt that you can copy.

    Add `--ar 16:9`, `--s 250` or `--seed 7` to choose those yourself. It makes no image.
    """
    prompt = await request.services.tools.image_prompt(idea, request.helper(), request.screen.progress)
    under = Notice(block=prompt)
    return Ask(idea, [Source("Image prompt", prompt)], COMPOSED, conclude=lambda words, _: (words, under))


async def _with_results(request: Request, turns: Sequence[Turn]) -> str:
    """The talk, with the calculator's own results: a persona may have rounded one, or left it out."""
    sums = {turn.id for turn in turns if turn.command == "math"}
    lines = []
    for turn in turns:
        if sums.intersection(turn.answers) and (trace := await traces.read(request.services.redis, turn)):
            lines += [f"Calculator: {line}" for line in trace.work.partition("\n\n")[0].split("\n")]
        # Nobody's name can pass for the calculator's.
        lines.append(re.sub("^Calculator:", "Someone:", as_lines([turn], 0)))
    return "\n".join(lines)


def _reading(question: str, whole: str) -> list[str]:
    """Words of the conversation went into the search, so the asker is shown which."""
    return [tr("Looked up as: {whole}", whole=whole)] if whole != question else []


def _with_links(
    question: str, remarks: Sequence[str], quoted: Collection[str], words: str, sources: Sequence[Source]
) -> tuple[str, Notice]:
    """The words without invented links or citations, and the links of what was cited; of everything, if nothing was."""
    words = conclude(without_other_links(words, sources), sources, question)[0] or "…"
    return words, Notice(
        "\n".join([*remarks, *link_lines(words, sources, quoted)]),
        buttons=[Button(tr("How I found this"), "/why work")],
    )


feature = Feature(commands=[wiki, math, google, midjourney], tools=[tools.calculate, tools.wikipedia, tools.web_search])
