"""The manual names what there is, and its links lead somewhere."""

import re
from pathlib import Path

from tests.release.surface import PUBLIC_NAMES, surface

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"))
}


def prose(text):
    return re.sub(r"^ *```.*?^ *```", "", text, flags=re.M | re.S)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", prose(text), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(text)):
            target = (page.parent / file).resolve() if file else page
            assert target.exists() and (not anchor or anchor in anchors(PAGES[target])), (page.name, file, anchor)


def test_every_python_name_that_the_manual_shows_is_pinned():
    manual = "".join(PAGES.values())
    shown = {*re.findall(r"^from (kerneljudge\S*) import (\w+)", manual, re.M)}
    shown |= {*re.findall(r"\b(kerneljudge)\.(\w+)\(", manual)}
    shown |= {("kerneljudge.client", f"Client.{name}") for name in re.findall(r"\bclient\.(\w+)\(", manual)}
    pinned = {(module, name.removesuffix(".__init__")) for module, names in PUBLIC_NAMES.items() for name in names}
    assert shown and shown - pinned == set()


def test_every_option_in_the_manual_exists():
    facts, manual = surface(), "".join(PAGES.values())
    verbs = {found[1] for fact in facts if (found := re.match(r"kerneljudge (.+) needs", fact))}
    for line in re.findall(r"kerneljudge ([a-z][^`#\n]*)", manual):
        if verb := max((each for each in verbs if f"{line} ".startswith(f"{each} ")), key=len, default=None):
            for option in re.findall(r"--(?!help)[a-z-]+", line):
                assert any(fact.startswith(f"kerneljudge {verb} takes {option}") for fact in facts), (verb, option)
