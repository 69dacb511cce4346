"""Write docs/reference from the code. `make reference` runs it."""

import ast
import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import latentia
from latentia.analysis.results import Result
from latentia.core.config import Config
from latentia.core.reporter import Reporter
from latentia.families import encoders, registry
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.features import Features
from latentia.studies.grid.config import Study
from latentia.training.config import RunConfig
from latentia.training.recipe import Phase, Recipe

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by tools/reference.py. Change the code, and run `make reference`. -->"
SETTINGS = """# Settings

These keys go into a `--config` file, where `a.b` is the key `b` of the table `[a]`, or are
keywords of `latentia.train` and `latentia.evaluate`. A default holds only where the
[preset](../training.md#settings) gives no value; a key without one gets it from the preset or
from you. TOML cannot write `None`, so leave such a key out. Any run also takes `preset` and `size`,
and a study's file has [a few more keys](../studies.md#keys), which build its variants."""
NAMES = """# Python names

[The Python page](../python.md) shows these in use. In signatures, `Name` is a string or a path,
`Model` is a model or whatever `load` takes, `Pictures` is one or several
[pictures](../python.md#pictures-and-arrays), and `Edits` maps directions' names to strengths."""


def comment(config: type[Config], key: str) -> str:
    """The lines of comment above a field, in the nearest class that has any."""
    for owner in config.__mro__[: config.__mro__.index(Config)]:
        above = []
        for line in map(str.strip, inspect.getsource(owner).splitlines()):
            if line.startswith(f"{key}:") and above:
                return " ".join(above)
            above = [*above, line[2:]] if line.startswith("# ") else []
    return ""


def type_name(kind: object) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return type_name(parts[0])
    if origin is Literal:
        return " or ".join(f'`"{part}"`' for part in parts)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(type_name(x) for x in parts if x is not NoneType))
    if origin is tuple:
        return f"list of {'' if ... in parts else f'{len(parts)} '}{type_name(parts[0])}"
    return "table" if origin is dict or issubclass(kind, Config) else kind.__name__


def tables_in(kind: object) -> list[type[Config]]:
    if get_args(kind):
        return [table for part in get_args(kind) for table in tables_in(part)]
    return [kind] if isinstance(kind, type) and issubclass(kind, Config) else []


def shown(default: object) -> str:
    if isinstance(default, Config):
        default = default.model_dump(exclude_defaults=True)
    return "" if default == {} else "`None`" if default is None else f"`{json.dumps(default)}`"


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def rows(config, keys, prefix: str, section: str, seen: dict[type, str]) -> Iterator[str]:
    """A table is written out where it first appears, and `seen` tells later ones where."""
    for key in keys:
        field, path = config.model_fields[key], prefix + key
        cells = f"`{path}`", type_name(field.annotation)
        cells += ("" if field.is_required() else shown(field.default),)
        if not (tables := tables_in(field.annotation)):
            yield row(*cells, comment(config, key))
        for table in tables:
            about = comment(config, key) or (table.__doc__ or "").partition("\n")[0]
            yield row(*cells, f"{about} {seen.get(table, '')}".strip())
            if table not in seen:
                inner = f"{path}.NAME" if get_origin(field.annotation) is dict else path
                seen[table] = f"Its keys are those of `{inner}` under {section}."
                yield from rows(table, table.model_fields, f"{inner}.", section, seen)


def settings_page() -> str:
    runs, shapes = {}, {}
    for family in sorted(registry.families(), key=lambda family: family.name):
        runs.setdefault(family.run, {})[f"`train {family.kind}`"] = None
        if family.encoder:
            shapes[f"The encoder `{family.name}`"] = family.encoder
    # A title, a config, the class whose keys it inherits, and the table that holds it.
    sections = [("Every run", RunConfig, Config, "")]
    sections += [(" and ".join(kinds), run, RunConfig, "") for run, kinds in runs.items()]
    sections += [(title, x, encoders.EncoderConfig, "encoder.") for title, x in shapes.items()]
    sections += [("`evaluate`", EvaluationConfig, Config, ""), ("`study`", Study, Config, "")]
    parts, seen = [NOTICE, SETTINGS], {EvaluationConfig: "Its keys are those under `evaluate`."}
    for title, config, base, prefix in sections:
        # A run fills in `given` itself.
        if keys := [x for x in config.model_fields if x not in {*base.model_fields, "given"}]:
            head = row("Key", "Type", "Default", "Meaning"), row(*["---"] * 4)
            parts += [f"## {title}", "\n".join((*head, *rows(config, keys, prefix, title, seen)))]
    return "\n\n".join(parts) + "\n"


def outline(node: ast.stmt, lines: list[str]) -> Iterator[str]:
    """A definition as it is written, without its body or its private members."""
    start = min(x.lineno for x in (node, *node.decorator_list))
    end = node.body[0].end_lineno if ast.get_docstring(node) else node.body[0].lineno - 1
    head = [x for x in lines[start - 1 : end] if not x.lstrip().startswith(("# ", "@model_"))]
    bare = isinstance(node, ast.FunctionDef) and not ast.get_docstring(node)
    yield "\n".join(head).rstrip() + " ..." * bare
    members = node.body if isinstance(node, ast.ClassDef) else []
    if fields := [x for x in members if isinstance(x, ast.AnnAssign) and is_public(x.target.id)]:
        yield from ("", *(line for x in fields for line in lines[x.lineno - 1 : x.end_lineno]))
    for member in members:
        if isinstance(member, ast.FunctionDef) and is_public(member.name):
            yield from ("", *outline(member, lines))


def is_public(name: str) -> bool:
    return name == "__init__" or not name.startswith("_")


def entry(thing: object) -> str:
    source = inspect.getsource(thing)
    code = "\n".join(outline(ast.parse(source).body[0], source.splitlines()))
    return f"### `{thing.__name__}`\n\n```python\n{code}\n```"


def subclasses(base: type) -> set[type]:
    return {base}.union(*map(subclasses, base.__subclasses__()))


def names_page() -> str:
    groups = {
        f"`{module.__name__}`": [getattr(module, name) for name in module.__all__]
        for module in (latentia, latentia.losses, latentia.metrics, encoders)
    }
    groups["`latentia.families.registry`"] = [registry.register, registry.Family, registry.Importer]
    for thing in (Recipe, Phase, Features, Reporter):
        groups.setdefault(f"`{thing.__module__}`", []).append(thing)
    parts_of_results = {x for x in subclasses(Result) if is_public(x.__name__)}
    parts_of_results.difference_update(*groups.values())
    groups["Parts of results"] = sorted(parts_of_results, key=lambda x: (x.__name__, x.__module__))
    parts = [NOTICE, "<!-- fmt:off -->", NAMES]
    for title, things in groups.items():
        parts += [f"## {title}", *(entry(x) for x in things if not inspect.ismodule(x))]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[Path, str]:
    return {FOLDER / "settings.md": settings_page(), FOLDER / "python.md": names_page()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
