"""Writes docs/reference.md, the table in docs/transforms.md, and the stubs of the transforms."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import monai.transforms
from monai.apps.detection.transforms import array, dictionary

import voxaug
import voxaug.data
import voxaug.formula
import voxaug.nnunet
import voxaug.phantom
import voxaug.recipes
import voxaug.transforms as T
from stubs import stubs
from voxaug.transforms._docstrings import docstring, parts_of

ROOT = Path(__file__).resolve().parents[1]

INTRODUCTION = """\
# Reference

Every public name of the Python package. `scripts/reference.py` writes this page from the code.
A dictionary form that ends in `d` also answers to the endings `D` and `Dict`."""

SECTION = re.compile(
    r"^(?P<title>Args|Attributes|Returns|Raises|Example):(?P<body>(?:\n {4}.*)+)", re.MULTILINE
)
"""A section of a docstring: its title, and the indented lines below it."""

FAMILIES = {
    "crop": "Crops and pads",
    "detection": "Detection, [boxes and points](boxes.md)",
    "intensity": "Intensity",
    "io": "[Files](files.md)",
    "label": "Labels",
    "mr": "[MR artefacts and synthesis](mr.md)",
    "post": "[Post-processing](postprocessing.md)",
    "spatial": "Flips, rotations and resampling",
    "utility": "Types, keys and axes",
}


class Shown(str):
    __repr__ = str.__str__


def call_of(name: str, function: Any) -> str:
    """Without annotations, which each version of Python prints in its own way."""

    def plain(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        if callable(default) and default is not parameter.empty:
            default = Shown(default.__name__)
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(function).parameters.values()
    call = name + str(inspect.Signature([plain(p) for p in parameters if p.name != "self"]))
    return textwrap.fill(call, 100, subsequent_indent="    ", break_on_hyphens=False)


def as_markdown(docstring: str) -> str:
    return SECTION.sub(section_as_markdown, inspect.cleandoc(docstring)).strip()


def section_as_markdown(section: re.Match[str]) -> str:
    title, body = section["title"], textwrap.dedent(section["body"]).strip()
    if title == "Example":
        if "\n" in body:
            return f"Example:\n\n```pycon\n{body}\n```"
        return f"Example: `{body.removeprefix('>>> ')}`"
    if title == "Returns":
        return f"Returns: {body[0].lower()}{body[1:]}"
    entries = re.sub(r"^(\S[^:]*):", r"- `\1`:", body, flags=re.MULTILINE).replace("\n    ", "\n  ")
    return entries if title == "Args" else f"{title}:\n\n{entries}"


def members_of(kind: type) -> Iterator[str]:
    for name in sorted(dir(kind)):
        member = inspect.getattr_static(kind, name)
        function = member.fget if isinstance(member, property) else member
        is_ours = str(getattr(function, "__module__", "")).startswith("voxaug")
        if is_ours and not name.startswith("_"):
            yield call_of(f".{name}", member) if inspect.isfunction(member) else f".{name}"


def entry(forms: dict[str, Any], *, with_members: bool) -> str:
    name, first = next(iter(forms.items()))
    calls = [
        call_of(name, form) if inspect.isfunction(form) or has_own_init(form) else name
        for name, form in forms.items()
    ]
    if with_members and isinstance(first, type):
        calls += members_of(first)
    if isinstance(first, type) and has_own_call(first):
        calls.insert(1, call_of(f"{name}(...)", first.__call__))
    code = "\n".join(["```text", *calls, "```"])
    doc = first.__doc__ if len(forms) == 1 else joint_docstring(*forms.values())
    return f"### {name}\n\n{code}\n\n{as_markdown(doc)}"


def joint_docstring(array_form: type, dictionary_form: type) -> str:
    text, arguments, _ = parts_of(array_form.__doc__)
    _, with_keys, example = parts_of(dictionary_form.__doc__)
    others = {name: doc for name, doc in arguments.items() if name not in with_keys}
    return docstring(text, (with_keys | others).items(), example)


def has_own_call(kind: type) -> bool:
    """A class that is made from a schema may get it from its behaviour, which is its first base."""
    behaviours = [base for base in kind.__bases__[:1] if base.__name__.startswith("_")]
    inherited = [
        inspect.unwrap(base.__call__) for base in kind.__mro__[1:] if base not in behaviours
    ]
    return any("__call__" in vars(base) for base in behaviours) or (
        "__call__" in vars(kind) and inspect.unwrap(kind.__call__) not in inherited
    )


def has_own_init(kind: type) -> bool:
    return inspect.isfunction(kind.__init__) or inspect.isfunction(kind.__new__)


def entries_of(module: ModuleType, names: list[str], *, with_members: bool = True) -> Iterator[str]:
    yield f"## {module.__name__}"
    for name in sorted(names, key=str.lower):
        if callable(value := getattr(module, name)):
            yield entry({name: value}, with_members=with_members)


def transforms() -> Iterator[str]:
    yield f"## {T.__name__}"
    names = {getattr(T, name).__name__ for name in T.NATIVE}
    for name in sorted(names - {f"{name}d" for name in names}):
        forms = {form: getattr(T, form) for form in (name, f"{name}d") if form in names}
        yield entry(forms, with_members=name == "Compose")


def page() -> str:
    parts = [
        INTRODUCTION,
        *entries_of(voxaug, [*voxaug.__all__, "open"]),
        *entries_of(voxaug.ops, [*voxaug.ops.__all__, "RoIAlign", "RoIPool"]),
        *entries_of(voxaug.formula, voxaug.formula.__all__),
        *entries_of(voxaug.recipes, voxaug.recipes.__all__),
        *entries_of(voxaug.phantom, voxaug.phantom.__all__),
        *entries_of(voxaug.nnunet, voxaug.nnunet.__all__, with_members=False),
        *entries_of(voxaug.data, [*voxaug.data.NATIVE], with_members=False),
        *transforms(),
    ]
    return "\n\n".join(parts) + "\n"


def families() -> dict[str, list[str]]:
    """The transforms in each folder's headers, with a `d` if there is no array form."""
    found: dict[str, list[str]] = {}
    for header in sorted((ROOT / "transforms" / "voxaug").glob("*/*.h")):
        for name in re.findall(r'kName = "(\w+)"', header.read_text()):
            found.setdefault(header.parent.name, []).append(
                name if name in T.NATIVE else f"{name}d"
            )
    return found


def with_table_of_families(page: str) -> str:
    def listed(name: str) -> str:
        is_monais = any(hasattr(module, name) for module in (monai.transforms, array, dictionary))
        return f"`{name}`" if is_monais else f"`{name}`\\*"

    rows = {FAMILIES.get(folder, folder): sorted(names) for folder, names in families().items()}
    rows["Chains and functions"] = [
        "Compose",
        "OneOf",
        "SomeOf",
        "RandomOrder",
        "Lambda",
        "RandLambda",
    ]
    table = "".join(f"| {title} | {', '.join(map(listed, row))} |\n" for title, row in rows.items())
    return re.sub(r"(\| Family .*\n.*\n)(\|.*\n)+", lambda match: match[1] + table, page, count=1)


def generated() -> dict[Path, str]:
    overview = ROOT / "docs" / "transforms.md"
    return {
        overview: with_table_of_families(overview.read_text()),
        ROOT / "docs" / "reference.md": page(),
        ROOT / "bindings" / "python" / "voxaug" / "transforms" / "__init__.pyi": stubs(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
