"""Turns an idea into a Midjourney prompt. A model describes the picture; only code writes the parameters."""

import re
import secrets
from math import gcd

from pydantic import BaseModel, Field

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import did_you_mean, fold, listed
from greenroom.bot.index import words as terms
from greenroom.bot.tools.allowance import Allowance, Progress

MAX_CHARACTERS = 1000
MAX_SEED = 2**32 - 1
MAX_ASPECT = 14
RANGES = {"s": 1000, "seed": MAX_SEED, "chaos": 100, "weird": 3000}
PATTERNS = {
    "v": (r"[1-9](\.\d)?", translatable("--{name} takes a version, such as 7.")),
    "q": (r"0?\.25|0?\.5|1|2|4", translatable("--{name} takes 0.25, 0.5, 1, 2 or 4.")),
    "niji": (r"[4-9]?", translatable("--{name} takes a version or nothing.")),
    "style": ("raw", translatable("--{name} takes raw.")),
    "raw": ("", translatable("--{name} takes no value.")),
    "tile": ("", translatable("--{name} takes no value.")),
    "no": (".+", translatable("--{name} takes the things to leave out.")),
}
LONG_NAMES = {
    "aspect": "ar",
    "stylize": "s",
    "stylise": "s",
    "c": "chaos",
    "w": "weird",
    "version": "v",
    "quality": "q",
}
KNOWN = ("ar", *RANGES, *PATTERNS)
# Phones turn two hyphens into a dash, which counts only before a known name, as it is also punctuation.
FLAG = re.compile(rf"(?<!\S)(?:--(?=[a-z])|[—–](?=(?:{'|'.join([*KNOWN, *LONG_NAMES])})\b))", re.IGNORECASE)

DESCRIBE = """Describe a picture of the idea for an image generator, in English, a short phrase for each field.
Keep all that the idea asks for. Reply in JSON:
{"style": "medium and manner", "subject": "who or what, in detail", "scene": "the surroundings", "lighting": "...", \
"colours": "...", "composition": "...", "camera": "lens and angle", "aspect": "16:9", "stylize": 250}"""


class Picture(BaseModel):
    style: str
    subject: str = Field(min_length=1)
    scene: str
    lighting: str
    colours: str
    composition: str
    camera: str
    aspect: str = ""
    stylize: int = 100


# For what the model leaves out: a neutral phrase, unless the idea has a word that shows it has chosen already.
PLAIN = {
    "style": (
        "richly detailed cinematic style",
        r"style|photo|paint|colou?r|sketch|draw|anime|cartoon|\bart\b|render|logo",
    ),
    "subject": ("", ""),
    "scene": ("in a fitting, atmospheric setting", r"\b(in|on|at|under|over|inside|background)\b"),
    "lighting": ("soft directional lighting", r"light|\blit\b|sunset|sunrise|night|dawn|dusk|neon|glow"),
    "colours": ("harmonious colours", r"colou?r|palette|monochrome|black and white|sepia|pastel"),
    "composition": ("balanced composition with a clear focal point", r"composition|close-?up|centred|centered|symmetr"),
    "camera": ("eye-level camera, 35mm lens", r"\dmm|lens|angle|aerial|view|macro|logo"),
}


async def compose(request: str, model: Allowance, progress: Progress) -> str:
    if len(request) > MAX_CHARACTERS:
        raise UserError(tr("That idea is too long. Say it in {most:,} characters or fewer.", most=MAX_CHARACTERS))
    idea, chosen = _split(request)
    if not idea:
        raise UserError(tr("Tell me what the picture is of, as in: a lighthouse in a storm --ar 16:9"))
    progress(tr("Composing the prompt…"))
    picture = await model.typed(Picture, DESCRIBE, idea, max_tokens=350)
    described = {name: _words(str(getattr(picture, name)))[:300] for name in PLAIN} if picture else {}
    described = {name: words for name, words in described.items() if f'"{words}"' not in DESCRIBE}
    if idea.isascii() and not set(terms(idea)).intersection(terms(" ".join(described.values()))):
        described["subject"] = ", ".join(filter(None, [idea, described.get("subject")]))  # the model lost the idea
    phrases = {name: "" if re.search(sign, idea, re.IGNORECASE) else plain for name, (plain, sign) in PLAIN.items()}
    phrases |= {"subject": idea} | {name: words for name, words in described.items() if words}
    parameters = {
        "ar": (picture and _aspect(picture.aspect)) or "3:2",
        "s": str(picture.stylize if picture and 0 <= picture.stylize <= RANGES["s"] else 100),
        "seed": str(secrets.randbelow(MAX_SEED + 1)),
    }
    description = ", ".join({fold(phrase): phrase for phrase in phrases.values() if phrase}.values())
    flags = [f"--{name} {value}".strip() for name, value in (parameters | chosen).items()]
    return " ".join([description, *flags])


def _split(request: str) -> tuple[str, dict[str, str]]:
    """The idea, and the person's own parameters, wherever they put them."""
    idea, *flags = FLAG.split(" ".join(request.split()))
    chosen = {}
    for flag in flags:
        typed, _, rest = re.sub(r"^([a-zA-Z]+)(?:=|(?=\d))", r"\1 ", flag.strip()).partition(" ")
        name = LONG_NAMES.get(typed.lower(), typed.lower())
        rest = re.sub(r"^(\d+) ?[:x×/] ?(?=\d)", r"\1:", rest) if name == "ar" else rest
        value, _, words = rest.partition(" ")
        if name == "no":
            value, words = _words(rest), ""
        elif name in ("raw", "tile") or (name == "niji" and not value.isdigit()):
            value, words = "", rest
        chosen[name] = _checked(name, value.rstrip(",."))
        idea += f" {words}"
    return _words(idea), chosen


def _checked(name: str, value: str) -> str:
    if name == "ar":
        wanted = tr("--ar takes a ratio such as 16:9, and no wider or taller than {most}:1.", most=MAX_ASPECT)
        if valid := _aspect(value):
            return valid
    elif name in RANGES:
        wanted = tr("--{name} takes a whole number from 0 to {most}.", name=name, most=RANGES[name])
        if re.fullmatch("[0-9]{1,10}", value) and int(value) <= RANGES[name]:
            return str(int(value))
    elif name in PATTERNS:
        pattern, wanted = PATTERNS[name][0], tr(PATTERNS[name][1], name=name)
        if re.fullmatch(pattern, value):
            return value
    else:
        known = [f"--{name}" for name in KNOWN]
        raise UserError(
            tr(
                "I don't know --{name}.{hint} I know {choices}.",
                name=name[:20],
                hint=did_you_mean(f"--{name}", known, 0.8),
                choices=listed(known),
            )
        )
    raise UserError(wanted)


def _aspect(ratio: str) -> str:
    """The ratio in the whole numbers that Midjourney wants, or nothing if it is not one."""
    if not (found := re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{1,2})?):([0-9]{1,4}(?:\.[0-9]{1,2})?)", ratio.strip())):
        return ""
    width, height = (round(float(side) * 100) for side in found.groups())
    if not 0 < max(width, height) <= MAX_ASPECT * min(width, height):
        return ""
    unit = gcd(width, height) if "." in ratio else 100
    return f"{width // unit}:{height // unit}"


def _words(text: str) -> str:
    """Text without what Midjourney would read as a parameter, a weight or a permutation."""
    text = re.sub(r"(?<!\S)--[a-zA-Z]+(?: [\d:.]+)?|[{}`]", " ", text)
    return " ".join(re.sub(r" ?(?:-{2,}|:{2,}|—) ?", ", ", text).split()).strip(" ,.")
