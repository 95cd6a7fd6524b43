"""One LaTeX formula as Unicode.

pylatexenc parses it. Its own text form is not used, because that writes `\\frac{a+b}{c}` as `a+b/c`.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pylatexenc import latexwalker as nodes
from pylatexenc.macrospec import EnvironmentSpec, LatexContextDb, MacroSpec

from greenroom.adapters.streaming import symbols
from greenroom.adapters.streaming.atoms import (
    Atom,
    atom_of,
    bracketed,
    draw,
    grid,
    is_product,
    is_single,
    outermost,
    script,
    with_brackets_on_grids,
    write,
)

# No command is given arguments here: each takes its own from what follows, as in TeX.
_CONTEXT = LatexContextDb()
_CONTEXT.set_unknown_macro_spec(MacroSpec(""))
_CONTEXT.set_unknown_environment_spec(EnvironmentSpec(""))
# Models write `50%` and mean no comment, `1{,}000` is one number, and `\\[2ex]` is a new row.
_TIDIED = re.compile(r"(?P<row>\\\\)(?:\[-?[\d.]+[a-z]{2}\])?|\\.|(?P<percent>%)|\{(?P<separator>[,.])\}", re.S)
_NEW_ROW, _NEW_CELL = "\\\\", "&"


@dataclass(frozen=True, slots=True)
class _Group:
    tokens: "deque[Token]"
    environment: str = ""  # or it is in braces
    columns: str = ""  # an array's, such as `cc|c`


Token = str | _Group  # a string is one character, or a command with its backslash


@dataclass(frozen=True, slots=True)
class Formula:
    inline: str
    lines: tuple[str, ...]  # where it has lines to itself
    fixed_width: bool  # those lines are a grid
    commands: int
    unknown: int  # of those; they stay as written
    to_typeset: str  # its source, if text serves it badly


@lru_cache(512)  # every preview of a reply has its formulas again
def read_formula(source: str) -> Formula | None:
    """None if it is not well-formed."""
    tidy = _TIDIED.sub(
        lambda found: "\\%" if found["percent"] else found["row"] or found["separator"] or found[0], source
    )
    reader = _Reader()
    try:
        parsed = nodes.LatexWalker(tidy, _CONTEXT, tolerant_parsing=False).get_latex_nodes()[0]
        rows = [reader.atoms(row) for row in _split(_tokens(parsed), _NEW_ROW)]
    except (nodes.LatexWalkerError, RecursionError):
        return None
    if not (inline := "; ".join(filter(None, map(write, rows)))):
        return None
    has_grid = any(atom.rows[1:] for row in rows for atom in row)
    lines = tuple(line for row in rows for line in draw(row) if line)
    wants_picture = (reader.has_matrix or reader.deepest_fraction > 2) and not reader.unknown
    in_the_font = not any(character > "\u03ff" and character.isalpha() for character in source)  # Latin and Greek
    return Formula(inline, lines, has_grid, reader.commands, reader.unknown, tidy * (wants_picture and in_the_font))


def _tokens(parsed: Iterable[Any]) -> deque[Token]:
    tokens: deque[Token] = deque()
    for node in parsed:
        if isinstance(node, nodes.LatexCharsNode):
            tokens.extend(re.sub(r"\s+", " ", node.chars))
        elif isinstance(node, nodes.LatexMacroNode):
            tokens.extend([f"\\{node.macroname}", *" " * bool(node.macro_post_space)])
        elif isinstance(node, nodes.LatexEnvironmentNode):
            _add_environment(tokens, node.environmentname.rstrip("*"), _tokens(node.nodelist))
        elif hasattr(node, "nodelist"):
            tokens.append(_Group(_tokens(node.nodelist)))
    return tokens


def _add_environment(tokens: deque[Token], name: str, body: deque[Token]) -> None:
    columns = _argument(body) if name in ("array", "alignat", "alignedat") else deque()
    if name not in symbols.LINES:
        tokens.append(_Group(body, name, "".join(token for token in columns if token in ("l", "c", "r", "|"))))
    elif [token for token in tokens if token != " "][-2:] == ["\\left", "\\{"]:  # a system of equations
        while tokens.pop() != "\\left":
            pass
        tokens.append(_Group(deque(token for token in body if token != _NEW_CELL), "cases"))
    else:
        tokens.extend(body)


def _split(tokens: Iterable[Token], separator: str) -> list[deque[Token]]:
    pieces: list[deque[Token]] = [deque()]
    for token in tokens:
        if token == separator:
            pieces.append(deque())
        else:
            pieces[-1].append(token)
    return pieces


def _peek(tokens: deque[Token]) -> Token:
    while tokens and tokens[0] == " ":
        tokens.popleft()
    return tokens[0] if tokens else ""


def _argument(tokens: deque[Token]) -> deque[Token]:
    if not _peek(tokens):
        return deque()
    token = tokens.popleft()
    return token.tokens if isinstance(token, _Group) and not token.environment else deque([token])


def _option(tokens: deque[Token]) -> deque[Token]:
    if _peek(tokens) != "[" or "]" not in tokens:
        return deque()
    return deque([tokens.popleft() for _ in range(tokens.index("]") + 1)][1:-1])


class _Reader:
    def __init__(self) -> None:
        self.commands = self.unknown = self.deepest_fraction = self._fractions = 0
        self.has_matrix = False

    def atoms(self, tokens: deque[Token]) -> list[Atom]:
        found: list[Atom] = []
        gap = after_command = False
        while tokens:
            token = tokens.popleft()
            if token in (" ", _NEW_CELL):
                gap = True
                continue
            if token in ("^", "_", "'"):
                base = found.pop() if found and found[-1].kind != "space" else Atom("")
                added = "′" if token == "'" else script(self._scripted(tokens), str(token))
                found.append(replace(base, scripts=base.scripts + added))
            elif token in ("\\over", "\\choose"):
                self.commands += 1
                return [(_fraction if token == "\\over" else _binomial)(found, self.atoms(tokens))]
            elif found and not gap and not found[-1].scripts and _continues_number(found[-1], token, tokens):
                found[-1] = replace(found[-1], text=f"{found[-1].text}{token}")
            elif new := self._read(token, tokens):
                # The space that ends a command's name is no gap between two factors.
                joined = after_command and found and found[-1].kind == "value" and new[0].kind in ("value", "open")
                found += [replace(new[0], gap=gap and not joined), *new[1:]]
            else:
                continue
            gap, after_command = False, isinstance(token, str) and token[1:].isalpha()
        return with_brackets_on_grids(found)

    def _next(self, tokens: deque[Token]) -> list[Atom]:
        atoms = self.atoms(_argument(tokens))
        return [replace(atom, gap=False) for atom in atoms[:1]] + atoms[1:]

    def _scripted(self, tokens: deque[Token]) -> list[Atom]:
        """A script can be a command with its arguments, as in `x_\\text{max}`."""
        if isinstance(token := _peek(tokens), str) and token.startswith("\\"):
            return self._read(tokens.popleft(), tokens)
        return self._next(tokens)

    def _read(self, token: Token, tokens: deque[Token]) -> list[Atom]:
        if isinstance(token, _Group):
            return [self._environment(token)] if token.environment else _as_one(self.atoms(token.tokens))
        if token.startswith("\\"):
            self.commands += 1
            return self._command(token[1:], tokens)
        return [Atom(" ", "space") if token == "~" else atom_of(token)]

    def _command(self, name: str, tokens: deque[Token]) -> list[Atom]:
        if name in ("operatorname", "tag", "hspace") and _peek(tokens) == "*":
            tokens.popleft()
        if name in symbols.LAYOUT_WITH_ARGUMENT or name == "hspace":
            _argument(tokens)
        if name in symbols.LAYOUT or name in symbols.LAYOUT_WITH_ARGUMENT:
            return []
        if name in symbols.SPACES or name == "hspace":
            return [Atom(" ", "space")]
        if name in symbols.SIZED:
            return self._delimiter(name, tokens)
        if name in symbols.FUNCTIONS:
            return [Atom(name, "function")]
        if name in symbols.FRACTIONS:
            self._fractions += 1
            self.deepest_fraction = max(self.deepest_fraction, self._fractions)
            fraction = _fraction(self._next(tokens), self._next(tokens))
            self._fractions -= 1
            return [fraction]
        if name in symbols.TEXTS:
            return _words(self._text(_argument(tokens)))
        if name in symbols.FONTS:
            atoms = self._next(tokens)
            is_name = len(atoms) > 1 and (text := write(atoms)).isascii() and text.isalpha()
            return [Atom(text, "word")] if is_name else _as_one(atoms)
        if name in symbols.ALPHABETS:
            return [
                Atom("".join(symbols.in_alphabet(one, symbols.ALPHABETS[name]) for one in write(self._next(tokens))))
            ]
        if name in symbols.ACCENTS or name in symbols.STROKES:
            return _marked(name, self._next(tokens))
        return self._construction(name, tokens) or [self._symbol(name, tokens)]

    def _construction(self, name: str, tokens: deque[Token]) -> list[Atom]:
        match name:
            case "sqrt":
                degree, under = script(self.atoms(_option(tokens)), "^"), self._next(tokens)
                plain = is_single(under) and not under[-1].scripts and under[-1].text != "!"
                sign = {"³": "∛", "⁴": "∜"}.get(degree, f"{degree}√")
                if degree.startswith("^"):
                    return [Atom(f"root({write(under)}, {degree[1:]})")]
                # After a factor, a small ⁿ would read as that one's power.
                root = sign + bracketed(under, plain)
                return [Atom(f"({root})" if sign[1:] else root, "root" if not sign[1:] else "value")]
            case "binom" | "dbinom" | "tbinom":
                return [_binomial(self._next(tokens), self._next(tokens))]
            case "operatorname":
                return [Atom(write(self._next(tokens)), "function")]
            case "pmod" | "tag":
                return _words(f" ({'mod ' * (name == 'pmod')}{write(self._next(tokens))})")
            case "mod" | "bmod":
                return [Atom("mod", "relation")]
            case "not":
                return [atom_of(unicodedata.normalize("NFC", write(self._next(tokens)) + "\u0338"))]
            case "overset" | "stackrel" | "underset":
                note, base = self._next(tokens), self._next(tokens) or [Atom("")]
                *rest, last = _as_one(base)
                return [*rest, replace(last, scripts=last.scripts + script(note, "_" if name == "underset" else "^"))]
            case "underbrace" | "overbrace":
                inside = self._next(tokens)
                return [Atom(bracketed(inside, is_single(inside)))]
            case "xrightarrow" | "xleftarrow":
                label = ", ".join(filter(None, [write(self.atoms(_option(tokens))), write(self._next(tokens))]))
                return [Atom(f"—{label}→" if name == "xrightarrow" else f"←{label}—", "relation")]
            case "ce":
                return _words(_chemistry(self._text(_argument(tokens))))
            case "\\":
                return [Atom(";", "mark"), Atom(" ", "space")]
        return []

    def _delimiter(self, name: str, tokens: deque[Token]) -> list[Atom]:
        """Bars say which side they are on only here. A dot is a bracket that is not drawn."""
        sides: dict[str, Any] = {"left": "open", "right": "close"}
        if _peek(tokens) == ".":
            tokens.popleft()
            return [Atom("")]
        return [replace(atom, kind=sides.get(name, atom.kind)) for atom in self._next(tokens)]

    def _symbol(self, name: str, tokens: deque[Token]) -> Atom:
        if character := symbols.symbol(name):
            return atom_of(character)
        self.unknown += 1
        text = f"\\{name}"
        while tokens and isinstance(tokens[0], _Group):
            text += f"{{{write(self._next(tokens))}}}"
        return Atom(text, "function")

    def _text(self, tokens: deque[Token]) -> str:
        text = ""
        while tokens:
            token = tokens.popleft()
            if isinstance(token, _Group):
                inside = self._text(token.tokens)
                text += f"({inside})" if text.endswith(("^", "_")) else inside
            elif len(token) == 1:
                text += token.replace("~", " ")
            else:
                text += write(self._read(token, tokens)) or " "
        return text

    def _environment(self, group: _Group) -> Atom:
        name = group.environment
        self.commands += 1
        self.unknown += name not in symbols.MATRICES and name not in symbols.CASES
        cells = [_split(line, _NEW_CELL) for line in _split(group.tokens, _NEW_ROW)]
        rows = [tuple(write(self.atoms(cell)) for cell in row) for row in cells]
        rows = [(*(cell.rstrip(",") for cell in row[:-1]), row[-1]) for row in rows if any(row)]
        if bar := group.columns.strip("|").find("|") + 1:  # as in an augmented matrix
            rows = [(*row[: bar - 1], "|", *row[bar - 1 :]) for row in rows]
        self.has_matrix |= name in symbols.MATRICES and len(rows) > 1
        return grid(tuple(rows), "{ " if name in symbols.CASES else symbols.MATRICES.get(name, ""))


def _continues_number(last: Atom, token: Token, tokens: deque[Token]) -> bool:
    if not (isinstance(token, str) and last.kind == "value" and last.text[:1].isdecimal()):
        return False
    following = tokens[0] if tokens and isinstance(tokens[0], str) else ""
    return token.isdecimal() or (token in (".", ",") and following.isdecimal())


def _as_one(atoms: list[Atom]) -> list[Atom]:
    """What braces hold together. It gets brackets where a neighbour would pull it apart."""
    if len(atoms) == 1 or is_single(atoms) or any(atom.rows for atom in atoms):
        return atoms
    return [Atom(write(atoms), "group" if atoms else "value")]


def _words(text: str) -> list[Atom]:
    space = [Atom(" ", "space")]
    return space * text.startswith(" ") + [Atom(text.strip(), "word")] + space * text.endswith(" ")


def _fraction(above: list[Atom], below: list[Atom]) -> Atom:
    differential = len(outermost(below)) == 2 and below[0].text in ("d", "∂") and above and above[0].text in ("d", "∂")
    bottom = bracketed(below, is_single(below) or bool(differential))
    return Atom(f"{bracketed(above, is_product(above))}/{bottom}", "fraction")


def _binomial(above: list[Atom], below: list[Atom]) -> Atom:
    return Atom(f"C({write(above)}, {write(below)})")


def _marked(name: str, atoms: list[Atom]) -> list[Atom]:
    text = write(atoms)
    if name in symbols.STROKES:
        stroked = "".join(character + symbols.STROKES[name] for character in text)
        return [Atom(stroked, "value" if is_product(atoms) else "group")]
    if len(atoms) == 1 and len(atoms[0].text) == 1:
        return [replace(atoms[0], text=atoms[0].text + symbols.ACCENTS[name])]
    return [Atom(f"{name.removeprefix('wide').replace('overrightarrow', 'vec')}({text})")]


def _chemistry(text: str) -> str:
    """mhchem's notation, in which a number after an element is a count."""
    raised, lowered = str.maketrans(symbols.RAISED), str.maketrans(symbols.LOWERED)
    text = text.replace("<=>", "⇌").replace("<->", "↔").replace("->", "→")
    text = re.sub(r"\^\(?(\d*[+-]|\d+)\)?", lambda charge: charge[1].translate(raised), text)
    return re.sub(r"(?<=[A-Za-z)\]])_?(\d+)", lambda count: count[1].translate(lowered), text)
