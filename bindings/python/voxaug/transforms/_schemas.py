"""The schemas of the C++ transforms. `voxaug/pipeline/schema.h` explains their parts."""

from typing import Any, NamedTuple

from voxaug import _core


class Parameter(NamedTuple):
    doc: str
    type: str
    default: Any
    role: str
    """One of "value", "key", "dtype", "device" and "chain"."""
    is_required: bool
    is_python_only: bool

    @property
    def takes_many(self) -> bool:
        return "Each[" in self.type or self.is_python_only


class Schema(NamedTuple):
    name: str
    parameters: dict[str, Parameter]
    summary: str
    traits: set[str]
    array_form: list[str]
    dictionary_form: list[str]
    call: str
    example: dict[str, Any]


SCHEMAS = {
    name: Schema(name, {key: Parameter(*fields) for key, fields in parameters.items()}, *rest)
    for name, parameters, *rest in _core.schemas()
}


def schema_of(form: str) -> Schema | None:
    """By the name of either form."""
    return SCHEMAS.get(form) or SCHEMAS.get(form.removesuffix("d"))
