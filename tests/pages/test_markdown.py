import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.reports import converter, markdown
from grader.reports.markdown import markdown_html

PNG = "data:image/png;base64,iVBORw0KGgo="


def text_of(rendered):
    return html.unescape(re.sub(r"<[^>]*>", "", str(rendered)))


@pytest.mark.parametrize(
    "text",
    [
        r"So $\frac{a}{b}$ it is.",
        r"So $ \frac{a}{b} $ it is.",
        r"So \(\frac{a}{b}\) it is.",
        r"\[ \frac{a}{b} \]",
        "We have\n$$\nx\n- \\frac{a}{b}\n$$\nas wanted.",
        "\\begin{equation}\n\\frac{a}{b} \\label{one}\n\\end{equation}",
        "$$\\begin{aligned} x &= \\frac{a}{b} \\\\\n &= 2 \\end{aligned}$$",
        r"$$x = \frac{a}{b} \\ y = 2$$",
        r"- $50% \cdot \frac{a}{b}$",
    ],
)
def test_formulas_as_students_type_them(text):
    rendered = markdown_html(text)
    assert "<mfrac>" in rendered
    assert not set(text_of(rendered)) & set("$\\&")


@pytest.mark.parametrize(
    "latex", [r"\left( x", "x^", r"\newcommand{\a}[1]{#1#1}\a{\a{\a x}}", r"\def\a{\a}\a", "x" * 4001]
)
def test_a_formula_that_cannot_be_drawn_shows_its_source(latex):
    assert text_of(markdown_html(f"Before ${latex}$ after")) == f"Before {latex} after\n"


@pytest.mark.parametrize(
    "latex",
    ["(" * 60, r"\langle x" * 60, "(x^)" * 60, "⟨" * 60, "x^{" * 1300, r"\def\a{((((((}" + r"\a" * 10],
)
def test_no_formula_stalls_or_crashes_the_grader(latex, monkeypatch):
    monkeypatch.setattr(converter, "SECONDS", 0.2)
    assert markdown_html(f"Before $${latex}$$ " * 3 + "after $x$").endswith("<mi>x</mi></math></span></p>\n")


def test_a_large_formula_is_still_drawn():
    latex = r"\log(\frac{a}{b}) " * 80
    assert not converter.is_safe(latex) and markdown_html(f"${latex}$").count("<mfrac>") == 80


@pytest.mark.parametrize(
    "text",
    [
        "Strip <p> and <br> first.",
        "Strip <p>, </p> and <br>",
        "<p> opens and </p> closes, but <br/> and <hr> stand alone.",
        "Tokens such as <b></b>, <i>...</i>, (<br>) or <p>/<br>.",
        "<br> is a break, and so is <br>\nin the corpus.",
    ],
)
def test_a_tag_that_is_talked_about_stays_text(text):
    assert text_of(markdown_html(text)).strip() == text


@pytest.mark.parametrize(
    "text, drawn",
    [
        ("Use <b> as in <b>this</b>", "Use &lt;b&gt; as in <b>this</b>"),
        ("One.<br>Two<br><br>\nthree", "One.<br>Two<br><br>"),
        ("<center> Title </center>\nText", "<center> Title </center>"),
        ("x<sup>$2$</sup>", "<sup><span"),
        ("<table><tr><td></td><td> 1 </td></tr></table>", "<td></td><td> 1 </td>"),
        ("`<b>` ends in </b>", "&lt;/b&gt;"),
    ],
)
def test_a_tag_that_formats_words_is_drawn(text, drawn):
    assert drawn in markdown_html(text)


def test_dollars_in_code_or_escaped_are_not_formulas():
    assert "<math" not in markdown_html("`$x$` costs \\$5 or \\$6\n\n```\n$$y$$\n```")


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "a <b and c> d", r"$\text{<b>x</b>}$"])
def test_html_stays_text(text):
    assert re.search("<.*>", text)[0] in text_of(markdown_html(text))


@pytest.mark.parametrize(
    "text", ["![](attachment:a%20b.png)", '<img width=9 src="attachment:a b.png">', f"![pasted]({PNG})"]
)
def test_pasted_pictures_show(text):
    assert f'<img src="{PNG}"' in markdown_html(text, {"a b.png": PNG})


@pytest.mark.parametrize("address", ["https://example.com/a.png", "a.png", "attachment:svg", "attachment:js"])
def test_other_pictures_are_named_and_not_loaded(address):
    pictures = {"svg": "data:image/svg+xml;base64,AAAA", "js": PNG + '" onload="alert(1)'}
    rendered = markdown_html(f"![]({address})", pictures)
    assert "<img" not in rendered and f"Picture not shown: {address}" in rendered


def test_a_picture_cannot_be_multiplied():
    assert markdown_html("![](attachment:a) " * 500, {"a": PNG}).count(PNG) == 1


@pytest.mark.parametrize("unit", ["![", "$$ a\n", "\\(", "> ", "\\begin{a}"])
def test_the_end_of_a_huge_answer_is_shown_as_typed(unit, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_RENDERED", 5000)
    rendered = markdown_html(unit * 5000 + "**end** ![](attachment:a)", {"a": PNG})
    assert "**end**" in rendered.rpartition("<pre")[2] and PNG in rendered


@pytest.mark.parametrize(
    "text, shown",
    [
        (r"$a \not= b$", "a≠b"),
        (r"$\arg\max_x$", "arg\u2061maxx"),
        ("p*q*r and x**2 + y**2", "p*q*r and x**2 + y**2"),
        ("the *n*th, **p*q**", "the nth, p*q"),
        ("$5 and $10, so $x$ is 5$ or 10$.", "$5 and $10, so x is 5$ or 10$."),
        ("$2 x$ and $3$", "2x and 3"),
        ("E[f](x)\n\n[1]: Bishop", "E[f](x)\n[1]: Bishop"),
        ("x<sup>2</sup> <b>is</b> <s> a </s>", "x2 is <s> a </s>"),
        (r"$\text{if $x$ is_odd}$", "if\xa0x\xa0is_odd"),
        (r"$\newcommand{\E}[1]{E[#1]}$ $\E{x}$", "E[x]"),
        (r"$\DeclareMathOperator{\tr}{tr} \tr A$", "tr\u2061A"),
        (r"$$\sum_{\substack{a\\b}} \begin{split}x&=1\end{split} \tag{2}$$", "∑abx=1(2)"),
        ("> $$a\n> = b$$", "a=b"),
        (r"$\unknown{x}$", r"\unknownx"),
    ],
)
def test_the_meaning_is_kept(text, shown):
    assert text_of(markdown_html(text)).strip().rstrip("\u2061") == shown


@pytest.mark.parametrize("cell", ["$p(w_t|w_{t-1})$", r"$\|x\|$", "P(a|b)", "`a|b`", "a<br>b"])
def test_a_bar_in_a_table_cell_drops_nothing(cell):
    rendered = markdown_html(
        f"| {cell if '$' in cell else 'model'} | verdict |\n|-|-|\n| {cell} | smoothed |"
    )
    assert re.search(r"smoothed</td>\s*</tr>", rendered) and rendered.count("<td") == 2
    assert ("<math" in rendered) == ("$" in cell)


def test_right_to_left_text_may_start_with_an_english_term():
    assert markdown_html("MLE הוא האומד של $x$").startswith('<p dir="auto">\u200f')
    assert markdown_html("The word אמת is true").startswith('<p dir="auto">The')


MARKS = [
    "|",
    "\n",
    "\n\n",
    "\n|-|-|\n",
    "$",
    "$$",
    "`",
    "```",
    "[",
    "]",
    "](",
    ")",
    ": ",
    "*",
    "> " * 12,
    "<!--",
    "-->",
]
MARKS += [
    "%",
    "#",
    "\\\\",
    "{",
    "}",
    "<b>",
    "</b>",
    "<",
    ">",
    '"',
    "![",
    "\\(",
    "\\)",
    "    ",
    "- ",
    "&#57344;0\ue001",
]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.lists(st.sampled_from(MARKS), max_size=3), max_size=12))
def test_no_word_is_dropped(gaps):
    words = [f"w{letter}w" for letter in "abcdefghijkl"[: len(gaps)]]
    text = "".join(f"{word} {''.join(gap)} " for word, gap in zip(words, gaps))
    shown = text_of(markdown_html(text))
    assert all(word in shown for word in words)


PIECES = [
    *"$`\\{}[]()<>\"'!\n &\ud800",
    *[
        "$$",
        "<script>",
        "<img src=x onerror=y>",
        "](javascript:x)",
        "](/x)",
        "](data:text/html,x)",
        "![",
        "x",
    ],
    *[r"\href{javascript:x}", r"\text{", r"\style{background:url(//x)}", r"\class{x}", "&lt;", "</math>"],
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_nothing_can_run_or_fetch(pieces):
    rendered = re.sub(r' style="--width:\d+"', "", str(markdown_html("".join(pieces))))
    tags = re.sub(r'"[^"]*"', '""', " ".join(re.findall(r"<[^>]*>", rendered)))
    assert not re.search(r"<script|\b(href|src|style|on\w+)=", tags)
