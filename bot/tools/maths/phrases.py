"""Rewrites the signs and stock phrases that people use into the notation that the parser reads."""

import re
from unicodedata import normalize

from greenroom.bot.tools.maths.tree import NotMaths

SIGNS = str.maketrans(
    {**dict.fromkeys("×✕✖·⋅∙∗", "*"), **dict.fromkeys("÷∕⁄➗", "/"), **dict.fromkeys("−–—➖", "-")}
    | {"≤": "<=", "≥": ">=", "≠": "!=", "→": "->", "∞": " oo ", "∫": "integrate ", "π": " pi ", "∛": " cbrt "}
    | {"{": "(", "}": ")", "`": "", "’": "'", "➕": "+", "\u200b": "", "\ufeff": "", "\ufe0f": ""}
)
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12, "dozen": 12}
ORDERS = {"second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}

WORDS = [
    (r"^(?:please )?(?:what is|what's|whats|how much is|calculate|compute|evaluate|convert|find|work out):? ", ""),
    (r"^the ", ""),
    (r"(?: ?= ?\??| ?\?+|\.|,? please\??| as an? (?:decimal|fraction))$", ""),
    (r"\*\*", "^"),
    (r"==", "="),
    (r"\\[dt]?frac(\([^()]*\))(\([^()]*\))", r"(\1/\2)"),
    (r"\\(?:cdot|times)\b", "*"),
    (r"\\(?:left|right)\b|\\(?=[a-z])", " "),
    (r"\blog_(\d+) ?\(([^()]+)\)", r"log(\2, \1)"),
    (r"(?<![^;,(])([^<>;,()]+)(<=?|>=?)( ?[a-z] ?)(<=?|>=?)", r"\1\2\3, \3\4"),
    (r"\bfrom ([a-z]) ?= ?(?=.* to )", r"for \1 from "),
    (r"(?<=\d)\s?x\s?(?=\d)(?<!\b0x)|(?<=[\d)%]) x (?=[\d(.])", " * "),
    (r"\bplus\b", "+"),
    (r"\bminus\b", "-"),
    (r"\b(?:times|multiplied by)\b", "*"),
    (r"\b(?:divided by|over)\b", "/"),
    (r"\bequals\b", "="),
    (r" ?\bper ?cent\b(?= of| ?[-+*/])", "%"),
    (r"\bper\b", "/"),
    (r" squared\b", "^2"),
    (r" cubed\b", "^3"),
    (r" (?:raised )?to the power(?: of)? ", "^"),
    (r"\b(?:the )?square root(?: of)?\b", "sqrt"),
    (r"\b(?:the )?cube root(?: of)?\b", "cbrt"),
    (r"^is (.+) (?:a )?prime(?: number)?$", r"isprime(\1)"),
    (r"^prime factors of\b", "factor"),
    (r"^(.+) is what ?(?:percent(?:age)?|%) of (.+)$", r"100 * (\1)/(\2)"),
    (r"^what ?(?:percent(?:age)?|%) of (.+) is (.+)$", r"100 * (\2)/(\1)"),
    (r"^([\d.]+ ?%) off (?:of )?(.+)$", r"\2 - \1"),
    (r"^(a(?:rc)?(?:sin|cos|tan).+) in degrees$", r"(\1)/deg"),
]
UNIT_WORDS = [
    (r"^how many (\D+?) (?:are )?(?:there )?in (?:an?|one) (\D+)$", r"1 \2 to \1"),
    (r"^how many (\D+?) (?:are |is )?(?:there )?(?:in )?(\d.*)$", r"\2 to \1"),
    (r"(?:° ?|\bdeg(?:rees?)? )(?:c|celsius)\b|\bcelsius\b", " degC"),
    (r"(?:° ?|\bdeg(?:rees?)? )(?:f|fahrenheit)\b|\bfahrenheit\b", " degF"),
    (r"(?<=[\d ])c(?= +(?:to|in) +(?:deg)?[fk]$)|(?<=[fk] (?:to|in) )c$", " degC"),
    (r"(?<=[\d ])f(?= +(?:to|in) +(?:deg)?[ck]$)|(?<=[ck] (?:to|in) )f$", " degF"),
    (r"°", " deg"),
    (r"""(\d)' ?(\d+(?:\.\d+)?)(?:"|'')?""", r"\1 ft \2 in"),
    (r"\b(?:square|sq) ([a-z]+)", r"\1^2"),
    (r"\bcubic ([a-z]+)", r"\1^3"),
    (r"\bfl(?:uid)? (?:oz|ounces?)\b", "floz"),
    (r"\b(light|nautical|metric|imperial)[ -](?=[a-z])", r"\1_"),
    (r" as a percent(?:age)?$", " in percent"),
]

_RANGE = r"(?:from|between) (?P<low>.+?) (?:to|and) (?P<high>.+?)"
_BY = r"(?:,? (?:with respect to|wrt) (?P<by>\w+))?"
_TOWARDS = r"(?P<by>[a-z]) ?(?:->|approaches|goes to|tends to) ?(?P<low>[^ ]+)"
_INTEGRATE = r"(?:integrate|(?:in)?(?:definite )?integral|antiderivative)(?: of)? "
_DX = r"(?:(?: ?(?<![a-z])d| with respect to )(?P<by>[a-z]))?"
_FOR = r",? (?:for )?(?:(?P<by>[a-z]) )?"
# A sentence, and the function that it stands for. Its groups are the arguments, in the order of ARGUMENTS.
SENTENCES = [
    (rf"(?:(?P<order>{'|'.join(ORDERS)}) )?(?:derivative|differentiate|diff)(?: of)? (?P<body>.+?){_BY}", "diff"),
    (r"d/d(?P<by>[a-z]) ?(?:of )?(?P<body>.+)", "diff"),
    (rf"{_INTEGRATE}{_RANGE} of (?P<body>.+?)(?: ?d(?P<by>[a-z]))?", "integrate"),
    (rf"{_INTEGRATE}(?P<body>.+?){_DX}(?:,? (?:for [a-z] )?{_RANGE})?", "integrate"),
    (rf"lim(?:it)?(?: of)? (?P<body>.+?),? (?:as |when )?{_TOWARDS}", "limit"),
    (rf"lim(?:it)?(?: as)? {_TOWARDS} (?:of )?(?P<body>.+)", "limit"),
    (
        r"(?:taylor series|taylor|series)(?: of)? (?P<body>.+?)(?: (?:at|around) (?P<by>[a-z]) ?= ?(?P<low>.+))?",
        "series",
    ),
    (r"sum(?: of)? (?P<body>.+?),? (?:for|from) (?P<by>[a-z])(?: from | ?= ?)(?P<low>.+) to (?P<high>.+)", "sum"),
    (rf"sum(?: of)? (?P<body>.+?) {_RANGE}", "sum"),
    (rf"(?:plot|graph)(?: of)? (?P<body>.+?)(?:{_FOR}{_RANGE})?", "plot"),
    (r"solve:? for (?P<by>[a-z](?:(?:, ?| and )[a-z])*)[:,]? (?P<body>.+)", "solve"),
    (r"solve:? (?P<body>.+?)(?:,? for (?P<by>\w+(?:(?:, ?| and )\w+)*))?", "solve"),
    (r"(?P<name>simplify|expand|factor(?:i[sz]e)?)(?: of)? (?P<body>.+)", ""),
    (r"(?P<name>sum|product|mean|average|median|min|max|gcd|lcm)(?: of)? (?P<body>[^(].*)", ""),
]


def rewrite(text: str) -> str:
    text = _plain_signs(text)
    for pattern, replacement in WORDS + UNIT_WORDS:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE).strip()
    scale = rf"(\d+(?:\.\d+)?) ({'|'.join(SCALES)})\b"
    text = re.sub(scale, lambda found: f"({found[1]} * {SCALES[found[2]]})", re.sub(" +", " ", text))
    if not re.match(r"(?i)solve\b", text) and (
        given := re.fullmatch(r"(.+?),? (?:where|when|at|if|for) (\w+ ?=.+)", text)
    ):
        whole = _sentence(text)
        return whole if whole.startswith(("sum(", "series(")) else f"{_sentence(given[1])}; {given[2]}"
    return _sentence(text)


def _plain_signs(text: str) -> str:
    # NFKC would turn 2² into 22 and 1½ into 11/2.
    text = re.sub("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ]+", lambda found: f"^{found[0]} ", text)
    text = re.sub(r"(\d) ?([¼-¾⅐-⅞])", r"\1 \2", text)
    text = re.sub(r"(?<!\d )([¼-¾⅐-⅞])", r"(\1)", text)
    text = normalize("NFKC", text.replace("º", "°")).translate(SIGNS)
    text = re.sub(r"\d", lambda found: str(int(found[0])), text)
    if len(set(re.findall("[$€£¥₩₹]", text))) > 1:
        raise NotMaths("I have no exchange rates: give the rate as a number.")
    lines = [" ".join(line.split()) for line in re.sub("[$€£¥₩₹]", "", text).splitlines() if line.strip()]
    # A line break parts two statements, unless an operator or a bracket runs over it.
    return re.sub(r"(?<=[-+*/^=,;:(\[])\n|\n(?=[+*/^=)\]])", " ", "\n".join(lines)).replace("\n", "; ")


def _sentence(text: str) -> str:
    for pattern, function in SENTENCES:
        if found := re.fullmatch(pattern, text, re.IGNORECASE):
            said = {name: value for name, value in found.groupdict().items() if value}
            return _call(function or said["name"].lower(), said)
    return text


def _call(function: str, said: dict[str, str]) -> str:
    body = said["body"]
    if function == "plot":
        body = re.sub(r"\b(?:y|[fg]\(x\)) ?= ?", "", body)
    if function == "limit" and said["low"][-1] in "+-":
        raise NotMaths("Leave the side out: a limit is shown from both sides when they differ.")
    rest = [said[name] for name in ("by", "low", "high") if name in said]
    if "high" in said:
        rest = [f"[{', '.join(rest)}]"]
    if "order" in said:
        rest.append(str(ORDERS[said["order"].lower()]))
    return f"{function}({', '.join([body, *rest])})"
