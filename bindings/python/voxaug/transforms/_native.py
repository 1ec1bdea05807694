"""The Python side of a transform that is implemented in C++."""

from collections.abc import Hashable, Iterator, Mapping
from inspect import signature
from typing import Any, ClassVar

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug._mistakes import dictionary_given, missing_key, require_known_keywords
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._arguments import as_tuple, keys_by_name, name_keys, to_plain
from voxaug.transforms._edits import Edits
from voxaug.transforms._fallback import FallsBack
from voxaug.transforms._frozen import frozen
from voxaug.transforms._marker import marker
from voxaug.transforms._namesakes import StandIn, namesake_of

ARRAY_KEY = ""
"""The key under which C++ sees the array of an array form."""

DRAWS_KEY = "_draws"
"""If a sample has this key, each native random step that fires lists its parameters there."""

_CHANGED_DEFAULTS = {"allow_smaller", "labels"}
"""Arguments whose defaults MONAI 1.5 changed. `voxaug run` takes the installed version's."""


class Native(FallsBack):
    """The array form of a C++ transform. `_classes.py` derives a class from each schema.

    Each argument is an attribute, which holds a read-only copy. Setting one takes effect.
    """

    _kind: ClassVar[str]
    _defaults: ClassVar[Mapping[str, Any]] = {}
    """The defaults of this form that differ from the schema's."""
    _types: ClassVar[Mapping[str, str]] = {}
    """For the stubs: the types of the arguments for which Python accepts more than C++."""
    _array_form_fuses: ClassVar[bool] = True
    """False if a call takes or gives more than one array."""
    _multiplies: ClassVar[bool] = False
    """Whether it gives a list of samples for one."""
    _shows_multi_sample: ClassVar[bool] = True
    """Whether it then has MONAI's `MultiSampleTrait`, which some of MONAI's own lack."""

    _watches_input: ClassVar[bool]
    _drops_keys: ClassVar[bool]
    _native: _core.Transform
    _chain: _core.Stage

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A chain asks only the steps that override these, which spares it a call for each sample.
        cls._watches_input = cls._needs_python is not Native._needs_python
        cls._drops_keys = cls._drops is not Native._drops

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        try:
            self._take_arguments(args, kwargs)
        except Error as error:
            self._begin_in_monai(error, args, kwargs)

    def _take_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        require_known_keywords(type(self).__name__, kwargs, self._signature.parameters)
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise WrongTypeError(f"{type(self).__name__}: {error}") from None
        for name in (
            _CHANGED_DEFAULTS.intersection(bound.signature.parameters) if is_installed() else ()
        ):
            if namesake := namesake_of(type(self)):
                bound.arguments.setdefault(name, signature(namesake).parameters[name].default)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            self.__dict__[name] = self._kept(name, self._accept(name, value))
        self._build()

    def __call__(self, img: Any, lazy: bool | None = None) -> Any:
        return self._call(img, lazy=lazy)

    def _call(self, img: Any, **overrides: Any) -> Any:
        return self._arrays_of(self._run({ARRAY_KEY: img}, **overrides))

    def _arrays_of(self, results: list[Any]) -> Any:
        return [one[ARRAY_KEY] for one in results] if self._multiplies else results[0][ARRAY_KEY]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._signature.parameters and self._twin and self._in_monai:
            self.__dict__[name] = value
            setattr(self._twin.step, name, value)
        elif self._is_no_argument_to_monai(name) and self._set_in_twin(name, value):
            self.__dict__[name] = value
        elif name in self._signature.parameters and "_native" in self.__dict__:
            previous = self.__dict__[name]
            self.__dict__[name] = self._kept(name, self._accept(name, value))
            try:
                self._build()
            except Error:
                self.__dict__[name] = previous
                raise
            self.__dict__.pop("_twin", None)
            Edits.count += 1
        else:
            super().__setattr__(name, value)

    def _is_no_argument_to_monai(self, name: str) -> bool:
        """Whether MONAI ignores this attribute, since its dictionary form passes it to a helper."""
        is_argument = name in self._signature.parameters and "_native" in self.__dict__
        return is_argument and is_installed() and not self._is_monais_attribute(name)

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_native", "_chain", "_tracing", *([] if self._in_monai else ["_twin"]))
        return {name: value for name, value in self.__dict__.items() if name not in rebuilt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_twin" in state:
            self.__dict__.update(state)
            return
        arguments = {
            name: self._kept(name, state.get(name, parameter.default))
            for name, parameter in self._signature.parameters.items()
        }
        self.__dict__.update(state | arguments)
        self._build()

    def _kept(self, name: str, value: Any) -> Any:
        """Freezes an argument that C++ reads only once. Python-only ones are read at each call."""
        return value if self._parameters[name].is_python_only else frozen(value)

    def _accept(self, name: str, value: Any) -> Any:
        """Checks or converts an argument, and returns the value for its attribute."""
        return value

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Checks the Python-only arguments, and returns the arguments to give to C++."""
        return arguments

    def _fuses(self) -> bool:
        """Whether C++ does all the work, so that a Compose may skip `__call__`."""
        return self._array_form_fuses or isinstance(self, Dictionary)

    def _needs_python(self, sample: Any) -> bool:
        """Whether this input needs `__call__`, even though the step can fuse."""
        return False

    def _drops(self, key: Any) -> bool:
        """Whether it removes an item, which C++ does not see unless a step reads it."""
        return False

    def _native_id(self) -> int | None:
        """The number that identifies the step in its records. With None it leaves no records."""
        return marker(self)

    def _all_keys(self) -> list[Any]:
        """The keys of a sample that any of the step's arguments name."""
        keys: list[Any] = []
        for name, parameter in self._parameters.items():
            if parameter.role == "key" and not parameter.is_python_only and name in self.__dict__:
                value = self.__dict__[name]
                keys += as_tuple(value) if parameter.takes_many else [value]
        return keys

    def _python_keys(self) -> dict[str, Hashable]:
        """The result of `_all_keys`, by the names that C++ has for those keys."""
        return keys_by_name(self._all_keys())

    def _make_native(self, overrides: Mapping[str, Any]) -> _core.Transform:
        arguments = self._to_native(
            {name: self.__dict__[name] for name in self._signature.parameters} | dict(overrides)
        )
        try:
            names = name_keys(self._all_keys())
            plain = {
                name: to_plain(value, parameter, names)
                for name, value in arguments.items()
                if not ((parameter := self._parameters.get(name)) and parameter.is_python_only)
            }
        except WrongTypeError as error:
            raise WrongTypeError(f"{type(self).__name__}: {error}") from None
        return _core.Transform(self._kind, plain, self._native_id(), self._native_draws())

    def _build(self) -> None:
        self._native = self._make_native({})
        self._chain = _core.Stage([self._native], self._python_keys())

    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        """Returns the samples made from `sample`.

        Overrides that are not None apply to this call.
        """
        if isinstance(sample.get(ARRAY_KEY), dict) and not isinstance(self, Dictionary):
            raise dictionary_given(self)
        if lazy is not None and lazy != self.__dict__.get("lazy", False):
            overrides["lazy"] = lazy
        overrides = {name: value for name, value in overrides.items() if value is not None}
        chain = self._chain
        if overrides:
            chain = _core.Stage([self._make_native(overrides)], self._python_keys())
        return chain.apply([sample], _monai.tracking())


class Lazy(_monai.LazyTransform):
    """A step that MONAI's chains can merge with its neighbours."""

    lazy: Any = False  # Hides MONAI's property, since an argument is a plain attribute.

    @property
    def requires_current_data(self) -> bool:
        return bool(namesake_of(type(self)).requires_current_data.fget(self))


class Keyed(StandIn, _monai.MapTransform):
    """A dictionary form, whether C++ or Python does its work."""

    keys: tuple[Hashable, ...]
    allow_missing_keys: bool

    def _as_keys(self, given: Any) -> tuple[Hashable, ...]:
        keys = as_tuple(given)
        if not keys or any(key is None or not isinstance(key, Hashable) for key in keys):
            raise WrongTypeError(
                f"{type(self).__name__}: keys needs one or more hashable keys, got {given!r}"
            )
        return keys

    def _per_key(self, name: str, value: Any) -> tuple[Any, ...]:
        """An argument that is one value for all the keys, or one for each."""
        count = len(self.keys)
        values = tuple(value) if isinstance(value, list | tuple) else (value,) * count
        if len(values) != count:
            raise Error(
                f"{type(self).__name__}: {name} needs one value, or one for each of {count} keys, "
                f"got {len(values)}"
            )
        return values

    def _as_dict(self, data: Any) -> dict[Any, Any]:
        if type(data) is not dict and not isinstance(data, Mapping):
            raise WrongTypeError(
                f"{type(self).__name__}: expected a dictionary, got {type(data).__name__}"
            )
        return dict(data)

    def _present(self, sample: Mapping[Any, Any]) -> Iterator[tuple[int, Any]]:
        """Each key that `sample` has, after its number."""
        for number, key in enumerate(self.keys):
            if key in sample:
                yield number, key
            elif not self.allow_missing_keys:
                raise missing_key(self, key, sample, ", and allow_missing_keys is False")


class Dictionary(Native, Keyed):
    """The base of a native dictionary form. Its array form follows it among the class's bases."""

    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        results = self._run(self._as_dict(data), lazy=lazy)
        return results if self._multiplies else results[0]

    def _accept(self, name: str, value: Any) -> Any:
        return self._as_keys(value) if name == "keys" else super()._accept(name, value)
