"""The `repr` of a step or a chain, which looks like the call that makes it."""

import reprlib
import textwrap
from inspect import Parameter, signature
from typing import Any

from voxaug._reprs import as_keywords, has_default_repr, short
from voxaug.transforms import _monai


@reprlib.recursive_repr()
def of_step(step: Any) -> str:
    """Its class, and the arguments that differ from their defaults."""
    return f"{type(step).__name__}({', '.join(as_keywords(_changed(step, vars(step))))})"


@reprlib.recursive_repr()
def of_chain(chain: Any) -> str:
    """With a line for each step."""
    held = vars(chain) | {"lazy": vars(chain).get("_lazy", False)}
    steps = held.pop("transforms", ())
    if len(set(held.get("weights") or ())) == 1:
        del held["weights"]
    ends = held.get("min_num_transforms", len(steps)), held.get("max_num_transforms", len(steps))
    if ends != (len(steps), len(steps)):
        held["num_transforms"] = ends
    lines = "".join(textwrap.indent(f"{_of_any(step)},\n", "    ") for step in steps)
    parts = [f"[\n{lines}]" if lines else "[]", *as_keywords(_changed(chain, held))]
    prefix = "monai." * type(chain).__module__.startswith("monai.")
    return f"{prefix}{type(chain).__name__}({', '.join(parts)})"


def _of_any(step: Any) -> str:
    is_monais_chain = isinstance(step, _monai.Compose) and has_default_repr(step)
    return of_chain(step) if is_monais_chain else short(step)


def _changed(step: Any, held: dict[str, Any]) -> dict[str, Any]:
    """Reads `held` and no attribute, since asking for one may build MONAI's own step."""
    homes = ("voxaug.transforms", "monai.transforms.compose")
    kind = next((base for base in type(step).__mro__ if base.__module__ in homes), type(step))
    changed = {}
    for name, parameter in signature(kind).parameters.items():
        value = held.get(name, parameter.default)
        if "_native" not in held and name != "keys":
            value = _once(value, len(held.get("keys", ())))
        if value is not Parameter.empty and not _equals(value, parameter.default):
            changed[name] = value
    return changed


def _once(value: Any, count: int) -> Any:
    """Steps that are written in Python repeat an argument for each of their `count` keys."""
    is_repeated = isinstance(value, tuple) and 0 < count == len(value)
    return value[0] if is_repeated and all(one is value[0] for one in value) else value


def _equals(value: Any, default: Any) -> bool:
    if isinstance(value, list | tuple) and isinstance(default, list | tuple):
        return len(value) == len(default) and all(map(_equals, value, default))
    return value is default or (isinstance(value, str | int | float) and value == default)
