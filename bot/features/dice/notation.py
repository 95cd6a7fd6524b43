"""Dice notation, and throwing what it says."""

import re
from random import Random

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import fold, shorten

MOST_DICE, MOST_SIDES, LONGEST = 200, 1_000_000, 200
HOW = translatable(
    "Write dice like d20, 2d6+1, 4d6kh3 (keep the highest 3), 4d6dl1 (drop the lowest), d20 advantage, d% or 4dF."
)
_TERM = re.compile(
    r" ?(?P<sign>[+-]?) ?(?:(?P<count>\d*)d(?P<sides>\d+|%|f)(?:(?P<rule>k[hl]?|d[hl])(?P<some>\d*))?|(?P<flat>\d+))"
)
_EDGE = re.compile(r" (?:with )?(dis(?:adv(?:antage)?)?|adv(?:antage)?)\b")


def throw(notation: str, random: Random) -> str:
    """Such as `2d6+1: [4, 3] + 1 = 8`, with dropped dice in parentheses. Words after the dice are their label."""
    if len(notation) > LONGEST:
        raise UserError(tr("A roll can be up to {most} characters long.", most=LONGEST))
    text = " ".join(fold(notation).replace("−", "-").replace("–", "-").split())
    edge = _EDGE.search(text)
    terms = _terms(_EDGE.sub("", text, 1))
    if sum(int(term["count"] or 1) for term in terms if term["sides"]) > MOST_DICE:
        raise UserError(tr("I can throw up to {most} dice at once.", most=MOST_DICE))
    total, shown = 0, []
    for term in terms:
        if term["flat"]:
            value, working = int(term["flat"]), term["flat"]
        else:
            value, working = _dice(term, random, edge[1] if edge else "")
            edge = None
        total += -value if term["sign"] == "-" else value
        shown += [term["sign"] or "+", working]
    return f"{shorten(notation, LONGEST)}: {' '.join(shown).removeprefix('+ ')} = {total}"


def _terms(text: str) -> list[re.Match[str]]:
    terms: list[re.Match[str]] = []
    end = 0
    while (term := _TERM.match(text, end)) and (term["sign"] or not terms):
        terms.append(term)
        end = term.end()
    # Whatever could be more notation is no label: leaving it out would give a wrong total.
    is_label = re.fullmatch(r"|[,:]? (?:#.*|(?!x ?\d)[^\W\d](?:(?![+-] ?\d).)*)", rest := text[end:])
    if not any(term["sides"] for term in terms) or not is_label or re.search(r"\b\d*d\d", rest):
        raise UserError(tr("I cannot read “{text}” as dice.", text=shorten(text, 40)) + " " + tr(HOW))
    return terms


def _dice(term: re.Match[str], random: Random, edge: str) -> tuple[int, str]:
    count, rule, some = int(term["count"] or 1), term["rule"], int(term["some"] or 1)
    low, high = (-1, 1) if term["sides"] == "f" else (1, int(term["sides"].replace("%", "100")))
    if not count or not 1 <= high <= MOST_SIDES:
        raise UserError(tr("Throw at least one die, with 1 to {most:,} sides.", most=MOST_SIDES))
    if edge and (count > 2 or rule or (count == 2 and high != 20)):
        raise UserError(tr("Advantage is for one die, as in d20+5 advantage. For more, write it like 3d6kh2."))
    if edge:
        count, rule = 2, "kl" if edge.startswith("dis") else "kh"
    keep = count if not rule else some if rule.startswith("k") else count - some
    if not 0 < keep <= count:
        raise UserError(tr("Of {count} dice, from 1 to {count} can be kept.", count=count))
    faces = [random.randint(low, high) for _ in range(count)]
    kept = sorted(range(count), key=faces.__getitem__, reverse=rule not in ("kl", "dh"))[:keep]
    shown = (str(face) if place in kept else f"({face})" for place, face in enumerate(faces))
    return sum(faces[place] for place in kept), f"[{', '.join(shown)}]"
