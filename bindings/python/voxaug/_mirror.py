"""Lets a package of ours stand in for MONAI's of the same name."""

import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any


def mirror_submodules(package: str) -> None:
    """Gives `package` the submodules of MONAI's namesake, with our classes in them."""
    ours, prefix = sys.modules[package], package.replace("voxaug", "monai", 1) + "."

    def mirror(name: str, module: Any) -> Any:
        def look_up(attribute: str) -> Any:
            if attribute == "__all__":
                return vars(module).get("__all__") or [n for n in vars(module) if n[0] != "_"]
            if attribute.startswith("__") or attribute not in vars(module):
                raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
            return vars(ours).get(attribute, vars(module)[attribute])

        twin = type(sys)(name, module.__doc__)
        vars(twin)["__getattr__"] = look_up
        return twin

    for name in sorted(name for name in [*sys.modules] if name.startswith(prefix)):
        own = name.replace("monai", "voxaug", 1)
        parent, _, last = own.rpartition(".")
        sys.modules[own] = mirror(own, sys.modules[name])
        setattr(sys.modules[parent], last, sys.modules[own])


def stand_in_for(
    theirs: ModuleType, own: Sequence[Any]
) -> tuple[frozenset[str], Callable[[str], Any], Callable[[], list[str]]]:
    """The `NATIVE`, `__getattr__` and `__dir__` of our package, which defines `own`."""
    package = theirs.__name__.replace("monai", "voxaug", 1)
    for one in own:
        one.__module__ = package  # Pickles store this, so it must outlast any refactoring.
    native = frozenset(one.__name__ for one in own)
    mirror_submodules(package)

    def public_names() -> list[str]:
        public = {name for name, value in vars(theirs).items() if callable(value)}
        return sorted({"NATIVE", *native, *(name for name in public if not name.startswith("_"))})

    def look_up(name: str) -> Any:
        if name == "__all__":
            return public_names()
        if name.startswith("_") or name not in vars(theirs):
            raise AttributeError(f"{package} has no {name!r}, and neither has {theirs.__name__}")
        return vars(theirs)[name]

    return native, look_up, public_names
