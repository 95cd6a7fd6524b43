"""LaTeX in a persona's words, as people see it."""

from io import BytesIO

import pytest
from PIL import Image
from rich.console import Console

from greenroom.adapters.discord import markup
from greenroom.adapters.streaming.formulas import readable, without_half_formula, worth_a_picture
from greenroom.adapters.streaming.markdown import read_markdown
from greenroom.adapters.streaming.typesetting import typeset
from greenroom.adapters.terminal.screen import PlainScreen, markdown
from greenroom.bot.base.messages import Speaker

MATRIX = r"\begin{pmatrix} 1 & -2 \\ 30 & 4 \end{pmatrix}"
FORMULAS = {
    r"\frac{a+b}{c}": "(a+b)/c",
    r"\frac{a}{bc}": "a/(bc)",
    r"\frac{1}{2}x": "(1/2)x",
    r"2\frac{1}{2}": "2 1/2",
    r"\frac12 + \frac{3}{40}": "1/2 + 3/40",
    r"\frac{\frac{a}{b}}{c}": "(a/b)/c",
    r"\frac{1}{2} \div \frac{3}{4}": "(1/2) ÷ (3/4)",
    r"\frac{a}{b}^2": "(a/b)²",
    r"\left(\frac{a}{b}\right)^2": "(a/b)²",
    r"\frac{(a+b)}{(c+d)(e+f)}": "(a+b)/((c+d)(e+f))",
    r"x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}": "x = (-b ± √(b² - 4ac))/(2a)",
    r"\frac{dy}{dx} = \frac{\partial f}{\partial x}": "dy/dx = ∂f/∂x",
    r"\frac{n!}{k!(n-k)!}": "n!/(k!(n-k)!)",
    r"\frac{\sin x}{x}": "(sin x)/x",
    r"{a+b \over c}": "(a+b)/c",
    r"{a+b}^2": "(a+b)²",
    r"\sqrt{2}x + \sqrt{2x} + \sqrt[3]{8}": "(√2)x + √(2x) + ∛8",
    r"e^{i\pi} + 1 = 0": "e^(iπ) + 1 = 0",
    r"e^{-x^2}": "e^(-x²)",
    r"x_{n+1} = 10^{-3}": "xₙ₊₁ = 10⁻³",
    r"v_\text{max} k_B T": "vₘₐₓ k_B T",
    r"\sum_{i=1}^{n} i^2": "∑ᵢ₌₁ⁿ i²",
    r"\int_0^\infty f(x)\,dx": "∫₀^∞ f(x) dx",
    r"\lim_{x \to 0} f'(x)": "lim_(x→0) f′(x)",
    r"2\pi r": "2πr",
    r"\log_2 n + \sin(\theta)": "log₂ n + sin(θ)",
    r"90^\circ": "90°",
    r"9.8 \text{ m/s}^2": "9.8 m/s²",
    r"\frac{\text{total cost}}{\text{days}}": "(total cost)/days",
    r"\$1{,}000 \times 5\% = \boxed{\$50}": "$1,000 × 5% = $50",
    r"x \in \mathbb{R}, x \not= 0": "x ∈ ℝ, x ≠ 0",
    r"\binom{n}{k} \equiv 1 \pmod{p}": "C(n, k) ≡ 1 (mod p)",
    r"\vec{v} \cdot \hat{n}": "v\u20d7 · n\u0302",
    r"\ce{2H2 + O2 -> 2H2O}": "2H₂ + O₂ → 2H₂O",
    r"|x| = \begin{cases} x, & x \ge 0 \\ -x, & \text{else} \end{cases}": "|x| = {x, x ≥ 0; -x, else}",
    r"\left[\begin{array}{cc|c} 1 & 2 & 3 \\ 4 & 5 & 6 \end{array}\right]": "[1, 2 | 3; 4, 5 | 6]",
    r"\left\{ \begin{aligned} x &= 1 \\ y &= 2 \end{aligned} \right.": "{x = 1; y = 2}",
    r"\frac{1}{2}\text{cup}": "1/2 cup",
    MATRIX: "(1, -2; 30, 4)",
    r"\alpha + \strange{x}": r"α + \strange{x}",
}
SENTENCES = {
    r"So \( \frac{1}{2} \times 6 = 3 \), and $x^2 \le 4$.": "So 1/2 × 6 = 3, and x² ≤ 4.",
    r"Boil $\rightarrow$ drain": "Boil → drain",
    r"It costs $5, so $n$ cost $5n$ and $2 \times 5$ is $10.": "It costs $5, so n cost 5n and 2 × 5 is $10.",
    r"The $n$th root of $ x^2 $, $f(x)$, $[0, 1)$ and $|x|$": "The nth root of x², f(x), [0, 1) and |x|",
    r"H$_2$O, CO\(_2\), 5 $\mu$m and $\text{Na}^+$": "H₂O, CO₂, 5 μm and Na⁺",
    "Thus\n$$\nE = mc^2\n$$\nand\n\\[\n\\frac{a}{b}\n\\]\nor $$y$$.": "Thus\nE = mc²\nand\na/b\nor y.",
    "\\begin{align*}\na &= b + c \\\\\n&= d\n\\end{align*}": "a = b + c\n= d",
    "\\begin{equation}\\label{e} a = b \\tag{1}\\end{equation}": "a = b (1)",
    "> $$\n> a^2\n> $$": "> a²",
    f"$$A = {MATRIX}^T$$": "```\nA = ⎛  1  -2 ⎞ᵀ\n    ⎝ 30   4 ⎠\n```",
    r"\[\left[\begin{array}{cc} a & b \\ c & d \end{array}\right]\]": "```\n⎡ a  b ⎤\n⎣ c  d ⎦\n```",
    r"The $1$st is \( 12 cm \)": "The 1st is 12 cm",
    "`$x^2$` gives $x^2$": "`$x^2$` gives x²",
    "面积是$\\pi r^2$。": "面积是πr²。",
}
AS_WRITTEN = [
    "It costs $5 and then $10, or $5-$10, $5/$10, $5,$6, $5+$6=$11 or ($5)($6).",
    "Between 5$ and 10$, 5$-10$, or 10 $ + 5 $ = 15 $.",
    "It is $1M-$2M. 100$/200$ more",
    "US$5 or CA$7, R$ 10 or R$ 20, $5k–$10k, $5 in US$",
    "Rated $$ to $$$, or $, $$ and $$ - $$.",
    "echo $HOME/$USER $PATH:$HOME ${A}${B} $a$b $1$2 $(pwd)/$x $? $# $@ $$ and kill $$",
    "$x = $y + $z; $a=$b; $_GET[$k]; $this->$name; awk '{print $1,$2}'; $< $@ $^",
    "$A$1:$B$2 and =$A1*B$2, $x.$y, $(a).on($b)",
    r"C:\Users\$name\alpha\$file, \\server\c$\beta\d$ and $env:TEMP\pi\$x or $HOME\docs$",
    r"sed 's/\(foo\)/\1/' and find . \( -name a -o -name b \) and grep '\(ab\)' or \(.*\)",
    r"PS1='\[\e[32m\]\u\[\e[0m\]\$ '",
    r"See \[1\], \[2-4\] and \[sic\], for \$5 or \$x\$",
    "```latex\n\\[ x^2 \\] and $y^2$\n```\n``$a^2$`` https://example.org/$a^2$",
    "```sh\necho $x^2$",
    r"Write \frac{a}{b} for a fraction, in \begin{document} or \begin{itemize} x \end{itemize}",
    r"Broken: $\frac{a}{b$ and \(x^{2\)",
    "$ ls\n$ cd ..\n$ echo a=b",
]


@pytest.mark.parametrize(("source", "shown"), FORMULAS.items())
def test_a_formula_keeps_its_meaning(source, shown):
    for opener, closer in (("$", "$"), (r"\( ", r" \)"), ("$$", "$$"), (r"\[", r"\]")):
        assert read_markdown(f"So {opener}{source}{closer}.").text == f"So {shown}."


@pytest.mark.parametrize(("source", "shown"), SENTENCES.items())
def test_formulas_are_found_in_every_form(source, shown):
    assert readable(source) == shown


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_prices_variables_paths_and_code_stay(text):
    assert readable(text) == text


def test_a_formula_is_not_read_as_markdown(capsys):
    source = r"**See** $\sum_{k \in S} x_{bc}$ and $a *b* c^*$"
    shown = "See ∑_(k∈S) x_(bc) and a * b * c*"
    rich = read_markdown(source)
    assert (rich.text, [span.style for span in rich.spans]) == (shown, ["bold"])
    assert r"∑\_(k∈S) x\_(bc)" in markup.render(rich)
    Console(width=80).print(markdown(source))
    PlainScreen().show(Speaker("Sage"), "$x^2$")
    assert [line.strip() for line in capsys.readouterr().out.splitlines()] == [shown, "Sage: x²"]


def test_no_preview_shows_half_a_formula():
    source = r"So \( \frac{1}{2} \) or $2x^2 \le \text{all of it}$, and" + f"\n$$\n{MATRIX}\n$$\nor\n{MATRIX}\nDone."
    for end in range(len(source) + 1):
        preview = readable(without_half_formula(source[:end]))
        assert readable(source).startswith(preview), source[:end]
    assert preview.endswith("Done.")


@pytest.mark.parametrize("text", ["It costs $5 a month", "It is $5. So", "Set $HOME to it", "```\n$x", "$5\nok"])
def test_a_price_does_not_hold_up_a_preview(text):
    assert without_half_formula(text) == text


def test_only_what_text_serves_badly_is_typeset():
    tower = r"\frac{1}{1+\frac{1}{1+\frac{1}{x}}}"
    assert worth_a_picture(rf"$x^2$, $\frac{{a}}{{b}}$, ${MATRIX}$, ${tower}$, `${MATRIX}^2$`, ${MATRIX}$") == [
        MATRIX,
        tower,
    ]
    one, two = (Image.open(BytesIO(typeset(formulas))) for formulas in ([MATRIX], [MATRIX, tower]))
    assert one.height < two.height and one.getextrema() == (0, 255)
    assert typeset([r"\hspace{9999em}" + MATRIX, r"\left("]) == b""
