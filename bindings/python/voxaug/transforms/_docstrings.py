"""Docstrings with a line for every argument."""

import inspect
import re
from collections.abc import Iterable, Mapping
from functools import cache

from voxaug.transforms._schemas import SCHEMAS, schema_of

_SECTION = re.compile(r"\n+Args:((?:\n .*)+)")
_ENTRY = re.compile(r"\n {4}(\w[\w, ]*): (.*(?:\n {8}.*)*)")
_LINE = re.compile(r"\S.{0,86}(?= |$)|\S+")


@cache
def _wrapped(text: str, indent: str = "") -> str:
    """`textwrap` would slow the import."""
    return f"\n{indent}".join(_LINE.findall(" ".join(text.split())))


def docstring(text: str, arguments: Iterable[tuple[str, str]], rest: str = "") -> str:
    entries = "".join(f"\n    {_wrapped(f'{name}: {doc}', ' ' * 8)}" for name, doc in arguments)
    return f"{text}\n\nArgs:{entries}{rest}" if entries else text + rest


def parts_of(doc: str | None) -> tuple[str, dict[str, str], str]:
    """The inverse of `docstring`."""
    text, section, rest = [*_SECTION.split(inspect.cleandoc(doc or ""), 1), "", ""][:3]
    entries = _ENTRY.findall(section)
    return text, {name: doc for names, doc in entries for name in names.split(", ")}, rest


def from_schema(form: str, names: Iterable[str]) -> str:
    schema = schema_of(form)
    assert schema is not None
    arguments = [(name, schema.parameters[name].doc) for name in names]
    if form == schema.name or not schema.example.keys() > {"keys"}:
        return docstring(_wrapped(schema.summary), arguments)
    example = ", ".join(f"{name}={value!r}" for name, value in schema.example.items())
    return docstring(
        _wrapped(schema.summary), arguments, f"\n\nExample:\n    >>> {form}({example})"
    )


def complete(kind: type) -> None:
    """Fills the gaps in the docstring of a class that is written in Python.

    They are filled from its bases, from the schema of its name, and from what all schemas share.
    """
    schema = schema_of(kind.__name__)
    parameters: Mapping[str, object] = inspect.signature(kind).parameters
    known = SCHEMAS["RandFlip"].parameters | (schema.parameters if schema else {})
    docs = {name: parameter.doc for name, parameter in known.items()}
    for base in reversed(kind.__mro__):
        if base.__module__ == kind.__module__:
            docs |= parts_of(base.__doc__)[1]
    text, _, rest = parts_of(kind.__doc__)
    arguments = [(name, docs[name]) for name in parameters if name in docs]
    kind.__doc__ = docstring(text or _wrapped(schema.summary if schema else ""), arguments, rest)
