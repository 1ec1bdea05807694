"""Error messages that suggest what the user probably meant."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypeVar, cast

from voxaug._errors import MissingKeyError, WrongTypeError

_Function = TypeVar("_Function", bound=Callable[..., Any])


def require_known_keywords(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            advice = "".join(
                f"; the nearest is {one!r}" for one in get_close_matches(name, names, 1)
            )
            raise WrongTypeError(f"{owner}: got an unexpected keyword argument {name!r}{advice}")


def checking_keywords(function: _Function) -> _Function:
    """Makes a function or a constructor name the keyword that is nearest to a misspelt one."""
    parameters = signature(function).parameters
    if any(one.kind is Parameter.VAR_KEYWORD for one in parameters.values()):
        return function

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        is_method = function.__name__ == "__init__"
        owner = type(args[0]).__name__ if is_method else function.__name__
        require_known_keywords(owner, kwargs, parameters)
        return function(*args, **kwargs)

    return cast(_Function, checked)


def missing_key(step: Any, key: Any, sample: Mapping[Any, Any], more: str = "") -> MissingKeyError:
    return MissingKeyError(
        f"{type(step).__name__}: the sample has no key {key!r}{more}; the sample has {[*sample]}"
    )


def dictionary_given(step: Any) -> WrongTypeError:
    name = type(step).__name__
    return WrongTypeError(f"{name}: expected an array, got a dictionary; use {name}d with keys")
