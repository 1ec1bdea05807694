"""A chain in the config of a MONAI bundle."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from voxaug._command._messages import one_line
from voxaug._command._pipeline import CHAINS, Step
from voxaug._command._recording import as_pipeline
from voxaug._command._user_code import running
from voxaug._errors import Error, FileError, UnsupportedError

_USUAL_IDS = ("train#preprocessing", "preprocessing", "validate#preprocessing")


def read_bundle(path: Path, chain_id: str | None) -> Step:
    parser = _parser_of(path)
    chain_id = _chosen(parser, path, chain_id)
    folder = path.absolute().parent
    with running(str(path), chain_id, folder.parent if folder.name == "configs" else folder):
        chain = parser.get_parsed_content(chain_id)
    return as_pipeline(chain, f"{path}#{chain_id}")


def _parser_of(path: Path) -> Any:
    """A ConfigParser that has read the config and expanded its macros. That runs no code."""
    if find_spec("monai") is None:
        raise UnsupportedError(
            f"{path}: it is no pipeline file, which has 'version' and 'transforms', and a bundle's "
            "config needs MONAI: pip install monai"
        )
    from monai.bundle import ConfigParser

    parser = ConfigParser()
    try:
        if (metadata := path.with_name("metadata.json")).is_file():
            parser.read_meta(metadata)
        parser.read_config(path)
        parser.resolve_macro_and_relative_ids()
    except Exception as error:
        raise FileError(f"{path}: {one_line(error)}") from error
    return parser


def _chosen(parser: Any, path: Path, given: str | None) -> str:
    for chain_id in _USUAL_IDS if given is None else [given]:
        if chain_id and chain_id in parser:
            return chain_id
    fault = (
        "expected a list of steps, or an object with 'version' and 'transforms', or a bundle's "
        f"config with one of {', '.join(_USUAL_IDS)}"
        if given is None
        else f"there is no id {given!r}"
    )
    found = ", ".join(_chain_ids(parser.get(), []))
    raise Error(f"{path}: {fault}" + (found and f"; name a chain with --id: {found}"))


def _chain_ids(config: Any, keys: list[str]) -> Iterator[str]:
    """The ids of the chains in `config`, and of its lists of dictionary steps."""
    match config:
        case {"_target_": str(target)} if target.rpartition(".")[2] in CHAINS and keys:
            yield "#".join(keys)
        case [*steps] if any(isinstance(step, dict) and "keys" in step for step in steps):
            yield "#".join(keys)
        case dict():
            for key, value in config.items():
                yield from _chain_ids(value, [*keys, str(key)])
