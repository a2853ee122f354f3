"""The generated references say what the code says, and the code describes all that they list."""

import re

import click
import pytest

from kerneljudge_app.settings import Settings
from tests.catalogues import ROOT
from tests.release import references
from tests.service.test_access import ORGANIZERS, RULES


@pytest.mark.parametrize("page", references.REFERENCES)
def test_a_generated_page_is_up_to_date(page):
    written = (references.DOCS / page).read_text(encoding="utf-8")
    assert written.splitlines() == references.up_to_date(page).splitlines(), (
        f"docs/{page} is stale. Run: {references.COMMAND}"
    )


def test_the_pages_do_not_depend_on_the_terminal_or_on_this_hosts_settings(monkeypatch):
    before = [references.up_to_date(page) for page in references.REFERENCES]
    for name, value in {"COLUMNS": "30", "KERNELJUDGE_SIGNUP": "nonsense", "KERNELJUDGE_URL": "http://x"}.items():
        monkeypatch.setenv(name, value)
    assert [references.up_to_date(page) for page in references.REFERENCES] == before


def test_every_command_route_and_setting_has_a_description():
    described = {path: command.help for path, command in references.commands()}
    described |= {name: route.get("description") for name, route in references.routes(references.openapi()).items()}
    described |= {name: field.description for name, field in Settings.model_fields.items()}
    assert [name for name, description in described.items() if not description] == []


def test_the_table_of_tasks_leads_to_every_command():
    introduction = (references.DOCS / "cli.md").read_text(encoding="utf-8").partition(references.MARKER)[0]
    linked = set(re.findall(r"\]\(#([\w-]+)\)", introduction))
    commands = [path.split()[1:] for path, command in references.commands() if not isinstance(command, click.Group)]
    assert [words for words in commands if not linked & {words[0], "-".join(words)}] == []


def test_a_route_says_that_it_is_for_organizers_exactly_when_it_is():
    allowed = {name.replace(":path", ""): roles for name, roles in RULES.items()}
    routes = references.routes(references.openapi())
    said = {name for name, route in routes.items() if route["description"].startswith("For organizers")}
    assert said == {name for name in routes if allowed[name] == ORGANIZERS}


def test_every_variable_that_the_code_reads_is_among_the_settings():
    sources = (path for folder in ("kerneljudge", "app", "worker") for path in (ROOT / folder).rglob("*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    read = set(re.findall(r'(?:environ\.get\(|environ\[|envvar=)"(KERNELJUDGE_\w+)"', code))
    page = (references.DOCS / "settings.md").read_text(encoding="utf-8")
    assert read and [name for name in read if f"`{name}`" not in page] == []
