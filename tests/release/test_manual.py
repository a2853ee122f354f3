"""The manual names what there is, and its links lead somewhere."""

import re
from pathlib import Path

from kerneljudge.runtime import device_host
from tests.engine import test_new_language
from tests.release.surface import PUBLIC_NAMES, surface

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"))
}
ARCHITECTURE = PAGES[ROOT / "docs/architecture.md"]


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


def test_every_source_file_that_the_architecture_names_exists():
    sources = [path for folder in ("kerneljudge", "app", "worker", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = set(re.findall(r"`([\w/]+\.py)`", ARCHITECTURE)) - {"languages/toy.py"}
    assert named and [name for name in named if not any(path.match(name) for path in sources)] == []


def test_the_table_of_processes_has_every_kind_of_sandbox():
    constants = (each for each in vars(device_host).values() if isinstance(each, str))
    modules = {found[1] for each in constants if (found := re.fullmatch(r"(kerneljudge[\w.]+):\w+", each))}
    assert modules and [each for each in modules if f"`{each.replace('.', '/')}.py` |" not in ARCHITECTURE] == []


def test_the_example_of_a_language_is_the_one_that_is_tested():
    _, *steps, row = re.findall(r"^```python\n(.*?)^```", ARCHITECTURE, re.M | re.S)
    tested = test_new_language.MODULE[test_new_language.MODULE.index("class Toy") :]
    shown = "".join(steps).replace("class Toy(Language):  # continued", "")
    assert sorted(filter(None, shown.splitlines())) == sorted(filter(None, tested.splitlines()))
    assert row.strip() in test_new_language.ROW
