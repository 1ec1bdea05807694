"""The training cases of a folder in the layout of the Medical Decathlon or of nnU-Net."""

import json
import os
import re
import warnings
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from voxaug._errors import Error, FileError, MissingFileError
from voxaug._finder import Finder, folded

_CHANNEL = re.compile(r"(.+)_(\d{4})")

_NO_IMAGE = re.compile(
    r"\..*|thumbs\.db|desktop\.ini|.*\.(z?raw|img|json|txt|md|csv|tsv|bval|bvec)(\.gz)?",
    re.IGNORECASE,
)
"""Litter, as the "._spleen_2.nii.gz" of the Decathlon's archives, and what goes with a header."""


class Case(NamedTuple):
    name: str
    channels: list[Path]
    label: Path | None

    def sample(self) -> dict[str, Any]:
        paths = [str(path) for path in self.channels]
        image = paths if len(paths) > 1 else paths[0]
        return {"image": image} | ({"label": str(self.label)} if self.label else {})


def read_dataset(folder: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """An "image" (a path, or one for each channel) and any "label" for each training case.

    The order is that of the list in dataset.json, or else that of the names.
    """
    return [case.sample() for case in read_cases(folder)]


def read_cases(folder: str | os.PathLike[str]) -> list[Case]:
    root = Path(os.fsdecode(folder)).expanduser()
    if not root.is_dir():
        raise MissingFileError(f"{root}: there is no such folder")
    find = Finder(root)
    listing = find("dataset.json")
    description = _read_description(listing) if listing else {}
    try:
        declared = len(_entry(description, "channel_names", dict | list) or ())
        if (entries := _entry(description, "training", list)) is not None:
            if isinstance(modalities := description.get("modality"), dict | list):
                declared = declared or len(modalities)
            cases = _listed_cases(find, entries, declared)
        elif isinstance(named := description.get("dataset"), dict):
            listed = _listed_cases(find, list(named.values()), declared)
            cases = [case._replace(name=name) for name, case in zip(named, listed, strict=True)]
        else:
            cases = _found_cases(find, declared, _entry(description, "file_ending", str) or "")
    except Error as error:
        raise type(error)(f"{root}: {error}") from None
    if not cases:
        raise Error(f"{root} has no training cases")
    if any(case.label for case in cases):
        for case in cases:
            if not case.label:
                raise MissingFileError(f"{root}: the case {case.name} has no label, as others do")
    return cases


def _read_description(path: Path) -> dict[str, Any]:
    try:
        description = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(description, dict):
        raise FileError(f"{path}: expected an object, got {type(description).__name__}")
    return _lowered(description)


def _lowered(entries: dict[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in entries.items()}


def _entry(description: dict[str, Any], name: str, kind: Any) -> Any:
    value = description.get(name)
    if value is not None and not isinstance(value, kind):
        raise Error(f'dataset.json: "{name}" cannot be {json.dumps(value)[:80]}')
    return value


def _listed_cases(find: Finder, entries: list[Any], channel_count: int) -> list[Case]:
    """Unless dataset.json counts the channels, they are those that all the cases have."""
    listed = [_listed_case(find, entry, channel_count) for entry in entries]
    numbered = [case for case, is_numbered in listed if is_numbered]
    used = channel_count or min((len(case.channels) for case in numbered), default=0)
    cause = f"dataset.json has {used} channel(s)"
    if numbered and not channel_count:
        cause = f"{min(numbered, key=lambda case: len(case.channels)).name}_{used:04} is missing"
    if spare := _channels_beyond(used, numbered):
        warnings.warn(
            f"{len(spare)} file(s) such as {min(spare)} are left out: {cause}", stacklevel=1
        )
    return [
        case._replace(channels=case.channels[:used]) if is_numbered else case
        for case, is_numbered in listed
    ]


def _channels_beyond(used: int, cases: list[Case]) -> list[Path]:
    """The files beside these cases that have their names, and a number from `used` on."""
    firsts = {(case.channels[0].parent, folded(case.channels[0].name)) for case in cases}
    spare = []
    for folder in {folder for folder, _ in firsts}:
        for path in folder.iterdir():
            name, ending = _split(path.name)
            match = _CHANNEL.fullmatch(name)
            if (
                match
                and int(match[2]) >= used
                and (folder, folded(f"{match[1]}_0000{ending}")) in firsts
            ):
                spare.append(path)
    return spare


def _listed_case(find: Finder, entry: Any, channel_count: int) -> tuple[Case, bool]:
    """The case, and whether its channels were found by their numbers."""
    files = _lowered(entry) if isinstance(entry, dict) else {"image": entry}
    given, label = files.get("image", files.get("images")), files.get("label")
    images: list[Any] = given if isinstance(given, list) else [given]
    if isinstance(label, list) and len(label) == 1:
        (label,) = label
    paths = images if label is None else [*images, label]
    if not images or not all(isinstance(path, str) and path for path in paths):
        raise Error(
            f'dataset.json: expected paths under "image" and "label", got {json.dumps(entry)}'
        )
    name, ending = _split(images[0].replace("\\", "/").rstrip("/").rpartition("/")[2])
    numbered: list[str] = []
    if len(images) == 1 and not find(images[0]):
        # nnU-Net's first version lists case.nii.gz, and stores case_0000.nii.gz.
        stem = images[0].removesuffix(ending)
        numbered = list(takewhile(find, (f"{stem}_{number:04}{ending}" for number in count())))
        if 0 < len(numbered) < channel_count:
            _require(find, f"{stem}_{len(numbered):04}{ending}", "image")
    channels = [_require(find, path, "image") for path in numbered or images]
    return Case(name, channels, _require(find, label, "label") if label else None), bool(numbered)


def _found_cases(find: Finder, channel_count: int, ending: str) -> list[Case]:
    if not find("imagesTr"):
        raise MissingFileError("there is neither a folder imagesTr nor a list in a dataset.json")
    images, labels = (_contents(find(name), ending) for name in ("imagesTr", "labelsTr"))
    if channel_count or _are_channels(images, labels):
        channels = _grouped(images, channel_count)
    else:
        channels = {name: [path] for name, path in images.items()}
    cases = []
    alike = {folded(name): path for name, path in labels.items()}
    owners: dict[Path, str] = {}
    for name in sorted(channels):
        label = labels.get(name) or alike.get(folded(name))
        if labels and not label:
            raise MissingFileError(f"the case {name} has no label in labelsTr")
        if label and owners.setdefault(label, name) != name:
            warnings.warn(
                f"the cases {owners[label]} and {name} both get the label {label}", stacklevel=1
            )
        cases.append(Case(name, channels[name], label))
    if orphans := sorted({*labels.values()} - {case.label for case in cases}, key=str):
        raise MissingFileError(f"the label {orphans[0].name} has no image in imagesTr")
    return cases


def _contents(folder: Path | None, ending: str) -> dict[str, Path]:
    """The images by their names. A folder among them is a DICOM series."""
    contents: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder else ():
        if _NO_IMAGE.fullmatch(path.name) or not path.name.lower().endswith(ending.lower()):
            continue
        name = path.name if path.is_dir() else _split(path.name)[0]
        if contents.setdefault(name, path) != path:
            raise Error(f"{path.parent.name} has both {contents[name].name} and {path.name}")
    return contents


def _are_channels(images: dict[str, Path], labels: dict[str, Path]) -> bool:
    """Whether the 0001 of "name_0001" counts channels, as in nnU-Net, or cases."""
    matches = [match for name in images if (match := _CHANNEL.fullmatch(name))]
    if not matches or len(matches) < len(images):
        return False
    if labels:
        return not {*map(folded, images)} & {*map(folded, labels)}
    if all(int(match[2]) for match in matches):
        return False
    if len(matches) > 1 and len({match[1] for match in matches}) == 1:
        raise Error(
            f"{matches[0][0]} and {matches[1][0]} may be two cases, or two channels of one; "
            'add a dataset.json with a list "training" or with "channel_names"'
        )
    return True


def _grouped(images: dict[str, Path], channel_count: int) -> dict[str, list[Path]]:
    groups: dict[str, dict[int, Path]] = {}
    for name, path in images.items():
        match = _CHANNEL.fullmatch(name)
        if not match:
            raise Error(f"{path.name} lacks the number of its channel, as in {name}_0000")
        if 0 < channel_count <= int(match[2]):
            raise Error(f"{path.name} is beyond the {channel_count} channel(s) of dataset.json")
        groups.setdefault(match[1], {})[int(match[2])] = path
    numbers = range(channel_count or 1 + max(map(max, groups.values())))
    for name, group in groups.items():
        if missing := [number for number in numbers if number not in group]:
            raise MissingFileError(f"the channel {name}_{missing[0]:04} is missing from imagesTr")
    return {name: [group[number] for number in numbers] for name, group in groups.items()}


def _split(filename: str) -> tuple[str, str]:
    """The name and the ending, of which ".gz" is only a part."""
    name = re.sub(r"(?<=.)(\.[a-z]\w*)(\.gz)?$", "", filename, flags=re.IGNORECASE)
    return name, filename[len(name) :]


def _require(find: Finder, relative: str, what: str) -> Path:
    if path := find(relative):
        return path
    raise MissingFileError(f"the {what} {relative} of dataset.json is missing")
