"""A pipeline as a tree of steps, which the subcommands edit before they build it."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import voxaug
from voxaug._command._options import require_device
from voxaug._config import explaining_bundles
from voxaug._errors import Error

UPLOAD = "--device"
"""The `place` of the `ToDeviced` steps that `--device` adds."""

CHAINS = ("Compose", "OneOf", "SomeOf", "RandomOrder")


@dataclass(frozen=True)
class Step:
    """A step of a pipeline file, or a chain with its steps.

    `place` locates it for error messages.
    """

    place: str
    target: str
    arguments: dict[str, Any]
    steps: list[Step] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.target

    @property
    def is_chain(self) -> bool:
        return self.target in CHAINS

    @property
    def kind(self) -> Any:
        return getattr(voxaug.transforms, self.target)

    @property
    def draws(self) -> bool:
        """Whether the step itself is random, regardless of the steps inside it."""
        return self.target != "Compose" and hasattr(self.kind, "set_random_state")

    def keys(self, argument: str = "keys") -> list[Any]:
        given = self.arguments.get(argument, [])
        values = given if isinstance(given, list | tuple) else [given]
        return [value for value in values if isinstance(value, Hashable)]  # An array is no key.

    def names(self, key: Any) -> bool:
        """Whether any argument of the step, or of a step inside it, names `key`."""
        return any(key in step.keys(name) for step in self.walk() for name in step.arguments)

    def walk(self) -> Iterator[Step]:
        yield self
        for step in self.steps:
            yield from step.walk()

    def find(self, *targets: str) -> list[Step]:
        return [step for step in self.walk() if step.target in targets]

    def edited(self, edit: Callable[[Step], list[Step]]) -> Step:
        """A copy in which each nested step is replaced by the steps that `edit` returns for it."""
        return replace(self, steps=[new for old in self.steps for new in edit(old.edited(edit))])

    def build(self) -> Any:
        from voxaug.transforms._config import build

        return build(astuple(self), {})


class RecordedStep(Step):
    """A transform, MONAI's or ours, that the user's code made. Its arguments may be any objects."""

    def build(self) -> Any:
        steps = [[step.build() for step in self.steps]] if self.is_chain else []
        try:
            return self.kind(*steps, **self.arguments)
        except (TypeError, ValueError) as error:
            raise Error(f"{self.place}: {error}") from error


@dataclass(frozen=True)
class OwnStep(Step):
    """A function or an object of the user's. `target` and `arguments` are those of its base."""

    own: Any = None

    @property
    def name(self) -> str:
        return str(getattr(self.own, "__name__", self.kind.__name__))

    @property
    def kind(self) -> Any:
        return type(self.own)

    def build(self) -> Any:
        return self.own


def read_file(path: Path) -> Step:
    from voxaug.transforms._config import read_fields

    with explaining_bundles(path):
        return _as_step(*read_fields(path))


def from_paths(root: Step, options: argparse.Namespace, keys: list[str]) -> Step:
    """The chain as a Compose that starts from paths. If it has no loader, it loads `keys`."""
    from voxaug.transforms._monai import MapTransform

    if options.image_key == options.label_key:
        raise Error(f"--image-key and --label-key are both {options.image_key!r}")
    root.build()
    if root.target != "Compose":
        root = replace(root, target="Compose", arguments={}, steps=[root])
    for step in root.walk():
        if not (step.is_chain or isinstance(step, OwnStep) or issubclass(step.kind, MapTransform)):
            raise Error(
                f"{step.place}: the command needs dictionary steps, such as {step.target}d with "
                "keys"
            )
    if root.find("LoadImaged"):
        return root
    loader = Step(
        root.place, "LoadImaged", {"keys": [key for key in keys if key not in loaded_keys(root)]}
    )
    if not root.find("EnsureChannelFirstd"):
        loader.arguments["ensure_channel_first"] = True
    return replace(root, steps=[loader, *root.steps])


def loaded_keys(pipeline: Step, *, required: bool = False) -> list[Any]:
    loaders = pipeline.find("LoadImaged") + pipeline.find("LoadSegmentsd")
    if required:
        loaders = [step for step in loaders if not step.arguments.get("allow_missing_keys")]
    return [key for step in loaders for key in step.keys()]  # noqa: SIM118


def require_files(
    pipeline: Step, options: argparse.Namespace, *, labelled: bool, others: Iterable[str] = ()
) -> None:
    """Makes sure that the pipeline loads the image, and nothing that is not there."""
    given = [options.image_key, *[options.label_key] * labelled, *others]
    if options.image_key not in (loaded := loaded_keys(pipeline)):
        raise Error(
            f"{options.pipeline} loads {loaded}, but not {options.image_key!r}; name its keys "
            "with --image-key and --label-key"
        )
    for key in loaded_keys(pipeline, required=True):
        if key not in given:
            hint = "there is no label" if key == options.label_key else "see --label-key"
            raise Error(f"{options.pipeline} loads {key!r}, but has no file for it: {hint}")


def require_channels_first(pipeline: Step, key: str) -> None:
    """A volume without its channel axis would pass for a stack of pictures."""
    if pipeline.find("Lambdad") or any(isinstance(step, OwnStep) for step in pipeline.walk()):
        return  # Its code may add one.
    loaders = [
        step for step in pipeline.find("LoadImaged") if step.arguments.get("ensure_channel_first")
    ]
    others = pipeline.find("EnsureChannelFirstd") + pipeline.find("LoadSegmentsd")
    if not any(step.names(key) for step in loaders + others):
        raise Error(f'{pipeline.place}: {key!r} needs a channel axis; set "ensure_channel_first"')


def on_device(pipeline: Step, device: str) -> Step:
    """The pipeline with a move to `device` after each loader. That changes no random seed."""
    require_device(device)

    def with_upload(step: Step) -> list[Step]:
        if step.target not in ("LoadImaged", "LoadSegmentsd") or device == "cpu":
            return [step]
        arguments = {"keys": step.keys(), "device": device, "allow_missing_keys": True}
        return [step, Step(UPLOAD, "ToDeviced", arguments)]

    return pipeline.edited(with_upload)


def _as_step(place: str, target: str, arguments: dict[str, Any], steps: list[Any]) -> Step:
    for alias in ("Dict", "D"):
        if target.endswith(alias):
            target = f"{target.removesuffix(alias)}d"
    return Step(place, target, arguments, [_as_step(*fields) for fields in steps])
