"""Show the size of a Loader's cache_dir, and remove its stale entries."""

import argparse
import os
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from voxaug import _core
from voxaug._errors import MissingFileError

_VERDICTS = {
    "current": "current",
    "unknown": "not checked: their data_root is not here, or they need c-blosc2",
    "changed": "stale: a source has changed or gone, or voxaug has another version",
    "damaged": "stale: the header is damaged",
    "old": "stale: of format 1",
    "unfinished": "stale: left unfinished",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a cache_dir")
    parser.add_argument("--prune", action="store_true", help="remove the stale entries")
    parser.add_argument(
        "--data-root",
        type=Path,
        metavar="FOLDER",
        help="where the dataset is now; default: where it was for each entry",
    )


def run(options: argparse.Namespace) -> int:
    folder = options.folder.expanduser()
    root = options.data_root and options.data_root.expanduser()
    for given in filter(None, (folder, root)):
        if not given.is_dir():
            raise MissingFileError(f"{given}: there is no such folder")
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    stale = 0
    for file in tqdm(sorted(folder.iterdir()), unit="file", disable=None, leave=False):
        verdict, is_stale, size = _core.examine_cache_file(
            str(file), os.fspath(root or ""), options.prune
        )
        counts[verdict] += 1
        sizes[verdict] += size
        stale += size * is_stale
    for verdict, words in _VERDICTS.items():
        if counts[verdict] or verdict == "current":
            print(f"{counts[verdict]:>7} {_amount(sizes[verdict]):>9}  {words}")
    if any(counts[verdict] for verdict, words in _VERDICTS.items() if words.startswith("stale")):
        print(f"{'Removed' if options.prune else '--prune would remove'} {_amount(stale)}.")
    return 0


def _amount(size: int) -> str:
    return str(tqdm.format_sizeof(size, "B"))
