"""Writes the manual's references from the code: the commands, the routes, the settings and the results' codes.

Run `python -m tests.release.references`. Each page keeps what is written above its marker.

A page holds only what this project declares. It takes nothing from click's help formatter or from the types in a JSON
schema, since those vary with the terminal and with the libraries' versions.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from string import Formatter
from typing import Any

import click
from pydantic.fields import FieldInfo
from sqlalchemy import create_engine

from kerneljudge.cli import main
from kerneljudge.contract import codes
from kerneljudge_app.http.main import create_app
from kerneljudge_app.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"
COMMAND = "python -m tests.release.references"
MARKER = f"<!-- The rest of this page is generated from the code by `{COMMAND}`. -->\n"

Json = dict[str, Any]

# Each tag of the OpenAPI description, in the page's order, with its heading.
_API_SECTIONS = {
    "submissions": "Submissions",
    "problems": "Problems and leaderboards",
    "batches": "Batches",
    "kernelgym": "KernelGYM",
    "account": "Your account",
    "contests": "Contests",
    "proposals": "Proposals",
    "running contests": "Running a contest",
    "versions": "Publishing problems",
    "rejudges": "Rejudges",
    "reviews": "Reviews",
    "users": "Users",
    "operations": "Operations",
}
_PROVIDER_PREFIXES = ("oidc_", "github_", "sign_in_")


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, *rows)]
    lines = [f"| {line} |" for line in lines]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def paragraphs(text: str) -> Iterator[str]:
    """Each is put on one line, but for those that click's `\\b` marks as preformatted."""
    for paragraph in filter(None, inspect.cleandoc(text).split("\n\n")):
        if paragraph.startswith("\b\n"):
            yield f"```{paragraph[1:]}\n```"
        else:
            yield " ".join(paragraph.split())


def sentences(*parts: str) -> str:
    return " ".join(part.rstrip(".") + "." for part in parts if part)


def commands() -> Iterator[tuple[str, click.Command]]:
    """Yields every command and group under `kerneljudge`, with the words that call it."""

    def under(group: click.Group, path: str) -> Iterator[tuple[str, click.Command]]:
        context = click.Context(group)
        for name in sorted(group.list_commands(context)):
            command = group.get_command(context, name)
            assert command is not None
            yield f"{path} {name}", command
            if isinstance(command, click.Group):
                yield from under(command, f"{path} {name}")

    return under(main, "kerneljudge")


def options_of(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def cli_reference() -> Iterator[str]:
    for path, command in commands():
        words = path.split()[1:]
        yield f"{'#' * (len(words) + 1)} `{' '.join(words)}`"
        if not isinstance(command, click.Group):
            yield f"```\n{_usage(path, command)}\n```"
        yield from paragraphs(command.help or "")
        if options := [each for each in options_of(command) if each.opts != ["--json"]]:
            yield table(["Option", "Meaning"], ([f"`{_spelling(each)}`", _option_help(each)] for each in options))


def _usage(path: str, command: click.Command) -> str:
    words = [path]
    for argument in (each for each in command.params if isinstance(each, click.Argument)):
        word = _placeholder(argument, str(argument.name).upper()) + ("..." if argument.nargs == -1 else "")
        words.append(word if argument.required else f"[{word}]")
    options = options_of(command)
    words += [_spelling(each) for each in options if each.required]
    if any(not each.required and each.opts != ["--json"] for each in options):
        words.append("[OPTIONS]")
    if any(each.opts == ["--json"] for each in options):
        words.append("[--json]")
    return " ".join(words)


def _placeholder(parameter: click.Parameter, otherwise: str) -> str:
    if parameter.metavar:
        return parameter.metavar
    if isinstance(parameter.type, click.Choice):
        return "|".join(map(str, parameter.type.choices))
    return otherwise


def _spelling(option: click.Option) -> str:
    names = " / ".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return names
    if isinstance(option.type, click.Path | click.File):
        kind = "PATH"
    elif isinstance(option.type, click.types.IntParamType | click.types.FloatParamType):
        kind = "N"
    else:
        kind = "TEXT"
    return f"{names} {_placeholder(option, kind)}"


def _option_help(option: click.Option) -> str:
    """A default is either written into the help, as click would show it, or left to `show_default`."""
    text, _, default = (option.help or "").partition("[default: ")
    default = default.removesuffix("]")
    if option.show_default and option.secondary_opts:
        default = f"`{option.opts[0] if option.default else option.secondary_opts[0]}`"
    elif option.show_default:
        default = f"`{option.default}`"
    variable = f"Also read from `{option.envvar}`" if option.envvar else ""
    help_text = sentences(" ".join(text.split()), variable)
    return f"{help_text} Default: {default}.".strip() if default else help_text


def openapi() -> Json:
    return create_app(Settings.model_construct(), create_engine("sqlite://")).openapi()


def routes(description: Json) -> dict[str, Json]:
    """Maps names such as `GET /healthz` to their operations, sorted by path."""
    return {
        f"{method.upper()} {path}": operation
        for path, methods in sorted(description["paths"].items())
        for method, operation in sorted(methods.items())
    }


def api_reference() -> Iterator[str]:
    description = openapi()
    schemas = description["components"]["schemas"]
    sections: dict[str, list[str]] = {tag: [] for tag in _API_SECTIONS}
    for name, operation in routes(description).items():
        section = sections[operation["tags"][0]]
        section += [f"### `{name}`", *paragraphs(operation.get("description", ""))]
        facts = [*_parameters(operation, schemas), *_body(operation, schemas), _answer(operation)]
        section.append("\n".join(f"- {fact}" for fact in facts))
    for tag, heading in _API_SECTIONS.items():
        yield f"## {heading}"
        yield from sections[tag]


def _parameters(operation: Json, schemas: Json) -> Iterator[str]:
    given = {each["name"]: each for each in operation.get("parameters", ()) if each["in"] != "path"}
    if "limit" in given and "offset" in given:
        del given["offset"]
        page_size = given.pop("limit")["schema"].get("default")
        yield f"[Paged](#paging), by default {f'{page_size} at a time' if page_size else 'with all rows at once'}."
    for name, each in sorted(given.items()):
        schema = {**each["schema"], "description": each.get("description", "")}
        yield _field(name, each["in"], schema, schemas, is_required=each.get("required", False))


def _body(operation: Json, schemas: Json) -> Iterator[str]:
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        schema = content["schema"]
        if not _referred(schema).startswith("Body_"):  # FastAPI gives that name to a body of separate arguments.
            fields = schemas[_referred(schema.get("items", schema))]["properties"]
            yield f"The body is {_model(schema)}, with {', '.join(f'`{name}`' for name in fields)}."
            continue
        body = schemas[_referred(schema)]
        place = "JSON" if media_type == "application/json" else "form"
        required = body.get("required", ())
        for name in sorted(body["properties"], key=lambda name: (name not in required, name)):
            yield _field(name, place, body["properties"][name], schemas, is_required=name in required)


def _field(name: str, place: str, schema: Json, schemas: Json, *, is_required: bool) -> str:
    referred = schemas.get(_referred(schema), {})
    kind = ""
    if "enum" in referred:
        kind = "One of " + ", ".join(f"`{each}`" for each in referred["enum"])
    elif referred:
        kind = f"See {_model(schema)}"
    default = schema.get("default")
    shown_default = "" if default in (None, "") else f"Default: `{str(default).lower()}`"
    # Some versions of pydantic repeat a model's own description beside a reference to it.
    own_description = "" if schema.get("description") == referred.get("description") else schema.get("description", "")
    details = sentences(own_description, kind, shown_default)
    return f"`{name}` ({place}{', required' if is_required else ''}){': ' if details else ''}{details}"


def _answer(operation: Json) -> str:
    status = min(operation["responses"])
    schema = operation["responses"][status].get("content", {}).get("application/json", {}).get("schema", {})
    model = _model(schema)
    return f"Answers {status} with {model}." if model else f"Answers {status}."


def _referred(schema: Json) -> str:
    """Returns the name of the schema that this one refers to, directly or as an optional value, or else ''."""
    members = (schema, *schema.get("anyOf", ()), *schema.get("allOf", ()))
    return next((each["$ref"].rpartition("/")[2] for each in members if "$ref" in each), "")


def _model(schema: Json) -> str:
    """Whether a model is split into `-Input` and `-Output` depends on the versions, so that ending is left out."""
    name = re.sub(r"-(Input|Output)$", "", _referred(schema.get("items", schema)))
    if not name:
        return ""
    return f"a list of `{name}`" if "items" in schema else f"`{name}`"


def settings_reference() -> Iterator[str]:
    for heading, is_for_providers in (("The service and its workers", False), ("Sign-in providers", True)):
        yield f"## {heading}"
        rows = (
            [f"`KERNELJUDGE_{name.upper()}`", _default(field), field.description or ""]
            for name, field in Settings.model_fields.items()
            if name.startswith(_PROVIDER_PREFIXES) == is_for_providers
        )
        yield table(["Variable", "Default", "Meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.default in (None, ""):
        return "Not set"
    return "Off" if field.default is False else f"`{field.default}`"


def codes_reference() -> Iterator[str]:
    for verdict in {**codes.FOUND, **codes.REPORTED}:
        yield "## Any verdict" if verdict == "any" else f"## `{verdict}`"
        yield _codes_table(codes.FOUND.get(verdict, {}), codes.REPORTED.get(verdict, {}))
    yield "## Hints"
    yield _codes_table(codes.HINTS, codes.REPORTED_HINTS)
    yield "## Warnings"
    yield _codes_table(codes.WARNINGS, {})


def _codes_table(found: dict[str, codes.Template], reported: dict[str, codes.Template]) -> str:
    rows = [[f"`{code}`", _message(template)] for code, template in found.items()]
    rows += [[f"`{code}`*", _message(template)] for code, template in reported.items()]
    return table(["Code", "Message"], rows)


def _message(template: codes.Template) -> str:
    """Drops the parameters' formats, and escapes what Markdown would read as markup outside a code span."""
    plural = template if isinstance(template, str) else template[1]
    message = "".join(text + (f"{{{name}}}" if name else "") for text, name, _, _ in Formatter().parse(plural))
    return re.sub(r"(`[^`]+`)|[*<]", lambda found: found[1] or f"\\{found[0]}", " ".join(message.split()))


REFERENCES: dict[str, Callable[[], Iterator[str]]] = {
    "api.md": api_reference,
    "cli.md": cli_reference,
    "codes.md": codes_reference,
    "settings.md": settings_reference,
}


def up_to_date(page: str) -> str:
    """Returns what the page should hold: its own introduction, and the reference as the code has it now."""
    introduction, marker, _ = (DOCS / page).read_text(encoding="utf-8").partition(MARKER)
    if not marker:
        raise ValueError(f"docs/{page} has lost this line, which ends its introduction: {MARKER}")
    return introduction + marker + "".join(f"\n{block}\n" for block in REFERENCES[page]())


if __name__ == "__main__":
    for each in REFERENCES:
        (DOCS / each).write_text(up_to_date(each), encoding="utf-8")
