"""What programs may rely on, as one fact a line. A change breaks them if a fact goes.

`python -m tests.release.surface` adds the new facts to surface.txt. It removes none.
"""

import enum
import inspect
import pkgutil
from pathlib import Path

import click
from pydantic import BaseModel
from sqlalchemy import create_engine

from kerneljudge.cli import main
from kerneljudge.contract.codes import TEMPLATES
from kerneljudge.contract.messages import names_in
from kerneljudge_app.http.main import create_app
from kerneljudge_app.settings import Settings

PINNED = Path(__file__).with_name("surface.txt")
# What the manual shows, and what that returns or raises. Models within these are pinned as the API's schemas.
PUBLIC_NAMES = {
    "kerneljudge": ("Result", "Verdict", "__version__", "check_problem", "judge"),
    "kerneljudge.batches": ("run_on_service",),
    "kerneljudge.client": (
        "Client.__init__",
        "Client.open_batch",
        "Client.submit",
        "Client.wait",
        "ClientError",
        "AsyncClient",
    ),
    "kerneljudge.contract.batch": ("Item", "ItemResult"),
    "kerneljudge.kernelbench": ("JudgeError", "KernelExecResult", "eval_kernel_against_ref"),
}


def surface():
    openapi = create_app(Settings(), create_engine("sqlite://")).openapi()
    settings = (f"setting KERNELJUDGE_{name.upper()}" for name in Settings.model_fields)
    return {*http_facts(openapi), *command_facts(main, "kerneljudge"), *python_facts(), *settings, *code_facts()}


def http_facts(openapi):
    """What a request needs is one fact, so that needing more takes it away."""
    schemas, sent = openapi["components"]["schemas"], set()

    def kinds(schema, found=None):
        if name := schema.get("$ref", "").rpartition("/")[2]:
            if found is not None and name not in found:
                found.add(name)
                for field in schemas[name].get("properties", {}).values():
                    kinds(field, found)
            return [name]
        if "items" in schema:
            return [f"list of {kind}" for kind in kinds(schema["items"], found)]
        return [kind for each in schema.get("anyOf", ()) for kind in kinds(each, found)] or [schema.get("type", "any")]

    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            route, parameters = f"{method.upper()} {path}", operation.get("parameters", ())
            yield f"{route} needs {sorted(each['name'] for each in parameters if each.get('required'))}"
            yield from (f"{route} takes {each['in']} {each['name']}" for each in parameters)
            for form, body in operation.get("requestBody", {}).get("content", {}).items():
                yield f"{route} takes {form} {kinds(body['schema'], sent)}"
            for code, response in operation["responses"].items():
                body = response.get("content", {}).get("application/json", {}).get("schema", {})
                yield from [f"{route} answers {code} {kinds(body)}"] * code.startswith("2")
    for name, schema in schemas.items():
        yield from (f"schema {name} may be {value}" for value in schema.get("enum", ()))
        yield from (f"schema {name}.{field} is {kinds(each)}" for field, each in schema.get("properties", {}).items())
        yield from [f"schema {name} needs {sorted(schema.get('required', ()))}"] * (name in sent)


def command_facts(command, path):
    shown = [each for each in command.params if not getattr(each, "hidden", False)]
    yield f"{path} needs {[each.opts[0] for each in shown if each.required]}"
    for place, argument in enumerate(each for each in shown if isinstance(each, click.Argument)):
        yield f"{path} takes {argument.name.upper()} at {place}"
    for option in (each for each in shown if isinstance(each, click.Option)):
        values = [""] if option.is_flag else [f"={each}" for each in getattr(option.type, "choices", ["…"])]
        yield from (f"{path} takes {name}{value}" for name in option.opts + option.secondary_opts for value in values)
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from command_facts(command.get_command(None, name), f"{path} {name}")


def code_facts():
    for code, template in TEMPLATES.items():
        yield f"code {code}"
        yield from (f"code {code} has {name}" for name in names_in(template))


def python_facts():
    for module, names in PUBLIC_NAMES.items():
        for name in names:
            yield from _object_facts(pkgutil.resolve_name(f"{module}:{name}"), f"{module}.{name}")


def _object_facts(thing, path):
    yield f"python {path}"
    if inspect.isfunction(thing):
        parameters = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        yield f"python {path} needs {[each.name for each in parameters if each.default is each.empty]}"
        for place, each in enumerate(parameters):
            yield f"python {path} takes {each.name}" + f" at {place}" * (each.kind != each.KEYWORD_ONLY)
    elif inspect.isclass(thing) and issubclass(thing, enum.Enum):
        yield from (f"python {path}.{each.name} is {each.value}" for each in thing)
    elif inspect.isclass(thing):
        own = {name for base in thing.__mro__ if base.__module__.startswith("kerneljudge") for name in vars(base)}
        for name in {*own, *(thing.model_fields if issubclass(thing, BaseModel) else ())} - {"model_config"}:
            if not name.startswith("_") or (name == "__init__" and not issubclass(thing, BaseModel)):
                yield from _object_facts(getattr(thing, name, None), f"{path}.{name}")


if __name__ == "__main__":
    kept = PINNED.read_text().splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(f"{fact}\n" for fact in sorted({*kept, *surface()})))
