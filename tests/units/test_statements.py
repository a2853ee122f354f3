"""Formulas, pictures and links in a statement, and what the check says of them."""

import random
import re
import time
from html import unescape
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from kerneljudge.authoring.scaffold import new_problem
from kerneljudge.contract import load_package
from kerneljudge.contract.folders import bundled_packages
from kerneljudge.statements import render, statement_remarks

PICTURES = {"figures/内 核.png": "/picture"}


def formulas(text):
    """Each one's LaTeX, which its MathML keeps."""
    return [unescape(each).strip() for each in re.findall(r"(?s)<annotation[^>]*>(.*?)</", render(text).html)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (r"Both $a_i * b_j * c$ and $\{x\}$.", ["a_i * b_j * c", r"\{x\}"]),
        ("其中$x_i$是输入。", ["x_i"]),
        ("It costs $5, and takes $2n$ steps.", ["2n"]),
        ("So:\r\n$$\r\na\r\n=\r\nb\r\n+ c\r\n$$\r\nThen.", ["a\n=\nb\n+ c"]),
        ("- One:\n  $$\n  a\n  $$\n> $$b$$\n\nIn $$c$$ too.", ["a", "b", "c"]),
        ("```math\na^2\n```", ["a^2"]),
        (r"$$\begin{aligned} a &\iff b \\[3pt] c \end{aligned}$$", [r"\begin{aligned} a &\iff b \\ c \end{aligned}"]),
    ],
)
def test_a_formula_reaches_the_converter_as_it_was_written(text, found):
    assert (formulas(text), render(text).faults) == (found, ())


@pytest.mark.parametrize(
    "text",
    [
        "The prizes are $500, $200 and $100, or $5-$10 each.",
        "From US$5 to US$10, or 5$ to 10$.",
        "Set PATH to $CUDA_HOME/bin:$PATH, or ${A}/${B}, or $(CC)/$(X).",
        "It costs $5: see `$x` and `$y$`.",
        r"Escaped: \$a\$, a\[i\].",
        "    echo $a$ $$\n\n```\n$$\nx\n$$\n```",
        "$$$ to be won, $$ or $ alone.\n\n$$ each\n\nand $$ more.",
    ],
)
def test_dollar_signs_that_are_no_formula_are_shown_as_plain_markdown_shows_them(text):
    assert (render(text).html, render(text).faults) == (MarkdownIt().render(text), ())


@pytest.mark.parametrize(
    ("text", "fault", "shown"),
    [
        (r"$\frac{1_a_$", "cannot be shown", r"$\frac{1_a_$"),
        (r"$\nosuch x$", r'Unknown command "\nosuch"', r"$\nosuch x$"),
        (r"$\def\a{\a\a}\a$", "cannot be defined", r"\def"),
        ("$" + "{" * 1999 + "$", "300 groups", "{{{"),
        ("$" + r"\hat" * 50_000 + " x$", "2,000 characters", r"\hat\hat"),
        (r"With \(x_i\).", "between $ signs", "(x_i)"),
        ("![A plot](plot.png)", '"plot.png" is not in the problem', "<p>A plot</p>"),
        ("![A plot](https://b.example/b.png)", "on another site", '<a href="https://b.example/b.png">A plot</a>'),
        ("[The notes](notes.md)", '"notes.md" leads nowhere', "The notes"),
    ],
    ids=range(9),
)
def test_what_is_broken_is_named_and_is_shown_as_text(text, fault, shown):
    rendered = render(text)
    assert ([fault in each for each in rendered.faults], shown in rendered.html) == ([True], True)
    assert not re.search("<math|<img", rendered.html)


@pytest.mark.parametrize("target", ["<figures/内 核.png>", "./figures/内%20核.png", "<figures\\内 核.png>"])
def test_a_picture_is_found_however_its_path_is_written(target):
    rendered = render(f"[![A *plot*]({target})]({target})", PICTURES)
    assert (rendered.html, rendered.faults) == (
        '<p><a href="/picture"><img src="/picture" alt="A plot" /></a></p>\n',
        (),
    )


def test_no_text_becomes_a_script_or_an_address_to_load():
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "b"), text
            for name, value in attributes:
                assert not name.startswith("on") and (name != "src" or value == "/picture"), text
                assert name != "href" or not value.startswith("javascript:"), text

    hostile = ["<script>", "<b onclick=a>", '" onclick="a', "javascript:a", "http://b.example", "figures/内%20核.png"]
    frames = ["$%s$", "$$%s$$", "![%s](x)", "![a](%s)", "[a](%s)", '![a](http://b "%s")', "```math\n%s\n```", "%s %%"]
    frames += [f"\\{name}{{%s}}" for name in ("text", "operatorname", "color", "label", "eqref", "tag", "hspace")]
    frames += [r"\begin{align}a\label{%s}\end{align}", r"\begin{align}a\tag{%s}\end{align}"]
    chance = random.Random(0)
    for _ in range(2000):
        text = chance.choice(frames[:8]) % (chance.choice(frames) % chance.choice(hostile))
        Checker().feed(render(text, PICTURES).html)


@pytest.mark.parametrize("piece", ["$a ", "$$a\n", "\\$", "$x_i$ "])
def test_time_grows_with_a_statements_length_alone(piece):
    def seconds(count):
        began = time.process_time()
        render("$a" + piece * count)
        return time.process_time() - began

    assert seconds(10_000) < 40 * seconds(1000) + 0.2


def test_nothing_is_broken_in_a_bundled_statement_or_a_new_problems(tmp_path):
    packages = [*bundled_packages(), load_package(new_problem("rows", tmp_path))]
    assert [remark for package in packages for remark in statement_remarks(package)] == []
    assert sum(bool(formulas(package.problem.statement)) for package in packages) >= 27
