import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings, strategies

from greenroom.adapters.web.markup import from_markdown, with_links
from greenroom.adapters.web.mathml import ATTRIBUTES, TAGS

HARMLESS = {
    *("p", "br", "em", "strong", "s", "a", "code", "pre", "ul", "ol", "li", "blockquote", "hr"),
    *("table", "thead", "tbody", "tr", "th", "td", *TAGS),
}
HOSTILE = [
    *("<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "![a](http://127.0.0.1:9/a.png)"),
    *(
        "[a](javascript:alert(1))",
        "[a](/status)",
        '[a](http://a.test "x\\" onclick=\\"y")',
        'http://a.test/"onclick="y',
    ),
    *(r"$$\text{<b onclick=x>} = 1$$", r"$$\text{&#x3C;b&#x3E;} = 1$$", r"$\href{javascript:x}{y} = 1$"),
    *(r"$\style{position:fixed}{x} = 1$", r'$\color{" onclick="x} y = 1$', "&#xFDEF;7&#xFDEF;", "\ufdef7\ufdef"),
    *('```a" onclick="x\n', "| a |\n|--:|\n| b |\n", "[$x^2$](http://a.test/$y^2$)", "`", "\n", "\n\n", "*", "$", " "),
]


def shown(words, **options):
    return BeautifulSoup(from_markdown(words, **options), "html.parser")


@settings(max_examples=150)
@given(strategies.lists(strategies.sampled_from(HOSTILE), max_size=6).map("".join))
def test_whatever_a_model_writes_stays_text(words):
    for tag in shown(words).find_all():
        assert tag.name in HARMLESS
        assert tag.attrs.keys() <= {"class", "href", "title", "target", "rel", "start", *ATTRIBUTES}
        assert tag.get("href", "http://").startswith("http://")


@pytest.mark.parametrize(
    "words",
    ["2*3*4 is 24", "Call __init__ on List<int>", "It costs $5, or $10 with tea", "[1]: http://a.test/b", "a &amp; b"],
)
def test_what_only_looks_like_markup_is_kept(words):
    assert shown(words).get_text().strip() == words


def test_markdown_and_formulas():
    page = shown("# Plan\n*waves* **Yes**: $a_1 * b_1 * c^2$\n\n$$\\frac{1}{2} < 50%$$\n\n- `$x^2$`\n\n|a|\n|-:|\n|1|")
    assert [page.select_one(one).text for one in (".title", "em", "strong", "li code")] == [
        "Plan",
        "waves",
        "Yes",
        "$x^2$",
    ]
    inline, alone = page.select("math")
    assert len(inline.select("msub")) == 2 and alone["display"] == "block" and alone.text == "12<50%"
    assert page.select_one("td")["class"] == ["right"]
    assert shown("So $$\\frac{1}{", finished=False).text.strip() == "So"


def test_an_address_is_a_link_without_its_punctuation():
    links = BeautifulSoup(with_links("<b> (see https://a.test/Ada_(b)?c=1&d=2)."), "html.parser").find_all()
    assert [link["href"] for link in links] == ["https://a.test/Ada_(b)?c=1&d=2"]
