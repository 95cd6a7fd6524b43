"""What people type, and the line that they get back."""

from fractions import Fraction
from io import BytesIO

import pytest
from hypothesis import given, strategies as st
from PIL import Image

from greenroom.bot.base.messages import UserError
from greenroom.bot.tools.maths import engine
from greenroom.bot.tools.maths.calculator import at_once
from greenroom.bot.tools.maths.follow_up import previous_result
from greenroom.bot.tools.maths.parser import parse
from greenroom.bot.tools.maths.tree import NotMaths


def worked(text, earlier=""):
    lines = worked(earlier).lines if earlier else ()
    problem = parse(text, previous_result("".join(f"Calculator: {line}\n" for line in lines)))
    return at_once(problem) or engine.work_out(problem)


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
1/2 ÷ 1/4  =>  (1/2)/(1/4) = 2
1/2 / 1/4  =>  = 2
3 / 4 divided by 1 / 2  =>  = 1.5
12/4/3  =>  = 1
1800/12/30  =>  = 5
12 : 4  =>  = 3
6×10⁸ ÷ 2×10⁴  =>  = 30000
6x^2 ÷ 2x  =>  = 3*x
1/2 x + 3 = 5  =>  x = 4
1/2% of 200  =>  = 1
2 * 3/4 cup  =>  = 1.5 cup
1-1/2 cups in tbsp  =>  = 24 tbsp
1,5 + 2  =>  1.5 + 2 = 3.5
1,5 m to cm  =>  = 150 cm
0,250 * 4  =>  = 1
1.200 * 0,19  =>  = 228
1 200 + 1 400  =>  = 2600
1 200/3  =>  = 400
1,200 million / 3  =>  = 400000000
$5m + $3m  =>  = 8000000
50k / 10  =>  = 5000
average of 1,200 and 1,400  =>  mean(1200, 1400) = 1300
mean 100 105 110  =>  = 105
mean 100 200 and 300  =>  = 200
mean 1 -2 4  =>  = 1
mean(1,2,3)  =>  = 2
mean(1,5; 2,5)  =>  = 2
mean(85,100,95,100)  =>  = 95
15-3-26 - 10-1-26  =>  = 64 days
900/3 million  =>  = 0.0003
1/2 million  =>  = 500000
gcd 120 180  =>  = 60
x+y=10,2x-y=2  =>  x = 4 | y = 6
\sqrt[3]{27}  =>  = 3
2\frac{1}{2} + 1  =>  = 3.5
\int_0^3 x^2 \, dx  =>  = 9
\sum_{k=1}^{10} k^2  =>  = 385
\lim_{x \to 0} \frac{\sin x}{x}  =>  = 1
\det\begin{pmatrix}1&2\\3&4\end{pmatrix}  =>  = -2
integral from 0 to 2 of x dx  =>  = 2
integrate(x^2,x,0,3)  =>  = 9
mean(1,-2,4,5)  =>  = 2
is 91 a prime number?  =>  is false
lim x->0 sin(x)/x  =>  = 1
52C5  =>  = 2598960
5P2  =>  = 20
⁵C₂  =>  = 10
10!/(3!7!)  =>  = 120
0.(3) * 3  =>  = 1
0.2727... * 11  =>  = 3
2.5(4)  =>  = 10
2x2  =>  = 4
2x3 = 6  =>  is true
2x(3+4)  =>  = 14
1011₂ + 1  =>  = 12
255 in hex  =>  = 0xff
log3(9)  =>  = 2
log₂8  =>  = 3
sin pi/6  =>  = 0.5
sin(1)  =>  sin(1 rad) ≈ 0.841470984808
sin(30) in degrees  =>  = 0.5
3/8 as a percent  =>  = 37.5%
percent change from 50 to 75  =>  = 50
half = 10/2; half * 3  =>  = 15
1000*(1+0.05/12)^120  =>  ^120 ≈ 1647.00949769
6.02e23 * 2  =>  6.02e23 * 2 = 1.204e+24
2026-03-15 - 2026-01-10  =>  = 64 days
15/03/2026 - 20/01/2026  =>  = 54 days
03/15/2026 - 01/10/2026  =>  = 64 days
31 Jan 2026 + 1 month  =>  = 2026-02-28 (Saturday)
9am to 5:30pm  =>  = 8 h 30 min
22:00 to 6:00  =>  = 8 h
11pm + 3 hours  =>  = 2:00 am (the next day)
1:30 + 2:45  =>  = 4:15
3:30 min in s  =>  = 210 s
1h 30m in minutes  =>  = 90 min
200 minutes in hours and minutes  =>  = 3 h 20 min
3000 rpm to Hz  =>  = 50 Hz
60 Hz to rpm  =>  = 3600 rpm
1 Hz to rad/s  =>  ≈ 6.28318530718 rad/s
1/(60 rpm) in s  =>  = 1 s
250 Calories to kJ  =>  = 1046 kJ
250 Cal to kJ  =>  = 1046 kJ
100 km / 50 km/h  =>  = 2 h
1 GB / 10 Mbps  =>  = 800 s
4.18 J/g/°C * 10 g * 5 °C  =>  = 209 J
68°F - 50°F to C  =>  = 10 °C
500 gr to kg  =>  = 0.5 kg
"""

REFUSALS = """
6*10^8/2*10^4  =>  Do you mean
8^1/3  =>  Do you mean 8^(1/3)
3/4/1/2  =>  Do you mean (3/4)/(1/2)
0.1(6)  =>  Do you mean 1/6
€1.200 * 3  =>  1200 or 1.2
solve 2x2 - 8 = 0  =>  mean x^2?
2x2 - 8 = 0  =>  mean x^2?
2x2 + 3x  =>  mean x^2?
sin(37)  =>  degrees or radians?
tan(-45)  =>  degrees or radians?
10*sin(90-30)  =>  degrees or radians?
03/04/2026 - 01/02/2026  =>  day or the month
2026-02-30 + 1 day  =>  no such date
180 - 30°  =>  in degrees?
2026-03 - 2025-01  =>  a date?
15/03 - 20/01  =>  a date?
16:10 * 1080  =>  a time or a division?
mean 100 105 + 110  =>  one number or several?
mean(1,200,1,400)  =>  one number or several?
84:12  =>  a time or a division?
20 C + 5 C to F  =>  a temperature or a change
3 pins + 2 pins  =>  no unit or function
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


@pytest.mark.parametrize(
    ("earlier", "text", "ending"),
    [
        ("12 * 34", "now divide that by 8", "408/8 = 51"),
        ("12 * 34", "divide by 8", "= 51"),
        ("12 * 34", "times 2", "= 816"),
        ("12 * 34", "- 8", "= 400"),
        ("12 * 34", "-8", "-8 = -8"),
        ("12 * 34", "add 25%", "= 510"),
        ("12 * 34", "what is half of it?", "= 204"),
        ("1/3", "ans * 3", "= 1"),
        ("1 - 4", "square it", "= 9"),
        ("sqrt(2)", "that squared", "= 2"),
        ("3/8 as a percent", "that of 80", "= 30"),
        ("2x = 10", "ans + 1", "= 6"),
        ("2 km + 500 m", "in m", "= 2500 m"),
        ("100 C to F", "and in K?", "= 373.15 K"),
        ("2026-03-15 + 1 day", "ans + 1 week", "= 2026-03-23 (Monday)"),
    ],
)
def test_a_follow_up_goes_on_from_the_last_result(earlier, text, ending):
    assert worked(text, earlier).text.endswith(ending)


@pytest.mark.parametrize("earlier", ["", "x^2 = 4", "x + y = 10, x - y = 2", "1 = 2", "x = x + 1", "x^2 <= 4"])
def test_without_one_last_result_a_follow_up_is_left_to_the_model(earlier):
    with pytest.raises(NotMaths):
        worked("double that", earlier)


def test_what_was_assumed_is_said():
    assert "radians" in worked("x = 30; sin(x)").caveat
    assert "US" in worked("2 cups in ml").caveat
    assert not worked("sin(30°)").caveat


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
