"""The pieces of a formula, and how they are written on a line so that their grouping is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import Literal

from greenroom.adapters.streaming import symbols

Kind = Literal[
    "value", "word", "fraction", "root", "group", "function", "operator", "relation", "open", "close", "mark", "space"
]
Rows = tuple[tuple[str, ...], ...]

_STARTS_VALUE = ("value", "word", "fraction", "root", "group", "function", "open")
_ENDS_VALUE = ("value", "word", "fraction", "root", "group", "close")
# The top, middle and bottom of a bracket that is several lines high.
_TALL = {"(": "⎛⎜⎝", ")": "⎞⎟⎠", "[": "⎡⎢⎣", "]": "⎤⎥⎦", "{": "⎧⎨⎩", "}": "⎫⎬⎭"}


@dataclass(frozen=True, slots=True)
class Atom:
    text: str
    kind: Kind = "value"
    gap: bool = False  # the source has a space before it
    scripts: str = ""
    rows: Rows = ()  # it is a grid, of which `text` is the form on one line
    brackets: str = ""  # the grid's


def atom_of(character: str) -> Atom:
    kinds: dict[str, Kind] = {
        symbols.RELATIONS: "relation",
        symbols.OPERATORS: "operator",
        symbols.BIG_OPERATORS: "function",
        symbols.OPENERS: "open",
        symbols.CLOSERS: "close",
        ",;:/!": "mark",
    }
    return Atom(character, next((kind for members, kind in kinds.items() if character in members), "value"))


def grid(rows: Rows, brackets: str) -> Atom:
    opening, closing = tuple(brackets or "[]")
    if closing == " ":  # cases
        return Atom("{" + "; ".join(", ".join(row) for row in rows) + "}", rows=rows, brackets=brackets)
    return Atom(
        opening + "; ".join(", ".join(row) for row in rows).replace(", |, ", " | ") + closing,
        rows=rows,
        brackets=brackets,
    )


def outermost(atoms: Sequence[Atom]) -> list[Atom]:
    """The atoms that are in no brackets. A bracketed stretch counts as its closing bracket."""
    found, depth = [], 0
    for atom in atoms:
        depth += (atom.kind == "open") - (atom.kind == "close")
        if depth <= 0:
            found.append(atom)
    return found


def is_product(atoms: Sequence[Atom]) -> bool:
    """Whether it needs no brackets before a `/`, as `2x` and `-b` do not."""
    outer = outermost(atoms[1:] if atoms[1:] and atoms[0].text in ("-", "−") else atoms)
    called = [after.kind == "close" for atom, after in pairwise(outer) if atom.kind == "function"]
    return all(called) and all(
        atom.text == "!" or (atom.kind in ("value", "word", "root", "close", "function") and " " not in _bare(atom))
        for atom in outer
    )


def is_single(atoms: Sequence[Atom]) -> bool:
    """Whether it needs no brackets after a `/`, as `x²`, `n!` and `(a+b)` do not."""
    outer = [atom for atom in outermost(atoms) if atom.text != "!"]
    return len(outer) == 1 and is_product(outer)


def _bare(atom: Atom) -> str:
    return atom.text if atom.kind == "word" else ""


def bracketed(atoms: Sequence[Atom], needless: bool = False) -> str:
    return write(atoms) if needless else f"({write(atoms)})"


def script(atoms: Sequence[Atom], mark: str) -> str:
    """What follows `^` or `_`: in small characters if Unicode has them all."""
    text, small = write(atoms, tight=True), symbols.RAISED if mark == "^" else symbols.LOWERED
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return mark + (text if len(text) == 1 else f"({text})")


def write(atoms: Sequence[Atom], tight: bool = False) -> str:
    return "".join(_spaced(atoms, tight)).strip()


def draw(atoms: Sequence[Atom]) -> list[str]:
    """As lines of fixed width, with each grid's rows under each other."""
    blocks = [
        _block(atom, text) if atom.rows[1:] else [text] for atom, text in zip(atoms, _spaced(atoms, False), strict=True)
    ]
    height = max(map(len, blocks), default=0)
    lines = [""] * height
    for block in blocks:
        above, width = (height - 1) // 2 - (len(block) - 1) // 2, max(map(len, block))
        padded = zip_longest(lines, [""] * above + block, fillvalue="")
        lines = [line + more.ljust(width) for line, more in padded]
    return [line.rstrip() for line in lines]


def _block(atom: Atom, written: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip_longest(*atom.rows, fillvalue="")]
    opening, closing = tuple(atom.brackets or "  ")
    align, lines = str.ljust if closing == " " else str.rjust, []
    for number, row in enumerate(atom.rows):
        level = 0 if number == 0 else 2 if number == len(atom.rows) - 1 else 1
        left, right = (_TALL.get(bracket, bracket * 3)[level] for bracket in (opening, closing))
        cells = "  ".join(map(align, (*row, *[""] * len(widths)), widths))
        lines.append(f"{' ' * written.startswith(' ')}{left} {cells} {right}{atom.scripts * (number == 0)}")
    return lines


def _spaced(atoms: Sequence[Atom], tight: bool) -> list[str]:
    """Each atom's text, with the brackets that its neighbours call for and the space before it."""
    nothing = Atom("", "space")
    solid = [nothing, *(atom for atom in atoms if atom.kind != "space"), nothing]
    texts, at, asked, owed = [], 0, False, False
    for atom in atoms:
        if atom.kind == "space":
            texts.append("")
            asked = True
            continue
        before, _, after = solid[at : at + 3]
        at += 1
        between = atom.kind == "relation" or (atom.kind == "operator" and before.kind in _ENDS_VALUE)
        airy = between and not tight and (atom.kind == "relation" or atom.gap or after.gap)
        text = (f"({atom.text})" if _needs_brackets(before, atom, after) else atom.text) + atom.scripts
        space = asked or owed or airy or _needs_space(before, atom, text, tight)
        texts.append(" " * (space and before is not nothing) + text)
        asked, owed = False, airy
    return texts


def _is_mixed_number(whole: Atom, atom: Atom) -> bool:
    digits = whole.text + whole.scripts + atom.text.replace("/", "", 1) + atom.scripts
    return atom.kind == "fraction" and whole.text.isdecimal() and digits.isdecimal()


def _needs_brackets(before: Atom, atom: Atom, after: Atom) -> bool:
    bound = bool(atom.scripts) or after.text == "!"
    divides = before.text in ("/", "÷")
    # A unit or a remark is not a factor.
    multiplied = after.kind in _STARTS_VALUE and after.kind != "word"
    match atom.kind:
        case "fraction":
            factor = before.kind in _ENDS_VALUE and before.kind != "word" and not _is_mixed_number(before, atom)
            argument = before.kind == "function" and before.text not in symbols.BIG_OPERATORS
            return bound or divides or multiplied or factor or argument or after.text in ("/", "÷")
        case "root":
            return bound or (multiplied and not atom.text.endswith(")"))
        case "group":
            return bound or divides or before.kind == "function" or after.text == "/"
    return False


def _needs_space(before: Atom, atom: Atom, text: str, tight: bool) -> bool:
    if before.kind == "function":
        return atom.kind not in ("close", "mark") and (
            not text.startswith(("(", "[")) or "_" in before.scripts or before.text in symbols.BIG_OPERATORS
        )
    if before.kind in _ENDS_VALUE and atom.kind in _STARTS_VALUE:
        # Run together, `x_b` and `y` would read as `x_by`, and 2 and 1/2 as 21/2.
        open_script = before.scripts[-2:-1] in ("^", "_") and atom.kind != "open"
        named = atom.kind == "function" and not tight
        unit = before.kind == "fraction" and atom.kind == "word"
        if open_script or named or unit or _is_mixed_number(before, atom):
            return True
    return atom.gap and not tight and before.kind not in ("open", "operator") and atom.kind != "close" and text != ";"


def with_brackets_on_grids(atoms: list[Atom]) -> list[Atom]:
    """Give a bare grid the brackets that stand around it, as in `\\left( \\begin{array}`."""
    done: list[Atom] = []
    for atom in atoms:
        bare = len(done) > 1 and done[-1].rows and not done[-1].brackets
        if bare and (brackets := done[-2].text + (atom.text or " ")) in ("()", "[]", "{}", "||", "‖‖", "{ "):
            done[-2:] = [replace(grid(done[-1].rows, brackets), gap=done[-2].gap, scripts=atom.scripts)]
        else:
            done.append(atom)
    return [atom for atom in done if atom.text or atom.scripts or atom.kind == "space"]
