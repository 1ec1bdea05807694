"""The `voxaug` command.

A subcommand is a module with `add_arguments` and `run`. None imports `voxaug.transforms` before it
runs, since that imports MONAI, which takes seconds.
"""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import voxaug
from voxaug._command import cache, check, demo, info, nnunet, prepare, preview, run
from voxaug._command._messages import one_line, say

_SUBCOMMANDS = {
    "run": run,
    "nnunet": nnunet,
    "demo": demo,
    "info": info,
    "preview": preview,
    "check": check,
    "prepare": prepare,
    "cache": cache,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}; see {self.prog} --help\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and give the exit status."""
    options = _make_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            status: int = options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Or Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        say(f"error: {one_line(error)}")
        return 1
    return status


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="voxaug", description="Fast data augmentation for medical images.")
    parser.add_argument("--version", action="version", version=f"voxaug {voxaug.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Each once, on one line."""
    if (text := " ".join(str(message).split())) not in shown:
        shown.add(text)
        say(f"warning: {text}")
