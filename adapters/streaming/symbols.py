"""LaTeX's names, and the Unicode that stands for them."""

import unicodedata
from contextlib import suppress

from latex2mathml.symbols_parser import convert_symbol


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


RAISED = dict(zip("0123456789+-−=()′°†*∗", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾′°†**", strict=True)) | {"∘": "°", "⊤": "ᵀ"}
RAISED |= dict(zip("abcdefghijklmnoprstuvwxyzHT", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴴᵀ", strict=True))
LOWERED = dict(zip("0123456789+-−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))

RELATIONS = "=<>≤≥≠≈≡∼≃≅∝≪≫⩽⩾≲≳≺≻⪯⪰∈∉∋⊂⊃⊆⊇⊊⊄⊈∣∤∥⊥⟂⊢⊨≔≜→←↔⇒⇐⇔⟶⟵⟷⟹⟸⟺↦⟼↪⇌"
OPERATORS = "+-−±∓×÷·⋅*∗∘∪∩∧∨⊕⊗∖⧵"
BIG_OPERATORS = "∑∏∐∫∬∭∮⋃⋂⨁⨂⋀⋁"
OPENERS, CLOSERS = "([{⟨⌊⌈", ")]}⟩⌋⌉"

FUNCTIONS = _names(
    "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln lg lim limsup liminf max min sup inf "
    "arg argmax argmin det dim ker deg gcd lcm hom Pr"
)
FRACTIONS = _names("frac dfrac tfrac cfrac nicefrac sfrac")
TEXTS = _names("text textrm textbf textit textsf texttt textnormal emph mbox hbox")
FONTS = _names("mathrm mathbf mathit mathsf mathtt boldsymbol bm pmb boxed fbox mathop mathbin mathrel substack")
ALPHABETS = {"mathbb": "DOUBLE-STRUCK", "mathcal": "SCRIPT", "mathscr": "SCRIPT", "mathfrak": "FRAKTUR"}
ACCENTS = _pairs(
    "hat:\u0302 widehat:\u0302 tilde:\u0303 widetilde:\u0303 bar:\u0304 dot:\u0307 ddot:\u0308 check:\u030c "
    "vec:\u20d7 overrightarrow:\u20d7"
)
STROKES = _pairs("overline:\u0305 underline:\u0332 cancel:\u0336 bcancel:\u0336 xcancel:\u0336")
SPACES = _names("quad qquad enspace thinspace space") | {",", ";", ":", ">", " ", "\n"}
LAYOUT = _names(
    "displaystyle textstyle scriptstyle limits nolimits nonumber notag hline rm bf it cal strut mathstrut ! "
    "tiny small normalsize large Large LARGE huge Huge"
)
LAYOUT_WITH_ARGUMENT = _names("label color textcolor phantom hphantom vphantom vspace cline")
SIZED = _names("left right middle") | {big + side for big in ("big", "Big", "bigg", "Bigg") for side in ("", *"lrm")}

# The brackets of each kind of grid, and the environments that only arrange lines.
MATRICES = _pairs("matrix:[] smallmatrix:[] pmatrix:() bmatrix:[] Bmatrix:{} vmatrix:|| Vmatrix:‖‖ array:")
CASES = _names("cases dcases rcases")
LINES = _names(
    "equation displaymath math align aligned alignat alignedat flalign eqnarray gather gathered multline split"
)

# Where the library's table has no entry, or a character that few fonts have.
_PLAINER = _pairs(
    "cdot:· cdotp:· dots:… dotsc:… dotsb:⋯ degree:° lvert:| rvert:| vert:| lVert:‖ rVert:‖ Vert:‖ |:‖ iff:⇔ implies:⇒ "
    "impliedby:⇐ emptyset:∅ varnothing:∅ setminus:∖ epsilon:ε varepsilon:ε perp:⊥ hbar:ħ sim:∼ lt:< gt:> triangle:△ "
    "square:□ checkmark:✓ textdegree:° euro:€ pounds:£ LaTeX:LaTeX TeX:TeX {:{ }:} %:% $:$ &:& #:# _:_"
) | {"colon": ":"}


def symbol(name: str) -> str | None:
    if name in _PLAINER:
        return _PLAINER[name]
    if not (name.isalpha() and (code := convert_symbol(f"\\{name}"))):
        return None
    character = chr(int(code, 16))
    return unicodedata.normalize("NFKC", character) if character > "\uffff" else character  # 𝜕 as ∂


def in_alphabet(letter: str, alphabet: str) -> str:
    """Such as ℝ for R. The letters that Unicode had first are named without `MATHEMATICAL`."""
    if letter.isascii() and letter.isalpha():
        name = f"{alphabet} {'CAPITAL' if letter.isupper() else 'SMALL'} {letter}"
        for known in (f"MATHEMATICAL {name}", name.replace("FRAKTUR", "BLACK-LETTER")):
            with suppress(KeyError):
                return unicodedata.lookup(known)
    return letter
