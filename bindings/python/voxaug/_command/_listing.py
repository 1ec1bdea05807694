"""The cases that `prepare` takes from a dataset, and the dataset.json that it writes for them."""

import os
from pathlib import Path
from typing import Any

from voxaug._command._messages import say
from voxaug._command._names import with_file_names
from voxaug._command._store import Finished
from voxaug._datasets import Case, folded, read_cases, read_description
from voxaug._errors import Error

_REPLACED = ("training", "numtraining", "validation", "numvalidation", "dataset", "test", "numtest")


class Listing:
    def __init__(self, dataset: Path) -> None:
        self._dataset = dataset
        training = with_file_names(read_cases(dataset))
        self._sections = {"training": training}
        try:
            if validation := with_file_names(read_cases(dataset, "validation")):
                self._sections["validation"] = _beside(training, validation)
        except Error as error:
            say(f"warning: the validation list is left out: {error}")
        self._description = read_description(dataset)
        by_name = {case.name: case for cases in self._sections.values() for case in cases}
        self.cases = list(by_name.values())

    def keys_of_files(self) -> set[str]:
        """The other keys under which an entry names a file."""
        others = (item for case in self.cases for item in case.others.items())
        return {key for key, value in others if located(self._dataset, value) != value}

    def describe(self, ending: str, finished: Finished) -> dict[str, Any]:
        result = {
            key: one for key, one in self._description.items() if key.lower() not in _REPLACED
        }
        if "file_ending" in result:
            result["file_ending"] = f".{ending}"
        for section, cases in self._sections.items():
            entries = [
                entry
                | {
                    key: located(self._dataset, one)
                    for key, one in case.others.items()
                    if key not in entry
                }
                for case in cases
                for entry in finished.get(case.name, ())
            ]
            result |= {f"num{section.title()}": len(entries), section: entries}
        return result


def located(dataset: Path, value: Any) -> Any:
    """`value` with each path in the dataset made absolute.

    A plain word, such as "train", is kept.
    """
    if isinstance(value, list):
        return [located(dataset, element) for element in value]
    if not isinstance(value, str) or not any(mark in value.strip("./\\") for mark in "./\\"):
        return value
    path = dataset.absolute() / value.replace("\\", "/")
    return str(path) if os.path.exists(path) else value  # noqa: PTH110 (it takes any text)


def _beside(training: list[Case], validation: list[Case]) -> list[Case]:
    """Names the validation cases.

    One that is also a training case keeps that name, and so is prepared once. Any other gets a name
    that no training case has.
    """
    by_files = {(*case.channels, case.label): case.name for case in training}
    taken = {folded(case.name) for case in training}
    reserved = taken | {folded(case.name) for case in validation}

    def name_of(case: Case) -> str:
        name = case.name
        while folded(name) in (taken if name == case.name else reserved):
            name = f"validation_{name}"
        return by_files.get((*case.channels, case.label), name)

    return [case._replace(name=name_of(case)) for case in validation]
