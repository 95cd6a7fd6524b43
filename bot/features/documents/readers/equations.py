"""Equations as one line of text, such as `x = (-b ± √(b^2 - 4ac))/(2a)`."""

import re
from typing import Any

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def linear(node: Any) -> str:
    if node is None or not isinstance(node.tag, str):
        return ""
    tag = node.tag.rpartition("}")[2]

    def part(name: str) -> str:
        return linear(node.find(MATH + name))

    def each(name: str) -> list[str]:
        return [linear(child) for child in node.findall(MATH + name)]

    def option(name: str, default: str) -> str:
        found = node.find(f"{MATH}{tag}Pr/{MATH}{name}")
        return default if found is None else str(found.get(MATH + "val", ""))

    match tag:
        case "t":
            return str(node.text or "")
        case "f":
            return f"{_grouped(part('num'))}/{_grouped(part('den'))}"
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + _script("_", part("sub")) + _script("^", part("sup"))
        case "sPre":
            return _script("_", part("sub")) + _script("^", part("sup")) + part("e")
        case "rad":
            return f"({part('e')})^(1/{part('deg')})" if part("deg") else f"√({part('e')})"
        case "nary":
            return f"{option('chr', '∫')}{_script('_', part('sub'))}{_script('^', part('sup'))} {part('e')}"
        case "d":
            return option("begChr", "(") + option("sepChr", "|").join(each("e")) + option("endChr", ")")
        case "func":
            return f"{part('fName')} {_grouped(part('e'))}"
        case "limLow" | "limUpp":
            return part("e") + _script("_" if tag == "limLow" else "^", part("lim"))
        case "acc" | "bar":
            return _grouped(part("e")) + option("chr", "\u0302" if tag == "acc" else "\u0305")
        case "m":
            return f"[{'; '.join(each('mr'))}]"
        case "mr" | "eqArr":
            return (", " if tag == "mr" else "; ").join(each("e"))
    return "".join(map(linear, node))


def linear_mathml(node: Any) -> str:
    """The same for the web's equations, once parsed as HTML."""
    parts = [linear_mathml(child) for child in node if not child.tag.startswith("annotation")]
    match node.tag, parts:
        case "mfrac", [above, below]:
            return f"{_grouped(above)}/{_grouped(below)}"
        case "msup" | "mover", [base, raised]:
            return base + _script("^", raised)
        case "msub" | "munder", [base, lowered]:
            return base + _script("_", lowered)
        case "msubsup" | "munderover", [base, lowered, raised]:
            return base + _script("_", lowered) + _script("^", raised)
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mroot", [base, degree]:
            return f"({base})^(1/{degree})"
        case "mtable" | "mtr", _:
            return ("; " if node.tag == "mtable" else ", ").join(parts)
    return str(node.text or "").strip() + "".join(parts)


def _grouped(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"[\d.]+|\w|\([^()]*\)", text) else f"({text})"


def _script(mark: str, text: str) -> str:
    return mark + _grouped(text) if text.strip() else ""
