"""What people type, and the line that they get back."""

from contextlib import suppress
from fractions import Fraction
from io import BytesIO

import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image

from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths import arithmetic, engine
from greenroom.bot.tools.maths.parser import parse
from greenroom.bot.tools.maths.tree import NotMaths


def worked(text):
    problem = parse(text)
    return arithmetic.work_out(problem) or engine.work_out(problem)


def table(text):
    return [tuple(cell.strip() for cell in line.split("  =>  ")) for line in text.strip().splitlines()]


RESULTS = r"""
1/3 + 1/6  =>  = 1/2 = 0.5
0.1 + 0.2  =>  = 0.3
2/3  =>  2/3 ≈ 0.666666666667
2^100  =>  = 1267650600228229401496703205376 ≈ 1.26765060023e+30
10 - 3 - 2  =>  = 5
-2^2  =>  = -4
2^3^2  =>  = 512
2**-1  =>  = 0.5
007 + .5  =>  = 7.5
15% of 80  =>  = 12
What's 15 percent of 200?  =>  = 30
80 + 15%  =>  80 * (1 + 15%) = 92
20% off $80  =>  = 64
10% + 5%  =>  = 0.15
30 is what percent of 120  =>  = 25
10 % 3  =>  mod(10, 3) = 1
1,250.5 × 2 ÷ 4  =>  = 625.25
1.250,5 * 2  =>  = 2501
1 000 000 / 4  =>  = 250000
1,00,000 + 1  =>  = 100001
1 1/2 + 2½  =>  = 4
√16 + √(9)  =>  = 7
2√2  =>  ≈ 2.82842712475
3² + 4²  =>  = 25
5 x 3 =  =>  = 15
１２＋３ − ٤  =>  = 11
2 million times 3  =>  = 6000000
0x10 + 1  =>  = 17
\frac{1}{2} + \sqrt{4}  =>  = 2.5
5! = 120  =>  is true
5!=120  =>  5! = 120 is true
0.1 + 0.2 = 0.4  =>  is false
(-8)^(1/3)  =>  = -2
(1+2i)(3-i)  =>  = 5 + 5*i
sin(30°)  =>  = 0.5
sin^2 x + cos^2 x  =>  = 1
asin(0.5) in degrees  =>  = 30
log(1000)  =>  log10(1000) = 3
log_2(8)  =>  = 3
gcd(12,180)  =>  = 12
sqrt(1,600)  =>  = 40
round(2.675, 2)  =>  = 2.68
mean of 1, 2, 3 and 4  =>  = 2.5
|-3| + 2|1-5|  =>  = 11
factor 360  =>  = 2^3 * 3^2 * 5
2x + 3 = 11  =>  x = 4
solve x^2 - 5x + 6 = 0  =>  x = 2 | or | x = 3
x + y = 10, x - y = 2  =>  x = 6 | y = 4
solve 2x + y = 3 for y  =>  y = 3 - 2*x
apples + pears = 10; apples - pears = 2; apples * pears  =>  apples * pears = 24
cost = 7 * 3; 50 - cost  =>  50 - cost = 29
x = x + 1  =>  There is no solution.
2(x+1) = 2x + 2  =>  every value at which it is defined.
sin(x) = 1/2  =>  repeats every 2*pi.
cos(x) = x  =>  x ≈ 0.739085133215
x^2 < 4  =>  -2 < x < 2
1 < x <= 3  =>  | 1 < x <= 3
expand (x+1)^2  =>  = x^2 + 2*x + 1
factor x^2 - 1  =>  = (x - 1)*(x + 1)
derivative of x^3  =>  = 3*x^2
d/dx x^2 at x = 3  =>  = 6
diff(log(x), x)  =>  = 1/x
integrate 2x dx  =>  = x^2 + C
integrate x^2 from 0 to 1  =>  = 1/3 ≈ 0.333333333333
integrate t^2 dt from t=0 to 3  =>  = 9
integrate(sin(x), (x, 0, pi))  =>  = 2
limit of sin(x)/x as x -> 0  =>  = 1
sum of i^2 for i from 1 to 10  =>  = 385
det [[1,2],[3,4]]  =>  = -2
[[1,2],[3,4]] * [[5,6],[7,8]]  =>  = [[19, 22], [43, 50]]
inverse of [[1,2],[3,4]]  =>  = [[-2, 1], [3/2, -1/2]]
[[1,1],[1,-1]] * [x,y] = [3,1]  =>  x = 2 | y = 1
5 km in miles  =>  ≈ 3.10685596119 mi
convert 5 ft 3 in to cm  =>  = 160.02 cm
5'11" in cm  =>  = 180.34 cm
212 F to C  =>  = 100 °C
-40 °C in °F  =>  = -40 °F
60 mph * 2 h  =>  = 120 mi
100 km / 2 h  =>  = 50 km/h
1/2 gallon in l  =>  = 1.892705892 l
speed = 120 km / 2 hours; speed * 30 min  =>  = 30 km
d = 5 km + 300 m in cm  =>  d in cm = 530000 cm
apples = 2 pears; pears = 3  =>  apples = 6
3 kg + 500 g  =>  = 3.5 kg
2 GB in mb  =>  = 2000 MB
how many feet in a mile  =>  = 5280 ft
(1.898 × 10^27 kg) - (5.683e26 kg)  =>  = 1.3297e+27 kg
"""

REFUSALS = """
1,5 + 2  =>  Does 1,5 mean 1.5, or two numbers?
1,5 m to cm  =>  Does 1,5 mean 1.5
0,250 * 4  =>  Does 0,250 mean 0.250
max(1,250, 3)  =>  one number or several?
6/2(1+2)  =>  Do you mean (6/2)*(1 + 2) or 6/(2(1 + 2))?
1/2x  =>  Do you mean (1/2)*x or 1/(2x)?
e^2x  =>  Do you mean e^(2x)
sin(30)  =>  degrees or radians?
diff(a*b)  =>  Which variable
9**9**9  =>  too large
9^9^9 m  =>  too large
x + 9^9^9  =>  too large
1e999999999  =>  too large
(10^9)!  =>  too large
exp(exp(exp(10)))  =>  too large
[[1,2],[3,4]]^(10^9)  =>  too large
1/0  =>  division by zero
0^-1  =>  division by zero
5 mod 0  =>  division by zero
x/(1-1)  =>  division by zero
5 km / 0 h  =>  division by zero
tan(pi/2)  =>  undefined
lim x->0 1/x  =>  does not exist
integrate 1/x from -1 to 1  =>  does not converge
[[1,2],[2,4]]^-1  =>  no inverse
[[1,2],[3]]  =>  same number of values
3 kg + 2 m  =>  do not fit together
plot x*y  =>  one variable only
plot sqrt(-1-x^2)  =>  no real values
$5 + €3  =>  exchange rates
(1 + 2  =>  ends too early
"""


@pytest.mark.parametrize(("text", "ending"), table(RESULTS))
def test_notation_gives_the_exact_result(text, ending):
    assert " | ".join(worked(text).lines).endswith(ending)


@pytest.mark.parametrize(("text", "reason"), table(REFUSALS))
def test_what_is_ambiguous_or_has_no_value_is_explained(text, reason):
    with pytest.raises(UserError) as refusal:
        worked(text)
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    "text", ["(" * 900 + "1" + ")" * 900, "-" * 1500 + "1", "1*" * 500 + "1", "1+" * 2000, "1;" * 99]
)
def test_limits_are_stated(text):
    with pytest.raises(UserError, match=r"nested too deeply|limit is|up to 20"):
        worked(text)


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getpid()", "().__class__", "open(1)", "eval(1)", "lambda: 1", "Tom pays 1,5 and has 3 left"],
)
def test_code_and_prose_are_not_maths(text):
    with pytest.raises(NotMaths):
        worked(text)


def test_a_long_sum_and_a_sum_over_lines_are_read():
    assert worked("+".join(["12"] * 500)).value == "6000"
    assert worked("1 +\r\n2\n+ 3").lines == ("1 + 2 + 3 = 6",)
    assert worked("x + y = 3\nx - y = 1").lines[-2:] == ("x = 2", "y = 1")


def test_a_huge_integer_comes_whole_in_a_file():
    result = worked("7^6000")
    assert "5,071 digits" in result.text
    assert int(result.files[0].data[-20:]) == pow(7, 6000, 10**20)


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        ("plot y = tan(x), x^2 from -2 to 2", "Plot of tan(x), x^2 for x from -2 to 2"),
        ("plot(sin(t), -3, 3)", "Plot of sin(t) for t from -3 to 3"),
    ],
)
def test_a_plot_is_a_picture_with_a_curve_in_it(text, caption):
    result = worked(text)
    colours = {colour for _, colour in Image.open(BytesIO(result.files[0].data)).convert("RGB").getcolors(1 << 20)}
    assert result.text == caption
    assert (0x1F, 0x77, 0xB4) in colours


def test_only_a_result_that_is_hard_to_read_is_typeset():
    assert Image.open(BytesIO(worked("ax^2 + bx + c = 0").files[0].data)).convert("L").getextrema() == (0, 255)
    assert not worked("2x = 4").files


def _combine(left, sign, right):
    (a, x), (b, y) = left, right
    sign = "+" if sign in "/÷" and not y else sign
    value = x + y if sign == "+" else x - y if sign in "-−" else x * y if sign in "*×" else x / y
    return f"({a} {sign} {b})", value


numbers = st.integers(0, 10**9).map(lambda cents: (f"{cents // 100:,}.{cents % 100:02}", Fraction(cents, 100)))
sums = st.recursive(numbers, lambda inner: st.builds(_combine, inner, st.sampled_from("+-−*×/÷"), inner), max_leaves=8)


@given(sums)
def test_arithmetic_is_exact_and_its_result_can_be_read_back(case):
    text, value = case
    result = worked(text)
    assert Fraction(result.value) == value
    assert Fraction(worked(str(parse(text).statements[0])).value) == value


PIECES = [*"0123456789+-*/^%!()[],.;=<|√x ²½°'", "1,000", "e", "sin", "max", " of ", " to ", " km", "plot ", "solve "]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_is_read_or_refused_plainly(text):
    with suppress(UserError):
        problem = parse(text)
        assert all(str(statement) for statement in problem.statements)
        arithmetic.work_out(problem)
