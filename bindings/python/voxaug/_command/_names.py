"""The names under which `prepare` writes cases. A name also seeds its case's random steps."""

import hashlib
import re
import unicodedata
from collections import Counter

from voxaug._datasets import Case, folded
from voxaug._errors import Error


def with_file_names(cases: list[Case]) -> list[Case]:
    """Renames the cases so that their names are valid and distinct on any file system."""
    own = [case.name for case in cases]
    plain = list(map(harmless, own))
    # Such as case_1/image.nii.gz and case_2/image.nii.gz.
    folders = [case.channels[0].parent.name for case in cases]
    for names in (
        plain,
        [harmless(f"{folder}_{name}") for folder, name in zip(folders, plain, strict=True)],
        _told_apart(own),
        _told_apart([f"{folder}_{name}" for folder, name in zip(folders, own, strict=True)]),
    ):
        if not (repeated := _repeated(names)):
            return [case._replace(name=name) for case, name in zip(cases, names, strict=True)]
    clash = min(repeated)
    first, second, *_ = (
        case.channels[0] for case, name in zip(cases, names, strict=True) if folded(name) == clash
    )
    raise Error(f"the results of {first} and {second} would overwrite each other")


def harmless(name: str, *, with_accents: bool = False) -> str:
    def replacement(match: re.Match[str]) -> str:
        return match[0] if with_accents and unicodedata.category(match[0])[0] == "M" else "_"

    return re.sub(r"^\.|[^\w.+ -]", replacement, name) or "_"


def _told_apart(names: list[str]) -> list[str]:
    """Combining accents are kept. Names that are still alike get a digest of their spelling."""
    kept = [harmless(name, with_accents=True) for name in names]
    repeated = _repeated(kept)
    return [
        f"{short}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
        if folded(short) in repeated
        else short
        for name, short in zip(names, kept, strict=True)
    ]


def _repeated(names: list[str]) -> set[str]:
    return {name for name, count in Counter(map(folded, names)).items() if count > 1}
