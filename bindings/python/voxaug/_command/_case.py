"""The one case that `preview` and `check` run on."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from voxaug._command._pipeline import Step, from_paths, loaded_keys, read_file, require_files
from voxaug._config import is_bundle_config
from voxaug._errors import Error, FileError, MissingFileError

BOX_KEY = "box"
"""The key for the boxes of `--boxes`, if the pipeline names none."""


def read_case(options: argparse.Namespace) -> tuple[Step, dict[str, Any]]:
    """The pipeline, and the sample that it starts from."""
    for path in filter(None, [options.image, options.label, *options.stack]):
        if not path.exists():
            raise MissingFileError(f"{path}: there is no such file")
    channels = [str(path) for path in (options.image, *options.stack)]
    sample: dict[str, Any] = {options.image_key: channels if options.stack else channels[0]}
    if options.label:
        sample[options.label_key] = str(options.label)
    # A look at a chain must not replace the results of a real run.
    pipeline = from_paths(_read_chain(options.pipeline, options.id), options, list(sample)).edited(
        lambda step: [] if step.target == "SaveImaged" else [step]
    )
    require_files(pipeline, options, labelled=bool(options.label))
    if options.label and options.label_key not in loaded_keys(pipeline):
        raise Error(
            f"{options.pipeline} does not load {options.label_key!r}; leave out LABEL, or name "
            "its key with --label-key"
        )
    if options.boxes:
        return pipeline, _read_boxes(options.boxes, pipeline) | sample
    if (key := box_key(pipeline)) and not pipeline.find("MaskToBoxd"):
        raise Error(f"{options.pipeline} works on the boxes {key!r}; give them with --boxes")
    return pipeline, sample


def box_key(pipeline: Step) -> str | None:
    """The first key under which the pipeline has boxes."""
    for step in pipeline.walk():
        for key in step.keys("keys" if step.target == "AttachBoxesd" else "box_keys"):
            return str(key)
    return None


def _read_chain(path: Path, chain_id: str | None) -> Step:
    from voxaug._command._bundle import read_bundle
    from voxaug._command._module import read_module

    if not path.exists():
        if not (named := re.fullmatch(r"(.+\.py|[\w.]+):([\w.]+)", str(path))):
            raise MissingFileError(f"{path}: there is no such file")
        if chain_id is not None:
            raise Error(f"--id is for a bundle's config, but {path} is a chain in Python")
        return read_module(*named.groups())
    if path.suffix == ".py":
        raise Error(f"{path}: name the chain in it, as in {path}:train_transforms")
    if chain_id is not None or is_bundle_config(path):
        return read_bundle(path, chain_id)
    return read_file(path)


def _read_boxes(path: Path, pipeline: Step) -> dict[str, Any]:
    """The boxes, and those of the pipeline's `label_keys` that have a row for each."""
    key = box_key(pipeline) or BOX_KEY
    try:
        given = json.loads(path.read_bytes())
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None
    entries = given if isinstance(given, dict) else {key: given}
    if key not in entries:
        raise Error(f"{path}: expected the boxes under {key!r}, got {list(entries)}")
    boxes = _numbers(entries[key], f"{path}: {key!r}").astype(np.float64)
    if boxes.size and (boxes.ndim != 2 or boxes.shape[1] not in (4, 6)):
        raise Error(f"{path}: expected a list of 4 or 6 numbers for each box, got {boxes.shape}")
    items = {key: boxes}
    for name in (name for step in pipeline.walk() for name in step.keys("label_keys")):
        if name in entries:
            items[name] = _numbers(entries[name], f"{path}: {name!r}")
            if items[name].shape[:1] != boxes.shape[:1]:
                raise Error(f"{path}: {name!r} needs an entry for each of {len(boxes)} boxes")
        elif not isinstance(given, dict):
            items[name] = np.zeros(len(boxes), np.int64)
    return items


def _numbers(value: Any, where: str) -> Any:
    try:
        array = np.array(value)
    except ValueError:
        raise Error(f"{where}: the rows differ in length") from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise Error(f"{where}: expected finite numbers, got {json.dumps(value)[:80]}")
    return array
