"""A new problem's folder."""

from pathlib import Path
from string import Template

from kerneljudge.contract import ProblemError
from kerneljudge.contract.files import is_part, to_slug
from kerneljudge.contract.folders import write_files

_TEMPLATE = Path(__file__).with_name("template")


def new_problem(slug: str, parent: Path) -> Path:
    """Writes a small problem that passes the check, and returns its folder."""
    if slug != to_slug(slug):
        raise ProblemError(f"A slug is at most 100 letters, digits, _ and -, such as {to_slug(slug)}.")
    title = slug.replace("_", " ").replace("-", " ").capitalize()
    values = {"slug": slug, "title": title}
    paths = {path.relative_to(_TEMPLATE).as_posix(): path for path in _TEMPLATE.rglob("*.*")}
    texts = {name: Template(path.read_text("utf-8")) for name, path in paths.items() if is_part(name)}
    write_files({name: text.substitute(values).encode() for name, text in texts.items()}, parent / slug)
    return parent / slug
