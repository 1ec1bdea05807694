"""Docstrings with a line for every argument."""

import inspect
import re
from collections.abc import Iterable
from functools import cache

from voxaug.transforms._namesakes import is_ours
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
    example = ", ".join(f"{name}={value!r}" for name, value in schema.example.items())
    shows_example = form != schema.name and schema.example.keys() > {"keys"}
    rest = f"\n\nExample:\n    >>> {form}({example})" if shows_example else ""
    return docstring(_wrapped(schema.summary), arguments, rest)


def complete(kind: type) -> None:
    """Fills the gaps in the docstring of a class that is written in Python.

    They are filled from its bases, from the schema of its name, and from what all schemas share.
    """
    schema = schema_of(kind.__name__)
    known = SCHEMAS["RandFlip"].parameters | (schema.parameters if schema else {})
    docs = {name: parameter.doc for name, parameter in known.items()}
    for base in reversed(kind.__mro__):
        if is_ours(base):
            docs |= parts_of(base.__doc__)[1]
    text, _, rest = parts_of(kind.__doc__)
    arguments = [(name, docs[name]) for name in inspect.signature(kind).parameters if name in docs]
    kind.__doc__ = docstring(text or _wrapped(schema.summary if schema else ""), arguments, rest)
