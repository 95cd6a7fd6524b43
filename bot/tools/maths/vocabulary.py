"""The functions, constants and words that an expression may hold."""

import re

MANY = 500

# Each function with the fewest and the most arguments that it takes.
TRIGONOMETRY = ("sin", "cos", "tan", "cot", "sec", "csc")
NUMERIC = {
    **dict.fromkeys((*TRIGONOMETRY, "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"), (1, 1)),
    **dict.fromkeys(("acot", "asec", "acsc"), (1, 1)),
    **dict.fromkeys(("sqrt", "cbrt", "exp", "ln", "log2", "log10", "abs", "floor", "ceil", "sign"), (1, 1)),
    **dict.fromkeys(("factorial", "gamma", "erf", "fibonacci", "isprime", "conjugate"), (1, 1)),
    **dict.fromkeys(("mod", "root", "binomial", "permutations", "atan2"), (2, 2)),
    **dict.fromkeys(("gcd", "lcm", "min", "max", "mean", "median"), (1, MANY)),
    **dict.fromkeys(("log", "round"), (1, 2)),
}
MATRIX = {
    **dict.fromkeys(("matrix", "det", "inverse", "transpose", "rank", "trace", "eigenvalues", "rref", "norm"), (1, 1)),
    **dict.fromkeys(("dot", "cross"), (2, 2)),
}
CALCULUS = {"diff": (1, 3), "integrate": (1, 4), "limit": (2, 3), "series": (1, 4)}
ALGEBRA = {
    **dict.fromkeys(("simplify", "expand", "factor", "apart"), (1, 1)),
    **dict.fromkeys(("sum", "product", "solve", "plot"), (1, MANY)),
}
FUNCTIONS = NUMERIC | MATRIX | CALCULUS | ALGEBRA
CONSTANTS = ("pi", "e", "i", "oo", "deg", "rad")
GREEK = ("alpha", "beta", "theta", "phi", "omega", "lambda", "mu", "sigma")

SYNONYMS = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "derivative": "diff",
    "differentiate": "diff",
    "integral": "integrate",
    "lim": "limit",
    "taylor": "series",
    "determinant": "det",
    "inv": "inverse",
    "eigenvals": "eigenvalues",
    "eig": "eigenvalues",
    "graph": "plot",
    "average": "mean",
    "avg": "mean",
    "ceiling": "ceil",
    "ncr": "binomial",
    "comb": "binomial",
    "hcf": "gcd",
    "npr": "permutations",
    "factorise": "factor",
    "factorize": "factor",
    "factors": "factor",
    "fib": "fibonacci",
    "inf": "oo",
    "infinity": "oo",
    "degree": "deg",
    "degrees": "deg",
    "radian": "rad",
    "radians": "rad",
    "modulo": "mod",
    "summation": "sum",
    "prod": "product",
    "int": "integrate",
    "antiderivative": "integrate",
    "infty": "oo",
    "choose": "binomial",
    "binom": "binomial",
    "gcf": "gcd",
    "lg": "log10",
    "tg": "tan",
    "sen": "sin",
    "cosec": "csc",
    "minimum": "min",
    "maximum": "max",
    "rounded": "round",
    "dfrac": "frac",
    "tfrac": "frac",
    "into": "to",
    "till": "until",
    "where": "at",
    "when": "at",
    "if": "at",
    "around": "at",
    "an": "a",
    "sq": "square",
    "cu": "cubic",
    "double": "twice",
    "reduce": "decrease",
    "repeating": "recurring",
    "hexadecimal": "hex",
    "dp": "places",
    "decimals": "places",
    "bn": "billion",
    "lakhs": "lakh",
    "crores": "crore",
    **dict.fromkeys(("ans", "it", "this", "answer", "result"), "that"),
}
RELATIONS = ("=", "<", ">", "<=", ">=", "!=")
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12, "dozen": 12}
SCALES |= {"lakh": 10**5, "crore": 10**7}
COUNTS = {
    word: count
    for count, word in enumerate(
        ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
    )
}
MONEY = {sign: sign for sign in "$€£¥₩₹₽₺₪฿"} | {"usd": "$", "dollars": "$", "eur": "€", "euro": "€", "euros": "€"}
MONEY |= {"gbp": "£", "inr": "₹", "rupees": "₹", "yen": "¥", "chf": "CHF", "zł": "zł"}
# The words of sentences. None of them is ever an unknown or a unit.
KEYWORDS = {
    *SCALES,
    *("of", "and", "to", "in", "as", "at", "for", "from", "between", "by", "wrt", "is", "are", "there", "off"),
    *("the", "until", "since", "after", "before", "what", "how", "many", "that", "prime", "base", "places"),
    *("add", "subtract", "multiply", "divide", "increase", "decrease", "halve", "twice", "square", "cubic"),
    *("decimal", "fraction", "binary", "octal", "hex", "frac", "overline", "recurring", "ask", "then", "please"),
}
# Signs, and runs of words that are one token, each with the tokens that it stands for.
_MEANINGS = {
    "+": "plus",
    "-": "minus|negative|take away",
    "*": r"×|·|⋅|∙|∗|•|times|multiplied by|\times|\cdot|\ast",
    "÷": r"÷|divided by|over|out of|\div",
    "/": "per",
    "^": "**|to the power of|to the power|raised to the power of|raised to the power|raised to",
    "^ { 2 }": "squared",
    "^ { 3 }": "cubed",
    "%": r"percent|per cent|percentage|\%",
    "=": "==|equals|is equal to",
    "<=": r"≤|⩽|\le|\leq",
    ">=": r"≥|⩾|\ge|\geq",
    "!=": r"≠|\ne|\neq",
    "->": "->|→|approaches|tends to|goes to",
    ",": "&",
    "...": "…",
    '"': "''",
    "( 1 / 2 ) of": "half of|half a|half an|half",
    "( 1 / 3 ) of": "a third of|one third of",
    "( 1 / 4 ) of": "a quarter of|one quarter of",
    "atan2": "atan2|arctan2",
    "and 1 / 2": "and a half",
    "% of 1 % of": "bps of|basis points of",
    "prime": "a prime number|a prime|prime number",
    "mod": r"\bmod",
    "pi": "π",
    "oo": "∞",
    "usd": r"\$",
    "sqrt": "square root",
    "cbrt": "∛|cube root|cubic root",
    "ln": "natural log|natural logarithm",
    "abs": "absolute value",
    "gcd": "greatest common divisor|greatest common factor|highest common factor",
    "lcm": "least common multiple|lowest common multiple",
    "factor": "prime factors|prime factorisation|prime factorization",
    "sum": "∑",
    "integrate": "∫|definite integral|indefinite integral",
    "series": "taylor series",
    "wrt": "with respect to",
    "places": "decimal places|decimal place|d.p.",
    "ask": "what is|what's|whats|how much is|calculate|compute|evaluate|convert|find|work out",
    "then": "now|ok|okay",
    "deg": r"°|^\circ|^{\circ}|\degree",
    "degC": "℃|°c|° c|celsius|centigrade|deg c|degree c|degrees c|degree celsius|degrees celsius|°celsius",
    "degF": "℉|°f|° f|fahrenheit|deg f|degree f|degrees f|degree fahrenheit|degrees fahrenheit|°fahrenheit",
    "kelvin": "°k|degrees kelvin",
    "floz": "fl oz|fl. oz|fluid ounce|fluid ounces|fluid oz",
    "light_year": "light year|light years|light-year|light-years",
    "nautical_mile": "nautical mile|nautical miles",
    "tonne": "metric ton|metric tons",
    **{
        f"{system}{unit}": "|".join(f"{land} {unit}{plural}" for land in lands for plural in ("", "s"))
        for system, lands in (("imperial_", ("imperial", "uk")), ("US_liquid_", ("us",)))
        for unit in ("gallon", "pint", "quart", "cup")
    },
}
PHRASES = {phrase: meaning for meaning, phrases in _MEANINGS.items() for phrase in phrases.split("|")}


def is_variable(name: str) -> bool:
    """Whether a name can only be a variable: `x`, `x1`, `x_0` or `theta`."""
    return name not in CONSTANTS and (name in GREEK or bool(re.fullmatch(r"[a-zA-Zα-ω](_?\d+|_[a-z])?", name)))
